"""Joining each patient's rows into one, and asking which value counts where a patient has several."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from workup.arrays import Ints
from workup.core.questions import Doubt
from workup.findings import Finding
from workup.study.reshaping.fields import Field, first_rows
from workup.study.reshaping.picking import comparable, picked
from workup.study.reshaping.unit_columns import variable_for
from workup.study.variables import Variable
from workup.tables.names import counted, listed, matches
from workup.tables.table import Column, Reading, Table

_RULES = {
    "first": "The first.",
    "last": "The last.",
    "highest": "The highest; of words with no order, the first.",
    "lowest": "The lowest; of words with no order, the first.",
    "each": "Each of them: keep a row for each occasion.",
}
SEVERAL_VALUES = Doubt(
    "several-values",
    "Some patients have several different values of {columns}. Which is to be used? One from after the moment of "
    "prediction would flatter a model.",
    _RULES,
)
SEVERAL_OUTCOMES = Doubt(
    "several-outcomes",
    "The outcome {columns} changes from row to row for {patients}. Which is to be predicted?",
    _RULES,
)
_AT = " at "
"""Joins "first" to the event at which that was, in what a model remembers."""


@dataclass(frozen=True)
class Scattered:
    """A table's cells, sorted into variables but not yet into patients."""

    key: str
    owners: Ints
    """Whose row each is."""
    fields: Sequence[Field]
    bookkeeping: Collection[str]
    occasions: Ints | None
    """Finer groups of the rows, within which no field has two values, if there are such."""
    asked_of: str
    """The column under whose name one answer serves for all the fields."""


def joined(table: Table, scattered: Scattered, reading: Reading, model: Sequence[Variable]) -> Table:
    fields, owners = {field.column.name: field for field in scattered.fields}, scattered.owners
    differing, findings = {}, []
    for name, field in fields.items():
        if name not in scattered.bookkeeping and reading.uses(name) and len(field.differing(owners)):
            fields[name], found = comparable(field, owners, reading, variable_for(name, model))
            findings += found
            if count := len(fields[name].differing(owners)):
                differing[name] = count
    rules, found = _rules(fields, differing, scattered, reading)
    findings += found
    if scattered.occasions is not None and "each" in rules.values():
        changing = {name for name in fields if name in differing or rules.get(name) == "each"}
        columns, rows = _by_occasion(fields, changing, owners, scattered.occasions)
    else:
        columns, rows = {}, first_rows(owners)
        for name, field in fields.items():
            field, rule, event = _at_its_event(field, owners, rules.get(name, ""), name in differing)
            if rule and name in differing:
                column, found = picked(field, owners, rule, reading, variable_for(name, model))
                findings += found
            else:
                column = field.pick(owners)
            columns[name] = replace(column, picked=rule + _AT + event if event else rule)
    return replace(
        table,
        columns=columns,
        rows=table.rows[rows],
        findings=(*table.findings, *dict.fromkeys(findings)),
        memory=None,
        bare_rows=(),
        patient=scattered.key,
        bookkeeping=tuple(name for name in columns if name in scattered.bookkeeping),
    )


def _rules(
    fields: Mapping[str, Field], differing: Mapping[str, int], scattered: Scattered, reading: Reading
) -> tuple[dict[str, str], list[Finding]]:
    """For each field, what the user says of it, or else of them all, or else what the model remembers."""
    offered = {
        code: words for code, words in _RULES.items() if code != "each" or scattered.occasions is not None
    }
    outcome = matches(reading.outcome or "", fields)

    def said(name: str) -> str:
        return next((code for code in reversed(reading.said_of(name)) if code in offered), "")

    general = said(scattered.asked_of)
    remembered = {name: reading.wanted[one] for name in fields for one in reading.wanted_from(name)}
    rules = {}
    for name in fields:
        shared = general if name not in outcome and (general != "each" or name in differing) else ""
        if rule := said(name) or shared or remembered.get(name, ""):
            rules[name] = rule
    if scattered.occasions is None:
        rules = {name: rule for name, rule in rules.items() if rule != "each" or name not in differing}
    elif "each" in rules.values():
        rules = {name: "each" for name in fields if name in differing or rules.get(name) == "each"}
    alike: dict[tuple[bool, str], list[str]] = {}
    for name in differing:
        alike.setdefault((name in outcome, rules.get(name, "").partition(_AT)[0]), []).append(name)
    findings = []
    for (is_outcome, rule), names in alike.items():
        doubt = replace(SEVERAL_OUTCOMES if is_outcome else SEVERAL_VALUES, answers=offered)
        values = {"columns": listed(names), "patients": counted(differing[names[0]], "patient")}
        findings.append(
            doubt.settle([rule], names if is_outcome else [scattered.asked_of, *names], values)[1]
        )
    return rules, findings


def _at_its_event(field: Field, owners: Ints, rule: str, differs: bool) -> tuple[Field, str, str]:
    """The first value is that of the first event: where it is blank, no later one may stand in for it."""
    rule, _, event = rule.partition(_AT)
    if rule == "first" and field.events:
        event = event or (first_event(field, owners) if differs else "")
        if event in field.events.texts:
            field = field.take(np.asarray(field.events.codes == field.events.texts.index(event)))
    return field, rule, event


def first_event(field: Field, owners: Ints) -> str:
    """Of the events at which the field has values, the one that stands highest among its patients' rows."""
    if field.events is None or field.events.codes is None:
        return ""
    known = field.column.filled() & field.events.filled()
    if not known.any():
        return ""
    order = np.argsort(owners, kind="stable")
    places = np.empty(len(owners))
    places[order] = np.arange(len(owners)) - first_rows(owners[order])[owners[order]]
    events, counts = np.unique(field.events.codes[known], return_counts=True)
    sums = np.bincount(field.events.codes[known], places[field.rows[known]])[events]
    return field.events.texts[events[np.argmin(sums / counts)]]


def _by_occasion(
    fields: Mapping[str, Field], changing: Collection[str], owners: Ints, occasions: Ints
) -> tuple[dict[str, Column], Ints]:
    """What was recorded once goes into each of the patient's rows, and leaves no row of its own."""
    rows = first_rows(occasions)
    columns = {
        name: replace(field.pick(occasions), picked="each" if name in changing else "")
        if name in changing or len(field.differing(owners))
        else field.pick(owners).take(owners[rows])
        for name, field in fields.items()
    }
    kept = np.any([columns[name].filled() for name in changing], axis=0)
    kept |= ~np.isin(owners[rows], owners[rows][kept]) & np.isin(rows, first_rows(owners))
    return {name: column.take(kept) for name, column in columns.items()}, rows[kept]
