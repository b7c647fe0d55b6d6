"""Nothing typed is lost and nothing is done twice, in Chromium, behind the HTTPS proxy of deploy.md."""

import re
import shutil
import socket
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.docs.proxy import nginx_for
from tests.web.clinic import example
from tests.web.databases import rows
from tests.web.running import PASSWORD, Server, Visitor
from tests.web.test_browser import Person

pytestmark = pytest.mark.browser

NEEDED = {"Age": "58", "Sex": "male", "Chest pain": "atypical angina"}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    with socket.create_server(("127.0.0.1", 0)) as free:
        host = f"127.0.0.1:{free.getsockname()[1]}"
    address = f"https://{host}"
    forwarded = {"Host": host, "X-Forwarded-Proto": "https", "Origin": address}
    with (
        Server(folder / "data", "--public-url", address) as server,
        nginx_for(folder, host, server.port),
        sync_playwright() as playwright,
    ):
        Visitor(server, headers=forwarded).become_administrator(server).make_heart_live()
        chromium = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))))
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])
        context = browser.new_context(base_url=address, ignore_https_errors=True)
        yield SimpleNamespace(address=address, server=server, context=context, forwarded=forwarded)
        assert "ERROR" not in server.said


class Tab(Person):
    """It says no to each question, until `agrees` is set."""

    def __init__(self, site):
        super().__init__(SimpleNamespace(new_page=lambda **_: site.context.new_page()), site)
        self.asked, self.agrees = [], False
        self.page.on("dialog", self._answer)

    def _answer(self, dialog):
        self.asked.append(dialog.type)
        dialog.accept() if self.agrees else dialog.dismiss()

    def sign_in(self, password=PASSWORD):
        form = self.page.locator("form:has([name=password])")
        form.get_by_label("User name").fill("admin")
        form.get_by_label("Password").fill(password)
        form.get_by_role("button", name="Sign in").click()

    def save_patient(self, reference):
        self.page.goto("/diagnose/1/")
        self.enter(NEEDED | {"Patient reference": reference})
        self.press("Save")
        self.sees("Saved.")

    def holds(self, name, value):
        expect(self.page.locator(f'[name="{name}"]')).to_have_value(value)


@pytest.fixture
def tab(site):
    tab = Tab(site)
    if "sign-in" in tab.page.goto("/").url:
        tab.sign_in()
    tab.sees("New patient")
    yield tab
    for page in site.context.pages:
        page.close()


def count(site, table):
    return rows(site.server.folder, f"SELECT count(*) FROM web_{table}")[0][0]


def end_sessions(site):
    rows(site.server.folder, "DELETE FROM django_session")


def test_typed_work_is_not_left_without_asking(site, tab):
    tab.save_patient("MRN-1")
    assert all(cookie["secure"] for cookie in site.context.cookies())
    tab.enter({"ST depression on exercise": "3"})
    tab.page.locator("[name=answer]").select_option(index=1)
    ways = ("Page to print", "Confirm", "Tiếng Việt", "Patients", "Sign out")
    for way in ways:
        tab.press(way)
    with tab.page.expect_event("dialog"):
        tab.page.evaluate("setTimeout(() => history.back())")
    tab.holds("v:oldpeak", "3")
    assert tab.asked == ["confirm"] * len(ways) + ["beforeunload"]
    tab.agrees = True
    tab.press("Page to print")
    tab.sees("What you typed since is not in it")
    assert len(tab.asked) == len(ways) + 2


def test_a_refused_form_is_still_unsaved_and_back_to_it_is_no_error(tab):
    tab.page.goto("/studies/1/")
    tab.press("Rules")
    tab.press("Text and import")
    tab.sees("Facts and rules")
    assert not tab.asked
    tab.page.locator("#text").fill("rule broken")
    tab.press("Save")
    tab.sees("Line 1")
    tab.press("Models")
    tab.holds("text", "rule broken")
    tab.agrees = True
    tab.press("Models")
    tab.sees("Fit a candidate")
    tab.page.go_back()
    tab.sees("Facts and rules")
    assert tab.asked == ["confirm"] * 2


def test_signing_in_again_carries_on_with_values_and_files(site, tab):
    tab.page.goto("/diagnose/1/")
    tab.enter(NEEDED)
    tab.result()
    end_sessions(site)
    tab.enter({"Age": "61"})
    tab.sign_in("a slip")
    tab.sees("Please enter a correct")
    tab.looks_at("sign-in-again")
    tab.sign_in()
    assert "%" in tab.result()
    tab.enter({"Patient reference": "MRN-2"})
    end_sessions(site)
    tab.press("Save")
    tab.sign_in()
    tab.sees("Saved.")
    tab.holds("v:age", "61")

    tab.page.goto("/studies/1/rules/text/")
    tab.enter({"Rules file or workbook": example("heart", "rules")})
    end_sessions(site)
    with tab.page.expect_response("**/import/") as sent:
        tab.press("Import")
        tab.sign_in()
    assert sent.value.headers["location"] == "/studies/1/rules/" and not tab.asked


def test_a_page_works_after_signing_in_from_another_tab(site, tab):
    tab.page.goto("/diagnose/1/")
    end_sessions(site)
    other = Tab(site)
    other.page.goto("/")
    other.sign_in()
    other.sees("New patient")
    tab.enter(NEEDED | {"Patient reference": "MRN-3"})
    assert "%" in tab.result()
    tab.press("Save")
    tab.sees("Saved.")


def test_a_double_click_a_reload_and_back_do_nothing_twice(site, tab):
    tab.page.goto("/tokens/")
    tab.enter({"Used by": "Ward"})
    tab.page.get_by_role("button", name="Make").dblclick()
    secret = tab.page.locator("#secret").inner_text()
    tab.page.reload()
    tab.sees(secret)
    assert count(site, "token") == 1

    tab.save_patient("MRN-4")
    tab.press("Patients")
    tab.enter({"Patient reference": "mrn-4"})
    tab.press("Search")
    tab.holds("search", "mrn-4")
    tab.press("MRN-4")
    tab.sees("Saved assessments")
    tab.page.go_back()
    tab.holds("search", "mrn-4")
    expect(tab.page.locator("tbody tr")).to_have_count(1)
    assert not tab.asked and not [address for address in tab.addresses if "mrn" in address.lower()]


def test_presses_at_the_same_instant_get_one_answer(site):
    first = Visitor(site.server, headers=site.forwarded).sign_in()
    token = re.search(r'csrfmiddlewaretoken" value="(\w+)', first.ask("/people/").text)[1]
    form = {"csrfmiddlewaretoken": token, "username": "ward7", "role": 1}

    def press(_):
        page = Visitor(site.server, first.cookies, site.forwarded).ask("/people/", form).text
        return re.search(r"https://\S+/password/[^<]+", page)[0]

    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(press, range(4)))) == 1


def test_with_the_network_down_no_old_result_stands_and_nothing_is_lost(site, tab):
    tab.page.goto("/diagnose/1/file/")
    tab.enter({"Table of patients": example("heart")})
    tab.sees("Rows: 303")
    tab.page.route("**/*", lambda route: route.abort())
    tab.enter({"Table of patients": example("liver")})
    expect(tab.page.get_by_role("button", name="Try again")).to_be_visible()
    expect(tab.page.get_by_text("Rows: 303")).to_be_hidden()
    tab.page.unroute("**/*")

    tab.page.set_viewport_size({"width": 375, "height": 740})
    tab.page.goto("/diagnose/1/")
    tab.page.route("**/*", lambda route: route.abort())
    tab.enter(NEEDED | {"Patient reference": "MRN-5"})
    expect(tab.page.locator(".glance").get_by_text("did not answer")).to_be_in_viewport()
    tab.press("Save")
    tab.sees("nothing was sent")
    tab.complaints.clear()
    tab.looks_at("network-down")
    tab.page.unroute("**/*")
    tab.press("Try again")
    assert "%" in tab.result()
    tab.press("Save")
    tab.sees("Saved.")


def test_two_people_on_one_patient_see_what_clashes(site, tab):
    tab.save_patient("MRN-6")
    other = Tab(site)
    other.page.goto(tab.page.url)
    other.enter({"Total cholesterol": "250", "Peak heart rate": "120"})
    other.press("Save")
    other.sees("Saved.")
    tab.enter({"Total cholesterol": "290"})
    tab.press("Save")
    tab.sees("250 mg/dL Saving again replaces it with yours: 290")
    tab.holds("v:thalach", "120")
    tab.looks_at("two-people")


def test_the_page_to_print_fits_a_sheet_and_any_other_is_named(site, tab):
    def sheets(paper):
        printed = tab.page.pdf(format=paper)
        pages = len(re.findall(rb"/Type\s*/Page\b", printed))
        # The reference at the head of a sheet is the page's only link.
        assert printed.count(b"/Annots") == pages
        return pages

    def fire(count):
        """Some rules exclude each other, so the longest stands in for those that did not fire."""
        tab.page.locator(".fired").evaluate(
            """(list, count) => {
                const longest = [...list.children].sort((a, b) => b.innerText.length - a.innerText.length)[0];
                while (list.children.length < count) list.append(longest.cloneNode(true));
            }""",
            count,
        )

    values = {"age": 93, "cp": "typical angina", "trestbps": 170, "chol": 300, "thalach": 95, "exang": 1}
    values |= {"oldpeak": 3, "slope": "flat", "thal": "reversible defect", "ca": 2}
    cookies = {one["name"]: one["value"] for one in site.context.cookies()}
    tab.page.goto(Visitor(site.server, cookies, site.forwarded).save("MRN-7", **values).headers["Location"])
    tab.press("Page to print")
    for language in ("Tiếng Việt", "简体中文", "English"):
        tab.press(language)
        expect(tab.page.get_by_role("button", name=language)).to_have_attribute("aria-current", "true")
        fire(example("heart", "rules").read_text().count("\nrule "))
        assert (sheets("A4"), sheets("Letter")) == (1, 1), language
    fire(80)
    assert sheets("A4") > 1
