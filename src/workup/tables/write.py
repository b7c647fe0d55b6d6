"""Writing tables that are safe to open in a spreadsheet."""

import codecs
import io
import re
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

import polars as pl

from workup.errors import WorkupError
from workup.overwriting import rewriting, spare
from workup.progress import tell

_FORMULA = r"^\s*[=+\-@]|^[\t\r]"
_NUMBER = r"^-?[0-9]+(\.[0-9]+)?$"
_TEXTS = pl.col(pl.String, pl.Categorical, pl.Enum).cast(pl.String)
_PIECE_CELLS = 1 << 20
_SHEET_ROWS = 1_048_575
_PURPOSE = "table"


def csv_pieces(frame: pl.DataFrame) -> Iterator[str]:
    """The header, and then the rows a few at a time, so that a large table is not held again as text."""
    yield _guarded(frame.clear()).write_csv()
    for piece in frame.iter_slices(_PIECE_CELLS // max(frame.width, 1)):
        yield _guarded(piece).write_csv(include_header=False)


def _guarded(frame: pl.DataFrame) -> pl.DataFrame:
    """An apostrophe goes before any text that a spreadsheet would run as a formula. Numbers are untouched."""
    risky = _TEXTS.str.contains(_FORMULA) & ~_TEXTS.str.contains(_NUMBER)
    guarded = frame.with_columns(
        pl.when(risky).then(_TEXTS.str.replace("^", "'")).otherwise(_TEXTS).name.keep()
    )
    guarded.columns = ["'" + name if re.search(_FORMULA, name) else name for name in frame.columns]
    return _without_nan(guarded)


def check_table_path(path: Path) -> None:
    """Raise if no table could be written there."""
    if path.suffix.lower() not in {".csv", ".xlsx", ".parquet"}:
        raise WorkupError(f"Cannot write {path}: its name must end in .csv, .xlsx or .parquet.")
    spare(path, _PURPOSE)


def write_table(frame: pl.DataFrame, path: Path | str) -> None:
    path = Path(path)
    suffix = path.suffix.lower()
    check_table_path(path)
    if suffix == ".xlsx" and frame.height > _SHEET_ROWS:
        raise WorkupError(f"Cannot write {path}: a sheet holds {_SHEET_ROWS:,} rows. Write .csv or .parquet.")
    with rewriting(path, _PURPOSE) as draft, draft.open("wb") as file:
        if suffix == ".csv":
            # Without a byte-order mark, Excel garbles every letter beyond ASCII.
            file.write(b"" if _is_ascii(frame) else codecs.BOM_UTF8)
            file.writelines(piece.encode() for piece in csv_pieces(frame))
        else:
            # Packed in memory, since these libraries would hide a full disk behind errors of their own.
            packed = io.BytesIO()
            if suffix == ".parquet":
                frame.write_parquet(packed)
            else:
                _write_sheet(frame, packed)
            file.write(packed.getbuffer())


def _write_sheet(frame: pl.DataFrame, file: BinaryIO) -> None:
    """The workbook is closed only on success: closing packs it, which would keep Ctrl-C waiting."""
    import xlsxwriter
    from xlsxwriter.exceptions import FileCreateError

    options = {"constant_memory": True, "nan_inf_to_errors": True, "default_date_format": "yyyy-mm-dd"}
    with TemporaryDirectory() as scratch:
        book = xlsxwriter.Workbook(file, options | {"tmpdir": scratch})
        sheet = book.add_worksheet()
        # Windows cannot remove the patients' rows from the scratch folder while their file is open.
        with sheet.row_data_fh:
            sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))
            sheet.freeze_panes(1, 0)
            sheet.write_row(0, 0, frame.columns, book.add_format({"bold": True}))
            for index, row in enumerate(_without_nan(frame).iter_rows(), 1):
                sheet.write_row(index, 0, row)
                if not index % 1000:
                    tell("Writing", index, frame.height)
            try:
                book.close()
            except FileCreateError as error:
                # It wraps the system's error in writing to the scratch folder.
                raise error.args[0] from None


def _is_ascii(frame: pl.DataFrame) -> bool:
    beyond = frame.select(_TEXTS.str.contains(r"[^\x00-\x7f]").any())
    return "".join(frame.columns).isascii() and not any(column.item() for column in beyond)


def _without_nan(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.with_columns(pl.col(pl.Float32, pl.Float64).fill_nan(None))
