import hmac
import json
import socket
import time
from dataclasses import replace

import jsonschema
import numpy as np
import polars as pl
import pytest
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from django.test import Client
from hypothesis import HealthCheck, given
from hypothesis import settings as effort
from hypothesis import strategies as st
from jwt.algorithms import ECAlgorithm, RSAAlgorithm
from jwt.utils import base64url_encode

from tests.web.clinic import PATIENT, example, form_with, words
from tests.web.record_system import (
    ISSUER,
    KEY,
    PAIN,
    PUBLIC,
    amount,
    coded,
    observation,
    patient_view,
    signed,
)
from workup import api
from workup.web import versions
from workup.web.hooks import routes
from workup.web.hooks.sources import sources_of, usual
from workup.web.models import Caller, Event, InputCodes
from workup.web.storage import model_of

SERVICES = "http://testserver/cds-services"
CHOLESTEROL = "2093-3"


def register(administrator, *keys, **more):
    form = {"name": "Records", "issuer": ISSUER, "keys": json.dumps({"keys": keys})}
    return administrator.post("/hooks/", form | more)


def discover(token):
    return Client().get(SERVICES, headers={"Authorization": f"Bearer {token}"})


@pytest.fixture
def call(heart, administrator):
    register(administrator, PUBLIC)
    InputCodes.objects.create(study=heart, column="cp", codes=[PAIN], days=7)

    def send(body, study=heart):
        address = f"{SERVICES}/model-{study.pk}"
        headers = {"Authorization": f"Bearer {signed(address)}", "Accept-Language": "vi"}
        return Client(enforce_csrf_checks=True).post(address, body, "application/json", headers=headers)

    return send


def filled(value):
    if isinstance(value, dict | list):
        return bool(value) and all(map(filled, value.values() if isinstance(value, dict) else value))
    return value not in (None, "")


def card_of(response):
    """Every card in these tests is held to the rules of CDS Hooks 2.0."""
    assert response.status_code == 200, response.content
    (card,) = response.json()["cards"]
    assert filled(card) and len(card["summary"]) < 140 and card["source"]["label"]
    assert card["indicator"] in ("info", "warning", "critical")
    for suggestion in card.get("suggestions", ()):
        assert suggestion["label"] and card["selectionBehavior"] in ("any", "at-most-one")
        assert all(one["type"] == "create" and one["description"] for one in suggestion["actions"])
    return card


def filed(card):
    return card["suggestions"][0]["actions"][0]["resource"]


def assert_risk(card, study, **values):
    risk = model_of(study.live).predict(PATIENT | values)["risk"][0]
    assert filed(card)["prediction"][0]["probabilityDecimal"] == pytest.approx(100 * risk, rel=1e-5)
    assert f"{risk:.0%}" in card["summary"]


def test_discovery_asks_only_for_what_the_study_measured(heart, call):
    (service,) = discover(signed(SERVICES)).json()["services"]
    assert filled(service) and (service["hook"], service["id"]) == ("patient-view", f"model-{heart.pk}")
    queries = str(service["prefetch"])
    assert all(code in queries for code in (CHOLESTEROL, "85354-9", PAIN, "Patient/{{context.patientId}}"))
    assert "8867-4" not in queries  # The pulse at rest is not the study's peak heart rate.
    chol = next(one for one in model_of(heart.live).variables if one.name == "chol")
    for label in ("Fasting cholesterol", "Cholesterol after treatment"):
        assert not usual(chol.model_copy(update={"label": label})).codes


def test_the_latest_final_results_give_the_models_own_risk(heart, call, monkeypatch):
    parts = [{"code": coded(code), **amount(mm, "mm[Hg]")} for code, mm in (("8462-4", 90), ("8480-6", 150))]
    pressure, latest = (
        observation("85354-9", component=parts),
        observation("14647-2", 5, **amount(6.2, "mmol/l")),
    )
    body = patient_view(
        observation(CHOLESTEROL, 30, **amount(180, "mg/dL")),
        latest,
        observation(CHOLESTEROL, 2, status="preliminary", **amount(400, "mg/dL")),
        observation("8867-4", **amount(72, "/min")),
        pressure,
    )
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("It fetched something."))
    card = card_of(call(body | {"fhirServer": "https://fhir.example"}))
    assert_risk(card, heart, trestbps=150, chol=6.2 / 0.02586)
    assert all(
        text in card["detail"] for text in ("**Next test**", "**Missing**", "239.8 mg/dL (from 6.2 mmol/L")
    )
    assert {f"Observation/{one['id']}" for one in (pressure, latest)} < {
        b["reference"] for b in filed(card)["basis"]
    }
    line = Event.objects.first()
    assert (
        body["hookInstance"] in line.detail
        and "Practitioner/7" in line.detail
        and "p-4471" not in line.detail
    )


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (amount(240, "[stone_av]"), "unknown unit"),
        (amount(2.4, "G/L"), "unknown unit"),
        ({"valueQuantity": {"value": 240, "unit": "mg"}}, "unknown unit"),
        ({"valueQuantity": {"value": 240}}, "no unit"),
        ({"valueQuantity": amount(240, "mg/dL")["valueQuantity"] | {"unit": "mmol/L"}}, "but written as"),
        (amount(240, "mg/dL", comparator=["<"]), "could not be read"),
        (amount(True, "mg/dL"), "could not be read"),
        (amount(240, "mmol/L"), "240 mmol/L does not look possible"),
        ({"valueQuantity": None, "valueString": "haemolysed"}, "no number"),
        ({"effectiveDateTime": "03/01/2027"}, "no date"),
        ({"effectiveDateTime": 20270103}, "no date"),
        ({"valueQuantity": None}, "no number"),
        ({"effectiveDateTime": "2999"}, "in the future"),
        ({"effectiveDateTime": None}, "no date"),
        ({"modifierExtension": [{"url": "urn:example:doubt"}]}, "changes its meaning"),
        ({"effectiveDateTime": observation("", 9)["effectiveDateTime"]}, "disagree"),
    ],
)
def test_a_doubtful_result_is_not_used_nor_is_an_older_one(heart, call, change, reason):
    older, latest = (
        observation(CHOLESTEROL, days, **amount(mg, "mg/dL")) for days, mg in ((9, 350), (1, 240))
    )
    card = card_of(call(patient_view(older, latest | change)))
    assert reason in card["detail"].partition("**Not used**")[2].partition("**")[0]
    assert "not used: Total cholesterol" in card["summary"]
    assert_risk(card, heart)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"days": 92}, "stale"),
        ({"status": "entered-in-error"}, "no result is final"),
        ({"subject": {"reference": "Patient/other-p-4471"}}, "not marked as this patient's"),
    ],
)
def test_a_stale_or_strange_result_is_not_used(heart, call, change, reason):
    card = card_of(call(patient_view(observation(CHOLESTEROL, **amount(350, "mg/dL"), **change))))
    assert reason in card["detail"]
    assert_risk(card, heart)


def test_no_figure_without_the_required_inputs(call):
    for change in (
        {"gender": "other"},
        {"birthDate": None},
        {"birthDate": "2999-01-01"},
        {"birthDate": "1960-02-30"},
    ):
        card = card_of(call(patient_view(**change)))
        assert "suggestions" not in card and "%" not in card["summary"] and "Needed first" in card["detail"]
    assert call(patient_view(deceasedBoolean=True)).json() == {"cards": []}
    assert call(patient_view(id="other")).json()["errors"][0]["field"] == "prefetch.patient.id"
    body = patient_view()
    results = {"results": body["prefetch"]["results"]}
    for prefetch in (None, results, results | {"patient": {"resourceType": "OperationOutcome"}}):
        assert call(body | {"prefetch": prefetch}).status_code == 412
    assert "none in the record" in card_of(call(body | {"prefetch": results | {"patient": None}}))["detail"]


def test_labels_stay_text_and_summaries_short(heart, call, monkeypatch):
    live = routes.live(heart.pk)
    model, label = live.model, "![x](https://a.example) <img> " * 9
    variables = tuple(
        one.model_copy(update={"label": label}) if one.name == "ca" else one for one in model.variables
    )
    model = replace(model, variables=variables, outcome=model.outcome.model_copy(update={"label": label}))
    monkeypatch.setattr(routes, "live", lambda _: live._replace(model=model))
    card = card_of(call(patient_view()))
    assert r"\!\[x\](https\://a.example) \<img\>" in card["detail"] and "95% interval" in card["summary"]


@pytest.mark.parametrize(("name", "count"), [("heart", 1), ("liver", 4), ("progression", 0)])
def test_what_is_filed_passes_the_fhir_schema(heart, call, shared, tmp_path, name, count):
    study = heart
    if name != "heart":
        model = api.fit(
            str(example(name).with_name("study.toml")), model="regression", validation="holdout"
        ).model
        replace(model, use=replace(model.use, required=())).save(tmp_path / "model.workup")
        study = versions.register_named(tmp_path / "model.workup").study
    resource = filed(card_of(call(patient_view(), study)))
    schema = json.loads((shared / "facts/examples/fhir-r4-subset.schema.json").read_text())
    jsonschema.Draft6Validator(schema).validate(resource)
    assert not jsonschema.Draft6Validator(schema).is_valid(resource | {"risk": 1})
    # The schema checks neither required values nor ranges.
    assert resource["status"] == "final" and all("whenPeriod" in one for one in resource["prediction"])
    shares = [one["probabilityDecimal"] for one in resource["prediction"] if "probabilityDecimal" in one]
    assert len(shares) == count and (count < 2 or sum(shares) == pytest.approx(100, abs=0.01))


def test_the_standards_own_observation_is_read(call, shared):
    pressure = json.loads(
        (shared / "facts/examples/fhir-r4-observation-example-bloodpressure.json").read_text()
    )
    here = {name: observation("")[name] for name in ("subject", "effectiveDateTime")}
    assert "Resting systolic pressure: 107 mmHg" in card_of(call(patient_view(pressure | here)))["detail"]


def test_no_malformed_resource_fails_the_call(call):
    leaves = (
        st.none()
        | st.booleans()
        | st.integers()
        | st.floats(allow_nan=False, allow_infinity=False)
        | st.text()
    )
    anything = leaves | st.sampled_from(["0001-01-01T00:00:00+14:00", "9999", "0000", [], {}, [None]])

    def places(node):
        for key in node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
            yield node, key
            yield from places(node[key])

    @effort(max_examples=60, suppress_health_check=list(HealthCheck))
    @given(st.integers(0, 10**6), anything)
    def attempt(place, value):
        body = patient_view(observation(CHOLESTEROL, **amount(240, "mg/dL")))
        node, key = (found := list(places(body)))[place % len(found)]
        node[key] = value
        refusable = node is body or node is body["context"] or key == "id"
        assert call(body).status_code in ((200, 400, 412, 422) if refusable else (200, 412))

    attempt()


def cholesterol(mg, days=1, **more):
    return observation(CHOLESTEROL, days, **amount(mg, "mg/dL")) | more


def issue(severity, code):
    return {"resourceType": "OperationOutcome", "issue": [{"severity": severity, "code": code}]}


def bundle(*resources, total=None, **links):
    return {
        "resourceType": "Bundle",
        "total": total,
        "link": [{"relation": relation, "url": url} for relation, url in links.items()],
        "entry": [{"resource": one} for one in resources],
    }


def answering(study, column, answer):
    """A call with this answer to the search for one input."""
    body = patient_view()
    (source,) = [one for one in sources_of(study.pk, model_of(study.live)) if one.variable.name == column]
    body["prefetch"][source.key] = answer
    return body


PAGE, SORTED = "https://records.example/page", "https://records.example/Observation?code=x&_sort=-date"
FALLING = [cholesterol(350 - days, days + 1) for days in range(5)]
INCOMPLETE, UNUSED = "record incomplete: Total cholesterol", "not used: Total cholesterol"
ANSWERS = {
    "an old value on page 1 of 2": (bundle(cholesterol(350, 60), next=PAGE), None, UNUSED),
    "fewer than the total": (bundle(cholesterol(350, 60), total=2), None, UNUSED),
    "the oldest first": (bundle(*FALLING[::-1], next=PAGE, self=SORTED), None, UNUSED),
    "page 2": (bundle(*FALLING, previous=PAGE), None, UNUSED),
    "said to be sorted": (bundle(FALLING[0], next=PAGE, self=SORTED), 350, ""),
    "plainly sorted": (bundle(*FALLING, next=PAGE), 350, ""),
    "perhaps sorted": (bundle(*FALLING[:2], next=PAGE), 350, INCOMPLETE),
    "an empty page": (bundle(next=PAGE), None, INCOMPLETE),
    "empty, with a warning": (bundle(issue("warning", "not-found"), total=0), None, ""),
    "results with a remark": (bundle(issue("information", "processing"), FALLING[0], total=1), 350, ""),
    "results with an error": (bundle(FALLING[0], issue("error", "processing")), 350, INCOMPLETE),
    "results cut short": (bundle(FALLING[0], issue("warning", "too-costly")), 350, INCOMPLETE),
    "an error in their place": (issue("fatal", "exception"), None, INCOMPLETE),
    "no resource": ("Gateway Timeout", None, INCOMPLETE),
    "a result with no code": (bundle(FALLING[0], cholesterol(200, code=7)), 350, INCOMPLETE),
    "a code with no system": (
        bundle(FALLING[1], cholesterol(200, code={"coding": [{"code": CHOLESTEROL}]})),
        349,
        INCOMPLETE,
    ),
    "a malformed older result": (bundle(FALLING[0], cholesterol(200, 9, valueQuantity=[])), 350, ""),
    "another test's odd time": (bundle(FALLING[0], observation("718-7", effectiveDateTime="?")), 350, ""),
    "undated, but issued earlier": (
        bundle(FALLING[0], cholesterol(200, effectiveDateTime=None, issued="2020-01-01T00:00:00Z")),
        350,
        "",
    ),
    "a time with no zone": (
        bundle(FALLING[2], cholesterol(200, effectiveDateTime=FALLING[0]["effectiveDateTime"][:16])),
        200,
        "",
    ),
    "one sample in two units": (
        bundle(observation("14647-2", **amount(9.1, "mmol/L")), FALLING[0]),
        350,
        "",
    ),
    "a unit in words": (bundle(cholesterol(0, valueQuantity={"value": 350, "unit": "mg/dl"})), 350, ""),
    "a limit": (
        bundle(cholesterol(0, **amount(350, "mg/dL", comparator=">"))),
        350,
        "limit: Total cholesterol",
    ),
    "a limit in words": (bundle(observation(CHOLESTEROL, valueString="≥350 mg/dL")), 350, "limit: Total"),
    "a newer preliminary result": (
        bundle(cholesterol(350, 9), cholesterol(200, status="preliminary")),
        350,
        "newer preliminary result: Total cholesterol",
    ),
    "an older preliminary result": (bundle(FALLING[0], cholesterol(200, 9, status="preliminary")), 350, ""),
    "a newer one of no one": (bundle(cholesterol(350, 9), cholesterol(200, subject=None)), 350, "not used"),
    "a newer one withdrawn": (
        bundle(cholesterol(350, 9), cholesterol(9, status="entered-in-error")),
        350,
        "",
    ),
}


@pytest.mark.parametrize("kind", ANSWERS)
def test_the_first_line_says_what_the_search_leaves_in_doubt(heart, call, kind):
    answer, used, said = ANSWERS[kind]
    card = card_of(call(answering(heart, "chol", answer)))
    assert_risk(card, heart, chol=used)
    assert said in card["summary"] and (";" in card["summary"]) == bool(said)
    assert ("cholesterol:" in str(filed(card)["note"])) == bool(said)


def test_only_a_failed_search_for_a_required_input_is_refused(heart, call):
    for answer, status in (
        (bundle(issue("warning", "not-found")), 200),
        (issue("information", "not-found"), 200),
        (bundle(issue("error", "timeout")), 412),
        (issue("warning", "processing"), 412),
    ):
        body = answering(heart, "cp", answer)
        del body["prefetch"]["results"]
        response = call(body)
        assert response.status_code == status and b"suggestions" not in response.content


def test_long_ids_are_taken(heart, call):
    name = "e" + "Xy3.-" * 13
    body = json.loads(json.dumps(patient_view(cholesterol(350, id=name))).replace("p-4471", name))
    body["context"] |= {"userId": f"https://records.example/Practitioner/{name}", "encounterId": name}
    card = card_of(call(body))
    assert_risk(card, heart, chol=350)
    assert {"reference": f"Observation/{name}"} in filed(card)["basis"]
    assert f"Practitioner/{name}" in Event.objects.first().detail


LABORATORY = {
    "Bilirubin (mg/dL)": (0.3, 3, "1975-2"),
    "Magnesium (mmol/L)": (0.5, 1.3, "2601-3"),
    "eGFR (mL/min/1.73m2)": (15, 120, "98979-8"),
    "Glucose (fasting) (mg/dL)": (70, 200, "1558-6"),
    "PSA (ng/mL)": (1, 40, "2857-1"),
    "GCS": (3, 15, "9269-2"),
}
BILIRUBIN, MAGNESIUM, EGFR, GLUCOSE, PSA, GCS = LABORATORY


@pytest.fixture(scope="module")
def laboratory_file(tmp_path_factory):
    random, folder = np.random.default_rng(0), tmp_path_factory.mktemp("laboratory")
    columns = {name: random.uniform(low, high, 400).round(2) for name, (low, high, _) in LABORATORY.items()}
    score = sum((values - values.mean()) / values.std() for values in columns.values())
    columns |= {GCS: columns[GCS].round(), "ill": (score / 2 > random.logistic(size=400)).astype(int)}
    pl.DataFrame(columns).write_csv(folder / "patients.csv")
    codes = [f"{PSA}=99.9", f"{GLUCOSE}=99"]
    model = api.fit(
        folder / "patients.csv", outcome="ill", missing=codes, model="regression", validation="none"
    ).model
    model.save(folder / "model.workup")
    return folder / "model.workup"


@pytest.fixture
def laboratory(heart, laboratory_file):
    return versions.register_named(laboratory_file).study


@pytest.mark.parametrize(
    ("column", "sent", "used", "said"),
    [
        (BILIRUBIN, amount(6.5, "mg/dL"), 6.5, "unusual value: Bilirubin"),
        (GLUCOSE, amount(99, "mg/dL"), 99, ""),
        (GLUCOSE, amount(20, "mg/dL"), 20, "unusual value: Glucose"),
        (PSA, amount(99.9, "ng/mL", comparator=">"), 99.9, "taken at its limit: PSA"),
        (MAGNESIUM, amount(1.6, "meq/L"), 0.79990, ""),
        (EGFR, amount(45, "mL/min/{1.73_m2}"), 45, ""),
        (GCS, amount(9, "{score}"), 9, ""),
        (GCS, amount(2, "{score}"), None, "no result, as inputs are missing; not used: GCS"),
        (BILIRUBIN, amount(650, "mg/dL"), None, "not used: Bilirubin"),
        (GLUCOSE, amount(180, "mg/dL") | {"code": coded("2345-7")}, None, "no result"),
    ],
)
def test_a_real_value_is_used_and_nothing_else_gives_a_risk(laboratory, call, column, sent, used, said):
    card = card_of(call(patient_view(observation(LABORATORY[column][2]) | sent), laboratory))
    assert said in card["summary"]
    if used is None:
        assert "%" not in card["summary"] and "suggestions" not in card
    else:
        risk = model_of(laboratory.live).numbers(
            np.array([[used if one == column else np.nan] for one in LABORATORY])
        )
        assert filed(card)["prediction"][0]["probabilityDecimal"] == pytest.approx(100 * risk[0, 0], rel=1e-3)


@pytest.mark.parametrize(
    ("language", "said"),
    [
        ("en", ("not used", "newer preliminary", "record incomplete")),
        ("vi", ("không dùng được", "sơ bộ mới hơn", "hồ sơ chưa đủ")),
        ("zh-hans", ("未采用", "更新的初步结果", "病历不完整")),
    ],
)
def test_a_crowded_first_line_keeps_what_was_passed_over(
    laboratory, call, administrator, monkeypatch, language, said
):
    register(administrator, PUBLIC, language=language)
    live = routes.live(laboratory.pk)
    outcome = live.model.outcome.model_copy(update={"label": "A long illness " * 9})
    monkeypatch.setattr(routes, "live", lambda _: live._replace(model=replace(live.model, outcome=outcome)))
    body = patient_view(
        *(observation(code, **amount(1, "[drp]")) for code in ("1975-2", "2601-3", "98979-8")),
        observation("2857-1", 5, **amount(99.9, "ng/mL", comparator=">")),
        observation("2857-1", status="preliminary", **amount(120, "ng/mL")),
        observation("9269-2", 5, valueInteger=9),
        observation("9269-2", status="unknown", valueInteger=5),
        issue("error", "timeout"),
    )
    card = card_of(call(body, laboratory))
    assert "%" in card["summary"] and all(words in card["summary"] for words in said)
    assert "120 ng/mL" in card["detail"] and ("**Used**" in card["detail"]) == (language == "en")


def signed_with_the_public_key():
    secret = KEY.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)
    start = signed(SERVICES, "s" * 48, "HS384").rpartition(".")[0]
    return f"{start}.{base64url_encode(hmac.digest(secret, start.encode(), 'sha384')).decode()}"


FORGERIES = {
    "expired": lambda: signed(SERVICES, exp=int(time.time()) - 1),
    "everlasting": lambda: signed(SERVICES, exp=int(time.time()) + 7200),
    "endless": lambda: signed(SERVICES, exp=10**30),
    "from the future": lambda: signed(SERVICES, iat=int(time.time()) + 200),
    "unsigned": lambda: signed(SERVICES, None, "none"),
    "HMAC": signed_with_the_public_key,
    "another key": lambda: signed(SERVICES, ec.generate_private_key(ec.SECP384R1())),
    "another endpoint": lambda: signed(f"{SERVICES}/model-1"),
    "another host": lambda: signed("http://other.example/cds-services"),
    "another issuer": lambda: signed(SERVICES, iss="https://other.example"),
    "another tenant": lambda: signed(SERVICES, tenant="other"),
    "another kid": lambda: signed(SERVICES, header={"kid": "second", "jku": "https://other.example/keys"}),
    "another type": lambda: signed(SERVICES, header={"typ": "at+jwt"}),
    "no JWT": lambda: "é.b.c",
    **{
        f"no {name}": lambda name=name: signed(SERVICES, **{name: None})
        for name in ("aud", "exp", "iat", "jti")
    },
}


@pytest.mark.parametrize("kind", FORGERIES)
def test_a_bad_jwt_is_refused(call, kind):
    assert discover(signed(SERVICES)).status_code == 200
    assert discover(FORGERIES[kind]()).status_code == 401


def test_a_jwt_works_once_and_only_while_its_key_is_registered(heart, call, administrator):
    token = signed(SERVICES)
    assert [discover(token).status_code for _ in range(2)] == [200, 401]
    assert (
        administrator.post(f"{SERVICES}/model-{heart.pk}", patient_view(), "application/json").status_code
        == 401
    )
    key = rsa.generate_private_key(65537, 2048)
    register(
        administrator, RSAAlgorithm.to_jwk(key.public_key(), as_dict=True) | {"kid": "second"}, tenant="ward"
    )
    assert "second" in words(administrator.get("/hooks/"))
    administrator.post("/hooks/", {"revoke": Caller.objects.last().pk})
    assert discover(signed(SERVICES)).status_code == 401
    token = signed(["urn:other", SERVICES], key, "RS384", {"kid": "second"}, tenant="ward")
    assert discover(token).status_code == 200


def test_only_sound_public_keys_are_registered(administrator):
    weak = RSAAlgorithm.to_jwk(rsa.generate_private_key(65537, 1024).public_key(), as_dict=True)
    private, secret = ECAlgorithm.to_jwk(KEY, as_dict=True), {"kty": "oct", "k": "c2VjcmV0"}
    for key in (weak, private, secret, PUBLIC | {"alg": "HS256"}, PUBLIC | {"x": 1}, {"kty": []}):
        assert "Key 1" in words(register(administrator, key | {"kid": "first"}))
    assert not Caller.objects.exists()


def test_the_administrator_says_where_an_input_is_kept(heart, call, administrator):
    InputCodes.objects.all().delete()
    assert "codes are set for: Chest pain" in words(administrator.get("/hooks/"))
    assert "suggestions" not in card_of(call(patient_view()))
    address = f"/hooks/{heart.pk}/"
    form = form_with("cp-codes", administrator.get(address))
    assert "Give LOINC codes" in words(administrator.post(address, form | {"cp-codes": "pain"}))
    more = {
        "cp-codes": PAIN,
        "chol-days": 365,
        "ca-codes": "urn:example:ward|ca",
        "exang-codes": "urn:example:ward|ex",
    }
    administrator.post(address, form | more)
    assert InputCodes.objects.count() == 4
    body = patient_view(
        observation(CHOLESTEROL, 300, **amount(350, "mg/dL")),
        observation("urn:example:ward|ca", valueInteger=2),
        observation("urn:example:ward|ex", valueBoolean=False),
    )
    assert_risk(card_of(call(body)), heart, chol=350, ca=2, exang=0)
