"""A joint distribution in which every pair of columns has a correlation of its own."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from workup.arrays import Floats, Stored, of_stack
from workup.learners.problems import Layout
from workup.model.draws import Chance, Margins, against_the_ends
from workup.model.gaps import Gaps, find_gaps


@dataclass(frozen=True)
class Normal:
    precision: Stored
    """(stack, columns, columns), of the standardised columns."""
    form: Literal["normal"] = "normal"

    @classmethod
    def fit(
        cls, z: Floats, weights: Floats, unrelated: Floats, prior_rows: float, steps: int
    ) -> tuple[Floats, "Normal"]:
        """The means and the precision of standardised (stack, columns, rows), by EM."""
        stack, columns, _ = z.shape
        total, size, lacking = np.maximum(weights.sum(-1), 1)[:, None], columns + 1, np.isnan(z[0].sum(0))
        # Complete rows say the same at every step, so they are summed once.
        whole_sum, whole_squares = _moments(z[..., ~lacking], weights[:, ~lacking])
        z, weights = z[..., lacking], weights[:, lacking]
        unknown, z = np.isnan(z) & (weights > 0)[:, None], np.nan_to_num(_with_spare(z), copy=False)
        mean, covariance, precision = np.zeros((stack, size)), unrelated.copy(), np.zeros((stack, size, size))
        precision[:, :-1, :-1] = np.linalg.inv(covariance)
        groups, known, active = list(find_gaps(unknown)), _with_spare(1.0 - unknown), np.ones(stack, bool)
        for _ in range(steps if groups else 1):
            centred = (z - mean[..., None]) * known
            pull, unsure = precision @ centred, np.zeros(precision.size)
            for gaps in groups:
                given = gaps.covariance(precision)
                centred[gaps.cells] = -np.matvec(given[gaps.pattern], pull[gaps.cells])
                rows = np.bincount(gaps.pattern, weights[gaps.member, gaps.row])
                unsure += np.bincount(
                    gaps.pairs(size).ravel(), (given * rows[:, None, None]).ravel(), unsure.size
                )
            first, second = _moments((centred + mean[..., None])[:, :-1], weights)
            centre = (whole_sum + first) / total
            second += whole_squares + unsure.reshape(precision.shape)[:, :-1, :-1]
            squares = second - total[..., None] * centre[:, :, None] * centre[:, None]
            updated = (squares + prior_rows * unrelated) / (total[..., None] + prior_rows)
            moved = np.abs(updated - covariance).max((1, 2))
            mean[active, :-1], covariance[active] = centre[active], updated[active]
            precision[active, :-1, :-1] = np.linalg.inv(covariance[active])
            active &= moved > 0.2 / steps
            if not active.any():
                break
        return mean[:, :-1], cls(precision[:, :-1, :-1])

    @cached_property
    def _padded(self) -> Floats:
        """With the spare column that `Gaps` need."""
        return np.pad(self.precision, ((0, 0), (0, 1), (0, 1)))

    def fill(self, margins: Margins, x: Floats) -> Floats:
        filled = _with_spare(np.broadcast_to(x, (len(self.precision), *x.shape[1:])))
        for gaps, expected, _ in self._conditionals(margins, x, 1):
            filled[gaps.cells] = np.clip(expected, *_at(gaps, margins.least, margins.greatest))
        return filled[:, :-1]

    def draws(
        self, margins: Margins, x: Floats, layout: Layout, runs: list[slice], count: int, chance: Chance
    ) -> Iterator[Floats]:
        """(stack, columns, rows, count) for each run of rows."""
        for rows in runs:
            own = np.broadcast_to(x[..., rows], (len(self.precision), x.shape[1], rows.stop - rows.start))
            drawn = np.repeat(_with_spare(own)[..., None], count, -1)
            for gaps, expected, covariance in self._conditionals(margins, x[..., rows], count):
                normal = chance(gaps.member, rows.start + gaps.row, expected.shape[1])
                drawn[gaps.cells] = _drawn(margins, layout, gaps, expected, covariance, normal)
            yield drawn[:, :-1]

    def _conditionals(self, margins: Margins, x: Floats, count: int) -> Iterator[tuple[Gaps, Floats, Floats]]:
        """For each group of rows, the unknowns' means (rows, gaps) and scaled covariance by pattern."""
        z = (x - margins.mean[..., None]) / margins.scale[..., None]
        unknown = np.isnan(z)
        pull = self._padded[..., :-1] @ np.where(unknown, 0.0, z)
        for gaps in find_gaps(unknown, count):
            covariance = gaps.covariance(self._padded)
            mean, scale = _at(gaps, margins.mean, margins.scale)
            yield gaps, mean - scale * np.matvec(covariance[gaps.pattern], pull[gaps.cells]), covariance


def _drawn(
    margins: Margins, layout: Layout, gaps: Gaps, expected: Floats, covariance: Floats, normal: Floats
) -> Floats:
    """(rows, gaps, draws). Each level is drawn given the columns before it, and informs those after it."""
    from scipy.special import ndtr

    least, greatest, scale = (
        end[..., None] for end in _at(gaps, margins.least, margins.greatest, margins.scale)
    )
    column, root = gaps.cells[1], np.linalg.cholesky(covariance)[gaps.pattern] * scale
    indicator, variable = np.append(layout.indicator, False)[column], np.append(layout.variable, -1)[column]
    surprises, levels = np.array(np.broadcast_to(normal, (*column.shape, normal.shape[-1]))), []
    taken = np.zeros((len(column), normal.shape[-1]), bool)
    for gap in np.flatnonzero(indicator.any(0)):
        own = np.flatnonzero(indicator[:, gap])
        centre = expected[own, gap, None] + (root[own, gap, None, :gap] @ surprises[own, :gap])[:, 0]
        settled = taken[own] & (variable[own, gap] == variable[own, gap - 1])[:, None]
        level = (ndtr(-of_stack(normal[:, gap], own)) < centre) & ~settled
        taken[own], surprises[own, gap] = settled | level, (level - centre) / root[own, gap, gap, None]
        levels.append((own, gap, level))
    sd = np.sqrt(np.vecdot(root, root))[..., None]
    middle, width = against_the_ends(expected[..., None], sd, least, greatest)
    values = (root * (width / sd)) @ surprises
    values += middle
    for own, gap, level in levels:
        values[own, gap] = level
    return np.minimum(np.maximum(values, least, out=values), greatest, out=values)


def _moments(z: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The weighted sums of the columns, and of their products."""
    weighted = z * weights[:, None]
    return weighted.sum(-1), weighted @ z.mT


def _at(gaps: Gaps, *arrays: Floats) -> list[Floats]:
    member, column, _ = gaps.cells
    place = member * arrays[0].shape[1] + np.minimum(column, arrays[0].shape[1] - 1)
    return [array.take(place) for array in arrays]


def _with_spare(x: Floats) -> Floats:
    return np.concatenate([x, np.zeros_like(x[:, :1])], axis=1)
