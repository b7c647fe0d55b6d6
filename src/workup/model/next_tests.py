"""Which test to order next.

A patient's unknown values are drawn many times, and each completed patient gets a score. Regressing those
scores on one test's drawn values splits their variation into what that test would reveal and what would
remain, which gives the prediction after each result that it might have.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from workup.arrays import BLOCK, Bools, Floats, blocks
from workup.model.encoding import Encoding
from workup.model.procedure import ModelStack
from workup.model.use import Use
from workup.progress import counted
from workup.stats.kinds import Kind
from workup.stats.logistic import softplus

DRAWS = 256
_MOST_REGRESSED = 8
"""Columns of one test. On more, a regression would fit the draws' noise, so the model itself is asked."""
_REMAINING = 8
"""Points that stand for what would still be unknown after a test."""
NEARNESS = 0.08
"""A test is worth most if it may move the risk across a threshold, and something if it comes this near:
it may then be the first of two that do."""


@dataclass(frozen=True)
class NextTest:
    name: str
    columns: tuple[str, ...]
    cost: float | None
    """What it would add to the bill, given the tests already done."""
    benefit: float
    low: float
    high: float
    """Where the prediction may land after it (19 times in 20, for a measurement). Of levels, the likeliest now."""


@dataclass(frozen=True)
class Appraisal:
    """Each array is (tests, patients) but the prediction."""

    prediction: Floats
    """(width, patients), as things stand."""
    cost: Floats
    benefit: Floats
    low: Floats
    high: Floats
    worth_doing: Bools

    @property
    def merit(self) -> Floats:
        """Benefit for the price. Free tests come first."""
        return np.where(self.worth_doing, self.benefit / (self.cost + 1e-9), -np.inf)


@dataclass(frozen=True)
class Adviser:
    fitted: ModelStack
    encoding: Encoding
    kind: Kind
    use: Use

    @cached_property
    def gives(self) -> Bools:
        """(tests, variables)"""
        return np.array(
            [[one.name in test.columns for one in self.encoding.variables] for test in self.use.tests]
        )

    def next_tests(self, values: Floats, unavailable: Bools) -> list[NextTest]:
        found = self.appraise(values[:, None], unavailable[:, None])
        return [
            NextTest(
                self.use.tests[index].name,
                self.use.tests[index].columns,
                round(float(found.cost[index, 0]), 6) if self.use.priced else None,
                *(float(array[index, 0]) for array in (found.benefit, found.low, found.high)),
            )
            for index in np.argsort(-found.merit[:, 0], kind="stable")
            if found.worth_doing[index, 0]
        ]

    def columns(self, values: Floats, unavailable: Bools) -> dict[str, Any]:
        """For each patient: the best test, where the prediction may land after it, and the next three."""
        names, ranked = np.array([test.name for test in self.use.tests], object), []
        reach = np.full((2, values.shape[1]), np.nan)
        for some in counted("Choosing tests", self.blocks(values.shape[1])):
            found = self.appraise(values[:, some], unavailable[:, some])
            order, counts = np.argsort(-found.merit, 0, kind="stable"), found.worth_doing.sum(0)
            ranked += [own[:count] for own, count in zip(names[order.T].tolist(), counts, strict=True)]
            best = order[0], np.arange(len(counts))
            reach[:, some] = np.where(counts, [found.low[best], found.high[best]], np.nan)
        return {
            "next_test": [tests[0] if tests else None for tests in ranked],
            "low_after": reach[0],
            "high_after": reach[1],
            "other_tests": [", ".join(tests[1:4]) or None for tests in ranked],
        }

    def blocks(self, patients: int) -> list[slice]:
        """As many patients at a time as their draws allow."""
        return blocks(
            patients, DRAWS * (len(self.encoding.terms) + _REMAINING * self.kind.n_scores), 64 * BLOCK
        )

    def appraise(self, values: Floats, unavailable: Bools) -> Appraisal:
        """For (variables, patients) values, and the (tests, patients) that cannot be had."""
        unknown, kind, variable = np.isnan(values), self.kind, self.encoding.layout.variable
        x = self.encoding.encode(values)
        drawn = self.fitted.completed(x, self.encoding.layout, DRAWS)
        # From here on, arrays are (patients, columns or scores, draws).
        scores, x, drawn = self._scores(drawn), x.T[..., None], drawn.swapaxes(0, 1)
        each = kind.predict(scores)
        now, open_tests = each.mean(-1), (self.gives @ unknown) & ~unavailable
        benefit, low, high = np.zeros((3, *open_tests.shape))
        shown = now.argmax(-1)
        spread = np.ones(len(now)) if kind.n_levels else np.maximum(scores.std((1, 2)), 1e-12) * 5
        for index in np.flatnonzero(open_tests.any(-1)):
            own, columns = np.flatnonzero(open_tests[index]), self.gives[index, variable]
            curved, width = ~self.encoding.layout.indicator[columns], spread[own, None, None]
            if columns.sum() > _MOST_REGRESSED:
                expected = self._at_means(np.where(columns[:, None], drawn[own], x[own]))
            else:
                expected = _regressed(scores[own], drawn[own[:, None], columns], curved)
            after = self._after(scores[own], expected)
            before = self._worth(after.mean(-1, keepdims=True), width)[:, 0]
            benefit[index, own] = self._worth(after, width).mean(-1) - before
            # A rare finding may be the whole point of looking for it, so a test of levels shows all its results.
            tail = DRAWS // 40 * curved.any()
            low[index, own], high[index, own] = np.sort(after[np.arange(len(own)), shown[own]])[
                :, [tail, -1 - tail]
            ].T
        if self.use.thresholds:
            obtainable = (self.gives.T @ open_tests)[variable]
            if (obtainable != unknown[variable]).any():
                revealed = obtainable.T[..., None]
                if len(variable) > 3 * _MOST_REGRESSED:
                    expected = self._at_means(np.where(revealed, drawn, x))
                else:
                    expected = _regressed(scores, drawn * revealed, np.zeros(len(variable), bool))
                partly = self._after(scores, expected)
                each = np.where((obtainable != unknown[variable]).any(0)[:, None, None], partly, each)
            zones = [
                np.searchsorted(self.use.thresholds, kind.events(one), "right")
                for one in (each, now[..., None])
            ]
            open_tests &= (zones[0] != zones[1]).any(1).mean(-1) >= self.use.unlikely
        return Appraisal(
            now.T, self.use.added_prices(self.gives @ ~unknown), np.maximum(benefit, 0), low, high, open_tests
        )

    def _scores(self, drawn: Floats) -> Floats:
        """(columns, patients, draws) -> (patients, scores, draws)"""
        scores = self.fitted.scores(drawn.reshape(1, len(drawn), -1), self.kind)
        return scores.reshape(-1, *drawn.shape[1:]).swapaxes(0, 1)

    def _at_means(self, partial: Floats) -> Floats:
        """The scores of (patients, columns, draws), with what is still unknown at its mean."""
        assert self.fitted.joint is not None
        x = partial.swapaxes(0, 1)
        return self._scores(self.fitted.joint.fill(x.reshape(1, len(x), -1)).reshape(x.shape))

    def _after(self, scores: Floats, expected: Floats) -> Floats:
        """(patients, width, draws): the prediction once each draw's results are known, from its `expected` scores."""
        expected = expected + (scores - expected).mean(-1, keepdims=True)
        left = scores - expected
        evenly = np.argsort(left.sum(1))[:, None, DRAWS // (2 * _REMAINING) :: DRAWS // _REMAINING]
        points = np.take_along_axis(left, evenly, -1)
        points -= points.mean(-1, keepdims=True)
        points *= np.sqrt(np.square(left).mean((1, 2)) / (np.square(points).mean((1, 2)) + 1e-300))[
            :, None, None
        ]
        return self.kind.predict(self.kind.tidy(expected + np.moveaxis(points, -1, 0)[..., None])).mean(0)

    def _worth(self, predictions: Floats, spread: Floats) -> Floats:
        """(patients, draws): a convex measure of how well placed one is, whose expected rise is a test's benefit."""
        if not self.use.thresholds:
            return self.kind.sureness(predictions)
        events, width = self.kind.events(predictions), NEARNESS * spread
        return np.sum([width * softplus((events - at) / width) for at in self.use.thresholds], (0, 2))


def _regressed(scores: Floats, results: Floats, curved: Bools) -> Floats:
    """The part of the scores that goes with the results, and with the squares of those that are `curved`."""
    # A known value is the same in every draw, and so becomes exactly 0.
    results = results - results[..., :1]
    results -= results.mean(-1, keepdims=True)
    results /= np.maximum(results.std(-1, keepdims=True), 1e-12)
    squares = np.square(results[:, curved])
    terms = np.concatenate([results, squares - squares.mean(-1, keepdims=True)], 1)
    slopes = np.linalg.solve(terms @ terms.mT + 1e-6 * DRAWS * np.eye(terms.shape[1]), terms @ scores.mT)
    return slopes.mT @ terms
