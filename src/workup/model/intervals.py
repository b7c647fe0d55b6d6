"""How sure one patient's risk or estimate is."""

from dataclasses import dataclass

import numpy as np

from workup.arrays import Floats
from workup.learners.linear import Posterior
from workup.model.reference import Reference
from workup.model.residuals import Residuals
from workup.model.stack import Averaged, ModelStack
from workup.stats.estimate import Z95
from workup.stats.kinds import Kind
from workup.stats.logistic import expit, logit, softplus

_EXTREME = 3.0
_UNLEARNED = 0.25
"""An SD in log odds for each unit of trust beyond 1: networks that find a large curve have learned only part of it."""
_MISFIT, _STRATA_MISFIT = 0.15, 0.2
"""SDs in log odds, for what neither the reference nor the discriminant can follow, such as a sharp step.

They were chosen on the development cohorts of `benchmarks/hospitals.py`.
"""


@dataclass(frozen=True)
class Uncertainty:
    posterior: Posterior | None
    """Of the model's own coefficients, or a stand-in for them."""
    reference: Reference | None = None
    """Takes its place for a risk, unless the model is a regression whose shape the data bear out."""
    residuals: Residuals | None = None
    """Of a quantity whose errors are not normal with one variance."""

    def interval(self, models: ModelStack, averaged: Averaged, kind: Kind) -> tuple[Floats, Floats]:
        """The 95% limits for each row, of a stack of one."""
        if kind.n_levels:
            return self._of_risk(models, averaged, kind)
        return self._of_quantity(models, averaged, kind)

    def _of_risk(self, models: ModelStack, averaged: Averaged, kind: Kind) -> tuple[Floats, Floats]:
        """The SD of the average risk's log odds comes from a posterior, by the delta method.

        The interval reaches 1.96 of those beyond the prediction and the reference's alike. So where the two
        disagree, it stretches toward the other answer, and not equally far the opposite way.
        """
        x, weights, learned = averaged.x[0], averaged.weights[0], averaged.learned[0, 0]
        own, shares = _log_odds_of_mean(learned + models.shift[0, 0], weights)
        centre = own
        drawn: Floats = np.zeros(len(own))
        answers = [own]
        if averaged.conditional:
            centre = own + logit(averaged.unrevised[0, 0]) - logit(expit(own))
            follows, error = _error_of_draws(models, averaged, own)
            if models.masked and models.trust is not None:
                # The draws are too flat where the networks have found a curve, so the interval reaches to theirs.
                trust = float(models.trust[0])
                follows = np.minimum(follows * max(1, 3 * trust), 1)
                error = np.hypot(error, _UNLEARNED * min(max(trust - 1, 0), 1.5))
                theirs = logit(weights[:, weights.shape[-1] // 2 :].sum(-1))
                answers.append(own + follows * (theirs - own))
            drawn = follows * error
        answers.append(centre)
        if self.reference:
            terms, scores = self.reference.scores(x, kind)
            other, shares = _log_odds_of_mean(scores + models.shift[0, 0], weights)
            sd = np.hypot(
                np.sqrt(self.reference.posterior.variance(terms, scores, kind, shares)) + drawn, _MISFIT
            )
            answers.append(other)
        else:
            assert self.posterior is not None
            sd = np.sqrt(self.posterior.variance(x, learned, kind, shares)) + drawn
        least, most = np.minimum.reduce(answers), np.maximum.reduce(answers)
        down, up = (_reach(sd, inward) if self.reference else Z95 * sd for inward in (least, -most))
        below, above = centre - least + down, most - centre + up
        if models.revisions:
            centre, stretch, added = _revised(models, centre, averaged.mean_x, kind)
            below, above = (np.sqrt(np.square(stretch * side) + Z95**2 * added) for side in (below, above))
        risk = averaged.prediction[0, 0]
        return np.minimum(expit(centre - below), risk), np.maximum(expit(centre + above), risk)

    def _of_quantity(self, models: ModelStack, averaged: Averaged, kind: Kind) -> tuple[Floats, Floats]:
        """A prediction interval, for the patient's own error, that of estimation and the unknown values together."""
        assert self.posterior is not None
        weights, learned, estimate = averaged.weights[0], averaged.learned[0, 0], averaged.prediction[0, 0]
        _, stretch, added = _revised(models, averaged.unrevised[0, 0], averaged.mean_x, kind)
        estimation = stretch**2 * self.posterior.variance(averaged.x[0], learned, kind, weights) + added
        each = models.revised(learned.reshape(1, 1, -1), averaged.x.reshape(*averaged.x.shape[:2], -1), kind)
        each = each.reshape(learned.shape)
        residual, multiple = self.posterior.noise
        if self.residuals:
            low, high = self.residuals.interval(each, weights, 1 + estimation / max(residual, 1e-300))
        else:
            unknown = np.vecdot(np.square(each - np.vecdot(each, weights)[:, None]), weights)
            half = multiple * np.sqrt(residual + estimation + unknown)
            low, high = estimate - half, estimate + half
        return models.floored(np.minimum(low, estimate)), np.maximum(high, estimate)


def _reach(sd: Floats, inward: Floats) -> Floats:
    """How far in log odds a limit lies from an estimate that has `inward` log odds to go, that way, to even odds.

    Where nearly every patient has the event, the likelihood is flat outward and steep inward, and Wald's limit
    is far too wide on that side (Hauck and Donner). Wilson's limit for an extreme proportion is 2 asinh(z SD / 2).
    """
    wald = Z95 * sd
    return wald - np.clip(inward / _EXTREME, 0, 1) * (wald - 2 * np.arcsinh(wald / 2))


def _log_odds_of_mean(scores: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Of the weighted mean risk of (rows, draws) log odds, with its derivative by each. Exact however extreme."""
    if scores.shape[-1] == 1:
        return scores[:, 0], weights
    log_weights, log_risk, log_rest = np.log(weights), -softplus(-scores), -softplus(scores)
    risk, rest = (_log_sum_exp(log_weights + one) for one in (log_risk, log_rest))
    return (risk - rest)[:, 0], np.exp(log_weights + log_risk + log_rest - risk - rest)


def _log_sum_exp(logs: Floats) -> Floats:
    top = logs.max(-1, keepdims=True)
    return top + np.log(np.exp(logs - top).sum(-1, keepdims=True))


def _error_of_draws(models: ModelStack, averaged: Averaged, log_odds: Floats) -> tuple[Floats, Floats]:
    """Each (rows,): how far an average's log odds follow the strata's, and the SD that those have as estimates.

    A linear discriminant's log odds have variance near the sum over strata of (1 + D^2) / n, where D is the patient's
    Mahalanobis distance from the mean of that stratum's n patients. The more the unknown values matter, the more
    the average follows those log odds. This error goes with the predictor's own, so the two SDs are added.
    """
    joint, weights = models.joint, averaged.weights[0]
    assert joint is not None and averaged.conditional is not None
    if joint.n_strata == 1:
        return np.zeros(len(log_odds)), np.zeros(len(log_odds))
    variance = ((1 + joint.distances(averaged.conditional.means)) / joint.strata.patients[0]).sum(-1)
    risks = expit(averaged.learned[0, 0] + models.shift[0, 0])
    cases = np.s_[:, weights.shape[-1] // 2 :]
    mean = expit(log_odds)
    follows = np.vecdot((risks - mean[:, None])[cases], weights[cases]) / np.maximum(mean * (1 - mean), 1e-12)
    return np.clip(follows, 0, 1), np.sqrt(variance + _STRATA_MISFIT**2)


def _revised(models: ModelStack, scores: Floats, x: Floats, kind: Kind) -> tuple[Floats, float, Floats]:
    """(rows,) scores after every update, the factor by which they were stretched, and the variance that was added."""
    stretch, added = 1.0, np.zeros(len(scores))
    for revision in models.revisions:
        terms, factor = np.vstack([np.ones(len(scores)), scores, x[0]]), 1 + float(revision.slopes[0, 0, 0])
        added = factor**2 * added + np.maximum((revision.covariance[0] @ terms * terms).sum(0), 0)
        scores, stretch = revision.apply(scores[None, None], x, kind)[0, 0], stretch * factor
    return scores, stretch, added
