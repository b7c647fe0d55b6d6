"""The levels of the outcome, as strata that each have their own mean of every predictor."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from workup.arrays import Bools, Floats, Ints, Stored
from workup.missing.signs import Signs

_PRIOR_PATIENTS = 5.0


@dataclass(frozen=True)
class Strata:
    shares: Stored
    """(stack, strata): of the population."""
    means: Stored
    """(stack, columns, strata): of the standardised columns, less the mean of all strata."""
    patients: Stored
    """(stack, strata): how many the means were learned from."""
    noise: Stored
    """(stack, columns): what a column that tells nothing would add to the strata's chi-square, by chance."""
    stretch: Stored
    """(stack, columns): a column's SD in the average stratum, over its SD within the average patient's stratum."""
    signs: Signs | None = None

    @cached_property
    def contrasts(self) -> Floats:
        """(stack, columns, strata): the means, as the discriminant takes them."""
        return self.means / self.stretch[..., None]

    def discriminant(self, slopes: Floats, known: Bools) -> "Discriminant":
        """From (stack, columns, rows, strata) S^-1 contrasts, with both cut down to each row's known columns.

        Each column's variance counts the strata alike. Pooled over patients, it would be that of the well, and a
        sign that is rare in them would get several times the weight that logistic regression gives it.

        The means are shrunk by van Houwelingen and le Cessie's factor, (chi-square - df) / chi-square. Without
        that, many weak columns would together look informative.
        """
        information = slopes * self.contrasts[:, :, None]
        chi_square = information.sum(1) @ self.patients[..., None]
        shrinkage = _james_stein(chi_square, (self.noise[:, None] @ known).mT)[:, None]
        slopes, parts = (
            slopes * (shrinkage / self.stretch[..., None, None]),
            information * (-np.square(shrinkage) / 2),
        )
        if signs := self.signs:
            share = signs.own_share(information) * np.square(shrinkage)
            slopes[:, signs.columns] += share * signs.slopes[:, :, None]
            parts[:, signs.columns] += share * signs.intercepts[:, :, None]
        return Discriminant(slopes, parts)

    def probabilities(self, log_ratios: Floats) -> Floats:
        """(stack, rows, strata), from log likelihood ratios of that shape, by Bayes' rule."""
        logits = np.log(self.shares)[:, None] + log_ratios
        odds = np.exp(np.maximum(logits - logits.max(-1, keepdims=True), -30))
        return odds / odds.sum(-1, keepdims=True)


@dataclass(frozen=True)
class Discriminant:
    """For each row, Fisher's linear discriminant of the strata on just the columns that it has."""

    slopes: Floats
    """(stack, columns, rows, strata): 0 for the unknown."""
    parts: Floats
    """Of the same shape: each column's part of the intercepts."""

    @property
    def intercepts(self) -> Floats:
        return self.parts.sum(1)

    def terms(self, z: Floats) -> Floats:
        """(stack, columns, rows, strata): each column's part of the log ratios."""
        return self.slopes * z[..., None] + self.parts

    def log_ratios(self, z: Floats) -> Floats:
        """(stack, rows, strata): of each stratum's likelihood to the average's, for (stack, columns, rows) scores."""
        return np.einsum("scn,scnk->snk", z, self.slopes) + self.intercepts


def starting_means(z: Floats, weights: Floats, stratum: Ints, repeated: Floats) -> Floats:
    """(stack, columns, strata): the means of the known values of standardised (stack, columns, rows).

    Each column's are shrunk toward 0 as far as chance could explain them. EM then undoes that at the rate at
    which the column was measured, so a test done in five patients cannot become a strong predictor.
    """
    members = _members(weights, stratum)
    rows = ~np.isnan(z) @ members
    means = np.nan_to_num(z) @ members / np.maximum(rows, 1e-12)
    chi_square = np.vecdot(rows, np.square(means))[..., None] / repeated[:, None, None]
    return means * _james_stein(chi_square, members.shape[-1] - 1.0)


def within_strata(z: Floats, weights: Floats, stratum: Ints) -> tuple[Floats, Floats]:
    """Each (stack, columns, strata): the weight of the known values, and their sum of squares about their mean."""
    members = _members(weights, stratum)
    rows, z = ~np.isnan(z) @ members, np.nan_to_num(z)
    return rows, np.square(z) @ members - np.square(z @ members) / np.maximum(rows, 1e-12)


def _members(weights: Floats, stratum: Ints) -> Floats:
    """(stack, rows, strata)"""
    return weights[:, :, None] * (stratum[:, None] == np.arange(stratum.max() + 1))


def stretch_of(z: Floats, weights: Floats, stratum: Ints, repeated: Floats) -> Floats:
    """(stack, columns): see `Strata.stretch`. A small stratum's variance is pulled toward the pooled one."""
    own, pooled = _variances(z, weights, stratum, repeated)
    return np.sqrt(np.mean(own / pooled, -1))


def variance_within(z: Floats, weights: Floats, stratum: Ints, repeated: Floats) -> Floats:
    """(stack, columns): of standardised columns within the average patient's stratum, whoever was tested."""
    sizes = _members(weights, stratum).sum(1)
    return np.matvec(_variances(z, weights, stratum, repeated)[0], sizes / sizes.sum(-1, keepdims=True))


def _variances(z: Floats, weights: Floats, stratum: Ints, repeated: Floats) -> tuple[Floats, Floats]:
    """Each stratum's (stack, columns, strata), pulled toward the pooled (stack, columns, 1); and that."""
    rows, squares = within_strata(z, weights, stratum)
    prior = _PRIOR_PATIENTS * repeated[:, None, None]
    pooled = (squares.sum(-1, keepdims=True) + prior) / (rows.sum(-1, keepdims=True) + prior)
    return (squares + prior * pooled) / (rows + prior), pooled


def toward_trend(means: Floats, patients: Floats, precision: Floats, noise: Floats) -> tuple[Floats, Floats]:
    """Grades' centred means, with their departures from a straight trend shrunk; and the (stack, 1) df left."""
    shares, grades = patients / patients.sum(-1, keepdims=True), patients.shape[-1]
    midrank = shares.cumsum(-1) - shares / 2 - 0.5
    slopes = np.matvec(means, shares * midrank) / np.vecdot(shares, np.square(midrank))[:, None]
    trend = slopes[..., None] * midrank[:, None]
    departures = means - trend
    chi_square = np.vecdot((precision @ departures * departures).sum(1), patients)[:, None]
    kept = _james_stein(chi_square, noise.sum(-1, keepdims=True) * (grades - 2))
    return trend + kept[..., None] * departures, 1 + kept**2 * (grades - 2)


def _james_stein(chi_square: Floats, freedom: Floats | float) -> Floats:
    return np.maximum(1 - freedom / np.maximum(chi_square, 1e-12), 0)
