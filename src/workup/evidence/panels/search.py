"""Putting tests in order of merit, for a stack of problems."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from workup.arrays import Bools, Floats, Ints
from workup.learners.basis import Basis
from workup.learners.folds import Folds
from workup.learners.newton import ROUGH, Solution, newton, penalised
from workup.learners.penalty import Penalty, Tuning
from workup.learners.problems import Problems
from workup.model.use import Use
from workup.stats.scoring import Scoring

KEPT_VARIANCE = 0.85


class Search:
    """Ridge regressions on some of the tests, with the penalty that suits them all. `gives` is (tests, variables)."""

    def __init__(self, problems: Problems, use: Use, gives: Bools) -> None:
        basis, self.problems, self.use = Basis.build(problems, "standard", knots=0), problems, use
        self.likelihood, self.columns = basis.likelihood, gives[:, problems.layout.variable]
        start, tune = Penalty.even(basis.root, basis.groups, 10.0), Tuning(problems.rows_per_patient, None)
        self.whole = newton(self.likelihood, start, ROUGH, tune=tune).penalty

    def fit(self, chosen: Bools, start: Floats | None) -> Solution:
        """On each problem's (stack, tests) chosen tests."""
        penalty = replace(self.whole, relative=np.where(chosen @ self.columns, 1, 1e9))
        return newton(self.likelihood, penalty, 1e-2, start=start)

    def order(self) -> Ints:
        """(stack, tests): pinned tests, then at each step the one that adds most evidence for its added price."""
        tests, stack = self.use.tests, np.arange(len(self.problems))[:, None]
        chosen, start = np.tile([test.pinned for test in tests], (len(stack), 1)), None
        order, taken = np.argsort(~chosen, kind="stable"), int(chosen[0].sum())
        free = sum(test.pinned or not self.use.price([test]) for test in tests)
        while taken < len(tests):
            start = (found := self.fit(chosen, start)).coefficients
            gain = self._gains(found)
            merit = np.where(gain > 0, gain / (self.use.added_prices(chosen.T).T + 1e-9), gain)
            count = min(int(at_once(taken - free)), len(tests) - taken)
            best = np.argsort(np.where(chosen, np.inf, -merit), kind="stable")[:, :count]
            order[:, taken : taken + count], chosen[stack, best], taken = best, True, taken + count
        return order

    def _gains(self, found: Solution) -> Floats:
        """(stack, tests): what each would add to the log marginal likelihood.

        It comes from the score test, so that a step costs one fit however many tests are left.
        """
        likelihood, problems, ridge = self.likelihood, self.problems, self.whole.matrix()
        kind, scores = problems.kind, likelihood.scores(found.coefficients)
        first, second = kind.derivatives(scores, problems.y)
        gradient, information = likelihood.gradient(first), likelihood.hessian(second)
        inside = np.linalg.solve(penalised(information, likelihood, found.penalty.matrix()), information)
        left = penalised(information - information @ inside, likelihood, ridge)
        noise = (
            kind.dispersion(partial(likelihood.loss, scores), problems.weights.sum(-1))
            * problems.rows_per_patient
        )
        gain, sizes = np.empty((len(problems), len(self.columns))), self.columns.sum(1)
        # Tests with equally many columns are judged together.
        for tests in (np.flatnonzero(sizes == size) for size in np.unique(sizes)):
            own, places = (
                np.nonzero(np.tile(self.columns[tests], sets))[1].reshape(len(tests), -1)
                for sets in (1, kind.n_slopes)
            )
            places = kind.n_scores + places
            block, pull = left[:, places[..., None], places[:, None]], gradient[:, places]
            fit = (
                np.vecdot(pull, np.linalg.solve(block, pull[..., None])[..., 0])
                / np.maximum(noise, 1e-300)[:, None]
            )
            prior = kind.n_slopes * np.linalg.slogdet(ridge[:, own[..., None], own[:, None]])[1]
            gain[:, tests] = (fit - np.linalg.slogdet(block)[1] + prior) / 2
        return gain


def at_once(taken: Ints | int) -> Ints:
    """How many tests to take next. After a dozen are bought it is several, or time would go with their square."""
    return np.where(np.less(taken, 12), 1, taken // 3)


def skill_by_budget(problems: Problems, use: Use, gives: Bools, budgets: list[float]) -> Floats:
    """(budgets, stack): the AUC or R2 of the search, by cross-validation within each problem's own rows."""
    folds, kind = Folds.sized(problems), problems.kind
    inner = folds.stacked()
    search = Search(inner, use, gives)
    orders = search.order()
    done = np.argsort(orders).T[:, :, None] < np.arange(len(gives))
    added = use.added_prices(done.reshape(len(gives), -1)).reshape(done.shape)
    prices = np.take_along_axis(added, orders[None], 0)[0].cumsum(-1)
    skills, start = [], None
    for budget in budgets:
        bought = np.argsort(orders) < (prices <= budget + 1e-6).sum(-1, keepdims=True)
        start = search.fit(bought, start).coefficients
        scores = search.likelihood.scores(start)
        held_out = folds.held_out(scores.reshape(-1, folds.count, *scores.shape[1:]))
        scoring = Scoring(kind.predict(held_out), problems.y, folds.scored, folds=folds.fold, intervals=False)
        skills.append(kind.metrics(scoring)[kind.skill_name].value[:, 0])
    return np.array(skills)


@dataclass(frozen=True)
class Components:
    """The principal components of the columns' correlation matrix, largest first."""

    eigenvalues: Floats
    loadings: Floats
    """(stack, columns, components)"""

    @classmethod
    def of(cls, problems: Problems) -> "Components":
        mean, sd = problems.moments
        z = (problems.x - mean[..., None]) / np.where(sd > 0, sd, np.inf)[..., None]
        values, vectors = np.linalg.eigh(
            (z * (problems.weights / problems.weights.sum(-1, keepdims=True))[:, None]) @ z.mT
        )
        return cls(np.maximum(values[:, ::-1], 0), vectors[..., ::-1])

    @property
    def shares(self) -> Floats:
        return self.eigenvalues / np.maximum(self.eigenvalues.sum(-1, keepdims=True), 1e-300)

    @property
    def kept(self) -> Bools:
        """The fewest components that hold `KEPT_VARIANCE`."""
        return self.shares.cumsum(-1) - self.shares < KEPT_VARIANCE

    def weights(self, columns: Bools) -> Floats:
        """(stack, tests): the greatest among a test's columns of its loadings, weighted by the components' shares."""
        return (np.matvec(np.abs(self.loadings), self.shares * self.kept)[:, None] * columns).max(-1)

    def order(self, use: Use, columns: Bools) -> Ints:
        return np.argsort(
            np.where([test.pinned for test in use.tests], -np.inf, -self.weights(columns)), kind="stable"
        )


def within_budget(order: Ints, use: Use, budget: float) -> tuple[int, ...]:
    """Go down the order, and take each test that can still be afforded."""
    panel, spent, shared = [], 0.0, set[str]()
    for index in order.tolist():
        test = use.tests[index]
        price = spent + use.price([test], paid=shared)
        if test.pinned or round(price, 6) <= budget:
            panel.append(index)
            spent, shared = price, shared | {*test.shares}
    return tuple(sorted(panel))
