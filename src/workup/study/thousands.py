"""Whether 250.000 is a quarter of a million: its unit may prove it, and its neighbours may suggest it."""

from dataclasses import replace

import numpy as np

from workup.arrays import Bools
from workup.core.questions import Doubt
from workup.findings import Finding
from workup.study.measurements import measurement_named
from workup.study.recognised import is_within
from workup.study.units import converted, unit_of_header, unit_of_variable
from workup.study.variables import Variable
from workup.tables.cells import Mark, quote
from workup.tables.table import Column, Reading
from workup.tables.thousands import GROUPED, counts_singly

THOUSANDS = Doubt(
    "thousands-or-decimals",
    "{column} holds numbers such as {text}, which may have three decimals or a mark between thousands.",
    {"thousands": "It is {large}.", "decimals": "It is {small}."},
)


def mark_in(number: str, unit: str, mark: Mark | None) -> Mark | None:
    """The decimal mark by which to read one number in this unit."""
    if GROUPED.fullmatch(number) and counts_singly(unit):
        return "comma" if "." in number else "point"
    return mark


def fits_as_thousands(number: float, variable: Variable) -> bool:
    """Whether training makes a new number unlikely, and a thousand times it ordinary."""
    if not variable.seen or not is_within(1000 * number, variable.seen):
        return False
    return number < variable.seen[0] or (variable.whole and bool(number % 1))


def read_thousands(
    column: Column, reading: Reading, variable: Variable | None, units: Column | None = None
) -> tuple[Column, list[Finding]]:
    """`variable` is the model's, if there is one, and `units` has each cell's own."""
    if column.grouped is None or not reading.uses(column.name):
        return column, []
    unit = column.unit or unit_of_header(column.name) or (unit_of_variable(variable) if variable else "")
    counts = np.full(len(column.numbers), counts_singly(unit) or counts_singly(column.name))
    if units and units.codes is not None:
        counts = np.where(
            units.codes >= 0, np.array(list(map(counts_singly, units.texts)))[units.codes], counts
        )
    proved = bool((counts & column.grouped).any())
    among = counts if proved else np.ones(len(counts), bool)
    grouped, column = column.grouped & among, replace(column, grouped=None)
    if not grouped.any() or (column.numbers[among & ~grouped] % 1 > 0).any():
        return column, []
    if not proved and (reading.decimal or not _may_be_thousands(column, grouped, unit, variable)):
        return column, []
    first = float(column.numbers[grouped][0])
    text = f"{first:.3f}".replace(".", "," if column.mark == "comma" else ".")
    values = {
        "column": quote(column.name),
        "text": text,
        "small": f"{first:g}",
        "large": f"{1000 * first:.0f}",
    }
    choice, finding = THOUSANDS.settle(reading.said_of(column.name), [column.name], values)
    if proved and not choice:
        message = "{column} is a count by its unit, so {text} is read as {large}.".format_map(values)
        choice, finding = "thousands", Finding("reading", (column.name,), message)
    if choice == "thousands":
        column = replace(column, numbers=np.where(grouped, np.round(1000 * column.numbers), column.numbers))
    return column, [finding]


def _may_be_thousands(column: Column, grouped: Bools, unit: str, variable: Variable | None) -> bool:
    middle = float(np.median(column.numbers[grouped]))
    if variable:
        return fits_as_thousands(float(np.sort(column.numbers[grouped])[grouped.sum() // 2]), variable)
    if measurement := measurement_named(column.name):
        first = measurement.units[0].name
        small, large = (converted(one, unit, first, measurement) or 0 for one in (middle, 1000 * middle))
        if small and not is_within(small, measurement.middle) and is_within(large, measurement.middle):
            return True
    # Birth weights and urine volumes are rounded to tens, and nobody writes a third decimal that is always 0.
    if unit.lower() in ("g", "gram", "ml") and not (np.round(1000 * column.numbers[grouped]) % 10).any():
        return True
    # As 1.200 stands among 350 and 980.
    whole = column.numbers[~grouped & (column.numbers > 0)]
    return len(np.unique(whole)) >= 3 and max(100, 10 * middle) <= float(np.median(whole)) < 1000
