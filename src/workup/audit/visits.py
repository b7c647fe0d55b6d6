"""Telling from the values alone that rows are of the same patients, whatever the headers say.

Each test sets rows that are equal in a column beside rows that are merely close in it. A column's real
relation to another is smooth, and shows in both. What a patient brings to every visit shows in the first alone.
"""

from collections.abc import Collection, Mapping

import numpy as np

from workup.arrays import Bools, Floats, Ints
from workup.audit.likeness import chances_of_matching, is_derived, ranks, row_hashes

_FEWEST_PATIENTS = 12
_MOST_COLUMNS = 40
_NEIGHBOURS = 3
"""Values this many apart, in order, are close."""


def keys_of(columns: list[Floats]) -> Ints:
    """Rows with nothing in these columns share a key with no other."""
    hashes = row_hashes(columns)
    return np.where(np.isnan(columns).all(0), np.arange(len(hashes), dtype=hashes.dtype), hashes)


def alike_within(places: Ints, witnesses: Floats, rng: np.random.Generator, z: float = 4.5) -> Floats:
    """(witnesses,): the intraclass correlation of each among rows in one place; 0 unless it is `z` errors above 0.

    Each row is set beside another of its own place, and beside one of the next. The correlation is one less the ratio
    of the two mean squared differences. `witnesses` are (columns, rows), as from `scaled`.
    """
    order = np.flatnonzero(places >= 0)
    order = order[np.argsort(places[order] + rng.random(len(order)))]
    _, starts, own, sizes = np.unique(
        places[order], return_index=True, return_inverse=True, return_counts=True
    )
    paired = np.flatnonzero(own[1:] == own[:-1])
    groups = own[paired]
    if np.count_nonzero(sizes > 1) < _FEWEST_PATIENTS:
        return np.zeros(len(witnesses))
    beside = np.where(groups + 1 < len(sizes), groups + 1, groups - 1)
    neighbours = starts[beside] + rng.integers(sizes[beside])
    here, same, close = (witnesses.take(order[rows], axis=1) for rows in (paired, paired + 1, neighbours))
    known = ~np.isnan(here + same + close)
    between, within = (np.where(known, (here - other) ** 2, 0) for other in (close, same))
    # The places are the independent units, and under no likeness each one's gain is as often negative as positive.
    gains = np.add.reduceat(between - within, np.flatnonzero(np.diff(groups, prepend=-1)), axis=1)
    sure = gains.sum(1) > z * np.sqrt(np.square(gains - gains.mean(1, keepdims=True)).sum(1))
    # Where the next place predicts nearly as well, a steep curve explains it, as in an experiment done twice.
    here = np.where(known, here, 0)
    spread = np.square(here).sum(1) - np.square(here.sum(1)) / np.maximum(known.sum(1), 1)
    sure &= between.sum(1) > 0.2 * spread
    return np.where(sure, gains.sum(1) / np.maximum(between.sum(1), 1e-30), 0)


def scaled(columns: list[Floats]) -> Floats:
    """As ranks, so that no outlier has a say."""
    found = np.full((len(columns), len(columns[0])), np.nan, np.float32)
    for row, column in zip(found, columns, strict=True):
        known = ~np.isnan(column)
        row[known] = ranks(column[known]) / len(column)
    return found


def places_of(column: Floats) -> Ints:
    """Each row's place among the distinct values; -1 for a gap, or for a pile such as zeros or a default."""
    known = ~np.isnan(column)
    _, places, counts = np.unique(column[known], return_inverse=True, return_counts=True)
    found = np.full(len(column), -1)
    if len(counts) >= _FEWEST_PATIENTS:
        padded = np.pad(counts, _NEIGHBOURS, "reflect")
        windows = np.lib.stride_tricks.sliding_window_view(padded, 2 * _NEIGHBOURS + 1)
        piled = counts > 0.02 * len(places)
        piled[piled] = counts[piled] > 4 * np.median(windows[piled], axis=1)
        found[known] = np.where(piled[places], -1, places)
    return found


def steady_columns(
    columns: Mapping[str, Floats], varied: Collection[str], rng: np.random.Generator
) -> list[list[str]]:
    """Sets of columns that together tell whose row each is, such as age, height and weight; the surest first.

    Two columns are steady if they make far fewer distinct pairs than they do when the second is shuffled among rows
    that are close in the first.
    """
    places = {
        name: own
        for name, column in columns.items()
        if name in varied and (own := places_of(column)).max() >= 0
    }
    # What is recorded once for a patient usually stands first.
    names = list(places)[:_MOST_COLUMNS]
    if len(names) < 2:
        return []
    table = np.array([columns[name] for name in names])
    excess = _excess_of_repeats(np.array([places[name] for name in names]), rng)
    for first, second in np.argwhere(excess):
        # Two times that are often the same time are no more than one.
        excess[first, second] *= np.mean(table[first] == table[second]) < 0.1
    rest = [column for name, column in columns.items() if name not in names][:_MOST_COLUMNS]
    used = np.ones(len(names), bool)
    for index in np.argsort([-places[name].max() for name in names], kind="stable"):
        if excess[index, used].any() and _follows_from_others(
            table, index, used, excess[index].argmax(), rest
        ):
            used[index] = False
    strength = (excess * used).max(1) * used
    chances = chances_of_matching(table)
    sets: list[list[str]] = [[]]
    chance = float(table.shape[1])
    for index in np.argsort(-strength, kind="stable")[: np.count_nonzero(strength)]:
        if chance < 0.05 and len(sets[-1]) > 1:
            sets, chance = [*sets, []], float(table.shape[1])
        sets[-1].append(names[index])
        chance *= chances[index]
    whole = sets if len(sets) == 1 or (chance < 0.05 and len(sets[-1]) > 1) else sets[:-1]
    return [one for one in whole if len(one) > 1]


def _follows_from_others(table: Floats, index: int, used: Bools, partner: int, rest: list[Floats]) -> bool:
    """Judged on one row of each likely patient, since repeats would let a regression learn them by heart."""
    first = np.unique(row_hashes([table[index], table[partner]]), return_index=True)[1]
    others = np.vstack([table[used & (np.arange(len(table)) != index)], *rest])
    return is_derived(table[index, first], others[:, first])


def _excess_of_repeats(places: Ints, rng: np.random.Generator) -> Floats:
    """(columns, columns): the share of distinct pairs that repeats take away; 0 unless it is beyond doubt."""
    count, rows = places.shape
    excess = np.zeros((count, count))
    # The coarser column leads, so that rows close in it are many.
    order = np.argsort(places.max(1), kind="stable")
    for step, first in enumerate(order[:-1]):
        others, known = order[step + 1 :], np.flatnonzero(places[first] >= 0)
        lead = places[first, known]
        close, shuffled = (
            np.argsort(lead // _NEIGHBOURS, kind="stable"),
            np.argsort(lead // _NEIGHBOURS + rng.random(len(lead))),
        )
        second = places[others]
        seen, by_chance = (
            _distinct_pairs(lead[close], second.take(known[own], axis=1), rows) for own in (close, shuffled)
        )
        pairs = np.count_nonzero(second.take(known, axis=1) >= 0, axis=1)
        noise = np.minimum(pairs - by_chance, by_chance)
        sure = by_chance - seen > 4.5 * np.sqrt(noise + 2) + 0.1 * noise
        excess[first, others] = excess[others, first] = sure * (1 - seen / np.maximum(by_chance, 1))
    return excess


def _distinct_pairs(first: Ints, second: Ints, rows: int) -> Ints:
    keys = np.where(second >= 0, first * rows + second, -1).astype(np.int32)
    keys.sort()
    return np.count_nonzero(keys[:, 1:] != keys[:, :-1], axis=1) + (keys[:, 0] >= 0)
