"""A hospital's first weeks, in Chromium. Set WORKUP_SCREENSHOTS to a folder to keep a picture of each screen."""

import os
import re
import shutil
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from tests.web.clinic import example, new_patients
from tests.web.running import PASSWORD, Server, Visitor

pytestmark = pytest.mark.browser
expect.set_options(timeout=60_000)

WIDTHS = {"phone": (375, 740), "desktop": (1280, 860)}


class Person:
    def __init__(self, browser, server):
        self.server, self.page = server, browser.new_page(base_url=server.address)
        self.complaints, self.addresses = [], []
        self.page.on("console", lambda line: line.type == "error" and self.complaints.append(line.text))
        self.page.on("pageerror", lambda error: self.complaints.append(str(error)))
        self.page.on("request", lambda request: self.addresses.append(request.url))

    def press(self, name):
        buttons, links = (self.page.get_by_role(role, name=name, exact=True) for role in ("button", "link"))
        buttons.or_(links).first.click()

    def enter(self, boxes):
        for label, value in boxes.items():
            box = self.page.get_by_label(re.compile(rf"^{re.escape(label)}( required)?$"))
            if isinstance(value, Path):
                box.first.set_input_files(value)
            elif box.evaluate("box => box.tagName") == "SELECT":
                box.select_option(label=value)
            else:
                box.fill(value)

    def sees(self, text):
        expect(self.page.locator("body")).to_contain_text(text)

    def result(self):
        expect(self.page.locator("#patient")).to_have_attribute("data-state", "fresh")
        return self.page.locator("#result").inner_text()

    def looks_at(self, name):
        """At both widths: nothing spills sideways, axe finds no serious fault, the browser has no complaint."""
        self.page.wait_for_load_state()
        for device, (width, height) in WIDTHS.items():
            self.page.set_viewport_size({"width": width, "height": height})
            if folder := os.environ.get("WORKUP_SCREENSHOTS"):
                self.page.screenshot(
                    path=Path(folder, f"{name}-{device}.png"), full_page=True, caret="initial"
                )
            assert self.page.evaluate("document.documentElement.scrollWidth") <= width, (name, device)
            faults = Axe().run(self.page).response["violations"]
            serious = [
                (f["id"], f["nodes"][0]["html"]) for f in faults if f["impact"] in ("serious", "critical")
            ]
            assert not serious, (name, device)
        assert not self.complaints
        assert all(
            address.startswith(self.server.address) and "MRN" not in address for address in self.addresses
        )


@pytest.fixture
def hospital(tmp_path):
    chromium = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    assert chromium, "Put Chromium on the PATH."
    with Server(tmp_path / "data") as server, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])
        yield lambda: Person(browser, server)
        assert "ERROR" not in server.said


def test_from_first_start_to_learning(hospital):
    admin, doctor = hospital(), hospital()
    first_start(admin, doctor)
    upload_to_approved_model(admin)
    diagnose_step_by_step(doctor)
    edit_a_rule_refit_and_approve(admin)
    confirm_and_learn(admin, doctor)


def become_administrator(admin):
    admin.page.goto(admin.server.first_link)
    admin.enter({"User name": "admin", "Password": PASSWORD, "Password confirmation": PASSWORD})
    admin.press("Create the administrator")
    admin.sees("No model is live yet")


def first_start(admin, doctor):
    admin.page.goto(admin.server.first_link)
    admin.looks_at("first-start")
    become_administrator(admin)
    admin.looks_at("home-empty")
    assert Visitor(admin.server).ask(admin.server.first_link).status == 404
    admin.press("People")
    admin.enter({"User name": "ward7", "Full name": "Ward 7 registrar"})
    admin.press("Add")
    admin.looks_at("password-link")
    doctor.page.goto(admin.page.locator("#link").inner_text())
    doctor.enter({"New password": PASSWORD, "New password confirmation": PASSWORD})
    doctor.press("Set the password")
    doctor.sees("Your password is set")
    doctor.looks_at("sign-in")
    doctor.enter({"User name": "ward7", "Password": PASSWORD})
    doctor.page.keyboard.press("Enter")
    doctor.sees("No model is live yet")
    expect(doctor.page.get_by_role("link", name="Studies")).to_have_count(0)
    admin.press("Done")
    admin.looks_at("people")
    admin.press("Ward 7 registrar")
    admin.looks_at("person")


def fit(admin, version):
    admin.press("Models")
    admin.enter({"Method": "regression", "Resamples": "10"})
    admin.press("Fit and validate")
    admin.sees(f"Approve version {version}")


def approve(admin, version):
    admin.press(f"Approve version {version}")
    admin.sees(f"Version {version} is live")


def upload_to_approved_model(admin):
    admin.press("Studies")
    admin.looks_at("studies-empty")
    admin.enter({"Title": "Chest pain clinic", "Table of patients": example("heart")})
    admin.press("Upload and check")
    admin.sees("Choose the outcome below")
    admin.enter({"Outcome": "disease", "Population": "Adults with chest pain", "Unit: chol": "mg/dL"})
    admin.enter(
        {"Label: chol": "Cholesterol", "Use: age": "Required predictor", "Use: cp": "Required predictor"}
    )
    admin.enter({"Type: ca": "Levels", "Test: thal": "Thallium scan", "Test: thalach": "Thallium scan"})
    admin.press("Save and check")
    admin.sees("The event is 'disease' = '1'")
    admin.looks_at("study")
    admin.press("Rules")
    admin.press("Text and import")
    admin.enter({"Rules file or workbook": example("heart", "rules")})
    admin.press("Import")
    admin.sees("Imported as a new version")
    fit(admin, 1)
    admin.press("Read the report")
    expect(admin.page.locator("h1")).to_have_text("Chest pain clinic")
    expect(admin.page.locator("h1")).to_have_css("margin-top", "0px")
    admin.page.go_back()
    approve(admin, 1)


def diagnose_step_by_step(doctor):
    doctor.page.reload()
    doctor.press("New patient")
    doctor.sees("Adults with chest pain")
    doctor.enter({"age": "58"})
    assert "These are needed first" in doctor.result()
    doctor.enter({"cp": "asymptomatic"})
    first = doctor.result()
    assert "of 100 people like this" in first and "Thallium scan" in first
    doctor.page.get_by_role("group", name="Thallium scan").get_by_label("Not available").check()
    assert "Thallium scan" not in doctor.result()
    best = doctor.page.locator(".next.best")
    suggested = best.locator("strong").inner_text()
    best.get_by_role("button").click()
    assert doctor.result() and best.locator("strong").inner_text() != suggested
    doctor.enter({"Cholesterol": "6,2"})
    assert "looks like mmol/L" in doctor.result() and "%" not in doctor.result()
    doctor.looks_at("diagnose-fault")
    doctor.enter({"Unit: Cholesterol": "mmol/L"})
    assert "%" in doctor.result()

    doctor.page.route("**/result/", lambda route: route.abort())
    doctor.enter({"age": "59"})
    expect(doctor.page.locator("#result")).to_be_hidden()
    doctor.page.unroute("**/result/")
    doctor.complaints.clear()

    doctor.enter({"age": "58", "Patient reference": "MRN-1001"})
    doctor.page.keyboard.press("Enter")
    doctor.sees("Saved.")
    doctor.press("Patients")
    doctor.press("MRN-1001")
    before = doctor.page.locator("#figure").inner_text()
    doctor.enter({"oldpeak": "2,6", "exang": "Yes"})
    assert "If oldpeak ≥ 2" in doctor.result()
    assert int(doctor.page.locator("#figure").inner_text()[:-1]) > int(before[:-1])
    doctor.press("Save")
    doctor.sees("Saved.")


def edit_a_rule_refit_and_approve(admin):
    admin.press("Rules")
    admin.press("E2")
    admin.press("Add a condition")
    admin.enter({"Subject of condition 2": "slope"})
    admin.enter(
        {"Sign of condition 2": "is not", "Value of condition 2": "up", "Value of condition 1": "much"}
    )
    admin.press("Save")
    admin.sees("Enter a number")
    admin.looks_at("rule-form")
    admin.enter({"Value of condition 1": "1,5"})
    admin.page.keyboard.press("Enter")
    admin.sees("If oldpeak ≥ 1.5 and slope ≠ up")
    admin.press("History")
    admin.sees("Version 2: Edited rule E2")
    admin.looks_at("history")
    fit(admin, 2)
    admin.sees("Edited after seeing this cohort")
    approve(admin, 2)
    admin.press("Go back to version 1")
    admin.sees("Version 1 is live")
    admin.press("Go back to version 2")
    admin.sees("Version 2 is live")


def confirm_and_learn(admin, doctor):
    doctor.page.reload()
    doctor.sees("Another model has gone live")
    doctor.enter({"disease": "Yes"})
    doctor.press("Confirm")
    doctor.sees("The diagnosis is recorded")
    ward = Visitor(doctor.server, {one["name"]: one["value"] for one in doctor.page.context.cookies()})
    for index, values in enumerate(new_patients(60)):
        outcome = values.pop("disease")
        form = {f"v:{name}": value for name, value in values.items()}
        saved = ward.ask("/diagnose/1/", form | {"version": 2, "reference": f"MRN-2{index:03}", "save": ""})
        if index % 3:
            ward.ask(f"{saved.headers['Location']}diagnosis/", {"answer": outcome})
    doctor.press("Patients")
    doctor.enter({"Patient reference": "mrn-200"})
    doctor.press("Search")
    expect(doctor.page.locator("tbody tr")).to_have_count(10)
    doctor.looks_at("patients")
    admin.page.reload()
    admin.sees("41 cases that no model shown has learned from")
    admin.press("Learning")
    admin.sees("60 patients with a result, 40 confirmed")
    admin.looks_at("learning")
    admin.press("Update with 41 confirmed cases")
    admin.sees("Version 2, updated with 41 confirmed cases")
    fit(admin, 4)
    admin.sees("Fitted on heart.csv and 41 confirmed cases")
    admin.sees("344 patients")
    admin.sees("None yet")
    admin.looks_at("models")
    admin.press("Audit")
    admin.sees("confirmed a diagnosis")
    admin.looks_at("audit")


def test_the_examples_screens(hospital):
    admin = hospital()
    become_administrator(admin)
    for name in ("Liver", "Heart"):
        admin.press("Studies")
        admin.press(name)
        fit(admin, 1)
        approve(admin, 1)
    admin.enter({"Method": "network", "Validation": "Bootstrap", "Resamples": "100000"})
    admin.press("Fit and validate")
    admin.sees("Validating")
    admin.looks_at("fitting")
    admin.press("Cancel")
    admin.sees("The last fit was cancelled")
    for link, name in (("Facts", "facts"), ("older", "fact-form"), ("Rules", "rules"), ("Graph", "graph")):
        admin.press(link)
        admin.looks_at(name)
    for link, name in (("Text and import", "text"), ("Studies", "studies"), ("Diagnose", "home")):
        admin.press(link)
        admin.looks_at(name)

    admin.press("Score a file")
    admin.enter({"Table of patients": example("heart")})
    admin.sees("Rows: 303")
    admin.looks_at("score")
    with admin.page.expect_download() as download:
        admin.press("Download as CSV")
    assert len(download.value.path().read_text("utf-8").splitlines()) == 304
    busy, held = admin.page.get_by_text("Working…"), []
    expect(admin.page.locator("body")).not_to_have_class("leaving")
    admin.page.route("**/file/", lambda route: held.append(route))
    admin.enter({"Table of patients": example("liver")})
    expect(busy).to_be_visible()
    held[0].continue_()
    expect(busy).to_be_hidden()
    admin.page.unroute("**/file/")

    admin.page.goto("/diagnose/2/")
    admin.enter(
        {"Age": "58", "Sex": "male", "Chest pain": "atypical angina", "Resting systolic pressure": "150"}
    )
    admin.enter({"Unit: Total cholesterol": "mmol/L", "Total cholesterol": "6.8", "Angina on exercise": "No"})
    admin.enter({"ST depression on exercise": "1.2", "ST slope at peak exercise": "up"})
    assert "Rules that fired" in admin.result()
    admin.looks_at("diagnose")
    admin.enter({"Patient reference": "MRN-3001"})
    admin.press("Save")
    admin.press("Page to print")
    admin.looks_at("assessment")
    folder = os.environ.get("WORKUP_SCREENSHOTS")
    printed = admin.page.pdf(format="Letter", path=folder and Path(folder, "assessment.pdf"))
    assert len(re.findall(rb"/Type\s*/Page\b", printed)) == 1
    admin.press("Add results")
    admin.press("Tiếng Việt")
    admin.sees("Xét nghiệm tiếp theo")
    admin.looks_at("patient-vi")

    admin.page.goto("/diagnose/1/")
    admin.press("简体中文")
    admin.sees("新患者")
    for name, value in (("age", "61"), ("bili", "35"), ("albumin", "2.9")):
        admin.page.locator(f'[name="v:{name}"]').fill(value)
    admin.page.locator('[name="v:sex"]').select_option(index=1)
    assert "此患者与建模所用的患者不同" in admin.result()
    admin.looks_at("grades-zh")
