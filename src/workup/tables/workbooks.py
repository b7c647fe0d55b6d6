"""Excel and OpenDocument workbooks."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from types import NoneType
from typing import Any
from xml.parsers.expat import ExpatError
from zipfile import BadZipFile, is_zipfile

import polars as pl
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, PasswordError, SheetVisibleEnum

from workup.errors import WorkupError
from workup.findings import Finding
from workup.progress import tell
from workup.tables.cells import cell_text, quote
from workup.tables.collect import Collector, marks_in
from workup.tables.frames import exact_text
from workup.tables.layout import HEAD, find_layout, finish
from workup.tables.limits import check_size
from workup.tables.names import find, listed
from workup.tables.table import Reading, Table
from workup.tables.unpacked import Merge, check_unpacked

_BATCH_ROWS = 1_000
"""With many more, the garbage collector takes longer than the reading."""


def read_workbook(path: Path, reading: Reading) -> Table:
    try:
        ods_merges = check_unpacked(path) if is_zipfile(path) else {}
        with CalamineWorkbook.from_path(path) as book:
            name = _sheet_name(book, path, reading.sheet)
            sheet = book.get_sheet_by_name(name, load_merged_cells=not ods_merges)
            merges = ods_merges.get(name, []) if ods_merges else sheet.merged_cell_ranges
            several = len(book.sheet_names) > 1
    except PasswordError:
        raise WorkupError(f"{path.name} is protected by a password. Save a copy without one.") from None
    except (
        CalamineError,
        BadZipFile,
        ExpatError,
        zlib.error,
        ValueError,
        EOFError,
        NotImplementedError,
    ) as error:
        with path.open("rb") as file:
            old = file.read(2) in (b"\x09\x00", b"\x09\x02", b"\x09\x04")
        cause = (
            "is in the format of Excel 2, 3 or 4"
            if old
            else f"is damaged, or is not a {path.suffix} workbook"
        )
        raise WorkupError(
            f"{path.name} {cause}, and cannot be read. Open it in a spreadsheet program and save it again as "
            ".xlsx or CSV."
        ) from error
    table = _read_sheet(path.name, sheet, merges, reading)
    note = Finding("reading", (), f"The data are those of the sheet {quote(name)}.")
    return replace(table, findings=(note, *table.findings)) if several else table


def _sheet_name(book: CalamineWorkbook, path: Path, asked: str | None) -> str:
    names = book.sheet_names
    if asked is not None:
        if asked not in names and asked.isdecimal() and 1 <= int(asked) <= len(names):
            return names[int(asked) - 1]
        return find(asked, names, f"--sheet: {path.name} has no sheet")
    if not names:
        raise WorkupError(f"{path.name} has no sheets.")

    def has_table(name: str) -> bool:
        rows = book.get_sheet_by_name(name, load_merged_cells=False).to_python(nrows=HEAD)
        return sum(sum(cell != "" for cell in row) > 1 for row in rows) > 1

    tables = [name for name in names if len(names) == 1 or has_table(name)] or names[:1]
    visible = {sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible}
    tables = [name for name in tables if name in visible] or tables
    if len(tables) > 1:
        raise WorkupError(
            f"{path.name} has data on several sheets: {listed(tables)}. Choose one with --sheet."
        )
    return tables[0]


def _read_sheet(source: str, sheet: CalamineSheet, merges: Sequence[Merge], reading: Reading) -> Table:
    if sheet.start is None or sheet.end is None:
        raise WorkupError(f"The sheet {quote(sheet.name)} of {source} is empty.")
    check_size(source, sheet.height - 1, sheet.width)
    top = list(islice(sheet.iter_rows(), sheet.start[0] + HEAD))
    layout = find_layout(source, [[cell_text(cell) for cell in row] for row in top], reading)
    # Only what was typed as text can show the typist's decimal mark.
    proved = {
        name: marks_in(cell for row in top[layout.start :] if isinstance(cell := row[index], str))
        for index, name in enumerate(layout.names)
    }
    cells = Collector(sheet.width, sheet.end[0] + 1)
    rows = _body(sheet, layout.start, merges)
    for first in rows:
        numbers, batch = zip(*chain([first], islice(rows, _BATCH_ROWS - 1)), strict=True)
        cells.add(map(_series, zip(*batch, strict=True)), numbers)
        tell("Reading", numbers[-1], sheet.end[0] + 1)
    return finish(layout, cells, reading.decimal, proved)


def _series(cells: Sequence[Any]) -> pl.Series:
    if set(map(type, cells)) <= {float, NoneType}:
        return pl.Series(cells, dtype=pl.Float64)
    return pl.Series([cell if cell is None else exact_text(cell) for cell in cells], dtype=pl.String)


def _body(sheet: CalamineSheet, start: int, merges: Sequence[Merge]) -> Iterator[tuple[int, list[Any]]]:
    """Each row that is not empty, with its number. A cell merged over several rows belongs to each."""
    assert sheet.start is not None
    begins: dict[int, list[tuple[int, int]]] = {}
    for (top, left), (bottom, _) in merges:
        if bottom > top >= start and 0 <= left - sheet.start[1] < sheet.width:
            begins.setdefault(top, []).append((left - sheet.start[1], bottom))
    running: list[tuple[int, int, Any]] = []
    for index, row in islice(enumerate(sheet.iter_rows(empty_as_none=True)), start, None):
        if running or index in begins:
            running = [merge for merge in running if merge[1] >= index]
            running += [(column, bottom, row[column]) for column, bottom in begins.get(index, ())]
        for cell in row:
            if cell is not None and (type(cell) is not str or cell.strip()):
                for column, _, merged in running:
                    row[column] = merged
                yield index + 1, row
                break
