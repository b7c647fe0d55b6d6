"""Restricted cubic splines: cubic between the knots and straight beyond them, in Harrell's basis."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from workup.arrays import Floats, Stored
from workup.features.layout import Layout
from workup.learners.problems import Problems
from workup.stats.moments import quantiles

_OUTER_QUANTILE = {3: 0.1, 4: 0.05, 5: 0.05, 6: 0.05, 7: 0.025}


@dataclass(frozen=True)
class Splines:
    columns: Stored
    """The columns that are curved in some problem of the stack."""
    knots: Stored
    """(stack, curved columns, knots), ascending."""
    used: Stored
    """(stack, curved columns): false where a problem has too few distinct values for a curve."""

    @classmethod
    def place(cls, problems: Problems, count: int) -> "Splines":
        """Put knots at evenly spaced quantiles, or at those of the distinct values if some coincide."""
        numbers = np.flatnonzero(~problems.layout.indicator) if count else np.arange(0)
        knots = np.tile(np.arange(float(count)), (len(problems), len(numbers), 1))
        used = np.zeros(knots.shape[:2], bool)
        for index, column in enumerate(numbers):
            shares = np.linspace(_OUTER_QUANTILE[count], 1 - _OUTER_QUANTILE[count], count)
            values, weights = problems.x[:, column], problems.weights
            if problems.measured is not None:
                # So that every imputation has the same knots.
                weights = weights * problems.measured[column]
            ranked = np.sort(np.where(weights > 0, values, np.nan))
            distinct = (ranked > np.roll(ranked, 1, -1)) | (np.arange(ranked.shape[-1]) == 0)
            used[:, index] = distinct.sum(-1) >= count + 2
            if used[:, index].any():
                placed = quantiles(values, weights, shares)
                tied = np.diff(placed).min(-1) <= 1e-3 * np.ptp(placed, axis=-1)
                placed[tied] = quantiles(ranked[tied], distinct[tied].astype(float), shares)
                knots[used[:, index], index] = placed[used[:, index]]
        curved = used.any(0)
        return cls(numbers[curved], knots[:, curved], used[:, curved])

    @property
    def terms(self) -> int:
        """The added columns for each curved one."""
        return max(self.knots.shape[-1] - 2, 0)

    def expand(self, x: Floats) -> Floats:
        """(stack or 1, columns, rows) with each curved column's added terms after them."""
        if not self.columns.size:
            return x
        beyond = np.maximum(x[:, self.columns, None] - self.knots[..., None], 0)
        curves = self._combination @ (beyond * beyond * beyond)
        stack, rows = len(curves), x.shape[-1]
        return np.concatenate([np.broadcast_to(x, (stack, *x.shape[1:])), curves.reshape(stack, -1, rows)], 1)

    def expand_problems(self, problems: Problems) -> Problems:
        if not self.columns.size:
            return problems
        added = np.repeat(problems.layout.variable[self.columns], self.terms)
        indicator = np.append(problems.layout.indicator, np.zeros(len(added), bool))
        layout = Layout(np.append(problems.layout.variable, added), indicator)
        return replace(problems, x=self.expand(problems.x), layout=layout, measured=None)

    def roughness(self) -> Floats:
        """(stack, curved columns, terms, terms): the integrals of products of second derivatives."""
        bends = self._combination @ (6 * np.maximum(self.knots[..., None, :] - self.knots[..., None], 0))
        # Second derivatives are straight between knots, where Simpson's rule is exact for their products.
        left, right, width = bends[..., :-1], bends[..., 1:], np.diff(self.knots)[..., None, :] / 6
        return sum((side * width) @ side.mT for side in (left, left + right, right)) + np.zeros(1)

    @cached_property
    def _combination(self) -> Floats:
        """(stack, curved columns, terms, knots): how truncated cubes add up to terms with straight tails."""
        inner, last_but_one, last = self.knots[..., :-2], self.knots[..., -2:-1], self.knots[..., -1:]
        tails = np.stack([inner - last, last_but_one - inner], -1) / (last - last_but_one)[..., None]
        own = np.broadcast_to(np.eye(self.terms), (*inner.shape, self.terms))
        scale = self.used[..., None] / (last - self.knots[..., :1]) ** 2
        return np.concatenate([own, tails], -1) * scale[..., None]
