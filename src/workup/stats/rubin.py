"""Wald inference, pooled over multiple imputations by Rubin's rules."""

import numpy as np

from workup.arrays import Floats


def pool(estimates: Floats, variances: Floats, freedom: float) -> tuple[Floats, Floats, Floats]:
    """Estimates, standard errors and degrees of freedom, from (imputations, coefficients) arrays.

    `freedom` is that of a fit to complete data; Barnard and Rubin's formula keeps the result below it.
    """
    count, within = len(estimates), variances.mean(0)
    if count == 1:
        return estimates[0], np.sqrt(within), np.full(len(within), freedom)
    between = (1 + 1 / count) * estimates.var(0, ddof=1)
    lost = between / np.maximum(within + between, 1e-300)
    inverse = lost**2 / (count - 1)
    if np.isfinite(freedom):
        inverse += (freedom + 3) / ((freedom + 1) * freedom * np.maximum(1 - lost, 1e-12))
    return estimates.mean(0), np.sqrt(within + between), 1 / np.maximum(inverse, 1e-12)


def wald_interval(estimate: Floats, se: Floats, freedom: Floats) -> tuple[Floats, Floats, Floats]:
    """The 95% limits and the two-sided p-value."""
    from scipy.special import stdtr, stdtrit

    half = stdtrit(freedom, 0.975) * se
    return estimate - half, estimate + half, 2 * stdtr(freedom, -np.abs(estimate) / np.maximum(se, 1e-150))
