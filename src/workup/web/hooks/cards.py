"""The card that a clinician sees, and the RiskAssessment that it offers to file."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from django.utils.text import Truncator
from django.utils.translation import gettext as _

from workup.web.assessment import Advice
from workup.web.hooks.chart import Reading
from workup.web.hooks.fhir import Context, reference_to
from workup.web.hooks.notices import Notice, notices_of, value_words
from workup.web.sentences import CAUTION, outcome_words
from workup.web.templatetags import figures

_LONGEST_SUMMARY = 139
_LONGEST_LABEL = 70
_SHORTEST_LABEL = 24


def card(
    advice: Advice, readings: Sequence[Reading], context: Context, name: str, now: datetime
) -> dict[str, Any]:
    notices = notices_of(advice, readings)
    said: dict[str, Any] = {
        "summary": _summary(advice, notices),
        "indicator": "warning" if _calls_for_treatment(advice) else "info",
        "source": {"label": f"Workup: {name}"},
        "detail": "\n\n".join(_detail(advice, readings, notices)),
    }
    if advice.prediction:
        resource = _risk_assessment(advice, readings, notices, context, name, now)
        action = {"type": "create", "description": _("Add this result to the record"), "resource": resource}
        said |= {
            "selectionBehavior": "any",
            "suggestions": [{"label": _("File the result"), "actions": [action]}],
        }
    return said


def _calls_for_treatment(advice: Advice) -> bool:
    """As on the Diagnose page, no verdict while a test is worth ordering or the figure is doubtful."""
    said, treat = advice.prediction, advice.model.use.treat
    if not said or "risk" not in said or treat is None:
        return False
    return said["risk"] >= treat and not said["warning"] and not advice.next_tests


def _summary(advice: Advice, notices: Sequence[Notice]) -> str:
    """To make room for every notice, the outcome is cut short, then the interval goes, then the inputs' names."""
    outcome = advice.model.outcome
    if advice.prediction:
        label, full, brief = outcome_words(outcome, advice.level), _result(advice), _figure(advice)
    else:
        label, full = outcome.label, _("no result, as inputs are missing")
        brief = full
    remarks = []
    if advice.unusual and not any(field.is_outside for field in advice.fields):
        remarks.append(_("unusual patient"))
    if advice.needs_refitting:
        remarks.append(_("model should be refitted"))
    named = [f"{one.heading.lower()}: {', '.join(name for name, _said in one.inputs)}" for one in notices]
    counted = [f"{one.heading.lower()} ({len(one.inputs)})" for one in notices]
    for result, told in ((full, named), (brief, named), (full, counted), (brief, counted)):
        rest = " ".join("; ".join([result, *told, *remarks]).split())
        room = _LONGEST_SUMMARY - len(f": {rest}")
        if room >= min(len(label), _SHORTEST_LABEL):
            break
    label = _short(label, min(max(room, _SHORTEST_LABEL), _LONGEST_LABEL))
    return _short(f"{label}: {rest}", _LONGEST_SUMMARY)


def _short(text: str, most: int) -> str:
    return Truncator(" ".join(text.split())).chars(most, "…")[:most]


def _figure(advice: Advice) -> str:
    assert advice.predicted is not None
    return figures.figure(advice.predicted, advice.model.outcome)


def _result(advice: Advice) -> str:
    said, outcome = advice.prediction, advice.model.outcome
    assert said
    if "low" not in said:
        return _figure(advice) + ", " + _("the most probable")
    ends = {end: figures.figure(said[end], outcome) for end in ("low", "high")}
    if outcome.levels:
        interval = _("95%% interval %(low)s to %(high)s") % ends
    else:
        interval = _("95%% of such patients: %(low)s to %(high)s") % ends
    return f"{_figure(advice)} ({interval})"


def _plain(text: str) -> str:
    """A label or a unit stays text in Markdown: no link, image or tag."""
    return re.sub(r"[\\`*_\[\]<>&#|~!@]|:(?=//)|(?<=www)\.", r"\\\g<0>", " ".join(text.split()))


def _section(title: str, lines: Sequence[str]) -> list[str]:
    return [f"**{title}**\n\n" + "\n".join(f"- {_plain(line)}" for line in lines)] if lines else []


def _lines(notice: Notice) -> list[str]:
    return [f"{label}: {said}" for label, said in notice.inputs]


def _detail(advice: Advice, readings: Sequence[Reading], notices: Sequence[Notice]) -> list[str]:
    parts = _section(_("Needed first"), [field.variable.label for field in advice.lacking])
    if advice.prediction:
        parts.append(_plain(f"{outcome_words(advice.model.outcome, advice.level)}: {_result(advice)}"))
    for notice in notices:
        parts += _section(notice.heading, _lines(notice))
    if advice.prediction:
        parts += _advice(advice)
    missing = [one for one in readings if not (one.value or one.doubt or one.hole)]
    parts += _section(_("Missing"), [f"{one.source.variable.label}: {_gap(one)}" for one in missing])
    parts += _section(_("Used"), [_used(one) for one in readings if one.value])
    population = advice.model.use.population
    parts += _section(_("For"), [population] if population else [])
    unknown = _("What is missing counts as not known, never as normal.")
    return [*parts, f"{unknown} {_(CAUTION)}"]


def _advice(advice: Advice) -> list[str]:
    model, warning = advice.model, (advice.prediction or {})["warning"]
    parts = _section(_("Less sure than it looks"), [warning] if warning else [])
    parts += _section(_("Probabilities"), [f"{level}: {figures.risk(p)}" for level, p in advice.levels])
    reach = _("could take the result to between %(low)s and %(high)s")
    tests = [
        f"{figures.test_words(test, model)}: "
        + reach
        % {"low": figures.figure(test.low, model.outcome), "high": figures.figure(test.high, model.outcome)}
        for test in advice.next_tests
    ]
    parts += _section(_("Next test"), tests or [_("No further test is worth ordering.")])
    if _calls_for_treatment(advice):
        limit = figures.risk(model.use.treat or 0)
        parts.append(_("At or above the study's threshold for treating (%(limit)s).") % {"limit": limit})
    return parts


def _gap(reading: Reading) -> str:
    if not reading.source.query:
        return _("not read from the record; it may have been done")
    return _("none in the record") if reading.was_searched else _("the record system did not send it")


def _used(reading: Reading) -> str:
    variable, value, notes = reading.source.variable, reading.value, []
    assert value
    if value.sent:
        number, unit = value.sent
        notes.append(_("from %(value)s") % {"value": f"{figures.number(number, 6)} {unit}"})
    if reading.taken:
        notes.append(str(reading.taken))
    if reading.source.of_patient == "gender":
        notes.append(_("the administrative gender"))
    return f"{variable.label}: {value_words(value, variable)}" + (f" ({', '.join(notes)})" if notes else "")


def _risk_assessment(
    advice: Advice,
    readings: Sequence[Reading],
    notices: Sequence[Notice],
    context: Context,
    name: str,
    now: datetime,
) -> dict[str, Any]:
    outcome, moment = advice.model.outcome, now.isoformat(timespec="seconds")
    # Without a period, FHIR takes a risk to be for the rest of the patient's life.
    today = {"whenPeriod": {"start": str(now.date()), "end": str(now.date())}}
    predictions = []
    for level, value in advice.levels or [(advice.level, advice.predicted or 0)]:
        rationale = _result(advice) if level == advice.level else figures.risk(value)
        # FHIR's probability is a percentage. It has no place for a quantity, which stays in words.
        percentage = {"probabilityDecimal": float(f"{100 * value:.6g}")} if outcome.levels else {}
        predictions.append(
            {
                "outcome": {"text": outcome_words(outcome, level)},
                **percentage,
                **today,
                "rationale": rationale,
            }
        )
    used = [reading.basis for reading in readings if reading.value and reading.basis]
    unknown = ", ".join(field.variable.label for field in advice.fields if field.value is None)
    notes = [unknown and _("Not known: %(inputs)s.") % {"inputs": unknown}]
    notes += [f"{notice.heading}. {'; '.join(_lines(notice))}." for notice in notices]
    notes += [(advice.prediction or {})["warning"], _(CAUTION)]
    encounter = reference_to("Encounter", context.encounter_id)
    resource = {
        "resourceType": "RiskAssessment",
        "status": "final",
        "subject": {"reference": f"Patient/{context.patient_id}"},
        "encounter": encounter and {"reference": encounter},
        "occurrenceDateTime": moment,
        "method": {"text": f"Workup: {name}"},
        "basis": [{"reference": reference} for reference in dict.fromkeys(used)],
        "prediction": predictions,
        "note": [{"text": _plain(note)} for note in notes if note],
    }
    # Neither standard allows an empty value.
    return {key: value for key, value in resource.items() if value}
