"""Whether rows are more alike than different patients' would be. Columns are arrays, with NaN for a gap."""

from collections.abc import Iterable, Sequence
from functools import reduce

import numpy as np
import polars as pl

from workup.arrays import Floats, Ints


def chances_of_matching(columns: Iterable[Floats | Ints]) -> Floats:
    """Of each column: the chance that two rows drawn at random are equal in it."""
    return np.array([np.sum((np.unique(one, return_counts=True)[1] / len(one)) ** 2) for one in columns])


def row_hashes(columns: Sequence[Floats]) -> Ints:
    """It is a sum, so that one column can be taken out again."""
    return reduce(np.add, map(column_hashes, columns, range(len(columns))))


def column_hashes(column: Floats, place: int) -> Ints:
    return pl.Series(column).hash(place).to_numpy()


def in_order_of_appearance(keys: Ints) -> Ints:
    """Equal keys get one number, from 0 with no gap."""
    _, first, groups = np.unique(keys, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[groups]


def joined(patients: Ints, *groupings: Ints) -> Ints:
    """Rows are one patient's if any grouping puts them together, directly or through other rows."""
    firsts = []
    for keys in groupings:
        _, first, groups = np.unique(keys, return_index=True, return_inverse=True)
        firsts.append(patients[first[groups]])
    ends = np.concatenate([patients[:0], *firsts])
    return linked(int(patients.max()) + 1, np.tile(patients, len(firsts)), ends)[patients]


def linked(count: int, starts: Ints, ends: Ints) -> Ints:
    """(count,): the connected component of each, given links from `starts` to `ends`."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    return connected_components(
        coo_array((np.ones(len(starts)), (starts, ends)), (count, count)), directed=False
    )[1]


def is_derived(column: Floats, others: Floats) -> bool:
    """Whether a column can be worked out from the others, as a total, a BMI or an eGFR can.

    It is if a regression on them explains 95% of its variance, as they are, as logarithms or as ranks.
    """
    rows = ~np.isnan(column)
    if len(others) > (rows.sum() - 10) / 2 or not len(others):
        return False
    table = np.vstack([column[rows], others[:, rows]])
    whole = ~np.isnan(table).any(0)
    table = table[:, whole] if whole.sum() > 3 * len(table) + 10 else np.nan_to_num(table)
    logs = np.array([np.log(one) if one.min() > 0 else one for one in table])
    for scaled in (table, logs, np.array([ranks(one) for one in table])):
        target, terms = scaled[0] - scaled[0].mean(), scaled[1:] - scaled[1:].mean(1, keepdims=True)
        terms /= np.maximum(terms.std(1, keepdims=True), 1e-300)
        curves = [terms**2] if len(target) > 6 * len(terms) else []
        design = np.vstack([terms, *curves, np.ones(len(target))]).T
        residuals = target - design @ np.linalg.lstsq(design, target)[0]
        if residuals @ residuals / (len(design) - design.shape[1]) < 0.05 * target.var():
            return True
    return False


def ranks(numbers: Floats) -> Floats:
    """From 0, with equal numbers at the middle of their places."""
    _, places, counts = np.unique(numbers, return_inverse=True, return_counts=True)
    return (counts.cumsum() - (counts + 1) / 2)[places]


def known_pairs(numbers: Floats, y: Floats, rows: Ints | slice) -> tuple[Floats, Floats]:
    x, y = numbers[rows], y[rows]
    return x[~np.isnan(x)], y[~np.isnan(x)]
