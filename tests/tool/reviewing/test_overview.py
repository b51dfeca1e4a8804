"""The overview: who was measured in each recording, and picking another face or excluding the recording."""

import base64
import json
import re
import shutil

import cv2
import numpy as np
import pytest
from browsers import LAPTOP, PHONE, overflows
from faces import intensity_table
from media import write_video
from playwright.sync_api import expect
from reviewing import in_tables, pick, press, visit
from studies import brow, raises, rate, starts, table

import brow_lib
from brow_lib.io.video import Video

pytestmark = pytest.mark.slow

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def analysed(tmp_path_factory, smile_clip):
    """In the video, the face at the left is bluish and smaller. The one at the right is followed."""
    folder = tmp_path_factory.mktemp("overview")
    pictures = []
    for frame in list(Video(smile_clip))[:44:2]:
        large = cv2.resize(frame.rgb(), (480, 2 * round(240 * frame.size[1] / frame.size[0])))
        small = np.zeros_like(large)
        shrunk = cv2.resize(large[..., ::-1], None, fx=0.8, fy=0.8)
        small[: shrunk.shape[0], : shrunk.shape[1]] = shrunk
        pictures.append(np.hstack([small, large]))
    write_video(folder / "two.mp4", [*pictures, *pictures[::-1]])
    intensity_table("openface").to_csv(folder / "units.csv", index=False)
    inputs = [folder / "two.mp4", raises(folder / f"{MARKUP}.csv"), folder / "units.csv", folder / "none.mp4"]
    brow("analyze", *inputs, "-o", folder / "out")
    rate(folder / "out", MARKUP, quality="poor", message="the eyes are too close", eye_distance=18.2)
    return folder


@pytest.fixture
def out(analysed, tmp_path):
    return shutil.copytree(analysed, tmp_path / "copy") / "out"


def card(page, name):
    return page.get_by_role("article", name=name, exact=True)


def is_bluish(image):
    expect(image).to_have_attribute("src", re.compile("^data:image/jpeg"))
    encoded = base64.b64decode(image.get_attribute("src").partition(",")[2])
    blue, _, red = cv2.imdecode(np.frombuffer(encoded, np.uint8), cv2.IMREAD_COLOR)[110:170, 110:170].mean(axis=(0, 1))
    return blue > red


def test_it_opens_on_a_card_for_each_recording_and_stores_no_picture(out, address, page):
    files = set(out.rglob("*"))
    page.goto(address)
    expect(page.locator(".recording h2")).to_have_text(["two", MARKUP, "units", "none"])
    two = card(page, "two")
    expect(two).to_contain_text("2 faces")
    expect(two.locator(".others")).to_contain_text("face 1, 1.")
    assert not is_bluish(two.locator(".followed img"))
    assert is_bluish(two.locator(".others img"))
    for text in ("poor", "Eyes 18 px apart", "the eyes are too close"):
        expect(card(page, MARKUP)).to_contain_text(text)
    expect(card(page, MARKUP).locator("img[src^='data:image/png']")).to_be_visible()  # drawn through its points
    expect(card(page, "units")).to_contain_text("neither a picture nor points")
    expect(card(page, "none")).to_contain_text("no such file")
    for size in (LAPTOP, PHONE):
        page.set_viewport_size(size)
        assert not overflows(page)
    page.get_by_role("button", name="1 poor").click()
    expect(page.locator(".recording:visible h2")).to_have_text([MARKUP])
    assert {file for file in set(out.rglob("*")) - files if not file.name.startswith(".")} == set()


@pytest.mark.parametrize("option", ["--mirrored", "--slow-motion=2"])
def test_stills_show_the_same_people_under_other_settings(out, page, option):
    brow("analyze", out.parent / "two.mp4", "-o", out, option)
    with brow_lib.review(out, browser=False) as review:
        page.goto(review.address)
        assert not is_bluish(card(page, "two").locator(".followed img"))
        assert is_bluish(card(page, "two").locator(".others img"))
        page.close()


def test_keys_open_a_recording_and_return_and_the_timelines_keys_rest_meanwhile(out, address, page):
    page.goto(address)
    expect(card(page, "two")).to_be_visible()
    press(page, "ArrowRight", "ArrowRight", "Enter")
    expect(page.locator("#title")).to_have_text(MARKUP)
    page.reload()
    expect(page.locator("#position")).to_contain_text("frame")
    press(page, "b")
    expect(card(page, MARKUP)).to_be_focused()
    press(page, "e", "n", "r", "b")
    expect(page.locator("#event-name")).to_have_text("No event selected")
    expect(page.locator("#picker")).to_be_hidden()
    page.get_by_role("button", name="Overview").click()
    expect(card(page, "two")).to_be_visible()
    page.reload()
    expect(card(page, "two")).to_be_visible()


def test_a_pick_follows_the_other_face_and_the_first_ones_marks_return_with_it(out, address, page):
    def follow(number):
        press(page, "b")
        card(page, "two").get_by_role("button", name=f"face {number}").click()
        page.get_by_role("button", name="Follow it in place of").click()
        expect(card(page, "two").get_by_role("progressbar")).to_be_visible()
        expect(card(page, "two").locator(".followed")).to_contain_text(f"face {number}", timeout=60_000)
        expect(card(page, "two").get_by_role("progressbar")).to_be_hidden()
        card(page, "two").locator("h2").click()
        expect(page.locator("#title")).to_contain_text("two")

    visit(page, address)
    pick(page, "e", "AU9")
    in_tables(page)
    follow(1)
    assert table(out, "recordings")["face"][0] == 1
    assert starts(out, "AU9", "two") == []
    expect(page.get_by_role("button", name="Undo")).to_be_disabled()
    follow(2)
    assert starts(out, "AU9", "two") == [0]


def test_without_its_video_a_face_is_drawn_and_a_pick_fails_and_changes_nothing(out, page):
    brow("analyze", out.parent / "two.mp4", "-o", out)  # so that the study knows only this copy
    (out.parent / "two.mp4").unlink()
    before = (out / "recordings.csv").read_text()
    with brow_lib.review(out, browser=False) as review:
        page.goto(review.address)
        two = card(page, "two")
        expect(two).to_contain_text("No picture: the recording was not found")
        expect(two.locator(".followed img[src^='data:image/png']")).to_be_visible()
        two.press("1")
        press(page, "Enter")
        expect(two).to_contain_text("Following face 1 failed, and nothing has changed: the recording was not found")
        page.close()
    assert (out / "recordings.csv").read_text() == before


def test_an_exclusion_needs_a_reason_and_can_be_taken_back(out, address, page):
    visit(page, address)
    press(page, "b")
    two = card(page, "two")
    expect(two).to_be_focused()
    press(page, "x")
    page.get_by_label("Reason").press("Enter")
    expect(page.locator("#exclude")).to_contain_text("Give a reason")
    page.get_by_label("Reason").fill(MARKUP)
    press(page, "Enter")
    expect(two).to_have_attribute("data-usability", "excluded")
    expect(two).to_contain_text(MARKUP)
    assert is_bluish(two.locator(".others img"))
    assert table(out, "recordings").loc[0, ["status", "message"]].tolist() == ["excluded", MARKUP]
    expect(two.get_by_role("progressbar")).to_be_hidden()
    two.get_by_role("button", name="Take back").click()
    expect(two).not_to_contain_text("excluded")
    expect(two.get_by_role("progressbar")).to_be_hidden()
    two.locator("h2").click()
    expect(page.locator("#title")).to_have_text("two, face 2")


def test_what_the_sheet_states_is_refused_with_a_line(out, page):
    (out.parent / "sheet.csv").write_text("path,face,exclude\ntwo.mp4,2,no\n")
    brow("analyze", "--manifest", out.parent / "sheet.csv", "-o", out)
    with brow_lib.review(out, browser=False) as review:
        page.goto(review.address)
        for key, column in (("1", "face"), ("x", "exclude")):
            card(page, "two").press(key)
            expect(page.locator("#hint")).to_contain_text(f"states its `{column}`. Change the sheet")
        page.close()


def test_a_second_coder_sees_the_faces_but_no_notes_and_changes_nothing(out, page):
    with brow_lib.review(out, coder="AB", browser=False) as review:
        page.goto(review.address)
        expect(card(page, "two").get_by_role("button", name="face 1")).to_be_disabled()
        expect(page.get_by_role("button", name="Exclude")).to_have_count(0)
        expect(card(page, MARKUP)).not_to_contain_text("too close")
        card(page, "two").press("x")
        expect(page.locator("#hint")).to_contain_text("A second coder can neither")
        page.close()


def test_of_300_recordings_only_the_stills_near_the_screen_are_fetched(address, page):
    def with_300(route):
        listing = route.fetch().json()
        if listing["cards"]:
            listing["cards"] = [listing["cards"][1] | {"id": f"copy{number}"} for number in range(300)]
        route.fulfill(json=listing)

    asked = []

    def note_still(route):
        asked.append(route.request.url)
        route.fulfill(body=json.dumps({"note": "a stand-in"}))

    page.route("**/api/recordings?*", with_300)
    page.route("**/faces/*", note_still)
    page.goto(address)
    cards = page.locator(".recording")
    expect(cards).to_have_count(300)
    expect(cards.first).to_contain_text("a stand-in")
    cards.last.scroll_into_view_if_needed()
    expect(cards.last).to_contain_text("a stand-in")
    assert len(asked) < 80
    page.unroute_all(behavior="ignoreErrors")
