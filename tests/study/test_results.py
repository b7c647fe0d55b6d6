"""A result is read, with its unit, specimen and date, before it is compared with the patient's others."""

import numpy as np
import pandas as pd
import pytest

import workup
from tests.reading import cells, names, prepared, saved, values
from workup.core.questions import Unsettled, objections_among
from workup.study.patients import PatientReader
from workup.study.reshaping.reshape import read_reshaped
from workup.tables.table import Reading

COUNT = 60
_RNG = np.random.default_rng(0)
CRP, HB = _RNG.uniform(1, 200, COUNT).round(1), _RNG.integers(100, 160, COUNT)
NEUT, AGE = _RNG.integers(40, 85, COUNT), _RNG.integers(20, 80, COUNT)
NAN = np.nan


def laboratory(results, more="unit"):
    """`results` gives a patient's rows, as test, value and more, from the patient's index."""
    rows = [(i + 1, i % 2, *row) for i in range(COUNT) for row in results(i)]
    return pd.DataFrame(rows, columns=["patient_id", "y", "test", "value", *more.split()], dtype=object)


def reader_of(result):
    return PatientReader(result.cohort.variables, result.cohort.outcome)


def read_new(result, folder, text, **flags):
    """By a file and by dicts, which must agree."""
    header, *rows = (line.split(",") for line in text.split())
    path = saved(folder, text.replace(" ", "\n"))
    filed = reader_of(result).read(path, **flags)
    listed = reader_of(result).read([dict(zip(header, row, strict=True)) for row in rows], **flags)
    np.testing.assert_array_equal(filed.values, listed.values)
    return dict(zip(names(result), filed.values.tolist(), strict=True)), filed.refusals


def codes(data, **reading):
    return [one.code for one in objections_among(read_reshaped(data, Reading(**reading)).findings)]


@pytest.mark.parametrize(
    ("test", "low", "high"),
    [
        ("CRP", "9", "150↑"),
        ("CRP", "<5", "12.5 H"),
        ("CRP", "30 mg/L", "5 mg/dL"),
        ("Protein", "neg", "+++"),
        ("Protein", "-", "2+"),
        ("Protein", "trace", "positive"),
        ("HBsAg", "阴性", "阳性"),
        ("ANA", "1:80", "1:160"),
        ("ANA", "neg", "1:40"),
        ("Pain", "mild", "severe"),
        ("BP", "95/55", "150/80"),
    ],
)
@pytest.mark.parametrize("step", [1, -1])
def test_highest_and_lowest(test, low, high, step):
    data = laboratory(lambda i: [*[(test, low), (test, high)][::step], ("Hb", HB[i])], "")
    assert set(cells(data, answers=("value=highest",))[test]) == {high}
    assert set(cells(data, answers=("value=lowest",))[test]) == {low}


@pytest.mark.parametrize("nothing", [999, "-", "refused"])
@pytest.mark.parametrize("rule", ["highest", "first"])
def test_a_code_never_displaces_a_result(tmp_path, nothing, rule):
    data = laboratory(lambda i: [("SBP", nothing if i % 4 else HB[i]), ("SBP", HB[i]), ("CRP", CRP[i])], "")
    result = prepared(data, outcome="y", answer=f"value={rule}", missing="refused")
    np.testing.assert_array_equal(values(result, "SBP"), HB)
    new, refusals = read_new(result, tmp_path, f"id,test,value 1,SBP,{nothing} 1,SBP,120 1,CRP,5")
    assert (new["SBP"], refusals) == ([120], {})


def test_a_code_is_not_converted():
    data = laboratory(
        lambda i: [("CRP", CRP[i], "mg/L"), ("CRP", 999 if i % 2 else 0.01, "mg/dL"), ("Hb", HB[i], "g/L")]
    )
    np.testing.assert_array_equal(values(prepared(data, outcome="y", answer="value=highest"), "CRP"), CRP)


def test_a_new_patients_highest_is_read_as_the_model_reads(tmp_path):
    data = laboratory(lambda i: [("CRP", 0.5, "mg/L"), ("CRP", CRP[i], "mg/L"), ("Hb", HB[i], "g/L")])
    text = "id,test,value,unit 1,CRP,30,mg/L 1,CRP,5↑,mg/dL 2,CRP,5, 2,CRP,88, "
    text += "3,CRP,7, 3,CRP,9999, 4,CRP,7, 4,CRP,lots,"
    new, refusals = read_new(prepared(data, outcome="y", answer="value=highest"), tmp_path, text)
    assert (new["CRP"][:3], refusals) == ([50, 88, 7], {3: "CRP: 'lots' is not a number"})


@pytest.fixture(scope="module")
def blood_count():
    def results(i):
        return [
            ("CRP", CRP[i], "mg/L", "Serum"),
            ("NEUT", NEUT[i], "%", "Blood"),
            ("NEUT", AGE[i] / 10, "G/L" if i % 3 == 1 else "10^9/L", "Blood"),
            ("Na", 130 + i % 17, "mmol/L", "Plasma" if i % 2 else "Serum"),
            ("Na", HB[i] - 80, "mmol/L", "Urine"),
            ("MONO", 2 + i % 13, "%", "Blood"),
        ]

    return laboratory(results, "unit specimen")


def test_units_and_specimens_that_differ_make_columns(blood_count):
    result = prepared(blood_count, outcome="y")
    assert {name: values(result, name)[1] for name in names(result)} == {
        "CRP": CRP[1], "NEUT (%)": NEUT[1], "NEUT (10^9/L)": AGE[1] / 10, "MONO": 3, "Na": 131, "Na (Urine)": HB[1] - 80
    }  # fmt: skip


@pytest.mark.parametrize(
    ("rows", "name", "expected"),
    [
        ("1,CRP,5,mg/dL", "CRP", [50]),
        ("1,CRP,5,mg/dL 2,CRP,50,mg/L 3,CRP,8,", "CRP", [50, 50, 8]),
        ("1,CRP,<5,mg/dL 1,Na,140,mmol/L", "CRP", [50]),
        ("1,NA,140,mmol/L", "Na", [140]),
        ("1,NEUT,60,%", "NEUT (%)", [60]),
        ("1,NEUT,4.500,/mm3", "NEUT (10^9/L)", [4.5]),
        ("1,MONO,0.5,10^9/L 1,MONO,7,%", "MONO", [7]),
    ],
)
def test_a_new_long_table_has_its_units_applied(blood_count, tmp_path, rows, name, expected):
    new, refusals = read_new(prepared(blood_count, outcome="y"), tmp_path, f"id,test,value,unit {rows}")
    assert (new[name], refusals) == (expected, {})


def test_a_unit_that_does_not_convert_is_refused(blood_count, tmp_path):
    _, refusals = read_new(prepared(blood_count, outcome="y"), tmp_path, "id,test,value,unit 1,MONO,3,10^9/L")
    assert refusals == {0: "MONO: '3 10^9/L' cannot be converted to the model's %"}


def test_validation_converts_too(blood_count):
    model = workup.fit(blood_count, outcome="y", model="regression", validation="none", penalty=1).model
    same = blood_count.assign(y=blood_count["patient_id"] % 3 == 0, value=blood_count["value"] + 1)
    other, crp = same.copy(), same["test"] == "CRP"
    other.loc[crp, "value"], other.loc[crp, "unit"] = same["value"][crp] / 10, "mg/dL"
    assert workup.validate(model, other).metrics["brier"] == workup.validate(model, same).metrics["brier"]


@pytest.mark.parametrize("rows", ["1,CRP,5 2,CRP(mg/dL),5 2,Na,140", "1,CRP,5 2,CPR,5 2,Na,140", "2,CPR,5"])
def test_a_misspelt_test_is_not_taken_as_not_done(blood_count, tmp_path, rows):
    with pytest.raises(workup.WorkupError, match="but not the model's 'CRP'"):
        read_new(prepared(blood_count, outcome="y"), tmp_path, f"id,test,value {rows}")


def dated(early, late, header="date"):
    return laboratory(lambda i: [("CRP", 150, late), ("CRP", 5, early), ("Hb", HB[i], early)], header)


@pytest.mark.parametrize(
    ("early", "late", "header"),
    [
        ("03/02/2024", "05/02/2024", "date"),
        ("28-Jan-24", "03-Feb-24", "taken"),
        ("15/01/24", "23/02/24", "date"),
        ("28.01.24", "03.02.24", "date"),
        ("24/01/28", "24/02/03", "date"),
        ("12/28/23", "1/3/24", "date"),
        ("09:00 15/01/2024", "08:00 23/02/2024", "date"),
        ("9h30 ngày 15 tháng 1 năm 2024", "10h15 ngày 15 tháng 1 năm 2024", "Ngày"),
        ("1/28/2024 9:00 AM", "1/28/2024 1:00 PM", "date"),
        ("2024-01-28T09:00:00Z", "2024-01-28T10:00:00Z", "date"),
        ("Jan 28, 2024", "Feb 3, 2024", "date"),
        ("9月28日", "10月3日", "日期"),
        ("28/1", "3/2", "date"),
        ("9:00", "10:00", "time"),
        ("D2", "D10", "day"),
        ("D-2", "D1", "day"),
        ("V-2", "V-10", "visit"),
        ("Baseline", "Week 2", "visit"),
        ("48h", "Day 7", "timepoint"),
        ("第2天", "第10天", "时间"),
    ],
)
def test_first_and_last_go_by_time(early, late, header):
    data = dated(early, late, header)
    assert set(cells(data, answers=("value=first",))["CRP"]) == {"5"}
    assert set(cells(data[::-1], answers=("value=last",))["CRP"]) == {"150"}
    assert not codes(data, answers=("value=first",))


def test_a_time_in_a_column_of_its_own():
    rows = [
        ("CRP", 1, "14/01/2024", "07:00"),
        ("CRP", 2, "13/01/2024", "19:00"),
        ("CRP", 3, "13/01/2024", "8:00"),
    ]
    data = laboratory(lambda i: [*rows, ("Hb", HB[i], "13/01/2024", "8:00")], "date time")
    assert set(cells(data, answers=("value=first",))["CRP"]) == {"3"}


@pytest.mark.parametrize(
    ("late", "code", "answers"),
    [
        ("03/02/2024", "day-or-month", {"day-first": "5", "month-first": "150"}),
        (None, "undated-results", {"dated": "5", "row-order": "150"}),
    ],
)
def test_an_order_in_doubt_is_a_question_where_it_matters(late, code, answers):
    data = dated("05/01/2024", late)
    assert (codes(data, answers=("value=first",)), codes(data, answers=("value=highest",))) == ([code], [])
    for answer, crp in answers.items():
        assert set(cells(data, answers=("value=first", f"date={answer}"))["CRP"]) == {crp}
        assert not codes(data, answers=("value=first", f"date={answer}"))


def test_a_repeating_form_goes_by_its_own_date(tmp_path):
    text = "record_id,redcap_repeat_instrument,redcap_repeat_instance,age,lab_date,crp,seen,sbp\n1,,,60,,,,\n"
    text += "1,labs,1,,2024-02-09,150,,\n1,labs,2,,2024-02-01,5,,\n"
    text += "1,obs,1,,,,2024-02-01,90\n1,obs,2,,,,2024-02-09,120\n"
    read = cells(saved(tmp_path, text), answers=("record_id=first",))
    assert (read["crp"], read["sbp"]) == (["5"], ["90"])


def wide(**columns):
    return pd.DataFrame({"y": np.arange(COUNT) % 2, "Hb": HB} | columns)


@pytest.mark.parametrize(
    ("name", "header", "usual", "other", "factor"),
    [
        ("年龄", "年龄单位", "岁", "月", 1 / 12),
        ("age", "AGEU", "YEARS", "DAYS", 1 / 365.25),
        ("Tuổi", "Đơn vị", "", "tháng", 1 / 12),
        ("crp", "crp_unit", "mg/L", "mg/dL", 10),
    ],
)
def test_a_unit_column_beside_its_numbers(tmp_path, name, header, usual, other, factor):
    odd = np.arange(COUNT) % 4 == 0
    result = prepared(wide(**{name: AGE, header: np.where(odd, other, usual)}), outcome="y")
    assert names(result) == ["Hb", name]
    np.testing.assert_allclose(values(result, name), np.where(odd, factor, 1) * AGE)
    reader = reader_of(result)
    for new in (
        {name: 6, header: None},
        {name: 6, header: other},
        saved(tmp_path, f"{name},{header}\n6,{other}\n"),
    ):
        expected = 6 if new == {name: 6, header: None} else 6 * factor
        np.testing.assert_allclose(reader.read(new).values[1], [expected])


def test_a_ward_and_a_count_of_units_are_no_units():
    data = wide(rbc=AGE, unit=["ICU", "ward", "ward"] * 20, rbc_units=np.arange(COUNT) % 7)
    assert names(prepared(data, outcome="y")) == ["Hb", "rbc", "unit", "rbc_units"]


@pytest.mark.parametrize(
    ("name", "written"), [("PLT (/mm3)", "{}.000"), ("PLT", "{}.000/mm3"), ("Tiểu cầu (TB/µL)", "{},000")]
)
def test_thousands_in_a_count(tmp_path, name, written):
    data = wide(crp=CRP, **{name: [written.format(2 * one) for one in HB]})
    data.to_csv(tmp_path / "data.csv", index=False)
    result = prepared(tmp_path / "data.csv", outcome="y")
    np.testing.assert_array_equal(values(result, name), 2000 * HB)
    for new in ({name: "250.000"}, saved(tmp_path, f"Hb,{name}\n120.5,250.000\n", "new.csv")):
        assert reader_of(result).read(new).values[-1].tolist() == [250_000]


def test_thousands_with_no_proof_are_a_question_and_three_decimals_are_not(tmp_path):
    counts = [f"{15 * one:,}".replace(",", ".") for one in AGE]
    wide(cd4=counts, gravity=[f"1.0{one}" for one in AGE], ph=[f"7.{one}0" for one in AGE]).to_csv(
        path := tmp_path / "data.csv", index=False
    )
    with pytest.raises(Unsettled) as raised:
        prepared(path, outcome="y")
    assert [(one.code, one.columns) for one in raised.value.questions] == [
        ("thousands-or-decimals", ("cd4",))
    ]
    result = prepared(path, outcome="y", answer="cd4=thousands")
    np.testing.assert_array_equal(values(result, "cd4"), 15 * AGE)
    assert "1100 with --decimal comma" in reader_of(result).read({"cd4": "1.100"}).refusals[0]


@pytest.mark.parametrize("times", [1, 200])
@pytest.mark.parametrize("gap", ["N/A", "NA"])
def test_not_applicable_among_ticks_is_not_known(tmp_path, gap, times):
    rows = [f"{i % 2},{gap if i % 7 == 0 else i},{['x', '', gap][i % 3]}\n" for i in range(COUNT * times)]
    result = prepared(saved(tmp_path, "y,n,tick\n" + "".join(rows)), outcome="y", keep="n")
    np.testing.assert_array_equal(values(result, "tick")[:3], [1, 0, NAN])
    np.testing.assert_array_equal(read_new(result, tmp_path, f"n,tick 5,{gap} 5,")[0]["tick"], [NAN, 0])


def test_ticks_as_r_writes_them_are_a_question(tmp_path):
    data = wide(tick=["x", "NA", "NA"] * 20)
    with pytest.raises(Unsettled, match="What does a blank mean"):
        prepared(data, outcome="y")
    result = prepared(data, outcome="y", answer="tick=no")
    assert read_new(result, tmp_path, "Hb,tick 120,NA 120, 120,x")[0]["tick"] == [0, 0, 1]


def test_roman_numerals_of_one_character():
    result = prepared(wide(stage=["I", "II", "Ⅱ", "III", "Ⅲ", "other"] * 10), outcome="y")
    assert values(result, "stage")[:5].tolist() == [0, 1, 1, 2, 2]


def test_grams_of_weight_are_a_question():
    data = wide(**{"Cân nặng (g)": [f"{2 + one / 50:.3f}" for one in AGE]})
    assert codes(data) == ["thousands-or-decimals"]


def test_words_have_no_unit_and_results_with_none_stay_apart():
    def results(i):
        word = ("HBsAg", "neg" if i % 3 else "pos", "COI" if i % 5 else "S/CO")
        return [word, ("NEUT", NEUT[i], "%"), ("NEUT", AGE[i] / 10, "10^9/L" if i % 3 == 1 else None)]

    result = prepared(data := laboratory(results), outcome="y")
    assert names(result) == ["HBsAg", "NEUT", "NEUT (%)", "NEUT (10^9/L)"]
    np.testing.assert_array_equal(reader_of(result).read(data).values, result.cohort.values)
