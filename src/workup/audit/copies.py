"""Rows that were copied, as against patients who happen to be alike."""

from collections.abc import Iterable, Sequence
from functools import reduce

import numpy as np
import polars as pl

from workup.arrays import Floats, Ints
from workup.audit.samples import SAMPLE, sample_rows
from workup.findings import RowsFinding


def first_of_each(columns: Sequence[Floats]) -> Ints | None:
    """The rows to keep if the table was padded with copies; None if chance explains its repeats.

    Take rows that are equal in every column but the most varied. Patients who are merely alike match there
    about as often as any two do, and copies always.
    """
    count = len(columns[0])
    if len(columns) < 3 or count < 10:
        return None
    enough = max(0.05 * count, 4)
    if count > SAMPLE:
        # Rows that differ in a few varied columns are no copies, whatever the rest hold.
        varied = sorted(columns, key=lambda column: len(np.unique(column[:1000])))[-4:]
        if _repeats(_hashes(varied)) <= enough:
            return None
    whole = _hashes(columns)
    if _repeats(whole) <= enough:
        return None
    first = np.sort(np.unique(whole, return_index=True)[1])
    distinct = np.array([column[first[sample_rows(len(first))]] for column in columns])
    chances = _chances_of_matching(distinct)
    order = np.argsort(chances, kind="stable").tolist()
    # A total or a BMI matches whenever its parts do, so it is no evidence.
    while len(order) > 2 and chances[order[0]] < 0.2 and _is_derived(distinct[order[0]], distinct[order[1:]]):
        del order[0]
    if chances[order[0]] < 0.2:
        groups, rate = _matching(columns, order, order[:1])
        return first if groups >= 3 and rate > max(5 * chances[order[0]], 0.5) else None
    # With yes/no columns alone, or half of each missing, it takes several to make a match unlikely.
    held: list[int] = []
    for index in order[: min(len(order) // 2, 30)]:
        if not _is_derived(distinct[index], np.delete(distinct, [*held, index], 0)):
            held.append(index)
            if _chances_of_matching([_hashes(list(distinct[held]))])[0] < 0.03:
                groups, rate = _matching(columns, order, held)
                return first if groups >= 10 and rate > 0.9 else None
    return None


def _matching(columns: Sequence[Floats], used: list[int], held: list[int]) -> tuple[int, float]:
    """How many groups of rows are equal but for the `held` columns, and how often their rows match there too."""
    rest = _hashes([columns[index] for index in used if index not in held])
    _, group, sizes = np.unique(rest, return_inverse=True, return_counts=True)
    _, one, equal = np.unique(
        _hashes([columns[index] for index in used]), return_index=True, return_counts=True
    )
    matched = np.bincount(group[one], equal * (equal - 1.0), len(sizes))[sizes > 1]
    pairs = (sizes * (sizes - 1.0))[sizes > 1]
    # Each group has one vote, or the many patients with nothing wrong would decide alone.
    return len(pairs), float(np.mean(matched / pairs))


def copies_dropped(count: int, left: int) -> RowsFinding:
    message = (
        f"{count - left:,} of the {count:,} rows are exact copies of others, far more than chance explains. "
        f"Each counts once, which leaves {left:,}."
    )
    return RowsFinding("copied-rows", (), message, count - left, count)


def join_twins(columns: Sequence[Floats], y: Floats, patients: Ints) -> Ints:
    """Give one patient number to rows that differ in one column and are otherwise too alike for chance."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    every = [*columns, y][: len(columns) + bool(len(y))]
    chances = _chances_of_matching(every)
    whole, links = _hashes(every), [np.stack([patients, patients])]
    for index, column in enumerate(columns):
        if np.prod(np.delete(chances, index)) * len(patients) < 0.01:
            _, first, group = np.unique(whole - _hash(column, index), return_index=True, return_inverse=True)
            links.append(np.stack([patients, patients[first[group]]])[:, patients != patients[first[group]]])
    ends = tuple(np.hstack(links))
    return connected_components(coo_array((np.ones(len(ends[0])), ends)), directed=False)[1][patients]


def _chances_of_matching(columns: Iterable[Floats | Ints]) -> Floats:
    return np.array([np.sum((np.unique(one, return_counts=True)[1] / len(one)) ** 2) for one in columns])


def _hashes(columns: Sequence[Floats]) -> Ints:
    """Of each row. It is a sum, so that one column can be taken out again."""
    return reduce(np.add, map(_hash, columns, range(len(columns))))


def _hash(column: Floats, place: int) -> Ints:
    return pl.Series(column).hash(place).to_numpy()


def _repeats(hashes: Ints) -> int:
    ascending = np.sort(hashes)
    return int(np.count_nonzero(ascending[1:] == ascending[:-1]))


def _is_derived(column: Floats, others: Floats) -> bool:
    rows = ~np.isnan(column)
    if rows.sum() < len(others) + 10:
        return False
    design = np.vstack([np.nan_to_num(others[:, rows]), np.ones(rows.sum())]).T
    residuals = column[rows] - design @ np.linalg.lstsq(design, column[rows])[0]
    return bool(residuals @ residuals / (len(design) - design.shape[1]) < 0.05 * column[rows].var())
