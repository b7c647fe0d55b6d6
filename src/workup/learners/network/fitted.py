"""Trained networks."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from workup.arrays import BLOCK, Floats, Stored, blocks
from workup.learners.network.activations import ActivationName
from workup.learners.network.backpropagation import Architecture
from workup.stats.kinds import Kind


@dataclass(frozen=True)
class Networks:
    """For each problem, several networks whose scores are averaged."""

    centre: Stored
    scale: Stored
    """Each (stack, columns)."""
    hidden: tuple[int, ...]
    activation: ActivationName
    parameters: Stored
    """(stack, networks, parameters)"""
    origin: Stored
    unit: Stored
    """Each (stack,): a score is origin + unit x the output."""
    form: Literal["networks"] = "networks"

    def each(self, x: Floats, kind: Kind) -> Floats:
        """(stack, networks, scores, rows)"""
        architecture = Architecture(x.shape[1], self.hidden, self.activation, kind)
        stack, networks, _ = self.parameters.shape
        outputs = np.empty((stack, networks, kind.n_scores, x.shape[-1]))
        # Double precision, so that rounding does not depend on which other patients are in the batch.
        parameters = self.parameters.astype(float)
        for rows in blocks(x.shape[-1], stack * networks * max(self.hidden), 2 * BLOCK):
            outputs[..., rows] = architecture.forward(
                parameters, scaled(x[..., rows], self.centre, self.scale)
            )[0]
        return self.origin[:, None, None, None] + self.unit[:, None, None, None] * outputs

    def scores(self, x: Floats, kind: Kind) -> Floats:
        return self.each(x, kind).mean(1)


def scaled(x: Floats, centre: Floats, scale: Floats) -> Floats:
    """The scaled columns, and a row of ones."""
    z = np.ones((len(centre), x.shape[1] + 1, x.shape[2]))
    np.divide(x - centre[..., None], scale[..., None], out=z[:, :-1])
    return z
