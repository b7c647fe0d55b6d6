"""A dependence in which every pair of columns has a correlation of its own."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from workup.arrays import Bools, Floats, Ints, Stored, of_stack
from workup.features.layout import Layout
from workup.missing.draws import Margins, Normals, against_the_ends
from workup.missing.patterns import Gaps, find_gaps


@dataclass(frozen=True)
class Normal:
    precision: Stored
    """(stack, columns, columns): of the standardised columns, within a stratum."""
    form: Literal["normal"] = "normal"

    @classmethod
    def fit(
        cls,
        z: Floats,
        weights: Floats,
        stratum: Ints,
        start: tuple[Floats, Floats],
        unrelated: Floats,
        prior_rows: float,
        steps: int,
    ) -> tuple[Floats, "Normal"]:
        """The (stack, columns, strata) means and the precision of standardised (stack, columns, rows), by EM.

        It starts from the means and covariance in `start`. The covariance `unrelated` counts as `prior_rows` more rows.
        """
        (stack, columns, _), (means, covariance) = z.shape, start
        members = (stratum[:, None] == np.arange(means.shape[-1])) * 1.0
        counts, size, lacking = (weights @ members)[:, None], columns + 1, np.isnan(z[0].sum(0))
        # Complete rows say the same at every step, so they are summed once.
        whole_sums, whole_squares = _moments(z[..., ~lacking], weights[:, ~lacking], members[~lacking])
        z, weights, members = z[..., lacking], weights[:, lacking], members[lacking]
        unknown, z = np.isnan(z) & (weights > 0)[:, None], np.nan_to_num(_with_spare(z), copy=False)
        means, covariance, precision = _with_spare(means), covariance.copy(), np.zeros((stack, size, size))
        precision[:, :-1, :-1] = np.linalg.inv(covariance)
        groups, known, active = list(find_gaps(unknown)), _with_spare(1.0 - unknown), np.ones(stack, bool)
        for _ in range(steps if groups else 1):
            own_means = means @ members.T
            centred = (z - own_means) * known
            pull, unsure = precision @ centred, np.zeros(precision.size)
            for gaps in groups:
                given = gaps.covariance(precision)
                centred[gaps.cells] = -np.matvec(given[gaps.pattern], pull[gaps.cells])
                rows = np.bincount(gaps.pattern, weights[gaps.member, gaps.row])
                unsure += np.bincount(
                    gaps.pairs(size).ravel(), (given * rows[:, None, None]).ravel(), unsure.size
                )
            sums, squares = _moments((centred + own_means)[:, :-1], weights, members)
            centres = (whole_sums + sums) / np.maximum(counts, 1e-12)
            squares += whole_squares + unsure.reshape(precision.shape)[:, :-1, :-1]
            squares += prior_rows * unrelated - (counts * centres) @ centres.mT
            updated = squares / (counts.sum(-1, keepdims=True) + prior_rows)
            moved = np.abs(updated - covariance).max((1, 2))
            means[active, :-1], covariance[active] = centres[active], updated[active]
            precision[active, :-1, :-1] = np.linalg.inv(covariance[active])
            active &= moved > 0.1 / steps
            if not active.any():
                break
        return means[:, :-1], cls(precision[:, :-1, :-1])

    def without_last(self) -> "Normal":
        """The margin of the other columns, whose precision is a Schur complement."""
        last = self.precision[:, :-1, -1:]
        return Normal(self.precision[:, :-1, :-1] - last * last.mT / self.precision[:, -1:, -1:])

    @cached_property
    def _padded(self) -> Floats:
        """With the spare column that `Gaps` need."""
        return np.pad(self.precision, ((0, 0), (0, 1), (0, 1)))

    def given(self, unknown: Bools) -> "NormalGiven":
        return NormalGiven(
            self._padded, [(gaps, gaps.covariance(self._padded)) for gaps in find_gaps(unknown)]
        )


@dataclass(frozen=True)
class NormalGiven:
    """The distribution of some rows' unknown columns, given their known ones."""

    precision: Floats
    groups: list[tuple[Gaps, Floats]]
    """With each pattern's covariance."""

    def fill(self, z: Floats) -> Floats:
        """(stack, columns, rows, k) residuals, in which the unknown are 0, with those at their means."""
        filled = _with_spare(z)
        pull = (self.precision @ filled.reshape(*filled.shape[:2], -1)).reshape(filled.shape)
        for gaps, covariance in self.groups:
            filled[gaps.cells] = -covariance[gaps.pattern] @ pull[gaps.cells]
        return filled[:, :-1]

    def draw(
        self, expected: Floats, margins: Margins, layout: Layout, count: int, normals: Normals
    ) -> Floats:
        """(stack, columns, rows, k x count): `count` draws around each of (stack, columns, rows, k) means."""
        expected = _with_spare(expected)
        drawn = expected.repeat(count, -1)
        for gaps, covariance in self.groups:
            normal = normals(gaps.member, gaps.row, covariance.shape[-1])
            drawn[gaps.cells] = _drawn(margins, layout, gaps, drawn[gaps.cells], covariance, normal)
        return drawn[:, :-1]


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
    surprises, levels = np.array(np.broadcast_to(normal, expected.shape)), []
    taken = np.zeros((len(column), expected.shape[-1]), bool)
    for gap in np.flatnonzero(indicator.any(0)):
        own = np.flatnonzero(indicator[:, gap])
        centre = expected[own, gap] + (root[own, gap, None, :gap] @ surprises[own, :gap])[:, 0]
        settled = taken[own] & (variable[own, gap] == variable[own, gap - 1])[:, None]
        level = (ndtr(-of_stack(normal[:, gap], own)) < centre) & ~settled
        taken[own], surprises[own, gap] = settled | level, (level - centre) / root[own, gap, gap, None]
        levels.append((own, gap, level))
    values = root @ surprises
    if margins.bounded:
        sd = np.sqrt(np.vecdot(root, root))[..., None]
        middle, width = against_the_ends(expected, sd, least, greatest)
        values = np.clip(middle + values * (width / sd), least, greatest)
    else:
        values += expected
    for own, gap, level in levels:
        values[own, gap] = np.clip(level, least[own, gap], greatest[own, gap])
    return values


def _moments(z: Floats, weights: Floats, members: Floats) -> tuple[Floats, Floats]:
    """The weighted sums of the columns in each stratum, and of their products in all."""
    weighted = z * weights[:, None]
    return weighted @ members, weighted @ z.mT


def _at(gaps: Gaps, *arrays: Floats) -> list[Floats]:
    member, column, _ = gaps.cells
    place = member * arrays[0].shape[1] + np.minimum(column, arrays[0].shape[1] - 1)
    return [array.take(place) for array in arrays]


def _with_spare(x: Floats) -> Floats:
    return np.concatenate([x, np.zeros_like(x[:, :1])], axis=1)
