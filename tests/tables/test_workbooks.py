import re
import zipfile

import polars as pl
import pytest
import xlsxwriter
import xlwt

from tests.reading import cells, cohort_with, prepared, saved
from tests.tables.test_formats import ods_rows, write_ods
from workup import fit
from workup.core.questions import Unsettled, objections_among
from workup.errors import WorkupError
from workup.tables.read import read_table
from workup.tables.table import Reading

# A fraction shown as a percentage, the same as text, and a number with a percent sign that is only shown.
SHOWN = [(0.57, "0%"), ("45%", "0%"), (0.125, "0.00%"), (1.2, "0.0%;[Red]-0.0%"), (30, '0"%"'), (8, r"0\%")]
PERCENTAGES = ["57", "45", "12.5", "120", "30", "8"]


def percent_xlsx(path):
    with xlsxwriter.Workbook(path) as book:
        book.add_worksheet("Notes").write(5, 2, 0.5, book.add_format({"num_format": 9}))
        sheet = book.add_worksheet("Data")
        sheet.write_row(1, 1, ["age", "share"])
        for row, (cell, shown) in enumerate(SHOWN, 2):
            sheet.write(row, 1, 0.5)
            sheet.write(row, 2, cell, book.add_format({"num_format": shown}))


def percent_xls(path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Data")
    sheet.write(1, 1, "age")
    sheet.write(1, 2, "share")
    for row, (cell, shown) in enumerate(SHOWN, 2):
        sheet.write(row, 1, 0.5)
        sheet.write(row, 2, cell, xlwt.easyxf(num_format_str=shown))
    book.save(path)


def percent_ods(path):
    rows = ods_rows(pl.DataFrame({"age": 0.5, "share": [0.57, 0.45, 0.125, 1.2, 30, 8]}, strict=False))
    write_ods(path, re.sub(r'"float"( office:value="(0.57|0.45|0.125|1.2)")', r'"percentage"\1', rows))


@pytest.mark.parametrize("write", [percent_xlsx, percent_xls, percent_ods])
def test_a_percentage_is_read_as_it_is_shown(tmp_path, write):
    write(path := tmp_path / write.__name__.replace("_", "."))
    assert cells(path) == {"age": ["0.5"] * 6, "share": PERCENTAGES}
    assert [column.unit for column in read_table(path, Reading()).columns.values()] == ["", "%"]


def test_bare_fractions_among_percentages_are_a_question(tmp_path):
    path = saved(tmp_path, "age,share\n50,26%\n51,0.31\n52,60%\n")
    (question,) = objections_among(read_table(path, Reading()).findings)
    assert question.code == "percent-or-fraction"
    assert cells(path, answers=("share=fraction",))["share"] == ["26", "31", "60"]
    assert cells(path, answers=("share=percent",))["share"] == ["26", "0.31", "60"]
    for sure in ("50,26%\n51,0.8\n52,31\n", "50,0.6%\n51,0.8\n52,1.2%\n"):
        assert not objections_among(read_table(saved(tmp_path, "age,share\n" + sure), Reading()).findings)


def test_new_patients_are_read_on_the_scale_of_training(tmp_path):
    def reader(cells):
        return fit(
            pl.DataFrame(cohort_with(share=cells)), outcome="y", model="regression", validation="none"
        ).model.reader

    share = [20 + index % 55 for index in range(200)]
    in_percent, in_fractions = reader([f"{one}%" for one in share]), reader([one / 100 for one in share])
    percent_xlsx(sheet := tmp_path / "new.xlsx")
    assert in_percent.read(sheet).values[2, :3].tolist() == [57, 45, 12.5]
    assert in_fractions.read(sheet).values[2, :3].tolist() == [0.57, 0.45, 0.125]
    assert in_fractions.read({"share": "45%"}).values[2, 0] == 0.45
    assert in_percent.read({"share": "0.5%"}).values[2, 0] == 0.5
    for bare in ({"share": 0.45}, saved(tmp_path, "u,share\n1,0.45\n")):
        assert "could be 45% or 0.45%" in in_percent.read(bare).refusals[0]


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for index, row in enumerate(rows):
                sheet.write_row(index, 0, row)
    return path


def test_a_number_cell_does_not_prove_a_decimal_point(tmp_path):
    rows = [["ldl", "ferritin"], ["3,1", 250], ["2,75", "3.243"]]
    assert cells(workbook(tmp_path / "a.xlsx", one=rows))["ferritin"] == ["250", "3243"]
    assert cells(pl.DataFrame(rows[1:], rows[0], orient="row", strict=False).to_pandas())["ferritin"] == [
        "250",
        "3243",
    ]
    rows = [["y", "ferritin"], [0, 250], [1, "3.243"]]
    with pytest.raises(WorkupError, match="3243"):
        prepared(workbook(tmp_path / "b.xlsx", one=rows), outcome="y")


DATA = [["age", "crp", "sex", "ill"], [61, 4.7, "m", 1], [45, 2, "f", 0]]
CODEBOOK = [
    ["Variable", "Meaning"],
    ["age", "At entry"],
    ["crp", "mg/L"],
    ["sex", "m or f"],
    ["ill", "1 is yes"],
]
COSTS = [["item", "cost"], ["tubes", 5], ["ink", 2]]


@pytest.mark.parametrize(
    ("other", "reading"),
    [
        (CODEBOOK, {}),
        (COSTS, {"outcome": "ILL"}),
        (COSTS, {"wanted": {"age": "", "hb": ""}}),
        (CODEBOOK, {"outcome": "z"}),
    ],
)
def test_the_one_sheet_of_patients_is_found(tmp_path, other, reading):
    assert cells(workbook(tmp_path / "a.xlsx", other=other, data=DATA), **reading)["age"] == ["61", "45"]


def test_two_sheets_with_the_outcome_are_a_question(tmp_path):
    with pytest.raises(Unsettled) as raised:
        cells(workbook(tmp_path / "a.xlsx", north=DATA, costs=COSTS, south=DATA), outcome="ill")
    assert [answer.settings for answer in raised.value.questions[0].answers] == [
        {"sheet": "north"},
        {"sheet": "south"},
    ]


def test_a_chart_sheet_is_passed_over(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        chart = book.add_chart({"type": "line"})
        chart.add_series({"values": "=Data!$A$2:$A$3"})
        book.add_chartsheet("Figure").set_chart(chart)
        pl.DataFrame({"age": [61, 45], "ill": [0, 1]}).write_excel(book, "Data")
    assert cells(tmp_path / "a.xlsx")["age"] == ["61", "45"]
    with pytest.raises(WorkupError, match="is a chart"):
        cells(tmp_path / "a.xlsx", sheet="1")


def with_formulas(path, results, stored=None):
    """`stored` takes the place of each result of 0 in the file."""
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["age", "twice"])
        for row, result in enumerate(results, 1):
            sheet.write(row, 0, 50 + row)
            sheet.write_formula(row, 1, f"=2*A{row + 1}", None, result)
    if stored is not None:
        with zipfile.ZipFile(path) as archive:
            parts = {name: archive.read(name) for name in archive.namelist()}
        with zipfile.ZipFile(path, "w") as archive:
            for name, part in parts.items():
                archive.writestr(name, part.replace(b"</f><v>0</v>", b"</f>" + stored))
    return path


@pytest.mark.parametrize(("results", "stored"), [([0, 0], None), ([0, 104], b""), ([0, 104], b"<v />")])
def test_a_formula_with_no_stored_result_is_never_a_gap_or_a_zero(tmp_path, results, stored):
    path = with_formulas(tmp_path / "a.xlsx", results, stored)
    (objection,) = objections_among(read_table(path, Reading()).findings)
    assert "row 2, column 'twice' has a formula" in objection.message
    for unused in (Reading(ignore=("twice",)), Reading(wanted={"age": ""})):
        assert not objections_among(read_table(path, unused).findings)
    with pytest.raises(Unsettled, match="never stored"):
        cells(path, outcome="twice")


def test_a_formula_of_an_ods_sheet_with_no_stored_result(tmp_path):
    rows = ods_rows(pl.DataFrame({"age": [50, 51], "twice": [100, None]}))
    write_ods(
        tmp_path / "a.ods",
        rows.replace("<table:table-cell/>", '<table:table-cell table:formula="of:=2*[.A3]"/>'),
    )
    assert "row 3, column 'twice'" in read_table(tmp_path / "a.ods", Reading()).findings[0].message


def test_stored_results_and_errors_reach_the_table(tmp_path):
    table = read_table(with_formulas(tmp_path / "a.xlsx", [0, 104, "#DIV/0!"]), Reading())
    twice = table.columns["twice"]
    assert ([twice.cell(0), twice.cell(1), twice.gaps.cell(2)], table.findings) == (
        ["0", "104", "#DIV/0!"],
        (),
    )
