"""Trials from the files that people have, pairs from two cameras, and tables that are ready for R."""

import pandas as pd
import pympi
import pytest
from studies import brow, raises, table

import brow_lib
from brow_lib import BrowError
from brow_lib.simulate.videos import write_scene

TEXTGRID = """File type = "ooTextFile"
Object class = "TextGrid"

xmin = 0
xmax = 8
tiers? <exists>
size = 2
item []:
    item [1]:
        class = "IntervalTier"
        name = "words"
        xmin = 0
        xmax = 8
        intervals: size = 5
{intervals}    item [2]:
        class = "TextTier"
        name = "tones"
        xmin = 0
        xmax = 8
        points: size = 1
        points [1]:
            number = 4.5
            mark = "H*"
""".format(
    intervals="".join(
        f'        intervals [{number}]:\n xmin = {start}\n xmax = {end}\n text = "{text}"\n'
        for number, (start, end, text) in enumerate(
            [(0, 1.5, ""), (1.5, 2, "née"), (2, 3, ""), (3, 4, "so"), (4, 8, "")], 1
        )
    )
)
FILES = {
    "a.TextGrid": TEXTGRID.encode("utf-16"),
    "a.srt": "1\r\n00:00:01,500 --> 00:00:02,000\r\n<i>née</i>\r\n\r\n"
    "2\r\n00:00:03,000 --> 00:00:04,000\r\nso\r\n".encode("cp1252"),
    "a.vtt": "WEBVTT\n\nNOTE made by hand\n\nfirst\n00:01.500 --> 00:02.000 align:start\n<v Ann>née\n\n"
    "second\n00:03.000 --> 00:04.000\nso\n".encode(),
    "a.csv": "start;end;text\n1,5;2;née\n3;4;so\n".encode("utf-8-sig"),
}


@pytest.fixture
def p01(tmp_path):
    return raises(tmp_path / "p01.csv")


def raised(p01, name, content=None, **options):
    if content is not None:
        (p01.parent / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return brow_lib.analyze(p01, trials=p01.parent / name, jobs=1, **options).trials.query("action == 'brow_raise'")


@pytest.mark.parametrize("name", [*FILES, "a.eaf"])
def test_a_word_under_a_raise_shows_as_such(p01, name):
    document = pympi.Eaf()
    document.add_tier("words")
    for annotation in ((1500, 2000, "née"), (3000, 4000, "so")):
        document.add_annotation("words", *annotation)
    document.to_file(str(p01.with_name("a.eaf")))
    rows = raised(p01, name, FILES.get(name), tier="words" if name == "a.TextGrid" else None)
    assert rows[["onset", "duration", "text", "share_active"]].to_numpy().tolist() == [
        [1.5, 0.5, "née", 1],
        [3, 1, "so", 0],
    ]
    assert rows["mean_level"].tolist() == pytest.approx([0.1, 0], abs=0.01)


def test_tiers_are_named_and_points_need_a_window(p01):
    with pytest.raises(BrowError, match="Name one with --tier: words, tones"):
        raised(p01, "a.TextGrid", TEXTGRID)
    with pytest.raises(BrowError, match="--window"):
        raised(p01, "a.TextGrid", tier="tones")
    assert raised(p01, "a.TextGrid", tier="tones", window=2)[["duration", "count", "text"]].to_numpy().tolist() == [
        [2, 1, "H*"]
    ]


def test_bids_events_without_durations(p01):
    events = "onset\tduration\ttrial_type\n-1\t0\tfoo\n" + "4.5\tn/a\tn/a\n" * 400
    with pytest.raises(BrowError, match="401 of 401 trials") as refusal:
        raised(p01, "events.tsv", events)
    assert "\n" not in str(refusal.value)
    result = brow_lib.analyze(p01, trials=p01.with_name("events.tsv"), window=2.5)
    assert result.trials.query("action == 'AU1'")["count"].tolist() == [1] * 401
    assert set(result.time_courses["condition"]) == {"foo"}


def test_no_trial_vanishes_in_silence(p01):
    (trials := p01.with_name("t.tsv")).write_text("onset\tduration\tface\n1\t2\t1\n4\t2\t2\n")
    assert "1 of 2 trials are left out" in brow_lib.analyze(p01, trials=trials).recordings["message"][0]
    assert raised(p01, "t.tsv", "onset\tduration\tface\n1\t2\tann.jpg\n4\t2\tben.jpg\n")["trial_face"].tolist() == [
        "ann.jpg",
        "ben.jpg",
    ]


def test_a_file_without_names_is_for_the_recording_that_it_is_named_after(p01):
    raises(p01.with_name("p02.csv"), seed=1)
    (trials := p01.with_name("p02.en.srt")).write_bytes(FILES["a.srt"])
    assert set(brow_lib.analyze(p01.parent, trials=trials, jobs=1).trials["recording"]) == {"p02"}


def test_passages_of_one_subject_are_one_person_and_events_carry_the_sheet(p01):
    (sheet := p01.with_name("sheet.txt")).write_text(
        "path,subject,start,end,=1+1\np01.csv,ann,0,4,x\np01.csv,ann,4,8,y\n"
    )
    (trials := p01.with_name("trials.txt")).write_text("recording,onset,duration,=2\np01,0.5,2,x\np01,4.5,2,x\n")
    brow("analyze", "--manifest", sheet, "--trials", trials, "-o", out := p01.with_name("out"))
    courses = table(out, "time_courses")
    assert set(courses["people"]) == {1}
    assert courses[["standard_error", "level_standard_error"]].isna().all(axis=None)
    events = table(out, "events").query("action == 'AU1'")
    assert events[["subject", "sheet_start", "'=1+1"]].to_numpy().tolist() == [["ann", 0, "x"], ["ann", 4, "y"]]
    assert not [name for file in out.glob("*.csv") for name in pd.read_csv(file) if name.startswith("=")]


def test_a_pair_filmed_by_two_cameras(tmp_path, sample_face):
    """The second camera started 2.5 s later, and its person answers each raise after 0.5 s."""
    write_scene(tmp_path / "a.mp4", [(sample_face, {"raise": [3, 6.5]})], 9)
    write_scene(tmp_path / "b.mp4", [(sample_face, {"raise": [1, 4.5]})], 7, seed=1)
    (sheet := tmp_path / "sheet.csv").write_text("path;subject;pair;offset\na.mp4;ann;talk;\nb.mp4;ben;talk;2,5\n")
    row = brow_lib.analyze(manifest=sheet, jobs=1).synchrony.set_index("action").loc["brow_raise"]
    assert row[["pair", "recording", "recording_b", "leader_recording", "paired_onsets"]].tolist() == [
        "talk",
        "a",
        "b",
        "a",
        2,
    ]
    assert row[["lag", "seconds_seen"]].tolist() == pytest.approx([0.5, 6.5], abs=0.1)
