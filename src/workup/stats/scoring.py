"""Predictions set against outcomes: the parts from which each outcome kind builds its metrics."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from workup.arrays import Bools, Floats, Ints
from workup.stats.calibration import recalibrate
from workup.stats.discrimination import Ranking
from workup.stats.estimate import Estimate
from workup.stats.logistic import logit

Share = TypeVar("Share", Estimate, Floats)


@dataclass(frozen=True)
class Scoring:
    predictions: Floats
    """(repeats, width, rows)"""
    y: Floats
    weights: Floats
    """(repeats or 1, rows): how many times each row counts."""
    threshold: float = 0.5
    folds: Ints | None = None
    """(repeats, rows), where a repeat's predictions come from several models."""
    intervals: bool = True
    ranked: dict[int, tuple[Ranking, Floats]] = field(default_factory=dict)
    """Each event's ranking and logits, which a copy with other weights can share."""

    strata: bool = False
    """The folds are different populations, such as centres, and not random parts of one."""
    widening: float = 1.0
    """The factor by which standard errors are too small: above 1 only where the models were refitted on these rows."""

    @cached_property
    def rows(self) -> Floats:
        return self.weights.sum(-1, keepdims=True, dtype=float)

    def of_rows(self, rows: Ints) -> "Scoring":
        repeats = self.weights[:, rows].sum(-1) > 0
        folds = None if self.folds is None else self.folds[repeats][:, rows]
        return Scoring(
            self.predictions[repeats][..., rows],
            self.y[rows],
            self.weights[repeats][:, rows],
            self.threshold,
            folds,
            strata=self.strata,
            widening=self.widening,
        )

    def mean(self, values: Floats | Bools) -> Estimate:
        """The average of (repeats, rows) or (rows,) values."""
        value = np.vecdot(values, self.weights)[:, None] / self.rows
        if not self.intervals:
            return Estimate(value, value[:, :0])
        return Estimate(value, (values - value) * (self.weights / self.rows))

    def proportion(self, hits: Bools, among: Bools | None = None) -> Estimate:
        """The share of hits among some rows, or among all. Each is (repeats, rows) or (rows,).

        Repeats are pooled, and influences are taken about the pooled share, so that the variance for
        independent rows is p (1 - p) / n, where n is the denominator of an average repeat.
        """
        weights = self.weights / self.rows
        if among is not None:
            weights = weights * among
        part = np.vecdot(hits, weights)[:, None]
        whole = np.broadcast_to(weights.sum(-1, keepdims=True), part.shape)
        defined = np.where(whole > 0, whole, np.nan)
        value = np.minimum(part / defined, 1)
        if not self.intervals:
            return Estimate(value, value[:, :0], "proportion", size=whole)
        pooled = part.sum() / max(whole.sum(), 1e-300)
        influence = (hits - pooled) * weights / np.sqrt(defined * whole.mean())
        counted = weights > 0
        lightest, heaviest = self._relative_weights(counted, counted)
        return Estimate(value, influence, "proportion", (counted,), whole, heaviest, lightest)

    def predictive_value(self, right: Bools, called: Bools) -> Estimate:
        """The share of calls that are right. Any row could have been called, however much it weighs."""
        share = self.proportion(right, called)
        if not self.intervals:
            return share
        _, heaviest = self._relative_weights(self.weights > 0, share.among[0])
        return replace(share, heaviest=heaviest)

    def _relative_weights(self, possible: Bools, counted: Bools) -> tuple[float, float]:
        """The least and greatest weight among the possible rows, over the mean weight of those counted."""
        if not counted.any():
            return 1.0, 1.0
        mean = (self.weights * counted).sum() / counted.sum()
        least = np.where(possible, self.weights, np.inf).min()
        return float(least / mean), float((self.weights * possible).max() / mean)

    def risk_metrics(self, risks: Floats, events: Floats) -> dict[str, Estimate]:
        """Discrimination and calibration of (repeats, events, rows) risks for (events, rows) outcomes.

        Several events are averaged by the variance of each, so that a rare one does not swamp the rest.
        """
        each = [self._one_risk(index, risks[:, index], event) for index, event in enumerate(events)]
        if len(each) == 1:
            return each[0]
        shares = events.var(-1)
        metrics = {name: _average([one[name] for one in each], shares) for name in each[0]}
        return metrics | {
            "auc": replace(metrics["auc"], scale="proportion", among=each[shares.argmax()]["auc"].among)
        }

    def _one_risk(self, index: int, risks: Floats, events: Floats) -> dict[str, Estimate]:
        if index not in self.ranked:
            # Figures that are only averaged over many resamples need no more than single precision.
            precision = float if self.intervals else np.float32
            self.ranked[index] = Ranking(risks, self.folds), logit(risks).astype(precision, copy=False)
        ranking, scores = self.ranked[index]
        sample = scores, events.astype(scores.dtype), self.weights.astype(scores.dtype)
        random_folds = self.folds is not None and not self.strata
        auc = ranking.auc(events, self.weights, self.intervals and not random_folds)
        if self.intervals and random_folds:
            # A patient's place among a fold's few others is noisy, but repeats average that noise away.
            auc = replace(Ranking(risks).auc(events, self.weights), value=auc.value)
        return {
            "auc": auc,
            "calibration_slope": recalibrate(*sample, slope=True, influence=self.intervals)[1],
            "calibration_in_the_large": recalibrate(*sample, slope=False, influence=self.intervals)[0],
        }


def _average(estimates: list[Estimate], shares: Floats) -> Estimate:
    """The weighted mean, in each repeat, of those estimates that are defined there."""
    values = np.stack([estimate.value for estimate in estimates])
    weights = shares[:, None, None] * np.isfinite(values)
    total = weights.sum(0)
    weights /= np.where(total > 0, total, np.nan)
    influence = sum(w * np.nan_to_num(one.influence) for w, one in zip(weights, estimates, strict=True))
    return Estimate((weights * np.nan_to_num(values)).sum(0), np.asarray(influence))


def net_benefit(true_positives: Share, false_positives: Share, threshold: Any) -> Share:
    """True positives less false ones at the threshold's odds, both as shares of all patients."""
    return true_positives - false_positives * (threshold / (1 - threshold))


def as_population(weights: Floats, y: Floats, prevalence: float | None) -> Floats:
    """Reweight cases and controls so that, in each row of weights, cases have the population's share."""
    if prevalence is None:
        return weights
    share = np.clip(weights @ y / np.maximum(weights.sum(-1), 1e-300), 1e-12, 1 - 1e-12)[:, None]
    return weights * np.where(y > 0, prevalence / share, (1 - prevalence) / (1 - share))
