"""pandas and polars frames. pandas is never imported: its frames are known by what they can do."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from workup.errors import WorkupError
from workup.tables.cells import TOO_LARGE, cell_text
from workup.tables.collect import marks_in, raw_column, settle, split
from workup.tables.layout import HEAD, check_names
from workup.tables.limits import check_size
from workup.tables.names import counted
from workup.tables.table import Column, Reading, Table


def is_pandas(data: object) -> bool:
    return hasattr(type(data), "iloc") and hasattr(data, "columns")


def exact_text(cell: object) -> str:
    """A typed cell as text. The exponent keeps a float such as 1.234 from being taken for a thousand."""
    if isinstance(cell, float | np.floating):
        text = str(cell)
        return text + "e0" if text[-4:-3] == "." and "e" not in text else text
    return "" if cell is None else str(cell)


def read_frame(frame: Any, reading: Reading, source: str = "The table") -> Table:
    check_size(source, *frame.shape)
    names = column_names(source, list(frame.columns), reading)
    if is_pandas(frame):
        parts = [_from_pandas(series) for _, series in frame.items()]
    else:
        parts = [_from_polars(series) for series in frame.get_columns()]
    columns, proved = {}, {}
    for name, (series, order) in zip(names, parts, strict=True):
        if isinstance(series, pl.Series):
            numbers, rest = split(series, len(series))
            if series.dtype == pl.String:
                proved[name] = marks_in(filter(None, series.head(HEAD)))
            columns[name] = replace(
                raw_column(name, numbers, [] if rest is None else [(0, rest)]), order=order
            )
        else:
            columns[name] = Column(name, series)
    return settle(Table(source, columns, np.arange(1, len(frame) + 1)), reading.decimal, proved)


def column_names(source: str, headers: Sequence[object], reading: Reading) -> list[str]:
    if reading.columns and len(reading.columns) != len(headers):
        given = counted(len(reading.columns), "name")
        raise WorkupError(f"--columns gives {given}, but there are {len(headers)} columns.")
    names = [cell_text(name) or f"column {i + 1}" for i, name in enumerate(reading.columns or headers)]
    check_names(source, names)
    return names


def _from_polars(series: pl.Series) -> tuple[pl.Series, tuple[str, ...]]:
    kind = series.dtype
    order = tuple(kind.categories) if isinstance(kind, pl.Enum) else ()
    if kind.is_numeric() or kind == pl.Null:
        numbers = series.cast(pl.Float64)
        if not kind.is_integer() or not (np.abs(numbers.to_numpy()) >= 1e15).any():
            return numbers, ()
    if kind.is_nested() or kind in (pl.Object, pl.Binary, pl.Duration):
        return pl.Series([exact_text(cell) for cell in series.to_list()], dtype=pl.String), ()
    return series.cast(pl.String), order


def _from_pandas(series: Any) -> tuple[Any, tuple[str, ...]]:
    """Plain numbers stay in NumPy; anything else goes the way of a polars series."""
    kind = series.dtype.kind
    if kind in "fiu":
        numbers = series.to_numpy(np.float64, na_value=np.nan)
        if not (np.abs(numbers) >= (TOO_LARGE if kind == "f" else 1e15)).any():
            return numbers, ()
    if series.dtype == object:
        series = series.map(exact_text, na_action="ignore")
    codes, distinct = series.factorize()
    texts = pl.Series([*map(exact_text, distinct), None], dtype=pl.String)
    ordered = getattr(series.dtype, "ordered", False)
    return texts.gather(codes), tuple(map(cell_text, series.dtype.categories)) if ordered else ()
