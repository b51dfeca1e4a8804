"""Checked time and a coder's own codes in the browser, and that every command acts on what is shown."""

import re

import pytest
from playwright.sync_api import expect
from reviewing import click_at, drag, in_tables, pick, press, saved, visit, watch
from studies import brow, raises, table

import brow_lib

pytestmark = pytest.mark.slow


def events_of(out, action):
    return table(out, "events").query("action == @action")


def open_gallery(page, address):
    visit(page, address)
    press(page, "g")
    page.get_by_label("Action", exact=True).select_option("AU1")
    page.get_by_label("From").select_option("study")
    expect(page.locator(".card img[data-frame]")).to_have_count(6)
    page.evaluate("new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve)))")
    return page.locator(".card")


def test_a_key_checks_the_watched_time_and_another_takes_it_back(out, address, page):
    visit(page, address)
    page.locator("#labels [value=AU1]").click()
    watch(page, "Space", "k")
    expect(page.locator("#checked")).to_contain_text("AU1: 2 of 2 checked")
    page.locator("#labels [value=AU1]").click()
    press(page, "k")
    expect(page.locator("#checked")).to_contain_text("4 of 4 checked")
    press(page, "z")
    expect(page.locator("#checked")).to_contain_text("2 of 4 checked")
    in_tables(page)
    assert table(out, "checked").to_numpy().tolist() == [["p01", 1, "AU1", 0, 8]]
    press(page, "Shift+K")
    expect(page.locator("#checked")).to_contain_text("0 of 4 checked")
    in_tables(page)
    assert table(out, "checked").empty
    assert set(table(out, "events")["origin"]) == {"automatic"}


def test_two_coders_are_led_through_the_same_random_passages(page, tmp_path):
    recordings = [raises(tmp_path / f"p{seed}.csv", (1, 12, 25), 40, seed) for seed in range(3)]
    brow("analyze", *recordings, "-o", out := tmp_path / "out")
    for coder in (None, "B"):
        with brow_lib.review(out, coder=coder, browser=False) as review:
            visit(tab := page.context.new_page(), review.address)
            watch(tab, "v", "k", "k", "k")
            expect(tab.locator("#sample")).to_have_text("3 of 12 passages done, 0:30 of 2:00")
            saved(tab)
            tab.close()
    checked = table(out, "checked")
    assert (checked["end"] - checked["start"]).sum() == pytest.approx(30)
    assert checked["recording"].nunique() > 1
    assert checked.equals(table(out / "coders/B", "checked"))


def test_any_au_any_name_and_a_letter(out, address, page):
    visit(page, address)
    for time, typed in ((3.1, "23"), (4.1, "<b>gaze</b> away"), (7.1, "14")):
        click_at(page, "AU4", time)
        pick(page, "e", typed)
    press(page, "4")
    expect(page.locator("#event-facts")).to_contain_text("your letter D")
    in_tables(page)
    added = table(out, "events").query("origin == 'added'")
    assert added["action"].tolist() == ["AU23", "<b>gaze</b> away", "AU14"]
    assert added["intensity"].iloc[-1] == 4
    page.reload()
    expect(page.locator("#labels")).to_contain_text("<b>gaze</b> away")


def test_a_trimmed_card_keeps_its_place(out, address, page):
    cards = open_gallery(page, address)
    press(page, "n", "End", ",", ",", ",", "o")
    expect(cards.first).to_have_attribute("data-origin", "changed")
    in_tables(page)
    press(page, "Shift+A")
    expect(cards.nth(1)).to_have_attribute("aria-current", "true")
    in_tables(page)
    assert sorted(events_of(out, "AU1")["origin"]) == ["automatic", "automatic", "changed"]


def test_a_key_acts_on_the_card_that_was_just_clicked(out, address, page):
    cards = open_gallery(page, address)
    cards.filter(has_text="p01").first.click()
    page.route("**/outline", lambda _: None)
    with page.expect_request("**/outline"):
        cards.filter(has_text="p02").click()
    press(page, "r")
    page.unroute("**/outline")
    expect(cards.filter(has_text="p02")).to_have_attribute("data-origin", "rejected")
    in_tables(page)
    assert events_of(out, "AU1")["recording"].tolist() == ["p01", "p01"]


def test_a_rejection_is_not_undone_by_the_next_key(out, address, page):
    visit(page, address)
    watch(page, "n", "a", "a", "a", "r")
    expect(page.locator("#hint")).to_contain_text("No event here is left to check")
    press(page, "a")
    in_tables(page)
    kept = table(out, "events").query("recording == 'p01'")
    assert len(kept) == 3
    click_at(page, kept["action"].value_counts().idxmin(), 5.8)
    expect(page.locator("#event-origin")).to_have_text("rejected")
    press(page, "s", "4", "?")
    expect(page.locator("#help")).to_be_visible()
    expect(page.locator("#event-origin")).to_have_text("rejected")


def test_another_action_and_then_other_times(out, address, page):
    visit(page, address)
    click_at(page, "AU2", 1.8)
    pick(page, "c", "4")
    drag(page, "AU4", events_of(out, "AU1")["end"].iloc[0], 2.2)
    in_tables(page)
    assert events_of(out, "AU4")["origin"].tolist() == ["changed"]
    expect(page.locator("#checked")).to_contain_text("1 of 4 checked")


def test_an_event_is_added_only_at_a_frame_that_is_shown(out, address, page):
    visit(page, address)
    page.route("**/frames/**", lambda _: None)
    click_at(page, "AU4", 7.08)
    press(page, "e")
    expect(page.locator("#waiting")).to_be_visible()
    expect(page.locator("#position")).to_have_text(re.compile(r"^0:07\.\d\d$"))
    expect(page.locator("#picker")).to_be_hidden()
    page.unroute("**/frames/**")
    expect(page.locator("#picker")).to_be_visible()
    expect(page.locator("#position")).to_contain_text("0:07.07 · frame 212")


def test_a_reload_keeps_the_gallery(address, page):
    cards = open_gallery(page, address)
    page.reload()
    expect(cards).to_have_count(3)
    expect(page.get_by_label("From")).to_have_value("study")


def test_every_lane_is_in_reach_in_a_low_window(page, tmp_path, smile_clip):
    brow("analyze", smile_clip, "-o", tmp_path)
    with brow_lib.review(tmp_path, browser=False) as review:
        page.set_viewport_size({"width": 1366, "height": 640})
        visit(page, review.address)
        lanes = page.locator("#labels button")
        assert lanes.count() > 20
        expect(lanes.last).to_be_in_viewport(ratio=0.9)
        page.close()
