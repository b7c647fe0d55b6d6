"""Ordering one test at a time, for as long as another is worth doing."""

import numpy as np

from workup.arrays import Floats, Ints
from workup.evidence.resampling import Splits
from workup.model.next_tests import Adviser
from workup.model.procedure import ModelStack, Procedure
from workup.model.use import Use


def follow_advice(adviser: Adviser, values: Floats) -> tuple[Floats, Floats]:
    """The (width, patients) predictions at which patients' testing stops, and what each has cost.

    A test whose result the data lack is paid for and tells nothing.
    """
    use, count = adviser.use, values.shape[1]
    done = np.repeat([[test.pinned] for test in use.tests], count, 1)
    predictions, going = np.empty((len(adviser.kind.targets(np.zeros(1))), count)), np.arange(count)
    while going.size:
        known = np.where(adviser.gives.T @ done[:, going], values[:, going], np.nan)
        found = adviser.appraise(known, done[:, going])
        more = found.worth_doing.sum(0) > 0
        predictions[:, going], going = found.prediction, going[more]
        done[found.merit.argmax(0)[more], going] = True
    return predictions, np.array([use.price(np.array(use.tests)[own]) for own in done.T])


def strategy_block(
    procedure: Procedure, splits: Splits, use: Use, block: slice
) -> list[tuple[int, Ints, Floats, Floats]]:
    """For each resample: its number, and its held-out rows with their predictions and costs."""
    answers: list[tuple[int, Ints, Floats, Floats]] = []
    for number, weights, seed in zip(*splits.draw(procedure, block), strict=True):
        joint, problems = procedure.pose(weights[None], seed[None], final=True)
        fit = procedure.learner.fit(problems, final=True)
        adviser = Adviser(
            ModelStack(joint, fit.predictor, procedure.shift(weights[None])),
            procedure.encoding,
            procedure.kind,
            use,
        )
        held = np.flatnonzero(weights == 0)
        for some in adviser.blocks(len(held) * (not fit.failed[0])):
            answers.append(
                (int(number), held[some], *follow_advice(adviser, procedure.cohort.values[:, held[some]]))
            )
    return answers
