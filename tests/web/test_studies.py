from datetime import timedelta

import pytest
from django.utils import timezone

import workup
from tests.web.clinic import (
    PATIENT,
    QUICK,
    client_for,
    example,
    form_with,
    heart_rows,
    new_patients,
    save,
    upload,
    words,
    work,
)
from workup.study.file import load_study
from workup.web import fitting, jobs, studies, versions
from workup.web.examples import add_example
from workup.web.forms.answers import AnswersForm
from workup.web.models import Case, Job, ModelVersion, StoredFile, Study
from workup.web.storage import model_of


def uploaded(client, name, content):
    address = client.post("/studies/", {"title": "Trial", "file": upload(name, content)}).url
    return Study.objects.latest("pk"), address


def box(column, name):
    return f"c{column.encode().hex()}-{name}"


def revise(client, address, changes):
    return client.post(address, form_with("revision", client.get(address)) | changes, follow=True)


def answer_to(study, setting, value):
    """The choice on the page that stands for this setting."""
    study.refresh_from_db()
    form = AnswersForm(None, study)
    for name, question in zip(form.fields, study.description["questions"], strict=False):
        for answer in question["answers"]:
            if answer["settings"] == {setting: value}:
                return {name: answer["code"]}
    raise AssertionError(study.description["questions"])


def confirmed(client, study, count, start=0):
    for index, values in enumerate(new_patients(start + count)[start:], start):
        answer = values.pop("disease")
        client.post(f"{save(client, study, f'P{index}', values).url}diagnosis/", {"answer": answer})


def test_from_a_file_to_a_live_model_with_the_librarys_numbers(expert):
    study, address = uploaded(expert, "../tim mạch.csv", example("heart").read_bytes())
    changes = {"outcome": "disease", "rule_out": "7,5", "population": "Adults", box("ca", "type"): "levels"}
    changes |= {
        "threshold": "30",
        box("chol", "label"): "Cholesterol",
        box("fbs", "role"): "ignore",
        box("age", "role"): "required",
    }
    revise(expert, address, changes | {box(name, "test"): "Scan" for name in ("ca", "thal")})
    expert.post(f"{address}fit/", QUICK)
    assert "Waiting for its turn" in words(expert.get(f"{address}progress/"))
    work()
    assert expert.get(f"{address}progress/")["HX-Refresh"] == "true"
    assert expert.get(f"/diagnose/{study.pk}/").status_code == 404

    version = study.versions.get()
    direct = workup.fit(
        example("heart"), outcome="disease", ignore="fbs", variables={"ca": {"type": "levels"}}, **QUICK
    )
    assert version.metrics["auc"]["estimate"] == direct.metrics["auc"].estimate
    assert model_of(version).evidence["threshold"] == 0.3
    use = model_of(version).use
    assert (use.rule_out, use.required, use.tests[0].columns) == (0.075, ("age",), ("ca", "thal"))
    expert.post(f"{address}models/approve/", {"version": 1})
    assert "Cholesterol" in words(expert.get(f"/diagnose/{study.pk}/"))
    assert "Trial" in words(expert.get(f"/models/{version.pk}/report/"))


@pytest.mark.parametrize("name", workup.examples.NAMES)
def test_saving_the_settings_untouched_keeps_the_study(expert, name):
    def meaning():
        study.refresh_from_db()
        said = load_study(None, **study.settings)[0].model_dump()
        for test, about in said["tests"].items():
            about["columns"] = set(about["columns"] or [test])
        return said | {"required": set(said["required"])}

    study = add_example(name, None)
    before = meaning()
    assert "Saved" in words(revise(expert, f"/studies/{study.pk}/", {}))
    assert meaning() == before


def test_a_file_in_doubt_is_kept_and_mended_in_the_form(expert):
    rows = "".join(f"{30 + i};{'bénin' if i % 3 else 'malin'}\n" for i in (*range(40), 7, 21, 22))
    study, address = uploaded(expert, "old.csv", f"âge;nature\n{rows}".encode("cp1252"))
    assert "Questions about the data" in words(expert.get(address))
    revise(expert, address, answer_to(study, "encoding", "cp1252"))
    assert "Go on to fit" not in words(revise(expert, address, {"outcome": "nature"}))
    assert "Go on to fit" in words(revise(expert, address, answer_to(study, "positive", ["malin"])))
    assert "Some tests have a cost" not in words(revise(expert, address, {box("âge", "cost"): "2"}))
    assert "No rules yet" in words(expert.get(f"/studies/{study.pk}/rules/"))


def test_answers_are_kept_and_can_be_withdrawn(expert):
    rows = "".join(
        f"{30 + i % 47},{i * 37 % 151 * 6},{9 if i % 20 == 0 else 1 + i % 4},{i % 3 % 2}\n"
        for i in range(200)
    )
    study, address = uploaded(expert, "a.csv", f"age,futime,pain,died\n{rows}".encode())
    page = words(revise(expert, address, {"outcome": "died"}))
    assert "It is follow-up time: leave it out." in page
    assert "--ignore" not in page
    answers = answer_to(study, "ignore", ["futime"]) | answer_to(study, "answer", ["pain=real"])
    assert "Go on to fit" in words(revise(expert, address, answers))
    assert "Go on to fit" in words(revise(expert, address, {"population": "Adults"}))
    assert "Go on to fit" not in words(revise(expert, address, {"withdrawn": "pain=real"}))
    study.refresh_from_db()
    assert (study.settings["ignore"], study.settings.get("answer")) == (["futime"], None)


def test_a_price_that_is_missing_is_told_before_a_fit(heart, expert):
    assert "Some tests have a cost" in words(
        revise(expert, f"/studies/{heart.pk}/", {box("age", "cost"): ""})
    )


def test_refused_uploads(expert, monkeypatch):
    study_file = upload("study.TOML", f'data = "{example("heart")}"')
    assert "This is a study file" in words(expert.post("/studies/", {"title": "x", "file": study_file}))
    assert "not a Workup model" in words(
        expert.post("/models/", {"file": upload("m.workup", "text")}, follow=True)
    )
    monkeypatch.setattr("django.conf.settings.MOST_UPLOAD_BYTES", 10)
    assert "the limit" in words(
        expert.post("/studies/", {"title": "x", "file": upload("a.csv", "a,b\n" * 9)})
    )
    assert Study.objects.count() == 1


def test_a_table_can_be_replaced_and_removed(heart, expert):
    study, address = uploaded(expert, "mistake.csv", "name,age\nsomeone,50\n")
    mistake = studies.data_path(study)
    expert.post(f"{address}data/", {"file": upload("heart.csv", example("heart").read_bytes())})
    expert.post(f"{address}data/", {"remove": ""})
    assert not mistake.exists() and not StoredFile.objects.filter(pk=study.data_id).exists()
    assert "needs its outcome" in words(expert.get(f"{address}rules/"))
    assert StoredFile.objects.filter(pk=heart.data_id).exists()
    expert.post(f"/studies/{heart.pk}/data/", {"remove": ""})
    assert not StoredFile.objects.filter(pk=heart.data_id).exists()
    assert save(expert, heart, "A1", PATIENT).status_code == 302


def test_a_table_that_is_not_taken_is_not_kept(heart, expert):
    expert.post(f"/studies/{heart.pk}/fit/", QUICK)
    files = StoredFile.objects.count()
    refused = expert.post(f"/studies/{heart.pk}/data/", {"file": upload("a.csv", "a,b\n1,2")}, follow=True)
    assert "being fitted" in words(refused) and StoredFile.objects.count() == files


@pytest.mark.parametrize(("name", "kept"), [("CON.csv", "_CON.csv"), ("心脏.csv", "??.csv")])
def test_an_upload_gets_a_name_that_the_file_system_takes(expert, monkeypatch, name, kept):
    monkeypatch.setattr("sys.getfilesystemencoding", lambda: "ascii")
    study, _ = uploaded(expert, name, example("heart").read_bytes())
    assert (study.data_name, study.description["patients"]) == (kept, 303)


def test_a_rules_form_does_not_read_the_table(heart, expert, monkeypatch):
    monkeypatch.setattr(studies, "path_of", None)
    assert "Chest pain" in words(expert.get(f"/studies/{heart.pk}/rules/edit/"))


def test_two_people_saving_settings(heart, expert):
    address = f"/studies/{heart.pk}/"
    form = form_with("revision", expert.get(address))
    client_for("administrator").post(address, form | {"setting": "theirs"})
    response = expert.post(address, form | {"setting": "mine"})
    assert "Someone else changed" in words(response) and form_with("revision", response)["setting"] == "mine"
    assert Study.objects.get().settings["setting"] == "theirs"


def test_approving_going_back_and_withdrawing(heart, expert):
    first, address = heart.live, f"/studies/{heart.pk}/models/"
    second = heart.versions.create(number=2, file_id=first.file_id, metrics=first.metrics)
    assert [version for version, _ in expert.get(address).context["shown"]] == [first, second]
    assert "Go back to version 1" in words(
        expert.post(f"{address}approve/", {"version": 2, "live": first.pk}, follow=True)
    )
    stale = expert.post(f"{address}approve/", {"version": 1, "live": first.pk}, follow=True)
    assert "Someone else" in words(stale) and Study.objects.get().live == second
    expert.post(f"{address}approve/", {"version": 1, "live": second.pk})
    assert Study.objects.get().live == first
    expert.post(f"{address}approve/", {"withdraw": "", "live": first.pk})
    assert "No model is live" in words(expert.get("/"))


def test_model_files_are_registered_once_and_only_the_first_goes_live(expert, tmp_path):
    for name, seed in (("a", 0), ("b", 1)):
        flags = {"outcome": "disease", "title": "Named", "rules": example("heart", "rules"), "seed": seed}
        workup.fit(example("heart"), **flags, **QUICK).model.save(tmp_path / name)
    registered = [versions.register_named(tmp_path / name) for name in "aba"]
    assert [(one.number, one.standing) for one in registered] == [(1, "Live"), (2, "Candidate"), (1, "Live")]
    for page in ("", "rules/", "rules/graph/", "rules/edit/?name=H1", "models/", "learning/"):
        assert "Named" in words(expert.get(f"/studies/{registered[0].study_id}/{page}"))


def test_cancelling_stops_a_fit_and_leaves_no_model(heart, expert, monkeypatch):
    def cancelled_midway(job, folder):
        expert.post(f"/studies/{heart.pk}/cancel/")
        fitting._fit(job, folder)
        pytest.fail("The fit went on")

    monkeypatch.setitem(fitting.WORK, "fit", cancelled_midway)
    expert.post(f"/studies/{heart.pk}/fit/", QUICK)
    assert "being fitted already" in words(expert.post(f"/studies/{heart.pk}/fit/", QUICK, follow=True))
    work("cancelled")
    assert heart.versions.count() == 1


def test_a_failed_fit_says_why(heart, expert):
    revise(expert, f"/studies/{heart.pk}/", {"positive": "7"})
    expert.post(f"/studies/{heart.pk}/fit/", QUICK)
    work("failed")
    assert "The last fit failed. “Event” '7' is not a value" in words(
        expert.get(f"/studies/{heart.pk}/models/")
    )


def test_a_dead_workers_job_is_rerun_once_and_then_failed(heart):
    def lease_runs_out():
        Job.objects.update(heartbeat=timezone.now() - timedelta(minutes=1))

    jobs.order_fit(heart, None, QUICK)
    first = jobs.claim()
    assert jobs.claim() is None
    lease_runs_out()
    assert jobs.claim().attempt == 2
    jobs.run(first)
    assert heart.versions.count() == 1
    lease_runs_out()
    assert jobs.claim() is None and Job.objects.first().state == "failed"


def test_calibration_beside_the_share_confirmed(heart, expert):
    confirmed(expert, heart, 30)
    save(expert, heart, "open", {"age": "35", "sex": "female", "cp": "atypical angina"})
    page = expert.get(f"/studies/{heart.pk}/learning/").context
    known = [(case.latest.predicted, int(case.outcome)) for case in Case.objects.exclude(outcome="")]
    for band in page["bands"]:
        own = [outcome for risk, outcome in known if band.name[0] <= risk < band.name[1]]
        assert (band.confirmed, band.observed) == (len(own), pytest.approx(sum(own) / len(own)))
    assert (page["overall"].saved, page["overall"].confirmed, page["months"][0].saved) == (31, 30, 31)
    assert not any(shift.is_notable for shift in page["shifts"])


def test_drift_in_the_patients_is_flagged(heart, expert):
    for index in range(12):
        save(expert, heart, f"P{index}", {"age": "75", "sex": "male", "cp": "asymptomatic"})
    age = expert.get(f"/studies/{heart.pk}/learning/").context["shifts"][0]
    assert (age.label, age.now, age.is_notable) == ("Age", 75, True)


def test_confirmed_cases_join_each_fit_and_update_once(heart, expert):
    address = f"/studies/{heart.pk}/"

    def learned(page, form):
        expert.post(address + page, form)
        work()
        version = heart.versions.first()
        return model_of(version).evidence["patients"], version.cases.count()

    confirmed(expert, heart, 24)
    assert learned("fit/", QUICK | {"cases": "on", "rules": "on"}) == (303 + 24, 24)
    assert "None yet" in words(expert.get(f"{address}models/new-cases/"))
    confirmed(expert, heart, 30, start=24)
    fair = expert.get(f"{address}models/new-cases/").context
    assert fair["count"] == 30 and len(fair["figures"][0][2]) == 2
    assert learned("learning/update/", {"version": 2}) == (30, 54)
    assert learned("fit/", QUICK | {"cases": "on"}) == (303 + 54, 54)
    expert.post(f"{address}learning/update/", {"version": 3})
    assert not heart.jobs.first().is_open
    assert model_of(heart.versions.first()).variables[4].bounds.unit == "mg/dL"


def test_cases_join_an_untidy_cohort_as_it_was_read(expert, tmp_path):
    lines = [
        f"{1000 + i // 2};{row['age']};{'-9' if i % 9 == 0 else row['oldpeak'].replace('.', ',')};"
        f"{'abc'[int(row['disease']) * (1 + i % 2)]}"
        for i, row in enumerate(heart_rows())
    ]
    study, address = uploaded(expert, "untidy.csv", "\n".join(["patient_id;age;st;grade", *lines]))
    revise(expert, address, {"outcome": "grade", "positive": "b, c"})
    study.refresh_from_db()
    jobs.order_fit(study, None, QUICK, approve=True)
    work()
    study.refresh_from_db()
    expert.post(save(expert, study, "new", {"age": "61", "st": "2,5"}).url + "diagnosis/", {"answer": "b, c"})
    alone = workup.check(studies.data_path(study), **study.settings).description
    both = fitting.WORK["fit"](jobs.order_fit(study, None, QUICK), tmp_path).result.analysis
    assert (both.results.patients, both.results.predictors) == (alone["patients"] + 1, ("age", "st"))
    assert both.cohort.values[:, -1].tolist() == [61, 2.5]
    grades = alone["columns"][-1]["levels"]
    assert both.results.levels == grades | {"b, c": grades["b, c"] + 1}


def test_a_diagnosis_does_not_answer_another_question(heart, expert):
    confirmed(expert, heart, 3)
    revise(expert, f"/studies/{heart.pk}/", {"outcome": "fbs", box("disease", "role"): "ignore"})
    expert.post(f"/studies/{heart.pk}/fit/", QUICK | {"cases": "on"})
    work()
    assert not ModelVersion.objects.first().cases.exists()
