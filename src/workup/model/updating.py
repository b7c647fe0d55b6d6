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
from workup.learners.problems import Layout, Problems
from workup.learners.revision import Revision, revision_terms
from workup.model.draws import even_normals
from workup.model.joint import Joint
from workup.model.procedure import ModelStack, Procedure
from workup.stats.kinds import Kind
from workup.stats.moments import mean_and_sd

_PRIOR_SDS = {"intercept": (1e-5,), "intercept and slope": (1.5,), "revision": (1.5, 0.2)}
"""Of the change in the slope of the standardised old score, and of each scaled column if they may change."""

CHANGES = ("none", *_PRIOR_SDS)
_DRAWS = 32
_EM_STEPS = 8
_SETTLED = 0.02
"""A change of the log likelihood that is too small to matter to the test."""
_MOST_DRAWN = 500_000
"""Numbers, past which each row gets fewer draws."""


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


def _draws(old: ModelStack, x: Floats, layout: Layout) -> Floats:
    """(1, columns, rows, draws). Where rows are many, they share the usual draws out, in mirrored pairs."""
    assert old.joint is not None
    turns = int(np.clip(2 ** np.ceil(np.log2(max(x.size, 1) * _DRAWS / _MOST_DRAWN)), 1, 4))

    def chance(_member: Ints, row: Ints, lines: int) -> Floats:
        return even_normals(lines, _DRAWS).reshape(lines, -1, turns).transpose(2, 0, 1)[row % turns]

    return old.joint.draw(x, layout, _DRAWS // turns, chance) if x.size else x[..., None]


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
        drawn = _draws(old, x[..., lacking], problems.layout)
        x = np.concatenate([x[..., ~lacking], drawn.reshape(1, x.shape[1], -1)], -1)
        self.row = np.append(np.flatnonzero(~lacking), np.flatnonzero(lacking).repeat(drawn.shape[-1]))
        scores, self.weights = (
            old.predictor.scores(x, kind),
            problems.weights / problems.rows_per_patient[:, None],
        )
        self.noise: Floats = np.ones((1, 1))
        if not kind.n_levels:
            x, scores = self._as_means(x, scores, problems.y)
        self.even = 1 / np.bincount(self.row)[self.row]
        self.steps = _EM_STEPS if len(self.row) > len(problems.y) else 1
        terms, shares = revision_terms(scores, x, kind), self.weights[:, self.row] * self.even
        self.likelihood = Likelihood(Design(terms), problems.y[self.row], shares, kind, scores + old.shift)
        sd = np.where(
            np.append(np.zeros(kind.n_slopes), problems.layout.indicator), 0.5, mean_and_sd(terms, shares)[1]
        )
        unit = kind.unit(problems.y, self.weights)[:, None] * kind.per_log_odds
        self.root = np.eye(sd.shape[1]) * (np.where(sd > 0, sd, 1.0) / unit)[:, None]

    def _as_means(self, x: Floats, scores: Floats, y: Floats) -> tuple[Floats, Floats]:
        """A change to a quantity is linear, so each row needs one line: its draws' mean, and their variance as noise.

        A few draws would be a lumpy likelihood for it, and ask for changes where none is needed.
        """
        starts, lengths = _runs(self.row)
        self.row = self.row[starts]
        x, means = (np.add.reduceat(values, starts, -1) / lengths for values in (x, scores))
        self.unknown = np.add.reduceat(np.square(scores - means.repeat(lengths, -1))[0], starts, -1) / lengths
        errors, weights = y[self.row] - means[0], self.weights[:, self.row]
        errors = errors - np.vecdot(errors, weights)[:, None] / weights.sum(-1, keepdims=True)
        self.noise = _own_variance(errors, self.unknown, weights)[:, None] + self.unknown
        return x, means

    def unchanged(self) -> _Change:
        zeros = np.zeros_like(self.likelihood.null_coefficients())
        loss, shares = self._loss_and_shares(self.likelihood.scores(zeros))
        return _Change(loss, zeros[:, 0], zeros, zeros[..., None] * zeros[:, None], shares)

    def changed(self, prior_sds: tuple[float, ...], start: _Change) -> _Change:
        """The penalised maximum, by EM."""
        whole, kind, count = self.likelihood, self.likelihood.kind, self.root.shape[1]
        groups = np.repeat(np.eye(2), [kind.n_slopes, count - kind.n_slopes], 0)[:, : len(prior_sds)]
        terms = int(groups.sum())
        penalty = Penalty.even(self.root[:, :terms, :terms], groups[:terms], np.array(prior_sds) ** -2.0)
        free = np.flatnonzero(np.append(np.ones(kind.n_scores), np.tile(groups.sum(1), kind.n_slopes)))
        design, coefficients = Design(whole.design.x[:, :terms]), start.coefficients.copy()
        loss, shares = start.loss, start.shares
        for _ in range(self.steps):
            likelihood, before = replace(whole, design=design, weights=shares / self.noise), loss
            found = newton(likelihood, penalty, ROUGH, start=coefficients[:, free]).coefficients
            loss, shares = self._loss_and_shares(scores := likelihood.scores(found))
            coefficients[:, free] = found
            if np.abs(before - loss).max() < _SETTLED:
                break
        hessian = likelihood.hessian(kind.derivatives(scores, likelihood.y)[1])
        inverse = np.linalg.inv(penalised(hessian, likelihood, penalty.matrix()))
        covariance = np.zeros_like(start.covariance)
        covariance[:, free[:, None], free] = inverse
        return _Change(loss, np.einsum("sij,sij->s", inverse, hessian), coefficients, covariance, shares)

    def revision(self, change: _Change) -> Revision:
        intercepts = change.coefficients[:, : self.likelihood.kind.n_scores] + self.shift
        return Revision(intercepts, self.likelihood.slopes(change.coefficients), change.covariance)

    def dispersion(self, change: _Change) -> Floats:
        """(stack,): a quantity's residual variance, for a patient of whom all is known."""
        likelihood, rows = self.likelihood, self.weights.sum(-1)
        if likelihood.kind.n_levels:
            return np.ones(len(rows))
        errors = likelihood.y - likelihood.scores(change.coefficients)[:, 0]
        stretch = 1 + likelihood.slopes(change.coefficients)[:, 0, :1]
        variance = _own_variance(errors, stretch**2 * self.unknown, change.shares)
        return variance * rows / np.maximum(rows - change.freedom, 1e-3)

    def _loss_and_shares(self, scores: Floats) -> tuple[Floats, Floats]:
        likelihood, (starts, lengths) = self.likelihood, _runs(self.row)
        losses = likelihood.kind.loss(scores, likelihood.y) / self.noise
        least = np.minimum.reduceat(losses, starts, -1)
        odds = np.exp(least.repeat(lengths, -1) - losses) * self.even
        total = np.add.reduceat(odds, starts, -1)
        loss = np.vecdot(least - np.log(total), self.weights[:, self.row[starts]])
        return loss, self.weights[:, self.row] * odds / total.repeat(lengths, -1)


def _runs(row: Ints) -> tuple[Ints, Ints]:
    """Where each row's lines start, and how many it has."""
    starts = np.flatnonzero(np.diff(row, prepend=-1))
    return starts, np.diff(starts, append=len(row))


def _own_variance(errors: Floats, unknown: Floats, weights: Floats) -> Floats:
    """(stack,): the errors' variance, less what each row's `unknown` values add. Fuller rows count for more."""
    squares = np.square(errors)
    variance = whole = np.maximum(np.vecdot(squares, weights) / weights.sum(-1), 1e-100)
    for _ in range(6):
        shares = weights / np.square(1 + unknown / variance[:, None])
        variance = np.maximum(np.vecdot(squares - unknown, shares) / shares.sum(-1), whole / 50)
    return variance
