import io
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import polars as pl
import pytest
from babel.messages.extract import extract
from babel.messages.mofile import read_mo
from babel.messages.pofile import read_po
from django.utils.translation import templatize
from polars.testing import assert_frame_equal

from tests.web.clinic import PATIENT, QUICK, client_for, form_with, preview, save, typed, upload, words, work
from tests.web.running import until
from workup import web
from workup.web import jobs, scoring, turns, versions
from workup.web.assessment import reproduces
from workup.web.examples import add_example
from workup.web.models import Assessment, Case
from workup.web.storage import model_of
from workup.web.templatetags.figures import in_people, number, risk


def test_the_form_is_made_from_the_model(heart, clinician):
    page, use = words(clinician.get(f"/diagnose/{heart.pk}/")), model_of(heart.live).use
    for text in (use.population, use.setting, use.reference_standard, "Treadmill", "25 to 80", "mmol/L"):
        assert text and text in page


def test_the_clinician_is_told_how_good_the_model_is(heart, clinician):
    auc = heart.live.metrics["auc"]
    shown = re.search(r"AUC (\S+) \((\S+)–(\S+)\), in a study of 303 patients", words(clinician.get("/")))
    expected = [auc[part] for part in ("estimate", "low", "high")]
    assert list(map(float, shown.groups())) == pytest.approx(expected, abs=0.005)
    heart.versions.update(metrics={})
    assert "Not validated" in words(clinician.get(f"/diagnose/{heart.pk}/"))


def test_advice_is_given_in_the_order_of_asking_even_after_a_failure(heart):
    model, served = model_of(heart.live), []

    def ask(place):
        with turns.turn_at(model):
            served.append(place)
            return 1 / place

    with ThreadPoolExecutor(4) as pool, turns.turn_at(model):
        for place in range(4):
            last = turns._last[model]
            pool.submit(ask, place)
            until(lambda last=last: turns._last[model] is not last)
        assert not served
    assert served == [0, 1, 2, 3]


def test_no_risk_until_the_required_inputs_are_in(heart, clinician):
    page = words(preview(clinician, heart, {"age": "58", "sex": "male", "chol": "280"}))
    assert "These are needed first: Chest pain" in page and "%" not in page


def test_the_page_gives_the_librarys_numbers(heart, clinician):
    model, response = model_of(heart.live), preview(clinician, heart, PATIENT)
    said, page = model.predict(PATIENT).row(0, named=True), words(response)
    assert f"{said['risk']:.0%} 95% interval {said['low']:.0%} to {said['high']:.0%}" in page
    assert f"About {round(100 * said['risk'])} of 100 people like this" in page
    assert "If Sex = male, that argues for “Risk factors for atherosclerosis” (40%)" in page
    assert "= typical angina" not in page
    advice = response.context["advice"]
    assert advice.next_tests == model.next_tests(PATIENT)[:3] != []
    explained = advice.average + sum(reason.change for reason in advice.reasons) + (advice.rest or 0)
    assert explained == pytest.approx(said["risk"])


def test_an_unavailable_test_is_not_suggested(heart, clinician):
    names = [test.name for test in model_of(heart.live).use.tests]
    best = preview(clinician, heart, PATIENT).context["advice"].next_tests[0].name
    others = preview(clinician, heart, PATIENT, unavailable=best).context["advice"].next_tests
    assert others and best not in [test.name for test in others]
    assert "No available test is worth ordering" in words(
        preview(clinician, heart, PATIENT, unavailable=names)
    )


def test_a_threshold_is_named_only_once_no_test_is_worth_doing(heart, clinician):
    names = [test.name for test in model_of(heart.live).use.tests]
    likely = PATIENT | {"cp": "asymptomatic"}
    assert "threshold" not in words(preview(clinician, heart, likely))
    assert "threshold" in words(preview(clinician, heart, likely, unavailable=names))


def test_units_and_decimal_commas(heart, clinician):
    response = preview(clinician, heart, PATIENT | {"chol": "6,2", "u:chol": "mmol/L", "oldpeak": "1,5"})
    inputs = response.context["advice"].inputs
    assert inputs["chol"] == pytest.approx(6.2 * 38.67, rel=1e-3) and inputs["oldpeak"] == 1.5
    assert re.search(r"= 239\.\d mg/dL", words(response))
    response = preview(clinician, heart, PATIENT | {"chol": "6.2 mmol/L", "oldpeak": "1.5↑"})
    assert response.context["advice"].inputs == pytest.approx(inputs)


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        ({"chol": "5.2"}, "looks like mmol/L"),
        ({"chol": "240", "u:chol": "mmol/L"}, "does not look possible"),
        ({"chol": "240", "u:chol": "stone"}, "cannot convert"),
        ({"age": "580"}, "Check the value"),
        ({"ca": "1.5"}, "does not look possible"),
        ({"ca": "-1"}, "does not look possible"),
        ({"oldpeak": "99"}, "does not look possible"),
        ({"chol": "high"}, "Enter a number"),
        ({"chol": "#DIV/0!"}, "Enter a number"),
        ({"chol": "240 mmHg"}, "Check the value and its unit"),
        ({"chol": "1e999"}, "Enter a number"),
        ({"oldpeak": "1,250"}, "decimals or thousands"),
        ({"thal": "purple"}, "Choose one"),
    ],
)
def test_a_doubtful_value_gives_no_risk_and_is_not_saved(heart, clinician, values, reason):
    page = words(preview(clinician, heart, PATIENT | values))
    assert reason in page and "%" not in page
    kept = save(clinician, heart, "A1", PATIENT | values)
    assert not Case.objects.exists() and form_with("reference", kept)["v:sex"] == "male"


def test_an_extreme_value_in_its_unit_is_used_with_a_notice(heart, clinician):
    response = preview(clinician, heart, PATIENT | {"chol": "20"})
    assert response.context["advice"].has_result
    assert "Outside the study's 100 to 600 This looks like mmol/L" in words(response)


def test_an_unusual_patient_gets_a_notice(heart, clinician):
    assert "is unlike those" not in words(preview(clinician, heart, PATIENT))
    assert "is unlike those" in words(preview(clinician, heart, PATIENT | {"age": "93"}))


def test_reopening_keeps_every_assessment_and_each_reproduces(heart, clinician):
    address = save(clinician, heart, "A1", PATIENT | {"chol": "6,2", "u:chol": "mmol/L"}).url
    form = form_with("after", clinician.get(address))
    assert (form["v:chol"], form["u:chol"]) == ("6,2", "mmol/L")
    clinician.post(address, form | {"v:thal": "normal", "save": ""})
    later, earlier = Assessment.objects.all()
    assert later.predicted < earlier.predicted and earlier.inputs["thal"] is None
    page = words(clinician.get(f"/assessments/{earlier.pk}/"))
    assert "Reproduced just now" in page and "There is a later assessment" in page
    earlier.prediction["risk"] += 0.001
    assert reproduces(later) and not reproduces(earlier)


def test_two_clinicians_results_are_merged_for_review(heart, clinician):
    address = save(clinician, heart, "A1", PATIENT).url
    form = form_with("after", clinician.get(address)) | {"save": ""}
    client_for("expert").post(address, form | {"v:chol": "250"})
    response = clinician.post(address, form | {"v:thal": "normal"})
    assert "Someone else saved" in words(response) and Assessment.objects.count() == 2
    clinician.post(address, form_with("after", response) | {"save": ""})
    inputs = Case.objects.get().latest.inputs
    assert (inputs["chol"], inputs["thal"]) == (250, "normal")


def test_a_reference_is_one_patient_and_stays_text(heart, clinician):
    save(clinician, heart, "<b>Ab1</b>", PATIENT)
    assert "already saved" in words(save(clinician, heart, " <b>aB1</b>", PATIENT | {"age": "40"}))
    assert Assessment.objects.count() == 1
    found = clinician.post("/patients/", {"search": "AB1"})
    assert b"&lt;b&gt;Ab1" in found.content and b"<b>" not in found.content
    assert "No patient matches" in words(clinician.post("/patients/", {"search": "%"}))


def test_the_list_pages_through_everyone(heart, clinician, monkeypatch):
    monkeypatch.setattr("workup.web.views.common.PAGE", 2)
    for index in range(3):
        save(clinician, heart, f"P{index}", PATIENT)
    first = clinician.get("/patients/").context
    second = clinician.post("/patients/", {"before": first["older"]}).context
    assert [row["reference"] for row in first["rows"] + second["rows"]] == ["P2", "P1", "P0"]


def test_a_result_is_never_saved_under_a_model_that_was_not_seen(heart, clinician):
    form = form_with("after", clinician.get(f"/diagnose/{heart.pk}/")) | typed(PATIENT)
    second = heart.versions.create(number=2, file_id=heart.live.file_id)
    versions.make_live(heart, second, heart.live_id, None)
    assert "live model has changed" in words(clinician.post(f"/diagnose/{heart.pk}/result/", form))
    response = clinician.post(f"/diagnose/{heart.pk}/", form | {"reference": "A1", "save": ""})
    assert "Another model has gone live" in words(response) and not Case.objects.exists()
    clinician.post(f"/diagnose/{heart.pk}/", form_with("after", response) | {"save": ""})
    assert Assessment.objects.get().version == second


def test_confirming_closes_the_record_until_it_is_withdrawn(heart, clinician):
    address = save(clinician, heart, "A1", PATIENT).url
    form = form_with("after", clinician.get(address)) | {"save": "", "v:chol": "250"}
    for answer in ("maybe", "1", "0"):
        clinician.post(f"{address}diagnosis/", {"answer": answer})
    assert Case.objects.get().outcome == "1"
    assert "has been closed" in words(clinician.post(address, form, follow=True))
    clinician.post(f"{address}diagnosis/", {"withdraw": ""})
    clinician.post(address, form)
    assert Assessment.objects.count() == 2


@pytest.mark.parametrize(("name", "answer"), [("liver", "3"), ("progression", "151,5")])
def test_grades_and_quantities(expert, name, answer):
    study = add_example(name, None)
    jobs.order_fit(study, None, QUICK, approve=True)
    work()
    study.refresh_from_db()
    model = model_of(study.live)
    patient = {v.name: v.levels[0] if v.levels else f"{sum(v.seen) / 2:.1f}" for v in model.variables[:-1]}
    said, page = model.predict(patient).row(0, named=True), words(preview(expert, study, patient))
    if name == "liver":
        assert all(f"{level} {risk(said[f'p_{level}'])}" in page for level in "1234")
    else:
        assert f"{said['estimate']:.0f} 95% of such patients" in page
    expert.post(save(expert, study, "A1", patient).url + "diagnosis/", {"answer": answer})
    overall = expert.get(f"/studies/{study.pk}/learning/").context["overall"]
    assert overall.observed == (151.5 if name == "progression" else Assessment.objects.get().level == "3")


def test_scoring_a_file(heart, clinician):
    table = (
        "age,sex,cp,chol\n58,male,atypical angina,\n,male,atypical angina,250\n58,=1+1,atypical angina,250\n"
    )
    address = f"/diagnose/{heart.pk}/file/"
    response = clinician.post(address, {"file": upload("ward.csv", table), "download": "csv"})
    scored = pl.read_csv(response.getvalue())
    assert scored["risk"].to_list() == [
        pytest.approx(model_of(heart.live).predict(PATIENT)["risk"][0]),
        None,
        None,
    ]
    assert "requires" in scored["refused"][1]
    assert "With no result: 2" in words(clinician.post(address, {"file": upload("ward.csv", table)}))
    assert "none of the model's columns" in words(
        clinician.post(address, {"file": upload("x.csv", "q,z\n1,2")})
    )


def test_a_long_file_comes_back_in_blocks_that_join_up(heart, clinician, monkeypatch):
    def scored(ending):
        file = upload("ward.csv", table)
        return clinician.post(
            f"/diagnose/{heart.pk}/file/", {"file": file, "patient": "id", "download": ending}
        )

    table = "id,age,sex,cp\n" + "".join(
        f"P{age},{age},male,asymptomatic\n" for age in (40, 93, 50, "", 60, 94, 580)
    )
    whole = scored("csv").getvalue()
    monkeypatch.setattr(scoring, "_CELLS", 2 * len(model_of(heart.live).variables))
    parts = list(scored("csv").streaming_content)
    assert len(parts) == 1 + 4
    assert_frame_equal(pl.read_csv(b"".join(parts)), pl.read_csv(whole))
    assert pl.read_csv(whole).select("row", "reference").rows()[::6] == [(2, "P40"), (8, "P580")]
    assert scored("xlsx").getvalue().startswith(b"PK")
    monkeypatch.setattr(scoring, "MOST_IN_A_WORKBOOK", 6)
    assert "Download them as CSV" in words(scored("xlsx"))


def test_erasing_a_patient_leaves_only_who_did_what(heart, clinician, administrator):
    address = save(clinician, heart, "MRN-4471", PATIENT | {"chol": "287"}).url
    clinician.post(f"{address}diagnosis/", {"answer": "1"})
    save(clinician, heart, "MRN-OTHER", PATIENT)
    case = Case.objects.get(reference="MRN-4471")
    printed = f"/assessments/{case.latest_id}/"
    assert "Erase" not in words(clinician.get(printed)) and "Erase" in words(administrator.get(printed))

    listed = words(administrator.post(f"{address}erase/", follow=True))
    assert "is erased" in listed and "MRN-OTHER" in listed and "4471" not in listed
    assert [clinician.get(page).status_code for page in (address, printed)] == [404, 404]
    left = Case._base_manager.filter(pk=case.pk).values().get(), case.assessments.values().get()
    assert {name for record in left for name, value in record.items() if value} == {
        *("id", "study_id", "latest_id", "erased"),
        *("author_id", "created", "case_id", "version_id"),
    }
    assert "erased a patient" in words(administrator.get(f"/audit/?case={case.pk}"))
    learning = administrator.get(f"/studies/{heart.pk}/learning/").context
    assert (learning["overall"].saved, learning["offer"].count) == (1, 0)
    assert save(clinician, heart, "MRN-4471", PATIENT).status_code == 302


def test_extreme_risks_are_not_rounded_to_certainty():
    assert [risk(value) for value in (0.0004, 0.004, 0.0996, 0.996, 0.9996)] == [
        "<0.1%",
        "0.4%",
        "10%",
        "99.6%",
        ">99.9%",
    ]
    assert in_people(0.004) == "About 4 of 1000 people like this"
    assert [number(value) for value in (100.0, 1250.0, 0.5, 0.0)] == ["100", "1250", "0.5", "0"]


@pytest.mark.parametrize(("language", "shown"), [("vi", "= 239,"), ("zh-hans", "名类似的人中约有")])
def test_the_bedside_in_other_languages(heart, clinician, language, shown):
    clinician.post("/language/", {"language": language})
    response = preview(clinician, heart, PATIENT | {"chol": "6,2", "u:chol": "mmol/L"})
    assert shown in words(response) and "Next test" not in words(response)
    assert not re.search(rb'(width|c[xy])="\d+,', response.content)


@pytest.mark.parametrize("locale", ["vi", "zh_Hans"])
def test_every_marked_text_is_translated_and_compiled(locale):
    folder, marked = Path(web.__file__).parent, set()
    for path in (*folder.rglob("*.py"), *folder.rglob("*.html")):
        code = path.read_text(encoding="utf-8")
        code = "\n".join(map(str.strip, templatize(code).splitlines())) if path.suffix == ".html" else code
        marked |= {found[1] for found in extract("python", io.BytesIO(code.encode()))}
    stem = folder / "locale" / locale / "LC_MESSAGES" / "django"
    written, compiled = (
        {one.id: one.string for one in read(io.BytesIO(stem.with_suffix(ending).read_bytes())) if one.id}
        for read, ending in ((read_po, ".po"), (read_mo, ".mo"))
    )
    assert written == compiled and set(compiled) == marked
    for english, other in compiled.items():
        assert sorted(re.findall(r"%\(\w+\)s|%%", english)) == sorted(re.findall(r"%\(\w+\)s|%%", other))
