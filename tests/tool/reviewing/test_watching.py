"""Checked time and accepted events never go beyond what the page has shown."""

import random
import re

import pytest
from playwright.sync_api import expect
from reviewing import click_at, in_tables, pick, place, played, press, saved, visit, watch, watch_at
from studies import brow, contents, raises, table

import brow_lib
from brow_lib.tool.study.editing import read_marks
from brow_lib.tool.study.store import Study

pytestmark = pytest.mark.slow

RATE = 30
# What is on the screen at each animation frame, read from the page's text and pictures and not from its record.
LOG_WHAT_IS_SHOWN = """() => {
  window.shown = { frames: new Set(), stills: new Set(), alerts: new Set() };
  const text = (selector) => document.querySelector(selector).textContent;
  const log = () => {
    const frame = text("#position").match(/frame (\\d+)/)?.[1];
    if (frame) shown.frames.add(`${text("#title")} ${frame}`);
    for (const image of document.querySelectorAll(".card figure:last-child img[data-frame]")) {
      const { top, bottom, height } = image.getBoundingClientRect();
      if (height && bottom > 0 && top < innerHeight) shown.stills.add(`${text("#title")} ${image.dataset.frame}`);
    }
    shown.alerts.add(text("#alert span"));
    requestAnimationFrame(log);
  };
  log();
}"""
SLOW_FRAMES = """() => {
  const fetchAtOnce = window.fetch;
  let count = 0;
  window.fetch = async (path, options) => {
    if (/frames|still|outline/.test(path)) await new Promise((resume) => setTimeout(resume, (count++ % 4) * 90));
    return fetchAtOnce(path, options);
  };
  setInterval(() => { for (const end = performance.now() + 120; performance.now() < end; ); }, 900);
}"""
KEYS = [*"nnaaarkkkvgz][0+s3io", "Space", "Space", "Shift+A", "Shift+K", "Shift+Z", "ArrowRight", "ArrowDown", "Enter"]


@pytest.fixture
def longer(tmp_path):
    recordings = [raises(tmp_path / f"p{seed}.csv", (1, 5, 12, 16, 25, 33), 40, seed) for seed in range(2)]
    brow("analyze", *recordings, "-o", tmp_path / "out")
    return tmp_path / "out"


@pytest.fixture
def longer_address(longer):
    with brow_lib.review(longer, browser=False) as review:
        yield review.address


def checked(out):
    study = Study(out)
    return [(face.row.name, *passage) for face in study.faces for passage in read_marks(study, face).checked.passages]


def seconds_checked(out):
    return sum(end - start for *_, start, end in checked(out))


def frames_in(name, start, end):
    return {f"{name} {frame}" for frame in range(round(start * RATE), round(end * RATE))}


@pytest.mark.parametrize("seed", range(3))
def test_random_keys_and_clicks_count_nothing_that_was_not_shown(longer, longer_address, page, seed):
    rng = random.Random(seed)
    visit(page, longer_address)
    page.evaluate(LOG_WHAT_IS_SHOWN)
    page.evaluate(SLOW_FRAMES)
    size = page.viewport_size
    counted = set()
    for _ in range(30):
        for _ in range(rng.choice([1, 1, 2, 5])):
            if rng.random() < 0.85:
                press(page, *[rng.choice(KEYS)] * rng.choice([1, 1, 2]))
            else:
                x, y = rng.uniform(0.3, 0.95) * size["width"], rng.uniform(0.62, 0.97) * size["height"]
                page.mouse.click(x, y)
        page.wait_for_timeout(rng.choice([0, 60, 300, 900]))

        saved(page)
        study = Study(longer)
        marks = {face.row.name: read_marks(study, face) for face in study.faces}
        shown = page.evaluate("Object.fromEntries(Object.entries(shown).map(([name, set]) => [name, [...set]]))")
        for name, own in marks.items():
            for _, start, end in own.checked.passages:
                assert frames_in(name, start, end) <= set(shown["frames"])
                counted.add("time")
            for mark in [*own.rejected, *(mark for mark in own.marks if mark.origin == "accepted")]:
                assert frames_in(name, mark.start, mark.end) & {*shown["frames"], *shown["stills"]}
                counted.add("events")
    assert counted == {"time", "events"}
    assert shown["alerts"] == [""]


def test_a_second_k_does_not_check_the_next_passage(longer, longer_address, page):
    visit(page, longer_address)
    watch(page, "v")
    page.route("**/frames/**", lambda _: None)
    press(page, "k", "k")
    expect(page.locator("#hint")).to_contain_text("Nothing new has been watched")
    saved(page)
    assert seconds_checked(longer) == pytest.approx(10)


def test_a_passage_is_done_only_when_all_of_it_was_watched(longer, longer_address, page):
    visit(page, longer_address)
    press(page, "v")
    expect(page.locator("#play")).to_have_text("Pause")
    page.wait_for_timeout(600)
    press(page, "Space", "k")
    expect(page.locator("#hint")).to_contain_text("of this passage have yet to be watched")
    expect(page.locator("#sample")).to_contain_text("0 of 8 passages")
    assert 0 < seconds_checked(longer) < 9
    watch(page, "Space")
    press(page, "k")
    expect(page.locator("#sample")).to_have_text("1 of 8 passages done, 0:10 of 1:20")
    assert seconds_checked(longer) == pytest.approx(10)


def test_what_was_played_is_checked_wherever_the_view_has_gone(longer, longer_address, page):
    visit(page, longer_address)
    click_at(page, "AU4", 28.01)
    press(page, "Space")
    expect(page.locator("#position")).to_have_text(re.compile("^0:3[1-9]"))
    press(page, "Space")
    last = int(page.locator("#position").text_content().split()[-1])
    watch(page, "k")
    saved(page)
    [(_, _, start, end)] = checked(longer)
    assert start == pytest.approx(28, abs=0.04)
    assert 30.5 < end <= (last + 1) / RATE + 0.001


def test_stepping_is_watching_and_dragging_is_not(out, address, page):
    visit(page, address)
    ruler = page.locator("#lanes canvas").bounding_box()["y"] + 10
    page.mouse.move(place(page, "AU1", 0.1)[0], ruler)
    page.mouse.down()
    page.mouse.move(place(page, "AU1", 3.01)[0], ruler, steps=100)
    page.mouse.up()
    press(page, "k")
    expect(page.locator("#hint")).to_contain_text("Nothing new has been watched")
    for frame in range(91, 97):
        page.evaluate("new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve)))")
        press(page, ".")
        expect(page.locator("#position")).to_contain_text(f"frame {frame}")
    page.evaluate("new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve)))")
    watch(page, "k")
    saved(page)
    assert checked(out) == [("p01", "", 3, 3.233)]


def test_undo_and_a_reload_return_to_the_passage(longer, longer_address, page):
    visit(page, longer_address)
    watch(page, "v")
    press(page, "k")
    expect(page.locator("#sample")).to_contain_text("1 of 8")
    first = checked(longer)
    watch(page, "z")
    expect(page.locator("#sample")).to_contain_text("0 of 8")
    press(page, "k")
    expect(page.locator("#sample")).to_contain_text("1 of 8")
    assert checked(longer) == first

    played(page)
    view = page.locator("#lanes canvas").get_attribute("data-first")
    page.reload()
    expect(page.locator("#sample")).to_contain_text("1 of 8")
    expect(page.locator("#lanes canvas")).to_have_attribute("data-first", view)
    watch(page, "k", "]", "k", "[", "k")
    assert checked(longer) == first


def test_an_event_that_was_not_shown_is_neither_accepted_nor_rejected(longer, longer_address, page):
    visit(page, longer_address)
    page.locator("#labels [value=AU1]").click()
    watch(page, "n")
    page.route("**/frames/**", lambda _: None)
    press(page, "ArrowDown", "ArrowDown", "a", "a", "r")
    expect(page.locator("#hint")).to_contain_text("has not been shown yet")
    page.unroute("**/frames/**")
    played(page)
    press(page, "a", "a")
    in_tables(page)
    assert table(longer, "events").query("origin == 'accepted'")["start"].round().tolist() == [12]
    assert len(table(longer, "events")) == 24


def test_only_cards_that_have_loaded_are_accepted(longer, longer_address, page):
    visit(page, longer_address)
    page.route("**/still/**", lambda _: None)
    page.route("**/frames/**", lambda _: None)
    press(page, "g", *["ArrowRight"] * 4, "Shift+A")
    expect(page.locator("#hint")).to_contain_text("Accepted 0. The other 4")
    page.unroute_all()
    expect(page.locator(".card img[data-frame]")).to_have_count(12)
    page.wait_for_timeout(100)
    press(page, "Shift+A")
    expect(page.locator("#checked")).to_contain_text("4 of 6 checked")


def test_only_the_coder_chooses_what_is_checked(out, address, page):
    visit(page, address)
    page.locator("#labels [value=AU12]").click()
    click_at(page, "AU4", 3.5)
    pick(page, "e", "6")
    watch_at(page, "AU1", 1.8)
    press(page, "g")
    page.get_by_label("Action", exact=True).select_option("AU2")
    press(page, "g")
    expect(page.get_by_role("button", name="Looked through")).to_contain_text("for AU12")
    watch(page, "k")
    saved(page)
    assert [action for _, action, *_ in checked(out)] == ["AU12"]


def test_a_key_without_an_event_gives_a_hint(address, page):
    visit(page, address)
    for key in ["a", "r", "c", "s", "t", "3", "i", "o", "Enter", "Home", "End"]:
        watch(page, key)
        expect(page.locator("#hint")).to_contain_text("No event is selected")
        expect(page.locator("#alert")).to_be_hidden()


@pytest.mark.parametrize(("typed", "side"), [("9C", "both"), ("L9c", "left")])
def test_an_action_can_be_typed_with_its_letter(out, address, page, typed, side):
    visit(page, address)
    pick(page, "e", typed)
    in_tables(page)
    added = table(out, "events").query("origin == 'added'")
    assert added[["action", "intensity", "side"]].to_numpy().tolist() == [["AU9", 3, side]]
    press(page, "z")
    expect(page.locator("#checked")).to_contain_text("0 of 4")
    in_tables(page)
    assert "AU9" not in set(table(out, "events")["action"])


@pytest.mark.parametrize("is_only_edit", [True, False])
def test_undoing_a_mistyped_code_leaves_all_as_it_was(out, address, page, is_only_edit):
    visit(page, address)
    if not is_only_edit:
        watch(page, "n", "k")
    in_tables(page)
    before = {name: text for name, text in contents(out).items() if name.endswith(".csv") and name != "automatic.csv"}
    pick(page, "e", "gaez")
    expect(page.locator("#labels")).to_contain_text("gaez")
    in_tables(page)
    press(page, "z")
    expect(page.locator("#labels")).not_to_contain_text("gaez")
    expect(page.get_by_label("Action", exact=True)).not_to_contain_text("gaez")
    in_tables(page)
    assert before.items() <= contents(out).items()
    assert b"gaez" not in (out / "p01.eaf").read_bytes()


def test_the_first_coder_is_told_no_verdict(out, address, page):
    answers = []
    page.on("response", lambda response: answers.append(response) if response.url.endswith("/marks") else None)
    visit(page, address)
    watch(page, "n")
    expect(page.locator("#event-facts")).to_contain_text("score")
    told = page.locator("body").inner_text() + "".join(answer.text() for answer in answers)
    assert not re.search("verdict|posed|spontaneous", told)
