"""What a page says when its model, its patient or its secret has gone since it was opened."""

import pytest

from tests.web.clinic import PATIENT, QUICK, form_with, save, typed, words, work
from tests.web.test_presses import BROWSER, token_form
from tests.web.test_studies import box, revise
from workup.web import people, versions
from workup.web.models import Assessment, Case, Person, Token


def opened(client, study, is_saved):
    """The address of a patient's form, and what pressing Save sends from it."""
    values = PATIENT | {"chol": "200", "trestbps": "130"}
    address = save(client, study, "A1", values).url if is_saved else f"/diagnose/{study.pk}/"
    form = form_with("after", client.get(address)) | typed(values | {"chol": "287"})
    return address, form | {"reference": "A1", "save": ""}


def test_values_that_a_new_model_does_not_take_are_named(heart, clinician, expert):
    address, form = opened(clinician, heart, True)
    revise(expert, f"/studies/{heart.pk}/", {box(name, "role"): "ignore" for name in ("chol", "trestbps")})
    expert.post(f"/studies/{heart.pk}/fit/", QUICK)
    work()
    versions.make_live(heart, heart.versions.first(), heart.live_id, None)
    page = clinician.post(address, form)
    assert [field.text for field in page.context["not_taken"]] == ["287"]
    assert "287" in words(page).partition("will not be saved")[2] and "values are kept" not in words(page)


@pytest.mark.parametrize("is_saved", [True, False])
def test_typing_outlasts_a_model_taken_out_of_use(heart, clinician, is_saved):
    (address, form), live = opened(clinician, heart, is_saved), heart.live
    versions.make_live(heart, None, live.pk, None)
    assert "taken out of use" in words(clinician.post(f"/diagnose/{heart.pk}/result/", form))
    page = clinician.post(address, form)
    assert "taken out of use, so nothing was saved" in words(page) and 'id="figure"' not in page.text
    assert "Reasons" not in words(page) and Assessment.objects.count() == is_saved
    versions.make_live(heart, live, None, None)
    clinician.post(address, form_with("after", page) | {"save": ""})
    assert Case.objects.get(reference="A1").latest.inputs["chol"] == 287


def test_an_erased_record_says_so(heart, clinician, administrator):
    address, form = opened(clinician, heart, True)
    administrator.post(f"{address}erase/")
    for page in (
        clinician.post(address, form),
        clinician.post(f"{address}diagnosis/", {"answer": "1"}),
        clinician.get(f"/assessments/{form['after']}/"),
    ):
        assert page.status_code == 404 and "record has been erased" in words(page)


@pytest.mark.parametrize("is_barred", [True, False])
def test_a_cancelled_link_is_not_shown_again(administrator, is_barred):
    form = form_with("username", administrator.get("/people/")) | {"username": "ward7"}
    address = administrator.post("/people/", form, headers=BROWSER).url
    assert "It works once" in words(administrator.get(address))
    person = Person.objects.get(username="ward7")
    if is_barred:
        people.change(person.pk, {"is_active": False}, None)
    else:
        people.password_link(person, None)
    for page in (administrator.get(address, follow=True), administrator.post("/people/", form, follow=True)):
        assert "no longer works" in words(page) and "It works once" not in words(page)


def test_a_revoked_token_is_not_shown_again(clinician):
    address = clinician.post("/tokens/", token_form(clinician), headers=BROWSER).url
    clinician.post("/tokens/", {"revoke": Token.objects.get().pk})
    assert "no longer works" in words(clinician.get(address, follow=True))


@pytest.mark.parametrize(("resamples", "reason"), [("0", "Resamples: "), ("7", "being fitted")])
def test_a_refused_fit_keeps_its_options(heart, expert, resamples, reason):
    address = f"/studies/{heart.pk}/fit/"
    expert.post(address, QUICK)
    options = {
        "model": "lda",
        "validation": "bootstrap",
        "resamples": resamples,
        "rules": [],
        "cases": ["on"],
    }
    page = expert.post(address, options, follow=True)
    assert reason in words(page) and options.items() <= form_with("resamples", page).items()
