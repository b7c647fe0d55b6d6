"""What a patient's prediction would be after each result that a test might have.

A result tells which stratum the patient is in, and what their score is within it. The first is a linear
discriminant of the test's drawn values. For the second, regressing the draws' scores on those values splits their
variation into what the test would reveal and what would remain.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from workup.arrays import Bools, Floats, Ints
from workup.features.layout import Layout
from workup.missing.joint import Joint
from workup.model.stack import ModelStack
from workup.stats.kinds import Kind

REMAINING = 8
"""Points that stand for what would still be unknown after a test, in each stratum."""
_MOST_REGRESSED = 8
"""Columns of one test. On more, a regression would fit the draws' noise, so the model itself is asked."""
_SCALINGS = 6


@dataclass(frozen=True)
class ResultsAhead:
    """Arrays have the patients first."""

    fitted: ModelStack
    layout: Layout
    kind: Kind
    x: Floats
    """(patients, columns, 1), with NaN for unknown."""
    drawn: Floats
    """(patients, columns, draws)"""
    scores: Floats
    each: Floats
    """(patients, scores or width, draws)"""
    weights: Floats
    """(patients, draws)"""
    now: Floats
    """(patients, width)"""

    @classmethod
    def of(cls, fitted: ModelStack, x: Floats, layout: Layout, kind: Kind, draws: int) -> "ResultsAhead":
        """For one model, and (columns, patients)."""
        averaged = fitted.averaged(x[None], layout, kind, draws)
        scores = fitted.score_draws(averaged, kind).reshape(averaged.learned.shape)
        each = fitted.predict_draws(averaged, kind)
        weights = fitted.coherent_weights(averaged, each, kind)[0]
        drawn, scores, each = (one[0].swapaxes(0, 1) for one in (averaged.x, scores, each))
        return cls(
            fitted, layout, kind, x.T[..., None], drawn, scores, each, weights, averaged.prediction[0].T
        )

    def after_test(self, own: Ints, columns: Bools) -> Floats:
        """(patients, width, draws): for some of the patients, once each draw's values of these columns are known."""
        if columns.sum() > _MOST_REGRESSED:
            return self._after(own, *self._asked(np.where(columns[:, None], self.drawn[own], self.x[own])))
        results, normal = (one[own[:, None], columns] for one in (self.drawn, self._normal_scores))
        return self._after(own, *self._regressed(own, results, normal, ~self.layout.indicator[columns]))

    def after_all(self, obtainable: Bools) -> Floats:
        """The same for every patient, each with their own of the (columns, patients)."""
        revealed, everyone = obtainable.T[..., None], np.arange(len(self.now))
        if len(obtainable) > 3 * _MOST_REGRESSED:
            return self._after(everyone, *self._asked(np.where(revealed, self.drawn, self.x)))
        results, normal = self.drawn * revealed, self._normal_scores * revealed
        return self._after(
            everyone, *self._regressed(everyone, results, normal, np.zeros(len(obtainable), bool))
        )

    @property
    def _joint(self) -> Joint:
        assert self.fitted.joint is not None
        return self.fitted.joint

    @cached_property
    def _normal_scores(self) -> Floats:
        drawn = self.drawn.swapaxes(0, 1)
        return self._joint.to_scores(drawn.reshape(1, len(drawn), -1)).reshape(drawn.shape).swapaxes(0, 1)

    def _by_stratum(self, values: Floats) -> Floats:
        """(..., draws) -> (..., strata, draws in each)"""
        return values.reshape(*values.shape[:-1], self._joint.n_strata, -1)

    def _within(self, values: Floats) -> Floats:
        """Less the mean of each draw's stratum."""
        split = self._by_stratum(values)
        return (split - split.mean(-1, keepdims=True)).reshape(values.shape)

    def _regressed(self, own: Ints, results: Floats, normal: Floats, curved: Bools) -> tuple[Floats, Floats]:
        """The (patients, 1, scores, draws) expected scores, up to a constant for each stratum, and the
        (patients, strata, draws) log likelihoods of the results. Those that are `curved` get a square too.
        """
        normal = _standardised(normal)
        terms = [normal, np.square(normal[:, curved])]
        if self._joint.scores:
            terms.append(_standardised(results))
        within = self._within(np.concatenate(terms, 1))
        slopes = np.linalg.solve(_gram(within, 1e-6), within @ self.scores[own].mT)
        means, within = self._by_stratum(normal).mean(-1), self._within(normal)
        discriminant = np.linalg.solve(_gram(within, 1e-3), means) * normal.shape[-1]
        logs = discriminant.mT @ normal - (discriminant * means).sum(1)[..., None] / 2
        return (slopes.mT @ np.concatenate(terms, 1))[:, None], logs

    def _asked(self, partial: Floats) -> tuple[Floats, Floats]:
        """The same for each stratum, from the scores of (patients, columns, draws) with the rest at their means."""
        joint, (patients, columns, draws) = self._joint, partial.shape
        x = partial.swapaxes(0, 1).reshape(1, columns, -1)
        found = joint.conditional(joint.standardised(x))
        scores = [
            self.fitted.scores(joint.filled_with(x, means), self.kind)
            for means in np.moveaxis(found.means, -1, 0)
        ]
        expected = np.reshape(scores, (joint.n_strata, -1, patients, draws)).transpose(2, 0, 1, 3)
        return expected, found.log_ratios.reshape(patients, draws, -1).mT

    def _after(self, own: Ints, expected: Floats, logs: Floats) -> Floats:
        """In each stratum, average over what would remain unknown; then over the strata, given the result."""
        scores, strata = (
            np.moveaxis(self._by_stratum(self.scores[own]), 2, 1),
            np.arange(self._joint.n_strata),
        )
        expected = np.broadcast_to(expected, (*scores.shape[:3], expected.shape[-1]))
        left = scores - np.moveaxis(self._by_stratum(expected)[:, strata, :, strata], 0, 1)
        offset = left.mean(-1, keepdims=True)
        left = left - offset
        places = ((np.arange(REMAINING) + 0.5) * left.shape[-1] / REMAINING).astype(np.intp)
        points = np.take_along_axis(left, np.argsort(left.sum(2))[:, :, None, places], -1)
        points -= points.mean(-1, keepdims=True)
        squares = [np.square(one).mean((2, 3), keepdims=True) for one in (left, points)]
        points *= np.sqrt(squares[0] / (squares[1] + 1e-300))
        each = self.kind.predict(
            self.kind.tidy(expected + offset + np.moveaxis(points, -1, 0)[..., None])
        ).mean(0)
        return self.fitted.floored((each * self._given(logs, self.weights[own])[:, :, None]).sum(1))

    def _given(self, logs: Floats, weights: Floats) -> Floats:
        """(patients, strata, draws) probabilities, scaled so that over all the results they average to today's."""
        prior, chances = (
            self._by_stratum(weights).sum(-1),
            np.exp(np.maximum(logs - logs.max(1, keepdims=True), -30)),
        )
        factor = prior
        for _ in range(_SCALINGS):
            chances = chances * factor[..., None]
            chances /= chances.sum(1, keepdims=True)
            factor = prior / np.maximum(np.matvec(chances, weights), 1e-300)
        return chances


def _standardised(values: Floats) -> Floats:
    # A known value is the same in every draw, and so becomes exactly 0.
    values = values - values[..., :1]
    values -= values.mean(-1, keepdims=True)
    return values / np.maximum(values.std(-1, keepdims=True), 1e-12)


def _gram(terms: Floats, ridge: float) -> Floats:
    return terms @ terms.mT + ridge * terms.shape[-1] * np.eye(terms.shape[1])
