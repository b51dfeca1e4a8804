"""The report's index and pages, on a laptop, on a phone and on paper."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from browsers import LAPTOP, PHONE, overflows
from faces import face as moving_face
from playwright.sync_api import expect
from studies import brow, raises, rate

from brow_lib.io.points_files import write_points
from brow_lib.tool.actions.catalogue import ACTIONS
from brow_lib.tool.study.findings import findings_of
from brow_lib.tool.study.report import Axis, time_courses, timeline, write_index, write_recording_page
from brow_lib.tool.study.store import Study
from brow_lib.tool.study.tables import Tables

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    starts = {"p2": (1,), "p10": (1, 4, 7), "p9 & co #1": (1, 5)}
    brow("analyze", *(raises(folder / f"{name}.csv", own, 10) for name, own in starts.items()), "-o", folder / "out")
    return Study(folder / "out")


def with_every_action(events):
    return pd.concat([events.assign(action=code) for code in ACTIONS], ignore_index=True)


def rising_courses():
    times = np.linspace(0, 2, 21)
    return pd.concat(
        pd.DataFrame({"condition": name, "action": "AU12", "time": times, "score": top * times / 2})
        for name, top in ((MARKUP, 1), ("dull", 0.2))
    ).assign(standard_error=0.05, faces=8, people=8)


def test_the_index_sorts_searches_and_leads_to_each_page(study, page):
    page.goto((study.home / "report.html").as_uri())
    expect(page.locator("main")).to_contain_text("Facial actions were measured with brow-lib")
    names = page.locator("#recordings a:visible")
    page.get_by_role("button", name="Recording").click()
    expect(names).to_have_text(["p2", "p9 & co #1", "p10"])
    page.get_by_role("button", name="AU1", exact=True).click()
    expect(names).to_have_text(["p10", "p9 & co #1", "p2"])
    page.get_by_label("Search").fill("CO p9")
    expect(names).to_have_text(["p9 & co #1"])
    names.click()
    expect(page.locator("h1")).to_have_text("p9 & co #1, face 1")
    rest = study.scores(study.face("p9 & co #1")).findings.rest_time
    for text in ("brow review DIR", f"As at {rest:.2f} s", "cannot give AU5", "Amplitude is in eye distances"):
        expect(page.locator("main")).to_contain_text(text)


def test_an_actions_name_finds_the_recordings_that_have_it_and_no_others(page, tmp_path):
    bounds = (1.0, 1.4, 2.2, 2.8)
    for seed, (name, motion) in enumerate({"a": "smile", "b": "smile", "c": "raise", "d": "frown"}.items()):
        write_points(moving_face([(motion, 0.15, bounds)], seed=seed), tmp_path / f"{name}.csv")
    brow("analyze", *sorted(tmp_path.glob("*.csv")), "-o", tmp_path / "out")
    page.goto((tmp_path / "out/report.html").as_uri())
    found = {"smile": "ab", "Smiles": "ab", "brow raise": "c", "brow_raise": "c", "brow": "cd", "AU4": "d"}
    for typed, names in found.items():
        page.get_by_label("Search").fill(typed)
        expect(page.locator("#recordings a:visible")).to_have_text(list(names))


def test_usability_comes_first_and_is_counted_everywhere(page, tmp_path, capsys):
    names = ["fine", "small", "blurred", "old", "aside"]
    lines = [f"{raises(tmp_path / f'{name}.csv', seed=seed).name}," for seed, name in enumerate(names)]
    (tmp_path / "broken.csv").write_text("nothing\n")
    (tmp_path / "sheet.csv").write_text("path,exclude\nbroken.csv,\n" + "\n".join(lines) + "withdrew\n")
    brow("analyze", "--manifest", tmp_path / "sheet.csv", "-o", out := tmp_path / "out")
    rate(out, "fine", quality="good")
    rate(out, "small", quality="poor", eye_distance=18.2, faces=2, message="a small face", reason="too small to judge")
    rate(out, "blurred", quality="fair")
    rate(out, "old", quality=None, faces=None, eye_distance=None, frontal_share=None, picture_rate=None)
    capsys.readouterr()
    brow("analyze", "-o", out)
    assert "4 of 6 recordings (1 excluded), 1 of poor quality, " in capsys.readouterr().out

    page.goto((out / "report.html").as_uri())
    counts = [f"1 {word}" for word in ("good", "fair", "poor", "failed", "excluded", "unrated")]
    expect(page.locator("section").first.locator("li")).to_have_text(counts)
    expect(page.locator("main")).to_contain_text("1 recording shows more than one face")
    expect(page.locator("main")).to_contain_text("good in 1 recording, fair in 1 and poor in 1; it did not rate")
    page.get_by_role("button", name="Quality").click()
    expect(page.locator("#recordings td .badge")).to_have_text(
        ["failed", "poor", "fair", "unrated", "good", "excluded"]
    )
    cells = page.locator("#recordings tbody tr").nth(1).locator("td")
    expect(cells.first).to_have_text("small a small face")
    expect(cells.nth(3)).to_have_text("18 px")
    expect(cells.last).to_contain_text("too small to judge")

    page.get_by_role("link", name="fine").click()
    terms = page.locator("dt").all_text_contents()
    assert terms[0] == "Quality"
    assert terms.index("Verdict") > terms.index("Length")


def test_all_actions_fit_a_laptop_a_phone_and_a_sheet_with_every_reason(study, page, tmp_path):
    face = study.face("p2")
    scores, results = study.scores(face), study.results(face)
    found = findings_of(face, scores, None)
    numbers = range(1, len(ACTIONS) + 1)
    events = with_every_action(found.events[:1]).assign(event=numbers, reason=[f"reason {n}" for n in numbers])
    row = results.row | {"recording": "long_name" * 12, "message": MARKUP}
    write_recording_page(tmp_path / "page.html", row, replace(found, events=events), scores.for_chart(), None)
    crowded = replace(results, row=results.row | {"message": MARKUP}, counts=dict.fromkeys(ACTIONS, 1))
    tables = Tables([(face, replace(crowded, rows=results.rows | {"time_courses": ""}))])
    tables.time_courses = rising_courses()
    write_index(tmp_path / "index.html", tables, f"We used {MARKUP}.")

    wanted = {"index.html": [f"We used {MARKUP}.", f"{MARKUP} (8 people)"], "page.html": [MARKUP, *events["reason"]]}
    for name, texts in wanted.items():
        page.goto((tmp_path / name).as_uri())
        for media, size in (("screen", LAPTOP), ("screen", PHONE), ("print", {"width": 718, "height": 1000})):
            page.emulate_media(media=media)
            page.set_viewport_size(size)
            assert not overflows(page), (name, media, size)
            shown = page.locator("main").inner_text()
            assert all(text in shown for text in texts)


def test_an_index_of_2000_recordings_is_under_2_mb(study, tmp_path):
    face, rows = study.face("p2"), []
    notes = {"message": "no face for 12.5 s, in 3 gaps; the mouth could not be seen for 31.0 s", "reason": "x" * 30}
    results = replace(study.results(face), counts=dict.fromkeys(ACTIONS, 1))
    for name in (f"participant_{number:04}_interview" for number in range(2000)):
        namesake = replace(face, row=replace(face.row, name=name), files=replace(face.files, stem=name))
        rows.append((namesake, replace(results, row=results.row | notes | {"recording": name})))
    write_index(tmp_path / "index.html", Tables(rows), "")
    assert (tmp_path / "index.html").read_text("utf-8").count('href="pages/') == 2000
    assert (tmp_path / "index.html").stat().st_size < 2e6


@pytest.mark.parametrize("span", [(0, 0.07), (0, 0.3), (61.2, 61.9), (3599, 3601.5), (0, 3600), (-1, 3)])
def test_tick_labels_never_repeat(span):
    labels = [label for _, label in Axis(*span).ticks]
    assert 2 <= len(set(labels)) == len(labels) <= 7


def test_marks_lie_at_their_times(study):
    scores = study.scores(study.face("p2"))
    found, curves = scores.findings, scores.for_chart()
    ((lane,),) = (line.lanes for line in timeline(replace(found, span=(0, 10)), curves, ["AU1"]))
    assert lane.numbers == [(pytest.approx(10, abs=1.5), found.events.query("action == 'AU1'")["event"].item())]
    x, y = np.array(re.findall(r"([\d.]+),(\d+)", lane.score), float).T
    assert x[y < 50].min() > 10
    assert x[y < 50].max() < 26
    assert len(timeline(replace(found, span=(0, 3600)), curves, ["AU1"])) == 12

    ((_, _, (steep, dull)),) = time_courses(rising_courses())
    assert (steep.mean.split()[-1], dull.mean.split()[-1]) == ("100,0", "100,80")
