import datetime
import decimal
import json
import os
import sys
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest
import xlsxwriter

from tests.reading import cells, found, prepared, saved, values
from workup import check
from workup.errors import WorkupError

TABLE = {"age": [61.0, None, 70.0], "crp": [1.234, 4.7, 0.5], "sex": ["m", "f", None]}
CLEAN = {"age": ["61", "", "70"], "crp": ["1.234", "4.7", "0.5"], "sex": ["m", "f", ""]}


def write_ods(path, rows):
    """The least that makes an OpenDocument workbook, from the XML of its rows."""
    spaces = " ".join(
        f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table", "text")
    )
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="One">{rows}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )


def ods_rows(frame):
    def cell(value):
        if isinstance(value, str):
            return f'<table:table-cell office:value-type="string"><text:p>{value}</text:p></table:table-cell>'
        number = "" if value is None else f' office:value-type="float" office:value="{value}"'
        return f"<table:table-cell{number}/>"

    return "".join(
        f"<table:table-row>{''.join(map(cell, row))}</table:table-row>"
        for row in [frame.columns, *frame.rows()]
    )


WRITERS = {
    "xlsx": pl.DataFrame.write_excel,
    "ods": lambda frame, path: write_ods(path, ods_rows(frame)),
    "parquet": pl.DataFrame.write_parquet,
    "sav": lambda frame, path: pyreadstat.write_sav(frame.to_pandas(), path),
    "zsav": lambda frame, path: pyreadstat.write_sav(frame.to_pandas(), path, compress=True),
    "por": lambda frame, path: pyreadstat.write_por(frame.to_pandas(), path),
    "dta": lambda frame, path: pyreadstat.write_dta(frame.to_pandas(), path),
    "XPT": lambda frame, path: pyreadstat.write_xport(frame.to_pandas(), path),
}


@pytest.mark.parametrize("suffix", WRITERS)
@pytest.mark.parametrize("rows_at_a_time", [1, 2, 3, 1000])
def test_every_format_gives_the_same_cells(tmp_path, monkeypatch, suffix, rows_at_a_time):
    monkeypatch.setattr("workup.tables.packages._PIECE_CELLS", 3 * rows_at_a_time)
    monkeypatch.setattr("workup.tables.workbooks._BATCH_ROWS", rows_at_a_time)
    path = tmp_path / f"data [1].{suffix}"
    WRITERS[suffix](pl.DataFrame(TABLE), path)
    assert {name.lower(): column for name, column in cells(path).items()} == CLEAN


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have no such names")
@pytest.mark.parametrize("suffix", ["csv", *WRITERS])
def test_a_name_that_is_not_utf8(tmp_path, suffix):
    path = tmp_path / f"data.{suffix}"
    WRITERS.get(suffix, pl.DataFrame.write_csv)(pl.DataFrame(TABLE), path)
    path = path.rename(tmp_path / os.fsdecode(b"caf\xe9." + suffix.encode()))
    checked = check(path)
    checked.write(tmp_path / "study.toml")
    assert json.loads(checked.to_json().encode())["source"] == f"caf\ufffd.{suffix}"


def test_a_merged_cell_of_an_ods_sheet_belongs_to_each_of_its_rows(tmp_path):
    rows = ods_rows(pl.DataFrame({"age": [61, 62, 70, 71], "ward": ["A", None, "B", None]}))
    first = '<table:table-cell office:value-type="string"><text:p>A'
    write_ods(
        tmp_path / "data.ods", rows.replace(first, first.replace(" ", ' table:number-rows-spanned="2" '))
    )
    assert cells(tmp_path / "data.ods")["ward"] == ["A", "A", "B", ""]


@pytest.mark.parametrize("suffix", [*WRITERS, "xls", "sas7bdat", "rds"])
@pytest.mark.parametrize("content", ["", "age,y\n1,2\n" * 50])
def test_a_foreign_file_is_refused_by_name(tmp_path, suffix, content):
    with pytest.raises(WorkupError, match=f"data.{suffix}"):
        cells(saved(tmp_path, content, f"data.{suffix}"))


def test_what_is_no_file_is_refused(tmp_path):
    for data, message in (
        (tmp_path / "absent.csv", "absent.csv"),
        (tmp_path, "folder"),
        (np.eye(2), "ndarray"),
    ):
        with pytest.raises(WorkupError, match=message):
            cells(data)


def test_frames_of_any_types():
    assert cells(pl.DataFrame(TABLE)) == cells(pd.DataFrame(TABLE)) == CLEAN
    assert cells(pd.DataFrame(TABLE).convert_dtypes()) == cells(pl.LazyFrame(TABLE)) == CLEAN
    odd = {
        "flag": [True, None],
        "exact": [decimal.Decimal("1.234"), None],
        "day": [datetime.date(2024, 1, 31), None],
        "big": [2**60 + 1, 2**60 + 2],
        "endless": [np.inf, 1.234],
    }
    expected = {"exact": ["1.234", ""], "day": ["2024-01-31", ""], "endless": ["inf", "1.234"]}
    for frame in (pd.DataFrame(odd), pl.DataFrame(odd)):
        read = cells(frame)
        assert read.items() >= expected.items()
        assert (read["flag"][0].lower(), read["big"][1]) == ("true", str(2**60 + 2))
    assert cells(pd.DataFrame({0: [1.234, "2,5", None, [1]]})) == {"0": ["1.234", "2.5", "", "[1]"]}
    with pytest.raises(WorkupError, match="repeats the name of 'a'"):
        cells(pd.DataFrame([[1, 2]], columns=["a", "a "]))


def test_a_workbook_as_people_lay_it_out(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "ward.xlsx") as book:
        book.add_worksheet("Read me").write_column(0, 0, ["Notes", "Collected in spring"])
        sheet = book.add_worksheet("Data")
        sheet.merge_range("B2:D2", "Ward 5")
        sheet.write_row("B4", ["id", "crp", "dose"])
        sheet.merge_range("B5:B6", "P1")
        sheet.write_row("C5", [1.234, "2,5"])
        sheet.write_formula("C6", "=1/0", None, "#DIV/0!")
        sheet.write("D6", 3)
        sheet.write_row("B8", ["P2", " 7 ", 4])
        sheet.write_row("B9", ["Total", 8.234, 9.5])
    assert cells(tmp_path / "ward.xlsx") == {
        "id": ["P1", "P1", "P2"],
        "crp": ["1.234", "", "7"],
        "dose": ["2.5", "3", "4"],
    }


def test_several_sheets_with_data_need_a_choice(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "two.xlsx") as book:
        pl.DataFrame({"a": [1], "b": [2]}).write_excel(book, "Old")
        pl.DataFrame(TABLE).write_excel(book, "New")
    with pytest.raises(WorkupError, match=r"(?s)'Old', 'New'.*--sheet New"):
        cells(tmp_path / "two.xlsx")
    assert cells(tmp_path / "two.xlsx", sheet="new") == cells(tmp_path / "two.xlsx", sheet="2") == CLEAN


def test_labels_and_declared_codes_are_used(tmp_path):
    frame = pd.DataFrame({"pain": [3, 1, 2, 7] * 3, "dose": [0, 5, 51, 52] * 3, "dead": [0, 0, 1, 1] * 3})
    frame["age"] = np.linspace(40, 80, 12).round(1)
    pyreadstat.write_sav(
        frame,
        tmp_path / "a.sav",
        column_labels={"pain": "Chest pain"},
        variable_value_labels={
            "pain": {1: "none", 2: "mild", 3: "bad"},
            "dose": {0: "none"},
            "dead": {0: "yes", 1: "no"},
        },
        missing_ranges={"pain": [7], "dose": [{"lo": 50, "hi": 60}]},
    )
    result = prepared(tmp_path / "a.sav", outcome="dead")
    pain, dose, _ = result.cohort.variables
    assert (pain.label, pain.levels, pain.missing) == ("Chest pain", ("none", "mild", "bad"), ("7",))
    assert (dose.seen, found(result, "missing-code")) == ((0, 5), {"pain", "dose"})
    np.testing.assert_array_equal(values(result, "pain")[:4], [2, 0, 1, np.nan])
    assert result.cohort.y[:4].tolist() == [1, 1, 0, 0]
