"""A laboratory's table, with a row for each result, as a column for each test."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from workup.arrays import Ints
from workup.core.questions import Doubt
from workup.findings import Finding
from workup.study.measurements import bare_name
from workup.study.reshaping.analytes import (
    by_specimen,
    by_unit,
    check_names,
    rows_by_test,
    specimens_among,
    with_sodium,
)
from workup.study.reshaping.fields import Field, changes, in_order_of_appearance, numbered, uneven
from workup.study.reshaping.joining import Scattered, joined
from workup.study.reshaping.long_roles import Roles, find_roles
from workup.study.reshaping.times import clock_among, holds_dates
from workup.study.reshaping.unit_columns import (
    as_units,
    holds_amounts,
    unit_headers,
    variable_for,
    with_stated_units,
    with_units,
)
from workup.study.units import is_unit
from workup.study.variables import Variable
from workup.tables.cells import quote
from workup.tables.hints import TEST, hinted
from workup.tables.limits import check_size
from workup.tables.names import counted, listed, matches
from workup.tables.table import Column, Reading, Table

ROW_FOR_EACH_RESULT = Doubt(
    "long-table",
    "Each patient has several rows, which differ in {test} ({tests}). Is {result} a different test in each?",
    {
        "tests": "Yes: make a column for each.",
        "rows": "No, it is one measurement: leave the rows as they are.",
    },
)
_UNIT = re.compile(r".*(units?|uom)|(lb|vs)(orresu|stresu)|avalu|don vi.*|dvt?|.*单位")
_BARE_UNIT = re.compile(r"units?|uom|donvi(tinh|do)?|dvt|单位")


def read_long(table: Table, reading: Reading, model: Sequence[Variable]) -> Table:
    """Any other table comes back as it is."""
    named = {name: with_sodium(table.columns[name]) for name in hinted(TEST, table.columns)}
    roles = find_roles(replace(table, columns=table.columns | named), reading)
    if roles is None:
        return table
    said = reading.said_of(roles.result)
    if not roles.sure or "rows" in said:
        tests = listed(table.columns[roles.test].texts, 4)
        values = {"result": quote(roles.result), "test": quote(roles.test), "tests": tests}
        choice, finding = ROW_FOR_EACH_RESULT.settle(said, [roles.result, roles.test], values)
        table = replace(table, findings=(*table.findings, finding))
        if choice != "tests":
            return table
    return _widened(table, roles, reading, model)


def _widened(table: Table, roles: Roles, reading: Reading, model: Sequence[Variable]) -> Table:
    units, specimens = _units(table, roles), specimens_among(table.columns)
    results, findings = _results(table, roles, units, specimens, reading, model)
    beside = (roles.test, roles.result, units and units.name)
    rest = {name: column for name, column in table.columns.items() if name not in beside}
    rest = (stated := with_stated_units(replace(table, columns=rest), reading, model)).columns
    others = {name: rest.get(name, one) for name, one in table.columns.items() if name not in beside[:2]}
    names, tests = [field.column.name for field in results], np.full(len(table.rows), -1)
    for index, field in enumerate(results):
        tests[field.rows] = index
    clock = clock_among(
        (one for one in others.values() if not matches(one.name, [reading.outcome or ""])), roles.owners
    )
    occasion, occasions = _occasions(others, roles, tests)
    fields = [Field(column, np.arange(len(tests))) for column in others.values()] + results
    groups = roles.owners if occasions is None else occasions
    told = (occasion, *(one.name for one in (clock, units, specimens) if one), *stated.bookkeeping)
    own = [
        name
        for name, column in others.items()
        if not matches(name, [roles.patient, reading.outcome or "", *reading.wanted])
        and (name in told or _tells_of_results(column, groups))
    ]
    timed = [replace(field, clock=clock) for field in fields]
    result = joined(
        replace(table, findings=(*stated.findings, *findings)),
        Scattered(roles.patient, roles.owners, timed, own, occasions, roles.result),
        reading,
        model,
    )
    message = (
        f"The {len(table.rows):,} rows are single results. They were joined by {quote(roles.patient)} into "
        f"{counted(len(result.rows), 'row')}, with a column of {quote(roles.result)} for each {quote(roles.test)}: "
        f"{listed(names)}."
    )
    if any(len(field.differing(roles.owners)) for field in results):
        message += f" First and last go by {quote(clock.name) if clock else 'the order of the rows'}."
    if own:
        message += f" Left out, as telling of single results: {listed(own)}."
    if unnamed := int(table.columns[roles.result].filled()[tests < 0].sum()):
        message += f" Left out for naming no test: {counted(unnamed, 'result')}."
    note = Finding("reshaped", (roles.test, roles.result), message)
    return replace(result, findings=(note, *result.findings))


def _units(table: Table, roles: Roles) -> Column | None:
    """The next such column after the results. A ward may be called a unit too, but is the patient's own."""
    names = list(table.columns)
    at = names.index(roles.result)
    owned = unit_headers(tuple(names))
    for name in hinted(_UNIT, names[at:] + names[:at]):
        of_another = not _BARE_UNIT.fullmatch(bare_name(name)) and owned.get(name, roles.result) not in (
            roles.result,
            roles.test,
        )
        units = as_units(table.columns[name])
        if units.texts and not of_another and (any(map(is_unit, units.texts)) or uneven(units, roles.owners)):
            return units
    return None


def _results(
    table: Table,
    roles: Roles,
    units: Column | None,
    specimens: Column | None,
    reading: Reading,
    model: Sequence[Variable],
) -> tuple[list[Field], list[Finding]]:
    """A field for each test, specimen and kind of unit."""
    results, known = table.columns[roles.result], table.columns[roles.result].filled()
    tests = rows_by_test(with_sodium(table.columns[roles.test], known))
    check_size(table.source, int(roles.owners.max()) + 1, len(tests) + len(table.columns))
    check_names(tests, known, roles.owners, reading)
    parts: dict[str, list[Ints]] = {}
    for test, rows in tests.items():
        test = (
            f"{test} ({roles.result})"
            if matches(test, table.columns.keys() - {roles.test, roles.result})
            else test
        )
        for name, own in by_specimen(test, rows, specimens).items():
            split = by_unit(
                name, own, units if holds_amounts(results.take(own)) else None, roles.owners, model
            )
            for part, cells in split.items():
                if known[cells].any() or len(split) == 1:
                    parts.setdefault(part, []).append(cells)
    fields, findings = [], []
    for name, pieces in parts.items():
        rows = np.sort(np.concatenate(pieces))
        column = replace(results.take(rows), name=name, label="", unit="", said=())
        column, found = with_units(column, units and units.take(rows), reading, variable_for(name, model))
        fields.append(Field(column, rows))
        findings += found
    return fields, findings


def _occasions(others: dict[str, Column], roles: Roles, tests: Ints) -> tuple[str, Ints | None]:
    """If tests are repeated, the column that sorts a patient's rows into the fewest visits with no repeats."""

    def are_single(groups: Ints) -> bool:
        return bool(in_order_of_appearance(groups, tests).max() + 1 == len(tests))

    if are_single(roles.owners):
        return "", None
    visits = {name: in_order_of_appearance(roles.owners, numbered(column)) for name, column in others.items()}
    fitting = [
        name for name, groups in visits.items() if 1.2 * groups.max() < len(tests) and are_single(groups)
    ]
    name = min(fitting, key=lambda name: visits[name].max(), default="")
    return name, visits.get(name)


def _tells_of_results(column: Column, groups: Ints) -> bool:
    """As a flag or a reference range does, which changes from one of a patient's rows to the next."""
    if (count := changes(column, groups)) and holds_dates(column):
        return True
    return bool(4 * count > np.count_nonzero(np.bincount(groups) > 1))
