"""What a model remembers of its patients as a group."""

from dataclasses import dataclass

import numpy as np

from workup.arrays import Floats, Stored
from workup.audit.samples import sample_rows
from workup.missing.imputation import usual_prior_rows
from workup.missing.joint import Joint
from workup.model.apart import Apart
from workup.stats.moments import mean_and_sd

STRANGE = 1.5
"""A warning that a patient is unlike the others should be rare."""


@dataclass(frozen=True)
class Population:
    mean: Stored
    sd: Stored
    """Each (columns,), of the values that were known."""
    farthest: float
    """The `Joint.distance` beyond which a patient is unlike the others."""
    apart: Apart | None = None

    @classmethod
    def of(cls, x: Floats, completed: Floats, weights: Floats, joint: Joint, patients: int) -> "Population":
        """From (columns, rows) with their gaps, and with those drawn; `weights` is (1, rows)."""
        mean, sd = mean_and_sd(x[None], weights, gaps=bool(np.isnan(x.sum())))
        some = completed[:, sample_rows(x.shape[-1], 20_000 if len(x) < 100 else 2_000)]
        distance = float(np.quantile(joint.distance(some), 0.995))
        rows = patients + usual_prior_rows(int(joint.related.sum()))
        # What it would have been had the row been left out, by Sherman and Morrison's identity.
        return cls(
            mean[0], np.where(sd[0] > 0, sd[0], 1.0), STRANGE * distance / max(1 - distance / rows, 0.25)
        )
