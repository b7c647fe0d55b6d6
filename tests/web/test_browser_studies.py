"""Two experts on one study, in Chromium: Back, clashes, and saves at the same instant."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from tests.web.running import PASSWORD, Server, Visitor
from tests.web.test_browser import become_administrator, hospital
from tests.web.test_study_edits import IN_DOUBT, PDF

pytestmark = pytest.mark.browser
__all__ = ["hospital"]


def test_two_people_and_the_back_button(hospital, tmp_path):
    one, other = hospital(), hospital()
    become_administrator(one)
    other.page.goto("/sign-in/")
    other.enter({"User name": "admin", "Password": PASSWORD})
    other.press("Sign in")
    one.page.goto("/studies/")
    one.press("Heart")
    one.sees("303 patients")
    rules_after_back(one, other)
    settings_after_back(one, other)
    a_clash_and_the_history(one, other)
    a_wrong_file_and_a_doubtful_one(one, tmp_path)


def add_rule(person, rule):
    box = person.page.locator("#text")
    box.fill(f"{box.input_value()}\n{rule}")
    person.press("Save")
    person.sees("Saved as a new version")


def rules_after_back(one, other):
    for person, name in ((one, "FIRST"), (other, "THEIRS")):
        person.page.goto("/studies/1/rules/text/")
        add_rule(person, f"rule {name}: if age > 70 then disease")
    one.page.go_back()
    add_rule(one, "rule SECOND: if age > 80 then disease")
    for name in ("FIRST", "THEIRS", "SECOND"):
        one.sees(name)


def save(person, boxes):
    person.enter(boxes)
    with person.page.expect_navigation():
        person.press("Save and check")


def settings_after_back(one, other):
    one.page.goto("/studies/1/")
    save(one, {"Population": "Mine", "Use: fbs": "Leave out"})
    other.page.goto("/studies/1/")
    save(other, {"Population": "Theirs", "Use: fbs": "Required predictor", "Label: age": "Years"})
    one.page.go_back()
    save(one, {"Setting": "Clinic"})
    one.sees("Saved")
    for label, value in {"Population": "Theirs", "Use: fbs": "required", "Label: age": "Years"}.items():
        expect(one.page.get_by_label(label, exact=True)).to_have_value(value)


def a_clash_and_the_history(one, other):
    save(other, {"Setting": "Ward", "Label: chol": "Lipids"})
    other.sees("Someone else changed the same thing")
    other.looks_at("settings-clash")
    save(other, {})
    one.press("History")
    one.sees("Label of chol: Lipids")
    one.looks_at("settings-history")


def a_wrong_file_and_a_doubtful_one(person, folder):
    (folder / "paper.pdf").write_bytes(PDF)
    (folder / "visits.csv").write_text(IN_DOUBT)
    person.page.goto("/studies/1/")
    for name, said in (("paper.pdf", "The study was not changed"), ("visits.csv", "Go back to heart.csv")):
        person.page.get_by_text("Replace or remove the data").click()
        person.enter({"Table of patients": folder / name})
        person.press("Upload and check")
        person.sees(said)
    save(person, {"Outcome": "died"})
    person.looks_at("questions")
    person.page.get_by_label("It is follow-up time: leave it out.").check()
    save(person, {})
    expect(person.page.locator(".question")).to_have_count(1)


def test_saves_at_the_same_instant_are_all_kept(tmp_path):
    columns = ("age", "chol", "cp", "thal")
    with Server(tmp_path / "data", "--no-worker") as server:
        admin = Visitor(server).become_administrator(server)
        admin.ask("/studies/example/", {"name": "heart"})
        rules = admin.ask("/studies/1/rules/export/").text

        def edit(column):
            person = Visitor(server, admin.cookies)
            label = {"revision": 0, f"c{column.encode().hex()}-label": f"New {column}"}
            text = {"base": 1, "text": f"{rules}\nrule new_{column}: if age > 70 then disease"}
            return person.ask("/studies/1/", label).status, person.ask("/studies/1/rules/text/", text).status

        with ThreadPoolExecutor(len(columns)) as pool:
            assert set(pool.map(edit, columns)) == {(302, 302)}
        settings, rules = admin.ask("/studies/1/").text, admin.ask("/studies/1/rules/export/").text
        assert all(f"New {column}" in settings and f"new_{column}" in rules for column in columns)
