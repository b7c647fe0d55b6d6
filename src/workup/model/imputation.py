"""Filling a training set's gaps at random, given the rest of each row and its outcome.

A draw that ignored the outcome would dilute a test's effect by the share of patients who lack it. These values
are only ever trained on: a held-out patient is predicted from a distribution that has no outcome in it.
"""

import numpy as np

from workup.arrays import Floats, Ints
from workup.learners.problems import Layout, Problems
from workup.learners.regression import Regression
from workup.model.draws import even_normals
from workup.model.joint import Joint

CANDIDATES = 32


def draw_for_training(joint: Joint, x: Floats, at_means: Problems) -> Floats:
    """Each incomplete row takes one of several draws, with odds that are the likelihood of its outcome.

    That likelihood is a ridge regression's, so the draws lean on the outcome only as far as the data bear out.
    """
    kind, layout, rows = at_means.kind, at_means.layout, np.flatnonzero(np.isnan(x[0].sum(0)))
    regression, stack = Regression().fit(at_means).predictor, len(at_means)
    scores = np.concatenate(
        [
            regression.scores(drawn.reshape(*drawn.shape[:2], -1), kind).reshape(stack, -1, *drawn.shape[2:])
            for _, drawn in joint.completions(x[..., rows], layout, CANDIDATES)
        ],
        2,
    )

    def unexplained() -> Floats:
        """The loss that would be left if the gaps were known."""
        loss = np.vecdot(kind.loss(regression.scores(at_means.x, kind), at_means.y), at_means.weights)
        return (
            np.maximum(loss - np.vecdot(scores[:, 0].var(-1), at_means.weights[:, rows]) / 2, loss / 10)
            + 1e-300
        )

    losses = (
        kind.loss(np.moveaxis(scores, -1, 1), at_means.y[rows])
        / kind.dispersion(unexplained, at_means.weights.sum(-1))[:, None, None]
    )
    odds = np.exp(losses.min(1, keepdims=True) - losses).cumsum(1)
    luck = np.stack([np.random.default_rng(seed).random(x.shape[-1:]) for seed in at_means.seeds])[:, rows]
    chosen = np.zeros((stack, x.shape[-1]), np.intp)
    chosen[:, rows] = (odds < (luck * odds[:, -1])[:, None]).sum(1)

    def chance(member: Ints, row: Ints, lines: int) -> Floats:
        return even_normals(lines, CANDIDATES)[0].T[chosen[member, row], :, None]

    return joint.draw(x, layout, 1, chance)[..., 0]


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
