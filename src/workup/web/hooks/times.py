"""FHIR's dates and times, which may be vague, as the span of time that each may mean."""

import re
from calendar import monthrange
from datetime import date, datetime, time, tzinfo
from typing import NamedTuple

_DATE = re.compile(r"(1[89][0-9]{2}|2[0-9]{3})(?:-([0-9]{2})(?:-([0-9]{2})([T ].*)?)?)?")
"""Other years are a program's way to write no date."""


class Span(NamedTuple):
    first: datetime
    last: datetime

    def in_zone(self, zone: tzinfo) -> "Span":
        """Only a span that was written without a zone takes it."""
        return self if self.first.tzinfo else Span(*(end.replace(tzinfo=zone) for end in self))


def span_of(text: str) -> Span | None:
    """None if not even the date can be read. A time of day that cannot be read may be any."""
    match = _DATE.fullmatch(text.strip())
    if not match:
        return None
    year, month, day, clock = match.groups()
    try:
        first = date(int(year), int(month or 1), int(day or 1))
    except ValueError:
        return None
    if moment := clock and _time_of_day(clock[1:]):
        return Span(datetime.combine(first, moment), datetime.combine(first, moment))
    last_month = int(month or 12)
    last = first if day else date(first.year, last_month, monthrange(first.year, last_month)[1])
    return Span(datetime.combine(first, time.min), datetime.combine(last, time.max))


def _time_of_day(text: str) -> time | None:
    try:
        # FHIR allows a leap second, and Python does not.
        return time.fromisoformat(re.sub(r"(?<=^[0-9]{2}:[0-9]{2}:)60", "59", text).upper())
    except ValueError:
        return None
