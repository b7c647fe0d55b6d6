"""A second press, and a form that has outlived its session, without a browser."""

import re

import pytest
from django.contrib.sessions.models import Session
from django.test import Client
from django.utils import timezone

from tests.web.clinic import PATIENT, client_for, example, form_with, save, typed, upload, words
from workup.web.models import Assessment, Case, Person, Study, Token

BROWSER = {"Sec-Fetch-Dest": "document", "Origin": "http://testserver"}


def patient_form(client, study):
    form = form_with("after", client.get(f"/diagnose/{study.pk}/"))
    return form | typed(PATIENT) | {"reference": "A1", "save": ""}


def token_form(client):
    return form_with("role", client.get("/tokens/")) | {"name": "Ward"}


def secret_in(response):
    return re.search(r"workup_\S{43}", words(response))[0]


@pytest.mark.parametrize("first_seen", [False, True])
def test_a_second_save_says_what_the_first_did_once(heart, clinician, first_seen):
    form, address = patient_form(clinician, heart), f"/diagnose/{heart.pk}/"
    clinician.post(address, form, follow=first_seen)
    assert words(clinician.post(address, form, follow=True)).count("Saved.") == 1
    assert Assessment.objects.count() == 1


def test_a_second_press_shows_the_same_secret_which_is_not_stored(clinician):
    form = token_form(clinician)
    secret = secret_in(clinician.post("/tokens/", form))
    assert secret_in(clinician.post("/tokens/", form)) == secret and Token.objects.count() == 1
    assert secret not in str([(row.session_data, row.get_decoded()) for row in Session.objects.all()])
    assert secret_in(clinician.post("/tokens/", token_form(clinician))) != secret


def test_a_secrets_page_opens_only_in_its_own_browser_and_not_for_long(clinician):
    address = clinician.post("/tokens/", token_form(clinician), headers=BROWSER).url
    secret, elsewhere = secret_in(clinician.get(address)), client_for("clinician")
    elsewhere.get("/")
    assert secret not in words(elsewhere.get(address))
    Session.objects.exclude(pk=clinician.session.session_key).update(expire_date=timezone.now())
    assert secret not in words(clinician.get(address))


def test_adding_a_person_twice_gives_one_link_that_works(administrator):
    form = form_with("username", administrator.get("/people/")) | {"username": "ward7"}
    (link,) = {re.search(r"/password/\S+/", words(administrator.post("/people/", form)))[0] for _ in "12"}
    assert Person.objects.filter(username="ward7").count() == 1
    assert "new_password1" in Client().get(link, follow=True).text


def test_an_upload_is_the_same_press_only_with_the_same_file(expert):
    form = form_with("title", expert.get("/studies/")) | {"title": "Twice"}
    lines = example("heart").read_text().splitlines()
    for length in (30, 30, 31):
        expert.post("/studies/", form | {"file": upload("a.csv", "\n".join(lines[:length]))})
    assert Study.objects.filter(title="Twice").count() == 2


def test_a_refused_press_is_tried_afresh(heart, clinician, administrator):
    address = save(clinician, heart, "A1", PATIENT | {"age": "40"}).url
    form = patient_form(clinician, heart)
    assert "already saved" in words(clinician.post(f"/diagnose/{heart.pk}/", form))
    administrator.post(f"{address}erase/")
    assert "Saved." in words(clinician.post(f"/diagnose/{heart.pk}/", form, follow=True))


def test_a_browsers_search_has_an_address_without_the_reference(heart, clinician, administrator):
    record = save(clinician, heart, "MRN-71", PATIENT).url
    save(clinician, heart, "OTHER", PATIENT)
    clinician.get("/patients/")
    address = clinician.post("/patients/", {"search": "MRN-7"}, headers=BROWSER).url
    page = words(clinician.get(address))
    assert "MRN" not in address and "MRN-71" in page and "OTHER" not in page
    administrator.post(f"{record}erase/")
    assert "No patient matches" in words(clinician.get(address))


def test_back_to_an_address_that_only_takes_a_form_leads_to_its_page(heart, clinician):
    record = save(clinician, heart, "A1", PATIENT).url
    assert clinician.get(f"{record}diagnosis/", headers=BROWSER).url == record


def test_without_scripts_a_form_outlives_its_session(heart, clinician):
    clinician.handler.enforce_csrf_checks = True
    form, address = patient_form(clinician, heart), f"/diagnose/{heart.pk}/"
    Session.objects.all().delete()
    form = form_with("reference", clinician.post(address, form, headers=BROWSER))
    clinician.cookies = client_for("clinician").cookies
    form = form_with("reference", clinician.post(address, form, headers=BROWSER))
    assert not Case.objects.exists()
    clinician.post(address, form, headers=BROWSER)
    assert Case.objects.get().latest.inputs["age"] == 58


@pytest.mark.parametrize(
    ("origin", "box"), [("http://elsewhere.invalid", "name"), ("http://testserver", "new_password1")]
)
def test_another_sites_form_and_a_password_are_never_offered_again(clinician, origin, box):
    clinician.handler.enforce_csrf_checks = True
    form = {"csrfmiddlewaretoken": "x" * 64, box: "what was typed"}
    response = clinician.post("/password/", form, headers={"Origin": origin})
    assert response.status_code == 403 and "what was typed" not in response.text
