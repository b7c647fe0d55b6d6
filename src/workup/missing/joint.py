"""The joint distribution of the predictors, by which an unknown value is imputed or averaged over.

It is a mixture of Gaussian copulas, with a stratum for each level of the outcome. In stratum c the columns' normal
scores are N(mean_c, S), with one covariance S for all. A patient's unknown values are drawn in every stratum, and each
stratum's draws are weighted by its probability given the known values. Whether a value is missing plays no part.
"""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Annotated

import numpy as np
from pydantic import Field

from workup.arrays import BLOCK, Bools, Floats, Ints, Stored, blocks
from workup.features.layout import Layout
from workup.missing.draws import Margins, Normals, even_normals, for_rows, level_bounds
from workup.missing.factors import FACTORS, Factors, FactorsGiven
from workup.missing.normal import Normal, NormalGiven
from workup.missing.scores import NormalScores
from workup.missing.strata import Discriminant, Strata

_FEWEST_DRAWS = 8
"""In a stratum."""


@dataclass(frozen=True)
class Conditional:
    """What some rows' known values say of the rest. Columns are the related ones, as standardised scores."""

    z: Floats
    """(stack, columns, rows): 0 where unknown."""
    known: Bools
    given: NormalGiven | FactorsGiven
    means: Floats
    """(stack, columns, rows, strata): the known values, and the means of the others in each stratum."""
    discriminant: Discriminant

    @cached_property
    def log_ratios(self) -> Floats:
        return self.discriminant.log_ratios(self.z)


@dataclass(frozen=True)
class Joint:
    """A stack of distributions."""

    scores: NormalScores | None
    """None leaves the measurements on their own scale."""
    margins: Margins
    """Of the scores."""
    related: Stored
    """(columns,): those that the dependence and the strata's means are of."""
    dependence: Annotated[Normal | Factors, Field(discriminator="form")]
    strata: Strata

    @property
    def n_strata(self) -> int:
        return self.strata.shares.shape[-1]

    @cached_property
    def _own(self) -> Bools | slice:
        """Picks the related columns, without a copy if that is all of them."""
        return slice(None) if self.related.all() else self.related

    @cached_property
    def _margins(self) -> Margins:
        return Margins(*(getattr(self.margins, one.name)[:, self._own] for one in fields(Margins)))

    def to_scores(self, x: Floats) -> Floats:
        return self.scores.forward(x) if self.scores else x

    def to_values(self, scores: Floats) -> Floats:
        """The inverse of `to_scores`, within the range that was seen."""
        return self.scores.inverse(scores) if self.scores else scores

    def standardised(self, x: Floats) -> Floats:
        """The related columns of (stack or 1, columns, rows), as (stack, columns, rows) standardised scores."""
        return (self.to_scores(x)[:, self._own] - self._margins.mean[..., None]) / self._margins.scale[
            ..., None
        ]

    def conditional(self, z: Floats) -> Conditional:
        """For standardised scores with NaN for unknown.

        Let u be a vector whose unknown part is at its mean given the rest. Then S^-1 u is 0 on the unknown
        columns, and on the known ones it is what S cut down to them would give. So one solve serves both the draws
        and the discriminant.
        """
        unknown, means = np.isnan(z), self.strata.means[:, :, None]
        given, known, z = self.dependence.given(unknown), ~unknown, np.where(unknown, 0, z)
        of_strata = np.concatenate([means, self.strata.contrasts[:, :, None]], -1) * known[..., None]
        filled = given.fill(np.concatenate([z[..., None], of_strata], -1))
        own, shifts, contrasts = np.split(filled, [1, 1 + self.n_strata], -1)
        slopes = (self.dependence.precision @ contrasts.reshape(*z.shape[:2], -1)).reshape(contrasts.shape)
        discriminant = self.strata.discriminant(slopes * known[..., None], known)
        return Conditional(z, known, given, own + means - shifts, discriminant)

    def runs(self, rows: int, draws: int) -> list[slice]:
        """As many rows at a time as their draws allow."""
        return blocks(
            rows, self.margins.mean.size * self.n_strata * self.draws_in_a_stratum(draws), 16 * BLOCK
        )

    def complete(self, x: Floats, layout: Layout, draws: int) -> tuple[Conditional, Floats]:
        """With about this many draws of each row, as (stack, columns, rows, draws), stratum after stratum.

        Every row's draws come from the same fixed numbers, so a patient gets one answer, alone or in a batch.
        """
        strata, each = self.n_strata, self.draws_in_a_stratum(draws)
        stratum = np.arange(strata).repeat(each)[None]

        def normals(_member: Ints, _row: Ints, lines: int) -> Floats:
            return np.concatenate(np.split(even_normals(lines * strata, each), strata, 1), -1)

        found = self.conditional(self.standardised(x))
        return found, self._draw(x, layout, found.given, found.means, stratum, normals)

    def draws_in_a_stratum(self, draws: int) -> int:
        """An even number, since they come in mirrored pairs."""
        return max(draws // (2 * self.n_strata) * 2, min(draws, _FEWEST_DRAWS))

    def draw_within(self, x: Floats, layout: Layout, stratum: Ints, normal: Floats) -> Floats:
        """(stack, columns, rows): one draw for each row in its own stratum, from (stack, lines, rows) normals."""
        z, means = self.standardised(x), self.strata.means[..., stratum]
        given = self.dependence.given(np.isnan(z))
        expected = given.fill(np.nan_to_num(z - means)[..., None]) + means[..., None]

        def normals(member: Ints, row: Ints, lines: int) -> Floats:
            return normal[member, :lines, row, None]

        return self._draw(x, layout, given, expected, stratum[:, None], normals)[..., 0]

    def synthetic(self, layout: Layout, count: int, rng: np.random.Generator) -> Floats:
        """(1, columns, count): made-up patients, from one distribution."""

        def normals(_member: Ints, _row: Ints, lines: int) -> Floats:
            return rng.standard_normal((1, lines, size))

        blank, parts = np.full((1, len(self.related), 1), np.nan), []
        found = self.conditional(self.standardised(blank))
        for stratum, size in enumerate(np.ceil(count * self.strata.shares[0]).astype(np.intp)):
            means = found.means[..., stratum, None]
            parts.append(
                self._draw(blank, layout, found.given, means, np.full((1, size), stratum), normals)[:, :, 0]
            )
        return np.concatenate(parts, -1)

    @property
    def lines(self) -> int:
        """The most normal numbers that one draw can take."""
        return FACTORS * (self.dependence.form == "factors" or not self.related.all()) + len(self.related)

    def typical(self, x: Floats) -> Floats:
        """(stack, columns, rows), with each unknown at the value of its mean score given the rest of its row."""
        filled = np.empty((*self.margins.mean.shape, x.shape[-1]))
        for rows in blocks(x.shape[-1], self.margins.mean.size * self.n_strata, 8 * BLOCK):
            found = self.conditional(self.standardised(x[..., rows]))
            mean = np.vecdot(found.means, self.strata.probabilities(found.log_ratios)[:, None])
            filled[..., rows] = self.filled_with(x[..., rows], mean)
        return filled

    def filled_with(self, x: Floats, z: Floats) -> Floats:
        """`x` with its unknown values taken from the related columns' standardised scores."""
        margins, scores = self.margins, np.zeros((*self.margins.mean.shape, z.shape[-1]))
        scores[:, self._own] = z
        scores = margins.mean[..., None] + margins.scale[..., None] * scores
        values = self.to_values(np.clip(scores, margins.least[..., None], margins.greatest[..., None]))
        return np.where(np.isnan(x), values, x)

    def slopes(self, known: Bools) -> Floats:
        """(unknown, known): how the mean scores of one distribution's unknown columns move with each known one."""
        precision, seen = self.dependence.precision[0] / self._margins.scale[0], known[self._own]
        slopes = np.zeros((np.count_nonzero(~known), np.count_nonzero(known)))
        place = np.ix_(self.related[~known], self.related[known])
        slopes[place] = -np.linalg.solve(precision[~seen][:, ~seen], precision[~seen][:, seen])
        return slopes

    def distance(self, x: Floats) -> Floats:
        """The squared Mahalanobis distance of the known part of (columns, rows) from the nearest stratum's mean."""
        z = self.standardised(x[None])
        filled = self.conditional(z).means if np.isnan(z.sum()) else z[..., None]
        return self.distances(filled).min(-1)

    def distances(self, filled: Floats) -> Floats:
        """(rows, strata): from each stratum's mean, of one distribution's (1, columns, rows, strata) `means`."""
        residuals = filled[0] - self.strata.means[0, :, None]
        pulled = self.dependence.precision[0] @ residuals.reshape(len(residuals), -1)
        return (pulled.reshape(residuals.shape) * residuals).sum(0)

    def _draw(
        self,
        x: Floats,
        layout: Layout,
        given: NormalGiven | FactorsGiven,
        means: Floats,
        stratum: Ints,
        normals: Normals,
    ) -> Floats:
        """(stack, columns, rows, draws) values, where `stratum` is each draw's, as (rows or 1, draws)."""
        margins, (stack, _, rows, centres) = self._margins, means.shape
        expected = margins.mean[..., None, None] + margins.scale[..., None, None] * means
        core = given.draw(expected, margins, layout.take(self.related), stratum.shape[1] // centres, normals)
        x = np.broadcast_to(x, (stack, *x.shape[1:]))
        drawn, unknown = core, np.isnan(x)
        if not self.related.all():
            drawn = np.empty((*x.shape, core.shape[-1]))
            drawn[:, self.related], drawn[:, ~self.related] = core, self._draw_apart(layout, rows, normals)
        if self.scores:
            member, column, row = cells = np.nonzero(unknown & self.scores.numeric[:, None])
            own_stratum = stratum if len(stratum) == 1 else stratum[row]
            drawn[cells] = self.scores.backward(drawn[cells], member[:, None], column[:, None], own_stratum)
        np.copyto(drawn, x[..., None], where=~unknown[..., None])
        return drawn

    def _draw_apart(self, layout: Layout, rows: int, normals: Normals) -> Bools:
        """The levels of the variables that are taken as unrelated, by their shares."""
        apart = ~self.related
        lower, upper = level_bounds(self.margins.mean[:, apart, None, None], layout.take(apart).siblings)
        # Each such variable has a line of its own, after all that the rest can use.
        line = FACTORS + self.related.sum() + np.unique(layout.variable[apart], return_inverse=True)[1]
        normal = for_rows(normals, len(lower), rows, line.max() + 1)[:, :, line].swapaxes(1, 2)
        return (lower <= normal) & (normal < upper)
