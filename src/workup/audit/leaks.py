"""Columns from which the outcome can be read, wholly or nearly."""

from collections.abc import Iterator
from typing import Literal, TypeAlias

import numpy as np

from workup.arrays import Bools, Floats, Ints
from workup.audit.likeness import known_pairs, ranks
from workup.audit.samples import SAMPLE, sample_rows
from workup.audit.state import Audit
from workup.audit.variables import overruled
from workup.core.questions import Doubt, Question
from workup.study.columns import FEW_CODES
from workup.tables.cells import quote
from workup.tables.names import listed

Verdict: TypeAlias = Literal["wholly", "nearly", "follows"]
"""The last is for a column that the outcome determines, or that tells it as well as the best tests do."""

_HARDLY_ANY, _FEW = 0.02, 0.12
"""Errors, as shares of those that guessing the commonest outcome makes. An excellent test may make few."""
_SAME_ORDER = 0.99
"""Spearman's correlation with a quantity."""
_LEAK = Doubt(
    "outcome-leak",
    "The outcome {outcome} can be read {how} from {column}. If that is another form of the outcome, or is recorded "
    "after it, a model would look perfect and be useless.",
    {"ignore": "Leave it out.", "keep": "It is truly known beforehand: use it."},
)
_MOST_PARTS = 5
_PARTS = Doubt(
    "outcome-leak",
    "The outcome {outcome} can be read straight from {columns} together. If they are the parts by which it was "
    "defined, a model would look perfect and be useless.",
    {"ignore": "Leave them out.", "keep": "They are truly known beforehand: use them."},
)


def ask_about_leaks(audit: Audit) -> None:
    if not (outcome := audit.outcome):
        return
    for name, predictor in audit.predictors.items():
        if "outcome-leak" in overruled(audit.study, name):
            continue
        has_levels = bool(predictor.variable.levels)
        if not (verdict := gives_away(predictor.values, has_levels, audit.y, len(outcome.levels))):
            continue
        # A lone measurement is the study's whole question, not something left in by mistake.
        lone = len(audit.predictors) == 1 and (not has_levels or verdict != "wholly")
        if verdict == "follows" or lone or name in audit.study.keep:
            message = (
                f"{quote(name)} {'tells' if verdict == 'wholly' else 'comes close to telling'} the outcome. It is "
                "kept: make sure that it is known before the diagnosis, or leave it out with --ignore."
            )
            audit.note("outcome-leak", name, message)
        else:
            how = "straight" if verdict == "wholly" else "almost without error"
            audit.findings.append(ignore_or_keep(_LEAK, name, outcome=quote(outcome.name), how=how))


def ask_about_parts(audit: Audit) -> None:
    """A yes-or-no outcome may have been defined as any of a few findings, or as all of them."""
    if not audit.outcome or len(audit.outcome.levels) != 2:
        return
    rows = np.arange(len(audit.y))[sample_rows(len(audit.y))]
    rows = rows[np.unique(audit.patients[rows], return_index=True)[1]]
    told = {name for one in audit.findings if one.code == "outcome-leak" for name in one.columns}
    columns = {name: one for name, one in audit.predictors.items() if name not in told}
    for level in (0, 1):
        own = audit.y[rows] == level
        if min(own.sum(), (~own).sum()) < 40:
            return
        sure = {
            name: _settled_by(one.values[rows], bool(one.variable.levels), own)
            for name, one in columns.items()
        }
        left, parts = own.copy(), list[str]()
        while sure and len(parts) < _MOST_PARTS and left.sum() > _HARDLY_ANY / 2 * own.sum():
            parts.append(max(sure, key=lambda name: np.count_nonzero(sure[name] & left)))
            left &= ~sure.pop(parts[-1])
        if left.sum() <= _HARDLY_ANY / 2 * own.sum() and len(parts) > 1:
            doubted = [
                name
                for name in parts
                if name not in audit.study.keep and "outcome-leak" not in overruled(audit.study, name)
            ]
            values = {"outcome": quote(audit.outcome.name), "columns": listed(parts)}
            if doubted:
                audit.findings.append(
                    _PARTS.ask(doubted, values, {one: {one: doubted} for one in _PARTS.answers})
                )
            else:
                audit.note(
                    "outcome-leak",
                    parts[0],
                    f"Together, {listed(parts)} tell the outcome. They are kept, as the study asks.",
                )
            return


def _settled_by(x: Floats, has_levels: bool, own: Bools) -> Bools:
    """The rows in levels, or in a tail of numbers, where only this class is found, and in ten rows or more."""
    others = x[~own & ~np.isnan(x)]
    if not len(others):
        return np.zeros(len(x), bool)
    pure = ~np.isin(x, others) & ~np.isnan(x) if has_levels else (x < others.min()) | (x > others.max())
    return pure & (pure.sum() >= 10 * (len(np.unique(x[pure])) if has_levels else 1))


def ignore_or_keep(doubt: Doubt, name: str, **values: str) -> Question:
    return doubt.ask([name], {"column": quote(name), **values}, {one: {one: [name]} for one in doubt.answers})


def gives_away(x: Floats, has_levels: bool, y: Floats, levels: int) -> Verdict | None:
    """Whether a column tells the outcome, on too many patients for that to be luck. `levels` is 0 for a quantity."""
    verdict = None
    for pairs in _wider_looks(x, y):
        if not (verdict := _among_classes(*pairs, has_levels, levels) if levels else _same_order(*pairs)):
            break
    return verdict


def _wider_looks(x: Floats, y: Floats) -> Iterator[tuple[Floats, Floats]]:
    """A sample, where that is enough to clear a column, and then every row."""
    if len(x) > SAMPLE:
        part = known_pairs(x, y, sample_rows(len(x)))
        if len(part[0]) > 500 and np.unique(part[1], return_counts=True)[1].max() < 0.98 * len(part[1]):
            yield part
    yield known_pairs(x, y, slice(None))


def _same_order(x: Floats, y: Floats) -> Verdict | None:
    if len(x) < 50 or (distinct := len(np.unique(x))) <= FEW_CODES or not np.ptp(y):
        return None
    correlation = np.corrcoef(ranks(x), ranks(y))[0, 1]
    if abs(correlation) < 0.9:
        return None
    ranked = y[np.lexsort((y, x * np.sign(correlation)))]
    if (ranked[1:] >= ranked[:-1]).all() and distinct > len(np.unique(y)) / 2:
        return "wholly"
    return "nearly" if abs(correlation) > _SAME_ORDER else None


def _among_classes(x: Floats, y: Floats, has_levels: bool, levels: int) -> Verdict | None:
    classes = y.astype(np.intp)
    sizes = np.bincount(classes, minlength=levels)
    if len(x) < 20 or np.count_nonzero(sizes) < 2:
        return None
    values, places = np.unique(x, return_inverse=True)
    cross = np.bincount(places * levels + classes, minlength=len(values) * levels).reshape(-1, levels)
    outside, follows, slips = len(x) - sizes.max(), False, False
    if has_levels or len(values) <= max(FEW_CODES, levels):
        if 3 * len(values) > len(x) or outside < 5 + len(values) / 2 or len(values) < 2:
            return None
        wrong = len(x) - cross.max(1).sum()
        follows = cross.max(0).sum() == len(x) and np.sort(cross.sum(1))[-2] >= 10
    elif len(x) < 100 or np.sort(sizes)[-2] < 15:
        # A good test can separate a small sample, which Firth's method then answers.
        return None
    else:
        wrong = len(x) - _most_right_by_cuts(cross)
        slips = wrong <= _FEW * outside and _errors_are_far_from_cuts(cross, wrong)
    if (wrong <= _HARDLY_ANY * outside or slips) and sizes.all():
        return "nearly" if wrong else "wholly"
    return "follows" if follows or wrong <= _FEW / 2 * outside else None


def _errors_are_far_from_cuts(cross: Ints, wrong: int) -> bool:
    """A test errs where its classes overlap. An outcome that was defined by a cut errs anywhere, by slips of the pen.

    Slips leave the rows around them pure, so most errors are then in stretches where one class has nine tenths.
    """
    stretch = (cross.sum(1).cumsum() - 1) // max(2 * wrong, 20)
    counts = np.add.reduceat(cross, np.flatnonzero(np.diff(stretch, prepend=-1)))
    errors = counts.sum(1) - counts.max(1)
    return bool(wrong > 2 and errors[errors <= 0.1 * counts.sum(1)].sum() > 0.7 * wrong)


def _most_right_by_cuts(cross: Ints) -> int:
    """How many rows the best cuts classify rightly, given the rows of each class at each ascending value.

    Classes take the order of their means. One of two may also lie on both sides, as abnormal does of normal.
    """
    below = np.vstack([np.zeros_like(cross[0]), cross.cumsum(0)]).T
    order = np.argsort(-below.sum(1) / np.maximum(below[:, -1], 1)).tolist()
    most = 0
    for classes in ([0, 1, 0], [1, 0, 1]) if len(order) == 2 else (order,):
        right = below[classes[0]]
        for level in classes[1:]:
            right = np.maximum.accumulate(right - below[level]) + below[level]
        most = max(most, int(right[-1]))
    return most
