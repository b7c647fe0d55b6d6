"""The forms that a fitted model can take. Each is plain arrays, with `predict(x, kind)`."""

from typing import TypeAlias

from workup.learners.linear import Linear

Predictor: TypeAlias = Linear
