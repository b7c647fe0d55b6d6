"""Adapting a model to new patients by the least change that they support, without the old patients."""

from dataclasses import dataclass, field, fields, replace
from functools import cached_property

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
from workup.model.procedure import ModelStack, Procedure, WithMembers
from workup.stats.kinds import Kind
from workup.stats.moments import mean_and_sd

CHANGES = ("none", "intercept", "intercept and slope", "revision")
_FIXED, _SLOPE_SIZE, _REVISION_SIZE = 1e-5, 1.5, 0.2
"""Prior SDs, for standardised terms: of one that may not change, of the old score, and of each column."""
_DRAWS = 32


class Update(Learner):
    """Only says what an update is; `Updating` carries it out, since it needs the gaps unfilled."""

    @property
    def flexible(self) -> bool:
        return False

    def members(self, kind: Kind) -> list[str]:
        return ["updated", "before updating"]

    def describe(self, kind: Kind) -> str:
        return "an update"

    def fit(self, problems: Problems, *, final: bool = False) -> Fit:
        raise NotImplementedError


@dataclass(frozen=True)
class Updating(Procedure):
    old: ModelStack = field(kw_only=True)

    @cached_property
    def _completed(self) -> tuple[Ints, Floats, Floats]:
        """A line for each complete row and for each draw of the others: its row, its terms and its old scores."""
        lacking, x = np.flatnonzero(self.incomplete), self.x[None]
        drawn = [
            part.reshape(1, x.shape[1], -1)
            for _, part in self.old.completions(x[..., lacking], self.encoding.layout, _DRAWS)
        ]
        x = np.concatenate([x[..., ~self.incomplete], *drawn], -1)
        old = self.old.predictor.scores(x, self.kind)
        return (
            np.append(np.flatnonzero(~self.incomplete), lacking.repeat(_DRAWS)),
            revision_terms(old, x, self.kind),
            old + self.old.shift,
        )

    def fit(self, weights: Floats, seeds: Ints) -> tuple[ModelStack, Fit]:
        revision, _, _ = self.revise(weights)
        unchanged = replace(
            revision, intercepts=0 * revision.intercepts + self.old.shift[0], slopes=0 * revision.slopes
        )
        members = tuple(Member(Updated(self.old.predictor, one), False) for one in (revision, unchanged))
        blend = Blend(members, None, np.tile([1.0, 0], (len(weights), 1)), np.zeros((1, 1, 1)))
        joint = Joint(*(getattr(self.old.joint, part.name).repeat(len(weights), 0) for part in fields(Joint)))
        return WithMembers(joint, blend, np.zeros((1, 1, 1))), Fit(
            blend, np.zeros(len(weights), bool), {"weights": blend.weights}
        )

    def revise(self, weights: Floats) -> tuple[Revision, Ints, Floats]:
        """Vergouwe's closed test: the first of `CHANGES` that is not clearly worse than the last.

        Gives each problem's revision, the index of its change, and its dispersion.
        """
        from scipy.special import chdtrc

        (row, terms, old), kind, y = self._completed, self.kind, self.cohort.y
        even, (sets, count) = 1 / np.bincount(row)[row], (kind.n_slopes, terms.shape[1])
        patients = weights @ (1 / np.bincount(self.cohort.patients)[self.cohort.patients])
        weights = weights * (patients / weights.sum(-1))[:, None]
        _, sd = mean_and_sd(terms, weights[:, row] * even)
        sd[:, sets:] = np.where(self.encoding.layout.indicator, 0.5, sd[:, sets:])
        sd = np.where(sd > 0, sd, 1.0)
        unit = (kind.unit(y, weights) * kind.per_log_odds)[:, None, None]
        noise = (
            np.ones(len(weights))
            if kind.n_levels
            else kind.unit(y - np.bincount(row, old[0, 0] * even), weights) ** 2
        )
        design, groups = Design(terms), np.repeat(np.eye(2), [sets, count - sets], 0)

        def loss_and_shares(scores: Floats) -> tuple[Floats, Floats]:
            """The log likelihood of a row is that of the mean over its draws, which then count by their fit."""
            starts = np.flatnonzero(np.diff(row, prepend=-1))
            losses = kind.loss(scores, y[row]) / noise[:, None]
            lengths = np.diff(starts, append=len(row))
            least = np.minimum.reduceat(losses, starts, -1)
            odds = np.exp(least.repeat(lengths, -1) - losses) * even
            total = np.add.reduceat(odds, starts, -1)
            return np.vecdot(least - np.log(total), weights[:, row[starts]]), weights[
                :, row
            ] * odds / total.repeat(lengths, -1)

        scores, coefficients = (
            np.broadcast_to(old, (len(weights), *old.shape[1:])),
            np.zeros((len(weights), kind.n_scores + sets * count)),
        )
        loss, shares = loss_and_shares(scores)
        fits = [
            (
                loss,
                np.zeros(len(weights)),
                coefficients,
                np.zeros((*coefficients.shape, coefficients.shape[1])),
                shares,
                scores,
            )
        ]
        for sizes in ((_FIXED, _FIXED), (_SLOPE_SIZE, _FIXED), (_SLOPE_SIZE, _REVISION_SIZE)):
            penalty = Penalty.even(np.eye(count) * sd[:, None] / unit, groups, np.array(sizes) ** -2.0)
            for _ in range(8 if self.incomplete.any() else 1):
                likelihood = Likelihood(design, y[row], shares / noise[:, None], kind, old)
                coefficients = newton(likelihood, penalty, ROUGH, start=coefficients).coefficients
                scores = likelihood.scores(coefficients)
                loss, shares = loss_and_shares(scores)
            hessian = likelihood.hessian(kind.derivatives(scores, y[row])[1])
            covariance = np.linalg.inv(penalised(hessian.copy(), likelihood, penalty.matrix()))
            fits.append(
                (loss, np.einsum("sij,sij->s", covariance, hessian), coefficients, covariance, shares, scores)
            )
        losses, freedom, *rest = (np.stack(part) for part in zip(*fits, strict=True))
        enough = chdtrc(np.maximum(freedom[-1] - freedom, 0.5), 2 * np.maximum(losses - losses[-1], 0)) > 0.05
        change = enough.argmax(0)
        coefficients, covariance, shares, scores = (part[change, np.arange(len(weights))] for part in rest)
        dispersion = kind.dispersion(
            lambda: np.vecdot(kind.loss(scores, y[row]), shares),
            patients - freedom[change, np.arange(len(weights))],
        )
        intercepts = coefficients[:, : kind.n_scores] + self.old.shift[0]
        return Revision(intercepts, likelihood.slopes(coefficients), covariance), change, dispersion
