"""How large a zipped workbook would be in memory, found out before it is opened.

A sheet is held as a full rectangle, so two cells at far corners of a tiny file can ask for gigabytes.
"""

import re
from pathlib import Path
from string import ascii_uppercase, digits
from typing import IO, TypeAlias
from xml.parsers import expat
from zipfile import ZipFile

from workup.errors import WorkupError
from workup.tables.cell_formats import column_number
from workup.tables.limits import MOST_SHEET_CELLS, MOST_UNPACKED_BYTES, check_size

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c\s(?:[^<>]*\s)??r=["\']([A-Z]{1,7}\d{1,10})[^<>/]*><(?!/)')


Merge: TypeAlias = tuple[tuple[int, int], tuple[int, int]]
"""The row and column of a merged range's first cell and of its last, from 0."""


def check_unpacked(path: Path) -> dict[str, list[Merge]]:
    """On the way it finds the merged cells of each sheet of an .ods file, which calamine does not."""
    merges: dict[str, list[Merge]] = {}
    with ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
        if size > MOST_UNPACKED_BYTES:
            raise WorkupError(
                f"{path.name} unpacks to {size / 1e6:,.0f} MB, and the limit is "
                f"{MOST_UNPACKED_BYTES / 1e6:,.0f} MB. Save the table as CSV."
            )
        for member in archive.infolist():
            # Reading each part to its end tests its checksum: it could be far larger than the index says.
            with archive.open(member) as part:
                if member.filename == "content.xml":
                    merges = _check_ods(f"A sheet of {path.name}", part)
                elif re.search(r"worksheets/[^/]+\.xml$", member.filename):
                    _check_xlsx(f"A sheet of {path.name}", part)
                while part.read(1 << 20):
                    pass
    return merges


def _check_xlsx(source: str, sheet: IO[bytes]) -> None:
    rows = columns = 0
    text = b""
    while chunk := sheet.read(1 << 20):
        text = text[-256:] + chunk
        if cells := _FILLED_CELL.findall(text):
            places = b" ".join(cells)
            letters = set(places.translate(None, digits.encode()).split())
            numbers = set(places.translate(None, ascii_uppercase.encode()).split())
            last = max(letters, key=lambda name: (len(name), name))
            columns = max(columns, column_number(last))
            rows = max(rows, *map(int, numbers))
            check_size(source, rows, columns, MOST_SHEET_CELLS)


def _check_ods(source: str, content: IO[bytes]) -> dict[str, list[Merge]]:
    row = column = widest = 0
    merges: dict[str, list[Merge]] = {}
    own: list[Merge] = []

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal row, column, widest, own
        if tag == "table:table":
            row = widest = 0
            own = merges.setdefault(attributes.get("table:name", ""), [])
        elif tag == "table:table-row":
            row, column = row + int(attributes.get("table:number-rows-repeated", 1)), 0
        elif tag in ("table:table-cell", "table:covered-table-cell"):
            if (spanned := int(attributes.get("table:number-rows-spanned", 1))) > 1:
                own.append(((row - 1, column), (row + spanned - 2, column)))
            column += int(attributes.get("table:number-columns-repeated", 1))
            if "office:value-type" in attributes or "office:value" in attributes:
                widest = max(widest, column)
                check_size(source, row, widest, MOST_SHEET_CELLS)

    parser = expat.ParserCreate()
    parser.StartElementHandler = start
    parser.ParseFile(content)
    return merges
