"""A stack of networks of one shape: outputs, and derivatives by every weight.

Weights are one (stack, networks, parameters) array. The networks of a problem share its scaled columns,
which are (stack, columns + 1, rows) and end in a row of ones, so the first layer is one product for them all.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from workup.arrays import Bools, Floats
from workup.learners.network.activations import ACTIVATIONS, ActivationName
from workup.stats.kinds import Kind

Trace = list[tuple[Floats, Floats, Floats, Floats | None]]
"""Each hidden layer's input, output, output after dropout, and dropout mask."""

Dropout = Callable[[tuple[int, ...]], Floats]
"""Gives an array of a shape, 0 where a unit is dropped and 1 / (share kept) elsewhere."""


@dataclass(frozen=True)
class Architecture:
    columns: int
    hidden: tuple[int, ...]
    activation: ActivationName
    kind: Kind

    @cached_property
    def _shapes(self) -> list[tuple[int, int]]:
        """Each layer's weights, then each later layer's biases. The first layer's are its last column."""
        sizes = [self.columns + 1, *self.hidden, self.kind.n_slopes]
        biases = [*self.hidden[1:], self.kind.n_scores]
        return [(out, into) for into, out in pairwise(sizes)] + [(size, 1) for size in biases]

    @cached_property
    def _ends(self) -> list[int]:
        return np.cumsum([0, *(out * into for out, into in self._shapes)]).tolist()

    @property
    def size(self) -> int:
        return self._ends[-1]

    def parts(self, parameters: Floats) -> tuple[list[Floats], list[Floats]]:
        """Views of the weights and of the biases, each (..., units out, units in)."""
        views = [
            parameters[..., start:stop].reshape(*parameters.shape[:-1], *shape)
            for (start, stop), shape in zip(pairwise(self._ends), self._shapes, strict=True)
        ]
        return views[: len(self.hidden) + 1], views[len(self.hidden) + 1 :]

    @cached_property
    def penalised(self) -> Bools:
        """Which parameters are weights, and not biases."""
        mask = np.zeros(self.size, bool)
        weights, _ = self.parts(mask)
        for layer in weights:
            layer[:] = True
        weights[0][:, -1] = False
        return mask

    def initial(self, rng: np.random.Generator, networks: int) -> Floats:
        """Random weights of Glorot's size; small in the last layer, to start near the null model."""
        parameters = np.zeros((networks, self.size), np.float32)
        weights, _ = self.parts(parameters)
        for layer in weights:
            layer[:] = rng.standard_normal(layer.shape) * np.sqrt(2 / sum(layer.shape[1:]))
        weights[-1] *= 0.3
        return parameters

    def forward(self, parameters: Floats, x: Floats, dropout: Dropout | None = None) -> tuple[Floats, Trace]:
        """The (stack, networks, scores, rows) scores, and what the way back needs."""
        weights, biases = self.parts(parameters)
        stack, networks, units, _ = weights[0].shape
        z = (weights[0].reshape(stack, networks * units, -1) @ x).reshape(stack, networks, units, -1)
        trace: Trace = []
        for layer, bias in zip(weights[1:], biases, strict=True):
            output = ACTIVATIONS[self.activation].apply(z)
            mask = dropout(z.shape) if dropout else None
            signal = output if mask is None else output * mask
            trace.append((z, output, signal, mask))
            z = layer @ signal + bias
        return z, trace

    def backward(
        self,
        parameters: Floats,
        x: Floats,
        trace: Trace,
        by_score: Floats,
    ) -> Floats:
        """The derivative by the parameters of the rows' sum, from each row's derivative by its scores."""
        weights, _ = self.parts(parameters)
        gradient = np.empty((*by_score.shape[:2], self.size), parameters.dtype)
        by_weights, by_biases = self.parts(gradient)
        by_biases[-1][..., 0] = by_score.sum(-1)
        delta = self.kind.per_slope(by_score, 2)
        for layer in range(len(self.hidden), 0, -1):
            z, output, signal, mask = trace[layer - 1]
            by_weights[layer][:] = delta @ signal.mT
            # With one unit above, the product is an outer one, which broadcasting does faster.
            delta = weights[layer].mT * delta if delta.shape[2] == 1 else weights[layer].mT @ delta
            delta *= ACTIVATIONS[self.activation].slope(z, output)
            if mask is not None:
                delta *= mask
            if layer > 1:
                by_biases[layer - 2][..., 0] = delta.sum(-1)
        by_weights[0][:] = (delta.reshape(len(delta), -1, delta.shape[-1]) @ x.mT).reshape(
            by_weights[0].shape
        )
        return gradient
