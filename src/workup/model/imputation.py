"""Filling a training set's gaps at random, given the rest of each row and its outcome.

A draw that ignored the outcome would dilute a test's effect by the share of patients who lack it. These values
are only ever trained on: a held-out patient is predicted from a distribution that has no outcome in it.
"""

from collections.abc import Iterator

import numpy as np

from workup.arrays import BLOCK, Floats, Ints, blocks
from workup.audit.samples import sample_rows
from workup.learners.problems import Layout, Problems
from workup.learners.regression import Regression
from workup.model.joint import Joint

CANDIDATES = 32


def draw_for_training(joint: Joint, x: Floats, at_means: Problems) -> Floats:
    """Each incomplete row takes one of several draws, with odds that are the likelihood of its outcome.

    That likelihood is a ridge regression's, so the draws lean on the outcome only as far as the data bear out.
    """
    kind, layout, stack = at_means.kind, at_means.layout, len(at_means)
    rows = np.flatnonzero(np.isnan(x[0].sum(0)) & at_means.weights.any(0))
    regression, filled = Regression().fit(at_means).predictor, at_means.x.copy()

    def candidates(own: Ints) -> Iterator[tuple[Ints, Floats, Floats]]:
        """A few rows at a time, with their draws and those draws' (stack, scores, rows, draws) scores."""
        for part in blocks(len(own), x.shape[1], 16 * BLOCK):
            for some, drawn in joint.completions(x[..., own[part]], layout, CANDIDATES):
                scores = regression.scores(drawn.reshape(*drawn.shape[:2], -1), kind)
                yield own[part][some], drawn, scores.reshape(stack, -1, *drawn.shape[2:])

    def unexplained() -> Floats:
        """The loss that would be left if the gaps were known."""
        loss = np.vecdot(kind.loss(regression.scores(at_means.x, kind), at_means.y), at_means.weights)
        sample = rows[sample_rows(len(rows))]
        spread = sum(
            np.vecdot(scores[:, 0].var(-1), at_means.weights[:, own]) for own, _, scores in candidates(sample)
        )
        return np.maximum(loss - spread * len(rows) / max(len(sample), 1) / 2, loss / 10) + 1e-300

    noise = kind.dispersion(unexplained, at_means.weights.sum(-1))[:, None, None]
    luck = np.stack([np.random.default_rng(seed).random(x.shape[-1:]) for seed in at_means.seeds])
    for own, drawn, scores in candidates(rows):
        losses = kind.loss(np.moveaxis(scores, -1, 1), at_means.y[own]) / noise
        odds = np.exp(losses.min(1, keepdims=True) - losses).cumsum(1)
        chosen = (odds < (luck[:, own] * odds[:, -1])[:, None]).sum(1)
        filled[..., own] = drawn[np.arange(stack)[:, None], :, np.arange(len(own)), chosen].mT
    return filled


def multiple_imputations(x: Floats, problems: Problems, weights: Floats, seeds: Ints) -> Floats:
    """(imputations, columns, rows), each from a joint distribution with the outcome, fitted to its own weights."""
    kind, own = problems.kind, problems.layout
    outcome = kind.per_slope(kind.events(kind.targets(problems.y))[-kind.n_scores :], 0)
    x, added = np.concatenate([x, outcome])[None], len(outcome)
    layout = Layout(
        np.append(own.variable, np.full(added, -2)), np.append(own.indicator, np.ones(added, bool))
    )
    normals = np.stack([np.random.default_rng(seed).standard_normal(x.shape[1:]) for seed in seeds])
    joint = Joint.fit(x, weights, layout, prior_rows=1, steps=60)
    drawn = joint.draw(x, layout, 1, lambda member, row, lines: normals[member, :lines, row, None])
    return drawn[:, :-added, :, 0]
