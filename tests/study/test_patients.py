import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest

from tests.reading import cohort_with, prepared, saved
from workup.errors import WorkupError
from workup.study.patients import PatientReader

RNG = np.random.default_rng(0)
TRAINING = cohort_with(
    chol=np.append(RNG.integers(130, 400, 190), [0] * 10),
    sbp=RNG.integers(95, 190, 200),
    weight=RNG.integers(50, 110, 200),
    smoker=RNG.random(200) < 0.4,
    pain=RNG.choice(["none", "typical angina"], 200),
)
PATIENT = {"u": 0.5, "v": 0, "chol": 200, "sbp": 120, "weight": 70, "smoker": True, "pain": "none"}


def reader_for(result):
    return PatientReader(result.cohort.variables, result.cohort.outcome)


@pytest.fixture(scope="module")
def reader():
    return reader_for(prepared(TRAINING, outcome="y"))


def every_route(patient, folder):
    """The same patient alone and first of many, in each form that data may take."""
    many = pd.DataFrame([patient] + [PATIENT] * 30)
    many.to_csv(folder / "new.csv", index=False)
    return [
        patient,
        [patient, PATIENT],
        many[:1],
        many,
        many.iloc[0],
        pl.DataFrame([patient]),
        folder / "new.csv",
    ]


def test_the_training_data_read_as_they_did_in_training(reader):
    patients = reader.read(pl.DataFrame(TRAINING).select(reversed(TRAINING)))
    np.testing.assert_array_equal(patients.values, prepared(TRAINING, outcome="y").cohort.values)
    assert not patients.refusals | patients.warnings


@pytest.mark.parametrize(
    ("name", "cell", "value", "remark"),
    [
        ("smoker", 1, 1, ""),
        ("smoker", 0.0, 0, ""),
        ("smoker", "Y", 1, ""),
        ("smoker", None, np.nan, ""),
        ("pain", " Typical Angina", 1, ""),
        ("pain", "n/a", np.nan, ""),
        ("chol", 0, np.nan, ""),
        ("chol", "210,5", 210.5, ""),
        ("u", "<0.01", 0.01, ""),
        ("u", float("nan"), np.nan, ""),
        ("chol", 520, 520, "outside the range seen"),
        ("weight", 140, 140, "outside the range seen"),
    ],
)
def test_a_cell_reads_alike_by_every_route(reader, tmp_path, name, cell, value, remark):
    for data in every_route(PATIENT | {name: cell}, tmp_path):
        patients = reader.read(data)
        np.testing.assert_equal(patients.values[list(PATIENT).index(name), 0], value)
        assert (patients.refusals, list(patients.warnings)) == ({}, [0] * bool(remark))
        assert remark in patients.warnings.get(0, "")


@pytest.mark.parametrize(
    ("name", "cell", "reason"),
    [
        ("pain", "sharp", "'sharp' is not one of"),
        ("smoker", 2, "'2' is not one of"),
        ("chol", "2OO", "not a number"),
        ("chol", 5.2, "looks like mmol/L, but the model takes mg/dL"),
        ("sbp", 16020, "not a possible value"),
        ("sbp", -9, "--missing 'sbp=-9'"),
        ("u", 999, "looks like a code"),
        ("u", float("inf"), "not a number"),
    ],
)
def test_a_bad_cell_refuses_its_own_row_only(reader, tmp_path, name, cell, reason):
    for data in every_route(PATIENT | {name: cell}, tmp_path):
        refusals = reader.read(data).refusals
        assert list(refusals) == [0]
        assert refusals[0].startswith(name)
        assert reason in refusals[0]


def test_a_number_that_could_be_two_is_refused(reader, tmp_path):
    for data in (
        {"u": "1,234"},
        saved(tmp_path, "u;sbp\n1,234;120\n"),
        saved(tmp_path, "u;sbp\n1.234;120\n", "b.csv"),
    ):
        assert "--decimal" in reader.read(data).refusals[0]
    assert reader.read({"u": "1,234"}, decimal="comma").values[0, 0] == 1.234


def test_further_codes_may_be_given(reader):
    patients = reader.read(PATIENT | {"sbp": -9, "smoker": -9, "v": 0}, missing="-9,sbp=0")
    assert (np.flatnonzero(np.isnan(patients.values)).tolist(), patients.refusals) == ([3, 5], {})


def test_absent_columns_are_tests_not_done(reader):
    patients = reader.read({"CHOL": 200, "Pain ": "none", "y": 1, "ward": "5"})
    assert patients.absent == patients.findings[0].columns == ("u", "v", "sbp", "weight", "smoker")
    np.testing.assert_array_equal(patients.values[:, 0], [np.nan, np.nan, 200, np.nan, np.nan, np.nan, 0])


@pytest.mark.parametrize("header", ["chl", "cohl", "cholesterol", "chol (mmol/L)", "总胆固醇"])
def test_a_near_miss_is_an_error(reader, header):
    patient = {"sbp": 120, header: 200}
    for data in (patient, [PATIENT, patient]):
        with pytest.raises(WorkupError, match="not the model's 'chol'"):
            reader.read(data)
    assert "chol" in reader.read(patient, ignore=header).absent


def test_foreign_data_are_an_error(reader, tmp_path):
    with pytest.raises(WorkupError, match="none of the model's columns"):
        reader.read({"height": 170})
    with pytest.raises(WorkupError, match="give 'chol' in mmol/L"):
        reader.read(saved(tmp_path, "chol,sbp\nmmol/L,mmHg\n5.2,120\n"))


def test_a_patient_with_nothing_known_keeps_their_place(reader, tmp_path):
    patients = reader.read(saved(tmp_path, "chol,sbp\n200,120\n,\n\n5,130\n,\n,\n"))
    np.testing.assert_array_equal(patients.values[3], [120, np.nan, 130])
    assert list(patients.refusals) == [1, 2]
    assert any("the first is row 4" in finding.message for finding in patients.findings)


def test_labels_count_before_the_codes_behind_them(tmp_path):
    frame = pd.DataFrame(cohort_with(20, sex=[1, 2] * 10))
    pyreadstat.write_sav(frame, tmp_path / "old.sav", variable_value_labels={"sex": {1: "male", 2: "female"}})
    pyreadstat.write_sav(frame, tmp_path / "new.sav", variable_value_labels={"sex": {1: "female", 2: "male"}})
    reader = reader_for(prepared(tmp_path / "old.sav", outcome="y"))
    assert reader.read([{"sex": 2}, {"sex": "female"}, {"sex": 1}]).values[2].tolist() == [1, 1, 0]
    assert reader.read(tmp_path / "new.sav").values[2, :2].tolist() == [1, 0]


def test_the_study_can_overrule_a_refusal():
    reader = reader_for(prepared(TRAINING, outcome="y", overrule="unit,impossible-value"))
    patients = reader.read(PATIENT | {"chol": 5.2, "sbp": 500})
    assert (patients.refusals, patients.values[2:4, 0].tolist()) == ({}, [5.2, 500])


def test_a_key_spelt_in_two_ways_loses_no_value(reader):
    with pytest.raises(WorkupError, match="'SBP' but not the model's 'sbp'"):
        reader.read([{"sbp": 120}, {"SBP": 130}])
    assert reader.read([{"SBP": 120}, {"SBP": 130, "u": 0}]).values[3].tolist() == [120, 130]


def test_rows_and_references_tell_whose_answer_each_is(reader, tmp_path):
    patients = reader.read(saved(tmp_path, "Ward 3\nMRN,u,sbp\nA1,0,120\n,,\nB2,0,130\n"), patient="mrn")
    assert (list(patients.rows), patients.references) == ([3, 4, 5], ["A1", "", "B2"])
    patients = reader.read([{"MRN": 7, "u": 0}], patient="MRN")
    assert (list(patients.rows), patients.references) == ([1], ["7"])


def test_one_cell_is_judged_as_in_a_patient(reader):
    for cell in (120, "130,5", 300, "high", ""):
        whole = reader.read({"sbp": cell, "u": 0})
        expected = whole.values[3, 0], whole.refusals.get(0, ""), whole.warnings.get(0, "")
        np.testing.assert_equal(reader.read_cell(3, cell), expected)


@pytest.mark.parametrize("levels", [["Fmale", "Male"], ["F", "M"], ["female", "male"], ["女", "男"]])
def test_a_sex_may_be_written_in_any_usual_way(levels):
    reader = reader_for(prepared(cohort_with(sex=levels * 100), outcome="y"))
    patients = reader.read([{"sex": word} for word in ("female", "F", "nữ", "M", "Male", "other")])
    assert [reader.variables[2].levels[int(index)] for index in patients.values[2, :5]] == [levels[0]] * 3 + [
        levels[1]
    ] * 2
    assert list(patients.refusals) == [5]
