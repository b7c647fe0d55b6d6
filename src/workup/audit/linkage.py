"""Finding patients in a table that may hold them already.

A pair of records is weighed as by Fellegi and Sunter (1969): the log likelihood ratio that they are one patient's is
the sum, over the values that both have, of -log(the value's frequency) if they agree and log(`_SLIPS`) if not.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from workup.arrays import Floats, Ints
from workup.audit.state import Audit
from workup.study.cohort import Cohort
from workup.tables.cells import fold
from workup.tables.table import Column

_SLIPS = 0.01
"""The share of values that differ between two records of one patient."""
_ODDS = 10_000
"""Against values alone agreeing so well with any row by chance."""
_TOLERANCE = 1e-3
"""Relative, for a value that was converted from another unit and rounded."""
_MARGIN = 1.25
"""Over the weight that a row reaches with another patient's once in a hundred times."""
_MOST_TRIED, _MOST_COMPARED = 2_000, 300
_NEARLY_ALL = 0.9


def rows_by_reference(columns: Iterable[Column], references: Sequence[str]) -> list[list[int]]:
    """For each reference, the rows that have it in any of these columns."""
    keys = list(map(_reference_key, references))
    found: dict[str, list[int]] = {key: [] for key in keys}
    for column in columns:
        texts, codes = column.distinct()
        wanted = {code: key for code, key in enumerate(map(_reference_key, texts)) if key in found}
        for row in np.flatnonzero(np.isin(codes, list(wanted))).tolist():
            found[wanted[codes[row]]].append(row)
    return [found[key] for key in keys]


def _reference_key(text: str) -> str:
    """A spreadsheet drops a number's leading zeros."""
    return fold(text).lstrip("0")


def same_patients(audit: Audit, others: Cohort, references: Sequence[str]) -> Ints:
    """(others,): each one's row in the assembled cohort, or -1.

    That takes the same reference and values that speak for it, or else values that are beyond chance.
    """
    named = rows_by_reference(_naming_columns(audit), references)
    pairs, beyond_chance = _Pairs(audit.values, others.values), _beyond_chance(audit)
    rows = np.full(len(references), -1)
    for place, own in enumerate(named):
        for candidates, least in ((np.array(own, np.intp), 0.0), (pairs.likeliest(place), beyond_chance)):
            weights = pairs.weights(place, candidates)
            if (weights > least).any():
                rows[place] = candidates[weights.argmax()]
                break
    return rows


def _beyond_chance(audit: Audit) -> float:
    """Signs that go together agree more than their frequencies suggest, as the table's own patients show."""
    count = len(audit.patients)
    some = np.arange(0, count, count // _MOST_COMPARED + 1)
    pairs, best = _Pairs(audit.values, audit.values[:, some]), []
    for place, row in enumerate(some):
        candidates = pairs.likeliest(place)
        strangers = candidates[audit.patients[candidates] != audit.patients[row]]
        best.append(pairs.weights(place, strangers).max(initial=0))
    return float(max(np.log(_ODDS * count), _MARGIN * np.quantile(best, 0.99)))


def _naming_columns(audit: Audit) -> list[Column]:
    """Those that are no predictors, and tell most rows apart."""
    return [
        column
        for name, column in audit.table.columns.items()
        if name == audit.study.patient or 2 * len(column.distinct()[0]) > column.filled().sum()
    ]


class _Agreeing:
    """The rows of a column that agree with each of some values."""

    def __init__(self, column: Floats, wanted: Floats) -> None:
        self.known = int(np.count_nonzero(~np.isnan(column)))
        self._order = np.argsort(column)[: self.known]
        ascending, slack = column[self._order], _TOLERANCE * np.abs(wanted)
        self._starts = np.searchsorted(ascending, wanted - slack)
        self._ends = np.searchsorted(ascending, wanted + slack, "right")

    def rows(self, place: int) -> Ints:
        return self._order[self._starts[place] : self._ends[place]]


class _Pairs:
    """A table's rows against some patients, both as (variables, rows)."""

    def __init__(self, table: Floats, patients: Floats) -> None:
        self._table, self._patients = table, patients
        self._columns = [_Agreeing(*pair) for pair in zip(table, patients, strict=True)]

    def likeliest(self, place: int) -> Ints:
        """The rows that have either of a patient's two rarest values, of which one is no slip."""
        alike = (column.rows(place) for column in self._columns)
        rarest = sorted((rows for rows in alike if 0 < len(rows) <= _MOST_TRIED), key=len)[:2]
        return np.concatenate([np.empty(0, np.intp), *rarest])

    def weights(self, place: int, rows: Ints) -> Floats:
        own = self._patients[:, place]
        frequencies = [max(len(column.rows(place)), 1) / column.known for column in self._columns]
        gaps = np.abs(self._table[:, rows].T - own)
        each = np.where(gaps <= _TOLERANCE * np.abs(own), -np.log(frequencies), np.log(_SLIPS))
        return np.where(np.isnan(gaps), 0, each).sum(-1)


def appended_patients(cohort: Cohort, others: Cohort, growth: int) -> Ints:
    """(others,): each one's row or -1, for those who may have been added to a table that has grown by so many.

    With few values, one patient's having an equal row proves nothing. Together they do, if more have one than the
    table's own rows do among themselves, or if nearly all of the oldest have one and the table has grown to hold them.
    """
    free: dict[bytes, list[int]] = defaultdict(list)
    for row, key in enumerate(_row_keys(cohort)):
        free[key].append(row)
    alone = Counter(map(len, free.values()))[1]
    by_chance = len(others.y) * (1 - alone / len(cohort.y))
    rows = np.array([free[key].pop() if free[key] else -1 for key in _row_keys(others)], np.intp)
    if np.count_nonzero(rows >= 0) > by_chance + 3 * np.sqrt(by_chance):
        return rows
    oldest = np.arange(len(rows)) < growth
    is_proved = np.count_nonzero(rows[oldest] >= 0) >= _NEARLY_ALL * oldest.sum()
    return np.where(oldest & is_proved, rows, -1)


def _row_keys(cohort: Cohort) -> list[bytes]:
    rows = np.nan_to_num(np.vstack([cohort.values, cohort.y]).T.astype(np.float32), nan=np.inf) + 0.0
    return [row.tobytes() for row in rows]
