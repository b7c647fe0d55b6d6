"""The outcome finding its way into the predictors."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal

import numpy as np

from workup.arrays import Floats, Ints
from workup.audit.samples import SAMPLE, count_distinct, extent, sample_rows
from workup.audit.variables import Predictor
from workup.findings import Finding
from workup.study.columns import FEW_CODES
from workup.tables.cells import number_text, quote
from workup.tables.names import counted


def without_fills(predictor: Predictor, classes: Floats) -> tuple[Predictor, list[Finding]]:
    """The predictor with gaps again where they were filled according to the outcome."""
    variable = predictor.variable
    if not variable.seen or not (fills := filled_by_outcome(predictor.values, classes)):
        return predictor, []
    # Every cell of that value goes: the ones left would otherwise give away the other class.
    filled = np.isin(predictor.values, fills)
    values = np.where(filled, np.nan, predictor.values)
    message = (
        f"Gaps in {quote(variable.name)} seem to have been filled according to the outcome: "
        f"{' and '.join(map(number_text, fills))}, each the middle of one outcome's values, "
        f"fill {counted(int(filled.sum()), 'row')}. That gives the answer away, so they are read as missing."
    )
    variable = variable.model_copy(update={"seen": extent(values)})
    return Predictor(variable, values, predictor.settings), [
        Finding("outcome-leak", (variable.name,), message)
    ]


def filled_by_outcome(numbers: Floats, classes: Floats) -> list[float]:
    """Values that were put into gaps as the median or mean of the patient's own class.

    Such a value is repeated, equals that class's median or mean, and is purer in that class than the values
    on both sides of it. A real pile of values, such as a score's zeros, lies at an end and has only one side.
    """
    x, y = _known_pairs(numbers, classes, sample_rows(len(numbers)))
    order = np.argsort(x)
    x, y = x[order], y[order]
    if count_distinct(x) <= FEW_CODES:
        return []
    edges = np.flatnonzero(np.concatenate([[True], x[1:] != x[:-1], [True]]))
    sizes = np.diff(edges)
    # A pile holds well more than the smaller of its neighbours.
    piles = 1 + np.flatnonzero((sizes[1:-1] >= 8) & (sizes[1:-1] >= 1.5 * np.minimum(sizes[:-2], sizes[2:])))
    chances = {}
    for level in range(int(y.max()) + 1) if len(piles) else ():
        own = x[y == level]
        if len(own) < 8:
            continue
        centres = np.array([[own[len(own) // 2]], [own.mean()]])
        for pile in set(piles[np.abs(x[edges[piles]] - centres).argmin(1)].tolist()):
            start, stop = edges[pile], edges[pile + 1]
            reach = max(stop - start, 50)
            inside, *sides = (
                y[a:b] == level
                for a, b in ((start, stop), (max(start - reach, 0), start), (stop, stop + reach))
            )
            if inside.mean() < 0.7 or inside.mean() <= max(side.mean() for side in sides):
                continue
            around = np.concatenate(sides)
            chance = fisher_tail(int(inside.sum()), len(inside), int(around.sum()), len(around))
            if chance < 0.01 and _is_centre(float(x[start]), numbers[classes == level]):
                chances[float(x[start])] = chance
    # Once one class is known to have been filled, less evidence will do for the others.
    return sorted(chances) if min(chances.values(), default=1) < 1e-5 else []


def _known_pairs(numbers: Floats, y: Floats, rows: Ints | slice) -> tuple[Floats, Floats]:
    x, y = numbers[rows], y[rows]
    return x[~np.isnan(x)], y[~np.isnan(x)]


def _is_centre(value: float, own: Floats) -> bool:
    own = own[~np.isnan(own)]
    others = own[own != value]
    decimals = next((places for places in range(7) if round(value, places) == value), 7)
    centres = [np.median(own), own.mean(), *([np.median(others), others.mean()] if len(others) else [])]
    return any(abs(centre - value) <= 0.5001 * 10.0**-decimals for centre in centres)


def fisher_tail(hits: int, size: int, other_hits: int, other_size: int) -> float:
    """Fisher's exact test, one-sided: the chance that the first group has this many hits or more."""

    def log_choose(n: int, k: int) -> float:
        return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)

    total = hits + other_hits
    ways = log_choose(size + other_size, total)
    counts = range(hits, min(size, total) + 1)
    return sum(math.exp(log_choose(size, k) + log_choose(other_size, total - k) - ways) for k in counts)


def gives_away(x: Floats, has_levels: bool, y: Floats, levels: int) -> Literal["wholly", "partly"] | None:
    """Whether a column tells the outcome, on too many patients for that to be luck.

    `levels` is 0 for a continuous outcome. "Partly" is for a column that the outcome determines, or that
    tells it with a few exceptions.
    """
    verdict = None
    for pairs in _wider_looks(x, y):
        if not (verdict := _among_classes(*pairs, has_levels, levels) if levels else _same_order(*pairs)):
            break
    return verdict


def _wider_looks(x: Floats, y: Floats) -> Iterator[tuple[Floats, Floats]]:
    """A sample, where that is enough to clear a column, and then every row."""
    if len(x) > SAMPLE:
        part = _known_pairs(x, y, sample_rows(len(x)))
        if len(part[0]) > 500 and np.unique(part[1], return_counts=True)[1].max() < 0.98 * len(part[1]):
            yield part
    yield _known_pairs(x, y, slice(None))


def _same_order(x: Floats, y: Floats) -> Literal["wholly"] | None:
    if len(x) < 50:
        return None
    for signed in (x, -x):
        ranked = y[np.lexsort((y, signed))]
        if (ranked[1:] >= ranked[:-1]).all() and len(np.unique(x)) > max(FEW_CODES, len(np.unique(y)) / 2):
            return "wholly"
    return None


def _among_classes(x: Floats, y: Floats, has_levels: bool, levels: int) -> Literal["wholly", "partly"] | None:
    classes = y.astype(np.intp)
    sizes = np.bincount(classes, minlength=levels)
    if len(x) < 20 or np.count_nonzero(sizes) < 2:
        return None
    values = np.unique(x)
    if has_levels or len(values) <= max(FEW_CODES, levels):
        cross = np.bincount(np.searchsorted(values, x) * levels + classes, minlength=len(values) * levels)
        cross = cross.reshape(-1, levels)
        outside = len(x) - sizes.max()
        if 3 * len(values) > len(x) or outside < 5 + len(values) / 2 or len(values) < 2:
            return None
        wrong = len(x) - cross.max(1).sum()
        if not wrong and sizes.all():
            return "wholly"
        follows = cross.max(0).sum() == len(x) and np.sort(cross.sum(1))[-2] >= 10
        return "partly" if follows or wrong < 0.03 * outside else None
    # A good test can separate a small sample, which Firth's method then answers.
    if len(x) < 100 or np.sort(sizes)[-2] < 15 or not sizes.all():
        return None
    spans = sorted((own.min(), own.max()) for own in (x[classes == level] for level in range(levels)))
    return "wholly" if all(a[1] < b[0] for a, b in pairwise(spans)) else None
