"""Adapting a model to new patients by the least change that they support, without the old patients.

What is changed is the old model's prediction for each patient, from whichever values they had. Changing the full
model inside the average over unknown values would leave an untested patient with the old hospital's prevalence.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from workup.arrays import Bools, Floats, Ints
from workup.learners.design import Design
from workup.learners.learner import Fit, Learner
from workup.learners.likelihood import Likelihood
from workup.learners.newton import ROUGH, newton, penalised
from workup.learners.penalty import Penalty
from workup.learners.problems import Problems
from workup.learners.revision import Revision, revision_terms
from workup.model.model import Model
from workup.model.procedure import Procedure
from workup.model.residuals import Residuals
from workup.model.stack import ModelStack
from workup.stats.kinds import Kind
from workup.stats.moments import mean_and_sd
from workup.study.cohort import Cohort

_PRIOR_SDS = {"intercept": (1e-5,), "intercept and slope": (1.5,), "revision": (1.5, 0.2)}
"""Of the change in the slope of the standardised old score, and of each scaled column if they may change."""

CHANGES = ("none", *_PRIOR_SDS)


@dataclass(frozen=True)
class OldPredictions:
    scores: Floats
    """(1, scores, rows)"""
    x: Floats
    """(1, columns, rows), with the unknown at their means."""
    unknown: Floats
    """(rows,): the variance of a quantity's prediction over what the unknown could be."""

    @classmethod
    def of(cls, model: Model, values: Floats) -> "OldPredictions":
        kind, count = model.kind, values.shape[1]
        old = cls(
            np.empty((1, kind.n_scores, count)),
            np.empty((1, len(model.encoding.terms), count)),
            np.empty(count),
        )
        for rows, averaged in model.averages(values):
            old.x[..., rows] = averaged.mean_x
            old.scores[..., rows] = model.fitted.revised(kind.link(averaged.unrevised), averaged.mean_x, kind)
            each = model.fitted.predict_draws(averaged, kind)[0, 0]
            deviations = each - np.vecdot(each, averaged.weights[0])[:, None]
            old.unknown[rows] = np.vecdot(np.square(deviations), averaged.weights[0])
        return old


@dataclass(frozen=True)
class Ordering:
    """Who had the tests, where that goes with the outcome.

    A right model then looks too high in the untested and too low in the tested. An update must not take that for a
    fault: it would spoil the risk of a patient whose test is merely not done yet.
    """

    known: Floats
    """(tests, rows)"""
    from_history: OldPredictions

    def offset(self, problems: Problems, old: OldPredictions) -> Floats:
        """(stack, scores, rows): the part of the old scores' error that comes from who was tested.

        That is the error which `known` predicts, less that of the history alone, in which nobody was selected.
        """
        with_tests = _fitted_error(problems, self.known, old.scores)
        return with_tests - _fitted_error(problems, np.zeros_like(self.known[:1]), self.from_history.scores)


def _fitted_error(problems: Problems, terms: Floats, scores: Floats) -> Floats:
    """What a regression on (terms, rows), with a slight ridge, adds to these scores."""
    likelihood = Likelihood(Design(terms[None]), problems.y, problems.weights, problems.kind, scores)
    penalty = Penalty.even(np.tile(np.eye(len(terms)), (len(problems), 1, 1)), np.ones((len(terms), 1)), 0.25)
    start = np.zeros_like(likelihood.null_coefficients())
    return likelihood.scores(newton(likelihood, penalty, ROUGH, start=start).coefficients) - scores


@dataclass(frozen=True, kw_only=True)
class Choice(Fit):
    """Each problem's update. The predictor is the old model's, as it was."""

    change: Ints
    """Its place in `CHANGES`."""
    revision: Revision
    dispersion: Floats
    """A quantity's residual variance, for a patient of whom all is known."""


class Update(Learner):
    model: Any
    """The old `Model`."""
    old: Any
    """Its `OldPredictions` for the problems' rows."""
    ordering: Any = None
    """An `Ordering`, where tests were ordered for a reason."""

    @property
    def flexible(self) -> bool:
        return False

    def members(self, kind: Kind) -> list[str]:
        return ["updated", "before updating"]

    def describe(self, kind: Kind) -> str:
        return "the least change that passes a closed test"

    def fit(self, problems: Problems, *, final: bool = False) -> Choice:
        """Vergouwe's closed test: the first of `CHANGES` that is not clearly worse than the last."""
        from scipy.special import chdtrc

        offset = self.ordering.offset(problems, self.old) if self.ordering else 0.0
        recalibration, stack = _Recalibration(problems, self.old, offset), np.arange(len(problems))
        fits = [recalibration.unchanged()]
        for sizes in _PRIOR_SDS.values():
            fits.append(recalibration.changed(sizes, fits[-1]))
        each = _Change(*map(np.stack, zip(*fits, strict=True)))
        gain = 2 * np.maximum(each.loss - each.loss[-1], 0)
        change = (chdtrc(np.maximum(each.freedom[-1] - each.freedom, 0.5), gain) > 0.05).argmax(0)
        chosen = _Change(*(part[change, stack] for part in each))
        intercepts = chosen.coefficients[:, : problems.kind.n_scores]
        return Choice(
            self.model.fitted.predictor,
            np.zeros(len(stack), bool),
            {"weights": np.tile([1.0, 0], (len(stack), 1))},
            change=change,
            revision=Revision(
                intercepts, recalibration.likelihood.slopes(chosen.coefficients), chosen.covariance
            ),
            dispersion=recalibration.dispersion(chosen),
        )


@dataclass(frozen=True, kw_only=True)
class Updating(Procedure):
    """The old model is never refitted, so its predictions are made once and each resample only revises them."""

    model: Model
    old: OldPredictions
    ordering: Ordering | None

    @classmethod
    def of(cls, model: Model, cohort: Cohort, withheld: tuple[int, ...]) -> "Updating":
        old = OldPredictions.of(model, cohort.values)
        ordering = None
        if withheld:
            known = 1.0 - np.isnan(cohort.values[list(withheld)])
            ordering = Ordering(known, OldPredictions.of(model, cohort.without(withheld)))
        learner = Update(model=model, old=old, ordering=ordering)
        return cls(cohort, learner, withheld=withheld, model=model, old=old, ordering=ordering)

    def fit(self, weights: Floats, seeds: Ints) -> tuple[ModelStack, Choice]:
        cohort, fitted = self.cohort, self.model.fitted
        problems = Problems(
            self.old.x, cohort.y, weights, self.kind, self.encoding.layout, cohort.patients, seeds
        )
        choice = self.learner.fit(problems)
        assert isinstance(choice, Choice)
        floor = None if fitted.floor is None else self.kind.floor(cohort.y)
        return replace(fitted, revisions=(*fitted.revisions, choice.revision), floor=floor), choice

    def typical(self, models: ModelStack, rows: Ints) -> Floats:
        return self.old.x[0][:, rows].swapaxes(0, 1)

    def sample_scores(self, models: ModelStack, x: Floats) -> Floats:
        old = self.model.fitted.scores(np.hstack([*x])[None], self.kind)
        return models.revisions[-1].apply(old.reshape(-1, len(x), x.shape[-1]).swapaxes(0, 1), x, self.kind)

    def predict(self, models: ModelStack, wanted: Bools | None = None) -> Floats:
        """The updated predictions; if just some are `wanted`, followed by those of the two members."""
        updated = self._revised(models, self.old)
        if wanted is None:
            return updated
        before = self._revised(self.model.fitted, self.old)
        return np.concatenate(np.broadcast_arrays(updated, updated, before), 1)

    def predict_withheld(self, models: ModelStack, wanted: Bools) -> Floats:
        assert self.ordering is not None
        return self._revised(models, self.ordering.from_history)

    def _revised(self, models: ModelStack, old: OldPredictions) -> Floats:
        scores = old.scores
        for revision in models.revisions[len(self.model.fitted.revisions) :]:
            scores = revision.apply(scores, old.x, self.kind)
        return models.floored(self.kind.predict(scores))

    def on_everyone(self) -> tuple[Model, str]:
        """The updated model, and the change that was chosen."""
        fitted, choice = self.fit(np.ones((1, len(self.cohort.y))), np.zeros(1, np.intp))
        uncertainty = self.model.uncertainty
        if not choice.change[0]:
            fitted = self.model.fitted
        if uncertainty and uncertainty.posterior and not self.kind.n_levels:
            # Even where the predictions stand, this hospital's errors are its own.
            residual, freedom = float(choice.dispersion[0]), self.cohort.n_patients - 1.0
            posterior = replace(uncertainty.posterior, residual_variance=residual, degrees_of_freedom=freedom)
            # Where unknown values add much, a patient's error is not one of the model's own.
            full = self.old.unknown <= residual / 2
            predicted = choice.revision.apply(self.old.scores, self.old.x, self.kind)[0, 0]
            residuals = Residuals.fit(predicted[full], self.cohort.y[full])
            uncertainty = replace(uncertainty, posterior=posterior, residuals=residuals)
        return replace(self.model, fitted=fitted, uncertainty=uncertainty), CHANGES[choice.change[0]]


class _Change(NamedTuple):
    loss: Floats
    freedom: Floats
    coefficients: Floats
    covariance: Floats


class _Recalibration:
    """Regressions of the outcome on the old score and the columns, with the old score as an offset."""

    def __init__(self, problems: Problems, old: OldPredictions, offset: Floats | float) -> None:
        kind, self.unknown = problems.kind, old.unknown
        self.weights = weights = problems.weights / problems.rows_per_patient[:, None]
        terms, precisions = revision_terms(old.scores, old.x, kind), weights
        if not kind.n_levels:
            errors = problems.y - (old.scores + offset)[:, 0]
            errors = errors - np.vecdot(errors, weights)[:, None] / weights.sum(-1, keepdims=True)
            precisions = weights / (_own_variance(errors, old.unknown, weights)[:, None] + old.unknown)
        self.likelihood = Likelihood(Design(terms), problems.y, precisions, kind, old.scores + offset)
        indicator = np.append(np.zeros(kind.n_slopes), problems.layout.indicator)
        sd = np.where(indicator, 0.5, mean_and_sd(terms, weights)[1])
        unit = kind.unit(problems.y, weights)[:, None] * kind.per_log_odds
        self.root = np.eye(sd.shape[1]) * (np.where(sd > 0, sd, 1.0) / unit)[:, None]

    def unchanged(self) -> _Change:
        zeros = np.zeros_like(self.likelihood.null_coefficients())
        loss = self.likelihood.loss(self.likelihood.scores(zeros))
        return _Change(loss, zeros[:, 0], zeros, zeros[..., None] * zeros[:, None])

    def changed(self, prior_sds: tuple[float, ...], start: _Change) -> _Change:
        """The penalised maximum."""
        whole, kind, count = self.likelihood, self.likelihood.kind, self.root.shape[1]
        groups = np.repeat(np.eye(2), [kind.n_slopes, count - kind.n_slopes], 0)[:, : len(prior_sds)]
        terms = int(groups.sum())
        penalty = Penalty.even(self.root[:, :terms, :terms], groups[:terms], np.array(prior_sds) ** -2.0)
        free = np.flatnonzero(np.append(np.ones(kind.n_scores), np.tile(groups.sum(1), kind.n_slopes)))
        likelihood, coefficients = (
            replace(whole, design=Design(whole.design.x[:, :terms])),
            start.coefficients.copy(),
        )
        coefficients[:, free] = newton(likelihood, penalty, ROUGH, start=coefficients[:, free]).coefficients
        scores = likelihood.scores(coefficients[:, free])
        hessian = likelihood.hessian(kind.derivatives(scores, likelihood.y)[1])
        inverse = np.linalg.inv(penalised(hessian, likelihood, penalty.matrix()))
        covariance = np.zeros_like(start.covariance)
        covariance[:, free[:, None], free] = inverse
        return _Change(
            likelihood.loss(scores), np.einsum("sij,sij->s", inverse, hessian), coefficients, covariance
        )

    def dispersion(self, change: _Change) -> Floats:
        likelihood, rows = self.likelihood, self.weights.sum(-1)
        if likelihood.kind.n_levels:
            return np.ones(len(rows))
        errors = likelihood.y - likelihood.scores(change.coefficients)[:, 0]
        stretch = 1 + likelihood.slopes(change.coefficients)[:, 0, :1]
        variance = _own_variance(errors, stretch**2 * self.unknown, self.weights)
        return variance * rows / np.maximum(rows - change.freedom, 1e-3)


def _own_variance(errors: Floats, unknown: Floats, weights: Floats) -> Floats:
    """(stack,): the errors' variance, less what each row's `unknown` values add. Fuller rows count for more."""
    squares = np.square(errors)
    variance = whole = np.maximum(np.vecdot(squares, weights) / weights.sum(-1), 1e-100)
    for _ in range(6):
        shares = weights / np.square(1 + unknown / variance[:, None])
        variance = np.maximum(np.vecdot(squares - unknown, shares) / shares.sum(-1), whole / 50)
    return variance
