"""Soft thresholds: a glucose of 139 says nearly as much as one of 140."""

from dataclasses import dataclass

import numpy as np

from workup.arrays import Floats, Stored
from workup.learners.knowledge import Knowledge
from workup.learners.problems import Problems
from workup.stats.moments import mean_and_sd

_DECISIVE = 40.0
"""Log odds at which a truth is 0 or 1 to double precision."""


@dataclass(frozen=True)
class Cuts:
    """A comparison's truth is expit((margin - middle) / width). Each array is (stack, comparisons)."""

    middle: Stored
    width: Stored

    @classmethod
    def place(cls, knowledge: Knowledge, problems: Problems, softness: float) -> "Cuts":
        """`softness` is the width in SDs of the margin. At 0, each rule means exactly what it says."""
        margins = knowledge.margins(problems.x)
        sd = mean_and_sd(margins, problems.weights, gaps=True)[1]
        inclusive = np.array([test.operator in ("<=", ">=") for test in knowledge.comparisons], bool)
        counted = np.where((problems.weights > 0)[:, None], margins, np.nan)
        holds = np.where(inclusive[:, None], counted >= 0, counted > 0)
        nearest_true = np.where(holds, counted, np.inf).min(-1)
        nearest_false = np.fmax.reduce(np.where(holds, -np.inf, counted), -1, initial=-np.inf)
        # Among whole numbers, "1 or more" divides 0 from 1, and does not half-hold for 1.
        gap = np.where(np.isfinite(nearest_true - nearest_false), nearest_true - nearest_false, 0)
        sd = np.where(sd > 0, sd, 1.0)
        if not softness:
            return cls(np.where(inclusive, -1, 1) * 1e-9 * sd, 1e-9 * sd / _DECISIVE)
        return cls(np.where(gap > 0, nearest_true - gap / 2, 0), softness * sd)

    def log_odds(self, knowledge: Knowledge, x: Floats) -> Floats:
        """(stack, comparisons, rows); 0 where it cannot be known."""
        found = (knowledge.margins(x) - self.middle[..., None]) / self.width[..., None]
        return np.clip(np.nan_to_num(found), -_DECISIVE, _DECISIVE)
