"""REDCap's exports, raw and labelled: events, repeating instruments, form status, sites and checkboxes."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from workup.arrays import Bools, Ints
from workup.findings import Finding
from workup.study.reshaping.fields import Clock, Field, in_order_of_appearance, numbered, owners
from workup.study.reshaping.joining import Scattered, first_event, joined
from workup.study.reshaping.times import clock_among, holds_dates
from workup.study.reshaping.unit_columns import with_stated_units
from workup.study.variables import Variable
from workup.tables.cells import key, quote
from workup.tables.names import REDCAP_STATUS, counted, listed, matches, name_key
from workup.tables.table import Column, Reading, Table

_RECORD = ("record_id",)
_EVENT = ("redcap_event_name", "Event Name")
_INSTRUMENT = ("redcap_repeat_instrument", "Repeat Instrument")
_INSTANCE = ("redcap_repeat_instance", "Repeat Instance")
_SITE = ("redcap_data_access_group", "Data Access Group")
_SURVEY = re.compile(r"redcap_survey_identifier|Survey (Identifier|Timestamp)( \(\d+\))?")
_LABELLED_STATUS = re.compile(re.escape(REDCAP_STATUS) + r"( \(\d+\)|\.+\d+|_duplicated_\d+)?")
"""Repeated names are numbered in their own ways by Workup, pandas, R and polars."""
_BOX = re.compile(r"(.+?)___(\w+)|(.+) \(choice=(.*)\)")
_UNKNOWN_BOX = re.compile(r".+___(unk|nask|asku|navu)")
_ARM = re.compile(r"_arm_\d+\w?$| \(Arm \d+: .*\)$")
_STATUSES = {"0", "1", "2", "incomplete", "unverified", "complete"}


def has_events(names: Sequence[str]) -> bool:
    """Whether a record may take several rows. Other tables have an "Event Name" too, for adverse events."""
    if _named(names, (_EVENT[0], *_INSTANCE)):
        return True
    return _EVENT[1] in names[1:2] or bool(_named(names, _EVENT) and _named(names, _RECORD))


def _named(names: Iterable[str], own: Iterable[str]) -> list[str]:
    """Statistical packages change the case of names, and their spaces."""
    keys = set(map(name_key, own))
    return [name for name in names if name_key(name) in keys]


def read_redcap(table: Table, reading: Reading, model: Sequence[Variable]) -> Table:
    """Any other table comes back as it is."""
    names = list(table.columns)
    if not _is_redcap(table):
        return table
    statuses = [name for name in names if _is_status(table.columns[name], name == names[-1])]
    stamps = _named(names, (name[: -len("complete")] + "timestamp" for name in statuses))
    places = _named(names, (*_EVENT, *_INSTRUMENT, *_INSTANCE)) if has_events(names) else []
    own = [
        n
        for n in names
        if n in (*places, *statuses, *stamps) or _SURVEY.fullmatch(n) or _UNKNOWN_BOX.fullmatch(n)
    ]
    record = _record_column(table, own, reading) if places else None
    table = _without_idle_boxes(table, statuses, own, record)
    table = replace(table, bookkeeping=tuple(own))
    # A model that was fitted on the rows as they stood, with their event as a predictor, takes them so again.
    if record and (any(reading.wanted.values()) or not reading.wanted.keys() & set(places)):
        table = _records(with_stated_units(table, reading, model), record, reading, model)
    if own and not reading.wanted:
        message = f"Left out as REDCap's own bookkeeping, unless the study keeps them: {listed(own)}."
        table = replace(table, findings=(*table.findings, Finding("redcap", tuple(own), message)))
    site = _column(table, _SITE)
    if site and len(site.distinct()[0]) > 1:
        message = f"{quote(site.name)} is taken as the centre, unless the study has another use for it."
        note = Finding("redcap", (site.name,), message)
        table = replace(table, centre=site.name)
        if not reading.wanted or reading.outcome:
            table = replace(table, findings=(*table.findings, note))
    return table


def _is_redcap(table: Table) -> bool:
    """One field called chemo_complete is no sign, but an export ends with a form's status, which can be 2."""
    names, last = list(table.columns), list(table.columns.values())[-1:]
    if has_events(names) or _named(names, (*_RECORD, *_SITE)):
        return True
    if any(name.startswith("redcap_") or name == REDCAP_STATUS or _BOX.fullmatch(name) for name in names):
        return True
    return any(
        _is_status(column, False) and (column.numbers == 0).any() | (column.numbers == 2).all()
        for column in last
    )


def _is_status(column: Column, ends_export: bool) -> bool:
    """A yes/no field may have such a name too, so a status must be 2 somewhere, or end the export."""
    if _LABELLED_STATUS.fullmatch(column.name):
        return set(map(key, column.distinct()[0])) <= _STATUSES
    if not column.name.lower().endswith("_complete"):
        return False
    found = set(map(key, column.distinct()[0]))
    return found <= _STATUSES and (ends_export or not found <= {"0", "1"})


def _column(table: Table, names: tuple[str, ...]) -> Column | None:
    return next((table.columns[name] for name in _named(table.columns, names)), None)


def _says(column: Column, number: int, word: str) -> Bools:
    says = np.array([*(key(text) == word for text in column.texts), False])
    return (
        column.numbers == number if column.codes is None else (column.numbers == number) | says[column.codes]
    )


def _without_idle_boxes(table: Table, statuses: list[str], own: list[str], record: str | None) -> Table:
    """REDCap writes "not ticked" even where the question was never put, and that is no answer of no."""
    columns, blanked = dict(table.columns), []
    blank_forms = _blank_forms(table, statuses, own)
    slots = [numbered(one) for one in (_column(table, _EVENT), _column(table, _INSTRUMENT)) if one]
    slot = in_order_of_appearance(*slots) if slots else np.zeros(len(table.rows), np.intp)
    # Where a record has several rows, a question that nobody ticked at some event was not put there.
    several = record is not None and np.bincount(whose := owners(columns[record]))[whose] > 1
    boxes = [match for name in columns if (match := _BOX.fullmatch(name))]
    for _, group in groupby(boxes, lambda match: match[1] or match[3]):
        ticks = {match[0]: _says(columns[match[0]], 1, "checked") for match in group}
        ticked = np.any(list(ticks.values()), axis=0)
        idle = ~np.isin(slot, slot[ticked]) & ticked.any() & several
        for name in filter(_UNKNOWN_BOX.fullmatch, ticks):
            idle |= ticks[name]
        for name in ticks.keys() - set(own):
            unanswered = (idle | blank_forms.get(name, False)) & _says(columns[name], 0, "unchecked")
            if unanswered.any():
                columns[name] = _blanked(columns[name], unanswered)
                blanked.append(name)
    if not blanked:
        return table
    blanked = [name for name in columns if name in blanked]
    message = f"An unticked box is read as missing where the question was not answered: {listed(blanked)}."
    return replace(
        table, columns=columns, findings=(*table.findings, Finding("redcap", tuple(blanked), message))
    )


def _blank_forms(table: Table, statuses: list[str], own: list[str]) -> dict[str, Bools]:
    """For each checkbox, the rows in which its form is incomplete and holds nothing, not even a tick."""
    found: dict[str, Bools] = {}
    form: list[Column] = []
    for column in list(table.columns.values())[1:]:
        if column.name in statuses:
            boxes = [one for one in form if _BOX.fullmatch(one.name)]
            if boxes and len(boxes) < len(form):
                used = [
                    _says(one, 1, "checked") if _BOX.fullmatch(one.name) else one.filled() for one in form
                ]
                blank = (_says(column, 0, "incomplete") | ~column.filled()) & ~np.any(used, axis=0)
                found |= {box.name: blank for box in boxes}
            form = []
        elif column.name not in own and not _named([column.name], _SITE):
            form.append(column)
    return found


def _blanked(column: Column, cells: Bools) -> Column:
    column = replace(column, numbers=np.where(cells, np.nan, column.numbers))
    return (
        column if column.codes is None else column.with_texts(column.texts, np.where(cells, -1, column.codes))
    )


def _record_column(table: Table, own: list[str], reading: Reading) -> str | None:
    """It comes first in an export, under any name, but a report may move it or leave it out."""
    names = [
        *_named(table.columns, _RECORD),
        *list(table.columns)[:1],
        *matches(reading.patient or "", table.columns),
    ]
    return next((name for name in names if name not in own and table.columns[name].filled().all()), None)


def _records(table: Table, record: str, reading: Reading, model: Sequence[Variable]) -> Table:
    whose, rows = owners(table.columns[record]), np.arange(len(table.rows))
    events = _column(table, _EVENT)
    events = events and events.recode([_ARM.sub("", text) for text in events.texts])
    clocks = _clocks(table, whose)
    fields = [Field(column, rows, events, clocks.get(name)) for name, column in table.columns.items()]
    result = joined(table, Scattered(record, whose, fields, table.bookkeeping, rows, record), reading, model)
    if len(result.rows) == len(rows) == whose.max() + 1:
        return result
    message = (
        f"The {len(rows):,} rows of events and repeated forms were joined by {quote(record)} into "
        f"{counted(len(result.rows), 'row')}, of {counted(int(whose.max()) + 1, 'record')}."
    )
    notes = [Finding("reshaped", (record,), message), *_later(fields, record, whose, table, reading)]
    return replace(result, findings=(*notes, *result.findings))


def _clocks(table: Table, whose: Ints) -> dict[str, Clock]:
    """The fields of a repeating form go by its own date, since instances are numbered as they were typed in."""
    instance, instrument = _column(table, _INSTANCE), _column(table, _INSTRUMENT)
    if instance is None:
        return {}
    repeated, clocks = instance.filled(), dict[str, Clock]()
    forms = numbered(instrument) if instrument else np.zeros(len(whose), np.intp)
    for form in np.unique(forms[repeated]):
        rows = repeated & (forms == form)
        own = [
            one
            for one in table.columns.values()
            if one.name not in table.bookkeeping and one.filled()[rows].any()
        ]
        if clock := clock_among(filter(holds_dates, own), whose, rows):
            # A form that repeats at one event may be filled once at another.
            dated = rows | table.columns[clock.name].filled()
            clocks |= {one.name: clock for one in own if not one.filled()[~dated].any()}
    return clocks


def _later(fields: list[Field], record: str, whose: Ints, table: Table, reading: Reading) -> list[Finding]:
    if reading.wanted or not reading.outcome:
        return []
    start = first_event(Field(table.columns[record], fields[0].rows, fields[0].events), whose)
    later = [
        name
        for field in fields
        if (name := field.column.name) not in (*table.bookkeeping, *matches(reading.outcome, table.columns))
        and reading.uses(name)
        and first_event(field, whose) not in ("", start)
    ]
    message = (
        f"Recorded only after the first event, {quote(start)}: {listed(later)}. Leave out any that is not known "
        "at the moment of prediction."
    )
    return [Finding("later-event", tuple(later), message)] if later else []
