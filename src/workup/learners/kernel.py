"""Smooth functions written on synthetic points, so that a saved model holds no patient."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from workup.arrays import BLOCK, Floats, Stored, blocks
from workup.learners.design import Design
from workup.stats.kinds import Kind
from workup.stats.moments import weighted_sum


@dataclass(frozen=True)
class Kernel:
    """Scores are linear in the scaled columns z, and in exp(-|z - point|^2) for each point."""

    centre: Stored
    scale: Stored
    """Each (stack, columns)."""
    points: Stored
    """(stack, points, columns)"""
    intercepts: Stored
    slopes: Stored
    """(stack, sets of slopes, columns + points)"""
    form: Literal["kernel"] = "kernel"

    def scores(self, x: Floats, kind: Kind) -> Floats:
        scores = np.empty((*self.intercepts.shape, x.shape[-1]))
        for rows in blocks(x.shape[-1], len(self.slopes) * self.slopes.shape[-1], 2 * BLOCK):
            z = (x[..., rows] - self.centre[..., None]) / self.scale[..., None]
            scores[..., rows] = self.slopes @ features(z, self.points) + self.intercepts[..., None]
        return scores


def closeness(points: Floats, z: Floats) -> Floats:
    """(..., points, rows): the radial kernel between (..., points, columns) and (..., columns, rows)."""
    exponent = points @ (2 * z)
    exponent -= np.square(points).sum(-1)[..., None]
    exponent -= np.square(z).sum(-2)[..., None, :]
    return np.exp(np.clip(exponent, -60, 0, out=exponent), out=exponent)


def features(z: Floats, points: Floats) -> Floats:
    return np.concatenate([z, closeness(points, z)], -2)


def synthetic_points(z: Floats, weights: Floats, normals: Floats) -> Floats:
    """(stack, points, columns) drawn from a normal, which reveals only the rows' mean and covariance."""
    shares = weights / weights.sum(-1, keepdims=True)
    mean = weighted_sum(z, shares)
    covariance = Design(z - mean[..., None]).gram(shares[:, None])[:, 0]
    jitter = 1e-6 * np.diagonal(covariance, axis1=1, axis2=2) + 1e-12
    return (
        mean[:, None] + normals @ np.linalg.cholesky(covariance + jitter[..., None] * np.eye(z.shape[1])).mT
    )
