"""MLflow's UI in a real browser, as a reviewer uses it."""

import shutil
from contextlib import contextmanager
from urllib.parse import urljoin

import pytest

_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
WIDTH = 1280
_VISIBLE_CELLS = """width => {
    const rows = [];
    for (const cell of document.querySelectorAll(".ag-row .ag-cell")) {
        const index = cell.closest(".ag-row").getAttribute("row-index");
        if (cell.getBoundingClientRect().right <= width - 32)
            (rows[index] ??= {})[cell.getAttribute("col-id")] = cell.innerText.trim();
    }
    return rows;
}"""


@contextmanager
def laptop_page(**options):
    chromium = shutil.which("chromium") or pytest.skip("chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=_FLAGS)
        page = browser.new_page(viewport={"width": WIDTH, "height": 800}, **options)
        page.set_default_timeout(120_000)
        yield page


def visible_trials(page):
    """The cells that need no scrolling, a dictionary by column for each row."""
    page.locator(".ag-cell[col-id='tags.`selected`']", has_text="winner").wait_for()
    # The view's widths apply a moment after its columns.
    page.wait_for_function(
        "document.querySelector('.ag-cell[col-id=runDateAndNestInfo]').getBoundingClientRect().width < 60"
    )
    return page.evaluate(_VISIBLE_CELLS, WIDTH)


def open_link(page, name):
    """A description's links open new tabs, each of which would take seconds to load the UI again."""
    page.goto(urljoin(page.url, page.get_by_role("link", name=name, exact=True).get_attribute("href")))


def follow(page, name):
    """Follow a link of a description to a stored page, and give that page's text."""
    open_link(page, name)
    body = page.frame_locator("iframe.mlflow-html-iframe").locator("body")
    body.locator("h1").wait_for()
    return body.inner_text()
