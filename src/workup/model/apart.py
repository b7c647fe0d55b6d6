"""Tests that were never done in the same patient.

No data show how far they repeat each other. A model takes them to add up, and if they do not, the truth for a patient
who has both lies nearer to what either gives alone.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from workup.arrays import Bools, Floats, Stored
from workup.audit.samples import sample_rows
from workup.findings import Finding
from workup.study.variables import Variable
from workup.tables.cells import quote

_FEW = 10


@dataclass(frozen=True)
class Apart:
    pairs: Stored
    """(2, pairs): of variables."""

    @classmethod
    def among(cls, values: Floats) -> "Apart | None":
        """Pairs of (variables, rows) that few rows have together, where chance would give ten times as many."""
        known = ~np.isnan(values[:, sample_rows(values.shape[1], 20_000)])
        partial = np.flatnonzero(known.mean(1) < 0.99)
        both = known[partial].astype(np.float32) @ known[partial].T.astype(np.float32)
        by_chance = np.outer(both.diagonal(), both.diagonal()) / known.shape[1]
        pairs = np.nonzero(np.triu((both < _FEW) & (by_chance >= _FEW * np.maximum(both, 1))))
        return cls(partial[np.array(pairs)]) if len(pairs[0]) else None

    def met(self, values: Floats) -> Bools:
        """(pairs, rows): which patients have both."""
        known = ~np.isnan(values)
        return known[self.pairs[0]] & known[self.pairs[1]]

    def each_alone(self, values: Floats) -> list[Floats]:
        """The values without the first of each pair that a patient has, and without the second."""
        pair, row = np.nonzero(self.met(values))
        alone = [values.copy(), values.copy()]
        for own, variables in zip(alone, self.pairs, strict=True):
            own[variables[pair], row] = np.nan
        return alone

    def warnings(self, values: Floats, variables: Sequence[Variable]) -> dict[int, str]:
        met = self.met(values)
        return {
            row: f"{self._named(int(met[:, row].argmax()), variables)} were hardly ever known together in training, "
            "so the prediction may count the same evidence twice"
            for row in np.flatnonzero(met.any(0)).tolist()
        }

    def finding(self, variables: Sequence[Variable]) -> Finding:
        count = self.pairs.shape[1]
        shown = "; ".join(self._named(pair, variables) for pair in range(min(count, 4))) + "; ..." * (
            count > 4
        )
        message = (
            f"Some predictors were hardly ever known in the same patient: {shown}. The validated figures say nothing "
            "of a patient who has both, and such a patient gets a wider interval and a warning."
        )
        return Finding(
            "never-together", tuple(variables[index].name for index in np.unique(self.pairs)), message
        )

    def _named(self, pair: int, variables: Sequence[Variable]) -> str:
        return " and ".join(quote(variables[index].name) for index in self.pairs[:, pair])
