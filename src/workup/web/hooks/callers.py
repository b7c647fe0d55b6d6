"""A caller proves itself with a JWT, signed by a key that the administrator registered. No key is fetched."""

import json
import re
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from typing import Any

import jwt
from django.db import IntegrityError, transaction
from django.utils import timezone

from workup.errors import WorkupError
from workup.web.calls import Refusal
from workup.web.models import Caller, SpentJwt
from workup.web.turns import turn_at

LONGEST_LIFE = timedelta(hours=1)
_CLOCK_DRIFT = timedelta(minutes=1)
_MOST_KEYS = 20
_RSA = ("RS256", "RS384", "RS512", "PS256", "PS384", "PS512")
_CURVES = {"P-256": ("ES256",), "P-384": ("ES384",), "P-521": ("ES512",)}
_PUBLIC_PARTS = ("kty", "kid", "alg", "crv", "x", "y", "n", "e")


def _algorithms(key: dict[str, Any]) -> list[str]:
    """Decided by the registered key, and never by the JWT: a public key must not serve as an HMAC secret."""
    fitting = _RSA if key["kty"] == "RSA" else _CURVES.get(key["crv"], ()) if key["kty"] == "EC" else ()
    return [name for name in fitting if key.get("alg", name) == name]


def public_keys(given: Any) -> dict[str, Any]:
    """A key set as it is stored, from a set or a single key."""
    keys = given.get("keys", [given]) if isinstance(given, dict) else None
    if not isinstance(keys, list) or not 0 < len(keys) <= _MOST_KEYS:
        raise WorkupError(f"Give a JSON Web Key Set of 1 to {_MOST_KEYS} keys.")
    kept = [_public_key(key, f"Key {place}") for place, key in enumerate(keys, 1)]
    if len({key["kid"] for key in kept}) < len(kept):
        raise WorkupError("Two keys have the same kid.")
    return {"keys": kept}


def _public_key(given: Any, name: str) -> dict[str, str]:
    if not isinstance(given, dict) or not given.get("kid"):
        raise WorkupError(f"{name} has no kid.")
    if "d" in given or "k" in given:
        raise WorkupError(f"{name} is private or a shared secret. Give a public key.")
    key = {part: given[part] for part in _PUBLIC_PARTS if part in given}
    try:
        bits = jwt.PyJWK(key, _algorithms(key)[0]).key.key_size
        sound = all(map(str.isprintable, key.values())) and (key["kty"] == "EC" or bits >= 2048)
    except (jwt.PyJWTError, LookupError, TypeError, ValueError):
        sound = False
    if not sound or given.get("use", "sig") != "sig":
        raise WorkupError(f"{name} must be a signing key: RSA of 2048 bits or more, P-256, P-384 or P-521.")
    return key


def caller_of(token: str, address: str) -> Caller:
    """Spends the JWT, which must be addressed to exactly this endpoint."""
    try:
        unchecked = jwt.decode_complete(token, options={"verify_signature": False})
        caller, key = _signer(unchecked["header"], unchecked["payload"])
        algorithms, claimed = _algorithms(key), unchecked["header"].get("alg")
        claims = jwt.decode(
            token,
            jwt.PyJWK(key, claimed if claimed in algorithms else algorithms[0]),
            algorithms,
            {"require": ["iss", "aud", "exp", "iat", "jti"]},
            audience=address,
            leeway=_CLOCK_DRIFT,
        )
        expires = datetime.fromtimestamp(int(claims["exp"]), UTC)
    except jwt.InvalidAudienceError:
        raise _refused(f"its aud must be {address}") from None
    except jwt.PyJWTError as error:
        raise _refused(ascii(str(error))[1:-1][:200]) from None
    except (ArithmeticError, OSError, TypeError, ValueError):
        raise _refused("its claims cannot be read") from None
    _spend(caller, claims["jti"], expires)
    return caller


def _signer(header: dict[str, Any], claims: dict[str, Any]) -> tuple[Caller, dict[str, Any]]:
    if not re.fullmatch("(application/)?jwt", str(header.get("typ")), re.IGNORECASE):
        raise _refused("its typ must be JWT")
    # Compared here, so that nothing unverified reaches the database.
    for caller in Caller.objects.filter(revoked=None):
        if (caller.issuer, caller.tenant) == (claims.get("iss"), claims.get("tenant", "")):
            for key in caller.keys["keys"]:
                if key["kid"] == header.get("kid"):
                    return caller, key
    raise _refused("no key is registered for its iss, tenant and kid")


def _spend(caller: Caller, jti: str, expires: datetime) -> None:
    now = timezone.now()
    # A caller's clock may run ahead of this one, but that gives an expired JWT no grace.
    if expires <= now:
        raise _refused("it has expired")
    if expires > now + LONGEST_LIFE + _CLOCK_DRIFT:
        raise _refused("it must expire within an hour")
    digest = sha256(json.dumps([caller.issuer, jti]).encode()).hexdigest()
    try:
        # SQLite's writers sleep and try again, so that of many an unlucky one could wait for a second.
        with turn_at(SpentJwt), transaction.atomic():
            SpentJwt.objects.create(digest=digest, expires=expires)
            # Kept well past their end, for a server whose clock is behind.
            SpentJwt.objects.filter(expires__lt=now - LONGEST_LIFE).delete()
    except IntegrityError:
        raise _refused("its jti has been used") from None


def _refused(reason: str) -> Refusal:
    return Refusal(401, {"Authorization": f"The JWT is refused: {reason}."})
