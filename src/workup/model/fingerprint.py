"""Recognising a cohort again, without keeping any of it."""

from hashlib import sha256

import numpy as np

from workup.study.cohort import Cohort


def data_hash(cohort: Cohort) -> str:
    """Of exactly what was analysed."""
    digest = sha256()
    for array in (cohort.y, *cohort.values):
        digest.update(np.ascontiguousarray(array, "<f8").data)
    return digest.hexdigest()[:16]


def column_prints(cohort: Cohort) -> list[str]:
    """A hash for each column, most varied first, that outlives sorting the rows, renaming and recoding levels."""
    varied = np.argsort([-len(np.unique(values[:2000])) for values in cohort.values], kind="stable")
    return [_print(cohort, int(index)) for index in varied[:12]]


def fingerprint(cohort: Cohort) -> str:
    """Three columns, so that leaving one out of a later study does not hide that the patients are the same."""
    return "-".join(column_prints(cohort)[:3])


def _print(cohort: Cohort, index: int) -> str:
    values, groups = cohort.values[index], cohort.y if cohort.outcome.levels else np.zeros(len(cohort.y))
    parts = []
    for group in np.unique(groups):
        known = values[(groups == group) & ~np.isnan(values)]
        summary = np.sort(np.bincount(known.astype(np.intp)) if cohort.variables[index].levels else known)
        parts.append(sha256(summary.astype("<f4").tobytes()).digest())
    return sha256(b"".join(sorted(parts))).hexdigest()[:12]
