"""Which test to order next.

A patient's unknown values are drawn many times, and each completed patient gets a score. For each test,
`model/results_ahead.py` then gives the prediction after each result that it might have.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from workup.arrays import BLOCK, Bools, Floats, blocks
from workup.features.encoding import Encoding
from workup.model.results_ahead import REMAINING, ResultsAhead
from workup.model.stack import ModelStack
from workup.model.use import Use
from workup.progress import counted
from workup.stats.kinds import Kind
from workup.stats.logistic import softplus
from workup.stats.moments import central_range

DRAWS = 256
NEARNESS = 0.08
"""A test is worth most if it may move the risk across a threshold, and something if it comes this near:
it may then be the first of two that do."""
SLIGHT = 0.03
"""A range of probabilities that a clinician would take for one figure, unless the odds double across it."""
_LEAST_BENEFIT = 0.001
"""In nats, it is about what a test gives that moves an even chance by two points either way."""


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

    @property
    def is_slight(self) -> bool:
        """For a probability."""
        doubles_odds = self.high * (1 - self.low) > 2 * self.low * (1 - self.high)
        return self.high - self.low < SLIGHT and not doubles_odds


def could_matter(test: NextTest, levels: int, thresholds: Sequence[float], interval: float) -> bool:
    """Whether its result could change a clinician's mind, however cheap it is.

    With thresholds, its range must span a fifth of the way to the nearest. Without, a risk must move more than
    slightly, and a quantity by a tenth of its prediction `interval`. Of more than two `levels` the range shows
    only one, so the test's benefit counts too.
    """
    span = test.high - test.low
    if levels > 2:
        return not test.is_slight or test.benefit >= _LEAST_BENEFIT
    if thresholds:
        return span > min(max(test.low - at, at - test.high, 0) for at in thresholds) / 5
    return not test.is_slight if levels else span > interval / 10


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
        assert self.fitted.joint is not None
        strata = self.fitted.joint.n_strata
        draws = strata * self.fitted.joint.draws_in_a_stratum(DRAWS)
        return blocks(
            patients, draws * (len(self.encoding.terms) + REMAINING * strata * self.kind.width), 64 * BLOCK
        )

    def appraise(self, values: Floats, unavailable: Bools) -> Appraisal:
        """For (variables, patients) values, and the (tests, patients) that cannot be had."""
        unknown, kind, layout = np.isnan(values), self.kind, self.encoding.layout
        ahead = ResultsAhead.of(self.fitted, self.encoding.encode(values), layout, kind, DRAWS)
        now, open_tests = ahead.now, (self.gives @ unknown) & ~unavailable
        benefit, low, high = np.zeros((3, *open_tests.shape))
        shown = now.argmax(-1)
        spread = np.ones(len(now)) if kind.n_levels else np.maximum(ahead.scores.std((1, 2)), 1e-12) * 5
        for index in np.flatnonzero(open_tests.any(-1)):
            own, columns = np.flatnonzero(open_tests[index]), self.gives[index, layout.variable]
            after, weights, width = (
                ahead.after_test(own, columns),
                ahead.weights[own],
                spread[own, None, None],
            )
            before = self._worth(np.matvec(after, weights)[..., None], width)[:, 0]
            benefit[index, own] = np.vecdot(self._worth(after, width), weights) - before
            # A rare finding may be the whole point of looking for it, so a test of levels shows all its results.
            tail = 0 if layout.indicator[columns].all() else 0.025
            low[index, own], high[index, own] = central_range(
                after[np.arange(len(own)), shown[own]], weights, tail
            )
        if self.use.thresholds:
            each, obtainable = ahead.each, (self.gives.T @ open_tests)[layout.variable]
            if (partly := (obtainable != unknown[layout.variable]).any(0)).any():
                each = np.where(partly[:, None, None], ahead.after_all(obtainable), each)
            zones = [
                np.searchsorted(self.use.thresholds, kind.events(one), "right")
                for one in (each, now[..., None])
            ]
            open_tests &= np.vecdot((zones[0] != zones[1]).any(1), ahead.weights) >= self.use.unlikely
        return Appraisal(
            now.T, self.use.added_prices(self.gives @ ~unknown), np.maximum(benefit, 0), low, high, open_tests
        )

    def _worth(self, predictions: Floats, spread: Floats) -> Floats:
        """(patients, draws): a convex measure of how well placed one is, whose expected rise is a test's benefit."""
        if not self.use.thresholds:
            return self.kind.sureness(predictions)
        events, width = self.kind.events(predictions), NEARNESS * spread
        return np.sum([width * softplus((events - at) / width) for at in self.use.thresholds], (0, 2))
