"""What a stack of networks is trained to minimise."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from workup.arrays import Floats, Ints
from workup.learners.network.backpropagation import Dropout
from workup.stats.kinds import Kind


class Differentiable(Protocol):
    """A stack of networks whose last parameters are the intercepts of the scores."""

    @property
    def kind(self) -> Kind: ...
    @property
    def size(self) -> int: ...
    def forward(
        self, parameters: Floats, x: Floats, dropout: Dropout | None = None
    ) -> tuple[Floats, Any]: ...
    def backward(self, parameters: Floats, x: Floats, trace: Any, by_score: Floats) -> Floats: ...


@dataclass(frozen=True)
class Objective:
    """For each network, (total loss + penalty x |weights|^2 / 2) / its training rows."""

    architecture: Differentiable
    x: Floats
    """(stack, columns + 1, rows), scaled."""
    y: Floats
    """(stack or 1, 1, rows); standardised if a quantity."""
    shares: Floats
    """(stack, networks, rows): each row's share of each network's training data."""
    decay: Floats
    """(stack, networks, parameters): the penalty for each training row."""

    def rows(self, rows: slice, scale: float) -> "Objective":
        """A batch, whose loss is multiplied by `scale` to stand for the whole."""
        x, y, shares = (np.ascontiguousarray(array[..., rows]) for array in (self.x, self.y, self.shares))
        return replace(self, x=x, y=y, shares=shares * scale)

    def one(self, problem: int, network: int) -> "Objective":
        """One network, in double precision."""
        own = np.s_[problem : problem + 1, network : network + 1]
        arrays = (
            self.x[own[0]],
            self.y[own[0]] if len(self.y) > 1 else self.y,
            self.shares[own],
            self.decay[own],
        )
        return Objective(self.architecture, *(array.astype(float) for array in arrays))

    def losses(self, parameters: Floats) -> Floats:
        """(stack, networks, rows)"""
        return self.architecture.kind.loss(self.architecture.forward(parameters, self.x)[0], self.y)

    def value(self, parameters: Floats) -> Floats:
        return (
            np.vecdot(self.losses(parameters), self.shares)
            + np.vecdot(self.decay * parameters, parameters) / 2
        )

    def gradient(self, parameters: Floats, dropout: Dropout | None = None) -> Floats:
        scores, trace = self.architecture.forward(parameters, self.x, dropout)
        by_score = self.architecture.kind.gradient(scores, self.y) * self.shares[:, :, None]
        return self.architecture.backward(parameters, self.x, trace, by_score) + self.decay * parameters

    def row_gradients(self, parameters: Floats) -> Floats:
        """(rows, parameters): the derivative of each row's loss, for one network."""
        x, y = self.x.transpose(2, 1, 0), self.y.transpose(2, 1, 0)
        copies = np.broadcast_to(parameters, (len(x), 1, parameters.shape[-1]))
        scores, trace = self.architecture.forward(copies, x)
        return self.architecture.backward(copies, x, trace, self.architecture.kind.gradient(scores, y))[:, 0]


class RandomMasks:
    """Dropout masks cut from one long random array, at places that each problem's own seed decides.

    Drawing a random number for every unit of every row would take longer than training does.
    """

    _PLACES = 65_536

    def __init__(self, rate: float, seeds: Ints, longest: int) -> None:
        self.rate, self.longest = rate, longest
        self.rngs = [np.random.default_rng([seed, 1]) for seed in seeds]

    @cached_property
    def _pool(self) -> Floats:
        kept = np.random.default_rng(0).random(self._PLACES + self.longest, np.float32) >= self.rate
        return kept / np.float32(1 - self.rate)

    def __call__(self, shape: tuple[int, ...]) -> Floats:
        size = int(np.prod(shape[1:]))
        cuts = [self._pool[(start := int(rng.random() * self._PLACES)) : start + size] for rng in self.rngs]
        return (cuts[0] if len(cuts) == 1 else np.stack(cuts)).reshape(shape)
