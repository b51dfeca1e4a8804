"""Driving the Chromium that is installed on this machine."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
PATIENCE = 120_000  # milliseconds; only a failing test waits so long
LAPTOP, PHONE = {"width": 1366, "height": 800}, {"width": 390, "height": 800}

expect.set_options(timeout=PATIENCE)


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=CHROMIUM, args=["--disable-gpu", "--disable-quic"], timeout=PATIENCE
        )
        yield browser
        browser.close()


def overflows(page):
    """Whether anything lies beyond the right edge of the screen, or is cut off in a box that scrolls sideways."""
    return page.evaluate(
        """() => [...document.querySelectorAll("html, body *:not(svg, svg *)")].some(
            (box) => box.checkVisibility() && (box.getBoundingClientRect().right > innerWidth + 1
                || (getComputedStyle(box).overflowX === "auto" && box.scrollWidth > box.clientWidth + 1)))"""
    )
