import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.report.html.driving import Report
from tests.report.html.made_up import BEST, sweep_study
from tests.support.needs import program

_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
# Or, with a debugger attached, V8 parses Plotly a second time to find its lines.
_FLAGS += ["--js-flags=--no-enable-lazy-source-positions"]


@pytest.fixture(scope="package")
def launched():
    """Not for the whole session: while Playwright runs, nothing else in the process can start an event loop."""
    # The shell is the same engine, without a browser's window to draw for each page.
    chromium = shutil.which("chromium-headless-shell") or program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=_FLAGS)


@pytest.fixture(scope="module")
def browser(launched):
    yield launched
    for context in launched.contexts:
        context.close()


@pytest.fixture(scope="module")
def opened(browser, tmp_path_factory):
    return Report(browser, sweep_study(tmp_path_factory.mktemp("sweep")))


@pytest.fixture
def report(opened):
    """A module with another study has its own `opened`."""
    with opened.lent():
        yield opened


@pytest.fixture(scope="module")
def labels(opened):
    """The longest first."""
    return [row.label for row in opened.study.kernel_rows(BEST)]
