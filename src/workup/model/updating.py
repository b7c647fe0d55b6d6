"""Adapting a model to new patients by the least change that they support, without the old patients."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from workup.arrays import Floats, Ints
from workup.learners.design import Design
from workup.learners.forms import Blend, Member, Updated
from workup.learners.learner import Fit, Learner
from workup.learners.likelihood import Likelihood
from workup.learners.newton import ROUGH, newton, penalised
from workup.learners.penalty import Penalty
from workup.learners.problems import Problems
from workup.learners.revision import Revision, revision_terms
from workup.model.joint import Joint
from workup.model.procedure import ModelStack, Procedure
from workup.stats.kinds import Kind
from workup.stats.moments import mean_and_sd

_FIXED = 1e-5
_PRIOR_SDS = {"intercept": (_FIXED, _FIXED), "intercept and slope": (1.5, _FIXED), "revision": (1.5, 0.2)}
"""Of the change in the slope of the standardised old score, and of each scaled column."""
CHANGES = ("none", *_PRIOR_SDS)
_DRAWS = 32
_EM_STEPS = 8


class Update(Learner):
    """A learner whose problems keep their gaps, since the old model must average over them as it always does."""

    old: Any
    """A `ModelStack` of one."""

    @property
    def flexible(self) -> bool:
        return False

    def members(self, kind: Kind) -> list[str]:
        return ["updated", "before updating"]

    def describe(self, kind: Kind) -> str:
        return "the least change that passes a closed test"

    def fit(self, problems: Problems, *, final: bool = False) -> Fit:
        """Vergouwe's closed test: the first of `CHANGES` that is not clearly worse than the last."""
        from scipy.special import chdtrc

        mixture, stack = _Mixture(self.old, problems), np.arange(len(problems))
        fits = [mixture.unchanged()]
        for sizes in _PRIOR_SDS.values():
            fits.append(mixture.changed(sizes, fits[-1]))
        each = _Change(*map(np.stack, zip(*fits, strict=True)))
        gain = 2 * np.maximum(each.loss - each.loss[-1], 0)
        change = (chdtrc(np.maximum(each.freedom[-1] - each.freedom, 0.5), gain) > 0.05).argmax(0)
        chosen = _Change(*(part[change, stack] for part in each))
        updated, as_it_was = (Updated(self.old.predictor, mixture.revision(one)) for one in (chosen, fits[0]))
        record = {"change": change * 1.0, "dispersion": mixture.dispersion(chosen)}
        if final:
            return Fit(updated, np.zeros(1, bool), record)
        weights = np.tile([1.0, 0], (len(stack), 1))
        blend = Blend((Member(updated, False), Member(as_it_was, False)), None, weights, np.zeros((1, 1, 1)))
        return Fit(blend, np.zeros(len(stack), bool), record | {"weights": weights})


@dataclass(frozen=True)
class Updating(Procedure):
    def pose(self, weights: Floats, seeds: Ints, *, final: bool = False) -> tuple[Joint | None, Problems]:
        """The old joint distribution stays: the new hospital may never do some of the tests."""
        assert isinstance(self.learner, Update)
        joint = self.learner.old.joint.repeated(len(weights))
        cohort = self.cohort
        return joint, Problems(
            self.x[None], cohort.y, weights, self.kind, self.encoding.layout, cohort.patients, seeds
        )


class _Change(NamedTuple):
    loss: Floats
    freedom: Floats
    coefficients: Floats
    covariance: Floats
    shares: Floats
    """(stack, lines): each line's weight, given its row's outcome."""


class _Mixture:
    """A line for each complete row, and for each draw of the others. A row's likelihood is the mean of its lines'."""

    def __init__(self, old: ModelStack, problems: Problems) -> None:
        kind, x, self.shift = problems.kind, problems.x, old.shift[0]
        lacking = np.isnan(x[0].sum(0))
        drawn = [
            part.reshape(1, x.shape[1], -1)
            for _, part in old.completions(x[..., lacking], problems.layout, _DRAWS)
        ]
        x = np.concatenate([x[..., ~lacking], *drawn], -1)
        self.row = np.append(np.flatnonzero(~lacking), np.flatnonzero(lacking).repeat(_DRAWS))
        self.even, self.steps = 1 / np.bincount(self.row)[self.row], _EM_STEPS if lacking.any() else 1
        self.weights = problems.weights / problems.rows_per_patient[:, None]
        scores = old.predictor.scores(x, kind)
        terms, shares = revision_terms(scores, x, kind), self.weights[:, self.row] * self.even
        self.likelihood = Likelihood(Design(terms), problems.y[self.row], shares, kind, scores + old.shift)
        sd = np.where(
            np.append(np.zeros(kind.n_slopes), problems.layout.indicator), 0.5, mean_and_sd(terms, shares)[1]
        )
        unit = kind.unit(problems.y, self.weights)[:, None] * kind.per_log_odds
        self.root = np.eye(sd.shape[1]) * (np.where(sd > 0, sd, 1.0) / unit)[:, None]
        # A quantity's errors, less their mean, give the scale on which to judge a better fit.
        self.noise = (
            kind.unit(problems.y - np.bincount(self.row, scores[0, 0] * self.even), self.weights)[:, None]
            ** 2
        )

    def unchanged(self) -> _Change:
        zeros = np.zeros_like(self.likelihood.null_coefficients())
        loss, shares = self._loss_and_shares(zeros)
        return _Change(loss, zeros[:, 0], zeros, zeros[..., None] * zeros[:, None], shares)

    def changed(self, prior_sds: tuple[float, float], start: _Change) -> _Change:
        """The penalised maximum, by EM."""
        sets, count = self.likelihood.kind.n_slopes, self.root.shape[1]
        penalty = Penalty.even(
            self.root, np.repeat(np.eye(2), [sets, count - sets], 0), np.array(prior_sds) ** -2.0
        )
        coefficients, shares = start.coefficients, start.shares
        for _ in range(self.steps):
            likelihood = replace(self.likelihood, weights=shares / self.noise)
            coefficients = newton(likelihood, penalty, ROUGH, start=coefficients).coefficients
            loss, shares = self._loss_and_shares(coefficients)
        hessian = likelihood.hessian(
            likelihood.kind.derivatives(likelihood.scores(coefficients), likelihood.y)[1]
        )
        covariance = np.linalg.inv(penalised(hessian.copy(), likelihood, penalty.matrix()))
        return _Change(loss, np.einsum("sij,sij->s", covariance, hessian), coefficients, covariance, shares)

    def revision(self, change: _Change) -> Revision:
        intercepts = change.coefficients[:, : self.likelihood.kind.n_scores] + self.shift
        return Revision(intercepts, self.likelihood.slopes(change.coefficients), change.covariance)

    def dispersion(self, change: _Change) -> Floats:
        likelihood = replace(self.likelihood, weights=change.shares)
        left = self.weights.sum(-1) - change.freedom
        return likelihood.kind.dispersion(
            lambda: likelihood.loss(likelihood.scores(change.coefficients)), left
        )

    def _loss_and_shares(self, coefficients: Floats) -> tuple[Floats, Floats]:
        likelihood, starts = self.likelihood, np.flatnonzero(np.diff(self.row, prepend=-1))
        lengths = np.diff(starts, append=len(self.row))
        losses = likelihood.kind.loss(likelihood.scores(coefficients), likelihood.y) / self.noise
        least = np.minimum.reduceat(losses, starts, -1)
        odds = np.exp(least.repeat(lengths, -1) - losses) * self.even
        total = np.add.reduceat(odds, starts, -1)
        loss = np.vecdot(least - np.log(total), self.weights[:, self.row[starts]])
        return loss, self.weights[:, self.row] * odds / total.repeat(lengths, -1)
