"""A document's tables as a workbook, and its figures as files."""

import io
import math
from pathlib import Path

import xlsxwriter

from workup.report.document import Cell, Document, Label, Number, Picture, Table

_DPI = 300


def workbook(document: Document) -> bytes:
    """A sheet for each table. Each value behind a cell has a column of its own, unrounded."""
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        bold, heading = (
            book.add_format({"bold": True}),
            book.add_format({"bold": True, "text_wrap": True, "bottom": 1}),
        )
        for number, table in document.numbered(Table):
            sheet = book.add_worksheet(f"{number} {table.name}")
            # Written as strings, text is never taken for a formula or a link.
            sheet.write_string(0, 0, f"Table {number}. {table.title}", bold)
            cells = [[_values(cell) for cell in row] for row in table.rows]
            parts = {(place, part) for row in cells for place, values in enumerate(row) for part in values}
            order = list(dict.fromkeys(part for row in cells for values in row for part in values))
            for column, (place, part) in enumerate(
                sorted(parts, key=lambda one: (one[0], order.index(one[1])))
            ):
                title = table.headings[place].removesuffix(" (95% interval)")
                sheet.write_string(1, column, title + f": {part}" * bool(part), heading)
                for line, row in enumerate(cells, 2):
                    value = row[place].get(part) if place < len(row) else None
                    if isinstance(value, str):
                        sheet.write_string(line, column, value, bold if len(row) == 1 else None)
                    elif value is not None and math.isfinite(value):
                        sheet.write_number(line, column, value)
            sheet.write_string(len(cells) + 3, 0, table.note)
            sheet.set_column(0, 0, 42)
            sheet.set_column(1, len(parts), 16)
            sheet.freeze_panes(2, 0)
    return file.getvalue()


def _values(cell: Cell) -> dict[str, str | float | None]:
    if isinstance(cell, Number):
        return dict(cell.values)
    if isinstance(cell, Label):
        return {"": "    " * cell.indented + cell.text, **({"note": cell.note} if cell.note else {})}
    return {"": cell}


def figure_files(document: Document, png: bool) -> dict[str, bytes]:
    files = {}
    for number, picture in document.numbered(Picture):
        name = f"figure-{number:02}-{picture.name}"
        files[f"{name}.svg"] = picture.svg.encode()
        if png:
            files[f"{name}.png"] = _png(picture.svg)
    return files


def _png(svg: str) -> bytes:
    """Drawn from the SVG, with this computer's fonts; Matplotlib's own serve where it has none."""
    from matplotlib import get_data_path
    from PIL import Image
    from resvg_py import svg_to_bytes

    file, folder = io.BytesIO(), Path(get_data_path(), "fonts", "ttf")
    fonts = [str(folder / f"DejaVuSans{face}.ttf") for face in ("", "-Bold")]
    drawn = svg_to_bytes(
        svg, background="#fff", dpi=96, zoom=_DPI / 96, font_files=fonts, sans_serif_family="DejaVu Sans"
    )
    Image.open(io.BytesIO(drawn)).convert("RGB").save(file, "png", dpi=(_DPI, _DPI))
    return file.getvalue()
