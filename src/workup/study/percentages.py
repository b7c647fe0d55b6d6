"""New values that are fractions where a model learned percentages, or the other way round."""

import numpy as np

from workup.arrays import Floats
from workup.study.variables import Variable

_SEVERAL = 3


def doubts_fractions(variable: Variable, numbers: Floats | None = None) -> bool:
    """Whether a bare 0.45 is likelier 45% than 0.45%, by the training data or by a whole column of such `numbers`."""
    if variable.unit != "%" or not variable.seen or variable.seen[1] <= 10:
        return False
    if variable.whole or variable.seen[0] >= 1:
        return True
    return numbers is not None and int(np.sum(numbers > 0)) >= _SEVERAL and not (numbers > 1).any()


def learned_as_fractions(variable: Variable, percentages: Floats) -> bool:
    """Whether training had these percentages from 0 to 1, as it has where a program saved percent cells as numbers."""
    if variable.unit or not variable.seen or (variable.bounds and "%" in variable.bounds.unit):
        return False
    low, high = variable.seen
    return low >= 0 and high <= 1 and bool(2 * np.sum(percentages > 3 * high) > np.sum(percentages > 0))
