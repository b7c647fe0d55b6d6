"""Gathering batches of raw cells into columns, and settling which cells are numbers and gaps."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import TypeVar

import numpy as np
import polars as pl

from workup.arrays import Floats, Ints
from workup.findings import Finding
from workup.tables.cells import (
    EMPTY,
    TOO_LARGE,
    Mark,
    choices_in,
    fold,
    is_gap,
    limit_of,
    number_text,
    read_number,
    readings,
    tidy,
)
from workup.tables.table import Column, Table
from workup.tables.thousands import GROUPED

_FEW = 2_000
"""Up to this many cells, Python is done before a polars query has started."""
_TWO_WAYS = f"^{GROUPED.pattern}$"
_In = TypeVar("_In")
_Out = TypeVar("_Out")


class Collector:
    """Columns that are filled batch by batch, so that a large file is never held twice."""

    def __init__(self, width: int, most_rows: int) -> None:
        self.numbers = np.empty((width, most_rows))
        self.texts: list[list[tuple[int, pl.Series]]] = [[] for _ in range(width)]
        self.rows = np.empty(most_rows, np.int32)
        self.count = 0
        self.bare_rows: list[int] = []

    def add(self, batch: Iterable[pl.Series], rows: Ints | Sequence[int]) -> None:
        """Each series holds floats or strings."""
        span = slice(self.count, self.count + len(rows))
        for series, numbers, texts in zip(batch, self.numbers, self.texts, strict=True):
            numbers[span], rest = split(series, len(numbers))
            if rest is not None:
                texts.append((self.count, rest))
        self.rows[span] = rows
        self.count = span.stop

    def columns(self, names: Sequence[str]) -> list[Column]:
        parts = zip(names, self.numbers[:, : self.count], self.texts, strict=True)
        return list(map_columns(lambda part: raw_column(*part), parts, self.count))


def map_columns(work: Callable[[_In], _Out], columns: Iterable[_In], rows: int) -> Iterator[_Out]:
    """In order. Long columns go to threads, since NumPy and polars then do the work without the interpreter."""
    if rows < 50 * _FEW:
        yield from map(work, columns)
    else:
        with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
            yield from pool.map(work, columns)


def split(series: pl.Series, rows: int) -> tuple[Floats, pl.Series | None]:
    """The numbers that need no thought, and the cells that are left to read one by one.

    `rows` is the length of the whole column: a wide table comes in short batches, however long it is.
    """
    if series.dtype != pl.String:
        numbers = series.to_numpy()
        if not (endless := np.abs(numbers) >= TOO_LARGE).any():
            return numbers, None
        rest = pl.select(pl.when(pl.Series(endless)).then(series.cast(pl.String))).to_series()
        return np.where(endless, np.nan, numbers), rest
    if rows <= _FEW or _are_words(series) or _list_choices(set(filter(None, series.head(300)))):
        return np.broadcast_to(np.nan, len(series)), series
    cells = series.str.strip_chars()
    numbers = cells.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False).to_numpy()
    # A whole number of 16 digits is a record number; NaN stands for all that is no number at all.
    certain = (np.abs(numbers) < 1e15) & ~cells.str.contains(_TWO_WAYS).fill_null(False).to_numpy()
    rest = cells.scatter(np.flatnonzero(certain), None)
    return np.where(certain, numbers, np.nan), rest if rest.null_count() < len(rest) else None


def _are_words(cells: pl.Series) -> bool:
    first = set(filter(None, cells.head(100).to_list()))
    return not all(map(is_gap, first)) and not any(readings(limit_of(t) or t) for t in first)


def _list_choices(cells: Collection[str]) -> bool:
    """Whether these different cells look like 1, 3 and 1,3: lists in order, of numbers that also stand alone."""
    lists = [choices_in(cell) for cell in cells]
    several = [(cell, found) for cell, found in zip(cells, lists, strict=True) if len(found) > 1]
    odd = [cell for cell, found in zip(cells, lists, strict=True) if not found and not is_gap(cell)]
    if not several or len(odd) > len(cells) / 5 or len({one for found in lists for one in found}) > 30:
        return False
    if no_numbers := sum(not readings(cell) for cell, _ in several):
        return len(several) > 1 and no_numbers >= len(several) / 20
    alone, later = {found[0] for found in lists if len(found) == 1}, {found[1] for _, found in several}
    in_order = all(found == sorted(found) for _, found in several) and not any(map(readings, odd))
    return in_order and later != {5} and 2 * len(later & alone) > len(later)


def may_list_choices(column: Column) -> bool:
    sample = column.texts[:300]
    if not any(len(choices_in(text)) > 1 for text in sample):
        return False
    numbers = np.unique(column.numbers[:_FEW])
    return _list_choices({*sample, *map(number_text, numbers[~np.isnan(numbers)])})


def raw_column(name: str, numbers: Floats, pieces: Sequence[tuple[int, pl.Series]]) -> Column:
    """`pieces` are runs of text cells, each with the index at which it starts."""
    if not pieces:
        return Column(name, numbers)
    cells = pl.concat([piece for _, piece in pieces]) if len(pieces) > 1 else pieces[0][1]
    found: Ints
    if len(cells) <= _FEW:
        places: dict[str, int] = {}
        found = np.array([places.setdefault(c, len(places)) if c else -1 for c in cells.to_list()], np.int32)
        texts = list(places)
    else:
        texts, found = _numbered(cells)
    codes, taken = np.full(len(numbers), -1, np.int32), 0
    for start, piece in pieces:
        codes[start : start + len(piece)] = found[taken : taken + len(piece)]
        taken += len(piece)
    return Column(name, numbers, texts, codes if texts else None)


def _numbered(cells: pl.Series) -> tuple[list[str], Ints]:
    """The distinct texts, and each cell's index among them. The first rows usually hold every level."""
    for part in (cells.head(_FEW), cells):
        distinct = part.drop_nulls().unique(maintain_order=True)
        if len(distinct) == len(cells):
            return distinct.to_list(), np.arange(len(cells), dtype=np.int32)
        if len(distinct) < _FEW // 10 or part is cells:
            levels = cells.cast(pl.Enum(distinct), strict=False)
            if levels.null_count() == cells.null_count():
                break
    return distinct.to_list(), levels.to_physical().cast(pl.Int32).fill_null(-1).to_numpy()


def marks_in(texts: Iterable[str]) -> set[str]:
    """The decimal marks that these cells prove: 12,5 proves the comma, and 1,234 nothing."""
    with_marks = (readings(limit_of(text) or text) for text in texts if "," in text or "." in text)
    return {next(iter(found)) for found in with_marks if len(found) == 1}


def settle(
    table: Table, decimal: Mark | None, proved: dict[str, set[str]], usual: Mark | None = "point"
) -> Table:
    """Read each distinct text once.

    A cell such as 1,234 follows the `decimal` mark that the user gave, or else the one that other cells of
    its column prove (`proved` has those of cells that are numbers already), or else the table's. With no
    proof at all, 1.234 follows the `usual` mark. What is still in doubt stays text, and so does a 1,2
    that may be two choices.
    """
    lists = {name for name, column in table.columns.items() if may_list_choices(column)}
    marks = {
        name: set() if name in lists else proved.get(name, set()) | marks_in(column.texts[:_FEW])
        for name, column in table.columns.items()
    }
    anywhere = set().union(*marks.values())
    columns = {}
    for name, column in table.columns.items():
        proof = marks[name] or anywhere
        mark = decimal or (None if len(proof) != 1 else "comma" if "comma" in proof else "point")
        column = replace(column, mark=mark)
        columns[name] = (
            _read_texts(column, None if proof else usual, name in lists) if column.texts else column
        )
    findings = table.findings
    if commas := tuple(name for name in columns if "comma" in marks[name]):
        findings += (
            Finding("reading", commas, "Numbers are written with a decimal comma: 4,7 is read as 4.7."),
        )
    return replace(table, columns=columns, findings=findings)


def _read_texts(column: Column, usual: Mark | None, has_lists: bool) -> Column:
    def meaning(text: str) -> str | float:
        if has_lists and len(choices_in(text)) > 1:
            return tidy(text)
        number = read_number(text, column.mark or (None if "," in text else usual))
        if number is not None:
            return number
        return np.nan if is_gap(text) else tidy(text)

    if len(column.texts) > 5 * _FEW and not any(map(readings, column.texts[:_FEW])):
        # Record numbers or notes: only the gaps among them matter, and those are short.
        meanings = [meaning(text) if len(text) < 4 else text.strip() for text in column.texts]
        return column if meanings == column.texts else column.recode(meanings)
    meanings = [meaning(text) for text in column.texts]
    grouped = [
        isinstance(meant, float) and abs(meant) < 1000 and bool(GROUPED.fullmatch(text.strip()))
        for text, meant in zip(column.texts, meanings, strict=True)
    ]
    if any(grouped):
        column = replace(column, grouped=np.array([*grouped, False])[column.codes])
    spoken = [
        tidy(text) if meant is np.nan and fold(text) not in EMPTY else np.nan
        for text, meant in zip(column.texts, meanings, strict=True)
    ]
    if all(text is np.nan for text in spoken):
        return column.recode(meanings)
    gaps = Column(column.name, np.broadcast_to(np.nan, len(column.numbers)), column.texts, column.codes)
    return replace(column.recode(meanings), gaps=gaps.recode(spoken))
