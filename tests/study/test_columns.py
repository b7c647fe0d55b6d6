import numpy as np
import pytest

from tests.reading import assert_same_cohort, cohort_with, found, prepared, saved, values
from workup.errors import WorkupError
from workup.study.measurements import measurement_named, unit_in_name


def with_column(cells, **flags):
    return prepared(cohort_with(len(cells), x=cells), outcome="y", **flags)


@pytest.mark.parametrize("good", [[str(n / 7) for n in range(39)], ["0", "1", "2"] * 13, ["0.02", "0.4"]])
def test_one_typo_is_reported_by_row_and_column(tmp_path, good):
    rows = "".join(
        f"{cell},{index % 3},{index % 2}\n" for index, cell in enumerate([*good[:2], "1O", *good[2:]])
    )
    path = saved(tmp_path, "Ward 5\n\ncrp,visits,y\n" + rows)
    with pytest.raises(WorkupError, match=r"data\.csv, row 6, column 'crp': '1O' is not a number"):
        prepared(path, outcome="y")
    assert np.flatnonzero(np.isnan(values(prepared(path, outcome="y", missing="1O"), "crp"))).tolist() == [2]


@pytest.mark.parametrize("text", ['n,y\n"1,234",0\n5,1\n', "n;y\n1.234;0\n5;1\n"])
def test_a_number_that_could_be_two_is_queried(tmp_path, text):
    with pytest.raises(WorkupError, match=r"row 2, column 'n'.*\n  --decimal point.*\n  --decimal comma"):
        prepared(saved(tmp_path, text), outcome="y")
    both = {
        values(prepared(tmp_path / "data.csv", outcome="y", decimal=m), "n")[0] for m in ("point", "comma")
    }
    assert both == {1.234, 1234}


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (["1", "2", "3a", "3b", "10"], ("1", "2", "10", "3a", "3b")),
        (["<40", "40-60", ">60"], ("<40", "40-60", ">60")),
        (["-", "+", "++"], ("-", "+", "++")),
        (["Male", "male ", "Male", "FEMALE", "unknown"], ("FEMALE", "Male")),
        (["None", "N", "mild"], ("None", "N", "mild")),
        (["Nữ", "Nu\u031b\u0303", "Nam"], ("Nam", "Nữ")),
    ],
)
def test_levels(cells, levels):
    assert with_column(cells * 8).cohort.variables[-1].levels == levels


def test_every_way_of_writing_yes_makes_the_same_cohort():
    digits, words = (
        with_column([1, 0, 1, 0, 1, None] * 5),
        with_column(["Y", "no", "1", "N", "TRUE", "?"] * 5),
    )
    assert_same_cohort(digits, words)
    assert [len(result.cohort.variables[-1].levels) for result in (digits, words)] == [2, 2]


def test_results_beyond_a_limit_are_numbers():
    result = with_column(["<0.01", "<0.01", "0.4", "> 50", "-", "1.7"] * 4)
    np.testing.assert_array_equal(values(result, "x")[:6], [0.01, 0.01, 0.4, 50, np.nan, 1.7])
    assert found(result, "detection-limit") == found(result, "missing-code") == {"x"}


def test_a_sparse_column_is_numeric_flagged_and_overridable():
    troponin = [None] * 97 + [0.02, 0.4, 1.7]
    assert any("'x' is missing in 97%" in finding.message for finding in with_column(troponin).findings)
    assert with_column(troponin, keep="x").cohort.variables[-1].seen == (0.01, 1.8)
    as_levels = with_column(troponin, keep="x", variables={"x": {"type": "levels"}})
    assert as_levels.cohort.variables[-1].levels == ("0.02", "0.4", "1.7")


def test_declared_levels_may_differ_by_case_alone():
    result = with_column(["AA", "Aa", "aa"] * 8, variables={"x": {"levels": ["aa", "Aa", "AA"]}})
    assert values(result, "x")[:3].tolist() == [2, 1, 0]


@pytest.mark.parametrize(
    ("header", "name", "unit"),
    [
        ("LDL [mmol/L]", "LDL cholesterol", "mmol/L"),
        ("fasting_glucose_mg_dl", "glucose", "mg/dL"),
        ("SkinThickness", "skinfold", ""),
        ("Huyết áp tâm thu", "systolic pressure", ""),
        ("TUOI", "age", ""),
        ("肌酐（umol/L）", "creatinine", "umol/L"),
        ("glucose change", None, ""),
        ("log_chol", None, ""),
        ("weight (change)", None, ""),
        ("Glucose (urine)", None, ""),
    ],
)
def test_the_dictionary(header, name, unit):
    measurement = measurement_named(header)
    assert (measurement and measurement.name, unit_in_name(header)) == (name, unit)


def test_conversions_agree_with_published_thresholds():
    for name, unit, first, converted in [
        ("glucose", "mmol/l", 126, 7.0),
        ("cholesterol", "mmol/L", 200, 5.2),
        ("HbA1c", "mmol/mol", 6.5, 48),
        ("creatinine", "umol/L", 1, 88.4),
        ("temperature", "F", 37, 98.6),
        ("sodium", "meq/L", 140, 140),
        ("magnesium", "meq/L", 2.43, 2.0),
        ("magnesium", "mmol/L", 2.43, 1.0),
        ("calcium", "mEq/L", 10, 5.0),
        ("BUN", "mmol/L", 20, 7.1),
        ("urea", "mg/dL", 7, 42),
        ("D-dimer", "µg/L", 0.5, 500),
        ("TSH", "µIU/mL", 4, 4),
        ("Bạch cầu", "G/L", 11, 11),
    ]:
        assert measurement_named(name).unit_named(unit).of((first, first))[0] == pytest.approx(
            converted, rel=0.01
        )
