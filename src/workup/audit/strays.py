"""Values that no patient can have, that seem to be in another unit, or that lie far from the rest.

A message names their rows and never the values, any of which may be a patient's own.
"""

from collections.abc import Collection

import numpy as np

from workup.arrays import Bools, Floats, Ints
from workup.audit.samples import count_distinct
from workup.audit.spread import Spread, outside
from workup.core.questions import Doubt
from workup.findings import Finding
from workup.stats.rounding import rounded_outward
from workup.study.columns import FEW_CODES
from workup.study.measurements import Unit
from workup.study.recognised import Scale, Span
from workup.tables.cells import quote
from workup.tables.names import counted
from workup.tables.table import Column

MAYBE_IMPOSSIBLE = Doubt(
    "doubtful-value",
    "{column} has {count} ({rows}) that no {measurement} in {unit} can be ({possible}). Are they mistakes?",
    {
        "mistakes": "They are mistakes, to be taken as not known.",
        "as-written": "They are right: the column holds something else, or is in another unit.",
    },
)
MIXED_UNITS = Doubt(
    "mixed-units",
    "{column} seems to be in {unit}, but for {count} ({rows}) that would fit {other}. Which are they?",
    {
        "convert": "They are in {other}, and are to be converted to {unit}.",
        "mistakes": "They are mistakes, to be taken as not known.",
        "as-written": "They are right as they are.",
    },
)
_ROWS_NAMED = 5


def without_strays(
    column: Column, rows: Ints, exempt: Bools, sample: Floats, scale: Scale, overruled: Collection[str]
) -> tuple[Floats, list[Finding]]:
    """A value is erased unasked only if both the dictionary and the column's own unit or spread exclude it."""
    name, numbers, own = column.name, column.numbers.copy(), scale.likely[0]
    strays = outside(numbers, scale.credible) & ~exempt
    findings = []
    about = {"column": quote(name), "measurement": scale.measurement.name, "unit": own.name}
    other, fitting = _other_unit(numbers, strays, sample, scale)
    if other and "unit" not in overruled:
        values = about | _which(fitting, rows) | {"other": other.name}
        answer, finding = MIXED_UNITS.settle(column.said, [name], values)
        findings.append(finding)
        if answer == "convert":
            numbers[fitting] = (numbers[fitting] - other.offset) / other.factor * own.factor + own.offset
        elif answer == "mistakes":
            numbers[fitting] = np.nan
    impossible = strays & ~fitting & outside(numbers, scale.possible)
    proved = impossible & outside(numbers, scale.possible_in(scale.likely))
    if not scale.stated and len(sample):
        proved &= outside(numbers, Spread.of(sample).positive_fences)
    possible = f"possible are {scale.possible[0]:.3g} to {scale.possible[1]:.4g}"
    if proved.any():
        which = _which(proved, rows)
        message = (
            f"{quote(name)} has {which['count']} ({which['rows']}) that no {scale.measurement.name} can be. "
            "Read as missing."
        )
        findings.append(Finding("impossible-value", (name,), message))
        numbers[proved] = np.nan
    if (doubted := impossible & ~proved).any():
        values = about | _which(doubted, rows) | {"possible": possible}
        answer, finding = MAYBE_IMPOSSIBLE.settle(column.said, [name], values)
        findings.append(finding)
        if answer == "mistakes":
            numbers[doubted] = np.nan
    return numbers, findings


def _other_unit(numbers: Floats, strays: Bools, sample: Floats, scale: Scale) -> tuple[Unit | None, Bools]:
    """The unit in which most of the strays would be ordinary, if there is one; and those that would be."""
    best, fitting = None, np.zeros(len(numbers), bool)
    ordinary = sample[~outside(sample, scale.credible)]
    if len(ordinary):
        spread = Spread.of(ordinary)
        for other in scale.bounds((spread.low, spread.high)).other_units:
            fits = strays & ~outside(numbers, other.usual)
            if fits.sum() > max(fitting.sum(), strays.sum() / 2):
                best, fitting = scale.measurement.unit_named(other.name), fits
    return best, fitting


def outliers(column: Column, rows: Ints, sample: Floats, ends: Span, scale: Scale | None) -> list[Finding]:
    if len(sample) < 20:
        return []
    spread = Spread.of(sample)
    piled = not spread.low < spread.median < spread.high
    if piled and (spread.low == spread.high or count_distinct(sample) > 2 * FEW_CODES):
        return []
    fences = spread.positive_fences if scale and ends[0] >= 0 else spread.fences
    if fences[0] <= ends[0] and ends[1] <= fences[1]:
        return []
    name, far = column.name, outside(column.numbers, fences)
    low, high = rounded_outward(spread.low, spread.high)
    which = _which(far, rows)
    seen = f"{quote(name)} has {which['count']} ({which['rows']}) far from most ({low:.6g} to {high:.6g})"
    middle = float(np.median(column.numbers[far]))
    if scale and (unit := scale.bounds((spread.low, spread.high)).likelier_unit(middle)):
        return [Finding("unit", (name,), f"{seen}, perhaps in {unit}. Kept: check the records.")]
    return [Finding("outlier", (name,), f"{seen}. Kept: check the records.")]


def _which(chosen: Bools, rows: Ints) -> dict[str, str]:
    places = np.flatnonzero(chosen)
    named = ", ".join(map(str, rows[places[:_ROWS_NAMED]])) + (", ..." if len(places) > _ROWS_NAMED else "")
    return {"count": counted(len(places), "value"), "rows": f"{'rows' if len(places) > 1 else 'row'} {named}"}
