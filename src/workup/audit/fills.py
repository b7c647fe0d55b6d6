"""Gaps that were filled according to the outcome, which gives it away."""

import math
from dataclasses import replace

import numpy as np

from workup.arrays import Bools, Floats
from workup.audit.likeness import known_pairs
from workup.audit.samples import count_distinct, sample_rows
from workup.audit.state import Audit
from workup.audit.variables import overruled
from workup.core.questions import Doubt
from workup.study.columns import FEW_CODES
from workup.tables.cells import number_text, quote
from workup.tables.names import counted

_FILLED_OR_REAL = Doubt(
    "outcome-leak",
    "{column} is {value} in {rows}, mostly of one outcome, and that is the middle of that outcome's values. Gaps "
    "filled by outcome look like this, and would give the answer away.",
    {"filled": "It was put into gaps: read it as missing.", "measured": "It was measured: keep it."},
)


def undo_fills_by_outcome(audit: Audit) -> None:
    """A pile at each of two outcomes' own centres is proof, and so is a value finer than any that was measured.

    One column with proof shows the table's habit. Short of that, it is a question.
    """
    if not audit.outcome or not audit.outcome.levels:
        return
    suspects = {
        name: fills
        for name, predictor in audit.predictors.items()
        if predictor.variable.seen
        and "outcome-leak" not in overruled(audit.study, name)
        and (
            fills := _means_of_subgroups(predictor.values, audit.y)
            or filled_by_outcome(predictor.values, audit.y)
        )
    }
    proved = any(
        len(fills) > 1 or _is_finer_than_the_rest(fills[0], audit.predictors[name].values)
        for name, fills in suspects.items()
    )
    for name, fills in suspects.items():
        # Every cell of that value goes: the ones left would otherwise give away the other class.
        filled = np.isin(audit.predictors[name].values, fills)
        shown = " and ".join(map(number_text, fills)) if len(fills) < 4 else f"{len(fills)} values"
        rows = counted(int(filled.sum()), "row")
        if proved:
            message = (
                f"Gaps in {quote(name)} seem to have been filled according to the outcome: {shown}, each the middle "
                f"of one outcome's values, fill {rows}. That gives the answer away, so they are read as missing."
            )
            audit.note("outcome-leak", name, message)
        else:
            values = {"column": quote(name), "value": shown, "rows": rows}
            choice, finding = _FILLED_OR_REAL.settle(audit.study.reading.said_of(name), [name], values)
            audit.findings.append(finding)
            if choice != "filled":
                continue
        _blank(audit, name, filled)


def _blank(audit: Audit, name: str, cells: Bools) -> None:
    """A fill lies in the middle of the values, so their range stays as it is."""
    predictor = audit.predictors[name]
    audit.predictors[name] = replace(predictor, values=np.where(cells, np.nan, predictor.values))


def _decimals(value: float) -> int:
    return next((places for places in range(7) if round(value, places) == value), 7)


def _is_finer_than_the_rest(value: float, numbers: Floats) -> bool:
    others = numbers[~np.isnan(numbers) & (numbers != value)]
    return (places := _decimals(value)) > 0 and bool((others.round(places - 1) == others).all())


def _means_of_subgroups(numbers: Floats, classes: Floats) -> list[float]:
    """Values that recur although they are finer than the measured ones, each in one class of the outcome alone."""
    rows = sample_rows(len(numbers))
    x, y = known_pairs(numbers, classes, rows)
    values, places, sizes = np.unique(x, return_inverse=True, return_counts=True)
    if len(values) <= FEW_CODES:
        return []
    digits = next((digits for digits in range(5) if np.mean(values.round(digits) == values) > 0.6), None)
    if digits is None or not (fine := (values.round(digits + 1) != values) & (sizes > 2)).any():
        return []
    cross = np.zeros((len(values), int(y.max()) + 1))
    np.add.at(cross, (places, y.astype(np.intp)), 1)
    pure = cross[fine].max(1).sum() >= 0.99 * sizes[fine].sum() and np.count_nonzero(cross[fine].sum(0)) > 1
    # A patient's visits repeat a value too, but not so many times.
    if not pure or np.mean(sizes[fine]) < max(8, 3 * np.median(sizes[~fine])):
        return []
    finer = numbers[~np.isnan(numbers) & (numbers.round(digits + 1) != numbers)]
    return np.unique(finer).tolist()


def filled_by_outcome(numbers: Floats, classes: Floats) -> list[float]:
    """Values that may have been put into gaps as the median or mean of the patient's own class.

    Such a value is repeated, equals that class's median or mean, and is purer in that class than the values
    on both sides of it. A real pile of values, such as a score's zeros, lies at an end and has only one side.
    """
    x, y = known_pairs(numbers, classes, sample_rows(len(numbers)))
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
        for value in set(x[edges[piles[np.abs(x[edges[piles]] - centres).argmin(1)]]].tolist()):
            chance = _chance_of_purity(value, x, y == level)
            # People round more for some patients than for others, so a round value is set beside round values too.
            step = next((step for step in (10, 5, 1) if value % step == 0), None)
            if (
                step
                and chance < 0.01
                and min((on := x[x % step == 0]).searchsorted(value), (on > value).sum()) >= 20
            ):
                chance = max(chance, _chance_of_purity(value, on, y[x % step == 0] == level))
            if chance < 0.01 and _is_centre(value, numbers[classes == level]):
                chances[value] = chance
    # Once one class is known to have been filled, less evidence will do for the others.
    return sorted(chances) if min(chances.values(), default=1) < 1e-5 else []


def _chance_of_purity(value: float, ascending: Floats, in_class: Bools) -> float:
    start, stop = int(ascending.searchsorted(value)), int(ascending.searchsorted(value, "right"))
    reach = max(stop - start, 50)
    inside, sides = (
        in_class[start:stop],
        (in_class[max(start - reach, 0) : start], in_class[stop : stop + reach]),
    )
    if inside.mean() < 0.7 or inside.mean() <= max(side.mean() for side in sides):
        return 1.0
    around = np.concatenate(sides)
    return fisher_tail(int(inside.sum()), len(inside), int(around.sum()), len(around))


def _is_centre(value: float, own: Floats) -> bool:
    own = own[~np.isnan(own)]
    others = own[own != value]
    centres = [np.median(own), own.mean(), *([np.median(others), others.mean()] if len(others) else [])]
    return any(abs(centre - value) <= 0.5001 * 10.0 ** -_decimals(value) for centre in centres)


def fisher_tail(hits: int, size: int, other_hits: int, other_size: int) -> float:
    """Fisher's exact test, one-sided: the chance that the first group has this many hits or more."""

    def log_choose(n: int, k: int) -> float:
        return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)

    total = hits + other_hits
    ways = log_choose(size + other_size, total)
    counts = range(hits, min(size, total) + 1)
    return sum(math.exp(log_choose(size, k) + log_choose(other_size, total - k) - ways) for k in counts)
