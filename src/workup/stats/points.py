"""A logistic regression as whole points to add up on paper (Sullivan, Massaro and D'Agostino, 2004)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from workup.arrays import Floats
from workup.stats.logistic import expit
from workup.stats.rounding import FEW_ROWS

MOST_POINTS = 6
"""What the strongest predictor is worth, from its safest band to its worst. This sets the size of a point."""
_BANDS = 4


@dataclass(frozen=True)
class Item:
    cuts: list[float]
    """A band runs from one cut to just under the next. Empty for levels, which are their own bands."""
    points: list[int]
    if_unknown: int
    """The average patient's."""


@dataclass(frozen=True)
class Card:
    items: tuple[Item, ...]
    intercept: float
    per_point: float
    """The log odds are intercept + per_point x the total."""

    def totals(self, values: Floats) -> Floats:
        """For (variables, rows) values."""
        total = np.zeros(values.shape[1])
        for item, own in zip(self.items, values, strict=True):
            band = (
                np.searchsorted(item.cuts, own, "right") if item.cuts else np.nan_to_num(own).astype(np.intp)
            )
            total += np.where(np.isnan(own), item.if_unknown, np.take(item.points, band, mode="clip"))
        return total

    def risk(self, totals: Floats) -> Floats:
        return expit(self.intercept + self.per_point * totals)


def points_card(
    values: Floats, intercept: float, slopes: Sequence[Floats], has_levels: Sequence[bool]
) -> Card:
    """From the (variables, rows) that a regression was fitted on, and each variable's slopes in it."""
    bands = [_bands(*each) for each in zip(values, slopes, has_levels, strict=True)]
    per_point = max(float(np.ptp(effects)) for _, effects, _ in bands) / MOST_POINTS or 1.0
    items = []
    for cuts, effects, average in bands:
        *points, unknown = (
            np.rint((np.append(effects, average) - effects.min()) / per_point).astype(int).tolist()
        )
        items.append(Item(cuts, points, unknown))
    # Rounding moves the average patient's score, and the intercept takes that back.
    card = Card(tuple(items), 0.0, per_point)
    mean_score = intercept + sum(average for _, _, average in bands)
    return Card(card.items, mean_score - per_point * float(card.totals(values).mean()), per_point)


def _bands(values: Floats, slopes: Floats, has_levels: bool) -> tuple[list[float], Floats, float]:
    """The cuts, the log odds that each band adds, and their mean. A band stands for the mean of its patients."""
    known = values[~np.isnan(values)]
    if has_levels:
        effects = np.append(0, slopes)
        return [], effects, float(effects[known.astype(np.intp)].mean()) if known.size else 0.0
    if not known.size or not np.ptp(known):
        return [], slopes * known[:1].sum(), float(slopes[0] * known[:1].sum())
    cuts = np.unique(known)[1:]
    if np.count_nonzero(known == cuts[-1]) < FEW_ROWS and len(cuts) > 1:
        # A band of its own would give one patient's value away.
        cuts = cuts[:-1]
    if len(cuts) >= _BANDS:
        low, high = np.quantile(known, [0.05, 0.95])
        places = -int(np.floor(np.log10(((high - low) or np.ptp(known)) / _BANDS)))
        cuts = np.unique(np.quantile(known, np.arange(1, _BANDS) / _BANDS).round(places))
        # Keep a cut only if the band under it has a patient, and likewise the last band.
        below = np.searchsorted(np.sort(known), cuts)
        cuts = cuts[(np.diff(below, prepend=0) > 0) & (below < len(known))]
        cuts = cuts if cuts.size else known[known > known.min()].min(keepdims=True)
    band = np.searchsorted(cuts, known, "right")
    return (
        cuts.tolist(),
        slopes[0] * np.bincount(band, known) / np.bincount(band),
        float(slopes[0] * known.mean()),
    )
