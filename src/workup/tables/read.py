"""The one way in for every table."""

import codecs
import csv
import json
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from workup.errors import WorkupError
from workup.tables.cells import spelt_out
from workup.tables.frames import is_pandas, read_frame
from workup.tables.limits import check_size
from workup.tables.table import Reading, Table
from workup.tables.text import read_text

_WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_PACKAGES = {".sav", ".zsav", ".por", ".dta", ".sas7bdat", ".xpt"}


def read_table(data: Any, reading: Reading) -> Table:
    """`data` is a path, or a pandas or polars frame. Its rows stay as they are."""
    if isinstance(data, pl.LazyFrame):
        data = data.collect()
    if isinstance(data, pl.DataFrame) or is_pandas(data):
        return read_frame(data, reading)
    if not isinstance(data, str | os.PathLike):
        raise WorkupError(
            f"Cannot read a {type(data).__name__}. Give a file's path, or a pandas or polars frame."
        )
    if reading.encoding:
        try:
            "".encode(codecs.lookup(reading.encoding).name)
        except LookupError:
            raise WorkupError(
                f"There is no --encoding {reading.encoding!r}. Try cp1252, cp1258, gbk or utf-16."
            ) from None
    path = Path(data)
    try:
        return replace(_read_file(path, reading), source=spelt_out(path.name))
    except OSError as error:
        raise WorkupError(
            f"Cannot read {path}: {error.strerror or error}. Check its name and folder."
        ) from None
    except csv.Error as error:
        raise WorkupError(
            f"{path.name} is not a table ({error}). Look for an unclosed quotation mark."
        ) from None


def _read_file(path: Path, reading: Reading) -> Table:
    suffix = path.suffix.lower()
    if path.exists() and not path.is_file():
        raise WorkupError(f"Cannot read {path}: it is a folder or a pipe. Give the data file itself.")
    path.open("rb").close()
    if suffix in _WORKBOOKS:
        from workup.tables.workbooks import read_workbook

        return read_workbook(path, reading)
    if reading.sheet is not None:
        raise WorkupError(f"{path.name} is not a workbook, so it has no sheets. Leave out --sheet.")
    if suffix in _PACKAGES:
        from workup.tables.packages import read_package

        return read_package(path, reading)
    if suffix in {".parquet", ".pq"}:
        return _read_parquet(path, reading)
    if suffix in {".zip", ".gz", ".7z", ".rds", ".rdata", ".json", ".pdf", ".docx", ".numbers", ".workup"}:
        raise WorkupError(
            f"{path.name} is a {suffix} file, which is not read. Give the table as CSV or .xlsx."
        )
    return read_text(path, reading)


def _read_parquet(path: Path, reading: Reading) -> Table:
    try:
        with path.open("rb") as file:
            scan = pl.scan_parquet(file)
            check_size(path.name, scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
            frame = scan.collect()
            file.seek(0)
            coded = _categories(pl.read_parquet_metadata(file).get("pandas", "{}"))
    except pl.exceptions.PolarsError:
        raise WorkupError(f"{path.name} is damaged, or is not a Parquet file. Save it again.") from None
    codes = [name for name, kind in frame.schema.items() if name in coded and kind.is_integer()]
    return read_frame(
        frame.with_columns(pl.col(codes).cast(pl.String).cast(pl.Categorical)), reading, path.name
    )


def _categories(described: str) -> set[str]:
    """The columns that pandas saved as categories. polars reads those of whole numbers as plain numbers."""
    try:
        return {
            one["field_name"]
            for one in json.loads(described)["columns"]
            if one["pandas_type"] == "categorical"
        }
    except (ValueError, LookupError, TypeError):
        return set()
