"""The form of a masked network."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from workup.arrays import Bools, Floats, Stored
from workup.learners.network.backpropagation import Architecture, Dropout, Trace
from workup.stats.kinds import Binary, Categorical, Kind
from workup.stats.logistic import SMALLEST_RISK

_HIDDEN = (64, 64)
_FAR = 4.0
"""The discriminant's log likelihood ratios grow only logarithmically beyond this, as with heavy tails."""


@dataclass(frozen=True)
class MaskedNetworks:
    parameters: Stored
    """(stack, networks, parameters). The networks' probabilities are averaged."""
    offsets: Stored
    """(stack, strata, columns + 1): see `_calibrating_offsets`."""

    def log_ratios(self, z: Floats, known: Bools, linear: Floats) -> Floats:
        """(networks, stack, rows, strata), from (stack, columns, rows) and the discriminant's own log ratios."""
        network = Residual(z.shape[1], linear.shape[-1])
        scores = network.forward(self.parameters.astype(float), network.inputs(z, known, linear))[0]
        ratios = np.maximum(network.kind.of_every_level(network.kind.predict(scores)), SMALLEST_RISK)
        offsets = self.offsets[..., :-1] @ known + self.offsets[..., -1:]
        return (np.log(ratios) + offsets[:, None]).transpose(1, 0, 3, 2)


@dataclass(frozen=True)
class Residual:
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
