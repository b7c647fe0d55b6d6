import subprocess
import sys
import zipfile

import pandas as pd
import polars as pl
import pyreadstat
import pytest
import xlsxwriter

from tests.reading import cells
from tests.tables.test_formats import write_ods
from workup.errors import WorkupError

UNDER_A_CAP = """
import resource, sys
resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9,) * 2)
from workup import WorkupError, check
for path in sys.argv[1:]:
    try:
        check(path)
    except WorkupError as error:
        print(error)
"""


def far_cell(path, row, column):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write(0, 0, "age")
        sheet.write(row, column, 1)


def zip_bomb(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/sharedStrings.xml", " " * 1000)
        # The size is judged from the archive's index, so the gigabytes themselves need not be written.
        archive.filelist[0].file_size = 3 * 10**9


def many_cells(path):
    """Short rows count as full ones, since a row is stored at the table's width."""
    header = ",".join(f"x{index}" for index in range(1000))
    path.write_text(header + "\n" + ("1," * 999 + "1\n") * 60 + "1\n" * 200_000)


CELL = '<table:table-cell table:number-columns-repeated="90" office:value-type="float" office:value="1"/>'
TOO_LARGE = {
    "long.csv": (
        lambda path: path.write_text("a,b\n" + "1,2\n" * 10_000_001),
        "rows, and the limit is 10,000,000",
    ),
    "wide.csv": (
        lambda path: pl.DataFrame({f"x{i}": [1] for i in range(2001)}).write_csv(path),
        "2,001 columns",
    ),
    "cells.csv": (many_cells, "cells, and the limit is 200,000,000"),
    "line.csv": (lambda path: path.write_text("1," * 5_000_000), "line of over"),
    "bomb.xlsx": (zip_bomb, "unpacks to 3,000 MB"),
    "corner.xlsx": (lambda path: far_cell(path, 1_048_575, 16_383), "16,384 columns"),
    "stray.xlsx": (lambda path: far_cell(path, 1_048_575, 89), "cells, and the limit"),
    "repeats.ods": (
        lambda path: write_ods(
            path, f'<table:table-row table:number-rows-repeated="1000000">{CELL}</table:table-row>'
        ),
        "cells, and the limit",
    ),
    "long.parquet": (
        lambda path: pl.select(a=pl.repeat(True, 10_000_001)).write_parquet(path),
        "10,000,001 rows",
    ),
    "wide.sav": (
        lambda path: pyreadstat.write_sav(pd.DataFrame({f"x{i}": [1.0] for i in range(2001)}), path),
        "2,001 columns",
    ),
}


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory is Linux's")
def test_a_table_past_a_limit_is_refused_within_two_gigabytes(tmp_path, monkeypatch):
    # Each thread reserves address space, which the cap counts though it is never used.
    for name in ("POLARS_MAX_THREADS", "OPENBLAS_NUM_THREADS"):
        monkeypatch.setenv(name, "2")
    for name, (write, _) in TOO_LARGE.items():
        write(tmp_path / name)
    command = [sys.executable, "-c", UNDER_A_CAP, *TOO_LARGE]
    said = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    for line, (name, (_, reason)) in zip(said.splitlines(), TOO_LARGE.items(), strict=True):
        assert name in line
        assert reason in line


def test_the_limit_itself_is_allowed():
    columns = {f"x{index}": [1.0] for index in range(2000)}
    assert len(cells(pl.DataFrame(columns))) == 2000
    with pytest.raises(WorkupError, match="2,001 columns"):
        cells(pl.DataFrame(columns | {"y": [1.0]}))
