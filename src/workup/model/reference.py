"""A Bayesian regression with splines, interactions and steps, by which any learner's risk gets an honest interval.

Networks and trees have no posterior, and a plain regression's own says nothing of a shape that it cannot take.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from workup.arrays import Floats, Ints, Stored
from workup.features.layout import Layout
from workup.learners.learner import Fit
from workup.learners.linear import Linear, Posterior
from workup.learners.problems import Problems
from workup.learners.regression import Regression, Spline
from workup.learners.warp import Warp
from workup.missing.imputation import sample_strata
from workup.model.pooling import inflation_for, pooled
from workup.stats.kinds import Kind

_KNOTS, _MOST_CURVED, _STRONGEST = 6, 60, 10
_MOST_STEPPED, _STEPS = 6, np.linspace(-1.75, 1.75, 15)
"""In SDs. Many small steps with one penalty are a random walk, which can follow a threshold."""
_MARGIN = 1.0
"""In log likelihood, by which a richer shape must beat a plain regression's."""
_AFFORDABLE = 2e8
"""Rows x terms squared."""


@dataclass(frozen=True)
class Terms:
    """The warped columns, the products of some pairs of them, and steps in some."""

    warp: Warp
    centre: Stored
    scale: Stored
    """Each (columns, 1): standardise the warped columns, for products and steps."""
    pairs: Stored
    """(2, products): their columns."""
    stepped: Stored
    """(columns that have `_STEPS`,)"""

    @classmethod
    def of_strongest(cls, problems: Problems) -> "Terms":
        """With products and steps of the columns that go most with the outcome, in a line or in a U."""
        warp, layout = Warp.fit(problems), problems.layout
        warped = replace(problems, x=warp.apply(problems.x))
        mean, sd = warped.moments
        scale = np.where(sd > 0, sd, 1.0)
        z = (warped.x[0] - mean.T) / scale.T
        squares = np.square(z) * ~layout.indicator[:, None]
        outcome = problems.y - problems.y.mean()
        strength = np.square(z @ outcome) + np.square(squares @ outcome) / np.maximum(squares.var(1), 0.1)
        strongest = np.argsort(-strength, kind="stable")[:_STRONGEST]
        pairs = strongest[np.array(np.triu_indices(len(strongest), 1))]
        stepped = strongest[~layout.indicator[strongest]][:_MOST_STEPPED]
        return cls(warp, mean.T, scale.T, pairs[:, ~layout.siblings[*pairs]], stepped)

    def of(self, x: Floats) -> Floats:
        """(1, columns, rows) -> (1, terms, rows)"""
        warped = self.warp.apply(x)[0]
        first, second, stepped = (
            (warped[own] - self.centre[own]) / self.scale[own] for own in (*self.pairs, self.stepped)
        )
        steps = np.clip((stepped[:, None] - _STEPS[:, None]) / (_STEPS[1] - _STEPS[0]), -0.5, 0.5)
        return np.concatenate([warped, first * second / 2, steps.reshape(-1, x.shape[-1]) / 2])[None]

    def expand(self, problems: Problems) -> Problems:
        """The products, and each column's steps, go in as one more variable's levels: one penalty, and no spline."""
        layout, sizes = problems.layout, [self.pairs.shape[1], *[len(_STEPS)] * len(self.stepped)]
        added = layout.variable.max() + 1 + np.arange(len(sizes)).repeat(sizes)
        layout = Layout(
            np.append(layout.variable, added), np.append(layout.indicator, np.ones(len(added), bool))
        )
        return replace(problems, x=self.of(problems.x), layout=layout)


@dataclass(frozen=True)
class Reference:
    terms: Terms
    mean: Linear
    posterior: Posterior

    def scores(self, x: Floats, kind: Kind) -> tuple[Floats, Floats]:
        """The (terms, patients, draws) terms and (patients, draws) log odds of (columns, patients, draws)."""
        terms = self.terms.of(x.reshape(1, len(x), -1))
        return terms.reshape(-1, *x.shape[1:]), self.mean.scores(terms, kind).reshape(x.shape[1:])


def fit_reference(imputed: Sequence[Problems], plain: Regression | None) -> Reference | None:
    """For one or more imputations of a yes-or-no problem. Akaike's criterion decides which terms it has.

    None if the `plain` regression, which is the model, does as well by that criterion.
    """
    knots = _KNOTS if len(imputed[0].layout.variable) <= _MOST_CURVED else 0
    learner = Spline(adaptive=True, knots=knots) if knots else Regression(adaptive=True)
    rows, offset = _sample(imputed[0], knots)
    first, *others = (problems.with_rows(rows) for problems in imputed)
    full = Terms.of_strongest(first)
    smooth = replace(full, stepped=full.stepped[:0])
    candidates = [replace(smooth, pairs=full.pairs[:, :0]), smooth, full]
    expanded = [terms.expand(first) for terms in candidates]
    fits = [learner.fit(problems, final=True) for problems in expanded]
    criteria = [_akaike(fit, problems) for fit, problems in zip(fits, expanded, strict=True)]
    if plain and _akaike(plain.fit(first, final=True), first) <= min(criteria) + _MARGIN:
        return None
    best = int(np.argmin(criteria))
    terms, fit = candidates[best], fits[best]
    if others:
        each = [fit, *(learner.fit(terms.expand(problems), final=True) for problems in others)]
        fit = pooled(each, inflation_for(first))
    assert fit.posterior and isinstance(fit.predictor, Linear)
    return Reference(
        terms, replace(fit.predictor, intercepts=fit.predictor.intercepts + offset), fit.posterior
    )


def _sample(problems: Problems, knots: int) -> tuple[Ints | slice, float]:
    """As many rows as are quick to fit, cases first; and what that sampling takes from the log odds."""
    terms = problems.x.shape[1] * max(knots - 1, 1) + _STRONGEST**2 / 2 + _MOST_STEPPED * len(_STEPS)
    members = problems.y[:, None] == np.arange(2)
    rows = sample_strata(members, int(np.clip(_AFFORDABLE / terms**2, 4_000, 60_000)))
    controls, cases = members.sum(0) / members[rows].sum(0)
    return rows, float(np.log(cases / controls))


def _akaike(fit: Fit, problems: Problems) -> float:
    """Half the criterion, up to a constant, in which each patient counts once."""
    assert fit.posterior is not None
    loss = problems.kind.loss(fit.predictor.scores(problems.x, problems.kind), problems.y).sum()
    return float(loss / problems.rows_per_patient[0] - fit.posterior.degrees_of_freedom)
