"""What each predictor does to the prediction, whatever the model."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from workup.arrays import Floats
from workup.audit.samples import sample_rows, sorted_sample
from workup.model.model import Model
from workup.stats.rounding import shared_range, shown_range
from workup.study.cohort import Cohort

MOST_EFFECTS = 16
_PATIENTS, _STEPS = 100, 15


@dataclass(frozen=True)
class Effect:
    """Partial dependence: the mean prediction if every patient had this value and kept their others."""

    variable: str
    values: list[float]
    """Over the middle 95% of the patients; for levels, their indices."""
    predictions: list[list[float]]
    """(events, values): the risks, or the quantity."""


def effects(model: Model, cohort: Cohort, order: Sequence[str]) -> tuple[Effect, ...]:
    encoding, kind, joint, found = model.encoding, model.kind, model.joint, []
    patients = joint.typical(encoding.encode(cohort.values[:, sample_rows(len(cohort.y), _PATIENTS)])[None])[
        0
    ]
    place = {variable.name: index for index, variable in enumerate(model.variables)}
    for name in order[:MOST_EFFECTS]:
        index, seen = place[name], sorted_sample(cohort.values[place[name]])
        if not seen.size:
            continue
        grid = np.unique(seen) if model.variables[index].levels else _grid(seen)
        own, x = encoding.layout.variable == index, np.repeat(patients[:, None], len(grid), 1)
        x[own] = encoding.encode(np.tile(grid, (len(place), 1)))[own, :, None]
        predictions = kind.events(model.fitted.predict_each(x[None], kind)[0].mean(-1))
        found.append(Effect(name, grid.tolist(), predictions.tolist()))
    return tuple(found)


def _grid(ascending: Floats) -> Floats:
    """It stops short of values that only a few patients reach, which would be their own."""
    inner = np.clip(ascending, *shared_range(ascending))
    if inner[0] == inner[-1]:
        return np.unique(shown_range(ascending))
    if len(distinct := np.unique(inner)) <= _STEPS:
        return distinct
    low, high = np.quantile(inner, [0.025, 0.975])
    return np.linspace(low, high, _STEPS) if low < high else np.linspace(inner[0], inner[-1], _STEPS)
