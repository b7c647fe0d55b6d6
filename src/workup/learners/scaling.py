"""Putting columns on a common scale."""

from typing import Literal, TypeAlias

import numpy as np

from workup.arrays import Floats
from workup.learners.problems import Problems
from workup.stats.moments import least_and_greatest
from workup.stats.rounding import rounded_outward

Scaling: TypeAlias = Literal["standard", "minmax", "none"]


def centre_and_scale(problems: Problems, scaling: Scaling, *, kept: bool = True) -> tuple[Floats, Floats]:
    """Each (stack, columns). A scaled value is (value - centre) / scale.

    The least and greatest are patients' own values, so they are rounded if the model is to have them `kept`.
    """
    if scaling == "standard":
        centre, scale = problems.moments
        # Stretching an indicator by its own SD would let the rarest level have the largest effect.
        scale = np.where(problems.layout.indicator, 0.5, scale)
    elif scaling == "minmax":
        centre, greatest = least_and_greatest(problems.x, problems.weights)
        if kept:
            centre, greatest = np.vectorize(rounded_outward, otypes=[float, float])(centre, greatest)
        scale = greatest - centre
    else:
        centre = scale = np.zeros((len(problems), problems.x.shape[1]))
    return centre, np.where(scale > 0, scale, 1.0)
