"""How much to trust each of several learners, from their held-out scores."""

from functools import partial

import numpy as np

from workup.arrays import Floats
from workup.learners.folds import Folds

FIRMNESS = 30.0
"""How hard the shares are held to their prior ones. Held-out scores of a few hundred patients are too noisy
to choose among good learners, but are enough to throw out a bad one."""
CALIBRATED = 50.0
"""The prior precision of the weights' sum, whose mean is 1."""


def blend_weights(each: Floats, centre: Floats, folds: Folds, prior: Floats) -> Floats:
    """(stack, members) weights, none negative, of least held-out loss plus a pull toward `prior`.

    `each` is (members, stack, scores, rows). `prior` is (stack, members) and sums to 1.
    """
    problems, kind, members = folds.problems, folds.problems.kind, len(each)
    each, weights = np.moveaxis(each - centre, 0, 1), prior.copy()
    pull = FIRMNESS / members * (np.eye(members) / np.maximum(prior, 1e-9)[:, None] - 1) + CALIBRATED
    rows = (folds.scored / problems.rows_per_patient[:, None])[:, None]
    flat = each.reshape(len(each), members, -1)
    for _ in range(4):
        scores = centre + np.einsum("sj,sjmn->smn", weights, each)
        first, second = kind.derivatives(scores, problems.y)
        noise = kind.dispersion(partial(folds.loss, scores), np.ones(len(each)))
        share = rows / np.maximum(noise, 1e-12 * problems.standard_y[2] ** 2)[:, None, None]
        gradient = np.matvec(flat, (first * share).reshape(len(each), -1)) + np.matvec(pull, weights - prior)
        hessian = (
            np.einsum("sjmn,smkn->sjkn", each, second * share[:, None]).reshape(flat.shape) @ flat.mT + pull
        )
        weights = _not_negative(weights, gradient, hessian)
    return weights


def calibrating_intercepts(scores: Floats, folds: Folds) -> Floats:
    """(stack, scores, 1): what makes the mean of held-out probabilities the observed shares.

    The mean of several log odds understates a small risk, so a blend finds too few cases of a rare disease.
    """
    kind, weights = folds.problems.kind, folds.scored + 1e-9
    shift, observed = (
        np.zeros((*scores.shape[:2], 1)),
        kind.link(kind.baseline(folds.problems.y, folds.problems.weights)),
    )
    for _ in range(3):
        mean = np.matvec(kind.predict(kind.tidy(scores + shift)), weights / weights.sum(-1, keepdims=True))
        shift += observed - kind.link(mean[..., None])
    # The cuts between grades keep their order only if all move alike.
    return shift.mean(1, keepdims=True) if kind.ordered else shift


def _not_negative(start: Floats, gradient: Floats, hessian: Floats) -> Floats:
    """The minimum of each quadratic over weights of 0 or more, by trying every choice of which are 0."""
    members = start.shape[1]
    free = (np.arange(2**members)[:, None] >> np.arange(members) & 1).astype(bool)
    target = np.matvec(hessian, start) - gradient
    systems = np.where(free[:, :, None] & free[:, None, :], hessian[:, None], np.eye(members))
    tried = np.linalg.solve(systems, (target[:, None] * free)[..., None])[..., 0]
    gain = np.where((tried >= 0).all(-1), np.vecdot(tried, target[:, None]), -np.inf)
    return tried[np.arange(len(start)), gain.argmax(-1)]
