"""A paper points score, validated as a model of its own."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from workup.arrays import Bools, blocks
from workup.evidence.learning_curve import folds_of
from workup.evidence.metric import Interval, interval_of
from workup.learners.linear import Linear
from workup.learners.regression import Regression
from workup.model.procedure import Procedure
from workup.stats.points import Card, points_card
from workup.stats.scoring import Scoring

COMPARED = ("auc", "brier", "log_loss", "calibration_slope", "accuracy")


@dataclass(frozen=True)
class PointsScore:
    card: Card
    metrics: dict[str, Interval]
    full: dict[str, Interval]
    difference: dict[str, Interval]
    """The score's figure less the full model's; paired."""


def points_score(procedure: Procedure, full: Scoring) -> PointsScore:
    """Each fold draws up a card of its own: regression, bands and rounding."""
    cohort, (repeats, held) = procedure.cohort, folds_of(full)
    plain = Procedure(cohort, Regression(), prevalence=procedure.prevalence)
    predictions = full.predictions.copy()
    for repeat, rows, card in zip(repeats, held, _cards(plain, ~held), strict=True):
        predictions[repeat, 0, rows] = card.risk(card.totals(cohort.values[:, rows]))
    own, whole = (
        plain.kind.metrics(one) for one in (replace(full, predictions=predictions, ranked={}), full)
    )
    figures = (
        {name: interval_of(estimates[name], cohort.patients, full.widening) for name in COMPARED}
        for estimates in (own, whole, {name: own[name] - whole[name] for name in COMPARED})
    )
    return PointsScore(next(_cards(plain, np.ones((1, len(cohort.y)), bool))), *figures)


def _cards(plain: Procedure, fitted_on: Bools) -> Iterator[Card]:
    cohort, owner = plain.cohort, plain.encoding.layout.variable
    has_levels = [bool(variable.levels) for variable in cohort.variables]
    for some in blocks(len(fitted_on), plain.x.size, 2_000_000):
        models, _ = plain.fit(fitted_on[some] * 1.0, np.arange(some.start, some.stop))
        linear = models.predictor
        assert isinstance(linear, Linear)
        intercepts = (linear.intercepts + models.shift[:, 0])[:, 0].tolist()
        for rows, intercept, (slopes,) in zip(fitted_on[some], intercepts, linear.slopes, strict=True):
            each = [slopes[owner == index] for index in range(len(has_levels))]
            yield points_card(cohort.values[:, rows], intercept, each, has_levels)
