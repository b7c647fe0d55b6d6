"""Reports of many levels and columns stay short, and say what they leave out."""

import numpy as np
import polars as pl
from python_calamine import CalamineWorkbook

import workup
from tests.cohorts import noise
from tests.report.reading import Page, shows

QUICK = {"outcome": "y", "model": "regression", "penalty": 1, "folds": 2, "resamples": 2}


def sheet(folder, name):
    book = CalamineWorkbook.from_path(folder / "tables.xlsx")
    (found,) = (one for one in book.sheet_names if one.partition(" ")[2] == name)
    return book.get_sheet_by_name(found, load_merged_cells=False).to_python()


def test_many_grades_get_a_map_and_a_few_evenly_spaced_curves(tmp_path):
    table = noise(0, 280, 2).with_columns(
        y=((pl.col("column_0") + pl.col("column_1")).rank("ordinal") - 1) // 20
    )
    result = workup.fit(table.drop("column_1"), kind="ordinal", **QUICK)
    page = Page(result.save(tmp_path).read_text(encoding="utf-8"))
    assert "14 levels of y, with 20 in each" in page.text and "4 evenly spaced cuts, of 13" in page.text
    assert all(f"Calibration: y = {grade} or above" in page.text for grade in (3, 6, 8, 11))
    assert page.figures.count("calibration") == 4 and "nomogram" not in page.figures
    assert "confusion" in page.figures and "confusion" not in page.tables
    assert [row[1:-1] for row in sheet(tmp_path, "confusion")[2:16]] == result.to_dict()["confusion"]


def test_the_rarer_of_many_levels_share_a_line_and_a_yes_no_column_takes_one(tmp_path):
    wards = np.repeat([f"w{index}" for index in range(25)], np.arange(25) + 8)
    table = noise(0, len(wards), 1).with_columns(ward=wards, smoker=pl.col("column_0") > 1)
    page = Page(workup.check(table, outcome="y", keep="ward").save(tmp_path).read_text(encoding="utf-8"))
    lines = {row[0]: row[1] for row in page.body("characteristics")}
    assert list(lines) == ["column_0", *(f"w{index}" for index in range(15, 25)), "15 others", "smoker: yes"]
    shows(lines["15 others"], 225, 225 / 500)
    shows(lines["smoker: yes"], table["smoker"].sum(), table["smoker"].mean())
    assert {row[0].strip() for row in sheet(tmp_path, "levels")} >= set(wards)


def test_a_table_that_is_cut_keeps_its_marked_lines(tmp_path):
    model = workup.fit(noise(0, 200, 125), **QUICK | {"validation": "none"}).model
    result = workup.validate(model, noise(1, 200, 125).with_columns(pl.col("column_120") + 2))
    page = Page(result.save(tmp_path).read_text(encoding="utf-8"))
    assert page.body("case-mix")[-1][0] == "column_120" and "Only 41 of 125 lines" in page.text
    assert len(sheet(tmp_path, "case-mix")) > 125
