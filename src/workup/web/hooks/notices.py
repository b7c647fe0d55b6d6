"""What a clinician must be told beside a result: all that was passed over, and all that is unusual."""

from collections.abc import Sequence
from typing import NamedTuple

from django.utils.translation import gettext as _

from workup.study.variables import Variable
from workup.web.assessment import Advice
from workup.web.entries import Field
from workup.web.hooks.chart import Newer, Reading
from workup.web.hooks.values import Value
from workup.web.sentences import level_words
from workup.web.templatetags import figures


class Notice(NamedTuple):
    heading: str
    inputs: list[tuple[str, str]]
    """The label of each input that it concerns, and what is to be said of that input."""


def notices_of(advice: Advice, readings: Sequence[Reading]) -> list[Notice]:
    """The gravest first."""
    labelled = [(reading.source.variable.label, reading) for reading in readings]
    newer = [(label, one.newer, one.source.variable) for label, one in labelled if one.newer]
    notices = [
        Notice(_("Not used"), [(label, one.doubt) for label, one in labelled if one.doubt]),
        Notice(
            _("Newer preliminary result"),
            [(label, _newer(one, variable)) for label, one, variable in newer if one.is_preliminary],
        ),
        Notice(
            _("Newer result not used"),
            [(label, _newer(one, variable)) for label, one, variable in newer if not one.is_preliminary],
        ),
        Notice(_("Record incomplete"), [(label, one.hole) for label, one in labelled if one.hole]),
        Notice(
            _("Unusual value"),
            [(one.variable.label, _outside(one)) for one in advice.fields if one.is_outside],
        ),
        Notice(
            _("Taken at its limit"),
            [
                (label, value_words(one.value, one.source.variable))
                for label, one in labelled
                if one.value and one.value.comparator
            ],
        ),
    ]
    return [notice for notice in notices if notice.inputs]


def value_words(value: Value, variable: Variable) -> str:
    if isinstance(value.taken_as, str):
        return level_words(value.taken_as, variable.levels)
    return f"{value.comparator}{figures.number(value.taken_as, 4)} {variable.unit}".strip()


def _newer(newer: Newer, variable: Variable) -> str:
    facts = [value_words(newer.value, variable) if newer.value else "", str(newer.taken or "")]
    if newer.is_preliminary:
        facts.append(_("not used until it is final"))
    else:
        facts.append(_("not final, or not marked as this patient's"))
    return ", ".join(filter(None, facts))


def _outside(field: Field) -> str:
    low, high = field.variable.seen or (0, 0)
    return _("used, though outside the study's %(low)s to %(high)s") % {
        "low": figures.number(low),
        "high": f"{figures.number(high)} {field.variable.unit}".strip(),
    }
