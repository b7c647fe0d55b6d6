"""A study's table, settings and rules lose nothing when they are changed, by one person or by two."""

import io
import random
import zipfile
from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import IntegrityError, connection, transaction

from tests.web.clinic import (
    PATIENT,
    QUICK,
    client_for,
    example,
    form_with,
    heart_rows,
    preview,
    upload,
    words,
    work,
)
from tests.web.test_knowledge import opened, text_of
from tests.web.test_studies import answer_to, box, revise, uploaded
from workup.rules.parse import parse_rules
from workup.web import knowledge, studies
from workup.web.merging import Clash, merge
from workup.web.models import StoredFile, Study

PDF = b"%PDF-1.4\n%\xe2\xe3\xcf\xd3\n1 0 obj\n<< /Type /Catalog /Pages 2 0 R >>\nendobj\ntrailer\n%%EOF\n"
HEART = example("heart").read_text()
IN_DOUBT = "age,futime,pain,died\n" + "".join(
    f"{30 + i % 47},{i * 37 % 151 * 6},{9 if i % 20 == 0 else 1 + i % 4},{i % 3 % 2}\n" for i in range(200)
)


def zipped():
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr(zipfile.ZipInfo("word/document.xml"), "<p>A letter</p>")
    return file.getvalue()


def saved(study):
    return Study.objects.get(pk=study.pk).settings


def two_pages(expert, address, holding="revision"):
    """What each of two people's browsers would send, and a way for the other to send it."""
    form = form_with(holding, expert.get(address))
    return form, lambda changes: client_for("administrator").post(address, form | changes)


def test_merging_keeps_each_change_and_names_the_clashes():
    base = {"same": 1, "mine": 1, "theirs": 1, "both": 1, "gone": 1, "parts": {"a": 1, "b": 1}, "edited": 1}
    mine = base | {"mine": 2, "both": 2, "parts": {"a": 2, "b": 1}, "edited": 2, "new": 1}
    theirs = {"same": 1, "mine": 1, "theirs": 3, "both": 3, "parts": {"a": 1, "b": 3}}
    merged = {"same": 1, "mine": 2, "theirs": 3, "both": 2, "parts": {"a": 2, "b": 3}, "edited": 2, "new": 1}
    assert merge(base, mine, theirs) == (merged, [Clash("both", 2, 3), Clash("edited", 2, None)])


NO_TABLES = {
    "paper.pdf": PDF,
    "paper.csv": PDF,
    "photo.png": b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + random.Random(0).randbytes(3000),
    "letter.odt": zipped(),
    "letter.xlsx": zipped(),
    "letter.txt": "Dear colleague,\n\nThe data will follow next week.\nYours\n",
    "page.html": "<html>\n<body>\n<p>Sign in</p>\n</body>\n</html>\n",
    "heart.rules": example("heart", "rules").read_bytes(),
    "names.csv": HEART.partition("\n")[0],
}


@pytest.mark.parametrize("name", NO_TABLES)
def test_what_is_no_table_is_refused(heart, expert, name):
    files = StoredFile.objects.count()
    refused = expert.post(f"/studies/{heart.pk}/data/", {"file": upload(name, NO_TABLES[name])}, follow=True)
    assert "The study was not changed" in words(refused)
    assert name in words(expert.post("/studies/", {"title": "x", "file": upload(name, NO_TABLES[name])}))
    after = Study.objects.get()
    assert (after.data_id, after.revision, StoredFile.objects.count()) == (heart.data_id, 0, files)


def kept(study, name):
    return studies.earlier_tables(study).get(name=name).pk


def test_the_old_table_is_kept_after_the_new_one_is_accepted(heart, expert):
    address, french = f"/studies/{heart.pk}/", HEART.replace("\n", ",é\n").encode("cp1252")
    expert.post(f"{address}data/", {"file": upload("new.csv", french)})
    assert "Go on to fit" in words(
        revise(expert, address, answer_to(Study.objects.get(), "encoding", "cp1252"))
    )
    expert.post(f"{address}data/", {"file": upload("few.csv", "\n".join(HEART.splitlines()[:41]))})
    page = words(revise(expert, address, {"setting": "Ward"}))
    assert "Go back to heart.csv" in page and "Go back to new.csv" in page and "lacks" not in page
    expert.post(f"{address}data/", {"delete_earlier": kept(heart, "new.csv")})
    assert [one.file_id for one in studies.earlier_tables(heart)] == [heart.data_id] and saved(heart)["treat"]


def test_the_columns_whose_settings_a_save_drops_are_named(heart, expert):
    address = f"/studies/{heart.pk}/"
    two = "age,disease\n" + "".join(f"{row['age']},{row['disease']}\n" for row in heart_rows())
    before = words(expert.post(f"{address}data/", {"file": upload("two.csv", two)}, follow=True))
    after = words(revise(expert, address, {}))
    for page, start in ((before, "tests and costs: "), (after, "that the table lacks: ")):
        named = set(page.partition(start)[2].partition(".")[0].split(", "))
        assert {"chol", "thal"} <= named and "age" not in named
    expert.post(f"{address}data/", {"return": kept(heart, "heart.csv")})
    assert saved(heart) == heart.settings


def test_going_back_from_wrong_tables_brings_back_the_table_and_its_settings(heart, expert):
    address, files = f"/studies/{heart.pk}/", StoredFile.objects.count()
    for wrong in (IN_DOUBT, example("liver").read_bytes()):
        expert.post(f"{address}data/", {"file": upload("wrong.csv", wrong)})
    revise(expert, address, {"outcome": "", "positive": "7"})
    stale = expert.post(f"{address}data/", {"remove": "", "table": heart.data_id}, follow=True)
    assert "the table is now wrong.csv" in words(stale)
    expert.post(f"{address}data/", {"file": upload("wrong.csv", IN_DOUBT)})
    back = {"return": kept(heart, "heart.csv")}
    assert "Go on to fit" in words(expert.post(f"{address}data/", back, follow=True))
    assert "no longer kept" in words(expert.post(f"{address}data/", back, follow=True))
    expert.post(f"{address}data/", {"delete_earlier": kept(heart, "wrong.csv")})
    after = Study.objects.get()
    assert (after.data_id, after.settings, StoredFile.objects.count()) == (
        heart.data_id,
        heart.settings,
        files,
    )


@pytest.mark.parametrize("button", ["remove", "delete_earlier"])
def test_the_kept_table_can_be_deleted(heart, expert, button):
    expert.post(f"/studies/{heart.pk}/data/", {"file": upload("wrong.csv", IN_DOUBT)})
    expert.post(f"/studies/{heart.pk}/data/", {button: kept(heart, "heart.csv")})
    assert not StoredFile.objects.filter(pk=heart.data_id).exists()


def test_settings_are_merged_box_by_box(heart, expert):
    address = f"/studies/{heart.pk}/"
    form, other = two_pages(expert, address)
    other({box("age", "label"): "Years", "setting": "Ward", "rule_out": "7,5", "overrule": ["unit"]})
    mine = {
        box("chol", "label"): "Lipids",
        "setting": "Clinic",
        "rule_out": "7,50",
        "overrule": ["copied-rows"],
    }
    refused = expert.post(address, form | mine)
    assert refused.context["clashes"] == [Clash("Setting", "Clinic", "Ward")]
    assert saved(heart)["setting"] == "Ward"
    expert.post(address, form_with("revision", refused))
    now = saved(heart)
    assert [now["variables"][name]["label"] for name in ("age", "chol")] == ["Years", "Lipids"]
    assert (now["setting"], now["rule_out"], set(now["overrule"])) == (
        "Clinic",
        0.075,
        {"unit", "copied-rows"},
    )


def test_a_save_that_is_overtaken_while_it_is_audited_is_merged(heart, expert, monkeypatch):
    address, drafted = f"/studies/{heart.pk}/", studies.drafted
    form, other = two_pages(expert, address)

    def slowly(*arguments):
        monkeypatch.setattr(studies, "drafted", drafted)
        other({"setting": "Ward"})
        return drafted(*arguments)

    monkeypatch.setattr(studies, "drafted", slowly)
    for _ in range(2):
        assert expert.post(address, form | {"population": "Adults"}).status_code == 302
    assert (saved(heart)["setting"], saved(heart)["population"], Study.objects.get().revision) == (
        "Ward",
        "Adults",
        2,
    )


def test_answers_are_merged_and_are_in_the_history(expert):
    study, address = uploaded(expert, "a.csv", IN_DOUBT)
    revise(expert, address, {"outcome": "died"})
    form, other = two_pages(expert, address)
    real, follow_up = answer_to(study, "answer", ["pain=real"]), answer_to(study, "ignore", ["futime"])
    other(answer_to(study, "missing", ["pain=9"]))
    refused = expert.post(address, form | real | follow_up)
    assert len(refused.context["clashes"]) == 1 and "answer" not in saved(study)
    assert "Go on to fit" in words(expert.post(address, form_with("revision", refused), follow=True))
    assert expert.post(address, form | real | follow_up).status_code == 302
    assert expert.get(f"{address}history/").context["rows"][0][1] == [
        ("-", "Missing codes: pain=9"),
        ("+", "Use of futime: Leave out"),
        ("+", "Answer about pain: real"),
    ]


def test_settings_have_a_history_and_can_be_restored(heart, expert):
    address = f"/studies/{heart.pk}/"
    assert "Added the study" in words(expert.get(f"{address}history/"))
    assert "Clinicians now see the new title" in words(
        revise(expert, address, {"title": "New", "treat": "77%"})
    )
    version, lines = expert.get(f"{address}history/").context["rows"][0]
    assert version.author.username == "expert"
    assert [line for sign, line in lines if sign == "+"] == ["Title: New", "Treat from: 77%"]
    assert "Someone else" in words(expert.post(f"{address}history/", {"version": 0, "base": 0}, follow=True))
    expert.post(f"{address}history/", {"version": 0, "base": 1})
    after = Study.objects.get()
    assert (after.title, after.settings, after.revision) == (heart.title, heart.settings, 2)
    with pytest.raises(IntegrityError, match="append-only"), transaction.atomic():
        heart.settings_versions.update(title="Rewritten")


@pytest.mark.parametrize(
    ("changes", "error"),
    [
        ({"treat": "150"}, "below 100 per cent"),
        ({"threshold": "0"}, "below 100 per cent"),
        ({"rule_out": "60", "treat": "20"}, "cannot be above “Treat from”"),
    ],
)
def test_a_thresholds_errors_are_in_per_cent(heart, expert, changes, error):
    page = revise(expert, f"/studies/{heart.pk}/", changes)
    assert error in words(page) and all(
        form_with("revision", page)[name] == changes[name] for name in changes
    )
    assert saved(heart) == heart.settings


@pytest.mark.parametrize("changes", [{"outcome": "thalach"}, {"outcome": "fbs"}, {"positive": "0"}])
def test_thresholds_do_not_outlive_their_outcome(heart, expert, changes):
    assert "Emptied, since the outcome" in words(revise(expert, f"/studies/{heart.pk}/", changes))
    assert not {"rule_out", "treat"} & saved(heart).keys()
    assert ("reference_standard" in saved(heart)) == ("outcome" not in changes)


def test_a_threshold_typed_with_a_new_outcome_is_for_that_outcome(heart, expert):
    address = f"/studies/{heart.pk}/"
    form, other = two_pages(expert, address)
    other({"outcome": "thalach", "treat": "150"})
    assert (saved(heart)["treat"], saved(heart).get("rule_out")) == (150, None)
    assert "the outcome has been changed" in words(expert.post(address, form | {"rule_out": "3"}))


def test_changing_the_event_keeps_what_the_rules_mean(heart, expert):
    def verdicts():
        checked = knowledge.check(Study.objects.get(), text_of(heart))
        return [test.verdict for rule in checked.rules for test in rule.support]

    address, before = f"/studies/{heart.pk}/", verdicts()
    revise(expert, address, {"positive": "7"})
    assert "would have reversed" in words(revise(expert, address, {"positive": "0"}))
    assert verdicts() == before and not knowledge.current(heart).saw_data
    expert.post(f"{address}history/", {"version": 0, "base": 2})
    assert verdicts() == before and "supported" in before


def test_restoring_rules_from_before_a_reversal_is_told(heart, expert):
    revise(expert, f"/studies/{heart.pk}/", {"positive": "0"})
    restored = expert.post(f"/studies/{heart.pk}/rules/history/", {"version": 1, "base": 2}, follow=True)
    assert "argue for the opposite patients" in words(restored)


def test_a_column_that_is_left_out_keeps_its_cost(heart, expert):
    for role in ("ignore", ""):
        assert "Go on to fit" in words(revise(expert, f"/studies/{heart.pk}/", {box("fbs", "role"): role}))
    assert saved(heart)["tests"]["fbs"]["cost"] == 3.1


def test_reversing_grades_keeps_what_the_rules_mean(expert):
    study, address = uploaded(expert, "a.csv", HEART)
    grades = ["normal", "fixed defect", "reversible defect"]
    revise(expert, address, {"outcome": "thal", "kind": "ordinal", "levels": ", ".join(grades)})
    expert.post(f"{address}rules/text/", {"text": "rule A: if age > 60 then thal", "base": 0})
    revise(expert, address, {"levels": ", ".join(reversed(grades))})
    assert text_of(study) == "rule A: if age > 60 then not thal\n"


def test_text_is_merged_statement_by_statement(heart, expert):
    address = f"/studies/{heart.pk}/rules/text/"
    form, other = two_pages(expert, address, "text")
    rule = "rule E2: if oldpeak >= 2 then ischaemia (60%)"

    def edited(new, more=""):
        return {"text": form["text"].replace(rule, new) + more}

    other(edited(rule.replace("60", "11"), "rule B: if age > 70 then disease\n"))
    faulty = expert.post(address, form | edited(rule, "rule A: if aeg > 80 then disease\n"))
    assert b"<mark>aeg</mark>" in faulty.content
    again = form_with("text", faulty)
    expert.post(address, again | {"text": again["text"].replace("aeg", "age")})
    expert.post(address, form | edited(rule.replace(">= 2", ">= 3")))
    assert all(line in text_of(heart) for line in ("rule A", "rule B", ">= 3 then ischaemia (11%)"))

    refused = expert.post(
        address, form | edited(rule.replace("60", "22"), "rule C: if age > 90 then disease\n")
    )
    assert "(11%)" in words(refused) and "rule C" not in text_of(heart)
    expert.post(address, form_with("text", refused))
    assert all(line in text_of(heart) for line in ("rule A", "rule B", "rule C", ">= 3 then ischaemia (22%)"))


def test_a_slip_in_the_text_does_not_hide_that_it_is_out_of_date(heart, expert):
    address = f"/studies/{heart.pk}/rules/text/"
    form, other = two_pages(expert, address, "text")
    other({"text": form["text"] + "rule B: if age > 70 then disease\n"})
    again = form_with("text", expert.post(address, form | {"text": form["text"] + "rule A: if age > 80"}))
    expert.post(address, again | {"text": again["text"] + " then disease"})
    assert "rule A" in text_of(heart) and "rule B" in text_of(heart)


def test_a_rules_parts_are_merged_and_a_clash_of_notes_is_shown(heart, expert):
    address, form = opened(expert, heart, "rules", "E2")
    client_for("administrator").post(address, form | {"comment": "Their note", "c0-value": "3"})
    taken = form_with("base", expert.post(address, form | {"name": "E1", "confidence": "33"}))
    expert.post(address, taken | {"name": "E2", "save": ""})
    assert "# Their note\nrule E2: if oldpeak >= 3 then ischaemia (33%)" in text_of(heart)
    refused = expert.post(address, form | {"comment": "My note"})
    assert "Note: Their note" in words(refused)
    expert.post(address, form_with("base", refused) | {"save": ""})
    assert "# My note\nrule E2: if oldpeak >= 3 then ischaemia (33%)" in text_of(heart)


def test_the_first_statements_note_stays_its_own(heart, expert):
    expert.post(f"/studies/{heart.pk}/rules/text/", {"text": "", "base": 1})
    address, form = opened(expert, heart, "rules")
    form |= {"c0-subject": ":age", "c0-sign": ">", "c0-value": "60", "comment": "From a paper"}
    assert [expert.post(address, form).status_code for _ in range(2)] == [302, 302]
    assert [rule.comment for rule in parse_rules(text_of(heart)).rules] == ["From a paper"]


@pytest.mark.parametrize(("method", "follows"), [("lda", False), ("regression", True)])
def test_what_is_said_of_a_models_rules_is_true(heart, expert, method, follows):
    address, form = opened(expert, heart, "rules", "H2")
    expert.post(address, form | {"confidence": "11"})
    expert.post(f"/studies/{heart.pk}/fit/", QUICK | {"model": method, "rules": "on"})
    work()
    version = heart.versions.first()
    expert.post(f"/studies/{heart.pk}/models/approve/", {"version": 2, "live": heart.live_id})
    heart.refresh_from_db()
    report = words(expert.get(f"/models/{version.pk}/report/"))
    assert (version.knowledge is not None) == follows
    assert ("(11%)" in words(preview(expert, heart, PATIENT))) == follows
    assert ("The rules were edited after seeing these patients" in report) == follows
    assert ("The rules did not shape this model" in report) != follows
    assert "Confirm, and state, that the rules" not in report


def test_upgrading_unties_old_models_from_rules_that_they_ignored(heart):
    tied = {"file_id": heart.live.file_id, "knowledge": heart.live.knowledge}
    heart.versions.create(number=2, findings=["The rules did not shape this model. They serve auto"], **tied)
    for number, parent in ((3, 2), (4, 1)):
        heart.versions.create(number=number, origin=f"Version {parent}, updated with 30 cases", **tied)
    migration = import_module("workup.web.migrations.0004_settings_history")
    migration._untie_ignored_rules(apps, SimpleNamespace(connection=connection))
    assert [version.number for version in heart.versions.filter(knowledge=None)] == [3, 2]
