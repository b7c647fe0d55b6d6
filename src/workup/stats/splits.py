"""Dividing patients, never rows, between fitting and scoring."""

import numpy as np

from workup.arrays import Floats, Ints

NEVER_SCORED = -1
"""The fold of rows that every model is fitted on."""


def deal_folds(y: Floats, patients: Ints, n_levels: int, folds: int, rng: np.random.Generator) -> Ints:
    """Give each row a fold, with each patient's rows together and each level spread evenly."""
    patients = np.unique(patients, return_inverse=True)[1]
    order = _stratified_order(y, patients, n_levels, rng)
    return _assign(np.resize(rng.permutation(folds), len(order)), order, y, patients, n_levels)


def hold_out(y: Floats, patients: Ints, n_levels: int, share: float, rng: np.random.Generator) -> Ints:
    """Put a `share` of the patients of each level in fold 0, and score no others."""
    order = _stratified_order(y, patients, n_levels, rng)
    held = np.diff(np.floor(np.arange(len(order) + 1) * share + rng.random())) > 0
    return _assign(np.where(held, 0, NEVER_SCORED), order, y, patients, n_levels)


def _stratified_order(y: Floats, patients: Ints, n_levels: int, rng: np.random.Generator) -> Ints:
    """The patients sorted by their rarest level, with ties in random order.

    A quantity is not stratified: every fit would then know the held-out patients' mean, which flatters it.
    """
    strata = np.zeros(patients.max() + 1)
    if n_levels:
        levels = y.astype(np.intp)
        rarity = np.argsort(np.argsort(-np.bincount(levels, minlength=n_levels), kind="stable"))
        np.maximum.at(strata, patients, rarity[levels].astype(float))
    shuffled = rng.permutation(len(strata))
    return shuffled[np.argsort(strata[shuffled], kind="stable")]


def _assign(folds: Ints, order: Ints, y: Floats, patients: Ints, n_levels: int) -> Ints:
    """No model can be fitted without a level, so a fold that would take all its patients gives one up."""
    dealt = np.empty(len(order), np.intp)
    dealt[order] = folds
    for level in range(n_levels):
        holders = patients[y == level]
        if holders.size and np.ptp(dealt[holders]) == 0:
            dealt[holders[0]] = NEVER_SCORED
    return dealt[patients]


def bootstrap_counts(patients: Ints, seed: int, resamples: slice) -> Floats:
    """(resamples, rows): how often each row's patient is drawn. A resample depends only on its number."""
    size, count = int(patients.max()) + 1, resamples.stop - resamples.start
    stream = np.random.PCG64(seed).advance(resamples.start * size)
    drawn = (np.random.Generator(stream).random((count, size)) * size).astype(np.intp)
    drawn += size * np.arange(count)[:, None]
    counts = np.bincount(drawn.ravel(), minlength=count * size).reshape(count, size)
    return counts.astype(float).take(patients, axis=1)
