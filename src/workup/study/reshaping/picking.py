"""Which of a patient's several values is the first, the last, the highest or the lowest."""

from dataclasses import replace

import numpy as np

from workup.arrays import Floats, Ints
from workup.core.questions import Doubt
from workup.findings import Finding
from workup.study.reshaping.fields import Field, gathered, numbered
from workup.study.reshaping.sizes import sizes_of, without_evident_codes
from workup.study.variables import Variable
from workup.tables.cells import quote
from workup.tables.table import Column, Reading

DAY_OR_MONTH = Doubt(
    "day-or-month",
    "The dates in {column} can be read in more than one way, and that changes which result comes first.",
    {
        "day-first": "The day comes first: 03/02 is the 3rd of February.",
        "month-first": "The month comes first: 03/02 is the 2nd of March.",
        "year-first": "The year comes first: 24/02/03 is the 3rd of February 2024.",
    },
)
UNDATED = Doubt(
    "undated-results",
    "For some results, {column} is blank or cannot be read, so it is not known which of a patient's comes first.",
    {
        "dated": "Use such a result only if the patient has no other.",
        "row-order": "Go by the order of the rows.",
    },
)


def comparable(
    field: Field, owners: Ints, reading: Reading, variable: Variable | None
) -> tuple[Field, list[Finding]]:
    """Without the cells that say "not known" beside a result of the same patient."""
    column, findings = (field.column, []) if reading.wanted else without_evident_codes(field.column)
    void = sizes_of(column, reading, variable).void & column.filled()
    own = owners[field.rows]
    spare = void & np.isin(own, own[column.filled() & ~void])
    if spare.any():
        column = gathered(column, np.where(spare, -1, np.arange(len(own))))
    if variable and (passed := spare & ~np.isnan(field.column.numbers)).any():
        code = field.column.cell(int(passed.argmax()))
        message = f'In {quote(column.name)}, {code} is taken for "not known", beside other results.'
        findings.append(Finding("missing-code", (column.name,), message))
    return replace(field, column=column), findings


def picked(
    field: Field, owners: Ints, rule: str, reading: Reading, variable: Variable | None
) -> tuple[Column, list[Finding]]:
    if rule in ("highest", "lowest"):
        read = sizes_of(field.column, reading, variable)
        # A cell that cannot be read may be the highest. It is picked, so that it is objected to.
        ranks = np.nan_to_num(-read.sizes if rule == "highest" else read.sizes, nan=-np.inf)
        cells, findings = field.choose(owners, ranks), list(read.doubts)
    else:
        cells, findings = _by_time(field, owners, rule == "last", reading)
    return gathered(field.column, cells), findings


def _by_time(field: Field, owners: Ints, backwards: bool, reading: Reading) -> tuple[Ints, list[Finding]]:
    by_row = field.choose(owners, backwards=backwards)
    if (clock := field.clock) is None:
        return by_row, []
    said, values, findings = reading.said_of(clock.name), {"column": quote(clock.name)}, []
    cells = np.append(numbered(field.column), -1)

    def earliest(times: Floats) -> Ints:
        return field.choose(owners, times[field.rows] * (-1 if backwards else 1), backwards)

    way, *others = clock.readings
    chosen = earliest(clock.readings[way])
    if any((cells[earliest(clock.readings[other])] != cells[chosen]).any() for other in others):
        doubt = replace(DAY_OR_MONTH, answers={one: DAY_OR_MONTH.answers[one] for one in clock.readings})
        choice, finding = doubt.settle(said, [clock.name], values)
        way, findings = choice or way, [finding]
        chosen = earliest(clock.readings[way])
    undated = np.isnan(clock.readings[way][field.rows]) & field.column.filled()
    if np.isin(owners[field.rows[undated]], field.differing(owners)).any():
        choice, finding = UNDATED.settle(said, [clock.name], values)
        return by_row if choice == "row-order" else chosen, [*findings, finding]
    return chosen, findings
