"""Recognising a cohort again, without keeping any of it."""

import re
from collections.abc import Sequence
from hashlib import sha256
from typing import Any
from urllib.parse import parse_qs, urlencode
from zlib import crc32

import numpy as np

from workup.arrays import Bools, Floats, Ints
from workup.study.cohort import Cohort

_RUN = 1024
_MOST_ROWS = 100_000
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
    varied = _most_varied(cohort)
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
        mixed = _mixed(values.astype("<f4").view("<u4"))
        parts = [[int((mixed * (group & known)).sum())] for group in groups]
    return sha256(repr(sorted(parts)).encode()).hexdigest()[:12]


def sources(evidence: dict[str, Any]) -> list[dict[str, Any]]:
    """What a model's file says of each cohort that it has learned from."""
    return [source for source in (*evidence.get("updated_from", ()), evidence) if source]


def source_text(source: dict[str, Any]) -> str:
    """What recognises a cohort, as one word for a rules file's `learned from`."""
    return urlencode({"fingerprint": source["fingerprint"], **(source["sketch"] or {})}, doseq=True)


def read_source(text: str) -> dict[str, Any]:
    fields = parse_qs(text)
    sums = " ".join(re.findall(r"-?[0-9]{1,9}", " ".join(fields.get("sums", ()))))
    return {
        "fingerprint": "-".join(fields.get("fingerprint", ())),
        "sketch": {"columns": fields.get("columns", []), "sums": sums} if sums else None,
    }


def seen_before(earlier: Sequence[dict[str, Any]], cohort: Cohort) -> str:
    """The start of a sentence on these patients, if all or many were in one of the earlier cohorts."""
    if not earlier:
        return ""
    if {part for source in earlier for part in source["fingerprint"].split("-")} & set(column_prints(cohort)):
        return "These are the patients"
    shared = max(shared_rows(source["sketch"], cohort) for source in earlier)
    return f"About {round(shared, -1):,} of these are patients" * bool(shared)


def sketch(cohort: Cohort) -> dict[str, Any] | None:
    """A few sums by which a good part of these patients can be noticed again, though no single one can.

    Each row adds 1 or -1 to one sum, by a hash of its most varied columns: as few as tell the rows apart, since a
    later table must have them all. None if rows are often equal even in many.
    """
    varied = _most_varied(cohort)
    for columns in (varied[:count] for count in (3, 4, 6, 10, 20, 40)):
        hashes = _row_hashes(cohort, columns)
        if len(hashes) >= max(0.97 * min(len(cohort.y), _MOST_ROWS), 40):
            sums = " ".join(map(str, _sums(hashes, min(256, len(hashes) // 2))))
            return {"columns": [cohort.variables[index].name for index in columns], "sums": sums}
    return None


def shared_rows(earlier: dict[str, Any] | None, cohort: Cohort) -> int:
    """About how many of a cohort's rows went into a sketch; 0 if that could be chance."""
    names = [variable.name for variable in cohort.variables]
    if not earlier or not set(earlier["columns"]) <= set(names):
        return 0
    old = np.array(earlier["sums"].split(), np.int64)
    hashes = _row_hashes(cohort, [names.index(name) for name in earlier["columns"]])
    new = _sums(hashes, len(old))
    chance = np.sqrt(float(old @ old) * float(new @ new) / len(old))
    return min(int(old @ new), len(hashes)) if old @ new > max(4.5 * chance, 0.1 * len(hashes)) else 0


def _most_varied(cohort: Cohort) -> list[int]:
    return np.argsort([-len(np.unique(values[:2000])) for values in cohort.values], kind="stable").tolist()


def _row_hashes(cohort: Cohort, columns: list[int]) -> Ints:
    """The distinct ones, among the first rows."""
    hashes: Ints = np.zeros(min(len(cohort.y), _MOST_ROWS), np.uint64)
    for index in columns:
        values, levels = cohort.values[index, :_MOST_ROWS], cohort.variables[index].levels
        bits = np.nan_to_num(values).astype("<f4").view("<u4")
        if levels:
            # By name, since a level's index changes when another level comes or goes.
            names = np.array([*(crc32(level.encode()) for level in levels), 0], np.uint32)
            bits = names[np.nan_to_num(values, nan=-1).astype(np.intp)]
        hashes = _mixed(hashes + bits)
    ascending = np.sort(_mixed(hashes))
    return ascending[np.append(True, ascending[1:] != ascending[:-1])]


def _sums(hashes: Ints, count: int) -> Ints:
    return np.bincount((hashes >> 8).astype(np.int64) % count, 2.0 * (hashes & 1) - 1, count).astype(np.int64)


def _mixed(bits: Ints) -> Ints:
    mixed = bits * _ODD
    return mixed ^ (mixed >> np.uint64(29))
