"""The trials that TextGrids and subtitles give."""

import pytest

from brow_lib.core.errors import InputError
from brow_lib.tool.formats.trials_files import read_trials


def textgrid(*tiers, short=False):
    """Each tier is a name and its intervals. The file ends without a line break."""
    fields = [("xmin = ", -2), ("xmax = ", 8), ("tiers? ", "<exists>"), ("size = ", len(tiers)), ("item []:", "")]
    for number, (name, intervals) in enumerate(tiers, 1):
        fields += [(f"item [{number}]:", ""), ("class = ", '"IntervalTier"'), ("name = ", f'"{name}"')]
        fields += [("xmin = ", -2), ("xmax = ", 8), ("intervals: size = ", len(intervals))]
        for place, (start, end, text) in enumerate(intervals, 1):
            fields += [(f"intervals [{place}]:", ""), ("xmin = ", start), ("xmax = ", end), ("text = ", f'"{text}"')]
    lines = [str(value) if short else f"{label}{value}" for label, value in fields]
    return 'File type = "ooTextFile"\nObject class = "TextGrid"\n\n' + "\n".join(filter(None, lines))


def trials(path, content, tier=None):
    path.write_text(content, encoding="utf-8")
    return read_trials(path, tier).rows[["onset", "end", "text"]].to_numpy().tolist()


@pytest.mark.parametrize("short", [False, True])
def test_every_interval_of_a_textgrid_is_read_as_praat_reads_it(tmp_path, short):
    intervals = [(-2, -0.5, "before"), (-0.5, 5e-05, " "), (5e-05, 3, 'item [2]: ""xmin = 4""!'), (3, 8, "two\nlines")]
    assert trials(tmp_path / "a.TextGrid", textgrid(("talk", intervals), short=short)) == [
        [-2, -0.5, "before"],
        [5e-05, 3, 'item [2]: "xmin = 4"!'],
        [3, 8, "two\nlines"],
    ]


@pytest.mark.parametrize("short", [False, True])
def test_a_textgrid_that_is_cut_short_or_miscounted_is_refused(tmp_path, short):
    whole = textgrid(("talk", [(0, 3, "yes"), (3, 8, "no")]), short=short)
    for damaged in (whole[: whole.index('"yes"') + 6], whole[:-1], whole + '\n8\n9\n"more"'):
        with pytest.raises(InputError, match="Save as text file"):
            trials(tmp_path / "a.TextGrid", damaged)


def test_tiers_of_one_name_are_refused_unless_another_is_meant(tmp_path):
    path = tmp_path / "a.TextGrid"
    twins = [("talk", [(0, 3, "Ann")]), ("talk", [(3, 8, "Ben")])]
    for tier in (None, "talk", "Talk"):
        with pytest.raises(InputError, match=r"2 tiers are named 'talk'\. Rename one in Praat"):
            trials(path, textgrid(*twins), tier)
    assert trials(path, textgrid(*twins, ("task", [(1, 2, "go")])), "task") == [[1, 2, "go"]]


def subtitles(suffix, cues):
    blocks = [
        f"{number}\n00:00:{start:06.3f} --> 00:00:{end:06.3f}\n{text}\n"
        for number, (start, end, text) in enumerate(cues, 1)
    ]
    return "\n".join(["WEBVTT\n", *blocks]) if suffix == ".vtt" else "\n".join(blocks).replace(".", ",")


@pytest.mark.parametrize("suffix", [".vtt", ".srt"])
def test_rolling_captions_give_each_line_once(tmp_path, suffix):
    rolling = [
        (1, 2.99, " \ngood<00:00:01.500><c> morning</c>" if suffix == ".vtt" else " \ngood morning"),
        (2.99, 3, "good morning\n "),
        (3, 4.99, "good morning\nno"),
        (4.99, 5, "no\n "),
        (5, 6.99, "no\nno"),
        (6.99, 7, " \n "),
        (7, 9, " \nbye"),
    ]
    assert trials(tmp_path / f"a{suffix}", subtitles(suffix, rolling)) == [
        [1, 2.99, "good morning"],
        [3, 4.99, "no"],
        [5, 6.99, "no"],
        [7, 9, "bye"],
    ]


def test_cues_that_only_repeat_their_words_are_kept(tmp_path):
    cues = [(1, 2, "no"), (2, 3, "no"), (3, 4, "no\nnever")]
    assert trials(tmp_path / "a.vtt", subtitles(".vtt", cues)) == [[1, 2, "no"], [2, 3, "no"], [3, 4, "no never"]]


@pytest.mark.parametrize("suffix", [".vtt", ".srt"])
def test_a_damaged_cue_is_not_passed_over(tmp_path, suffix):
    whole = subtitles(suffix, [(1, 2, "yes"), (3, 4, "no")])
    with pytest.raises(InputError, match="only 1 of its 2 cues"):
        trials(tmp_path / f"a{suffix}", whole.replace("--> 00:00:04", "--> 4"))
