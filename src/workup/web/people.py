"""One-time links, by which people choose their own passwords. No one is ever given one."""

from axes.utils import reset
from django.contrib.auth.tokens import default_token_generator
from django.urls import reverse
from django.utils.crypto import salted_hmac
from django.utils.http import urlsafe_base64_encode

from workup.errors import WorkupError
from workup.web.audit_log import record
from workup.web.models import Person


def first_link() -> str | None:
    """The way in for the first administrator, until there is one."""
    if Person.objects.exists():
        return None
    return reverse("first-start", args=[salted_hmac("first start", "", algorithm="sha256").hexdigest()])


def password_link(person: Person, author: Person | None) -> str:
    reset(username=person.username)
    record(author, "made a password link", detail=person.username)
    name = urlsafe_base64_encode(str(person.pk).encode())
    return reverse("set-password", args=[name, default_token_generator.make_token(person)])


def active_person(username: str) -> Person:
    person = Person.objects.filter(username=username, is_active=True).first()
    if person is None:
        raise WorkupError(
            f"No one called {username!r} may sign in here. An administrator adds them under People."
        )
    return person
