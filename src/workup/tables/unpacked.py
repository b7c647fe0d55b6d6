"""How large a zipped workbook would be in memory, found out before it is opened.

A sheet is held as a full rectangle, so two cells at far corners of a tiny file can ask for gigabytes.
"""

import re
from pathlib import Path
from typing import IO
from xml.parsers import expat
from zipfile import BadZipFile, ZipFile

from workup.errors import WorkupError
from workup.tables.limits import MOST_SHEET_CELLS, MOST_UNPACKED_BYTES, check_size

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c\s(?:[^<>]*\s)??r=["\']([A-Z]{1,7})(\d{1,10})[^<>/]*><(?!/)')


def check_unpacked(path: Path) -> None:
    with ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
        if size > MOST_UNPACKED_BYTES:
            raise WorkupError(
                f"{path.name} unpacks to {size / 1e6:,.0f} MB, and the limit is "
                f"{MOST_UNPACKED_BYTES / 1e6:,.0f} MB. Save the table as CSV."
            )
        if archive.testzip():  # Otherwise a part could be far larger than the index says.
            raise BadZipFile
        for name in archive.namelist():
            if name == "content.xml" or re.search(r"worksheets/[^/]+\.xml$", name):
                with archive.open(name) as sheet:
                    (_check_ods if name == "content.xml" else _check_xlsx)(f"A sheet of {path.name}", sheet)


def _check_xlsx(source: str, sheet: IO[bytes]) -> None:
    rows = columns = 0
    text = b""
    while chunk := sheet.read(1 << 20):
        text = text[-256:] + chunk
        if cells := _FILLED_CELL.findall(text):
            letters, numbers = map(set, zip(*cells, strict=True))
            last = max(letters, key=lambda name: (len(name), name))
            columns = max(columns, sum((letter - 64) * 26**place for place, letter in enumerate(last[::-1])))
            rows = max(rows, *map(int, numbers))
            check_size(source, rows, columns, MOST_SHEET_CELLS)


def _check_ods(source: str, content: IO[bytes]) -> None:
    row = column = widest = 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal row, column, widest
        if tag == "table:table":
            row = widest = 0
        elif tag == "table:table-row":
            row, column = row + int(attributes.get("table:number-rows-repeated", 1)), 0
        elif tag in ("table:table-cell", "table:covered-table-cell"):
            column += int(attributes.get("table:number-columns-repeated", 1))
            if "office:value-type" in attributes or "office:value" in attributes:
                widest = max(widest, column)
                check_size(source, row, widest, MOST_SHEET_CELLS)

    parser = expat.ParserCreate()
    parser.StartElementHandler = start
    parser.ParseFile(content)
