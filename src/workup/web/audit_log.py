"""The log of who saw and did what. The database refuses to change or delete a line."""

from typing import Any

from django.contrib.auth.signals import user_logged_in, user_logged_out, user_login_failed
from django.dispatch import receiver

from workup.web.models import Case, Event, Person, Study


def record(author: Person | None, action: str, about: Study | Case | None = None, detail: str = "") -> None:
    """Call it in the transaction of the deed, so that both are kept or neither is."""
    case = about if isinstance(about, Case) else None
    study_id = case.study_id if case else about.pk if about else None
    Event.objects.create(author=author, action=action, study_id=study_id, case=case, detail=detail)


@receiver(user_logged_in)
def _signed_in(user: Person, **_: Any) -> None:
    record(user, "signed in")


@receiver(user_logged_out)
def _signed_out(user: Person | None, **_: Any) -> None:
    if user:
        record(user, "signed out")


@receiver(user_login_failed)
def _refused(credentials: dict[str, Any], **_: Any) -> None:
    # A name that is no one's may be a password typed in the wrong box.
    person = Person.objects.filter(username=credentials.get("username", "")).first()
    record(None, "refused a sign-in", detail=person.username if person else "unknown name")
