"""Who may sign in, and the one-time links by which they choose their own passwords. No one is ever given one."""

from typing import Any

from axes.utils import reset
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.db import transaction
from django.db.models import F
from django.http import HttpRequest
from django.urls import resolve, reverse
from django.utils.crypto import salted_hmac
from django.utils.http import urlsafe_base64_decode, urlsafe_base64_encode

from workup.errors import WorkupError
from workup.web.audit_log import record
from workup.web.models import Person, Role
from workup.web.tokens import revoke_for_barring


class _LinkTokens(PasswordResetTokenGenerator):
    """Django's are void once the password is changed or used. These are also void after a barring or a newer link."""

    def _make_hash_value(self, user: Any, timestamp: int) -> str:
        signed = super()._make_hash_value(user, timestamp)
        # A link from before these were counted stays good.
        if user.links_made or user.times_barred:
            signed += f":{user.links_made}:{user.times_barred}"
        return signed

    def check_token(self, user: Any, token: str | None) -> bool:
        return super().check_token(user, token) and user.is_active


link_tokens = _LinkTokens()


def first_link() -> str | None:
    """The way in for the first administrator, until there is one."""
    if Person.objects.exists():
        return None
    return reverse("first-start", args=[salted_hmac("first start", "", algorithm="sha256").hexdigest()])


@transaction.atomic
def password_link(person: Person, author: Person | None) -> str:
    """It cancels their earlier links, and lifts a lock on their name."""
    if not Person.objects.filter(pk=person.pk, is_active=True).update(links_made=F("links_made") + 1):
        raise WorkupError(f"No link was made, because {person.username} may not sign in.")
    person.refresh_from_db()
    reset(username=_disguised(person.username))
    record(author, "made a password link", detail=person.username)
    name = urlsafe_base64_encode(str(person.pk).encode())
    return reverse("set-password", args=[name, link_tokens.make_token(person)])


def link_works(path: str) -> bool:
    """For one that `password_link` gave."""
    parts = resolve(path).kwargs
    person = Person.objects.get(pk=int(urlsafe_base64_decode(parts["uidb64"])))
    return link_tokens.check_token(person, parts["token"])


def name_tried(request: HttpRequest, credentials: dict[str, Any] | None) -> str:
    """What failed sign-ins are counted under. The name itself is not stored, as it may be a password."""
    return _disguised((credentials or request.POST).get("username") or "")


def _disguised(name: str) -> str:
    return salted_hmac("name tried", name, algorithm="sha256").hexdigest()


def active_person(username: str) -> Person:
    person = Person.objects.filter(username=username, is_active=True).first()
    if person is None:
        raise WorkupError(
            f"No one called {username!r} may sign in here. An administrator adds them under People."
        )
    return person


def standing(person: Person) -> str:
    return Role(person.role).name.lower() if person.is_active else "may not sign in"


@transaction.atomic
def change(person_id: int, changes: dict[str, Any], author: Person) -> Person:
    """Only the fields given are written. Barring ends the person's sessions, tokens and links for good."""
    person = Person.objects.get(pk=person_id)
    changes = {name: value for name, value in changes.items() if value != getattr(person, name)}
    if not changes:
        return person
    Person.objects.filter(pk=person_id).update(**changes)
    if not Person.objects.filter(role=Role.ADMINISTRATOR, is_active=True).exists():
        raise WorkupError("This is the only administrator. Make someone else one first.")
    if changes.get("is_active") is False:
        Person.objects.filter(pk=person_id).update(times_barred=F("times_barred") + 1)
        revoke_for_barring(person, author)
    person.refresh_from_db()
    record(author, "changed a person", detail=f"{person.username}, {standing(person)}")
    return person
