import numpy as np
import polars as pl
import pytest

from tests.reading import cohort_with, prepared
from workup.model.old_variables import with_judgements
from workup.study.patients import PatientReader
from workup.study.variables import Variable

RNG = np.random.default_rng(0)
TRAINING = cohort_with(
    bilirubin=RNG.uniform(0.3, 3, 200).round(1),
    glucose=np.append(RNG.integers(70, 250, 195), [0] * 5),
    haemoglobin=RNG.uniform(9, 17, 200).round(1),
    sbp=np.append([0] * 5, RNG.integers(95, 190, 195)),
    age=RNG.integers(30, 85, 200),
    oldpeak=RNG.exponential(1, 200).round(1),
    lesions=RNG.integers(0, 4, 200),
    days_ill=RNG.integers(0, 9, 200),
    marker=np.append(RNG.lognormal(0, 0.6, 190).round(2), [999] * 10),
    gain=np.append(RNG.normal(3, 1, 199).clip(0.5).round(1), 0.2),
    tilt=RNG.integers(0, 41, 200) / 10,
)
UNITS = {"bilirubin": "mg/dL", "glucose": "mg/dL", "haemoglobin": "g/dL", "oldpeak": "mm"}


@pytest.fixture(scope="module")
def cohort():
    return prepared(
        TRAINING, outcome="y", variables={name: {"unit": one} for name, one in UNITS.items()}
    ).cohort


@pytest.fixture(scope="module")
def reader(cohort):
    return PatientReader(cohort.variables, cohort.outcome)


def by_every_route(reader, name, cell):
    place = [variable.name for variable in reader.variables].index(name)
    column = [str(cell), *map(str, TRAINING[name][20:60])]
    for data in ({name: cell, "u": 0}, {name: str(cell), "u": 0}, pl.DataFrame({name: column, "u": 0})):
        read = reader.read(data)
        yield read.values[place, 0], read.refusals.get(0, ""), read.warnings.get(0, "")


@pytest.mark.parametrize(
    ("name", "cell", "value"),
    [
        ("bilirubin", 6.5, 6.5),
        ("bilirubin", 25, 25),
        ("glucose", 20, 20),
        ("haemoglobin", 4.5, 4.5),
        ("sbp", "0 mmHg", 0),
        ("oldpeak", -0.5, -0.5),
        ("lesions", 5, 5),
        ("marker", ">999", 999),
        ("marker", 60, 60),
        ("gain", -0.3, -0.3),
    ],
)
def test_a_real_extreme_is_used_with_a_notice(reader, name, cell, value):
    for read, refusal, warning in by_every_route(reader, name, cell):
        assert (read, refusal) == (value, "")
        assert "outside the range" in warning


@pytest.mark.parametrize(
    ("name", "cell", "reason"),
    [
        ("lesions", 1.5, "whole numbers"),
        ("lesions", -1, "negative"),
        ("lesions", 9, "a code"),
        ("lesions", 70, "ten times"),
        ("oldpeak", 99, "not a possible"),
        ("tilt", 99, "a code"),
        ("marker", -0.5, "negative"),
        ("age", 300, "not a possible"),
        ("glucose", 5.5, "looks like mmol/L"),
        ("haemoglobin", 135, "looks like g/L"),
    ],
)
def test_an_impossible_value_is_refused(reader, name, cell, reason):
    assert all(reason in refusal for _, refusal, _ in by_every_route(reader, name, cell))


@pytest.mark.parametrize(("name", "cell"), [("age", 54.5), ("days_ill", 2.5), ("glucose", 99.5)])
def test_what_was_rounded_in_training_may_have_a_fraction(reader, name, cell):
    assert set(by_every_route(reader, name, cell)) == {(cell, "", "")}


@pytest.mark.parametrize(
    ("name", "code", "possible"), [("sbp", 0, True), ("marker", 999, True), ("glucose", 0, False)]
)
def test_a_remembered_code_is_told_if_it_could_be_a_value(reader, name, code, possible):
    for value, refusal, warning in by_every_route(reader, name, code):
        assert (np.isnan(value), refusal, '"not known" in training' in warning) == (True, "", possible)
    assert not reader.read({name: code, "u": 0}, missing=code).warnings


def test_a_whole_column_in_another_unit_is_refused(reader):
    micromoles = pl.DataFrame({"bilirubin": TRAINING["bilirubin"] * 17.1})
    assert len(reader.read(micromoles).refusals) > 180


def test_a_released_model_judges_by_what_its_file_shows(cohort):
    names = ("lesions", "tilt", "oldpeak")
    columns = [TRAINING[name][10:] for name in names]
    blank = {"unit": "", "levels": [], "missing": [], "spellings": {}, "bounds": None}
    old = [
        {"name": name, "label": name, "seen": [values.min(), values.max()], **blank}
        for name, values in zip(names, columns, strict=True)
    ]
    variables = with_judgements(old, np.mean(columns, 1), np.std(columns, 1))
    reader = PatientReader([Variable(**one) for one in variables], cohort.outcome)
    patients = [{"tilt": 99}, {"lesions": -1}, {"oldpeak": 99}, {"tilt": 1.5}, {"oldpeak": -0.5}]
    assert sorted(reader.read(patients).refusals) == [0, 1, 2]
