"""A network that tells the outcome's levels apart from any set of known columns.

Beside a strong test, a curved or interacting effect of the history hardly matters, so a full model learns little of
it, and a linear discriminant none. Once that test is not known, such effects are most of what is left. This network
starts as the discriminant of the known columns, and learns what that misses from completed rows in which variables are
hidden at random. Which ones are hidden has nothing to do with the patient, so missingness is no predictor.

Its constants were chosen on the development cohorts of `benchmarks/hospitals.py` and on handwritten digits.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, count, islice

import numpy as np

from workup.arrays import Bools, Floats, Ints, Stored
from workup.features.layout import Layout
from workup.learners.design import Design
from workup.learners.folds import FOLDS, Folds
from workup.learners.network.backpropagation import Architecture, Dropout, Trace
from workup.learners.network.objective import Objective
from workup.learners.network.trainers import adam_steps
from workup.learners.problems import Problems
from workup.missing.imputation import Imputer, sample_strata
from workup.missing.joint import Joint
from workup.stats.kinds import Binary, Categorical, Kind
from workup.stats.logistic import SMALLEST_RISK

MOST_COLUMNS, FEWEST_PATIENTS, _MOST_ROWS = 128, 100, 20_000
_HIDDEN = (64, 64)
_PATTERNS, _BATCH, _HELD_OUT = 384, 256, 2_048
_RATE, _PENALTY = 0.01, 0.3
_CHECK_EVERY, _MOST_CHECKS, _PATIENCE = 50, 40, 4
_FAR = 4.0
"""The discriminant's log likelihood ratios grow only logarithmically beyond this, as with heavy tails."""
_START = 0.5
"""The multiple of the discriminant's scores from which training starts: it is often too sure."""
_CALIBRATION_STEPS, _OFFSET_RIDGE = 4, 0.02


@dataclass(frozen=True)
class MaskedNetworks:
    parameters: Stored
    """(stack, networks, parameters). The networks' probabilities are averaged."""
    offsets: Stored
    """(stack, strata, columns + 1): see `_calibrating_offsets`."""

    def log_ratios(self, z: Floats, known: Bools, linear: Floats) -> Floats:
        """(networks, stack, rows, strata), from (stack, columns, rows) and the discriminant's own log ratios."""
        network = _Residual(z.shape[1], linear.shape[-1])
        scores = network.forward(self.parameters.astype(float), network.inputs(z, known, linear))[0]
        ratios = np.maximum(network.kind.of_every_level(network.kind.predict(scores)), SMALLEST_RISK)
        offsets = self.offsets[..., :-1] @ known + self.offsets[..., -1:]
        return (np.log(ratios) + offsets[:, None]).transpose(1, 0, 3, 2)


@dataclass(frozen=True)
class _Residual:
    """Scores are a multiple of the discriminant's, plus a network's output, plus those of the strata's shares."""

    columns: int
    strata: int
    prior: Floats | float = 0.0

    @cached_property
    def kind(self) -> Kind:
        return Binary(2) if self.strata == 2 else Categorical(self.strata)

    @cached_property
    def network(self) -> Architecture:
        return Architecture(self.kind.n_scores + 2 * self.columns, _HIDDEN, "relu", self.kind)

    @property
    def size(self) -> int:
        return 1 + self.network.size

    def inputs(self, z: Floats, known: Bools, linear: Floats) -> Floats:
        """(stack, inputs, rows): the discriminant's scores, the known values, which those are, and ones."""
        scores = self.kind.from_logits(-_FAR * np.log1p((linear.max(-1, keepdims=True) - linear) / _FAR).mT)
        return np.concatenate([scores / 3, z * known, known - 0.5, np.ones_like(z[:, :1])], 1, dtype=z.dtype)

    def initial(self, rng: np.random.Generator, networks: int) -> Floats:
        """(networks, 1, parameters) that give the discriminant."""
        parameters = self.network.initial(rng, networks)
        self.network.parts(parameters)[0][-1][:] = 0
        return np.pad(parameters, ((0, 0), (1, 0)), constant_values=1)[:, None]

    def forward(self, parameters: Floats, x: Floats, dropout: Dropout | None = None) -> tuple[Floats, Trace]:
        scores, trace = self.network.forward(parameters[..., 1:], x)
        return scores + parameters[..., :1, None] * (3 * x[:, None, : self.kind.n_scores]) + self.prior, trace

    def backward(self, parameters: Floats, x: Floats, trace: Trace, by_score: Floats) -> Floats:
        by_multiple = 3 * (by_score * x[:, None, : self.kind.n_scores]).sum((2, 3))[..., None]
        return np.concatenate(
            [by_multiple, self.network.backward(parameters[..., 1:], x, trace, by_score)], -1
        )


def can_mask(problems: Problems) -> bool:
    """A quantity has no strata. With too few patients nothing is gained, and with too many columns it is slow."""
    patients = int(problems.patients.max()) + 1
    variables, columns = len(np.unique(problems.layout.variable)), problems.x.shape[1]
    return (
        problems.kind.n_levels > 1
        and patients >= FEWEST_PATIENTS
        and variables > 1
        and columns <= MOST_COLUMNS
    )


def fit_masked(problems: Problems, joint: Joint, networks: int) -> tuple[MaskedNetworks, Floats]:
    """For completed problems and their joint distributions. Each network leaves out a fold of the patients.

    Also gives the (stack,) share of the discriminant's held-out loss that the networks save.
    """
    z, folds, fits = joint.standardised(problems.x), Folds.deal(problems), []
    for index, seed in enumerate(problems.seeds):
        rng = np.random.default_rng([seed, 2])
        rows = _MaskedRows.of(
            problems.take(slice(index, index + 1)), folds.fold[index], z[index], joint.related, rng
        )
        fits.append(_train(rows, networks, rng))
    parameters, offsets, gains = zip(*fits, strict=True)
    return MaskedNetworks(np.stack(parameters), np.stack(offsets)), np.array(gains)


@dataclass(frozen=True)
class _MaskedRows:
    """One problem's rows, any of which can be seen through any of a few hundred missing patterns."""

    y: Floats
    weights: Floats
    fold: Ints
    patients: float
    z: Floats
    """(rows, columns): standardised scores."""
    known: Bools
    """(patterns, columns)"""
    fold_z: Floats
    slopes: Floats
    intercepts: Floats
    """The (rows, columns) scores, (folds, patterns, columns, strata) slopes and (folds, patterns, strata) intercepts
    of discriminants that left out a row's fold. On its own rows, a discriminant would seem better than it is."""

    @classmethod
    def of(
        cls, problem: Problems, fold: Ints, z: Floats, related: Bools, rng: np.random.Generator
    ) -> "_MaskedRows":
        rows = np.flatnonzero(problem.weights[0])
        members = problem.y[rows, None] == np.arange(problem.kind.n_levels)
        rows = rows[sample_strata(members, _MOST_ROWS)]
        x, y, weights, fold = (
            problem.x[0][related][:, rows],
            problem.y[rows],
            problem.weights[0, rows],
            fold[rows],
        )
        layout, repeated = problem.layout.take(related), problem.rows_per_patient.repeat(FOLDS)
        training = weights * (fold != np.arange(FOLDS)[:, None])
        joint = Imputer.fit(x, y, problem.kind, layout, training, repeated).joint()
        strength = np.matvec(np.square(joint.strata.means), joint.strata.shares).mean(0)
        known = _patterns(layout, strength, rng)
        found = joint.conditional(np.tile(np.where(known.T, 0, np.nan), (FOLDS, 1, 1))).discriminant
        fold_z = joint.standardised(x[None])[fold, :, np.arange(len(rows))]
        z, fold_z, slopes, intercepts = (
            np.ascontiguousarray(one, np.float32)
            for one in (z.T[rows], fold_z, found.slopes.swapaxes(1, 2), found.intercepts)
        )
        return cls(y, weights, fold, weights.sum() / repeated[0], z, known, fold_z, slopes, intercepts)

    def batches(
        self, network: _Residual, among: Bools, size: int, number: int, rng: np.random.Generator
    ) -> Iterator[Objective]:
        """`number` batches for each network, from its own of the (networks, rows).

        Rare levels are drawn more often, and weighted down to match.
        """
        boost = (np.bincount(self.y.astype(np.intp), self.weights) ** -0.5)[self.y.astype(np.intp)]
        odds = among * self.weights * boost
        rows = np.stack([rng.choice(len(boost), size * number, p=own / own.sum()) for own in odds])
        patterns, fold = rng.integers(len(self.known), size=rows.shape), self.fold[rows]
        linear = np.vecmat(self.fold_z[rows], self.slopes[fold, patterns]) + self.intercepts[fold, patterns]
        x = network.inputs(self.z[rows].mT, self.known[patterns].mT, linear)
        shares = (1 / boost[rows] / (1 / boost[rows]).sum(-1, keepdims=True)).astype(np.float32)
        decay = np.append(0, network.network.penalised * _PENALTY / self.patients).astype(np.float32)
        whole = Objective(network, x, self.y[rows][:, None].astype(np.float32), shares[:, None], decay)
        return (whole.rows(slice(start, start + size), number) for start in range(0, size * number, size))


def _patterns(layout: Layout, strength: Floats, rng: np.random.Generator) -> Bools:
    """(patterns, columns): which are known. The stronger a variable, the more often it is hidden."""
    from scipy.special import ndtri

    variable = np.unique(layout.variable, return_inverse=True)[1]
    variables = variable.max() + 1
    rank = ndtri((np.argsort(np.argsort(np.bincount(variable, strength))) + 0.5) / variables)
    leaning = rng.random((_PATTERNS, 1))
    keys = leaning * rank + np.sqrt(1 - leaning**2) * rng.standard_normal((_PATTERNS, variables))
    hidden = 1 + (rng.random((_PATTERNS, 1)) * variables).astype(np.intp)
    return (np.argsort(np.argsort(-keys)) >= hidden)[:, variable]


def _train(rows: _MaskedRows, networks: int, rng: np.random.Generator) -> tuple[Floats, Floats, float]:
    """The parameters of least held-out loss, their offsets, and the share of the discriminant's loss that is saved."""
    counts = np.bincount(rows.y.astype(np.intp), rows.weights)
    network = _Residual(rows.z.shape[1], len(counts))
    network = replace(network, prior=network.kind.from_logits(np.log(counts)[:, None]).astype(np.float32))
    held = rows.fold == np.arange(networks)[:, None]
    discriminant = network.initial(rng, networks)
    if not held.any(-1).all():
        return discriminant[:, 0], np.zeros((len(counts), network.columns + 1)), 0.0
    check = next(rows.batches(network, held, _HELD_OUT, 1, rng))
    first = _loss(check, discriminant)
    best, least, waited = discriminant, np.inf, 0
    for parameters in islice(_running_means(rows, network, ~held, discriminant, rng), _MOST_CHECKS):
        waited += 1
        if (loss := _loss(check, parameters)) < least * (1 - 1e-3):
            best, least, waited = parameters.copy(), loss, 0
        # A network that is behind the discriminant, and has stopped gaining on it, seldom recovers.
        if waited >= (_PATIENCE if least < first else 2):
            break
    if least >= first:
        best, least = discriminant, first
    held_out = next(rows.batches(network, held, 2 * _HELD_OUT, 1, rng))
    offsets = _calibrating_offsets(best, held_out, counts / counts.sum(), network.columns)
    return best[:, 0], offsets, 1 - least / first


def _loss(batch: Objective, parameters: Floats) -> float:
    return max(float(np.vecdot(batch.losses(parameters), batch.shares).sum()), 1e-12)


def _running_means(
    rows: _MaskedRows, network: _Residual, training: Bools, start: Floats, rng: np.random.Generator
) -> Iterator[Floats]:
    """After every `_CHECK_EVERY` of Adam's steps, the mean of the recent ones, which is steadier than the last."""
    batches = chain.from_iterable(rows.batches(network, training, _BATCH, _CHECK_EVERY, rng) for _ in count())
    mean, start = start.copy(), start.copy()
    start[..., 0] = _START
    for step, parameters in enumerate(adam_steps(batches, start, _RATE), 1):
        mean += max(2 / (step + 1), 0.015) * (parameters - mean)
        if step % _CHECK_EVERY == 0:
            yield mean


def _calibrating_offsets(parameters: Floats, held_out: Objective, shares: Floats, columns: int) -> Floats:
    """(strata, columns + 1): logits to add for each known column, and for all rows, found by damped Newton steps.

    They make the mean held-out probabilities the levels' shares, among the rows that have any given column. A network
    that is stopped early, and has learned some of a rare disease's cases by heart, finds too few in others.
    """
    kind, weights = held_out.architecture.kind, held_out.shares.ravel() / len(parameters)
    scores = held_out.architecture.forward(parameters, held_out.x)[0][:, 0]
    start = np.hstack([*kind.of_every_level(kind.predict(scores.astype(float)))]) + SMALLEST_RISK
    terms = np.hstack([*held_out.x[:, -columns - 1 :]]).astype(float)
    terms[:-1] += 0.5
    offsets = np.zeros((len(shares), len(terms)))
    ridge = np.diag([_OFFSET_RIDGE] * columns + [1e-6]) * (shares * (1 - shares))[:, None, None]
    for _ in range(_CALIBRATION_STEPS):
        chances = start * np.exp(offsets @ terms)
        chances /= chances.sum(0)
        gradient = (shares[:, None] - chances) * weights @ terms.T - np.matvec(ridge, offsets)
        hessian = Design(terms[None]).gram((chances * (1 - chances) * weights)[:, None])[:, 0] + ridge
        offsets += np.clip(np.linalg.solve(hessian, gradient[..., None])[..., 0], -1, 1) / 2
    return offsets
