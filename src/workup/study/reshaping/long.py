"""A laboratory's table, with a row for each result, as a column for each test."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from workup.arrays import Ints
from workup.core.questions import Doubt
from workup.findings import Finding
from workup.study.reshaping.fields import Field, first_rows, in_order_of_appearance, numbered, uneven
from workup.study.reshaping.joining import Scattered, joined
from workup.study.reshaping.long_roles import Roles, find_roles, hinted
from workup.study.reshaping.times import in_order_of_time
from workup.tables.cells import is_date, quote
from workup.tables.limits import check_size
from workup.tables.names import counted, listed, matches, name_key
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


def read_long(table: Table, reading: Reading) -> Table:
    """Any other table comes back as it is."""
    roles = find_roles(table, reading)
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
    return _widened(table, roles, reading)


def _widened(table: Table, roles: Roles, reading: Reading) -> Table:
    others = {
        name: column for name, column in table.columns.items() if name not in (roles.test, roles.result)
    }
    order, clock = in_order_of_time(others, roles.owners)
    names, tests = _tests(table.columns[roles.test])
    check_size(table.source, int(roles.owners.max()) + 1, len(names) + len(others))
    units = _units(table, roles)
    occasion, occasions = _occasions(others, roles, tests)
    fields = [Field(column.take(order), order) for column in others.values()]
    by_test = order[np.argsort(tests[order], kind="stable")]
    starts = np.searchsorted(tests[by_test], np.arange(len(names) + 1))
    names = [f"{name} ({roles.result})" if matches(name, others) else name for name in names]
    for name, rows in zip(names, np.split(by_test, starts)[1:-1], strict=True):
        results = replace(table.columns[roles.result].take(rows), name=name, label="", unit="", said=())
        fields.append(Field(_with_units(results, units.take(rows)) if units else results, rows))
    groups = roles.owners if occasions is None else occasions
    own = [
        name
        for name, column in others.items()
        if not matches(name, [roles.patient, reading.outcome or "", *reading.wanted])
        and (name in (occasion, clock, units and units.name) or _tells_of_results(column, groups))
    ]
    result = joined(
        table, Scattered(roles.patient, roles.owners, fields, own, occasions, roles.result), reading
    )
    message = (
        f"The {len(table.rows):,} rows are single results. They were joined by {quote(roles.patient)} into "
        f"{counted(len(result.rows), 'row')}, with a column of {quote(roles.result)} for each {quote(roles.test)}: "
        f"{listed(names)}."
    )
    if any(field.differs(roles.owners) for field in fields[len(others) :]):
        message += f" First and last go by {quote(clock) if clock else 'the order of the rows'}."
    if own:
        message += f" Left out, as telling of single results: {listed(own)}."
    if starts[0] and (unnamed := int(table.columns[roles.result].take(by_test[: starts[0]]).filled().sum())):
        message += f" Left out for naming no test: {counted(unnamed, 'result')}."
    note = Finding("reshaped", (roles.test, roles.result), message)
    return replace(result, findings=(note, *result.findings))


def _tests(column: Column) -> tuple[list[str], Ints]:
    """Each test in its commonest spelling, and each row's index among them or -1."""
    texts, codes = column.distinct()
    counts = np.bincount(codes[codes >= 0], minlength=len(texts))
    spellings: dict[str, str] = {}
    for index in np.argsort(-counts, kind="stable").tolist():
        spellings.setdefault(name_key(texts[index]), texts[index])
    places = {own: place for place, own in enumerate(dict.fromkeys(map(name_key, texts)))}
    return [spellings[own] for own in places], np.array([*(places[name_key(text)] for text in texts), -1])[
        codes
    ]


def _units(table: Table, roles: Roles) -> Column | None:
    """The next such column after the results. A ward may be called a unit too, but is the patient's own."""
    names = list(table.columns)
    at = names.index(roles.result)
    found = (table.columns[name] for name in hinted(_UNIT, names[at:] + names[:at]))
    tests = in_order_of_appearance(numbered(table.columns[roles.test]))
    return next(
        (one for one in found if one.texts and (uneven(one, roles.owners) or not uneven(one, tests))), None
    )


def _with_units(results: Column, units: Column) -> Column:
    """Results in several units each keep their own, as if it had been typed beside the number."""
    stated = [units.cell(index) for index in np.flatnonzero(results.filled() & units.filled()).tolist()]
    if len(set(map(str.casefold, stated))) < 2:
        return replace(results, unit=Counter(stated).most_common(1)[0][0] if stated else "")
    cells = [f"{results.cell(index)} {units.cell(index)}".strip() for index in range(len(results.numbers))]
    texts, codes = np.unique(cells, return_inverse=True)
    blank = replace(results, numbers=np.full(len(cells), np.nan), mark="point")
    return blank.with_texts(texts.tolist(), np.where(results.filled(), codes, -1))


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
    if not np.delete(column.filled(), first_rows(groups)).any():
        return False
    changes = uneven(column, groups)
    if changes and any(map(is_date, column.texts[:3])):
        return True
    return bool(4 * changes > np.count_nonzero(np.bincount(groups) > 1))
