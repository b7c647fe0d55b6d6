import shutil

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import sync_playwright

import workup
from tests.cohorts import KINDS, patients

pytestmark = pytest.mark.browser

CUT_LABELS = """() => [...document.querySelectorAll('figure text')].filter(text => {
    const own = text.getBoundingClientRect(), frame = text.closest('svg').getBoundingClientRect();
    return own.left < frame.left - 1 || own.right > frame.right + 1 || own.bottom > frame.bottom + 1;
}).map(text => text.textContent)"""


@pytest.fixture(scope="module")
def browser():
    chromium = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not chromium:
        pytest.skip("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])


@pytest.mark.parametrize("name", [*KINDS, "check", "panel", "validate"])
def test_a_report_opens_cleanly_asks_for_nothing_and_is_accessible(name, browser, fitted, tmp_path):
    table, flags = patients(seed=3)
    others = {
        "check": lambda: workup.check(table, **flags),
        "panel": lambda: workup.panel(table, **flags, folds=3, resamples=3),
        "validate": lambda: workup.validate(fitted("binary").model, table),
    }
    address = (fitted(name) if name in KINDS else others[name]()).save(tmp_path).as_uri()
    page, complaints, requests = browser.new_page(), [], []
    page.on("console", lambda line: line.type == "error" and complaints.append(line.text))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(address)
    assert not complaints and requests == [address]
    assert page.evaluate(CUT_LABELS) == []
    assert page.evaluate("document.querySelector('#verdict').getBoundingClientRect().bottom < innerHeight")
    faults = Axe().run(page).response["violations"]
    assert [fault["id"] for fault in faults if fault["impact"] in ("serious", "critical")] == []
    # The width of an A4 page inside its margins.
    page.set_viewport_size({"width": 672, "height": 1000})
    page.emulate_media(media="print")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    page.close()
