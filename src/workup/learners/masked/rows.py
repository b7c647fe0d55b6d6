"""Completed rows with variables hidden at random, in batches to train on."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from workup.arrays import Bools, Floats, Ints
from workup.features.layout import Layout
from workup.learners.folds import FOLDS
from workup.learners.masked.network import Residual
from workup.learners.network.objective import Objective
from workup.learners.problems import Problems
from workup.missing.imputation import Imputer, sample_strata

_MOST_ROWS = 20_000
_PENALTY = 0.3
"""L2, on the same scale as a regression's."""


@dataclass(frozen=True)
class MaskedRows:
    """One problem's rows, any of which can be seen through any of many missing patterns."""

    y: Floats
    weights: Floats
    fold: Ints
    patients: float
    z: Floats
    """(rows, columns): standardised scores."""
    known: Bools
    """(patterns, columns)"""
    fold_z: Floats
    slopes: Floats
    intercepts: Floats
    """The (rows, columns) scores, (folds, patterns, columns, strata) slopes and (folds, patterns, strata) intercepts
    of discriminants that left out a row's fold. On its own rows, a discriminant would seem better than it is."""

    @classmethod
    def of(
        cls, problem: Problems, fold: Ints, z: Floats, related: Bools, patterns: int, rng: np.random.Generator
    ) -> "MaskedRows":
        rows = np.flatnonzero(problem.weights[0])
        members = problem.y[rows, None] == np.arange(problem.kind.n_levels)
        rows = rows[sample_strata(members, _MOST_ROWS)]
        x, y, weights, fold = (
            problem.x[0][related][:, rows],
            problem.y[rows],
            problem.weights[0, rows],
            fold[rows],
        )
        layout, repeated = problem.layout.take(related), problem.rows_per_patient.repeat(FOLDS)
        training = weights * (fold != np.arange(FOLDS)[:, None])
        joint = Imputer.fit(x, y, problem.kind, layout, training, repeated).joint()
        strength = np.matvec(np.square(joint.strata.means), joint.strata.shares).mean(0)
        known = hiding_patterns(layout, strength, patterns, rng)
        found = joint.conditional(np.tile(np.where(known.T, 0, np.nan), (FOLDS, 1, 1))).discriminant
        fold_z = joint.standardised(x[None])[fold, :, np.arange(len(rows))]
        z, fold_z, slopes, intercepts = (
            np.ascontiguousarray(one, np.float32)
            for one in (z.T[rows], fold_z, found.slopes.swapaxes(1, 2), found.intercepts)
        )
        return cls(y, weights, fold, weights.sum() / repeated[0], z, known, fold_z, slopes, intercepts)

    def batches(
        self, network: Residual, among: Bools, size: int, number: int, rng: np.random.Generator
    ) -> Iterator[Objective]:
        """`number` batches for each network, from its own of the (networks, rows).

        Rare levels are drawn more often, and weighted down to match.
        """
        boost = (np.bincount(self.y.astype(np.intp), self.weights) ** -0.5)[self.y.astype(np.intp)]
        odds = among * self.weights * boost
        rows = np.stack([rng.choice(len(boost), size * number, p=own / own.sum()) for own in odds])
        patterns, fold = rng.integers(len(self.known), size=rows.shape), self.fold[rows]
        linear = np.vecmat(self.fold_z[rows], self.slopes[fold, patterns]) + self.intercepts[fold, patterns]
        x = network.inputs(self.z[rows].mT, self.known[patterns].mT, linear)
        shares = (1 / boost[rows] / (1 / boost[rows]).sum(-1, keepdims=True)).astype(np.float32)
        decay = np.append(0, network.network.penalised * _PENALTY / self.patients).astype(np.float32)
        whole = Objective(network, x, self.y[rows][:, None].astype(np.float32), shares[:, None], decay)
        return (whole.rows(slice(start, start + size), number) for start in range(0, size * number, size))


def hiding_patterns(layout: Layout, strength: Floats, count: int, rng: np.random.Generator) -> Bools:
    """(patterns, columns): which are known. The stronger a variable, the more often it is hidden."""
    from scipy.special import ndtri

    variable = np.unique(layout.variable, return_inverse=True)[1]
    variables = variable.max() + 1
    rank = ndtri((np.argsort(np.argsort(np.bincount(variable, strength))) + 0.5) / variables)
    leaning = rng.random((count, 1))
    keys = leaning * rank + np.sqrt(1 - leaning**2) * rng.standard_normal((count, variables))
    hidden = 1 + (rng.random((count, 1)) * variables).astype(np.intp)
    return (np.argsort(np.argsort(-keys)) >= hidden)[:, variable]
