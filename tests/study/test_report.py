"""The report's index and pages, on a laptop, on a phone and on paper."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from browsers import LAPTOP, PHONE, overflows
from playwright.sync_api import expect
from studies import brow, raises

from brow_lib.actions.catalogue import ACTIONS
from brow_lib.study.report import Axis, time_courses, timeline, write_index, write_recording_page
from brow_lib.study.study import Study
from brow_lib.study.tables import row_of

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
    ).assign(standard_error=0.05, faces=8)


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
    rest = study.findings(study.entry("p9 & co #1")).rest_time
    for text in ("brow review DIR", f"As at {rest:.2f} s", "cannot give AU5", "Amplitude is in eye distances"):
        expect(page.locator("main")).to_contain_text(text)


def test_twenty_actions_fit_a_laptop_a_phone_and_a_sheet_with_every_reason(study, page, tmp_path):
    entry, tables = study.entry("p2"), study.tables()
    found = study.findings(entry)
    events = with_every_action(found.events[:1]).assign(event=range(1, 21), reason=[f"reason {n}" for n in range(20)])
    row = row_of(entry, found) | {"recording": "long_name" * 12, "message": MARKUP}
    write_recording_page(tmp_path / "page.html", row, replace(found, events=events), None)
    many = replace(tables, events=with_every_action(tables.events), recordings=tables.recordings.assign(message=MARKUP))
    pages = {own.id: "page.html" for own in study.entries}
    write_index(
        tmp_path / "index.html", replace(many, time_courses=rising_courses()), pages, {}, [], f"We used {MARKUP}."
    )

    wanted = {"index.html": [f"We used {MARKUP}.", f"{MARKUP} (8 faces)"], "page.html": [MARKUP, *events["reason"]]}
    for name, texts in wanted.items():
        page.goto((tmp_path / name).as_uri())
        for media, size in (("screen", LAPTOP), ("screen", PHONE), ("print", {"width": 718, "height": 1000})):
            page.emulate_media(media=media)
            page.set_viewport_size(size)
            assert not overflows(page), (name, media, size)
            shown = page.locator("main").inner_text()
            assert all(text in shown for text in texts)


def test_an_index_of_2000_recordings_is_under_2_mb(study, tmp_path):
    tables, names = study.tables(), [f"participant_{number:04}_interview" for number in range(2000)]
    first = tables.recordings[:1].assign(
        message="no face for 12.5 s, in 3 gaps; the mouth could not be seen for 31.0 s"
    )
    recordings = first.loc[first.index.repeat(2000)].assign(recording=names, reason="the probability is near a half")
    events = pd.MultiIndex.from_product([names, ACTIONS], names=["recording", "action"]).to_frame(index=False)
    many = replace(tables, recordings=recordings, events=events.assign(face=1, origin="automatic"))
    write_index(tmp_path / "index.html", many, {(name, 1): f"pages/{name}.html" for name in names}, {}, [], "")
    assert (tmp_path / "index.html").read_text("utf-8").count('href="pages/') == 2000
    assert (tmp_path / "index.html").stat().st_size < 2e6


@pytest.mark.parametrize("span", [(0, 0.07), (0, 0.3), (61.2, 61.9), (3599, 3601.5), (0, 3600), (-1, 3)])
def test_tick_labels_never_repeat(span):
    labels = [label for _, label in Axis(*span).ticks]
    assert 2 <= len(set(labels)) == len(labels) <= 7


def test_marks_lie_at_their_times(study):
    found = study.findings(study.entry("p2"))
    ((lane,),) = (line.lanes for line in timeline(replace(found, span=(0, 10)), ["AU1"]))
    assert lane.numbers == [(pytest.approx(10, abs=1.5), found.events.query("action == 'AU1'")["event"].item())]
    x, y = np.array(re.findall(r"([\d.]+),(\d+)", lane.score), float).T
    assert x[y < 50].min() > 10 and x[y < 50].max() < 26
    assert len(timeline(replace(found, span=(0, 3600)), ["AU1"])) == 12

    ((_, _, (steep, dull)),) = time_courses(rising_courses())
    assert (steep.mean.split()[-1], dull.mean.split()[-1]) == ("100,0", "100,80")
