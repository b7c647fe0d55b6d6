"""Tokens for the JSON API. Only a hash is kept, so neither the database nor a backup gives a way in."""

import secrets
from datetime import datetime, timedelta
from hashlib import sha256
from typing import NamedTuple

from django.db import connection, transaction
from django.db.models import QuerySet
from django.utils import timezone

from workup.errors import WorkupError
from workup.web.audit_log import record
from workup.web.models import Person, Role, Token

USUAL_DAYS = 90


class State(NamedTuple):
    words: str
    moment: datetime | None
    """When it ended or will, which follows the words."""
    works: bool


class Bearer(NamedTuple):
    token_id: int
    person: Person
    role: int


def _digest(secret: str) -> str:
    # 256 random bits cannot be guessed, so a slow hash would add nothing.
    return sha256(secret.encode()).hexdigest()


@transaction.atomic
def issue(person: Person, name: str, role: Role, author: Person | None, days: int | None = USUAL_DAYS) -> str:
    """With None for `days`, it never expires."""
    person.refresh_from_db()
    if not person.is_active:
        raise WorkupError(f"{person.username} may not sign in, so they can have no token.")
    if role > person.role:
        raise WorkupError(f"role: {person.username} is no {role.name.lower()}, so their token cannot be.")
    if not 0 < len(name) <= 100:
        raise WorkupError("name: say in 1 to 100 characters which program will hold the token.")
    secret = f"workup_{secrets.token_urlsafe(32)}"
    expires = None if days is None else timezone.now() + timedelta(days=days)
    token = Token.objects.create(
        person=person, name=name, role=role, digest=_digest(secret), expires=expires, author=author
    )
    record(author, "made a token", detail=f"token {token.pk}, {person.username}, {role.name.lower()}")
    return secret


@transaction.atomic
def revoke(among: QuerySet[Token], number: int | None, author: Person | None) -> None:
    if not among.filter(pk=number or 0, revoked=None).update(revoked=timezone.now()):
        raise WorkupError("No token with that number is in use.")
    record(author, "revoked a token", detail=f"token {number}")


def revoke_for_barring(person: Person, author: Person) -> None:
    for token in person.tokens.filter(revoked=None).exclude(expires__lte=timezone.now()):
        Token.objects.filter(pk=token.pk).update(barred=True)
        revoke(person.tokens.all(), token.pk, author)


def state_of(token: Token) -> State:
    """What `bearer_of` would make of it now."""
    if token.revoked:
        return State(
            "Revoked when its owner was barred," if token.barred else "Revoked", token.revoked, False
        )
    if token.expires and token.expires <= timezone.now():
        return State("Expired", token.expires, False)
    if not token.person.is_active:
        return State("Its owner is barred", None, False)
    works = "Works"
    if token.person.role < token.role:
        works = f"Its owner lacks the role. Works only as {Role(token.person.role).name.lower()}"
    return State(f"{works} until" if token.expires else f"{works}, and never expires", token.expires, True)


def bearer_of(secret: str) -> Bearer | None:
    """Looked up at every call, so that revoking a token, or barring or demoting its person, acts at once."""
    # In SQL, since the ORM takes longer to compose this query than a model takes to predict.
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT t.id, p.id, t.role, p.role FROM web_token t JOIN web_person p ON p.id = t.person_id "
            "WHERE t.digest = %s AND t.revoked IS NULL AND (t.expires IS NULL OR t.expires > %s) AND p.is_active",
            [_digest(secret), connection.ops.adapt_datetimefield_value(timezone.now())],
        )
        found = cursor.fetchone()
    return Bearer(found[0], Person(pk=found[1]), min(found[2:])) if found else None
