"""The logistic function and its inverse."""

import numpy as np

from workup.arrays import Floats

SMALLEST_RISK = 1e-15


def expit(scores: Floats) -> Floats:
    # Twice as fast as SciPy's on large arrays, and importing that would double the time of a small fit.
    odds_against = np.negative(scores)
    np.minimum(odds_against, 80, out=odds_against)
    np.exp(odds_against, out=odds_against)
    odds_against += 1
    return np.divide(1, odds_against, out=odds_against)


def logit(risks: Floats) -> Floats:
    return np.log(np.maximum(risks, SMALLEST_RISK) / np.maximum(1 - risks, SMALLEST_RISK))


def softplus(scores: Floats) -> Floats:
    """log(1 + exp(scores)), without overflow."""
    return np.log(1 + np.exp(-np.abs(scores))) + np.maximum(scores, 0)
