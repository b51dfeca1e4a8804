"""Correcting in the browser, and what the tables and the ELAN file then hold."""

import re
import subprocess
import sys
from contextlib import contextmanager

import pandas as pd
import pympi
import pytest
from browsers import PHONE, overflows
from playwright.sync_api import expect
from reviewing import click_at, drag, in_tables, pick, place, press, saved, visit, watch, watch_at
from studies import add_frown, brow, contents, in_elan, starts, table

import brow_lib

pytestmark = pytest.mark.slow

FRAME = 1 / 30


def events_of(out, recording="p01"):
    return table(out, "events").query("recording == @recording")


def origins(out, recording="p01"):
    return events_of(out, recording).groupby("action")["origin"].agg(list).to_dict()


@contextmanager
def command(*arguments):
    """`brow review` in a process of its own, and the address that it prints."""
    start = "import sys; from brow_lib.tool.cli import main; sys.exit(main())"
    line = [sys.executable, "-c", start, "review", *map(str, arguments), "--no-browser"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process, process.stdout.readline().strip()
        finally:
            process.kill()


def test_each_key_reaches_the_tables_and_elan_and_outlasts_a_reload(out, address, page):
    before = events_of(out).query("action == 'AU2'")
    visit(page, address)
    page.locator("#labels [value=AU1]").click()
    watch(page, "n", "a", "r")
    page.locator("#labels [value=AU2]").click()
    click_at(page, "AU2", 1.2)
    press(page, "s", "Home", "ArrowRight", "ArrowRight", "i", "End", "ArrowRight", "ArrowRight", "ArrowRight", "o")
    press(page, "ArrowDown")
    pick(page, "c", "lowering")
    click_at(page, "AU12", 3.51)
    pick(page, "e", "12")
    press(page, "Shift+ArrowRight", "o")
    in_tables(page)

    now = events_of(out).set_index("action")
    assert now["origin"].to_dict() == {"AU1": "accepted", "AU2": "changed", "AU4": "changed", "AU12": "added"}
    moved = now.loc["AU2", ["start", "end"]].to_numpy() - before.iloc[0][["start", "end"]].to_numpy()
    assert FRAME < moved[0] < 2.1 * FRAME < moved[1] < 3.1 * FRAME
    assert now.loc["AU2", "side"] == "left"
    assert now.loc["AU4", "start"] == before.iloc[1]["start"]
    assert pympi.Eaf(out / "p01.eaf").get_annotation_data_for_tier("AU12") == [(3500, 4500, "both")]
    assert origins(out, "p02") == {"AU1": ["automatic"], "AU2": ["automatic"]}

    page.reload()
    expect(page.locator("#checked")).to_have_text(" AU2: 1 of 1 checked")
    page.locator("#labels [value=AU2]").click()
    expect(page.locator("#checked")).to_have_text(" 5 of 5 checked")
    expect(page.locator("#study-left")).to_have_text("2 events to check")
    click_at(page, "AU1", 5.8)
    expect(page.locator("#event-origin")).to_have_text("rejected")


def test_dragging_and_then_undoing_everything(out, address, page):
    before = table(out, "events")
    first = before.query("action == 'AU1'").iloc[0]
    visit(page, address)
    drag(page, "AU1", first["end"], 3.2)
    drag(page, "AU1", first["apex_end"], 2.5)
    drag(page, "AU2", before.query("action == 'AU2'").iloc[0]["end"], 6)  # it stops at the next event
    page.keyboard.down("Shift")
    drag(page, "AU4", 7.5, 7)
    page.keyboard.up("Shift")
    watch(page, "n", "r", "a")
    in_tables(page)
    now = events_of(out)
    assert now.query("action == 'AU1'").iloc[0][["apex_end", "end"]].tolist() == [2.5, 3.2]
    assert now.query("action == 'AU2'").iloc[0]["end"] == before.query("action == 'AU2'").iloc[1]["start"]
    assert now.query("action == 'AU4'")[["start", "end"]].to_numpy().tolist() == [[7, 7.5]]
    assert len(now) == 4
    assert "automatic" not in set(now["origin"])

    press(page, *"zzzzzz", "Shift+Z", "Control+z")
    in_tables(page)
    pd.testing.assert_frame_equal(table(out, "events"), before)


def test_the_gallery_goes_through_a_study_from_the_least_sure(out, address, page):
    scores = table(out, "events").query("action == 'AU1'").sort_values(["score", "duration"], kind="stable")
    visit(page, address)
    press(page, "g")
    page.get_by_label("Action", exact=True).select_option("AU1")
    page.get_by_label("From").select_option("study")
    cards = page.locator(".card")
    expect(cards).to_have_text([re.compile(f"{row.recording} 0:0{row.start:.2f}") for row in scores.itertuples()])
    expect(page.locator(".card img[data-frame]")).to_have_count(6)
    apex = int(cards.first.locator("img").last.get_attribute("data-frame")) * FRAME
    assert scores.iloc[0]["apex_start"] <= apex <= scores.iloc[0]["apex_end"]

    press(page, "n", "r", "ArrowRight", "Shift+A")  # faster than the other recording opens
    expect(page.locator("#checked")).to_contain_text("AU1: 3 of 3 checked")
    in_tables(page)
    now = table(out, "events").query("action == 'AU1'")
    assert set(now["origin"]) == {"accepted"}
    assert sorted(now["start"]) == sorted(scores["start"][1:])

    page.set_viewport_size(PHONE)
    assert not overflows(page)
    press(page, "g")
    assert not overflows(page)


def test_changes_made_in_elan_in_another_tab_or_by_a_run_are_never_overwritten(out, address, page):
    other = page.context.new_page()
    visit(page, address)
    visit(other, address)
    page.route("**/state", lambda _: None)  # this tab hears of nothing until it saves

    add_frown(out / "p01.eaf")
    expect(other.locator("#checked")).to_contain_text("of 5 checked")
    click_at(other, "AU1", 1.8)
    press(other, "s")
    saved(other)
    page.bring_to_front()
    watch_at(page, "AU1", 1.8)
    press(page, "r")
    expect(page.locator("#alert")).to_contain_text("has been changed meanwhile")
    click_at(page, "AU1", 1.8)
    expect(page.locator("#event-facts")).to_contain_text("left side")

    with in_elan(out / "p01.eaf") as document:  # it was opened before this edit, and is saved after it
        watch_at(page, "AU2", 5.8)
        press(page, "r")
        saved(page)
        document.add_annotation("AU12", 7000, 7500, "both")
    brow("analyze", out.parent / "p01.csv", "-o", out, "--end", 7.8)
    watch_at(page, "AU2", 1.8)
    press(page, "r")
    expect(page.locator("#alert")).to_contain_text("analysed again")
    assert [starts(out, action, "p01") for action in ("AU1", "AU2", "AU4", "AU12")] == [[1, 5], [1], [3], [7]]
    assert events_of(out).query("action == 'AU1'")["side"].tolist() == ["left", "both"]


def test_a_killed_server_keeps_what_it_saved_and_the_page_owns_up_to_the_rest(page, out, console_errors):
    with command(out) as (process, address):
        visit(page, address)
        page.route("**/state", lambda _: None)
        watch_at(page, "AU1", 1.8)
        press(page, "r")
        saved(page)
        process.kill()
        process.wait()
    watch_at(page, "AU1", 5.8)
    press(page, "r")
    expect(page.locator("#saved")).to_have_text("Stopped")
    expect(page.locator("#alert")).to_contain_text("Run brow review again")
    expect(page.locator("#checked")).to_contain_text("1 of 4 checked")

    with command(out) as (process, address):
        visit(page := page.context.new_page(), address)
        expect(page.locator("#checked")).to_contain_text("1 of 4 checked")
        watch_at(page, "AU2", 1.8)
        press(page, "r")
        saved(page)
        page.close()
        process.terminate()
        assert process.wait() == 0
    assert (starts(out, "AU1", "p01"), starts(out, "AU2", "p01")) == ([5], [5])
    console_errors[:] = [error for error in console_errors if "net::ERR_" not in error]


def test_a_second_coder_sees_none_of_our_marks_and_keeps_apart(page, out):
    add_frown(out / "p01.eaf")
    before, answers = contents(out), []
    with brow_lib.review(out, coder="Zoë B", browser=False) as review:
        page.on("response", lambda response: answers.append(response) if "/api/" in response.url else None)
        visit(page, review.address)
        expect(page.locator("#checked")).to_contain_text("0 marked")
        page.keyboard.down("Shift")
        drag(page, "AU1", 1, 2.5)
        page.keyboard.up("Shift")
        click_at(page, "AU4", 7.99)
        watch(page, "Space", "Space", "k", "]", "Space")
        expect(page.locator("#title")).to_have_text("p02")
        expect(page.locator("#recordings small")).to_have_text(["1 · ✓ 100%", ""])
        page.get_by_role("button", name="Looked through").click()
        expect(page.locator("#recordings small")).to_have_text(["1 · ✓ 100%", "✓ 100%"])
        in_tables(page)
        heard = "".join(answer.text() for answer in list(answers))
        page.close()
    assert not re.search('automatic|accepted|"score"|verdict|"scores":{"|"action":"AU[24]"', heard)
    assert contents(out) == before
    own = out / "coders/Zoë B"
    assert table(own, "events")[["recording", "action", "start", "end"]].to_numpy().tolist() == [["p01", "AU1", 1, 2.5]]
    assert table(own, "recordings")["recording"].tolist() == ["p01", "p02"]


def test_zooming_keeps_the_time_under_the_pointer(address, page):
    visit(page, address)
    x, y = place(page, "AU1", 6)
    page.mouse.move(x, y)
    page.keyboard.down("Control")
    page.mouse.wheel(0, -100)
    expect(page.locator("#lanes canvas")).not_to_have_attribute("data-first", "0")
    assert place(page, "AU1", 6)[0] == pytest.approx(x, abs=1)
