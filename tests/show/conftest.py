import pytest
from browsers import CHROMIUM, LAPTOP, PATIENCE, chromium


@pytest.fixture(scope="module")
def browser():
    if CHROMIUM is None:
        pytest.skip("the tests of the pages need Chromium on PATH")
    with chromium() as running:
        yield running


@pytest.fixture
def console_errors():
    """A test that expects some takes them out."""
    errors = []
    yield errors
    assert errors == []


@pytest.fixture
def page(browser, console_errors):
    """It, and any other tab of its context, fail the test on an error or a request that leaves this machine."""

    def on_console(message):
        if message.type == "error":
            console_errors.append(message.text)

    def on_request(request):
        if not request.url.startswith(("http://127.0.0.1:", "data:", "file:")):
            console_errors.append(f"asked for {request.url}")

    context = browser.new_context(viewport=LAPTOP)
    context.set_default_timeout(PATIENCE)
    context.on("console", on_console)
    context.on("weberror", lambda failure: console_errors.append(str(failure.error)))
    context.on("request", on_request)
    yield context.new_page()
    context.close()
