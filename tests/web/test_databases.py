"""What must hold alike on SQLite and on PostgreSQL."""

from datetime import timedelta

import pytest
from django.db import IntegrityError, connection, transaction
from django.test import Client
from django.utils import timezone

from tests.web.clinic import QUICK
from tests.web.databases import POSTGRES
from workup.errors import WorkupError
from workup.web import jobs, scratch, storage
from workup.web.models import Event, Job, StoredFile, Study
from workup.web.postgres import database_at
from workup.web.site import private_folder


def test_the_tests_run_on_the_database_asked_for():
    assert connection.vendor == ("postgresql" if POSTGRES else "sqlite")


def test_json_comes_back_in_its_order_and_spelling(heart):
    settings = {"severe": 1e22, "mild": -0.0, "a": {"zz": 1.0, "b": "Tiếng Việt \0"}}
    Study.objects.update(settings=settings)
    assert repr(Study.objects.get().settings) == repr(settings)


def test_the_audit_log_cannot_be_emptied(heart):
    connection.check_constraints()
    with pytest.raises(IntegrityError, match="append-only"), transaction.atomic():
        connection.cursor().execute("TRUNCATE web_event CASCADE" if POSTGRES else "DELETE FROM web_event")
    assert Event.objects.exists()


def test_a_nul_character_is_no_fault_of_the_server(clinician):
    assert clinician.post("/patients/", {"search": "a\0b"}).status_code in (200, 400)


def test_health_tells_when_no_worker_takes_a_job(heart):
    probe = Client(headers={"Host": "192.0.2.7"})
    jobs.order_fit(heart, None, QUICK)
    assert probe.get("/health/").json() == {"database": "ok", "jobs": "ok"}
    earlier = timezone.now() - timedelta(minutes=5)
    Job.objects.update(created=earlier, heartbeat=earlier)
    response = probe.get("/health/")
    assert (response.status_code, response.json()["jobs"]) == (200, "stalled")
    assert jobs.claim()
    assert probe.get("/health/").json()["jobs"] == "ok"


def test_the_copy_of_a_table_that_another_server_deleted_is_swept(heart):
    digest = storage.store(b"name\nuploaded by mistake")
    gone, kept = storage.path_of(digest, "wrong.csv"), storage.path_of(heart.data_id, heart.data_name)
    StoredFile.objects.filter(pk=digest).delete()
    scratch.sweep()
    assert kept.exists() and not gone.exists()


@pytest.mark.parametrize(
    ("first", "then", "objection"),
    [("", "postgresql:///w", "holds a SQLite database"), ("postgresql:///w", "", "Set WORKUP_DATABASE_URL")],
)
def test_a_folder_keeps_to_one_kind_of_database(tmp_path, monkeypatch, first, then, objection):
    monkeypatch.setenv("WORKUP_DATABASE_URL", first)
    assert private_folder(tmp_path) == private_folder(tmp_path)
    monkeypatch.setenv("WORKUP_DATABASE_URL", then)
    with pytest.raises(WorkupError, match=objection):
        private_folder(tmp_path)


@pytest.mark.parametrize(
    "url",
    [
        "mysql://w:hunter@db/w",
        "postgresql://w:hunter@db",
        "postgresql://w:hunter%zz@db/w",
        "postgresql://w:hunter%ff@db/w",
        "postgresql://w:a@hunter@db/w",
        "postgresql://w:a/hunter@db/w",
        "postgresql://w:hunter@db/w?colour=red",
    ],
)
def test_a_bad_address_is_refused_without_quoting_it(url):
    with pytest.raises(WorkupError, match="must be like") as refusal:
        database_at(url)
    assert "hunter" not in str(refusal.value)


def test_an_address_keeps_its_password_and_parameters():
    options = database_at("postgresql://w:a%40b%2F@db:6432/w?sslmode=verify-full")["OPTIONS"]
    assert (options["password"], options["port"], options["sslmode"]) == ("a@b/", "6432", "verify-full")
