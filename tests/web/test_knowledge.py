import io

import pytest
import xlsxwriter

import workup
from tests.web.clinic import PATIENT, QUICK, client_for, example, form_with, preview, upload, words, work
from workup.rules.parse import parse_rules
from workup.web import knowledge
from workup.web.examples import add_example


def opened(client, study, part, name=""):
    address = f"/studies/{study.pk}/{part}/edit/?name={name}"
    return address, form_with("base", client.get(address)) | {"save": ""}


def text_of(study):
    return knowledge.current(study).text


@pytest.mark.parametrize("name", ["heart", "liver", "progression"])
def test_saving_a_form_untouched_changes_no_statement(expert, name):
    study = add_example(name, None)
    before = parse_rules(text_of(study))
    for part in ("facts", "rules"):
        for statement in getattr(before, part):
            assert expert.post(*opened(expert, study, part, statement.name.text)).status_code == 302
    after = parse_rules(text_of(study))
    assert after == before and [rule.comment for rule in after.rules] == [
        rule.comment for rule in before.rules
    ]


def test_a_fact_and_a_rule_are_added_without_syntax(heart, expert):
    address, form = opened(expert, heart, "facts")
    form |= {"name": "tăng cholesterol", "c0-subject": ":chol", "c0-sign": ">", "c0-value": "280,5"}
    expert.post(address, form)
    address, form = opened(expert, heart, "rules")
    del form["save"]
    form = form_with("base", expert.post(address, form | {"c0-subject": ":tăngcholesterol", "add": ""}))
    form = form_with("base", expert.post(address, form | {"c1-subject": ":thal"}))
    assert heart.knowledge.count() == 2
    expert.post(address, form | {"c1-sign": "!=", "confidence": "57", "save": ""})
    assert "fact `tăng cholesterol`: chol > 280.5" in text_of(heart)
    assert 'rule R1: if `tăng cholesterol` and thal != "normal" then disease (57%)' in text_of(heart)


def test_the_list_has_the_counts_and_the_verdict_of_the_data(heart, expert):
    rules = workup.check_rules(example("heart", "rules"), example("heart").with_name("study.toml")).rules
    page = words(expert.get(f"/studies/{heart.pk}/rules/"))
    for rule in (rule for rule in rules if not rule.is_fact):
        assert page.partition(f" {rule.name} If ")[2].partition(" of 303")[0].endswith(f" {rule.fires}")
    assert (
        page.count("contradicted")
        == sum(r.support[0].verdict == "contradicted" for r in rules if not r.is_fact)
        > 0
    )


@pytest.mark.parametrize(
    ("name", "changes", "reason"),
    [
        ("E2", {"c0-value": "two"}, "Enter a number"),
        ("E2", {"confidence": "140"}, "less than or equal to 100"),
        ("E2", {"name": "e1"}, "already a rule"),
        ("E2", {"c0-subject": "formula", "c0-value": "oldpeek > 2"}, "Did you mean 'oldpeak'"),
        ("E2", {"c0-subject": "formula", "c0-value": "oldpeak >"}, "Something is missing"),
        ("E2", {"c0-subject": ""}, "Choose what"),
        ("D3", {"conclusion": "ischaemia"}, "depend on themselves"),
    ],
)
def test_a_fault_is_shown_in_the_form_and_nothing_is_saved(heart, expert, name, changes, reason):
    address, form = opened(expert, heart, "rules", name)
    response = expert.post(address, form | changes | {"comment": "my note"})
    assert reason in words(response) and form_with("base", response)["comment"] == "my note"
    assert heart.knowledge.count() == 1


def test_a_fact_in_use_cannot_be_removed_but_a_rule_can(heart, expert):
    address, _ = opened(expert, heart, "facts", "older")
    assert "no column or fact 'older'" in words(expert.post(address, {"base": 1, "remove": ""}))
    expert.post(opened(expert, heart, "rules", "E2")[0], {"base": 1, "remove": ""})
    assert "rule E2" not in text_of(heart) and "fact older" in text_of(heart)


def test_two_editors_never_overwrite_each_other(heart, expert):
    other = client_for("administrator")
    (address, mine), elsewhere = opened(expert, heart, "rules", "E2"), opened(expert, heart, "rules", "E3")
    other.post(address, mine | {"confidence": "11"})
    expert.post(elsewhere[0], elsewhere[1] | {"confidence": "22"})
    assert "(11%)" in text_of(heart) and "(22%)" in text_of(heart)

    refused = expert.post(address, mine | {"confidence": "33"})
    assert "Someone else changed the same thing" in words(refused) and "(11%)" in words(refused)
    assert heart.knowledge.count() == 3
    expert.post(address, form_with("base", refused) | {"save": ""})
    assert "(33%)" in text_of(heart) and "(22%)" in text_of(heart)


def test_the_text_view_marks_a_fault(heart, expert):
    text = text_of(heart).replace("if exang", "if exnag")
    response = expert.post(f"/studies/{heart.pk}/rules/text/", {"base": 1, "text": text})
    assert b"<mark>exnag</mark>" in response.content and form_with("text", response)["text"] == text


def test_history_has_author_difference_and_restore(heart, expert):
    original, (address, form) = text_of(heart), opened(expert, heart, "rules", "E2")
    expert.post(address, form | {"confidence": "11"})
    history = f"/studies/{heart.pk}/rules/history/"
    version, lines = expert.get(history).context["rows"][0]
    assert version.author.username == "expert"
    assert lines == [
        (sign, f"rule E2: if oldpeak >= 2 then ischaemia ({n}%)") for sign, n in (("-", 60), ("+", 11))
    ]
    expert.post(history, {"version": 1, "base": 2})
    assert (text_of(heart), heart.knowledge.count()) == (original, 3)


def test_import_and_export(heart, expert):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        for name, rows in (
            ("Facts", [["Code", "Condition"], ["F1", "age >= 60"]]),
            ("Rules", [["Code", "Conditions", "Conclusion"], ["W1", "F1", "disease"]]),
        ):
            sheet = book.add_worksheet(name)
            for index, row in enumerate(rows):
                sheet.write_row(index, 0, row)
    address = f"/studies/{heart.pk}/rules/"
    before = expert.get(f"{address}export/").getvalue()
    expert.post(f"{address}import/", {"base": 1, "file": upload("kb.xlsx", file.getvalue())})
    assert "rule W1: if F1 then disease" in text_of(heart)
    assert "line 1" in words(
        expert.post(f"{address}import/", {"base": 2, "file": upload("x", "a,b")}, follow=True)
    )
    expert.post(f"{address}import/", {"base": 2, "file": upload("kb.rules", before)})
    assert parse_rules(text_of(heart)) == parse_rules(before.decode())


def test_editing_changes_no_live_model_and_the_candidate_says_what_its_rules_saw(heart, expert):
    before, models = words(preview(expert, heart, PATIENT)), f"/studies/{heart.pk}/models/"
    address, form = opened(expert, heart, "rules", "H2")
    expert.post(address, form | {"confidence": "11"})
    assert "Edited after seeing" not in words(expert.get(models))
    expert.post(f"/studies/{heart.pk}/fit/", QUICK | {"rules": "on"})
    work()
    heart.refresh_from_db()
    assert words(preview(expert, heart, PATIENT)) == before
    assert words(expert.get(models)).count("Edited after seeing this cohort") == 1
    expert.post(f"{models}approve/", {"version": 2, "live": heart.live_id})
    heart.refresh_from_db()
    assert "(11%)" in words(preview(expert, heart, PATIENT))
