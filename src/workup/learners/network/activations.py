"""What a hidden unit does with its input."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from workup.arrays import Bools, Floats
from workup.stats.logistic import expit

ActivationName: TypeAlias = Literal[
    "logistic", "bipolar_sigmoid", "tanh", "relu", "linear", "saturating", "symmetric_saturating", "gaussian"
]


@dataclass(frozen=True)
class Activation:
    apply: Callable[[Floats], Floats]
    slope: Callable[[Floats, Floats], Floats | Bools | float]
    """The derivative, given the input and the output."""


ACTIVATIONS: dict[ActivationName, Activation] = {
    "logistic": Activation(expit, lambda _, a: a * (1 - a)),
    "bipolar_sigmoid": Activation(lambda z: np.tanh(z / 2), lambda _, a: (1 - a * a) / 2),
    "tanh": Activation(np.tanh, lambda _, a: 1 - a * a),
    # Against an array, NumPy's maximum is several times as fast as against a number.
    "relu": Activation(lambda z: np.maximum(z, np.zeros(z.shape[-2:], z.dtype)), lambda z, _: z > 0),
    "linear": Activation(lambda z: z, lambda *_: 1.0),
    "saturating": Activation(lambda z: np.clip(z, 0, 1), lambda z, a: z == a),
    "symmetric_saturating": Activation(lambda z: np.clip(z, -1, 1), lambda z, a: z == a),
    "gaussian": Activation(lambda z: np.exp(-np.minimum(z * z, 50)), lambda z, a: -2 * z * a),
}
