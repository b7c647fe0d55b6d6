"""Each confirmed case is learned from once, and all of them are, however they came."""

import csv
import io
from random import Random

import numpy as np
import pytest

import workup
from tests.web.clinic import PATIENT, QUICK, form_with, heart_rows, new_patients, save, upload, words, work
from tests.web.test_api import program
from workup.web import cases, fitting, jobs, learning, studies, updates, versions
from workup.web.assessment import Advice
from workup.web.examples import add_example
from workup.web.models import Case, Job, Person
from workup.web.pedigree import pedigree_of
from workup.web.storage import model_of


def confirm(study, patients, start=0, outcome="disease"):
    model, author = model_of(study.live), Person.objects.first()
    for number, values in enumerate(patients, start):
        case = Case(study=study, reference=f"P{number}")
        entries = {name: [text, ""] for name, text in values.items() if text not in ("", "?")}
        cases.save(case, study.live, Advice(model, entries, []), author)
        cases.confirm(case, model.outcome, values[outcome], author)


def sicker(count):
    """Patients of a hospital where the model's risks are too low."""
    return [
        one | {"disease": "1"} if place % 4 == 0 else one for place, one in enumerate(new_patients(count))
    ]


def as_csv(rows):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def approved(study):
    work()
    versions.make_live(study, study.versions.first(), study.live_id, None)
    return study.live


def updated(study, client):
    client.post(f"/studies/{study.pk}/learning/update/", {"version": study.live.number})
    return approved(study)


def fitted(study, **choices):
    study.refresh_from_db()
    jobs.order_fit(study, None, QUICK, rules=False, **choices)
    return approved(study)


def study_of(folder, rows, **settings):
    (folder / "table.csv").write_text(as_csv(rows))
    study = studies.create("Trial", folder / "table.csv", None, {"outcome": "disease"} | settings)
    fitted(study)
    return study


def replace_table(client, study, rows):
    study.refresh_from_db()
    form = {"file": upload("more.csv", as_csv(rows)), "revision": study.revision}
    client.post(f"/studies/{study.pk}/data/", form)
    study.refresh_from_db()
    assert study.data_name == "more.csv"


def page(client, study, name):
    return words(client.get(f"/studies/{study.pk}/{name}"))


def risk(model):
    return model.predict(PATIENT)["risk"][0]


def patients_of(version):
    return model_of(version).evidence["patients"]


@pytest.fixture(autouse=True)
def _quick(_seeded, monkeypatch):
    """With few resamples and no report, which take most of a job's time."""

    def save_model(result, folder):
        result.model.save(folder / "model.workup")
        (folder / "report.html").touch()

    monkeypatch.setattr(workup.api.Result, "save", save_model)
    update = workup.api.update
    monkeypatch.setattr(
        workup.api, "update", lambda *given, **more: update(*given, folds=2, resamples=2, **more)
    )


def test_updates_in_batches_give_the_model_of_one(heart, expert, tmp_path):
    patients, first = sicker(120), model_of(heart.live)
    for start in (0, 40, 80):
        confirm(heart, patients[start : start + 40], start)
        assert f"Update with {start + 40} confirmed cases" in page(expert, heart, "learning/")
        updated(heart, expert)
    (tmp_path / "all.csv").write_text(as_csv(patients))
    at_once = workup.update(first, tmp_path / "all.csv").model
    assert risk(model_of(heart.live)) == pytest.approx(risk(at_once)) and risk(at_once) > risk(first) + 0.03
    assert "Update with" not in page(expert, heart, "learning/")
    bedside = words(expert.get(f"/diagnose/{heart.pk}/"))
    assert "Before it was updated: AUC" in bedside and "study of 303 patients" in bedside
    assert "Updated with 120 later patients" in bedside


def test_an_update_of_an_update_is_offered_afresh(heart, expert):
    """Release 0.1.0 made each from the one before, with the new cases alone."""
    for start in (0, 20):
        parent = heart.live
        confirm(heart, sicker(40)[start : start + 20], start)
        (sample,) = learning.samples_of(learning.unseen_by(parent), [model_of(parent).reader])
        job = Job.objects.create(study=heart, kind="update", order={"version": parent.pk})
        with pytest.MonkeyPatch.context() as patch:
            result = workup.api.update(model_of(parent), sample.cohort)
            made = fitting.Fitted(result, "Updated", None, sample.cases, base=parent)
            patch.setitem(fitting.WORK, job.kind, lambda *_, made=made: made)
            approved(heart)
    assert "Version 3 on the 20 patients of its update" in page(expert, heart, "models/")
    assert "Update with 40 confirmed cases" in page(expert, heart, "learning/")
    assert updated(heart, expert).origin == "Version 1, updated with 40 confirmed cases"


def test_an_unchanged_update_has_its_parents_figures(heart, expert):
    confirm(heart, new_patients(20))
    expert.post(f"/studies/{heart.pk}/learning/update/", {"version": 1})
    work()
    shown = expert.get(f"/studies/{heart.pk}/models/").context
    assert not pedigree_of(heart.versions.first()).is_changed
    for _, _, (parent, update) in (*shown["figures"], *shown["updates"][0]["figures"]):
        assert parent == update
    again = expert.post(f"/studies/{heart.pk}/learning/update/", {"version": 1}, follow=True)
    assert "Version 2 has learned from all" in words(again) and heart.jobs.count() == 2
    versions.make_live(heart, heart.versions.first(), heart.live_id, None)
    assert "in a study of 303 patients" in words(expert.get(f"/diagnose/{heart.pk}/"))


def test_a_corrected_diagnosis_is_offered_again(heart, expert):
    confirm(heart, new_patients(20))
    before = model_of(updated(heart, expert)).evidence["levels"]
    address = f"/patients/{Case.objects.filter(outcome='0').first().pk}/diagnosis/"
    expert.post(address, {"withdraw": ""})
    expert.post(address, {"answer": "1"})
    assert "1 has since been corrected, reopened or erased. Only a new update" in page(
        expert, heart, "models/"
    )
    assert model_of(updated(heart, expert)).evidence["levels"] == {"0": before["0"] - 1, "1": before["1"] + 1}
    assert "since been corrected" not in page(expert, heart, "models/")


@pytest.mark.parametrize(
    ("count", "answers", "reason"),
    [(1, "01", "needs 10 confirmed"), (12, "1", "each answer"), (12, "0" + "1" * 11, "more varied")],
)
def test_an_update_that_would_fail_is_not_offered(heart, expert, count, answers, reason):
    confirm(
        heart, [one | {"disease": answers[n % len(answers)]} for n, one in enumerate(new_patients(count))]
    )
    said = page(expert, heart, "learning/")
    assert reason in said and "Update with" not in said
    assert reason in words(expert.post(f"/studies/{heart.pk}/learning/update/", {"version": 1}, follow=True))
    assert heart.jobs.count() == 1


def test_the_librarys_refusals_are_foreseen(heart):
    confirm(heart, [one | {"disease": str(1 - int(one["disease"]))} for one in new_patients(30)])
    assert "wrong way round" in updates.offer_for(heart.live).obstacle


def test_a_patient_saved_again_stays_in_the_earlier_record(heart, expert):
    first = heart.live
    address = save(expert, heart, "P", PATIENT).url
    case, risk_given = Case.objects.get(), Case.objects.get().latest.predicted
    second = versions.add(heart, model_of(first), first.file.content, None)
    cases.save(
        case,
        second,
        Advice(model_of(second), case.latest.entries | {"age": ["75", ""]}, []),
        case.latest.author,
    )
    expert.post(f"{address}diagnosis/", {"answer": "1"})
    overall = expert.get(f"/studies/{heart.pk}/learning/").context["overall"]
    assert (overall.confirmed, overall.predicted) == (1, risk_given)


@pytest.mark.parametrize("adding", [True, False])
def test_cases_in_a_replaced_table_are_used_once(heart, expert, adding):
    patients = new_patients(30)
    patients[1] = dict.fromkeys(patients[1], "") | PATIENT | {"disease": "0"}
    confirm(heart, patients)
    patients[0] = patients[0] | {"chol": "333"}
    replace_table(expert, heart, sorted(heart_rows() + patients[:18], key=lambda row: row["age"]))
    assert patients_of(fitted(heart, cases=adding)) == 303 + (30 if adding else 18)
    assert "18 as rows of its table" in page(expert, heart, "models/")
    assert expert.get(f"/studies/{heart.pk}/models/new-cases/").context["count"] == (0 if adding else 12)
    assert updates.offer_for(heart.live).count == (0 if adding else 12)


@pytest.mark.parametrize("replaced", [False, True])
def test_a_patient_of_the_table_who_is_confirmed_later_is_no_new_case(heart, expert, replaced):
    confirm(heart, heart_rows()[:5] + new_patients(12))
    if replaced:
        replace_table(expert, heart, heart_rows()[5:])
    assert updates.offer_for(heart.live).count == 12


def signs(count, seed):
    """So few values that most patients have an equal."""
    random = Random(seed)
    rows = [{name: random.choice(["no", "yes"]) for name in ("fever", "cough", "rash")} for _ in range(count)]
    return [
        row | {"disease": str(int(random.random() < 0.2 + 0.5 * (row["fever"] == "yes")))} for row in rows
    ]


@pytest.mark.parametrize(("included", "numbered"), [(0, False), (12, False), (12, True)])
def test_cases_with_few_values_are_found_by_reference_or_together(expert, tmp_path, included, numbered):
    rows, patients = signs(100, 1), signs(20, 2)
    study = study_of(tmp_path, rows)
    confirm(study, patients)
    rows = patients[:included] + rows[::-1]
    replace_table(
        expert,
        study,
        [{"mrn": f"p{n + 99 * (n >= included)}"} | row if numbered else row for n, row in enumerate(rows)],
    )
    assert (patients_of(fitted(study)), study.live.in_table.count()) == (120, included)


def test_signs_that_go_together_do_not_make_a_case_one_of_the_table(heart, tmp_path):
    random = np.random.default_rng(0)
    cells = (2 * random.normal(size=(460, 1)) + random.normal(size=(460, 21)) > 1.5).astype(int).astype(str)
    rows = [
        dict(zip(["disease", *(f"sign_{n}" for n in range(20))], row, strict=True)) for row in cells.tolist()
    ]
    study = study_of(tmp_path, rows[:400], overrule=["copied-rows"])
    confirm(study, rows[400:])
    assert updates.offer_for(study.live).count == 60


@pytest.mark.parametrize("kind", ["fit", "update"])
def test_a_patient_erased_during_a_job_is_not_learned_from(heart, administrator, monkeypatch, kind):
    confirm(heart, new_patients(14))
    queued, running = Case.objects.all()[:2]
    do = fitting.WORK[kind]

    def erasing_meanwhile(job, folder):
        made = do(job, folder)
        administrator.post(f"/patients/{running.pk}/erase/")
        return made

    monkeypatch.setitem(fitting.WORK, kind, erasing_meanwhile)
    jobs.order_fit(heart, None, QUICK) if kind == "fit" else jobs.order_update(heart.live, None)
    administrator.post(f"/patients/{queued.pk}/erase/")
    version = approved(heart)
    assert (version.number, patients_of(version)) == (2, 12 + 303 * (kind == "fit"))
    assert not Case._base_manager.filter(taught=version, erased=True).exists()
    administrator.post(f"/patients/{Case.objects.first().pk}/erase/")
    assert f"Only a new {kind}" in page(administrator, heart, "models/")


def untidy(rows):
    return [
        {
            "patient_id": f"T{n // 2}",
            "BP": f"{row['trestbps']}/{60 + n % 30}",
            "smoker": "x" * (n % 3 == 0),
            "diabetic": "yes" * (n % 4 == 0),
            "marker": ">99.9" if n % 9 == 0 else str(int(row["thalach"]) / 4),
            "symptoms": ["1", "3", "1,3", "2", "1,2"][n % 5],
            "hospital": "AB"[n // 2 % 2],
            "disease": row["disease"],
        }
        for n, row in enumerate(rows)
    ]


def redcap(rows):
    return [
        {
            "record_id": n,
            "redcap_event_name": event,
            "age": "",
            "chol": int(row["chol"]) + visit,
            "risk___1": "",
        }
        | {"disease": "", "baseline_complete": ""}
        | (
            {}
            if visit
            else {"age": row["age"], "risk___1": n % 2, "disease": row["disease"], "baseline_complete": 2}
        )
        for n, row in enumerate(rows, 1)
        for visit, event in enumerate(["baseline_arm_1", "month_1_arm_1"])
    ]


def long(rows):
    return [
        {"patient_id": n, "test": test, "value": row[test], "disease": row["disease"]}
        for n, row in enumerate(rows, 1)
        for test in ("age", "chol", "oldpeak")
    ]


@pytest.mark.parametrize(
    ("shape", "settings", "typed"),
    [
        (
            untidy,
            {"answer": ["diabetic=no", "symptoms=choices"], "centre": "hospital"},
            {"BP systolic": "251", "marker": ">99.9"},
        ),
        (redcap, {"answer": ["record_id=first"]}, {"age": "61"}),
        (long, {}, {"age": "61"}),
    ],
)
def test_a_table_is_read_with_cases_as_without(heart, tmp_path, shape, settings, typed):
    study = study_of(tmp_path, shape(heart_rows()[:120]), **settings)
    # Equal rows that all have the event would be a question, were they in the table.
    confirm(study, [typed | {"disease": "1"}] * 20)
    job = jobs.order_fit(study, None, QUICK)
    both = fitting.WORK["fit"](job, tmp_path).result.analysis.cohort
    alone = workup.check(studies.data_path(study), **study.settings).cohort
    rows = len(alone.y)
    assert [one.model_dump(exclude={"seen"}) for one in both.variables] == [
        one.model_dump(exclude={"seen"}) for one in alone.variables
    ]
    np.testing.assert_array_equal(both.values[:, :rows], alone.values)
    assert both.n_patients == alone.n_patients + 20 and both.y[rows:].all()
    for variable, value in zip(both.variables, both.values[:, -1], strict=True):
        if text := typed.get(variable.name):
            assert value == pytest.approx(float(text.lstrip(">"))) and value <= variable.seen[1] + 1e-9
        else:
            assert np.isnan(value)


def test_an_unlikely_quantity_is_checked(expert):
    study = add_example("progression", None)
    fitted(study)
    address = save(expert, study, "P", {"age": "50", "bmi": "25"}).url + "diagnosis/"
    for form in ({"answer": "17900"}, {"answer": "-179"}, {"answer": "1790", "checked": "17900"}):
        asked = expert.post(address, form)
        assert "Check the value" in words(asked) and Case.objects.get().outcome == ""
    for form in (form_with("checked", asked), {"answer": "179"}):
        expert.post(address, form)
        assert Case.objects.get().outcome == form["answer"]
        expert.post(address, {"withdraw": ""})
    address = f"/api/v1/cases/{Case.objects.get().pk}/outcome"
    for checked, status in ((False, 422), (True, 200)):
        body = {"outcome": 17900, "checked": checked}
        assert program().post(address, body, "application/json").status_code == status
