"""`svm`: support vector machines, calibrated, and rewritten on synthetic points."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Literal

import numpy as np
from pydantic import PositiveFloat

from workup.arrays import BLOCK, Floats, Ints, blocks
from workup.errors import WorkupError
from workup.features.layout import Layout
from workup.learners.folds import Folds
from workup.learners.kernel import Kernel, closeness, features, synthetic_points
from workup.learners.learner import CrossFit, Fit, FoldEnsemble
from workup.learners.linear import Linear
from workup.learners.problems import Problems
from workup.learners.regression import Regression
from workup.learners.scaling import Scaling, centre_and_scale
from workup.stats.kinds import Kind

MOST_ROWS = 3_000
"""For each machine, since its time grows with their square or worse. Each fold draws its own."""
TUNING_ROWS = 600
POINTS = 400


class Svm(FoldEnsemble):
    kernel: Literal["rbf", "linear"] = "rbf"
    """Radial or linear."""
    C: PositiveFloat | Literal["tuned"] = "tuned"
    """The cost of a patient on the wrong side of the margin."""
    gamma: PositiveFloat | Literal["tuned"] = "tuned"
    """Of the radial kernel: the larger, the more it bends."""
    scaling: Scaling = "standard"
    """How columns are scaled, from each fit's own training rows."""

    def describe(self, kind: Kind) -> str:
        return f"a support vector machine with {'an RBF' if self.kernel == 'rbf' else 'a linear'} kernel, calibrated"

    def fit(self, problems: Problems, *, final: bool = False) -> Fit:
        # Five machines even for a large cohort, so that it is not reduced to the sample of one.
        return self.cross_fit(Folds.deal(problems), final=final).fit

    def cross_fit(self, folds: Folds, *, final: bool = False) -> CrossFit:
        problems = folds.problems
        if (folds.scored > 0).sum(-1).min() < 5:
            raise WorkupError(
                "There are too few patients to calibrate an SVM's probabilities. Use --model regression."
            )
        centre, scale = centre_and_scale(problems, self.scaling)
        parts = [
            self._one(Folds(problems.take(own), folds.fold[own], folds.count), centre[own], scale[own])
            for own in (slice(index, index + 1) for index in range(len(problems)))
        ]
        scale, points, intercepts, slopes, held_out, chosen = (
            np.concatenate(part) for part in zip(*parts, strict=True)
        )
        record = {"C": chosen[:, :1]} | ({"gamma": chosen[:, 1:]} if self.kernel == "rbf" else {})
        fit = Fit(Kernel(centre, scale, points, intercepts, slopes), np.zeros(len(problems), bool), record)
        return fit.checked(folds, held_out)

    def _one(self, folds: Folds, centre: Floats, scale: Floats) -> tuple[Floats, ...]:
        problems, rng = folds.problems, np.random.default_rng(folds.problems.seeds[0])
        z = (problems.x[0] - centre.T) / scale.T
        rows = rng.permutation(np.flatnonzero(problems.weights[0]))
        spread = max(float(np.square(problems.moments[1] / scale).sum()), 1e-12)
        rbf = self.kernel == "rbf"
        # Under the linear kernel, gamma is 1 and changes nothing.
        gammas = (
            [1.0]
            if not rbf
            else [self.gamma]
            if self.gamma != "tuned"
            else [gamma / spread for gamma in (0.1, 0.4, 1.6)]
        )
        costs = (
            [self.C] if self.C != "tuned" else [cost / (1 if rbf else spread) for cost in (0.3, 2.0, 12.0)]
        )
        cost, gamma = costs[0], gammas[0]
        if len(costs) * len(gammas) > 1:
            some, losses = rows[: 3 * TUNING_ROWS], dict[tuple[float, float], float]()
            for gamma in gammas:
                stretched = z[:, rows] * gamma**0.5
                each = self._decide(folds, stretched, costs, rows, TUNING_ROWS, stretched[:, : len(some)])
                losses |= {
                    (cost, gamma): _calibrate(folds, one, some)[2]
                    for cost, one in zip(costs, each, strict=True)
                }
            cost, gamma = min(sorted(losses), key=losses.__getitem__)
        z, scale = z * gamma**0.5, scale / gamma**0.5
        points = synthetic_points(z[None], problems.weights, rng.standard_normal((POINTS * rbf, len(z))))
        at = np.hstack([z[:, rows], points[0].T])
        decisions = self._decide(folds, at, [cost], rows, MOST_ROWS, at)[0]
        head, scores, _ = _calibrate(folds, decisions[..., : len(rows)], rows)
        held_out = np.zeros((1, problems.kind.n_scores, len(problems.y)))
        held_out[..., rows] = scores
        # Least squares moves the machines' average onto the synthetic points, and the patients are let go.
        anchors = np.r_[: min(len(rows), MOST_ROWS), len(rows) : decisions.shape[-1]]
        terms = features(at[:, anchors], points[0])
        target = head.slopes[0] @ decisions.mean(0)[:, anchors]
        mean = terms.mean(-1)
        gram = (terms - mean[:, None]) @ (terms - mean[:, None]).T
        slopes = np.linalg.solve(gram + 1e-6 * np.eye(len(gram)), (terms - mean[:, None]) @ target.T).T
        intercepts = head.intercepts + target.mean(-1) - slopes @ mean
        return scale, points, intercepts, slopes[None], held_out, np.array([[cost, gamma]])

    def _decide(
        self, folds: Folds, z: Floats, costs: Sequence[float], rows: Ints, most: int, at: Floats
    ) -> Floats:
        """(costs, folds, events, columns of `at`): each machine's decision values. `z` holds the `rows`, in order."""
        from sklearn import config_context
        from sklearn.svm import SVC, SVR

        problems, kind = folds.problems, folds.problems.kind
        targets = kind.events(kind.targets(problems.standard_y[0][0]))[:, rows]
        decisions = np.zeros((len(costs), folds.count, len(targets), at.shape[1]))
        for fold, weights in enumerate(folds.training[0][:, rows]):
            turned = np.roll(np.arange(len(rows)), fold * len(rows) // folds.count)
            own = turned[weights[turned] > 0][:most]
            between, duals = (
                self._kernel(z[:, own], z[:, own]),
                np.zeros((len(costs), len(targets), len(own))),
            )
            for (index, cost), (event, target) in product(enumerate(costs), enumerate(targets[:, own])):
                if np.ptp(target) > 0:
                    with config_context(assume_finite=True, skip_parameter_validation=True):
                        machine = (SVC if kind.n_levels else SVR)(kernel="precomputed", C=cost)
                        machine.fit(between, target, weights[own])
                    duals[index, event, machine.support_] = machine.dual_coef_
                    decisions[index, fold, event] = machine.intercept_
            support = duals.any((0, 1))
            vectors, duals = z[:, own[support]], duals[..., support]
            for part in blocks(at.shape[1], len(own), 4 * BLOCK):
                decisions[:, fold, :, part] += duals @ self._kernel(vectors, at[:, part])
        return decisions

    def _kernel(self, left: Floats, right: Floats) -> Floats:
        return closeness(left.T, right) if self.kernel == "rbf" else left.T @ right


def _calibrate(folds: Folds, decisions: Floats, rows: Ints) -> tuple[Linear, Floats, float]:
    """Regress the outcome on held-out decision values. Gives that regression, its scores and its loss."""
    problems = folds.problems
    x = np.take_along_axis(decisions, np.maximum(folds.fold[0, rows], 0)[None, None], 0)
    layout = Layout(np.arange(x.shape[1]), np.zeros(x.shape[1], bool))
    sample = replace(problems.with_rows(rows), x=x, layout=layout, measured=None)
    head = Regression().fit(sample).predictor
    assert isinstance(head, Linear)
    scores = head.scores(x, problems.kind)
    return head, scores, float(problems.kind.loss(scores, sample.y)[0] @ folds.scored[0, rows])
