"""The joint distribution of the predictors, by which an unknown value is filled in or averaged over.

It is a multivariate normal over the encoded columns, fitted by EM. The one that a model predicts with has
seen neither the outcome, nor whether values are missing.
"""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from workup.arrays import BLOCK, Bools, Floats, Stored, blocks
from workup.audit.samples import sample_rows
from workup.learners.problems import Layout
from workup.model.draws import Chance, Margins, even_normals, for_rows, level_bounds
from workup.model.factors import FACTORS, Factors
from workup.model.normal import Normal
from workup.stats.moments import least_and_greatest, mean_and_sd

MOST_ROWS, FACTORED_ROWS = 20_000, 4_000
"""Correlations are learned from about this many rows, evenly spaced. More would change no prediction."""
MANY_GAPS = 40
"""In the median row. With more, the factors are several times faster."""
STRANGE = 1.5
"""A warning that a patient is unlike the others should be rare."""
MOST_LEVELS = 30
"""A variable with more that is often unknown is taken as unrelated to the rest, since each level would be a gap."""


@dataclass(frozen=True)
class Joint:
    """A stack of distributions."""

    margins: Margins
    related: Stored
    """(columns,): those that the dependence is of."""
    dependence: Annotated[Normal | Factors, Field(discriminator="form")]

    @classmethod
    def fit(
        cls, x: Floats, weights: Floats, layout: Layout, *, prior_rows: float | None = None, steps: int = 8
    ) -> "Joint":
        """`x` is (1, columns, rows) with NaN for unknown; `weights` is (stack, rows).

        The estimate is shrunk as if there were `prior_rows` more rows in which the variables are unrelated.
        EM starts from there, so stopping after a few `steps` shrinks most what was measured least.
        Given `prior_rows`, no shortcut is taken for many levels or many gaps.
        """
        gaps, exact = bool(np.isnan(x.sum())), prior_rows is not None
        mean, sd = mean_and_sd(x, weights, gaps=gaps)
        scale, unknown = np.where(sd > 0, sd, 1.0), np.isnan(x[0][:, sample_rows(x.shape[-1], 1_000)])
        terms = layout.siblings.sum(1)
        apart = (terms >= MOST_LEVELS) & (terms * unknown.mean(-1) > MANY_GAPS / 4)
        related = ~apart | (exact or apart.all())
        factored = not exact and has_many_gaps(unknown[related])
        rows = sample_rows(x.shape[-1], FACTORED_ROWS if factored else MOST_ROWS)
        z = (x[..., rows][:, related] - mean[:, related, None]) / scale[:, related, None]
        dependence: Normal | Factors
        if factored:
            shift, dependence = Factors.fit(z, weights[:, rows])
        else:
            # Indicators of one variable exclude one another, however little else is known of them.
            shares = (mean / scale)[:, related]
            unrelated = -shares[:, :, None] * shares[:, None, :] * layout.take(related).siblings
            np.einsum("sii->si", unrelated)[:] = (sd[:, related] > 0) + 1e-4
            prior = _usual_prior_rows(z.shape[1]) if prior_rows is None else prior_rows
            # A nearly blank row would cost more than all the rest, and tell least.
            useful = exact or not gaps or np.isnan(z[0]).sum(0) <= 2 * MANY_GAPS
            shift, dependence = Normal.fit(z, weights[:, rows] * useful, unrelated, prior, steps)
        mean[:, related] += shift * scale[:, related]
        return cls(Margins(mean, scale, *least_and_greatest(x, weights)), related, dependence)

    def repeated(self, count: int) -> "Joint":
        """A stack of copies of one distribution."""

        def copies(part: Any) -> Any:
            arrays = [one.name for one in fields(part) if one.name != "form"]
            return replace(part, **{name: getattr(part, name).repeat(count, 0) for name in arrays})

        return Joint(copies(self.margins), self.related, copies(self.dependence))

    @cached_property
    def _own(self) -> Bools | slice:
        """Picks the related columns, without a copy if that is all of them."""
        return slice(None) if self.related.all() else self.related

    @cached_property
    def _margins(self) -> Margins:
        return Margins(*(array[:, self._own] for array in vars(self.margins).values()))

    def distance(self, x: Floats) -> Floats:
        """The squared Mahalanobis distance of complete (columns, rows) from the centre of one distribution."""
        z = (x[self._own] - self._margins.mean.T) / self._margins.scale.T
        return (self.dependence.precision[0] @ z * z).sum(0)

    def farthest(self, x: Floats, layout: Layout, patients: int) -> float:
        """The distance beyond which a new patient is unlike the (columns, rows) that one distribution was fitted to."""
        x, rng = x[:, sample_rows(x.shape[-1], 20_000 if len(x) < 100 else 2_000)], np.random.default_rng(0)
        if np.isnan(x.sum()):
            # Means would put every incomplete row nearer the centre than a real patient is.
            x = self.draw(
                x[None], layout, 1, lambda _, row, lines: rng.standard_normal((len(row), lines, 1))
            )[0, ..., 0]
        distance, rows = (
            float(np.quantile(self.distance(x), 0.995)),
            patients + _usual_prior_rows(int(self.related.sum())),
        )
        # What it would have been had the row been left out, by Sherman and Morrison's identity.
        return STRANGE * distance / max(1 - distance / rows, 0.25)

    def slopes(self, known: Bools) -> Floats:
        """(unknown, known): how the means of one distribution's unknown columns move with each known one."""
        precision, seen = self.dependence.precision[0] / self._margins.scale[0], known[self._own]
        slopes = np.zeros((np.count_nonzero(~known), np.count_nonzero(known)))
        place = np.ix_(self.related[~known], self.related[known])
        slopes[place] = -np.linalg.solve(precision[~seen][:, ~seen], precision[~seen][:, seen])
        return slopes

    def fill(self, x: Floats) -> Floats:
        """(stack, columns, rows), with each unknown replaced by its mean given the rest of its row."""
        filled, apart = np.empty((*self.margins.mean.shape, x.shape[-1])), ~self.related
        for rows in blocks(x.shape[-1], self.margins.mean.size, 8 * BLOCK):
            filled[:, self._own, rows] = self.dependence.fill(self._margins, x[:, self._own, rows])
            rest = x[:, apart, rows]
            filled[:, apart, rows] = np.where(np.isnan(rest), self.margins.mean[:, apart, None], rest)
        return filled

    def draw(self, x: Floats, layout: Layout, count: int, chance: Chance) -> Floats:
        """(stack, columns, rows, count): completions of each row, with real levels and numbers in range."""
        return np.concatenate([drawn for _, drawn in self._draws(x, layout, count, chance)], 2)

    def completions(self, x: Floats, layout: Layout, draws: int) -> Iterator[tuple[slice, Floats]]:
        """The same fixed draws for every row, a few rows at a time: (stack, columns, rows, draws)."""
        return self._draws(x, layout, draws, lambda _member, _row, lines: even_normals(lines, draws))

    def _draws(self, x: Floats, layout: Layout, count: int, chance: Chance) -> Iterator[tuple[slice, Floats]]:
        runs = blocks(x.shape[-1], self.margins.mean.size * count, 16 * BLOCK)
        if self.related.all():
            yield from zip(
                runs, self.dependence.draws(self._margins, x, layout, runs, count, chance), strict=True
            )
            return
        cores = self.dependence.draws(
            self._margins, x[:, self._own], layout.take(self.related), runs, count, chance
        )
        apart, stack = ~self.related, len(self.margins.mean)
        lower, upper = level_bounds(self.margins.mean[:, apart, None], layout.take(apart).siblings)[..., None]
        # Each variable that stands apart has a line of its own, after all that the rest can use.
        line = FACTORS + self.related.sum() + np.unique(layout.variable[apart], return_inverse=True)[1]
        for rows, core in zip(runs, cores, strict=True):
            normal = for_rows(chance, stack, rows, line.max() + 1)[:, :, line].swapaxes(1, 2)
            drawn, given = np.empty((stack, len(apart), *core.shape[2:])), x[:, apart, rows, None]
            drawn[:, self.related] = core
            drawn[:, apart] = np.where(np.isnan(given), (lower <= normal) & (normal < upper), given)
            yield rows, drawn


def _usual_prior_rows(columns: int) -> float:
    return 2 + columns / 2


def has_many_gaps(unknown: Bools) -> bool:
    """Whether (columns, rows) are cheaper to complete through factors. The cost goes with the cube of the gaps."""
    return bool(np.median(unknown.sum(0)) > MANY_GAPS)
