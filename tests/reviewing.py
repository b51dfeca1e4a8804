"""Using the review page as a coder would."""

import re

from playwright.sync_api import expect


def visit(page, address):
    """Go through the overview to the first recording that has results."""
    page.goto(address)
    page.locator(".recording.opens h2").first.click()
    expect(page.locator("#position")).to_contain_text("frame")
    page.get_by_label("Speed").select_option("2")


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def played(page):
    """Wait until the commands so far have run, and what they play has been played."""
    page.evaluate("import('./queue.js').then(({ whenIdle }) => whenIdle())")
    expect(page.locator("#play")).to_have_text("Play", timeout=20_000)


def watch(page, *keys):
    """Press each key, and watch what it plays."""
    for key in keys:
        page.keyboard.press(key)
        played(page)


def pick(page, key, typed):
    """Press a key that asks for an action, and answer."""
    page.keyboard.press(key)
    page.get_by_label("Find an action").fill(typed)
    page.keyboard.press("Enter")
    expect(page.locator("#picker")).to_be_hidden()


def saved(page):
    """Wait until every edit is in the ELAN file."""
    expect(page.locator("#saved")).to_have_text(re.compile("^(All saved|Saved)"))


def in_tables(page):
    expect(page.locator("#saved")).to_have_text("All saved")


def place(page, action, time):
    """Where this time of an action's lane is on the screen."""
    page.evaluate("new Promise(requestAnimationFrame)")
    canvas, label = page.locator("#lanes canvas"), page.locator(f"#labels [value={action}]").bounding_box()
    box, (first, last) = (
        canvas.bounding_box(),
        (float(canvas.get_attribute(f"data-{end}")) for end in ("first", "last")),
    )
    return box["x"] + box["width"] * (time - first) / (last - first), label["y"] + label["height"] / 2


def click_at(page, action, time):
    page.mouse.click(*place(page, action, time))


def watch_at(page, action, time):
    click_at(page, action, time)
    played(page)


def drag(page, action, start, end):
    page.mouse.move(*place(page, action, start))
    page.mouse.down()
    page.mouse.move(*place(page, action, end), steps=2)
    page.mouse.up()
