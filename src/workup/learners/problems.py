"""What every learner is given."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from workup.arrays import Bools, Floats, Ints, of_stack
from workup.features.layout import Layout
from workup.learners.knowledge import Knowledge
from workup.stats.kinds import Kind
from workup.stats.moments import mean_and_sd


@dataclass(frozen=True)
class Problems:
    """A stack of fitting problems over one cohort, each of which has every level of the outcome."""

    x: Floats
    """(stack or 1, columns, rows), with no gaps."""
    y: Floats
    weights: Floats
    """(stack, rows): how many times each row is in each problem."""
    kind: Kind
    layout: Layout
    patients: Ints
    seeds: Ints
    """(stack,)"""
    knowledge: Knowledge | None = None
    measured: Bools | None = None
    """(columns, rows), where some of `x` was drawn: the values that were not."""

    def __len__(self) -> int:
        return len(self.weights)

    def take(self, members: Ints | Bools | slice) -> "Problems":
        x, weights, seeds = of_stack(self.x, members), self.weights[members], self.seeds[members]
        return replace(self, x=x, weights=weights, seeds=seeds)

    def with_rows(self, rows: Ints | slice) -> "Problems":
        x, y, weights = self.x[..., rows], self.y[rows], self.weights[:, rows]
        measured = None if self.measured is None else self.measured[:, rows]
        return replace(self, x=x, y=y, weights=weights, patients=self.patients[rows], measured=measured)

    @cached_property
    def moments(self) -> tuple[Floats, Floats]:
        """The mean and SD of each column in each problem."""
        return mean_and_sd(self.x, self.weights)

    @cached_property
    def standard_y(self) -> tuple[Floats, Floats, Floats]:
        """(y - origin) / unit as (stack or 1, rows), then each problem's origin and unit. Levels are unchanged."""
        unit = self.kind.unit(self.y, self.weights)
        if self.kind.n_levels:
            return self.y[None], np.zeros(len(self)), unit
        origin = self.kind.baseline(self.y, self.weights)[:, 0, 0]
        return (self.y - origin[:, None]) / unit[:, None], origin, unit

    @cached_property
    def rows_per_patient(self) -> Floats:
        return rows_per_patient(self.weights, self.patients)

    @cached_property
    def overcount(self) -> Floats:
        """(stack,): how far a likelihood overstates the evidence, since drawn values only repeat the measured ones."""
        if self.measured is None:
            return self.rows_per_patient
        shares = self.weights @ self.measured.T / self.weights.sum(-1, keepdims=True)
        return self.rows_per_patient / np.maximum(shares.mean(-1), 0.25)


def rows_per_patient(weights: Floats, patients: Ints) -> Floats:
    """(stack,): how far a likelihood overstates the evidence, if a patient's rows all say the same."""
    return weights.sum(-1) / (weights @ (1 / np.bincount(patients)[patients]))
