"""A network of logistic units in which a unit may read the inputs and every earlier layer."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from workup.arrays import BLOCK, Floats, Stored, blocks
from workup.learners.informed.cuts import Cuts
from workup.learners.knowledge import Knowledge
from workup.stats.kinds import Kind
from workup.stats.logistic import expit


def activations(weights: Floats, layers: tuple[int, ...], x: Floats) -> Floats:
    """(stack, networks, units + outputs, rows), for weights (stack, networks, units + outputs, inputs + units)."""
    stack, networks, nodes, _ = weights.shape
    inputs = x.shape[1]
    values = (weights[..., :inputs].reshape(stack, networks * nodes, inputs) @ x).reshape(
        stack, networks, nodes, -1
    )
    for start, stop in zip((0, *layers), (*layers, nodes), strict=True):
        own = values[:, :, start:stop]
        if start:
            own += weights[:, :, start:stop, inputs : inputs + start] @ values[:, :, :start]
        if stop < nodes:
            own[:] = expit(own)
    return values


@dataclass(frozen=True)
class Anchored:
    """Weights are anchor + freedom x parameter, so that decaying the parameters is decaying toward the rules.

    The last parameters are the scores' intercepts.
    """

    anchor: Floats
    freedom: Floats
    """Each (stack, networks, units + outputs, inputs + units). A link that does not exist has no freedom."""
    layers: tuple[int, ...]
    kind: Kind

    @property
    def size(self) -> int:
        return self.anchor[0, 0].size + self.kind.n_scores

    def weights(self, parameters: Floats) -> Floats:
        return self.anchor + self.freedom * parameters[..., : -self.kind.n_scores].reshape(self.anchor.shape)

    def forward(self, parameters: Floats, x: Floats, dropout: Any = None) -> tuple[Floats, Any]:
        weights = self.weights(parameters)
        values = activations(weights, self.layers, x)
        return values[:, :, self.layers[-1] :] + parameters[..., -self.kind.n_scores :, None], (
            weights,
            values,
        )

    def backward(self, parameters: Floats, x: Floats, trace: Any, by_score: Floats) -> Floats:
        (weights, values), inputs, units = trace, x.shape[1], self.layers[-1]
        delta = np.empty_like(values)
        delta[:, :, units:] = self.kind.per_slope(by_score, 2)
        for start, stop in reversed(list(zip((0, *self.layers), self.layers, strict=False))):
            own = values[:, :, start:stop]
            delta[:, :, start:stop] = (
                weights[:, :, stop:, inputs + start : inputs + stop].mT @ delta[:, :, stop:] * own * (1 - own)
            )
        by_input = (delta.reshape(len(delta), -1, delta.shape[-1]) @ x.mT).reshape(*delta.shape[:3], inputs)
        by_weight = np.concatenate([by_input, delta @ values[:, :, :units].mT], -1) * self.freedom
        return np.concatenate([by_weight.reshape(*delta.shape[:2], -1), by_score.sum(-1)], -1)


@dataclass(frozen=True)
class RuleNetwork:
    knowledge: Knowledge
    cuts: Cuts
    centre: Stored
    scale: Stored
    """Each (stack, columns)."""
    layers: tuple[int, ...]
    weights: Stored
    """(stack, units + outputs, inputs + 1 + units)"""
    intercepts: Stored
    unit: Stored
    """(stack,): a score is its intercept + unit x the output."""
    form: Literal["kbann"] = "kbann"

    def inputs(self, x: Floats) -> Floats:
        """Every level's indicator and each scaled number, each comparison's log odds, and a row of ones."""
        knowledge, z = self.knowledge, (x - self.centre[..., None]) / self.scale[..., None]
        x, parts, column = np.broadcast_to(x, z.shape), [], 0
        for index, variable in enumerate(knowledge.variables):
            parts.append(
                knowledge.levels(x, index) if variable.levels else np.clip(z[:, column, None], -6, 6)
            )
            column += max(len(variable.levels) - 1, 1)
        return np.concatenate([*parts, self.cuts.log_odds(knowledge, x), np.ones_like(z[:, :1])], 1)

    def values(self, x: Floats) -> Floats:
        """(stack, units + outputs, rows)"""
        return activations(self.weights[:, None], self.layers, self.inputs(x))[:, 0]

    def scores(self, x: Floats, kind: Kind) -> Floats:
        outputs = np.empty((len(self.weights), kind.n_slopes, x.shape[-1]))
        for rows in blocks(x.shape[-1], len(self.weights) * self.weights.shape[-1], 8 * BLOCK):
            outputs[..., rows] = self.values(x[..., rows])[:, self.layers[-1] :]
        return self.intercepts[..., None] + self.unit[:, None, None] * outputs
