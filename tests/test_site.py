"""The manual's site, opened from its folder."""

import subprocess
import sys

import pytest
from conftest import ROOT

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    subprocess.run([sys.executable, "-m", "mkdocs", "build", "--quiet", "--site-dir", folder], cwd=ROOT, check=True)
    return folder


def test_no_table_of_the_manual_is_wider_than_its_page(site, page):
    too_wide = {}
    for path in [site / "index.html", site / "CHANGELOG.html", *site.glob("docs/*.html")]:
        page.goto(path.as_uri())
        excess = page.eval_on_selector_all("table", "all => all.map(table => table.scrollWidth - table.clientWidth)")
        if max(excess, default=0) > 1:
            too_wide[path.name] = excess
    assert too_wide == {}


def test_a_search_from_any_page_leads_to_the_section(site, page):
    page.goto((site / "docs/glossary.html").as_uri())
    page.get_by_role("textbox", name="Search docs").fill("Equivalent WIDTH")
    page.keyboard.press("Enter")
    page.locator("#mkdocs-search-results a").first.click()
    assert "/docs/events.html#" in page.url


def test_what_is_searched_for_stays_text(site, page):
    page.goto((site / "search.html").as_uri() + "?q=<img src=x onerror=alert(1)>")
    page.get_by_text("No results found").wait_for()
    assert page.locator("#mkdocs-search-query").input_value() == "<img src=x onerror=alert(1)>"
