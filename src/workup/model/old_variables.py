"""What new values are judged by, as far as a model file of format 1 can tell it."""

from typing import Any

import numpy as np

from workup.arrays import Floats
from workup.study.domains import SMALL_COUNT, is_divisible
from workup.study.measurements import measurement_named
from workup.study.recognised import Scale, is_within

Contents = dict[str, Any]
_MOST_PATIENTS = 5_000
"""With more, a float's rounding hides whether a sum of squares was whole."""


def with_judgements(model: Contents, means: Floats, sds: Floats) -> list[Contents]:
    """The model's variables. `means` and `sds` are those of its columns, of which levels have all but one."""
    variables, column = [], 0
    for variable in model["variables"]:
        if variable["seen"]:
            moments = float(means[column]), float(sds[column])
            variable = _judged(variable, *moments, int(model["evidence"].get("patients", 0)))
        variables.append(variable)
        column += len(variable["levels"]) - 1 if variable["levels"] else 1
    return variables


def _judged(variable: Contents, mean: float, sd: float, patients: int) -> Contents:
    low, high = variable["seen"]
    whole = low % 1 == 0 and high % 1 == 0
    scale, domain = _scale(variable, mean), "any"
    if low >= 0 and (scale is None or scale.measurement.is_score):
        small = mean <= SMALL_COUNT and not is_divisible(
            variable["name"], variable["label"], variable["unit"]
        )
        if whole and (scale or small) and _fits_whole_numbers(sd, patients):
            domain = "count"
        elif low == 0 or low > sd or high - mean > 1.5 * (mean - low):
            domain = "not negative"
    bounds = scale and scale.bounds((low, high)).model_dump()
    if bounds and (old := variable["bounds"]):
        # What the study overruled shows only by being absent.
        bounds = old | {"credible": bounds["credible"], "possible": old["possible"] and bounds["possible"]}
    elif bounds:
        bounds |= {"unit": "", "other_units": ()}
    return variable | {"bounds": bounds, "whole": whole, "domain": domain}


def _scale(variable: Contents, mean: float) -> Scale | None:
    names, old = (variable["name"], variable["label"]), variable["bounds"]
    if old and (measurement := next(filter(None, map(measurement_named, names)), None)):
        likely = tuple(filter(None, map(measurement.unit_named, old["unit"].split(" or "))))
        return Scale(measurement, likely, bool(variable["unit"])) if likely else None
    # The dictionary has grown since. A few whole numbers under a measurement's name may be its grades.
    scale, (low, high) = Scale.suggested(names, variable["unit"], mean), variable["seen"]
    if scale is None or not (is_within(low, scale.possible) and is_within(high, scale.possible)):
        return None
    grades = high <= SMALL_COUNT and low % 1 == 0 and high % 1 == 0
    return scale if scale.stated or scale.possible[0] < 0 or not grades else None


def _fits_whole_numbers(sd: float, patients: int) -> bool:
    """Of k whole numbers, k^2 x variance = k sum(x^2) - sum(x)^2 is whole. Some patients may have had no value."""
    if not 30 <= patients <= _MOST_PATIENTS:
        return False
    sums = np.square(sd * np.arange(patients // 4, patients + 1))
    return bool((np.abs(sums - np.rint(sums)) < 1e-14 * sums).any())
