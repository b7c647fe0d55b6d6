"""No patient is lost as a copy, and none is on both sides of a validation."""

import numpy as np
import pandas as pd
import pytest

import workup
from tests.reading import assert_same_cohort, found, names, prepared
from workup.core.questions import Unsettled


def kidneys(rows, seed=0):
    rng = np.random.default_rng(seed)
    age, female = rng.normal(60, 12, rows).round().clip(18, 95), rng.integers(2, size=rows)
    creatinine = rng.lognormal(0, 0.35, rows).round(1).clip(0.4)
    ratio = creatinine / np.where(female, 0.7, 0.9)
    egfr = 142 * np.minimum(ratio, 1) ** -0.27 * np.maximum(ratio, 1) ** -1.2 * 0.9938**age
    y = rng.random(rows) < 1 / (1 + np.exp(2.8 - (80 - egfr) / 25))
    return pd.DataFrame(
        {"age": age, "female": female, "creatinine": creatinine, "egfr": egfr.round(), "y": y}
    )


def visits(patients=100, each=5, seed=0):
    """The table, and whose row each is. The outcome is a coin toss."""
    rng = np.random.default_rng(seed)
    who = np.repeat(np.arange(patients), each)
    steady = {
        "age": rng.integers(30, 85, patients),
        "height": rng.normal(170, 9, patients).round(),
        "weight": rng.normal(75, 12, patients).round(),
        "y": rng.integers(2, size=patients),
    }
    return pd.DataFrame(steady).iloc[who].assign(pulse=rng.normal(75, 10, len(who)).round()).reset_index(
        drop=True
    ), who


def assert_never_parted(cohort, who):
    assert (pd.Series(cohort.patients).groupby(who).nunique() == 1).all()
    assert cohort.n_patients >= 0.3 * len(set(who))


@pytest.mark.parametrize("rows", [300, 3000, 20_000])
@pytest.mark.parametrize("outcome", ["y", "egfr"])
def test_a_formula_makes_no_copies_and_no_visits(rows, outcome):
    table = kidneys(rows)
    assert prepared(table, outcome=outcome, keep="creatinine").cohort.n_patients == rows


@pytest.mark.parametrize("share", [0.2, 0.6])
def test_nearly_blank_rows_are_no_copies(share):
    rng = np.random.default_rng(0)
    table = kidneys(2000)[["age", "female", "y"]].join(
        pd.DataFrame(rng.lognormal(size=(2000, 4)).round(2)).add_prefix("t")
    )
    table.loc[(rng.random(2000) < share) & ~table["y"], "t0":] = np.nan
    assert prepared(table, outcome="y").cohort.n_patients == 2000


def test_a_table_pasted_twice_counts_once_however_coarse():
    table = kidneys(600)
    assert prepared(pd.concat([table, table], ignore_index=True), outcome="y").cohort.n_patients <= 600


def test_an_oversampled_class_is_a_question():
    table = kidneys(400).assign(marker=np.random.default_rng(1).normal(size=400))
    padded = pd.concat(
        [table, table[table["y"]].sample(300, replace=True, random_state=0)], ignore_index=True
    )
    with pytest.raises(Unsettled) as raised:
        prepared(padded, outcome="y")
    copies, patients = raised.value.questions[0].answers
    assert_same_cohort(prepared(padded, outcome="y", **copies.settings), prepared(table, outcome="y"))
    kept = prepared(padded, outcome="y", **patients.settings)
    assert (len(kept.cohort.y), kept.cohort.n_patients, found(kept, "answered")) == (700, 400, {"y"})


@pytest.mark.parametrize(("patients", "each"), [(30, 4), (100, 5), (300, 2), (2000, 3), (40, 60)])
@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize("columns", [["age", "height", "weight"], ["age", "height"]])
def test_visits_are_found_with_no_number(patients, each, shuffled, columns):
    table, who = visits(patients, each)
    order = np.random.default_rng(0).permutation(len(who)) if shuffled else np.arange(len(who))
    table = table[[*columns, "pulse", "y"]].iloc[order]
    assert_never_parted(prepared(table, outcome="y").cohort, who[order])


@pytest.mark.parametrize("header", ["hadm_id", "patient_nbr", "hosp_no", "số lưu trữ", "k7", None])
@pytest.mark.parametrize("text", [False, True])
def test_a_number_is_found_under_any_header(header, text):
    table, who = visits()
    numbers = (np.random.default_rng(1).permutation(9000) + 1000)[who]
    numbers = [f"A{number}" for number in numbers] if text else numbers
    table = table[["pulse", "y"]].assign(noise=np.random.default_rng(2).normal(size=len(who)))
    result = prepared(table.assign(**{header: numbers}) if header else table.set_axis(numbers), outcome="y")
    assert result.cohort.patients.tolist() == who.tolist()
    assert header == "k7" or names(result) == ["pulse", "noise"]


def test_an_admissions_number_hides_no_patient():
    table, who = visits(100, 6)
    assert_never_parted(prepared(table.assign(id=np.arange(600) // 2), outcome="y").cohort, who)


def test_two_frames_end_to_end_are_not_grouped_by_their_index():
    assert prepared(pd.concat([kidneys(200, 1), kidneys(200, 2)]), outcome="y").cohort.n_patients == 400


@pytest.mark.parametrize("number", [".imp", "_mi_m", "Imputation_"])
def test_stacked_imputations(number):
    rng = np.random.default_rng(0)
    table = (
        pd.DataFrame(rng.normal(size=(120, 5)).round(2)).add_prefix("x").assign(y=rng.integers(2, size=120))
    )
    gaps = rng.random(120) < 0.4
    copies = [
        table.assign(x0=np.where(gaps, rng.normal(size=120), table["x0"]), **{number: m}) for m in range(1, 6)
    ]
    result = prepared(pd.concat(copies, ignore_index=True), outcome="y")
    assert result.cohort.patients.tolist() == [*range(120)] * 5
    assert (number in names(result), found(result, "stacked-imputations")) == (False, {number})


@pytest.mark.parametrize("seed", range(3))
def test_a_hospitals_ordinary_columns_group_nobody(seed):
    rng, rows = np.random.default_rng(seed), 3000
    height, weight, age = (
        rng.normal(165, 8, rows).round(),
        rng.normal(65, 11, rows).round(),
        rng.integers(18, 90, rows),
    )
    systolic, done = rng.normal(130, 20, rows), rng.random(rows) < 0.7
    hb = rng.normal(13, 1.8, rows).round(1)
    table = pd.DataFrame(
        {"age": age, "born": 2020 - age, "height": height, "weight": weight, "hb": hb}
    ).assign(
        bmi=(weight / (height / 100) ** 2).round(2),
        hct=(3 * hb + rng.normal(0, 1, rows)).round(1),
        sbp=np.where(done, systolic.round(-1), systolic.round()),
        dbp=np.where(done, (0.6 * systolic).round(-1), (0.6 * systolic + rng.normal(0, 7, rows)).round()),
        alt=np.where(done, rng.lognormal(3, 0.6, rows).round(), 21),
        ast=np.where(done, rng.lognormal(3, 0.6, rows).round(), 23),
        y=rng.random(rows) < age / 150,
    )
    assert prepared(table.sort_values(["y", "age"]), outcome="y").cohort.n_patients == rows


def test_a_coin_toss_validates_as_one():
    table, _ = visits()
    result = workup.fit(table, outcome="y", model="trees", resamples=5, jobs=1)
    assert result.metrics["auc"].low < 0.5 < result.metrics["auc"].high
    elsewhere = workup.validate(result.model, visits(seed=1)[0])
    assert 90 <= elsewhere.to_dict()["patients"] <= 100


@pytest.mark.parametrize("seed", range(5))
def test_a_rare_disease_groups_nobody(seed):
    rng = np.random.default_rng(seed)
    y = rng.random(3000) < 0.05
    table = {"age": rng.normal(60 + 5 * y, 12).round(), "marker": rng.lognormal(2 + 3 * y).round(1), "y": y}
    assert prepared(table, outcome="y").cohort.n_patients == 3000


def drifting(patients=150, each=4):
    """Yearly visits at which no value is the same twice."""
    rng, who = np.random.default_rng(3), np.repeat(np.arange(patients), each)
    labs = rng.normal(size=(patients, 6))[who] + rng.normal(0, 0.15, (len(who), 6))
    table = pd.DataFrame(labs.round(2)).add_prefix("lab")
    age = rng.integers(30, 80, patients)[who] + np.arange(len(who)) % each
    return table.assign(age=age, y=rng.integers(2, size=patients)[who]), who


def test_visits_are_found_where_every_value_drifts():
    table, who = drifting()
    order = np.random.default_rng(1).permutation(len(who))
    patients = prepared(table.iloc[order], outcome="y").cohort.patients
    assert (pd.Series(patients).groupby(who[order]).nunique() == 1).mean() > 0.95
    assert patients.max() > 100


def test_visits_are_found_by_one_measurement_that_stays():
    table, who = visits(150, 4)
    table = table.assign(age=table["age"] + np.arange(600) % 4).drop(columns="weight")
    assert_never_parted(prepared(table, outcome="y").cohort, who)


@pytest.mark.parametrize("form", ["{}-{}", "P{}_V{}", "{}V{}"])
def test_a_visits_number_shows_the_patients(form):
    table, who = visits()
    table = table[["pulse", "y"]].assign(
        sample=[form.format(1000 + one, row % 5) for row, one in enumerate(who)]
    )
    assert prepared(table, outcome="y").cohort.patients.tolist() == who.tolist()


@pytest.mark.parametrize("placeholder", ["000000", "pending", "999999"])
def test_a_placeholder_is_no_patient(placeholder):
    numbers = [placeholder if row % 5 == 0 else str(4000 + 7 * row) for row in range(300)]
    assert prepared(kidneys(300).assign(MRN=numbers), outcome="y").cohort.n_patients == 300


def test_numbers_that_start_again_at_each_centre():
    table = kidneys(300).assign(id=np.arange(300) % 100, site=np.arange(300) // 100)
    assert prepared(table, outcome="y", centre="site").cohort.n_patients == 300


def test_what_a_ward_shares_makes_no_patient():
    rng = np.random.default_rng(0)
    wards = pd.DataFrame(rng.normal(size=(60, 4)).round(2)).add_prefix("w").iloc[np.arange(600) % 60]
    table = wards.assign(sex=rng.choice(["F", "M"], 600), y=rng.integers(2, size=600)).reset_index(drop=True)
    assert prepared(table.assign(hb=rng.normal(size=600)), outcome="y").cohort.n_patients == 600


def test_rows_made_by_interpolation_are_a_question():
    rng = np.random.default_rng(0)
    real, y = rng.normal(size=(400, 6)), (np.arange(400) < 60) * 1
    nearest = np.argsort(np.square(real[:60, None] - real[:60]).sum(-1))[:, 1:6]
    start = rng.integers(60, size=280)
    end = nearest[start, rng.integers(5, size=280)]
    made = real[start] + rng.random((280, 1)) * (real[end] - real[start])
    table = (
        pd.DataFrame(np.vstack([real, made]).round(2)).add_prefix("x").assign(y=np.append(y, np.ones(280)))
    )
    with pytest.raises(Unsettled, match="--answer y=synthetic"):
        prepared(table, outcome="y")
    left = np.bincount(prepared(table, outcome="y", answer="y=synthetic").cohort.y.astype(int))
    assert left[0] == 340
    assert 30 < left[1] < 100
