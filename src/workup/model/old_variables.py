"""What new values are judged by, as far as a model file of format 1 can tell it.

It does not tell which columns are counts, so a fraction of one is used as it always was.
"""

from typing import Any

from workup.arrays import Floats
from workup.study.domains import SMALL_COUNT
from workup.study.measurements import measurement_named
from workup.study.recognised import Scale, is_within

Contents = dict[str, Any]


def with_judgements(old: list[Contents], means: Floats, sds: Floats) -> list[Contents]:
    """`means` and `sds` are those of the model's columns, of which levels have all but one."""
    variables, column = [], 0
    for variable in old:
        if variable["seen"]:
            variable = _judged(variable, float(means[column]), float(sds[column]))
        variables.append(variable)
        column += len(variable["levels"]) - 1 if variable["levels"] else 1
    return variables


def _judged(variable: Contents, mean: float, sd: float) -> Contents:
    low, high = variable["seen"]
    whole = low % 1 == 0 and high % 1 == 0
    scale = _scale(variable, mean)
    floored = low == 0 or low > sd or high - mean > 1.5 * (mean - low)
    domain = "not negative" if low >= 0 and floored and not scale else "any"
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
