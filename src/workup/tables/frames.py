"""pandas and polars frames. pandas is never imported: its frames are known by what they can do."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from types import NoneType
from typing import Any

import numpy as np
import polars as pl

from workup.arrays import Floats
from workup.errors import WorkupError
from workup.tables.cells import PLAIN_NUMBER, TOO_LARGE, cell_text
from workup.tables.collect import marks_in, raw_column, settle, split
from workup.tables.floats import as_typed
from workup.tables.header import HEAD
from workup.tables.limits import check_size
from workup.tables.names import counted, distinct_names
from workup.tables.percent import on_one_scale, written_as_percent
from workup.tables.table import Reading, Table


@dataclass(frozen=True)
class _Cells:
    """One column of a frame: the cells that are numbers already, and those that are still to be read."""

    numbers: Floats | None
    texts: pl.Series | None = None
    order: tuple[str, ...] = ()
    graded: bool = False


def is_pandas(data: object) -> bool:
    return hasattr(type(data), "iloc") and hasattr(data, "columns")


def numbers_and_texts(cells: Sequence[Any]) -> tuple[Floats, pl.Series | None]:
    """Cells of any types, as their numbers and, if there are others, those as text."""
    if set(map(type, cells)) <= {float, NoneType}:
        numbers = pl.Series(cells, dtype=pl.Float64).to_numpy()
        if not (np.abs(numbers) >= TOO_LARGE).any():
            return numbers, None
    typed = list(map(_is_number, cells))
    numbers = np.array(
        [cell if is_number else np.nan for cell, is_number in zip(cells, typed, strict=True)], float
    )
    texts = [
        None if is_number or cell is None else str(cell) for cell, is_number in zip(cells, typed, strict=True)
    ]
    return numbers, pl.Series(texts, dtype=pl.String) if any(texts) else None


def _is_number(cell: object) -> bool:
    """A whole number of 16 digits is a record number, which a float would round into its neighbour's."""
    if isinstance(cell, float | np.floating | Decimal):
        return not abs(float(cell)) >= TOO_LARGE
    return isinstance(cell, int | np.integer) and not isinstance(cell, bool) and abs(int(cell)) < 10**15


def read_frame(frame: Any, reading: Reading, source: str = "The table") -> Table:
    check_size(source, *frame.shape)
    if is_pandas(frame):
        parts = [_from_pandas(series) for _, series in frame.items()]
    else:
        parts = [_from_polars(series) for series in frame.get_columns()]
    return _table(source, column_names(source, list(frame.columns), reading), parts, len(frame), reading)


def read_rows(headers: Sequence[object], rows: Sequence[Sequence[Any]], reading: Reading) -> Table:
    parts = [_Cells(*numbers_and_texts([row[index] for row in rows])) for index in range(len(headers))]
    return _table("The table", column_names("The table", headers, reading), parts, len(rows), reading)


def _table(source: str, names: Sequence[str], parts: Sequence[_Cells], rows: int, reading: Reading) -> Table:
    columns, proved = {}, {}
    for name, part in zip(names, parts, strict=True):
        numbers, rest = part.numbers, None
        if part.texts is not None:
            read, rest = split(part.texts, rows)
            numbers = read if numbers is None else np.where(np.isnan(numbers), read, numbers)
            proved[name] = marks_in(filter(None, part.texts.head(HEAD)))
        assert numbers is not None
        column = raw_column(name, as_typed(numbers), [] if rest is None else [(0, rest)])
        columns[name] = replace(column, order=part.order, graded=part.graded) if part.order else column
    written = {name: written_as_percent(column) for name, column in columns.items()}
    table = settle(Table(source, columns, np.arange(1, rows + 1)), reading.decimal, proved)
    return on_one_scale(table, written, {}, reading)


def column_names(source: str, headers: Sequence[object], reading: Reading) -> list[str]:
    if reading.columns and len(reading.columns) != len(headers):
        given = counted(len(reading.columns), "name")
        raise WorkupError(f"--columns gives {given}, but there are {len(headers)} columns.")
    names = [cell_text(name) or f"column {i + 1}" for i, name in enumerate(reading.columns or headers)]
    return distinct_names(source, names)


def _from_polars(series: pl.Series) -> _Cells:
    kind = series.dtype
    if kind.is_numeric() or kind == pl.Null:
        numbers = series.cast(pl.Float64).to_numpy()
        if _are_plain(numbers, kind.is_integer()):
            return _Cells(numbers)
    if kind.is_numeric() or kind.is_nested() or kind in (pl.Object, pl.Binary, pl.Duration):
        return _Cells(*numbers_and_texts(series.to_list()))
    order: tuple[str, ...] = ()
    if isinstance(kind, pl.Enum):
        order = tuple(kind.categories)
    elif kind == pl.Categorical:
        order = _order(series.drop_nulls().unique().cast(pl.String).sort().to_list())
    return _Cells(None, series.cast(pl.String), order)


def _from_pandas(series: Any) -> _Cells:
    """Plain numbers stay in NumPy; anything else is read once for each distinct cell."""
    kind = series.dtype.kind
    if kind in "fiu" and _are_plain(numbers := series.to_numpy(np.float64, na_value=np.nan), kind != "f"):
        return _Cells(numbers)
    if series.dtype == object:
        return _Cells(*numbers_and_texts(series.where(series.notna(), None).tolist()))
    codes, distinct = series.factorize()
    numbers, texts = numbers_and_texts([*distinct, None])
    cells = _Cells(
        None if texts is not None and np.isnan(numbers).all() else numbers[codes],
        None if texts is None else texts.gather(codes),
    )
    if not hasattr(series.dtype, "categories"):
        return cells
    listed = list(map(cell_text, series.dtype.categories))
    return replace(
        cells, order=tuple(listed) if series.dtype.ordered else _order(listed), graded=series.dtype.ordered
    )


def _are_plain(numbers: Floats, whole: bool) -> bool:
    return not (np.abs(numbers) >= (1e15 if whole else TOO_LARGE)).any()


def _order(categories: list[str]) -> tuple[str, ...]:
    """Codes are levels because they are categories. Words in the order of the alphabet were never put in any."""
    if categories != sorted(categories):
        return tuple(categories)
    return tuple(sorted(categories, key=float)) if all(map(PLAIN_NUMBER.fullmatch, categories)) else ()
