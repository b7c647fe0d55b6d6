"""What a workbook says of its cells besides their values, which calamine does not tell."""

import io
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, TypeAlias
from xml.etree.ElementTree import Element, fromstring, iterparse
from zipfile import ZipFile, is_zipfile

Places: TypeAlias = defaultdict[int, list[int]]
"""The rows of some cells by their column, both from 0."""

_LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[[^]]*\]')
"""The parts of a number format in which a percent sign is only shown, and multiplies nothing."""
_BUILT_IN_PERCENT = {"9", "10"}
_FORMULA = re.compile(rb"<(?:\w+:)?f[\s>/]")
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"


@dataclass(frozen=True)
class CellFormats:
    percent: Places = field(default_factory=lambda: defaultdict(list))
    """Numbers that are shown as percentages."""
    uncomputed: Places = field(default_factory=lambda: defaultdict(list))
    """Formulas with no stored result, as programs other than spreadsheets write them."""


def cell_formats(path: Path, sheet: str) -> CellFormats:
    if not is_zipfile(path):
        return _of_xls(path, sheet)
    with ZipFile(path) as archive:
        if "content.xml" in archive.namelist():
            with archive.open("content.xml") as content:
                return _of_ods(content, sheet)
        return _of_xlsx(archive, sheet) if "xl/workbook.xml" in archive.namelist() else CellFormats()


def _is_percent(number_format: str) -> bool:
    return "%" in _LITERAL.sub("", number_format)


def _of_xls(path: Path, name: str) -> CellFormats:
    import xlrd

    found = CellFormats()
    try:
        with xlrd.open_workbook(path, io.StringIO(), formatting_info=True, on_demand=True) as book:
            styles = {
                style.xf_index
                for style in book.xf_list
                if _is_percent(book.format_map[style.format_key].format_str or "")
            }
            if styles:
                sheet = book.sheet_by_name(name)
                for row in range(sheet.nrows):
                    for column, cell in enumerate(sheet.row(row)):
                        if cell.xf_index in styles:
                            found.percent[column].append(row)
    except (xlrd.XLRDError, xlrd.compdoc.CompDocError, AssertionError) as error:
        raise ValueError(error) from error
    return found


def _of_xlsx(archive: ZipFile, name: str) -> CellFormats:
    found = CellFormats()
    book = fromstring(archive.read("xl/workbook.xml"))
    part, styles = _part_of(archive, book, name), _percent_styles(archive)
    if not styles and not _has_formulas(archive, part):
        return found
    zeros: Places = defaultdict(list)
    any_result = False
    with archive.open(part) as sheet:
        for row, column, cell in _xlsx_cells(sheet):
            if cell.get("s", "0") in styles:
                found.percent[column].append(row)
            if len(cell) and cell[0].tag.rpartition("}")[2] == "f":
                result = cell.findtext("{*}v")
                if result is None or (not result and cell.get("t") != "str"):
                    found.uncomputed[column].append(row)
                elif result == "0":
                    zeros[column].append(row)
                else:
                    any_result = True
    # Some programs store 0 for every formula, and ask the spreadsheet to work them all out on opening.
    if not any_result and any(
        one.get("fullCalcOnLoad") in ("1", "true") for one in book.iterfind("{*}calcPr")
    ):
        for column, rows in zeros.items():
            found.uncomputed[column] += rows
    return found


def _part_of(archive: ZipFile, book: Element, name: str) -> str:
    sheet = next(one for one in book.iterfind("{*}sheets/{*}sheet") if one.get("name") == name)
    link = next(value for attribute, value in sheet.items() if attribute.endswith("}id"))
    targets = {
        one.get("Id"): one.attrib["Target"] for one in fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    }
    return posixpath.normpath(posixpath.join("/xl", targets[link])).lstrip("/")


def _percent_styles(archive: ZipFile) -> set[str]:
    if "xl/styles.xml" not in archive.namelist():
        return set()
    styles = fromstring(archive.read("xl/styles.xml"))
    own = {one.get("numFmtId"): one.get("formatCode", "") for one in styles.iterfind("{*}numFmts/{*}numFmt")}
    formats = (_BUILT_IN_PERCENT - own.keys()) | {number for number, code in own.items() if _is_percent(code)}
    used = styles.iterfind("{*}cellXfs/{*}xf")
    return {str(index) for index, style in enumerate(used) if style.get("numFmtId") in formats}


def _has_formulas(archive: ZipFile, part: str) -> bool:
    text = b""
    with archive.open(part) as sheet:
        while chunk := sheet.read(1 << 20):
            if _FORMULA.search(text := text[-16:] + chunk):
                return True
    return False


def _xlsx_cells(sheet: IO[bytes]) -> Iterator[tuple[int, int, Element]]:
    """A row or a cell that does not give its place follows the one before."""
    row = -1
    for _, element in iterparse(sheet):
        if element.tag.endswith("}row"):
            row, column = int(element.get("r", row + 2)) - 1, -1
            for cell in element:
                letters = cell.get("r", "").rstrip("0123456789")
                column = column_number(letters.encode()) - 1 if letters else column + 1
                yield row, column, cell
            element.clear()


def column_number(letters: bytes) -> int:
    """A is 1, and AA is 27."""
    number = 0
    for letter in letters:
        number = 26 * number + letter - 64
    return number


def _of_ods(content: IO[bytes], name: str) -> CellFormats:
    found = CellFormats()
    row, inside = 0, False
    for event, element in iterparse(content, ("start", "end")):
        if event == "start" and element.tag == f"{_TABLE}table":
            row, inside = 0, element.get(f"{_TABLE}name") == name
        elif event == "end" and element.tag == f"{_TABLE}table-row":
            rows = range(row, row + int(element.get(f"{_TABLE}number-rows-repeated", 1)))
            if inside:
                _add_ods_row(found, element, rows)
            row = rows.stop
            element.clear()
    return found


def _add_ods_row(found: CellFormats, cells: Element, rows: range) -> None:
    start = 0
    for cell in cells:
        columns = range(start, start + int(cell.get(f"{_TABLE}number-columns-repeated", 1)))
        start = columns.stop
        kind = cell.get(f"{_OFFICE}value-type")
        # A formula whose result is an empty text has an empty paragraph.
        uncomputed = kind is None and f"{_TABLE}formula" in cell.attrib and not len(cell)
        if kind == "percentage" or uncomputed:
            for column in columns:
                (found.uncomputed if uncomputed else found.percent)[column] += rows
