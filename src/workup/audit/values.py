"""Numbers that are no measurements: codes for "not known", and values that no body can have."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from workup.arrays import Floats, Ints
from workup.audit.samples import count_distinct, extent, known, sorted_sample
from workup.findings import Finding
from workup.study.codes import CODES, stands_apart
from workup.study.columns import FEW_CODES
from workup.study.measurements import Measurement, Unit, measurement_named
from workup.study.variables import Bounds, OtherUnit
from workup.tables.cells import key, number_text, quote
from workup.tables.names import counted
from workup.tables.table import Column

_CODES = np.array(sorted(CODES))


@dataclass(frozen=True)
class Scale:
    """A column that the dictionary recognises."""

    measurement: Measurement
    likely: tuple[Unit, ...]
    """The stated unit, or else each unit in which the column's median is ordinary."""
    stated: bool

    @property
    def possible(self) -> tuple[float, float]:
        """Unless the unit was stated, a value is impossible only if it is so in every unit."""
        spans = [
            unit.of(self.measurement.possible)
            for unit in (self.likely if self.stated else self.measurement.units)
        ]
        return min(low for low, _ in spans), max(high for _, high in spans)

    def bounds(self, seen: tuple[float, float], overruled: Collection[str]) -> Bounds:
        """A new value may be twice the greatest seen, or half the least, before another unit is suspected."""
        first = self.likely[0].in_first(seen)
        others = [u for u in self.measurement.units if u not in self.likely and "unit" not in overruled]
        return Bounds(
            possible=None if "impossible-value" in overruled else self.possible,
            unit=" or ".join(unit.name for unit in self.likely),
            usual=_widened(seen, 2),
            other_units=tuple(
                OtherUnit(name=unit.name, usual=_widened(unit.of(first), 1.5)) for unit in others
            ),
        )


def _widened(span: tuple[float, float], factor: float) -> tuple[float, float]:
    return min(span[0] / factor, span[0] * factor), max(span[1] / factor, span[1] * factor)


def recognise(names: Collection[str], unit: str, numbers: Floats) -> Scale | None:
    """A name is not enough: "cholesterol" may head grades 1 to 3, z-scores or logarithms."""
    measurement = next(filter(None, map(measurement_named, names)), None)
    if measurement is None:
        return None
    stated = measurement.unit_named(unit)
    if unit and not stated:
        return None
    sample = sorted_sample(numbers)
    sample = sample[(sample != 0) & ~np.isin(sample, _CODES[np.abs(_CODES - 50) > 50])]
    if not len(sample):
        return Scale(measurement, (stated or measurement.units[0],), bool(stated))
    distinct, median = count_distinct(sample), sample[len(sample) // 2]
    grades = sample[-1] <= FEW_CODES and not (sample % 1).any()
    signed = measurement.possible[0] < 0
    if not (stated or signed) and (grades or distinct < min(FEW_CODES, len(sample) / 3)):
        return None
    units = [stated] if stated else measurement.units
    likely = [u for u in units if u.of(measurement.middle)[0] <= median <= u.of(measurement.middle)[1]]
    scale = Scale(measurement, tuple(likely), bool(stated))
    if not likely or np.mean((sample < scale.possible[0]) | (sample > scale.possible[1])) > 0.2:
        return None
    return scale


def misstated_unit(name: str, label: str, unit: str, numbers: Floats) -> list[Finding]:
    """For a column whose values do not fit its stated unit."""
    scale = recognise((name, label), "", numbers)
    if not scale or not (stated := scale.measurement.unit_named(unit)) or stated in scale.likely:
        return []
    message = f"{quote(name)} is said to be in {unit}, but looks like {scale.likely[0].name}. Kept: check it."
    return [Finding("unit", (name,), message)]


def repair(
    name: str, numbers: Floats, scale: Scale | None, overruled: Collection[str]
) -> tuple[Floats, tuple[float, float], tuple[str, ...], list[Finding]]:
    """The numbers with gaps for codes and impossible values; their extent; the codes; and the findings."""
    findings = []
    low, high = extent(numbers)
    codes = [] if "missing-code" in overruled else _codes(numbers, low, high, scale)
    if codes:
        coded = np.isin(numbers, codes)
        findings.append(_code_finding(name, codes, int(coded.sum())))
        numbers = np.where(coded, np.nan, numbers)
        low, high = extent(numbers)
    if (
        scale
        and "impossible-value" not in overruled
        and (low < scale.possible[0] or high > scale.possible[1])
    ):
        impossible = (numbers < scale.possible[0]) | (numbers > scale.possible[1])
        if "missing-code" in overruled:
            impossible &= ~np.isin(numbers, [0, *CODES])
        if impossible.any():
            shown = " to ".join(dict.fromkeys(map(number_text, extent(numbers[impossible]))))
            message = (
                f"{quote(name)} has {counted(int(impossible.sum()), 'value')} that no "
                f"{scale.measurement.name} can be ({shown}). Read as missing."
            )
            findings.append(Finding("impossible-value", (name,), message))
            numbers = np.where(impossible, np.nan, numbers)
            low, high = extent(numbers)
    return numbers, (low, high), tuple(map(number_text, codes)), findings


def _code_finding(name: str, codes: list[float], cells: int) -> Finding:
    shown = " or ".join(map(number_text, codes))
    why = "which this measurement cannot be" if codes == [0] else "far from its other values"
    seen = f"{quote(name)} is {shown} in {counted(cells, 'row')}, {why}"
    message = f'{seen}: a code for "not known". Read as missing.'
    return Finding("missing-code", (name,), message)


def _codes(numbers: Floats, low: float, high: float, scale: Scale | None) -> list[float]:
    possible = scale.likely[0].of(scale.measurement.possible) if scale else None
    zero = [0.0] if possible and possible[0] > 0 and low <= 0 <= high and (numbers == 0).any() else []
    if low not in CODES and high not in CODES:
        return zero
    values, counts = np.unique(known(numbers), return_counts=True)
    values, counts = values[~np.isin(values, zero)], counts[~np.isin(values, zero)]
    codes: list[float] = []
    for side in (1, -1):
        # Several codes may lie together, as -9, -8 and -7 do, so try the longest run at each end first.
        ends = values[::side].tolist()
        run = next((i for i, value in enumerate(ends) if value not in CODES or value * side > 0), len(ends))
        for taken in range(run, 0, -1):
            inside = slice(taken, None) if side == 1 else slice(-taken)
            cells = int(counts[::side][:taken].sum())
            if _is_code(ends[taken - 1], cells, values[inside], counts[inside], possible):
                codes += ends[:taken]
                values, counts = values[inside], counts[inside]
                break
    return sorted(zero + codes)


def _is_code(
    code: float, cells: int, rest: Floats, counts: Ints, possible: tuple[float, float] | None
) -> bool:
    if possible and not possible[0] <= code <= possible[1]:
        return code < 0 or not len(rest) or code > 1.5 * rest[-1]
    if not len(rest):
        return code < -1 or code > 100
    low, high = rest[0], rest[-1]
    # No measurement comes out at exactly 999 again and again with nothing near it.
    if cells >= 3 and code >= (999 if possible else 99) and code > 1.5 * high and len(rest) > FEW_CODES:
        return True
    if possible or counts.sum() + cells < 10 or not stands_apart(code, low, high):
        return False
    if abs(code) > 100 or (len(rest) <= FEW_CODES and code != -1 and not (rest % 1).any()):
        return True
    quartiles = rest[np.searchsorted(np.cumsum(counts), counts.sum() * np.array([0.25, 0.75]))]
    if code < 0:
        return bool(cells > 1 + (code == -1) or low - code > np.ptp(quartiles) * 2)
    return cells > 1


def codes_among_levels(column: Column, declared: Collection[str]) -> tuple[tuple[str, ...], list[Finding]]:
    """A -9 or 999 among words, or among the few codes of a column of levels."""
    numbers = np.unique(known(column.numbers)).tolist()
    meant = {*map(key, declared), *column.value_labels}
    suspects = [n for n in numbers if n in CODES and abs(n - 4) > 5 and number_text(n) not in meant]
    rest = [number for number in numbers if number not in suspects]
    codes = [code for code in suspects if not rest or stands_apart(code, rest[0], rest[-1])]
    if not codes:
        return (), []
    cells = int(np.isin(column.numbers, codes).sum())
    return tuple(map(number_text, codes)), [_code_finding(column.name, codes, cells)]


def outliers(name: str, numbers: Floats, seen: tuple[float, float], scale: Scale | None) -> list[Finding]:
    """Values far beyond the middle 80%, both as they are and as logarithms, since many tests are skewed."""
    sample = sorted_sample(numbers)
    if len(sample) < 20:
        return []
    low, median, high = (float(sample[int(len(sample) * share)]) for share in (0.1, 0.5, 0.9))
    if not low < median < high and (low == high or count_distinct(sample) > 2 * FEW_CODES):
        return []
    below, above = low - 3 * (high - low), high + 3 * (high - low)
    if seen[0] >= 0 and median > 0:
        above = max(above, high * min(high / median, 1e6) ** 3)
        below = max(below, low / 5) if low > median / 2 and scale else below
    if below <= seen[0] and seen[1] <= above:
        return []
    far = numbers[(numbers < below) | (numbers > above)]
    shown = " to ".join(dict.fromkeys(f"{value:.6g}" for value in extent(far)))
    seen_here = (
        f"{quote(name)} has {counted(len(far), 'value')} ({shown}) far from most ({low:.6g} to {high:.6g})"
    )
    if scale and (unit := scale.bounds((low, high), ()).likelier_unit(float(np.median(far)))):
        return [Finding("unit", (name,), f"{seen_here}, perhaps in {unit}. Kept: check the records.")]
    return [Finding("outlier", (name,), f"{seen_here}. Kept: check the records.")]
