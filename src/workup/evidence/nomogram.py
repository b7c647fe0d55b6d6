"""A regression as rulers: what each value of each predictor adds to the score."""

from dataclasses import dataclass

import numpy as np

from workup.arrays import Floats
from workup.model.model import Model
from workup.study.variables import Variable


@dataclass(frozen=True)
class Ruler:
    variable: Variable
    values: Floats
    """Over the range that was seen; for levels, their indices."""
    points: Floats


@dataclass(frozen=True)
class Nomogram:
    rulers: tuple[Ruler, ...]
    per_point: float
    origins: Floats
    """(scores,): the scores of a patient with no points."""


def nomogram(model: Model) -> Nomogram:
    """For a model whose predictors add up in one score. The longest ruler has 100 points."""
    grids = [
        np.arange(float(len(variable.levels))) if variable.seen is None else np.linspace(*variable.seen, 201)
        for variable in model.variables
    ]
    base = np.array([[grid[0]] for grid in grids])

    def scores(values: Floats) -> Floats:
        return model.fitted.scores(model.encoding.encode(values)[None], model.kind)[0]

    origins, added = scores(base)[:, 0], []
    for index, grid in enumerate(grids):
        values = base.repeat(len(grid), 1)
        values[index] = grid
        added.append(scores(values)[0] - origins[0])
    per_point = max(float(np.ptp(one)) for one in added) / 100 or 1.0
    rulers = map(Ruler, model.variables, grids, ((one - one.min()) / per_point for one in added))
    return Nomogram(tuple(rulers), per_point, origins + sum(one.min() for one in added))
