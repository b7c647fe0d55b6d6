"""Ordering one test at a time, for as long as another is worth doing."""

import numpy as np

from workup.arrays import Bools, Floats, Ints
from workup.audit.samples import sample_rows
from workup.evidence.panels.search import at_once
from workup.evidence.resampling import Splits
from workup.model.next_tests import Adviser
from workup.model.procedure import Procedure
from workup.model.use import Use


def followed_rows(procedure: Procedure, use: Use) -> Bools:
    """All of them, or a sample where rows x tests are many: each step weighs every test for every patient."""
    followed = np.zeros(len(procedure.cohort.y), bool)
    followed[sample_rows(len(followed), max(50_000 // len(use.tests), 200))] = True
    return followed


def follow_advice(adviser: Adviser, values: Floats) -> tuple[Floats, Floats]:
    """The (width, patients) predictions at which patients' testing stops, and what each has cost.

    A test whose result the data lack is paid for and tells nothing.
    """
    use, count = adviser.use, values.shape[1]
    pinned = np.array([[test.pinned] for test in use.tests])
    done = pinned.repeat(count, 1)
    predictions, going = np.empty((adviser.kind.width, count)), np.arange(count)
    while going.size:
        known = np.where(adviser.gives.T @ done[:, going], values[:, going], np.nan)
        found = adviser.appraise(known, done[:, going])
        more = found.worth_doing.sum(0) > 0
        predictions[:, going], going = found.prediction, going[more]
        rank = np.argsort(np.argsort(-found.merit[:, more], 0, kind="stable"), 0)
        done[:, going] |= found.worth_doing[:, more] & (rank < at_once(done[:, going].sum(0) - pinned.sum()))
    return predictions, np.array([use.price(np.array(use.tests)[own]) for own in done.T])


def strategy_block(
    procedure: Procedure, splits: Splits, use: Use, block: slice
) -> list[tuple[int, Ints, Floats, Floats]]:
    """For each resample: its number, and its held-out rows with their predictions and costs."""
    answers: list[tuple[int, Ints, Floats, Floats]] = []
    for number, weights, seed in zip(*splits.draw(procedure, block), strict=True):
        joint, problems = procedure.pose(weights[None], seed[None], final=True)
        fit = procedure.learner.fit(problems, final=True)
        models = procedure.assemble(joint, problems, fit, final=True)
        adviser = Adviser(models, procedure.encoding, procedure.kind, use)
        held = np.flatnonzero((weights == 0) & followed_rows(procedure, use))
        for some in adviser.blocks(len(held) * (not fit.failed[0])):
            answers.append(
                (int(number), held[some], *follow_advice(adviser, procedure.cohort.values[:, held[some]]))
            )
    return answers
