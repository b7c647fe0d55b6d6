import logging
import re
import subprocess
import sys
import time
from datetime import timedelta

import pytest
from django.contrib.sessions.models import Session
from django.core.management import call_command
from django.db import IntegrityError, transaction
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from tests.web.clinic import PATIENT, client_for, form_with, save, words
from workup.errors import WorkupError
from workup.web import access, urls
from workup.web.logs import Discreet
from workup.web.models import Assessment, Case, Event, KnowledgeVersion, Person
from workup.web.people import first_link
from workup.web.server import checked_address
from workup.web.site import private_folder

# Said again here, so that moving a page to a weaker role in the product fails.
PUBLIC = {"session", "sign-in", "sign-out", "language", "first-start", "set-password"}
CLINICAL = {"home", "password", "diagnose", "preview", "score", "patients", "case", "confirm", "assessment"}
CLINICAL |= {"tokens"}
ADMINISTRATIVE = {"people", "person", "audit", "callers", "input-codes", "erase"}
PASSWORD = "a long and private phrase"


def test_every_address_for_every_role(heart, clinician):
    save(clinician, heart, "A1", PATIENT)
    case = Case.objects.get()
    numbers = {"study_id": heart.pk, "case_id": case.pk, "assessment_id": case.latest_id}
    numbers |= {"version_id": heart.live_id, "person_id": Person.objects.first().pk}
    clients = [Client(), *map(client_for, ("clinician", "expert", "administrator"))]
    pages = [page for page in urls.PAGES if page.name not in PUBLIC]
    assert len(pages) > 30
    pages.sort(key=lambda page: page.name == "erase")
    for page in pages:
        address = reverse(page.name, kwargs={name: numbers[name] for name in page.pattern.converters})
        least = 1 if page.name in CLINICAL else 3 if page.name in ADMINISTRATIVE else 2
        for role, client in enumerate(clients):
            for response in (client.get(address), client.post(address)):
                if not role:
                    assert response.status_code == 302 and response.url.startswith("/sign-in/"), address
                elif role < least:
                    assert response.status_code == 403, (address, role)
                else:
                    allowed = (200, 302, 405) + (404,) * (response.request["REQUEST_METHOD"] == "POST")
                    assert response.status_code in allowed, (address, role)
                    assert "/sign-in/" not in response.get("Location", "")
                assert response["Cache-Control"] == "no-store"
                assert "default-src 'none'" in response["Content-Security-Policy"]


def test_only_documents_may_have_inline_styles_and_they_run_nothing(heart, expert):
    assert "unsafe" not in expert.get("/")["Content-Security-Policy"]
    for address in (f"/models/{heart.live_id}/report/", f"/studies/{heart.pk}/rules/graph.svg"):
        policy = expert.get(address)["Content-Security-Policy"]
        assert "sandbox" in policy and "script-src" not in policy


def test_a_post_without_its_token_saves_nothing(heart, clinician):
    clinician.handler.enforce_csrf_checks = True
    assert save(clinician, heart, "A1", PATIENT).status_code == 403
    assert not Case.objects.exists()


def test_a_new_person_sets_a_password_once_and_guessing_is_throttled(administrator):
    page = administrator.post("/people/", {"username": "ward7", "role": 1})
    link = re.search(r"/password/\S+/", words(page))[0]
    visitor = Client()
    visitor.post(visitor.get(link).url, {"new_password1": PASSWORD, "new_password2": PASSWORD})
    assert "has been used" in words(Client().get(link))

    def sign_in(password):
        return Client().post("/sign-in/", {"username": "ward7", "password": password}).status_code

    assert sign_in(PASSWORD) == 302
    assert [sign_in("a guess") for _ in range(5)] == [200] * 4 + [429]
    assert sign_in(PASSWORD) == 429
    administrator.post(f"/people/{Person.objects.get(username='ward7').pk}/", {"link": ""})
    assert sign_in(PASSWORD) == 302


def test_a_password_typed_as_a_name_stays_out_of_the_audit_log(heart):
    Client().post("/sign-in/", {"username": PASSWORD, "password": "x"})
    assert (Event.objects.first().action, Event.objects.first().detail) == (
        "refused a sign-in",
        "unknown name",
    )


def test_the_first_link_is_dead_once_there_are_people(heart, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(type(Person.objects), "exists", lambda _: False)
        link = first_link()
        assert Client().get(link).status_code == 200
        assert Client().get(link[:-3] + "/").status_code == 404
    form = {"username": "late", "password1": PASSWORD, "password2": PASSWORD}
    assert Client().post(link, form).status_code == 404


def test_sessions_end_when_idle_and_when_old(heart, expert, clinician, monkeypatch):
    expert.get("/")
    assert Session.objects.get(pk=expert.session.session_key).expire_date < timezone.now() + timedelta(
        minutes=31
    )
    soon, now = timezone.now() + timedelta(minutes=5), time.time()
    own = Session.objects.filter(pk=expert.session.session_key)
    own.update(expire_date=soon)
    monkeypatch.setattr(access.time, "time", lambda: now + 120)
    expert.get(f"/studies/{heart.pk}/progress/")
    assert own.get().expire_date == soon
    expert.get("/")
    assert own.get().expire_date > soon
    own.update(expire_date=timezone.now())
    assert expert.get("/").status_code == 302
    assert clinician.get("/").status_code == 200
    monkeypatch.setattr(access.time, "time", lambda: now + 13 * 3600)
    assert clinician.get("/", headers={"HX-Request": "true"})["HX-Redirect"] == "/sign-in/"


def test_barring_a_person_ends_their_session_but_an_administrator_remains(clinician, administrator):
    for name in ("clinician", "administrator"):
        address = f"/people/{Person.objects.get(username=name).pk}/"
        response = administrator.post(
            address, form_with("role", administrator.get(address)) | {"is_active": []}
        )
    assert clinician.get("/").status_code == 302
    assert "only administrator" in words(response)
    assert administrator.get("/people/").status_code == 200


def test_the_log_has_who_saw_and_did_what_and_no_patient_value(heart, clinician, administrator):
    clinician.get(save(clinician, heart, "MRN-4471", PATIENT | {"chol": "287"}).url)
    clinician.post("/patients/", {"search": "MRN-4471"})
    case = Case.objects.get()
    assert [event.action for event in Event.objects.filter(case=case, author__username="clinician")] == [
        "saw a patient",
        "saved an assessment",
    ]
    assert not re.search("4471|287", str(list(Event.objects.values_list("action", "detail"))))
    shown = words(administrator.get(f"/audit/?case={case.pk}"))
    assert "saw a patient" in shown and "clinician searched" in shown and "signed in" not in shown


@pytest.mark.parametrize("table", [Event, Assessment, KnowledgeVersion])
def test_history_cannot_be_rewritten(heart, clinician, table):
    save(clinician, heart, "A1", PATIENT)
    records = table.objects.all()
    for deed in (lambda: records.update(author=None), lambda: records._raw_delete("default")):
        with pytest.raises(IntegrityError, match="append-only"), transaction.atomic():
            deed()


def test_only_erasing_gets_past_the_guard_on_an_assessment(heart, clinician):
    save(clinician, heart, "A1", PATIENT)
    blank = {"entries": {}, "inputs": {}, "prediction": None, "predicted": None, "level": ""}
    for more in ({"author": None}, {"created": timezone.now()}, {"predicted": 0.5}, {"inputs": {"age": 1}}):
        with pytest.raises(IntegrityError, match="append-only"), transaction.atomic():
            Assessment.objects.update(**blank | more)
    assert Assessment.objects.update(**blank) == 1


def test_the_fault_log_gives_the_place_and_not_the_value():
    cell = "7" * 5 + " mg"
    try:
        float(cell)
    except ValueError:
        line = Discreet().format(logging.LogRecord("x", 40, "", 1, "Failed: %s", (cell,), sys.exc_info()))
    assert "ValueError" in line and "test_access.py" in line and cell not in line


@pytest.mark.parametrize(
    "address", ["", "http://w.example", "https://w.example/app", "https://", "https://w:x"]
)
def test_other_machines_are_served_only_under_https(address):
    with pytest.raises(WorkupError, match="public-url"):
        checked_address("192.0.2.7", address)
    assert checked_address("192.0.2.7", "https://W.example:443/") == "https://w.example"


def test_a_folder_of_other_files_is_not_taken_over(tmp_path):
    (tmp_path / "thesis.docx").touch()
    with pytest.raises(WorkupError, match="holds other files"):
        private_folder(tmp_path)


def test_the_migrations_match_the_models(heart):
    call_command("makemigrations", "web", check=True, dry_run=True, verbosity=0)


def test_help_loads_no_server():
    code = "import sys, workup.cli.main; print(*{'django', 'numpy', 'polars'} & set(sys.modules), end='')"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout == b""
