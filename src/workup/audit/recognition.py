"""Whether a column is the measurement that its header suggests. Its values must bear the header out."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from workup.arrays import Floats
from workup.audit.samples import count_distinct
from workup.audit.spread import keeps_away_from_zero, outside, quantile
from workup.findings import Finding
from workup.study.codes import CODES
from workup.study.columns import FEW_CODES
from workup.study.measurements import measurement_named
from workup.study.recognised import Scale
from workup.tables.cells import quote

_CLEAR_CODES = [code for code in CODES if not 0 <= code <= 100]


def recognise(names: Collection[str], unit: str, sample: Floats) -> Scale | None:
    """ "Cholesterol" may head grades or z-scores, "albumin" that of urine, and "Tg" thyroglobulin."""
    if not any(map(measurement_named, names)):
        return None
    values = sample[(sample != 0) & ~np.isin(sample, _CLEAR_CODES)]
    scale = Scale.suggested(names, unit, quantile(values, 0.5) if len(values) else None)
    if scale is None or not len(values):
        return scale
    measurement = scale.measurement
    if not (scale.stated or measurement.possible[0] < 0 or measurement.is_score) and _are_grades(values):
        return None
    if scale.possible[0] > 0 and not measurement.is_score and _runs_down_to_zero(sample, values):
        return None
    if outside(values, scale.possible_in(measurement.units)).mean() > 0.2:
        return None
    likely = tuple(one for one in scale.likely if not _runs_across(values, one.of(measurement.possible)))
    return replace(scale, likely=likely) if likely else None


def _are_grades(values: Floats) -> bool:
    small = values[-1] <= FEW_CODES and not (values % 1).any()
    return bool(small or count_distinct(values) < min(FEW_CODES, len(values) / 3))


def _runs_down_to_zero(sample: Floats, values: Floats) -> bool:
    return bool((sample == 0).any()) and not keeps_away_from_zero(values)


def _runs_across(values: Floats, possible: tuple[float, float]) -> bool:
    """Whether the values go on through a limit with no break, which mistakes would not do."""
    for limit, side in zip(possible, (-1, 1), strict=True):
        beyond, near = side * values > side * limit, (values > limit / 1.5) & (values < limit * 1.5)
        shown = beyond if beyond.mean() >= 0.05 else beyond & near
        bridged = (near & beyond).any() and (near & ~beyond).any()
        if bridged and shown.mean() >= 0.005 and count_distinct(values[shown]) >= 3:
            return True
    return False


def misstated_unit(name: str, label: str, unit: str, sample: Floats) -> list[Finding]:
    """For a column whose values do not fit its stated unit."""
    scale = recognise((name, label), "", sample)
    if not scale or not (stated := scale.measurement.unit_named(unit)) or stated in scale.likely:
        return []
    message = f"{quote(name)} is said to be in {unit}, but looks like {scale.likely[0].name}. Kept: check it."
    return [Finding("unit", (name,), message)]
