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

from tests.reading import cells, cohort_with, found, prepared, saved, values
from workup import check, fit
from workup.errors import WorkupError
from workup.tables.packages import _in_full
from workup.tables.table import Column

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
    assert (dose.seen, found(result, "missing-code")) == ((0, 6), {"pain", "dose"})
    np.testing.assert_array_equal(values(result, "pain")[:4], [2, 0, 1, np.nan])
    assert result.cohort.y[:4].tolist() == [1, 1, 0, 0]


TYPED = [5.7, 99.9, 0.00097, 123456.7, 8.0, -6.35]
QUICK = {"outcome": "y", "model": "regression", "validation": "none"}


def test_32_bit_floats_are_read_as_they_were_typed(tmp_path):
    frame = pd.DataFrame({"x": np.float32(TYPED), "third": 1 / 3})
    frame.to_stata(tmp_path / "a.dta", write_index=False)
    frame.to_parquet(tmp_path / "a.parquet")
    frame.astype(float).to_csv(tmp_path / "a.csv", index=False, float_format="%.15g")
    for data in (frame, frame.astype(float), pl.from_pandas(frame), *tmp_path.iterdir()):
        read = cells(data)
        assert list(map(float, read["x"])) == TYPED
        assert read["third"][0].startswith("0.33333333333333")


def test_numbers_that_sas_has_cut_short():
    cut = (np.array(TYPED[:3]).view(np.uint64) >> 32 << 32).view(float)
    assert cut[0] != 5.7
    assert _in_full(Column("x", cut), 4).numbers.tolist() == TYPED[:3]


def test_one_patients_32_bit_float():
    reader = fit(pl.DataFrame(cohort_with(u=np.linspace(4, 9, 200))), **QUICK).model.reader
    one = {"u": np.float32(5.7), "v": 0.1}
    for data in (
        one,
        pd.DataFrame([one]),
        pl.DataFrame([one], {"u": pl.Float32, "v": float}),
        pd.Series(one),
    ):
        assert reader.read(data).values[:, 0].tolist() == [5.7, 0.1]


@pytest.mark.parametrize(
    ("code", "label", "unknown"),
    [
        (9, "Don't know", True),
        (3, "3. Unknown / not sure", True),
        (77, "Refused", True),
        (-1, "Not applicable", True),
        (9, "Không biết", True),
        (9, "不知道", True),
        (3, "Refused", False),
        (9, "Unknown primary", False),
        (9, "Other or unknown", False),
    ],
)
def test_a_label_may_say_not_known(tmp_path, code, label, unknown):
    labels = {"x": {1: "a", 2: "b", code: label}}
    pyreadstat.write_dta(pd.DataFrame({"x": [1, 2, code]}), tmp_path / "a.dta", variable_value_labels=labels)
    assert cells(tmp_path / "a.dta")["x"] == ["1", "2", "" if unknown else str(code)]


def test_a_model_remembers_whole_ranges_of_missing_codes(tmp_path):
    frame = pd.DataFrame(cohort_with(u=np.arange(200) % 100 + 0.5, v=np.arange(200) % 3 + 1.0))
    pyreadstat.write_sav(
        frame,
        tmp_path / "a.sav",
        variable_value_labels={"v": {1: "a", 2: "b", 3: "c", 8: "Sample lost"}},
        missing_ranges={"u": [{"lo": 50, "hi": 60}], "v": [{"lo": 7, "hi": np.inf}]},
    )
    reader = fit(tmp_path / "a.sav", **QUICK).model.reader
    rows = [{"u": 55, "v": 1}, {"u": 40, "v": 97}, {"u": 61, "v": "Sample lost"}]
    for data in (rows, pd.DataFrame(rows * 10)):
        patients = reader.read(data)
        np.testing.assert_array_equal(patients.values[:, :3], [[np.nan, 40, 61], [0, np.nan, np.nan]])
        assert not patients.refusals


def test_categoricals_keep_their_meaning_and_order(tmp_path):
    codes, grades = np.arange(200) % 12, ["none", "mild", "severe"]
    words = np.array(grades)[np.arange(200) // 7 % 3]
    frame = pd.DataFrame(cohort_with(cp=pd.Categorical(codes), word=pd.Categorical(words, grades[::-1])))
    polar = pl.DataFrame(cohort_with(cp=codes.astype(str), word=words))
    polar = polar.cast({"cp": pl.Categorical, "word": pl.Enum(grades[::-1])})
    for data in (frame, polar):
        code, word = prepared(data, outcome="y").cohort.variables[2:]
        assert (code.levels, word.levels) == (tuple(map(str, range(12))), ("severe", "mild", "none"))
    frame.to_parquet(tmp_path / "a.parquet")
    assert len(prepared(tmp_path / "a.parquet", outcome="y").cohort.variables[2].levels) == 12
    graded = prepared(pd.DataFrame(cohort_with(y=pd.Categorical(words, grades, ordered=True))), outcome="y")
    assert (graded.cohort.outcome.kind, graded.cohort.outcome.levels) == ("ordinal", tuple(grades))
    assert prepared(frame, outcome="cp", ignore="word").cohort.outcome.kind == "categorical"
