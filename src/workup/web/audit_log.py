"""The log of who saw and did what. The database refuses to change or delete a line."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from django.contrib.auth.signals import user_logged_in, user_logged_out, user_login_failed
from django.db import transaction
from django.db.models import Q, QuerySet
from django.dispatch import receiver

from workup.web.models import Case, Event, Person, Sighting, Study

_REFUSED = "refused a sign-in"


def record(author: Person | None, action: str, about: Study | Case | None = None, detail: str = "") -> None:
    """Call it in the transaction of the deed, so that both are kept or neither is."""
    case = about if isinstance(about, Case) else None
    study_id = case.study_id if case else about.pk if about else None
    Event.objects.create(author=author, action=action, study_id=study_id, case=case, detail=detail)


@transaction.atomic
def record_list(author: Person, action: str, case_ids: Sequence[int]) -> None:
    """For whatever shows several patients at once: one line, which is in the trail of each."""
    event = Event.objects.create(author=author, action=action, detail=f"{len(case_ids)} shown")
    Sighting.objects.bulk_create(Sighting(event=event, case_id=case_id) for case_id in case_ids)


def lines(
    author: Person | None = None,
    case: int | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
) -> QuerySet[Event]:
    """The log, or the part of it that meets each condition given. `until` is the first instant left out."""
    events = Event.objects.all()
    if author:
        # Release 0.1.0 gave a refused sign-in no author, and no line can be changed.
        refusals = Event.objects.filter(author=None, action=_REFUSED, detail=author.username)
        events = events.filter(
            Q(author=author) | Q(pk__in=refusals) if refusals.exists() else Q(author=author)
        )
    if case:
        # As a union, each half is read from its index.
        alone = Event.objects.filter(case=case).order_by().values("pk")
        events = events.filter(pk__in=alone.union(Sighting.objects.filter(case=case).values("event")))
    if since:
        events = events.filter(created__gte=_in_utc(since))
    if until:
        events = events.filter(created__lt=_in_utc(until))
    return events


def listed_in(event_ids: Sequence[int]) -> dict[int, list[int]]:
    """The record numbers that were shown, for each of these lines that is of a list."""
    listed: dict[int, list[int]] = {}
    for event, case in (
        Sighting.objects.filter(event__in=event_ids).order_by("pk").values_list("event", "case")
    ):
        listed.setdefault(event, []).append(case)
    return listed


def who(event: Event) -> str:
    if event.author:
        return event.author.username
    return "not signed in" if event.action in (_REFUSED, "call refused") else "the server"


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
    name, people = credentials.get("username", ""), Person.objects
    person = people.filter(username=name).first() or people.filter(username__iexact=name).first()
    record(person, _REFUSED, detail=person.username if person else "unknown name")


def _in_utc(instant: datetime) -> datetime:
    """PostgreSQL takes no offset beyond 16 hours, and the calendar's first and last days have no such time."""
    return min(max(instant, datetime(1970, 1, 1, tzinfo=UTC)), datetime(9000, 1, 1, tzinfo=UTC)).astimezone(
        UTC
    )
