"""How the review page copes with an hour that has 3,000 events, beside a minute of the same. It needs Chromium."""

import multiprocessing
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
from corrections import simulated_study
from playwright.sync_api import Page, sync_playwright

import brow_lib

SCROLLS = 120
# Each turn of the wheel waits for the frame that it causes.
SCROLL = """async (turns) => {
    const canvas = document.querySelector("#lanes canvas");
    for (let turn = 0; turn < turns; turn++) {
        canvas.dispatchEvent(new WheelEvent("wheel", {deltaX: turn % 60 < 30 ? 15 : -15, cancelable: true}));
        await new Promise(requestAnimationFrame);
    }
}"""


def serve(study: Path, pipe: Connection) -> None:
    with brow_lib.review(study, browser=False) as review:
        pipe.send(review.address)
        pipe.recv()


def cost_of(step: Callable[[], object]) -> np.ndarray:
    """Seconds on the clock, and of CPU time in the server and the browser together."""

    def spent() -> dict[int, float]:
        family = psutil.Process().children(recursive=True)
        return {child.pid: sum(times[:2]) for child in family if (times := child.as_dict(["cpu_times"])["cpu_times"])}

    before, began = spent(), time.monotonic()
    step()
    return np.array([time.monotonic() - began, sum(cpu - before.get(pid, 0) for pid, cpu in spent().items())])


def costs(page: Page, address: str, events: Path) -> Iterator[tuple[str, np.ndarray]]:
    def open_page() -> None:
        page.goto(address)
        page.wait_for_selector("#lanes canvas[data-last]")

    def accept() -> None:
        page.keyboard.press("a")
        page.get_by_text("Saved; updating tables").wait_for()

    def wait_for_tables() -> None:
        while events.stat().st_mtime_ns == written:
            time.sleep(0.02)

    with page.expect_response("**/scores?fine"):
        yield "open, to the drawn timeline", cost_of(open_page)
        yield "then to the first frame", cost_of(page.locator("#position", has_text="frame").wait_for)
    page.get_by_text("All saved").wait_for()
    yield "scroll 30 s in sight, a frame", cost_of(lambda: page.evaluate(SCROLL, SCROLLS)) / SCROLLS
    for key in "0+":
        page.keyboard.press(key)
    yield "scroll most of it in sight, a frame", cost_of(lambda: page.evaluate(SCROLL, SCROLLS)) / SCROLLS
    page.keyboard.press("n")
    for label in ("Pause", "Play"):  # an event can be accepted once it has played
        page.locator("#play", has_text=label).wait_for()
    written = events.stat().st_mtime_ns
    yield "save an edit", cost_of(accept)
    yield "then to the tables", cost_of(wait_for_tables)


def measure(study: Path) -> dict[str, np.ndarray]:
    ours, theirs = multiprocessing.Pipe()
    server = multiprocessing.get_context("spawn").Process(target=serve, args=(study, theirs), daemon=True)
    server.start()
    address = ours.recv()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        page.set_default_timeout(300_000)
        page.wait_for_timeout(3000)  # until the browser has finished starting
        found = dict(costs(page, address, study / "events.csv"))
    ours.send("stop")
    server.join()
    return found


def main() -> None:
    if not shutil.which("chromium"):
        sys.exit("this benchmark needs chromium on PATH")
    with TemporaryDirectory() as scratch:
        hour, minute = (measure(simulated_study(Path(scratch), seconds)) for seconds in (3600, 60))
    print(f"{'seconds':36} {'hour: clock':>12} {'CPU':>7} {'minute: clock':>14} {'CPU':>7} {'CPU ratio':>10}")
    for step, (clock, cpu) in hour.items():
        ratio = cpu / max(minute[step][1], 0.001)
        print(f"{step:36} {clock:12.3f} {cpu:7.3f} {minute[step][0]:14.3f} {minute[step][1]:7.3f} {ratio:10.1f}")


if __name__ == "__main__":
    main()
