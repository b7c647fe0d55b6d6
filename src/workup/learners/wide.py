"""Newton's step for a regression with hundreds of columns."""

import numpy as np

from workup.arrays import Floats
from workup.learners.likelihood import Likelihood


def is_wide(likelihood: Likelihood) -> bool:
    """Whether products with a penalty's matrix would take a good share of each step."""
    return likelihood.design.columns > max(100, likelihood.design.rows / 20)


def has_dear_hessian(likelihood: Likelihood) -> bool:
    """Whether summing a Hessian costs several steps, so that an old one is worth using again."""
    return 100 < likelihood.design.columns * likelihood.kind.n_slopes < likelihood.design.rows / 3


def has_few_rows(likelihood: Likelihood) -> bool:
    kind, design = likelihood.kind, likelihood.design
    return design.rows * kind.n_scores < 0.7 * design.columns * kind.n_slopes


def unmix(root: Floats, values: Floats) -> Floats:
    """Solve root . answer = values, for (stack, columns, columns) roots in which most columns stand alone."""
    mixed = root.any(0) & ~np.eye(root.shape[-1], dtype=bool)
    together = np.flatnonzero(mixed.any(0) | mixed.any(1))
    answer = values / np.diagonal(root, axis1=1, axis2=2)[..., None]
    answer[:, together] = np.linalg.solve(root[:, together[:, None], together], values[:, together])
    return answer


def step_through_rows(
    likelihood: Likelihood, second: Floats, precision: Floats, gradient: Floats
) -> tuple[Floats, Floats]:
    """The step, and each column's effective number of coefficients, from a system as large as the rows.

    The penalty is diagonal: `precision` is (stack, columns). With W the rows' second derivatives and
    K = X' X / precision, Woodbury's identity needs only M = (I + W K)^-1 W. The intercepts, which have no penalty,
    are then eliminated from M.
    """
    kind, design = likelihood.kind, likelihood.design
    (stack, rows), m = likelihood.weights.shape, kind.n_scores
    size, sets = m * rows, kind.per_slope(np.eye(m), 0)
    weighted, reach = second * likelihood.weights[:, None, None], design.x / precision[..., None]
    kernel = (design.x.mT @ reach)[:, None, :, None]
    coupling = np.einsum("sabi,bc->saic", weighted, sets.T @ sets)[..., None] * kernel
    curvature = np.einsum("sabi,ij->saibj", weighted, np.eye(rows))
    damped = np.linalg.solve(
        np.eye(size) + coupling.reshape(stack, size, size), curvature.reshape(stack, size, size)
    )
    by_intercept = damped.reshape(stack, size, m, rows).sum(-1)
    spread = by_intercept @ np.linalg.inv(between := by_intercept.reshape(stack, m, rows, m).sum(2))
    pulled = (sets.T @ likelihood.slopes(gradient) @ reach).reshape(stack, size)
    intercepts = np.linalg.solve(between, (np.vecmat(pulled, by_intercept) - gradient[:, :m])[..., None])[
        ..., 0
    ]
    forces = (np.matvec(by_intercept, intercepts) - np.matvec(damped, pulled)).reshape(stack, m, rows)
    slopes = -(likelihood.slopes(gradient) + design.cross(sets @ forces)) / precision[:, None]
    free = (damped - spread @ by_intercept.mT).reshape(stack, m, rows, m, rows)
    effective = np.vecdot(reach @ np.einsum("ab,saibj->sij", sets.T @ sets, free), design.x)
    return np.hstack([intercepts, slopes.reshape(stack, -1)]), effective
