"""Writing tables that are safe to open in a spreadsheet."""

import re
from pathlib import Path

import polars as pl

from workup.errors import WorkupError
from workup.files import replacing

_FORMULA = r"^\s*[=+\-@]|^[\t\r]"
_NUMBER = r"^-?[0-9]+(\.[0-9]+)?$"
_SHEET_ROWS = 1_048_575


def csv_text(frame: pl.DataFrame) -> str:
    """An apostrophe goes before any text that a spreadsheet would run as a formula. Numbers are untouched."""
    cells = pl.col(pl.String, pl.Categorical, pl.Enum).cast(pl.String)
    risky = cells.str.contains(_FORMULA) & ~cells.str.contains(_NUMBER)
    guarded = frame.with_columns(
        pl.when(risky).then(cells.str.replace("^", "'")).otherwise(cells).name.keep()
    )
    guarded.columns = ["'" + name if re.search(_FORMULA, name) else name for name in frame.columns]
    return _without_nan(guarded).write_csv()


def write_table(frame: pl.DataFrame, path: Path | str) -> None:
    path = Path(path)
    suffix = path.suffix.lower()
    if suffix not in {".csv", ".xlsx", ".parquet"}:
        raise WorkupError(f"Cannot write {path}: its name must end in .csv, .xlsx or .parquet.")
    if suffix == ".xlsx" and frame.height > _SHEET_ROWS:
        raise WorkupError(f"Cannot write {path}: a sheet holds {_SHEET_ROWS:,} rows. Write .csv or .parquet.")
    with replacing(path) as draft, draft.open("wb") as file:
        if suffix == ".csv":
            text = csv_text(frame)
            # Without a byte-order mark, Excel garbles every letter beyond ASCII.
            file.write(text.encode("utf-8" if text.isascii() else "utf-8-sig"))
        elif suffix == ".parquet":
            frame.write_parquet(file)
        else:
            import xlsxwriter

            options = {
                "constant_memory": True,
                "nan_inf_to_errors": True,
                "default_date_format": "yyyy-mm-dd",
            }
            with xlsxwriter.Workbook(file, options) as book:
                sheet = book.add_worksheet()
                sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))
                sheet.freeze_panes(1, 0)
                sheet.write_row(0, 0, frame.columns, book.add_format({"bold": True}))
                for index, row in enumerate(_without_nan(frame).iter_rows(), 1):
                    sheet.write_row(index, 0, row)


def _without_nan(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.with_columns(pl.col(pl.Float32, pl.Float64).fill_nan(None))
