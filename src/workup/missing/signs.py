"""What a linear discriminant gets wrong about yes-or-no signs and other levels.

It takes them as normal, which serves for a weak sign. A scan of 84% sensitivity and 98% specificity would get
log odds of 10.6, where they are 5.5. So each variable's own term is exchanged for its exact log likelihood ratio,
log p(level | stratum) / p(level), as in Olkin and Tate's location model.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from workup.arrays import Floats, Stored
from workup.features.layout import Layout

_PRIOR_PATIENTS = 3.0
"""With the levels' shares in all strata together, added to each."""


@dataclass(frozen=True)
class Signs:
    columns: Stored
    variable: Stored
    """Each (indicators,): their places among the columns, and whose levels they are."""
    slopes: Stored
    intercepts: Stored
    """Each (stack, indicators, strata): the exact terms less the discriminant's, for each variable by itself."""
    alone: Stored
    """(stack, indicators): how far the variable by itself tells the strata apart, by the discriminant."""

    @classmethod
    def of(
        cls,
        layout: Layout,
        precision: Floats,
        contrasts: Floats,
        stretch: Floats,
        shares: Floats,
        margins: tuple[Floats, Floats],
        patients: Floats,
    ) -> "Signs":
        """`shares` and `patients` are (stack, columns, strata): each column's mean, and in how many it was known.

        `margins` are the (stack, columns) means and scales by which the columns were standardised.
        """
        own = np.flatnonzero(layout.indicator)
        siblings = layout.take(layout.indicator).siblings
        mean, scale, stretch = (one[:, own, None] for one in (*margins, stretch))
        contrasts, patients = contrasts[:, own], patients[:, own]
        normal = np.linalg.solve(np.linalg.inv(precision)[:, own[:, None], own] * siblings, contrasts)

        def log_ratios(in_stratum: Floats, in_all: Floats) -> Floats:
            ratios = np.maximum(in_stratum, 0) / np.maximum(in_all, 1e-9)
            return np.log((patients * ratios + _PRIOR_PATIENTS) / (patients + _PRIOR_PATIENTS)) * (
                in_all > 1e-9
            )

        reference = log_ratios(1 - siblings @ shares[:, own], 1 - siblings @ mean)
        exact = log_ratios(shares[:, own], mean) - reference
        return cls(
            own,
            layout.variable[own],
            exact * scale - normal / stretch,
            exact * mean + reference / siblings.sum(1)[:, None] + normal * contrasts / 2,
            (normal * contrasts).sum(-1) @ siblings,
        )

    @cached_property
    def _siblings(self) -> Floats:
        return (self.variable[:, None] == self.variable) * 1.0

    def own_share(self, information: Floats) -> Floats:
        """(stack, indicators, rows, 1), from each column's (stack, columns, rows, strata) part of the discriminant.

        Signs that tell the same must not each bring a whole correction, so one counts by the share of its
        information that the row's other columns do not repeat.
        """
        beside = self._siblings @ information[:, self.columns].sum(-1)
        return np.clip(beside / np.maximum(self.alone[..., None], 1e-9), 0, 1)[..., None]
