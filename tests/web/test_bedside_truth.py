"""The clinician's screens say only what is so, also when two people share a patient."""

import pytest

from tests.web.clinic import PATIENT, client_for, form_with, preview, save, words
from workup.model.next_tests import NextTest, could_matter
from workup.web.models import Assessment, Case
from workup.web.storage import model_of


def opened(client, address):
    return form_with("after", client.get(address)) | {"save": ""}


@pytest.mark.parametrize("values", [{}, {"age": "58", "sex": "male", "chol": "250"}])
def test_a_form_without_a_result_is_not_saved(heart, clinician, values):
    response = save(clinician, heart, "A1", values)
    assert "Nothing was saved" in words(response) and not Case.objects.exists()
    assert form_with("after", response)["v:chol"] == values.get("chol", "")


def test_the_same_values_are_not_saved_again(heart, clinician):
    address = save(clinician, heart, "A1", PATIENT).url
    assert save(clinician, heart, "a1", PATIENT).url == address
    page = words(clinician.post(address, opened(clinician, address), follow=True))
    assert "saved already" in page and Assessment.objects.count() == 1
    clinician.post(address, opened(clinician, address) | {"unavailable": "thallium"})
    assert Assessment.objects.count() == 2


def test_a_result_that_came_after_all_is_not_printed_as_unavailable(heart, clinician):
    address = save(clinician, heart, "A1", PATIENT).url
    done = {"unavailable": ["fluoroscopy", "thallium"], "v:ca": "2", "v:thalach": "120"}
    clinician.post(address, opened(clinician, address) | done)
    latest = Case.objects.get().latest
    page = words(clinician.get(f"/assessments/{latest.pk}/"))
    assert latest.unavailable == ["thallium"]
    assert page.count("Not available") == 1 and "Thallium scan Not available" in page


def test_two_peoples_changes_are_merged_and_a_clash_is_shown(heart, clinician):
    address = save(clinician, heart, "A1", PATIENT | {"trestbps": "150"}).url
    mine, expert = opened(clinician, address), client_for("expert")
    theirs = {"v:chol": "250", "v:trestbps": "", "v:age": "59", "unavailable": "thallium"}
    expert.post(address, opened(expert, address) | theirs)
    response = clinician.post(address, mine | {"v:chol": "290", "v:age": "59.0", "unavailable": "treadmill"})
    page = words(response)
    assert "last by expert" in page and "150 mmHg → Not known Now in the form" in page
    assert "250 mg/dL Saving again replaces it with yours: 290" in page and page.count("Saving again") == 1
    assert Case.objects.get().latest.inputs["chol"] == 250
    clinician.post(address, form_with("after", response) | {"save": ""})
    latest = Case.objects.get().latest
    assert [latest.inputs[name] for name in ("chol", "trestbps", "age")] == [290, None, 59]
    assert set(latest.unavailable) == {"thallium", "treadmill"}


def test_values_sent_to_a_closed_record_stay_in_the_form(heart, clinician):
    address = save(clinician, heart, "A1", PATIENT).url
    form = opened(clinician, address) | {"v:chol": "250"}
    client_for("expert").post(f"{address}diagnosis/", {"answer": "1"})
    response = clinician.post(address, form)
    assert "has been closed" in words(response) and form_with("after", response)["v:chol"] == "250"


def test_an_older_page_neither_replaces_nor_withdraws_anothers_diagnosis(heart, clinician, expert):
    address = save(clinician, heart, "A1", PATIENT).url + "diagnosis/"
    clinician.post(address, {"answer": "0"})
    seen = Case.objects.get().confirmed.isoformat()
    assert seen in clinician.get(f"/assessments/{Case.objects.get().latest_id}/").text
    expert.post(address, {"withdraw": seen})
    expert.post(address, {"answer": "1"})
    for press in ({"answer": "0"}, {"withdraw": seen}):
        assert "expert has recorded “Yes”" in words(clinician.post(address, press, follow=True))
    assert Case.objects.get().outcome == "1"


@pytest.mark.parametrize(
    ("low", "high", "levels", "thresholds", "matters"),
    [
        (0.94, 0.95, 2, [0.5], False),
        (0.94, 0.95, 2, [], False),
        (0.94, 0.95, 2, [0.5, 0.945], True),
        (0.70, 0.95, 2, [0.5], True),
        (0.005, 0.025, 2, [], True),
        (0.38, 0.39, 4, [], False),
        (150, 153, 0, [], False),
        (150, 153, 0, [152], True),
        (130, 170, 0, [], True),
    ],
)
def test_which_tests_could_matter(low, high, levels, thresholds, matters):
    assert could_matter(NextTest("a", ("a",), 1, 1e-4, low, high), levels, thresholds, 200) is matters


def test_a_cheap_test_that_moves_nothing_gives_way_to_one_that_does(heart, clinician, monkeypatch):
    ranked = [NextTest(name, (name,), 1, 0, 0.94, 0.95) for name in ("trestbps", "chol", "fbs")]
    ranked.append(NextTest("fluoroscopy", ("ca",), 100, 0.1, 0.45, 0.98))
    monkeypatch.setattr(type(model_of(heart.live)), "next_tests", lambda *_, **__: ranked)
    page = words(preview(clinician, heart, PATIENT))
    assert "between 45% and 98%" in page and "between 94% and 95%" not in page
