import csv
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
import schemathesis
from django.core.cache import cache
from django.core.signals import request_finished, request_started
from django.core.wsgi import get_wsgi_application
from django.db import close_old_connections
from django.test import Client
from hypothesis import HealthCheck, given, settings
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance, status_code_conformance
from typer.testing import CliRunner

import workup
from tests.cohorts import patients
from tests.web.clinic import PATIENT, example, heart_rows, words
from tests.web.running import until
from workup.cli.main import app
from workup.web import audit_queue, site, tokens, versions
from workup.web.assessment import Advice
from workup.web.models import Case, Event, Person, Role, Token
from workup.web.rest import routes
from workup.web.rest.answers import result_of
from workup.web.rest.schemas import Wishes
from workup.web.storage import path_of


def program(name="clinician", role=Role.CLINICIAN):
    secret = tokens.issue(Person.objects.get(username=name), "Laboratory", role, None)
    return Client(enforce_csrf_checks=True, headers={"Authorization": f"Bearer {secret}"})


@pytest.fixture
def post(heart):
    client = program()

    def send(call, **body):
        address = call if call.startswith("/") else f"/models/{heart.pk}/{call}"
        return client.post(f"/api/v1{address}", body, "application/json")

    return send


def faults(response, status=422):
    assert response.status_code == status, response.content
    return {error["field"]: error["message"] for error in response.json()["errors"]}


def test_models_are_listed_with_their_inputs(heart):
    (model,) = program().get("/api/v1/models").json()
    inputs = {one["name"]: one for one in model["inputs"]}
    assert [name for name, one in inputs.items() if one["required"]] == ["age", "sex", "cp"]
    assert "mmol/L" in inputs["chol"]["units"] and "male" in inputs["sex"]["levels"]
    assert program().get(f"/api/v1/models/{heart.pk}").json() == model


def test_the_numbers_are_those_of_the_command_line(heart, post, tmp_path):
    model, out = path_of(heart.live.file_id, "model.workup"), tmp_path / "risks.csv"
    assert (
        not CliRunner()
        .invoke(app, ["predict", str(model), str(example("heart")), "--out", str(out)])
        .exit_code
    )
    patients = [{name: text for name, text in row.items() if name != "disease"} for row in heart_rows()]
    rows = post("predict-many", patients=patients).json()["patients"]
    for row, line in zip(rows, csv.DictReader(out.read_text("utf-8-sig").splitlines()), strict=True):
        numbers = row["result"]["numbers"]
        assert numbers == pytest.approx({name: float(line[name]) for name in numbers}, abs=1e-9)


def test_one_patient_gets_converted_units_reasons_and_next_tests(post):
    patient = PATIENT | {"chol": {"value": 6.2, "unit": "mmol/L"}, "fbs": True, "ca": None}
    result = post("predict", patient=patient, reasons=True, next_tests=True).json()["result"]
    assert result["inputs"]["chol"] == pytest.approx(239.75, abs=0.01) and "ca" in result["not_known"]
    reasons, best = result["reasons"], result["next_tests"][0]["name"]
    total = reasons["average"] + reasons["rest"] + sum(one["change"] for one in reasons["changes"])
    assert total == pytest.approx(result["predicted"])
    again = post("predict", patient=patient, next_tests=True, unavailable=[best]).json()["result"]
    assert best not in [test["name"] for test in again["next_tests"]]


@pytest.mark.parametrize(
    "change",
    [
        {"cp": None},
        {"sex": "x"},
        {"chol": 6.2},
        {"chol": {"value": 240, "unit": "stone"}},
        {"chol": [240]},
        {"chol": "2\x0040"},
        {"age": 10**400},
        {"cholesterol": 240},
    ],
)
def test_an_error_names_the_field_and_spares_other_patients(post, change):
    (name,) = change
    assert list(faults(post("predict", patient=PATIENT | change))) == [f"patient.{name}"]
    many = post("predict-many", patients=[PATIENT, PATIENT | change]).json()
    if "patients" in many:
        good, many = many["patients"]
        assert good["result"] and many["result"] is None
    assert [error["field"] for error in many["errors"]] == [f"patients.1.{name}"]


def test_limits_and_malformed_calls(heart, post):
    assert "patients" in faults(post("predict-many", patients=[{}] * 1001))
    assert "patients" in faults(post("predict-many", patients=[PATIENT] * 51, reasons=True))
    assert "unavailable.0" in faults(post("predict", patient=PATIENT, unavailable=["biopsy"]))
    assert "reason" in faults(post("predict", patient=PATIENT, reason=True))
    for body, status in (('{"patient": {"age": NaN}}', 400), ("[" * 9999, 400), (" " * 5_000_001, 413)):
        assert faults(program().post(f"/api/v1/models/{heart.pk}/predict", body, "application/json"), status)
    versions.make_live(heart, None, heart.live_id, None)
    assert "model_id" in faults(post("predict", patient=PATIENT), 404)


def test_saving_adding_and_confirming(post, clinician):
    first = post("assessments", reference="MRN-4471", patient={"age": 58, "chol": 287}).json()
    assert first["result"] is None and first["lacking"] == ["sex", "cp"]
    assert "after" in faults(post("assessments", reference="mrn-4471", patient=PATIENT), 409)
    saved = post("assessments", reference="MRN-4471", patient=PATIENT, after=first["assessment"]).json()
    assert saved["result"]["inputs"]["chol"] == 287
    assert f"{saved['result']['predicted']:.0%}" in words(clinician.get(f"/patients/{saved['case']}/"))
    address = f"/cases/{saved['case']}/outcome"
    assert "outcome" in faults(post(address, outcome="perhaps"))
    assert post(address, outcome=1).json()["outcome"] == Case.objects.get().outcome == "1"
    assert "outcome" in faults(post(address, outcome=0), 409)
    late = post("assessments", reference="MRN-4471", patient={"ca": 3}, after=saved["assessment"])
    assert "closed" in faults(late, 409)["reference"]
    log = list(
        Event.objects.filter(author__username="clinician", case=saved["case"]).values_list("action", "detail")
    )
    assert {"saved an assessment", "confirmed a diagnosis"} <= {action for action, _ in log}
    assert not re.search("4471|287", str(log))


def test_no_answer_without_its_line_in_the_log(post, monkeypatch):
    post("predict", patient=PATIENT)
    line = Event.objects.first()
    assert (line.author.username, line.action) == ("clinician", "asked for a prediction")
    assert f"token {Token.objects.get().pk}" in line.detail
    monkeypatch.setattr(routes, "record", lambda *_: 1 / 0)
    monkeypatch.setattr(Event.objects, "bulk_create", lambda _: 1 / 0)
    for call, more in (("predict", {}), ("assessments", {"reference": "A1"})):
        with pytest.raises(ZeroDivisionError):
            post(call, patient=PATIENT, **more)
    assert not Case.objects.exists()


def test_refused_calls_are_logged_without_what_they_held(post):
    def refusals():
        return list(Event.objects.filter(action="call refused").values_list("author__username", "detail"))

    cache.clear()
    post("predict", patient={"MRN-4471": 287})
    post("/cases/MRN-4471/outcome", outcome=1)
    program().get("/api/v1/audit")
    for _ in range(3):
        assert status_with("guessed") == 401
    second, first = Token.objects.values_list("pk", flat=True)
    assert refusals() == [
        (None, "401 to GET /api/v1/models, unproved, from 127.0.0.1"),
        ("clinician", f"403 to GET /api/v1/audit, token {second}"),
        ("clinician", f"422 to POST /api/v1/cases/<case_id>/outcome, token {first}"),
        ("clinician", f"422 to POST /api/v1/models/<model_id>/predict, token {first}"),
    ]


def test_calls_share_a_write_and_a_failed_one_is_no_acknowledgement(monkeypatch):
    writes = []

    def write(lines):
        writes.append(sorted(line.detail for line in lines))
        if len(writes) == 1:
            raise OSError

    monkeypatch.setattr(Event.objects, "bulk_create", write)
    with ThreadPoolExecutor(3) as pool, audit_queue._turn:
        calls = {name: pool.submit(audit_queue.record_call, None, "asked", 1, name) for name in "abc"}
        until(lambda: len(audit_queue._waiting) == 3)
        assert not any(call.done() for call in calls.values())
    acknowledged = [name for name, call in calls.items() if not call.exception()]
    assert len(acknowledged) == 2 and writes == [["a", "b", "c"], acknowledged]


def test_every_call_for_every_role(heart, administrator):
    clients = [administrator, *(program("administrator", role) for role in Role)]
    for route, calls in routes.api.get_openapi_schema()["paths"].items():
        least = 3 if "audit" in route else 2 if "versions" in route else 1
        address = route.format(model_id=heart.pk, case_id=1)
        for role, client in enumerate(clients):
            for method in calls:
                status = client.generic(method.upper(), address, "{}").status_code
                assert status in ([401] if not role else [403] if role < least else [200, 404, 422]), route


def test_a_token_falls_with_its_person(heart):
    client = program("administrator", Role.ADMINISTRATOR)
    assert client.get("/api/v1/audit").json()[0]["action"] == "made a token"
    Person.objects.update(role=Role.EXPERT)
    assert client.get("/api/v1/audit").status_code == 403
    Person.objects.update(is_active=False)
    assert client.get("/api/v1/models").status_code == 401


def status_with(secret):
    return Client().get("/api/v1/models", headers={"Authorization": f"Bearer {secret}"}).status_code


def test_tokens_are_shown_once_and_revoked_by_their_owner_alone(clinician, expert):
    clinician.post("/tokens/", {"name": "Laboratory", "role": 2})
    assert not Token.objects.exists()
    secret = re.search(
        r"workup_\S{43}", words(clinician.post("/tokens/", {"name": "Laboratory", "role": 1}))
    )[0]
    assert secret[7:] not in str(Token.objects.values().get()) + words(clinician.get("/tokens/"))
    assert "Laboratory" not in words(expert.get("/tokens/"))
    for client, status in ((expert, 200), (clinician, 401)):
        client.post("/tokens/", {"revoke": Token.objects.get().pk})
        assert status_with(secret) == status


def test_tokens_from_the_command_line(heart, monkeypatch, tmp_path):
    monkeypatch.setattr(site, "open_site", lambda _: None)  # It is open already.
    (tmp_path / site.DATABASE).touch()

    def token(*arguments):
        return CliRunner().invoke(app, ["token", *arguments, "--data", str(tmp_path)])

    assert "role" in str(token("create", "clinician", "--name", "Ward", "--role", "expert").exception)
    secret = token("create", "expert", "--name", "Ward").stdout.strip()
    assert status_with(secret) == 200
    token("revoke", token("list").stdout.split()[0])
    assert status_with(secret) == 401


def test_the_docs_are_private_and_load_nothing_from_elsewhere(clinician):
    for address in ("/api/v1/docs", "/api/v1/openapi.json"):
        assert Client().get(address).url.startswith("/sign-in/")
        assert clinician.get(address).status_code == program().get(address).status_code == 200
    loaded = re.findall(r'(?:src|href)="([^"]+)"', clinician.get("/api/v1/docs").text)
    assert len(loaded) > 2 and all(clinician.head(one).status_code == 200 for one in loaded)
    assert all(one.startswith("/static/") for one in loaded)


@pytest.fixture
def application(post):
    """As Django's own test client does, keep the connection that holds the test's transaction."""
    post("assessments", reference="A1", patient=PATIENT)
    for signal in (request_started, request_finished):
        signal.disconnect(close_old_connections)
    yield get_wsgi_application()
    for signal in (request_started, request_finished):
        signal.connect(close_old_connections)


def test_schemathesis_finds_no_server_error(heart, application):
    secret = tokens.issue(Person.objects.get(username="administrator"), "Fuzzer", Role.ADMINISTRATOR, None)
    headers, seen = {"Authorization": f"Bearer {secret}"}, set()
    schema = schemathesis.openapi.from_wsgi("/api/v1/openapi.json", application, headers=headers)
    checks = [not_a_server_error, status_code_conformance, response_schema_conformance]
    real = {"model_id": heart.pk, "case_id": Case.objects.get().pk}

    def attempt(case):
        seen.add(case.call_and_validate(headers=headers, checks=checks).status_code)
        # Made-up numbers stop at "not found", so try the same on records that exist.
        case.path_parameters = {name: real[name] for name in case.path_parameters or ()}
        seen.add(case.call_and_validate(headers=headers, checks=checks).status_code)

    for found in schema.get_all_operations():
        for mode in schemathesis.GenerationMode:
            operation = found.ok()
            if mode.is_positive or operation.body:
                brief = settings(max_examples=12, suppress_health_check=list(HealthCheck))
                brief(given(operation.as_strategy(mode))(lambda case: attempt(case)))()
    assert {200, 201, 404, 422} <= seen


def test_a_code_from_training_is_not_passed_over_in_silence():
    table, flags = patients()
    model = workup.fit(table, **flags, missing="age=99", model="regression", validation="none").model
    result = result_of(Advice(model, {"age": ("99", ""), "marker": ("0", "")}), Wishes())
    assert "age" in result.not_known and 'age: 99 is not used, since it meant "not known"' in result.warning
