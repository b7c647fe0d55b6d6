"""Excel and OpenDocument workbooks."""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError
from xml.parsers.expat import ExpatError
from zipfile import BadZipFile, is_zipfile

import numpy as np
import polars as pl
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, PasswordError

from workup.arrays import Ints
from workup.core.questions import Objection, Unsettled
from workup.errors import WorkupError
from workup.findings import Finding
from workup.progress import tell
from workup.tables.cell_formats import CellFormats, Places, cell_formats
from workup.tables.cells import Mark, cell_text, is_two_numbers, quote
from workup.tables.collect import Collector, marks_in
from workup.tables.frames import numbers_and_texts
from workup.tables.header import HEAD, find_layout
from workup.tables.layout import finish, name_at
from workup.tables.limits import check_size
from workup.tables.names import counted, matches
from workup.tables.sheets import sheet_name
from workup.tables.table import Reading, Table
from workup.tables.unpacked import Merge, check_unpacked

_BATCH_ROWS = 1_000
"""With many more, the garbage collector takes longer than the reading."""


def read_workbook(path: Path, reading: Reading) -> Table:
    try:
        ods_merges = check_unpacked(path) if is_zipfile(path) else {}
        with CalamineWorkbook.from_path(path) as book:
            name = sheet_name(book, path.name, reading)
            sheet = book.get_sheet_by_name(name, load_merged_cells=not ods_merges)
            merges = ods_merges.get(name, []) if ods_merges else sheet.merged_cell_ranges
            several = len(book.sheet_names) > 1
        formats = cell_formats(path, name)
    except PasswordError:
        raise WorkupError(f"{path.name} is protected by a password. Save a copy without one.") from None
    except (
        CalamineError,
        BadZipFile,
        ExpatError,
        ParseError,
        KeyError,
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
    table = _read_sheet(path.name, sheet, merges, formats, reading)
    note = Finding("reading", (), f"The data are those of the sheet {quote(name)}.")
    return replace(table, findings=(note, *table.findings)) if several else table


def _read_sheet(
    source: str, sheet: CalamineSheet, merges: Sequence[Merge], formats: CellFormats, reading: Reading
) -> Table:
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
        _add(cells, batch, numbers)
        tell("Reading", numbers[-1], sheet.end[0] + 1)
    left = sheet.start[1]

    def by_name(places: Places) -> dict[str, Ints]:
        inside = (column for column in places if 0 <= column - left < sheet.width)
        return {name_at(layout, column - left): np.array(places[column]) + 1 for column in inside}

    usual: Mark | None = None if any(map(_has_thousands_as_text, zip(*top, strict=True))) else "point"
    table = finish(layout, cells, reading, proved, usual, by_name(formats.percent))
    return replace(table, findings=table.findings + _uncomputed(table, by_name(formats.uncomputed), reading))


def _add(cells: Collector, batch: Sequence[Sequence[Any]], rows: Sequence[int]) -> None:
    """A cell that is a number already never becomes text, where it would seem to prove a decimal point."""
    parts = [numbers_and_texts(column) for column in zip(*batch, strict=True)]
    cells.add((pl.Series(numbers) if texts is None else texts for numbers, texts in parts), rows)
    for into, (numbers, texts) in zip(cells.numbers, parts, strict=True):
        if texts is not None:
            np.copyto(into[cells.count - len(rows) : cells.count], numbers, where=~np.isnan(numbers))


def _has_thousands_as_text(cells: Sequence[Any]) -> bool:
    """Whether the text 3.243 stands among whole numbers, as where a spreadsheet did not know the point."""
    numbers = [cell for cell in cells if type(cell) in (int, float)]
    in_doubt = (isinstance(cell, str) and is_two_numbers(cell) for cell in cells)
    return bool(numbers) and not any(number % 1 for number in numbers) and any(in_doubt)


def _uncomputed(table: Table, formulas: Mapping[str, Ints], reading: Reading) -> tuple[Objection, ...]:
    objections = []
    for name, rows in formulas.items():
        if (
            name in table.columns
            and reading.uses(name)
            and (at := np.flatnonzero(np.isin(table.rows, rows))).size
        ):
            message = (
                f"{table.place(name, at[0])} has a formula whose result was never stored "
                f"({counted(len(at), 'such cell')} in the column). Open the workbook in a spreadsheet program, "
                "let it calculate and save it; or leave the column out."
            )
            objections.append(Objection("uncomputed-formula", (name,), message))
    if reading.outcome and matches(reading.outcome, [one.columns[0] for one in objections]):
        raise Unsettled(objections)
    return tuple(objections)


def _body(sheet: CalamineSheet, start: int, merges: Sequence[Merge]) -> Iterator[tuple[int, list[Any]]]:
    """Each row that is not empty, with its number. A cell merged over several rows belongs to each."""
    assert sheet.start is not None
    begins: dict[int, list[tuple[int, int]]] = {}
    for (top, left), (bottom, _) in merges:
        if bottom > top >= start and 0 <= left - sheet.start[1] < sheet.width:
            begins.setdefault(top, []).append((left - sheet.start[1], bottom))
    running: list[tuple[int, int, Any]] = []
    for index, row in islice(
        enumerate(sheet.iter_rows(preserve_errors=True, empty_as_none=True)), start, None
    ):
        if running or index in begins:
            running = [merge for merge in running if merge[1] >= index]
            running += [(column, bottom, row[column]) for column, bottom in begins.get(index, ())]
        for cell in row:
            if cell is not None and (type(cell) is not str or cell.strip()):
                for column, _, merged in running:
                    row[column] = merged
                if CellError in map(type, row):
                    row = [cell.value if isinstance(cell, CellError) else cell for cell in row]
                yield index + 1, row
                break
