"""How much a model leans on each variable, measured on rows that it was not fitted on."""

from dataclasses import dataclass

import numpy as np

from workup.arrays import BLOCK, Bools, Floats, Ints, blocks
from workup.model.procedure import Procedure
from workup.model.stack import ModelStack
from workup.stats.estimate import Z95


@dataclass(frozen=True)
class Shuffles:
    rows: Ints
    rises: Floats
    """(variables, rows): how much each row's loss rises when a variable takes another patient's value."""


@dataclass(frozen=True)
class Importance:
    """The rise in loss when a variable is shuffled, as a share of the loss with no information."""

    variable: str
    estimate: float
    low: float
    high: float


def shuffle_each(procedure: Procedure, models: ModelStack, held: Bools, seed: int) -> list[Shuffles]:
    """For each model of a stack, on its (stack, rows) held-out rows, or as many of them as time allows."""
    kind, variable, rng = procedure.kind, procedure.encoding.layout.variable, np.random.default_rng(seed)
    count, most = len(procedure.cohort.variables), int(held.sum(-1).max())
    affordable = int(np.clip(2e7 / (len(held) * count * len(variable)), 10, 1000))
    size, turns = min(most, affordable), int(np.clip(affordable // most, 1, 4))
    order = rng.permutation(held.shape[1])
    rows = order[np.argsort(~held[:, order], kind="stable")[:, :size]]
    x = procedure.typical(
        models, np.hstack([rows, rng.integers(held.shape[1], size=(len(held), size * turns))])
    )
    own, donors, y = np.tile(x[..., :size], turns), x[..., size:], np.tile(procedure.cohort.y[rows], turns)
    losses = []
    for some in blocks(count + 1, own.size, 16 * BLOCK):
        # The last "variable" is none at all, which gives the loss to compare with.
        swapped = (variable[:, None] == np.arange(count + 1)[some])[..., None]
        mixed = np.where(swapped, donors[:, :, None], own[:, :, None])
        scores = procedure.sample_scores(models, mixed.reshape(*own.shape[:2], -1))
        losses.append(
            kind.loss(scores, np.tile(y, swapped.shape[1])).reshape(len(held), -1, turns, size).mean(2)
        )
    loss = np.concatenate(losses, 1)
    real = np.take_along_axis(held, rows, 1)
    return [
        Shuffles(one[kept], (lost[:-1] - lost[-1])[:, kept])
        for one, lost, kept in zip(rows, loss, real, strict=True)
    ]


def importances(procedure: Procedure, shuffles: list[Shuffles], widening: float) -> tuple[Importance, ...]:
    """Most important first. Intervals treat patients as the units."""
    if not shuffles:
        return ()
    cohort, kind = procedure.cohort, procedure.kind
    patients = cohort.patients[np.concatenate([one.rows for one in shuffles])]
    null = max(kind.loss(kind.link(procedure.baseline), cohort.y).mean(), 1e-300)
    found = []
    for variable, rises in zip(
        cohort.variables, np.hstack([one.rises for one in shuffles]) / null, strict=True
    ):
        mean = float(rises.mean())
        half = Z95 * widening * float(np.linalg.norm(np.bincount(patients, rises - mean))) / len(rises)
        found.append(Importance(variable.name, mean, mean - half, mean + half))
    return tuple(sorted(found, key=lambda one: -one.estimate))
