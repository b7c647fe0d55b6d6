"""Choosing a part of the audit log."""

from datetime import UTC, date, datetime, time, timedelta
from typing import Any

from django import forms
from django.core.validators import MaxValueValidator, MinValueValidator

from workup.web.models import Person

_DAY = 24 * 60


def _day(label: str) -> forms.DateField:
    first, last = date(1970, 1, 1), date(9000, 1, 1)
    return forms.DateField(
        label=label,
        required=False,
        input_formats=["%Y-%m-%d"],
        widget=forms.DateInput({"type": "date"}),
        validators=[MinValueValidator(first), MaxValueValidator(last)],
    )


def _offset() -> forms.IntegerField:
    return forms.IntegerField(required=False, min_value=-_DAY, max_value=_DAY)


class LogChoice(forms.Form):
    """Days are the reader's, as the times beside the lines are. The page's script adds their minutes east of UTC."""

    author = forms.ModelChoiceField(
        Person.objects.order_by("username"), label="Person", empty_label="Everyone", required=False
    )
    # It comes by a link. A box for it would be given a patient's reference, and show someone else's trail.
    case = forms.IntegerField(required=False, min_value=1, max_value=2**53)
    since = _day("From")
    until = _day("To")
    since_offset = _offset()
    until_offset = _offset()

    def __init__(self, data: Any) -> None:
        super().__init__(data)
        # The log names people by their user names.
        self.fields["author"].label_from_instance = Person.get_username  # type: ignore[attr-defined]

    def clean(self) -> None:
        since, until = self.cleaned_data.get("since"), self.cleaned_data.get("until")
        if since and until and until < since:
            self.add_error("until", "This is before the first day.")

    def conditions(self) -> dict[str, Any]:
        """For `audit_log.lines`. Both days are included."""
        return {
            "author": self.cleaned_data["author"],
            "case": self.cleaned_data["case"],
            "since": self._midnight("since", days_later=0),
            "until": self._midnight("until", days_later=1),
        }

    def _midnight(self, name: str, days_later: int) -> datetime | None:
        if not (day := self.cleaned_data[name]):
            return None
        offset = self.cleaned_data[f"{name}_offset"] or 0
        return datetime.combine(day, time(), UTC) + timedelta(days=days_later, minutes=-offset)
