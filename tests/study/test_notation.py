"""What is written inside a cell reads alike in training, by every route to a prediction, and from a study file."""

from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest

import workup
from tests.reading import assert_same_cohort, cohort_with, found, names, prepared, saved, values
from workup.audit.check import check
from workup.audit.elsewhere import read_new_cohort
from workup.core.questions import Question, Unsettled
from workup.errors import WorkupError
from workup.study.patients import NO_VALUES, PatientReader
from workup.study.settings import Study

NAN = np.nan
ROWS = 60


def table(name, cells, rest=None):
    """The cells first, and then the rest, or themselves, over and over."""
    cells = [*cells, *(list(rest or cells) * ROWS)][:ROWS]
    return pl.DataFrame(cohort_with(ROWS, **{name: [None if c is None else str(c) for c in cells]}))


def reader_for(data, **flags):
    cohort = prepared(data, outcome="y", **flags).cohort
    return PatientReader(cohort.variables, cohort.outcome)


def questions(data, **flags):
    return [one for one in check(data, outcome="y", **flags).findings if isinstance(one, Question)]


def assert_read_alike(data, folder, **flags):
    """Returns what training read."""
    path = folder / "data.csv"
    data.write_csv(path)
    result = prepared(data, outcome="y", **flags)
    cohort = result.cohort
    check(path, outcome="y", **flags).write(folder / "study.toml")
    assert_same_cohort(result, prepared(folder / "study.toml"))
    reader = PatientReader(cohort.variables, cohort.outcome)
    few = pd.DataFrame(data[:12].to_dicts())
    for new in (path, data, data.to_dicts(), data[:12], few, data.row(0, named=True)):
        patients = reader.read(new)
        assert (patients.refusals, patients.absent) == ({}, ())
        np.testing.assert_allclose(patients.values, cohort.values[:, : patients.values.shape[1]])
    again = read_new_cohort(cohort.variables, cohort.outcome, Study(), path).cohort
    np.testing.assert_allclose(again.values, cohort.values)
    return result


GLUCOSE = [f"{4 + i / 10:.1f}" for i in range(30)]


@pytest.mark.parametrize(
    ("name", "cells", "rest", "numbers", "unit"),
    [
        (
            "glucose",
            ["5.4 mmol/L", "6,1mmol/l", "180 mg/dL"],
            [f"{n} mmol/L" for n in GLUCOSE],
            [5.4, 6.1, 9.9918],
            "mmol/L",
        ),
        ("glucose", ["5.551 mmol/L", "98"], range(80, 130), [100, 98], "mg/dL"),
        ("glucose (mmol/L)", ["100 mg/dL", "7.0 mmol/L H"], GLUCOSE, [5.551, 7], "mmol/L"),
        ("marker", ["0.0004 g/L", ">99.9 mg/L"], [f"{n} mg/L" for n in GLUCOSE], [0.4, 99.9], "mg/L"),
        (
            "wbc",
            ["12 x10^9/L", "12×10⁹/L", "12*10^9/L", "12 G/L"],
            [f"{n} 10^9/L" for n in GLUCOSE],
            [12] * 4,
            "10^9/L",
        ),
        ("smoked", ["3 packs"], [f"{n} packs" for n in range(20)], [3], "packs"),
        (
            "temperature",
            ["98.6 F", "38,5 độ C", "39℃"],
            [f"{36 + i / 10} °C" for i in range(30)],
            [37, 38.5, 39],
            "°C",
        ),
        ("height", ["1m70", "1.65 m", "5'10\""], range(150, 190), [170, 165, 177.8], "cm"),
        ("oxygen", ["2 L", "4L"], None, [2, 4], "L"),
        ("urine (mL)", ["1.5 L"], range(400, 2000, 50), [1500], "mL"),
        (
            "crp",
            ["28.7↑", "↓ 0.3", "5.2 H", "5.2*", "7 (H)", "9高", "<0.5 L", "*"],
            GLUCOSE,
            [28.7, 0.3, 5.2, 5.2, 7, 9, 0.5, NAN],
            "",
        ),
        ("weight", ["154 lb"], range(50, 100), [69.85], "kg"),
        ("weight", ["3200g"], [2 + i / 10 for i in range(20)], [3.2], "kg"),
        ("dose", [0, "5mg", "0.02 g", "10 mg"], None, [0, 5, 20, 10], "mg"),
        ("mmse", ["24/30"], [f"{n}/30" for n in range(10, 31)], [24], "/30"),
        ("age", ["90+"], range(40, 90), [90], ""),
        ("sodium", ["131 L", "121LL"], range(135, 146), [131, 121], ""),
        (
            "age",
            ["3 months", "6m", "2y3m", "1 year 6 months", "26 wks", "73 days old"],
            range(2, 14),
            [0.25, 0.5, 2.25, 1.5, 0.4983, 0.1999],
            "years",
        ),
        (
            "Tuổi",
            ["3 tháng", "6 thang", "1 tuổi 6 tháng", "73 ngày"],
            range(2, 14),
            [0.25, 0.5, 1.5, 0.1999],
            "years",
        ),
        (
            "年龄",
            ["3个月", "2岁3个月", "73天"],
            [f"{n}岁" for n in range(2, 14)],
            [0.25, 2.25, 0.1999],
            "years",
        ),
        ("fever_days", ["2 weeks", "12 h"], range(1, 14), [14, 0.5], "days"),
        (
            "ga",
            ["38+2", "38w2d", "38周+2天", "38 2/7", "38⁺²", "39", "40+0"],
            None,
            [38.2857] * 5 + [39, 40],
            "weeks",
        ),
        (
            "crp",
            ["Không làm", "khong lam", "Kho\u0302ng la\u0300m", "未做", "NASK", "Not asked (NASK)", "#WERT!"],
            GLUCOSE,
            [NAN] * 7,
            "",
        ),
    ],
)
def test_numbers_with_units_and_flags(tmp_path, name, cells, rest, numbers, unit):
    result = assert_read_alike(table(name, cells, rest), tmp_path)
    np.testing.assert_allclose(values(result, name)[: len(cells)], numbers, rtol=1e-3)
    variable = result.cohort.variables[-1]
    assert (variable.unit, variable.levels) == (unit, ())


@pytest.mark.parametrize(
    ("cells", "levels", "first"),
    [
        (
            ["2+", "-", "±", "+", "++", "1+", "+", "2+", "neg", "-", "trace", "±"],
            ("-", "±", "+", "2+"),
            [3, 0, 1, 2, 3],
        ),
        (["1", "trace", "0", "2", "3+"], ("0", "trace", "1", "2", "3+"), [2, 1, 0, 3, 4]),
        (["阳性(+)", "阴性", "弱阳性", "3+"], ("阴性", "弱阳性", "阳性(+)", "3+"), [2, 0, 1, 3]),
        (["Dương tính", "Âm tính", "am tinh", "Âm tính", "ND"], ("Âm tính", "Dương tính"), [1, 0, 0, 0, NAN]),
        (["Nghi ngờ", "Âm tính", "nghi ngo", "Nghi ngờ"], ("Âm tính", "Nghi ngờ"), [1, 0, 1]),
        (["√", "×", None], ("×", "√"), [1, 0, NAN]),
        (["large", "negative", "small", "trace"], ("negative", "trace", "small", "large"), [3, 0, 2, 1]),
        (["阳性", "阴性", "弱阳性", "/"], ("阴性", "弱阳性", "阳性"), [2, 0, 1, NAN]),
        (["1-4 years", "<1 month", "1-11 months"], ("<1 month", "1-11 months", "1-4 years"), [2, 0, 1]),
        (["Checked", "Unchecked"], ("no", "yes"), [1, 0]),
        (["Yes", "No", "NI", "Unknown (UNK)"], ("no", "yes"), [1, 0, NAN, NAN]),
        (["MSK", "cardiac", "GI"], ("cardiac", "GI", "MSK"), [2, 0, 1]),
        (["x", None, "X", "×", "unknown", "?"], ("no", "yes"), [1, 0, 1, 1, NAN, NAN]),
        ([">50", "<=20", "20-50"], ("<=20", "20-50", ">50"), [2, 0, 1]),
        (["100+", "0", "5-9", "10-99", "1-4"], ("0", "1-4", "5-9", "10-99", "100+"), [4, 0, 2, 3, 1]),
        (["60岁以上", "小于18岁", "18~60岁"], ("小于18岁", "18~60岁", "60岁以上"), [2, 0, 1]),
        (["1:160", "<1:40", "1:80", "1:1280"], ("<1:40", "1:80", "1:160", "1:1280"), [2, 0, 1, 3]),
        (["3/6", "2/6", "4/6"], ("2/6", "3/6", "4/6"), [1, 0, 2]),
        (["20/20", "20/200", "20/40"], ("20/20", "20/40", "20/200"), [0, 2, 1]),
        (["3+4", "4+3", "3+3"], ("3+3", "3+4", "4+3"), [1, 2, 0]),
        (["none", "10 mg", "20 mg"], ("none", "10 mg", "20 mg"), [0, 1, 2]),
        (["none", "0,5", "other"], ("none", "0.5", "other"), [0, 1, 2]),
        (["Bb", "BB", "bb"], ("BB", "Bb", "bb"), [1, 0, 2]),
        (["Ff", "FF", "ff", "failed"], ("failed", "FF", "Ff", "ff"), [2, 1, 3, 0]),
        (["CcEe", "CCee", "ccEE"], ("CCee", "CcEe", "ccEE"), [1, 0, 2]),
        (["K", "k"], ("K", "k"), [0, 1]),
        (["Male", "male", "MALE", "Male", "F", "f", "F"], ("F", "Male"), [1, 1, 1, 1, 0, 0]),
        (["II", "ii", "II", "I", "III"], ("I", "II", "III"), [1, 1, 1, 0, 2]),
        (["AA", "aa", "AA", "AG", "GG"], ("AA", "AG", "GG"), [0, 0, 0, 1, 2]),
        (["0-2", "5-Mar", "2023-06-10", "Nov-50"], ("0-2", "3-5", "6-10", "11-50"), [0, 1, 2, 3]),
    ],
)
def test_levels(tmp_path, cells, levels, first):
    result = assert_read_alike(table("x", cells), tmp_path)
    assert result.cohort.variables[-1].levels == levels
    np.testing.assert_array_equal(values(result, "x")[: len(first)], first)


@pytest.mark.parametrize(
    ("name", "parts"),
    [
        ("BP", ["BP systolic", "BP diastolic"]),
        ("HA", ["HA tâm thu", "HA tâm trương"]),
        ("血压", ["血压 收缩压", "血压 舒张压"]),
    ],
)
def test_two_pressures_in_a_cell(tmp_path, name, parts):
    cells = ["120/80", "135 / 85 mmHg", "90/palp", None, "not done"]
    data = table(name, cells, [f"{100 + i}/{60 + i % 23}" for i in range(50)])
    result = assert_read_alike(data, tmp_path)
    assert names(result)[2:] == parts
    np.testing.assert_array_equal(
        result.cohort.values[2:, :5], [[120, 135, 90, NAN, NAN], [80, 85, NAN, NAN, NAN]]
    )
    assert found(result, "split-column") == {name, *parts}
    reader = reader_for(data, ignore=parts[0])
    assert reader.read([{name: "130/70"}, {name: "120/75"}]).values[2].tolist() == [70, 75]
    assert reader.read([{parts[1]: 70}, {name: "120/75"}]).values[2].tolist() == [70, 75]
    with pytest.raises(WorkupError, match="Rename"):
        reader.read({f"{name} (mmHg)": "120/75", "u": 0})
    assert list(reader.read([{name: cell, "u": 0} for cell in ("80/120", 120, "12/8")]).refusals) == [0, 1, 2]


@pytest.mark.parametrize(
    ("name", "cells", "rest", "code", "answers"),
    [
        ("x", ["yes", None], None, "blank-or-no", {"no": [1, 0]}),
        ("x", [1, None], None, "blank-or-no", {"no": [1, 0]}),
        ("x", [2, "-", 1, 3], None, "dash-or-negative", {"negative": [2, 0, 1], "missing": [2, NAN, 1]}),
        (
            "x",
            ["1,2", 1, 2, 3, "2,3"],
            None,
            "choices-or-decimals",
            {"choices": [0, 0, 0, 1, 1], "decimals": [1.2, 1]},
        ),
        ("x", ["2 weeks", 3], range(1, 20), "unit-not-stated", {"days": [14, 3], "weeks": [2, 3]}),
        (
            "age",
            [9, "18 months"],
            [f"{n} months" for n in range(1, 24)],
            "unit-not-stated",
            {"years": [9, 1.5], "months": [9, 18]},
        ),
    ],
)
def test_what_cannot_be_proved_is_asked(tmp_path, name, cells, rest, code, answers):
    data = table(name, cells, rest)
    (question,) = questions(data)
    assert question.code == code
    settings = {answer.code: answer.settings for answer in question.answers}
    for answer, first in answers.items():
        (tmp_path / answer).mkdir()
        result = assert_read_alike(data, tmp_path / answer, **settings[answer])
        np.testing.assert_array_equal(result.cohort.values[-1, : len(first)], first)


@pytest.mark.parametrize("rows", [30, 2050])
def test_three_choices_in_a_cell_prove_a_list(tmp_path, rows):
    data = pl.DataFrame(cohort_with(rows, sx=["1,2,10", "1", "2,10", "1,2", "10"] * (rows // 5)))
    result = assert_read_alike(data, tmp_path)
    assert names(result)[2:] == ["sx (choice=1)", "sx (choice=2)", "sx (choice=10)"]
    assert result.cohort.values[2:, :3].tolist() == [[1, 1, 0], [1, 0, 1], [1, 0, 1]]
    assert "choice 11" in reader_for(data).read({"sx": "11"}).refusals[0]


@pytest.mark.parametrize(
    "cells", [["0,7", "0,8", "1", "1,2", "1,3"], ["0", "0,5", "1", "1,5", "5"], ["1,2", "2", "2,1"]]
)
def test_decimal_commas_are_no_choices(cells):
    numbers = [float(cell.replace(",", ".")) for cell in cells]
    assert values(prepared(table("x", cells), outcome="y"), "x")[: len(cells)].tolist() == numbers


def test_a_dash_beside_other_dipstick_grades_is_negative():
    data = table("protein", ["-", "+", "2+"]).with_columns(table("leuk", ["-", 1, 2, 3])["leuk"])
    assert prepared(data, outcome="y").cohort.variables[-1].levels == ("-", "1", "2", "3")


def test_a_blank_means_no_only_where_the_column_is_given():
    reader = reader_for(table("tick", ["x", None]))
    patients = reader.read(
        [{"u": 0, "tick": ""}, {"u": 0}, reader.from_form({"u": 0, "tick": None}), {"tick": ""}]
    )
    np.testing.assert_array_equal(patients.values[2, :3], [0, NAN, NAN])
    assert patients.refusals == {3: NO_VALUES}


def test_validation_reads_blanks_as_the_model_does_and_not_as_the_new_table_suggests():
    model = workup.fit(
        table("tick", ["yes", "no", None]), outcome="y", model="regression", validation="none"
    ).model
    new = pl.DataFrame(cohort_with(ROWS, seed=1, tick=["Checked", None] * 30))
    assert not found(workup.validate(model, new), "tick-or-blank")


def test_a_question_mark_among_ticks_is_no_blank(tmp_path):
    path = saved(tmp_path, "u,tick\n?,?\n1,x\n2,\n")
    np.testing.assert_array_equal(reader_for(table("tick", ["x", None])).read(path).values[2], [NAN, 1, 0])


def test_an_outcome_of_ticks_is_asked_about(tmp_path):
    data = table("y", ["x", None, None])
    assert [question.code for question in questions(data)] == ["blank-or-no"]
    assert assert_read_alike(data, tmp_path, answer="y=no").cohort.y[:3].tolist() == [1, 0, 0]


@pytest.mark.parametrize("written", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d %b %Y"])
def test_age_from_two_dates(tmp_path, written):
    days = {"DOB": (1940, 1), "Discharge": (2021, 0), "Admission": (2020, 0)}
    dates = {
        name: [date(year + step * i, 1 + i % 12, 1 + i % 28).strftime(written) for i in range(ROWS)]
        for name, (year, step) in days.items()
    }
    data = pl.DataFrame(cohort_with(ROWS, **dates))
    (question,) = questions(data)
    assert question.answers[0].settings == {"answer": ["Admission=age"]}
    result = assert_read_alike(data, tmp_path, answer="Admission=age")
    np.testing.assert_allclose(values(result, "age"), 80 - np.arange(ROWS), atol=0.01)
    assert names(result) == ["u", "v", "age"]
    assert names(prepared(data, outcome="y", answer="Admission=no-age")) == ["u", "v"]
    assert not questions(data.with_columns(Age=pl.col("u") + 50))
    assert (
        reader_for(data, answer="Admission=age")
        .read({"DOB": "2021-01-01", "Admission": "2020-01-01"})
        .refusals
    )


def test_dates_that_may_have_been_ranges_are_not_guessed_at():
    result = prepared(table("cells", ["2023-03-05", "2023-06-10"]), outcome="y")
    assert (found(result, "range-as-date"), names(result)) == ({"cells"}, ["u", "v"])
    with pytest.raises(Unsettled, match="Excel"):
        prepared(table("cells", ["0-4", "2023-03-05", "10-20"]), outcome="y")


def test_every_unreadable_cell_is_listed_in_one_run():
    data = table("a", ["1O", 2, "1O", "high"], GLUCOSE).with_columns(
        table("b", ["5 nmol/L"], [f"{n} ng/mL" for n in GLUCOSE])["b"],
        table("c", ["red", "grene"], ["red", "green"])["c"],
        table("BP", ["120/80", "80/120"], [f"{110 + i}/{70 + i}" for i in range(9)])["BP"],
    )
    findings = check(data, outcome="y", variables={"c": {"levels": "red,green"}}).findings
    assert {one.columns[0]: one.cells for one in findings if one.code == "unreadable-cells"} == {
        "a": ((1, "1O"), (3, "1O"), (4, "high")),
        "b": ((1, "5 nmol/L"),),
        "c": ((2, "grene"),),
        "BP": ((2, "80/120"),),
    }


@pytest.mark.parametrize(
    ("name", "training", "cell", "value"),
    [
        ("glucose (mmol/L)", GLUCOSE, "100 mg/dL", 5.551),
        ("glucose", range(80, 130), "5.551 mmol/L", 100),
        ("age", range(2, 14), "30 months", 2.5),
        ("urine (mL)", range(400, 2000, 50), "1.5 L", 1500),
        ("ga", range(30, 42), "38+0", 38),
        ("x (ng/mL)", GLUCOSE, "5 nmol/L", "cannot be converted"),
        ("x", GLUCOSE, "5 mg", "the model's is not known"),
        ("x", ["BB", "Bb", "bb"], "bB", "is not one of"),
        ("x", ["Âm tính", "Dương tính"], "阳性", 1),
        ("x", ["-", "+", "++"], "2+", 2),
        ("x", ["-", "+", "++"], "positive", "is not one of"),
    ],
)
def test_a_new_cell_is_used_or_refused_aloud(name, training, cell, value):
    reader = reader_for(table(name, training))
    for new in ({name: cell}, pl.DataFrame({name: [cell] * 20})):
        patients = reader.read(new)
        if isinstance(value, str):
            assert value in patients.refusals[0]
        else:
            assert (patients.values[2, 0], patients.refusals) == (pytest.approx(value), {})


@pytest.mark.parametrize(
    "cell", ["#DIV/0!", "#N/A", "#WERT!", "#¡VALOR!", "#ЗНАЧ!", "#Н/Д", "Err:502", "#####", "-", "ND"]
)
def test_a_cell_that_is_passed_over_is_remarked_on(tmp_path, cell):
    reader = reader_for(table("x", GLUCOSE))
    new = pl.DataFrame({"u": [0, 0, 0, None, None], "x": [cell, "not done", "5", cell, "unknown"]})
    new.write_csv(tmp_path / "new.csv")
    for data in (tmp_path / "new.csv", new, new.to_dicts()):
        patients = reader.read(data)
        assert list(patients.warnings) == [0, 3]
        assert repr(cell) in patients.warnings[0]
        assert patients.refusals == {3: NO_VALUES, 4: NO_VALUES}


@pytest.mark.parametrize("cell", [">99.9", ">99.9 H", "> 99.9 ng/mL"])
def test_a_limit_is_no_code_however_it_is_written(cell):
    reader = reader_for(table("x (ng/mL)", GLUCOSE), missing="99.9")
    assert reader.read({"x (ng/mL)": cell}).values[2, 0] == 99.9


def test_an_open_question_stops_a_prediction():
    new = pl.DataFrame({"x": ["45%", "50%"] * 10 + ["0.4", "0.5"]})
    with pytest.raises(Unsettled, match="x=fraction"):
        reader_for(table("x", [f"{n}%" for n in range(30, 70)])).read(new)
