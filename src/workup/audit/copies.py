"""Rows that may have been copied, as against patients who happen to be alike.

Nothing in a table proves which they are. So they are kept, and count as one patient: never parted in validation, and
once in intervals. That is right either way, unless the copies lean to one outcome.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from workup.arrays import Bools, Floats, Ints
from workup.audit.likeness import (
    chances_of_matching,
    column_hashes,
    in_order_of_appearance,
    is_derived,
    row_hashes,
)
from workup.audit.samples import SAMPLE, sample_rows


def suspected_copies(predictors: Sequence[Floats], y: Floats) -> Ints | None:
    """A number for each row, which copies share; None if chance explains the table's repeats. `y` may be empty."""
    columns = [*predictors, y][: len(predictors) + bool(len(y))]
    if len(columns) < 3 or (count := len(columns[0])) < 10:
        return None
    enough = max(0.05 * count, 4)
    if count > SAMPLE:
        # Rows that differ in a few varied columns are no copies, whatever the rest hold.
        varied = sorted(columns, key=lambda column: len(np.unique(column[:1000])))[-4:]
        if _repeats(row_hashes(varied)) <= enough:
            return None
    whole = row_hashes(columns)
    if _repeats(whole) <= enough:
        return None
    full = _full_rows(predictors)
    if _repeats(whole[full]) <= max(0.05 * full.sum(), 4):
        return None
    kept = [column[full] for column in columns]
    if not _repeated_evenly(whole[full]) and (
        (len(y) and _outcomes_differ(kept[:-1], kept[-1])) or not _match_beyond_chance(kept, whole[full])
    ):
        return None
    return in_order_of_appearance(np.where(full, whole, np.arange(count, dtype=whole.dtype)))


def _full_rows(predictors: Sequence[Floats]) -> Bools:
    """Rows with few values are alike for want of anything to differ in."""
    known = np.sum([~np.isnan(column) for column in predictors], 0)
    return known > 0.5 * np.quantile(known, 0.9)


def _repeated_evenly(hashes: Ints) -> bool:
    """Whether most distinct rows come the same number of times, and more than once. By chance, under a third would."""
    times = np.bincount(np.unique(hashes, return_counts=True)[1])
    return bool(times.sum() >= 30 and times[2:].max() > 0.6 * times.sum())


def _outcomes_differ(predictors: Sequence[Floats], y: Floats) -> bool:
    """Whether rows with the same predictors often differ in outcome, as patients do and copies do not."""
    groups, rate = _matching(row_hashes(predictors), row_hashes([*predictors, y]))
    return groups * (1 - rate) >= 5 and 1 - rate > 0.25 * (1 - chances_of_matching([y])[0])


def _match_beyond_chance(columns: Sequence[Floats], whole: Ints) -> bool:
    """Take rows that are equal in every column but the most varied.

    Patients who are merely alike match there about as often as any two do, and copies always.
    """
    first = np.sort(np.unique(whole, return_index=True)[1])
    distinct = np.array([column[first[sample_rows(len(first))]] for column in columns])
    chances = chances_of_matching(distinct)
    order = np.argsort(chances, kind="stable").tolist()
    # A total or a BMI matches whenever its parts do, so it is no evidence.
    while len(order) > 2 and chances[order[0]] < 0.2 and is_derived(distinct[order[0]], distinct[order[1:]]):
        del order[0]

    def matching(held: list[int], rows: Bools | slice) -> tuple[int, float]:
        rest = row_hashes([columns[index] for index in order if index not in held])
        return _matching(rest[rows], row_hashes([columns[index] for index in order])[rows])

    if chances[order[0]] < 0.2:
        groups, rate = matching(order[:1], ~np.isnan(columns[order[0]]))
        return groups * rate >= 3 and rate > min(
            max(20 * chances[order[0]], 0.1), max(5 * chances[order[0]], 0.5)
        )
    # With yes/no columns alone, or half of each missing, it takes several to make a match unlikely.
    held: list[int] = []
    for index in order[: min(len(order) // 2, 30)]:
        if not is_derived(distinct[index], np.delete(distinct, [*held, index], 0)):
            held.append(index)
            if chances_of_matching([row_hashes(list(distinct[held]))])[0] < 0.03:
                groups, rate = matching(held, slice(None))
                return groups >= 10 and rate > 0.9
    return False


def _matching(part: Ints, whole: Ints) -> tuple[int, float]:
    """How many groups of rows are equal in part, and how often their rows are equal in the whole."""
    _, group, sizes = np.unique(part, return_inverse=True, return_counts=True)
    _, one, equal = np.unique(whole, return_index=True, return_counts=True)
    matched = np.bincount(group[one], equal * (equal - 1.0), len(sizes))[sizes > 1]
    pairs = (sizes * (sizes - 1.0))[sizes > 1]
    # Each group has one vote, or the many patients with nothing wrong would decide alone.
    return len(pairs), float(np.mean(matched / pairs)) if len(pairs) else 0.0


def _repeats(hashes: Ints) -> int:
    ascending = np.sort(hashes)
    return int(np.count_nonzero(ascending[1:] == ascending[:-1]))


def lean_to_an_outcome(copies: Ints, y: Floats, levels: int) -> bool:
    """Whether counting each once would change the outcome's distribution, as where a rare class was oversampled.

    It must do so by more than chance, and by a tenth of a level's share or of the quantity's SD.
    """
    _, first, times = np.unique(copies, return_index=True, return_counts=True)
    once = np.array([y[first] == level for level in range(levels)] or [y[first]], float)
    centred, weights = once - once.mean(1, keepdims=True), times / times.sum() - 1 / len(times)
    change = np.abs(centred @ weights)
    error = once.std(1) * np.linalg.norm(weights)
    return bool(((change > 3.5 * error) & (change > 0.1 * (once.mean(1) if levels else once.std(1)))).any())


def twins(columns: Sequence[Floats], patients: int) -> Iterator[Ints]:
    """Keys that rows share if they differ in one column only, and are otherwise too alike for chance.

    Whoever padded a table may also have altered a value here and there.
    """
    chances, whole = chances_of_matching(columns), row_hashes(columns)
    for index, column in enumerate(columns):
        if np.prod(np.delete(chances, index)) * patients < 0.01:
            yield whole - column_hashes(column, index)
