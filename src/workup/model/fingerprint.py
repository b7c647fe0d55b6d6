"""Recognising a cohort again, without keeping any of it."""

from hashlib import sha256

import numpy as np

from workup.arrays import Bools, Floats
from workup.study.cohort import Cohort

_RUN = 1024
_ODD = np.uint64(0x9E3779B97F4A7C15)


def data_hash(cohort: Cohort) -> str:
    """Of exactly what was analysed. Past the first rows, runs of values are summed first, which is faster."""
    digest = sha256()
    for array in (cohort.y, *cohort.values):
        bits = np.ascontiguousarray(array, "<f8").view("<u8")
        digest.update(bits[: 16 * _RUN].data)
        digest.update(np.add.reduceat(bits, np.arange(0, len(bits), _RUN)).data)
    return digest.hexdigest()[:16]


def column_prints(cohort: Cohort, count: int = 12) -> list[str]:
    """A hash for each column, most varied first, that outlives sorting the rows, renaming and recoding levels."""
    varied = np.argsort([-len(np.unique(values[:2000])) for values in cohort.values], kind="stable")
    groups = [cohort.y == level for level in range(len(cohort.outcome.levels))] or [cohort.y == cohort.y]
    return [
        _print(cohort.values[index], bool(cohort.variables[index].levels), groups) for index in varied[:count]
    ]


def fingerprint(cohort: Cohort) -> str:
    """Three columns, so that leaving one out of a later study does not hide that the patients are the same."""
    return "-".join(column_prints(cohort, 3))


def _print(values: Floats, has_levels: bool, groups: list[Bools]) -> str:
    known = ~np.isnan(values)
    if has_levels:
        parts = [sorted(np.bincount(values[group & known].astype(np.intp)).tolist()) for group in groups]
    else:
        mixed = values.astype("<f4").view("<u4") * _ODD
        mixed ^= mixed >> np.uint64(29)
        parts = [[int((mixed * (group & known)).sum())] for group in groups]
    return sha256(repr(sorted(parts)).encode()).hexdigest()[:12]
