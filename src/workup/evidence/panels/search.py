"""Putting tests in order of merit, for a stack of problems."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from workup.arrays import Bools, Floats, Ints
from workup.learners.basis import Basis
from workup.learners.folds import Folds
from workup.learners.newton import ROUGH, newton, penalised
from workup.learners.penalty import Penalty, Tuning
from workup.learners.problems import Problems
from workup.model.use import Use
from workup.stats.scoring import Scoring

KEPT_VARIANCE = 0.85


def stepwise_order(problems: Problems, use: Use, gives: Bools) -> tuple[Ints, list[Floats]]:
    """(stack, tests): pinned tests, then at each step the one that adds most evidence for its added price.

    `gives` is (tests, variables). A test's gain in log marginal likelihood comes from the score test in a ridge
    regression on the tests before it, so that a step costs one fit however many tests are left. Also
    gives those regressions' (stack, scores, rows) scores for each count of tests, from none to all.
    """
    basis, kind, stack = Basis.build(problems, "standard", knots=0), problems.kind, np.arange(len(problems))
    repeated, columns = problems.rows_per_patient, gives[:, problems.layout.variable]
    likelihood = basis.likelihood
    whole = newton(
        likelihood, Penalty.even(basis.root, basis.groups, 10.0), ROUGH, tune=Tuning(repeated, None)
    ).penalty
    ridge, chosen, start = whole.matrix(), np.zeros((len(problems), len(gives)), bool), None
    # Tests with equally many columns are judged together: their indices, and their coefficients' places.
    sizes = columns.sum(1)
    alike = [np.flatnonzero(sizes == size) for size in np.unique(sizes)]
    places = [
        np.nonzero(np.tile(columns[tests], kind.n_slopes))[1].reshape(len(tests), -1) for tests in alike
    ]
    prior = np.stack([kind.n_slopes * np.linalg.slogdet(ridge[:, own][:, :, own])[1] for own in columns], -1)
    order, taken = np.empty(chosen.shape, np.intp), 0
    fits: list[Floats] = []
    while True:
        penalty = replace(whole, relative=np.where(chosen @ columns, 1, 1e9))
        start = newton(likelihood, penalty, 1e-2, start=start).coefficients
        scores = likelihood.scores(start)
        count = min(int(at_once(taken)), len(gives) - taken)
        fits += [scores.astype(np.float32)] * max(count, 1)
        if not count:
            return order, fits
        first, second = kind.derivatives(scores, problems.y)
        gradient, information = likelihood.gradient(first), likelihood.hessian(second)
        inside = np.linalg.solve(penalised(information, likelihood, penalty.matrix()), information)
        left = penalised(information - information @ inside, likelihood, ridge)
        noise = kind.dispersion(partial(likelihood.loss, scores), problems.weights.sum(-1)) * repeated
        gain = np.empty(chosen.shape)
        for tests, own in zip(alike, (kind.n_scores + place for place in places), strict=True):
            block, pull = left[:, own[..., None], own[:, None]], gradient[:, own]
            fit = (
                np.vecdot(pull, np.linalg.solve(block, pull[..., None])[..., 0])
                / np.maximum(noise, 1e-300)[:, None]
            )
            gain[:, tests] = (fit - np.linalg.slogdet(block)[1] + prior[:, tests]) / 2
        merit = np.where(gain > 0, gain / (use.added_prices(chosen.T).T + 1e-9), gain)
        merit[:, [test.pinned for test in use.tests]] = np.inf
        best = np.argsort(np.where(chosen, np.inf, -merit), kind="stable")[:, :count]
        order[:, taken : taken + count], chosen[stack[:, None], best], taken = best, True, taken + count


def at_once(taken: Ints | int) -> Ints:
    """How many tests to take next. After the first dozen it is several, or time would go with their number squared."""
    return np.where(np.less(taken, 12), 1, taken // 3)


def skill_by_budget(problems: Problems, use: Use, gives: Bools, budgets: list[float]) -> Floats:
    """(budgets, stack): the AUC or R2 of the search, by cross-validation within each problem's own rows."""
    folds, kind = Folds.sized(problems), problems.kind
    inner = folds.stacked()
    orders, path = stepwise_order(inner, use, gives)
    done = np.argsort(orders).T[:, :, None] < np.arange(len(gives))
    added = use.added_prices(done.reshape(len(gives), -1)).reshape(done.shape)
    prices = np.take_along_axis(added, orders[None], 0)[0].cumsum(-1)
    skills = []
    for budget in budgets:
        counts = (prices <= budget + 1e-6).sum(-1)
        scores = np.stack([path[count][member] for member, count in enumerate(counts)])
        held_out = folds.held_out(scores.reshape(-1, folds.count, *scores.shape[1:]))
        scoring = Scoring(
            kind.predict(held_out.astype(float)), problems.y, folds.scored, folds=folds.fold, intervals=False
        )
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
