"""Watching networks train: when to stop, and their curves."""

from collections import deque
from collections.abc import Iterator

import numpy as np

from workup.arrays import Floats
from workup.learners.network.objective import Objective


def watch(
    epochs: Iterator[Floats], objective: Objective, held: Floats | None, patience: int | None, curves: bool
) -> tuple[Floats, dict[str, Floats]]:
    """Run the epochs, and give the parameters to keep, with (stack, epochs) curves if asked.

    With `patience`, a problem keeps the epoch at which its networks' held-out loss was least. They share one
    epoch, since an epoch for each would be fitted to its own few held-out rows.
    """
    if held is None or not (patience or curves):
        return deque(epochs, 1)[0], {}
    kind, stack = objective.architecture.kind, len(held)
    sides = {"training": objective.shares, "validation": held}
    history: dict[str, list[Floats]] = {}
    least, waited, kept = np.full(stack, np.inf), np.zeros(stack, int), np.zeros(stack)
    best = np.full((*held.shape[:2], objective.architecture.size), np.nan, np.float32)
    for epoch, parameters in enumerate(epochs, 1):
        scores = objective.architecture.forward(parameters, objective.x)[0]
        measures = {"loss": kind.loss(scores, objective.y)}
        loss = np.vecdot(measures["loss"], held).sum(-1)
        # Where too few patients leave none held out, every epoch is the best so far.
        better = (
            ((loss < least * (1 - 1e-4)) | (loss == 0)) & (waited < patience)
            if patience
            else np.ones(stack, bool)
        )
        least[better], best[better], kept[better] = loss[better], parameters[better], epoch
        waited = np.where(better, 0, waited + 1)
        if curves:
            if kind.n_levels:
                measures["accuracy"] = (kind.call(kind.predict(scores)) == objective.y).astype(np.float32)
            for side, weights in sides.items():
                for name, values in measures.items():
                    mean = np.vecdot(values, weights).sum(-1) / np.maximum(weights.sum((1, 2)), 1e-30)
                    history.setdefault(f"{side}_{name}", []).append(mean)
        if patience and waited.min() >= patience:
            break
    return best, {name: np.stack(values, -1) for name, values in history.items()} | {
        "epoch": kept
    } if curves else {}
