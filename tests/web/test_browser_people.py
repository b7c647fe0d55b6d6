"""People and the audit log on a real server: two tabs, Back, a reader's time zone, and a reset while it runs."""

import re
import shutil
from contextlib import closing

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.web.databases import POSTGRES, rows
from tests.web.running import PASSWORD, Server, workup
from tests.web.test_browser import Person, become_administrator

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def admin(tmp_path_factory):
    chromium = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))))
    with (
        Server(tmp_path_factory.mktemp("people") / "data", "--no-worker") as server,
        sync_playwright() as playwright,
    ):
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])
        with closing(browser.new_context(base_url=server.address, timezone_id="Asia/Ho_Chi_Minh")) as context:
            admin = Person(Tabs(context), server)
            become_administrator(admin)
            yield admin
        assert "ERROR" not in server.said


class Tabs:
    """In place of a browser, so that its pages share one session."""

    def __init__(self, context):
        self.new_page = lambda **_: context.new_page()


def test_neither_an_old_tab_nor_back_undoes_a_barring(admin):
    admin.press("People")
    admin.enter({"User name": "ward7"})
    admin.press("Add")
    admin.press("Done")
    admin.press("ward7")
    admin.sees("May sign in")
    old, left = (Person(Tabs(admin.page.context), admin.server) for _ in range(2))
    for tab in (old, left):
        tab.page.goto(admin.page.url)
    left.page.goto("/")
    admin.page.get_by_label("May sign in").uncheck()
    admin.press("Save")
    admin.sees("May not sign in")
    old.enter({"Full name": "Ward 7"})
    old.press("Save")
    old.sees("ward7 is barred")
    left.page.go_back()
    left.press("Save")
    left.sees("May not sign in")
    assert not rows(admin.server.folder, "SELECT is_active FROM web_person WHERE name = 'Ward 7'")[0][0]


def test_a_day_of_the_log_is_the_readers(admin):
    for action, moment in (("early", "2020-03-01 17:30:00"), ("late", "2020-03-02 17:30:00")):
        zone = "+00" if POSTGRES else ""
        line = f"INSERT INTO web_event (created, action, detail) VALUES ('{moment}{zone}', '{action}', '')"
        rows(admin.server.folder, line)
    admin.page.goto("/audit/")
    admin.enter({"From": "2020-03-02", "To": "2020-03-02"})
    admin.press("Show")
    expect(admin.page.locator("tbody tr")).to_have_text([re.compile(r"2 Mar 2020, 00:30.*early", re.DOTALL)])
    admin.looks_at("audit-by-date")


def test_a_password_is_reset_while_the_site_runs(admin):
    server = admin.server
    done = workup("serve", "--reset-password", "admin", "--port", server.port, "--data", server.folder)
    assert done.returncode == 0, done.stderr
    admin.page.goto(re.search(rf"{server.address}/password/\S+", done.stdout)[0])
    admin.enter({"New password": PASSWORD[::-1], "New password confirmation": PASSWORD[::-1]})
    admin.press("Set the password")
    admin.sees("Your password is set")
    admin.enter({"User name": "admin", "Password": PASSWORD[::-1]})
    admin.press("Sign in")
    admin.sees("No model is live yet")
