"""The card that a clinician sees, and the RiskAssessment that it offers to file."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from django.utils.text import Truncator

from workup.web.assessment import Advice
from workup.web.entries import Field
from workup.web.hooks.chart import Chart, Reading
from workup.web.hooks.fhir import Context
from workup.web.sentences import CAUTION, level_words, outcome_words
from workup.web.templatetags import figures

_LONGEST_LABEL = 70
"""Leaves room for the figures in a summary, which must be under 140 characters."""


def card(
    advice: Advice, readings: Sequence[Reading], chart: Chart, context: Context, name: str
) -> dict[str, Any]:
    said: dict[str, Any] = {
        "summary": _summary(advice),
        "indicator": "warning" if _calls_for_treatment(advice) else "info",
        "source": {"label": f"Workup: {name}"},
        "detail": "\n\n".join(_detail(advice, readings, chart)),
    }
    if advice.prediction:
        resource = _risk_assessment(advice, readings, context, name, chart.now)
        action = {"type": "create", "description": "Add this result to the record", "resource": resource}
        said |= {
            "selectionBehavior": "any",
            "suggestions": [{"label": "File the result", "actions": [action]}],
        }
    return said


def _calls_for_treatment(advice: Advice) -> bool:
    """As on the Diagnose page, no verdict while a test is worth ordering or the figure is doubtful."""
    said, treat = advice.prediction, advice.model.use.treat
    if not said or "risk" not in said or treat is None:
        return False
    return said["risk"] >= treat and not said["warning"] and not advice.next_tests


def _summary(advice: Advice) -> str:
    outcome, said = advice.model.outcome, advice.prediction
    if not said:
        return f"{_short(outcome.label, _LONGEST_LABEL)}: no result, as inputs are missing"
    label = _short(outcome_words(outcome, advice.level), _LONGEST_LABEL)
    parts = [f"{label}: {_result(advice)}"]
    if advice.unusual:
        parts.append("unusual patient")
    if advice.needs_refitting:
        parts.append("model should be refitted")
    return _short("; ".join(parts), 139)


def _short(text: str, most: int) -> str:
    return Truncator(" ".join(text.split())).chars(most)[:most]


def _result(advice: Advice) -> str:
    said, outcome = advice.prediction, advice.model.outcome
    assert said and advice.predicted is not None
    figure = figures.figure(advice.predicted, outcome)
    if "low" not in said:
        return f"{figure}, the most probable"
    low, high = (figures.figure(said[end], outcome) for end in ("low", "high"))
    return f"{figure} ({'95% interval' if outcome.levels else '95% of such patients:'} {low} to {high})"


def _plain(text: str) -> str:
    """A label or a unit stays text in Markdown: no link, image or tag."""
    return re.sub(r"[\\`*_\[\]<>&#|~!@]|:(?=//)|(?<=www)\.", r"\\\g<0>", " ".join(text.split()))


def _section(title: str, lines: Sequence[str]) -> list[str]:
    return [f"**{title}**\n\n" + "\n".join(f"- {_plain(line)}" for line in lines)] if lines else []


def _detail(advice: Advice, readings: Sequence[Reading], chart: Chart) -> list[str]:
    model, said, outcome = advice.model, advice.prediction, advice.model.outcome
    pairs, parts = list(zip(advice.fields, readings, strict=True)), []
    parts += _section("Needed first", [field.variable.label for field in advice.lacking])
    if said:
        parts += _section("Less sure than it looks", [said["warning"]] if said["warning"] else [])
        parts += _section("Probabilities", [f"{level}: {figures.risk(p)}" for level, p in advice.levels])
        tests = [
            f"{figures.test_words(test, model)}: could take the result to between "
            f"{figures.figure(test.low, outcome)} and {figures.figure(test.high, outcome)}"
            for test in advice.next_tests
        ]
        parts += _section("Next test", tests or ["No further test is worth ordering."])
        if _calls_for_treatment(advice):
            parts.append(
                f"At or above the study's threshold for treating ({figures.risk(model.use.treat or 0)})."
            )
    unknown = [(field, reading) for field, reading in pairs if field.value is None]
    doubts = [f"{f.variable.label}: {_doubt(r)}" for f, r in unknown if _doubt(r)]
    parts += _section("Not used", doubts)
    parts += _section(
        "Missing", [f"{f.variable.label}: {_gap(r, chart)}" for f, r in unknown if not _doubt(r)]
    )
    parts += _section("Used", [_used(field, reading) for field, reading in pairs if field.value is not None])
    parts += _section("For", [model.use.population] if model.use.population else [])
    return [*parts, f"What is missing counts as not known, never as normal. {CAUTION}"]


def _doubt(reading: Reading) -> str:
    """For an input that ended with no value."""
    return reading.doubt or "the value does not look possible in its unit" * bool(reading.text)


def _gap(reading: Reading, chart: Chart) -> str:
    if not reading.source.query:
        return "not read from the record; it may have been done"
    return "none in the record" if chart.was_searched(reading.source) else "the record system did not send it"


def _used(field: Field, reading: Reading) -> str:
    variable, value = field.variable, field.value
    if isinstance(value, float):
        shown = f"{figures.number(value, 4)} {variable.unit}".strip()
    else:
        shown = level_words(str(value), variable.levels)
    notes = [f"from {field.text} {field.unit}"] * (field.unit != variable.unit)
    notes += [str(reading.taken.date())] if reading.taken else []
    notes += ["the administrative gender"] * (reading.source.of_patient == "gender")
    return f"{variable.label}: {shown}" + (f" ({', '.join(notes)})" if notes else "")


def _risk_assessment(
    advice: Advice, readings: Sequence[Reading], context: Context, name: str, now: datetime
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
    used = [r.basis for f, r in zip(advice.fields, readings, strict=True) if f.value is not None and r.basis]
    unknown = ", ".join(field.variable.label for field in advice.fields if field.value is None)
    notes = [unknown and f"Not known: {unknown}.", (advice.prediction or {})["warning"], CAUTION]
    resource = {
        "resourceType": "RiskAssessment",
        "status": "final",
        "subject": {"reference": f"Patient/{context.patient_id}"},
        "encounter": context.encounter_id and {"reference": f"Encounter/{context.encounter_id}"},
        "occurrenceDateTime": moment,
        "method": {"text": f"Workup: {name}"},
        "basis": [{"reference": reference} for reference in dict.fromkeys(used)],
        "prediction": predictions,
        "note": [{"text": _plain(note)} for note in notes if note],
    }
    # Neither standard allows an empty value.
    return {key: value for key, value in resource.items() if value}
