"""Plain gradient descent on a stack of regressions, as it is taught."""

import numpy as np

from workup.arrays import Floats
from workup.learners.likelihood import Likelihood


def gradient_descent(
    likelihood: Likelihood, ridge: Floats, learning_rate: float, iterations: int, start: Floats
) -> tuple[Floats, Floats]:
    """Take full-batch steps down the mean of loss + penalty, from the `start` coefficients.

    Gives the coefficients, and the cost before each step: (stack, iterations).
    """
    coefficients, rows = start.copy(), likelihood.weights.sum(-1)
    costs = np.empty((len(start), iterations))
    # Too large a learning rate overflows. The caller sees it in the costs, and tells the user.
    with np.errstate(over="ignore", invalid="ignore"):
        for iteration in range(iterations):
            scores, slopes = likelihood.scores(coefficients), likelihood.slopes(coefficients)
            pull = slopes @ ridge
            costs[:, iteration] = (likelihood.loss(scores) + np.vecdot(pull, slopes).sum(-1) / 2) / rows
            gradient = likelihood.gradient(likelihood.kind.gradient(scores, likelihood.y))
            likelihood.slopes(gradient)[...] += pull
            coefficients -= learning_rate * gradient / rows[:, None]
    return coefficients, costs
