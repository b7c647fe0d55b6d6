"""A health record system that calls the CDS Hooks services."""

import time
from datetime import UTC, datetime, timedelta
from uuid import uuid4

import jwt
from cryptography.hazmat.primitives.asymmetric import ec

KEY = ec.generate_private_key(ec.SECP384R1())
PUBLIC = jwt.algorithms.ECAlgorithm.to_jwk(KEY.public_key(), as_dict=True) | {"kid": "first"}
ISSUER = "https://records.example"
PAIN = "urn:example:ward|chest-pain"


def signed(address, key=KEY, algorithm="ES384", header=(), **changes):
    now = int(time.time())
    claims = {"iss": ISSUER, "aud": address, "iat": now, "exp": now + 300, "jti": uuid4().hex} | changes
    claims = {name: value for name, value in claims.items() if value is not None}
    return jwt.encode(claims, key, algorithm, {"kid": "first", **dict(header)})


def coded(code):
    system, _, code = code.rpartition("|")
    return {"coding": [{"system": system or "http://loinc.org", "code": code}]}


def amount(value, unit, **more):
    return {"valueQuantity": {"value": value, "system": "http://unitsofmeasure.org", "code": unit, **more}}


def observation(code, days=1, **more):
    noon = datetime.now(UTC).replace(hour=12, minute=0, second=0, microsecond=0)
    return {
        "resourceType": "Observation",
        "id": uuid4().hex,
        "status": "final",
        "code": coded(code),
        "subject": {"reference": "Patient/p-4471"},
        "effectiveDateTime": (noon - timedelta(days)).isoformat(),
    } | more


def patient_view(*observations, **patient):
    """Of a man of 58 with atypical angina."""
    born = f"{datetime.now(UTC).year - 58}-01-01"
    pain = observation(PAIN, valueCodeableConcept={"text": "Atypical angina"})
    entries = [{"resource": one} for one in (pain, *observations)]
    return {
        "hook": "patient-view",
        "hookInstance": str(uuid4()),
        "context": {"userId": "Practitioner/7", "patientId": "p-4471", "encounterId": "e1"},
        "prefetch": {
            "patient": {"resourceType": "Patient", "id": "p-4471", "gender": "male", "birthDate": born}
            | patient,
            "results": {"resourceType": "Bundle", "type": "searchset", "entry": entries},
        },
    }
