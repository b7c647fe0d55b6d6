"""Cross-validation inside a fit, for tuning, stopping and blending."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from workup.arrays import Floats, Ints
from workup.learners.problems import Problems
from workup.stats.splits import NEVER_SCORED, deal_folds

FOLDS = 5
ENOUGH_HELD_OUT = 3_000
"""Rows. Once this many are held out, further folds would add time and change no choice."""


@dataclass(frozen=True)
class Folds:
    """Each problem's own rows dealt into folds. A patient's rows, and a bootstrap's copies, stay together."""

    problems: Problems
    fold: Ints
    """(stack, rows)"""
    count: int

    @classmethod
    def deal(cls, problems: Problems, count: int = FOLDS) -> "Folds":
        """`count` models for each problem, each of which leaves out a fifth of it, or less if there are more."""
        fold = np.full(problems.weights.shape, NEVER_SCORED)
        for dealt, weights, seed in zip(fold, problems.weights, problems.seeds, strict=True):
            rows, rng = weights > 0, np.random.default_rng(seed)
            outcomes = problems.y[rows], problems.patients[rows], problems.kind.n_levels
            dealt[rows] = deal_folds(*outcomes, max(count, FOLDS), rng)
        return cls(problems, np.where(fold < count, fold, NEVER_SCORED), count)

    @classmethod
    def sized(cls, problems: Problems) -> "Folds":
        return cls.deal(problems, int(np.clip(np.ceil(FOLDS * ENOUGH_HELD_OUT / len(problems.y)), 1, FOLDS)))

    @cached_property
    def held(self) -> Floats:
        """(stack, folds, rows): the weights of the rows that each model is scored on."""
        return self.problems.weights[:, None] * (self.fold[:, None] == np.arange(self.count)[:, None])

    @cached_property
    def training(self) -> Floats:
        """(stack, folds, rows)"""
        return self.problems.weights[:, None] - self.held

    @cached_property
    def scored(self) -> Floats:
        """(stack, rows)"""
        return self.held.sum(1)

    def stacked(self) -> Problems:
        """Each problem without each of its folds."""
        copies = self.problems.take(np.arange(len(self.problems)).repeat(self.count))
        seeds = copies.seeds + 7919 * (1 + np.arange(len(copies)) % self.count)
        return replace(copies, weights=self.training.reshape(len(copies), -1), seeds=seeds)

    def held_out(self, each: Floats) -> Floats:
        """From (stack, folds, k, rows), each row's value from the model that left it out: (stack, k, rows)."""
        return np.take_along_axis(each, np.maximum(self.fold, 0)[:, None, None], 1)[:, 0]

    def loss(self, scores: Floats) -> Floats:
        """(stack,): the mean loss of held-out scores."""
        return np.vecdot(self.problems.kind.loss(scores, self.problems.y), self.scored) / np.maximum(
            self.scored.sum(-1), 1
        )
