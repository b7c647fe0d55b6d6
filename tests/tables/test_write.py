import csv
import io
import zipfile

import polars as pl
import pytest
from python_calamine import CalamineWorkbook

from workup.errors import WorkupError
from workup.tables.write import csv_pieces, write_table

TEXTS = ["=1+1", "+cmd", "-2+3", "@SUM(A1)", " =1", "{=A1}", "http://example.org", "nữ"]
FRAME = pl.DataFrame({"=name": TEXTS, "risk": [-1.5, float("nan"), *[0.25] * 6]})


def csv_text(frame):
    return "".join(csv_pieces(frame))


def test_csv_in_pieces_is_the_same(monkeypatch):
    whole = csv_text(FRAME)
    monkeypatch.setattr("workup.tables.write._PIECE_CELLS", FRAME.width)
    assert (len(list(csv_pieces(FRAME))), csv_text(FRAME)) == (FRAME.height + 1, whole)


def test_csv_holds_no_formula():
    header, *rows = csv.reader(io.StringIO(csv_text(FRAME)))
    assert header == ["'=name", "risk"]
    assert [row[0] for row in rows] == [*("'" + text for text in TEXTS[:5]), *TEXTS[5:]]
    assert [row[1] for row in rows[:3]] == ["-1.5", "", "0.25"]
    levels = pl.DataFrame({"level": ["=1", "-1", None]}, schema={"level": pl.Categorical})
    assert csv_text(levels) == "level\n'=1\n-1\n\n"


def test_a_workbook_holds_text_as_text_and_numbers_as_numbers(tmp_path):
    write_table(FRAME, tmp_path / "out.xlsx")
    with CalamineWorkbook.from_path(tmp_path / "out.xlsx") as book:
        rows = book.get_sheet_by_index(0, load_merged_cells=False).to_python()
    assert [row[0] for row in rows] == ["=name", *TEXTS]
    assert [row[1] for row in rows[1:4]] == [-1.5, "", 0.25]
    with zipfile.ZipFile(tmp_path / "out.xlsx") as archive:
        sheet = archive.read("xl/worksheets/sheet1.xml")
    assert b"<f" not in sheet
    assert b"hyperlink" not in sheet


def test_files_read_back(tmp_path):
    write_table(FRAME, tmp_path / "out.parquet")
    assert pl.read_parquet(tmp_path / "out.parquet").equals(FRAME)
    write_table(FRAME, tmp_path / "out.CSV")
    assert (tmp_path / "out.CSV").read_text(encoding="utf-8-sig") == csv_text(FRAME)


def test_nothing_is_written_that_cannot_be_whole(tmp_path):
    with pytest.raises(WorkupError, match=r"\.csv, \.xlsx or \.parquet"):
        write_table(FRAME, tmp_path / "out.txt")
    with pytest.raises(WorkupError, match="a sheet holds"):
        write_table(pl.select(a=pl.repeat(1, 2**20)), tmp_path / "out.xlsx")
    assert not list(tmp_path.iterdir())
