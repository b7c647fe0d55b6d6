"""Simulated cohorts shaped like a hospital's, in which each patient's true risk is known for any set of results.

Two hidden factors tie all the columns together. Some columns are causes: the outcome depends on them, through
straight lines or through a U, a step and an interaction. The others are markers, which the outcome raises.
Each column is a hidden normal number seen through a margin: skewed, mostly zero, cut off at a detection limit, or a
sign. Given the factors and the outcome the columns are independent, so importance sampling gives the truth.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from scipy import stats
from scipy.optimize import brentq
from scipy.special import expit, ndtr, softmax

from workup.arrays import Bools, Floats

KINDS = ("binary", "binary", "binary", "ordinal", "binary", "binary", "categorical", "continuous")
PREVALENCES = (0.01, 0.05, 0.2, 0.02, 0.5, 0.1, 0.3)
ORDERINGS = ("always", "on a result", "on the disease", "always", "at random")
MARGINS = ("lognormal", "gamma", "mostly zero", "detection limit", "normal", "sign")
PARTICLES = 600


@dataclass(frozen=True)
class Column:
    name: str
    margin: str
    loadings: Floats
    effect: float = 0.0
    """Of a cause, on the outcome's score."""
    rise: float = 0.0
    """Of a marker's hidden number, in disease."""
    cut: float = -np.inf
    """Hidden numbers below it all look alike. For a sign, so do those above it."""

    @property
    def noise(self) -> float:
        return float(np.sqrt(1 - self.loadings @ self.loadings))

    def seen(self, hidden: Floats) -> Floats:
        """As much of the hidden number as the recorded value tells."""
        return (hidden > self.cut) * 1.0 if self.margin == "sign" else np.maximum(hidden, self.cut)

    def recorded(self, hidden: Floats) -> Floats:
        seen = self.seen(hidden)
        if self.margin in ("lognormal", "detection limit"):
            return np.exp(2 + seen).round(2)
        if self.margin == "gamma":
            return (10 * stats.gamma.isf(ndtr(-seen), 0.8)).round(3)
        if self.margin == "mostly zero":
            return (20 * np.expm1(seen - self.cut)).round(1)
        return seen if self.margin == "sign" else (50 + 10 * seen).round(1)

    def likelihood(self, hidden: Floats, mean: Floats, sd: Floats | float) -> Floats:
        """Of the recorded value."""
        below = ndtr((self.cut - mean) / sd) if np.isfinite(self.cut) else 0.0
        above = 1 - below if self.margin == "sign" else np.exp(-0.5 * ((hidden - mean) / sd) ** 2) / sd
        return np.where(hidden > self.cut, above, below)


@dataclass(frozen=True)
class Sample:
    hidden: Floats
    """(columns, patients)"""
    y: Floats
    table: pl.DataFrame
    weights: Floats
    """Make the sample stand for the population."""


@dataclass(frozen=True)
class Hospital:
    """The seed settles everything. Consecutive seeds go through the kinds, prevalences and ways of ordering."""

    seed: int
    cases: int = 200
    """The fewest patients with the disease. Even a right model's mean risk is out by about 0.6 / sqrt(cases)."""

    @property
    def kind(self) -> str:
        return KINDS[self.seed % len(KINDS)]

    @property
    def prevalence(self) -> float:
        return PREVALENCES[self.seed % len(PREVALENCES)] if self.kind == "binary" else 0.35

    @property
    def ordering(self) -> str:
        return ORDERINGS[self.seed % len(ORDERINGS)]

    @property
    def nonlinear(self) -> bool:
        return self.seed % 3 > 0

    @property
    def rows(self) -> int:
        return max(int(self.cases / self.prevalence), (600, 1500, 3000)[self.seed // 2 % 3])

    @cached_property
    def columns(self) -> list[Column]:
        """Six of history, then five tests, the last of which is a cause."""
        rng = np.random.default_rng([self.seed, 0])

        def column(name: str, margin: str, effect: float = 0.0, rise: float = 0.0) -> Column:
            cuts = {"sign": (0, 1.3), "mostly zero": (0.6, 1.4), "detection limit": (-0.5, 0.4)}
            cut = rng.uniform(*cuts[margin]) if margin in cuts else -np.inf
            return Column(name, margin, rng.uniform([0, -0.4], [0.7, 0.4]), effect, rise, cut)

        history = [
            column("h1", "normal", effect=rng.uniform(0.3, 0.8)),
            column("h2", "sign", effect=rng.uniform(0.3, 1)),
            column("h3", "normal", effect=rng.uniform(-0.3, 0.3)),
            column("h4", "gamma", effect=rng.uniform(-0.4, 0.4)),
            column("h5", "sign", rise=rng.uniform(0.3, 1)),
            column("h6", "sign", rise=rng.uniform(0, 0.6)),
        ]
        rises = rng.uniform([1.5, 0.8, 0.4, 0], [3, 1.8, 1.2, 0.5])
        margins = rng.permutation(MARGINS).tolist()
        markers = [column(f"t{index + 1}", margins[index], rise=rise) for index, rise in enumerate(rises)]
        return [*history, *markers, column("t5", "lognormal", effect=rng.uniform(0.3, 0.9))]

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def _score(self, hidden: list[Floats]) -> Floats:
        seen = [column.seen(values) for column, values in zip(self.columns, hidden, strict=True)]
        score = sum(one.effect * values for one, values in zip(self.columns, seen, strict=True) if one.effect)
        if self.nonlinear:
            score = (
                score + 0.5 * np.minimum(seen[2] ** 2, 4) + 0.8 * (seen[3] > 0.7) + 0.7 * seen[0] * seen[1]
            )
        return score

    @cached_property
    def _intercept(self) -> float:
        score = self._score(self._causes(np.random.default_rng(0), (200_000,))[1])
        return brentq(lambda shift: expit(score + shift).mean() - self.prevalence, -20, 20)

    def _causes(self, rng: np.random.Generator, shape: tuple[int, ...]) -> tuple[list[Floats], list[Floats]]:
        """The factors' part of each hidden number, and the whole number before the outcome raises it."""
        factors = rng.standard_normal((*shape, 2))
        means = [factors @ column.loadings for column in self.columns]
        noises = (column.noise * rng.standard_normal(shape) for column in self.columns)
        return means, [mean + noise for mean, noise in zip(means, noises, strict=True)]

    def _outcomes(self, hidden: list[Floats]) -> tuple[Floats, Floats]:
        """The (values, ...) that the outcome may take, and their probabilities."""
        score = self._score(hidden) + self._intercept
        if self.kind == "continuous":
            errors = np.linspace(-3, 3, 25).reshape(-1, *[1] * score.ndim)
            return np.exp(2 + 0.35 * score + 0.5 * errors), softmax(-(errors**2) / 2, 0) + 0 * score
        if self.kind == "categorical":
            chances = softmax([0 * score, score - 0.5, 0.5 * score - 0.6 * hidden[0] - 1.2], 0)
        else:
            cuts = (0, 1.2, 2.6) if self.kind == "ordinal" else (0,)
            chances = -np.diff([1 + 0 * score, *(expit(score - cut) for cut in cuts), 0 * score], axis=0)
        return np.arange(len(chances)).reshape(-1, *[1] * score.ndim) * 1.0, chances

    def _severity(self, y: Floats, index: int = 0) -> Floats:
        """How far the outcome raises a marker. Of two diseases, each has markers of its own."""
        if self.kind == "continuous":
            return 0.5 * (np.log(y) - 2)
        if self.kind == "categorical":
            return np.where(y == 1 + index % 2, 1, 0.3 * (y > 0))
        return np.sqrt(y / 2) if self.kind == "ordinal" else y

    def _raised(self, y: Floats, index: int) -> tuple[Floats, Floats]:
        """A marker's rise, and the factor on its noise: the sick vary more."""
        severity = self._severity(y, index)
        return self.columns[index].rise * severity, 1 + 0.12 * self.columns[index].rise * np.maximum(
            severity, 0
        )

    def sample(self, rows: int, rng: np.random.Generator, balanced: bool = False) -> Sample:
        """Each level has its share of the population exactly or, if `balanced`, an equal share."""
        pool = int(3 * rows / self.prevalence) if balanced else 4 * rows
        means, hidden = self._causes(rng, (pool,))
        values, chances = self._outcomes(hidden)
        picked = np.minimum((chances.cumsum(0) < rng.random(pool)).sum(0), len(chances) - 1)
        y = np.broadcast_to(values, chances.shape)[picked, np.arange(pool)]
        kept, weights = np.arange(rows), np.ones(rows)
        if self.kind != "continuous":
            shares = chances.mean(1)
            counts = np.round(rows * (np.ones(len(shares)) / len(shares) if balanced else shares)).astype(int)
            kept = np.sort(np.concatenate([np.flatnonzero(y == level)[:n] for level, n in enumerate(counts)]))
            kept = rng.permutation(kept)
            weights = (shares / np.bincount(picked[kept]))[picked[kept]]
        y, recorded = y[kept], {}
        for index, column in enumerate(self.columns):
            rise, stretch = self._raised(y, index)
            hidden[index] = means[index][kept] + rise + stretch * (hidden[index] - means[index])[kept]
            recorded[column.name] = column.recorded(hidden[index])
        outcome = y.round(2) if self.kind == "continuous" else y.astype(int)
        return Sample(np.array(hidden), y, pl.DataFrame(recorded | {"y": outcome}), weights / weights.sum())

    def records(self) -> pl.DataFrame:
        """The table to fit on, in which three of the tests were not always ordered."""
        rng = np.random.default_rng([self.seed, 1])
        sample = self.sample(self.rows, rng)
        sign = self.columns[4].seen(sample.hidden[4])
        sick = expit(-0.8 + 2.8 * self._severity(sample.y))
        chances = {
            "always": {},
            "at random": {"t1": 0.7, "t2": 0.5, "t5": 0.6},
            "on a result": {"t1": expit(1.5 * sample.hidden[0]), "t2": 0.15 + 0.8 * sign, "t5": 0.8},
            "on the disease": {"t1": sick, "t2": sick, "t5": 0.8},
        }[self.ordering]
        return sample.table.with_columns(
            pl.when(pl.Series(rng.random(len(sign)) < chance)).then(name) for name, chance in chances.items()
        )

    def truth(self, sample: Sample, known: Bools) -> Floats:
        """(width, patients): each level's probability, or a quantity's mean, given just the known columns."""
        rng = np.random.default_rng(0)
        means, hidden = self._causes(rng, (1, PARTICLES))
        given, weights = sample.hidden[..., None], np.ones((len(sample.y), PARTICLES))
        for index in np.flatnonzero(known):
            if self.columns[index].effect:
                hidden[index] = given[index]
                weights *= self.columns[index].likelihood(
                    given[index], means[index], self.columns[index].noise
                )
        values, chances = self._outcomes(np.broadcast_arrays(*hidden))
        weights = weights * chances
        for index in np.flatnonzero(known):
            if not self.columns[index].effect:
                rise, stretch = self._raised(values, index)
                column = self.columns[index]
                weights *= column.likelihood(given[index], means[index] + rise, stretch * column.noise)
        weights /= weights.sum((0, 2), keepdims=True)
        if self.kind == "continuous":
            return (weights * values).sum((0, 2))[None]
        return weights.sum(-1)[int(self.kind == "binary") :]
