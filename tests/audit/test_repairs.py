import gc
import weakref

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats

from tests.reading import assert_same_cohort, cohort_with, found, names, prepared, values
from workup.audit.fills import fisher_tail
from workup.errors import WorkupError


def normal(mean, sd, rows=200, places=0):
    return np.random.default_rng(1).normal(mean, sd, rows).round(places)


def starting(cells, rest):
    return np.concatenate([cells, rest[len(cells) :]])


def checklist(seed, rows=1500):
    """Twenty yes/no items that rise together with a disease that most patients lack."""
    rng = np.random.default_rng(seed)
    illness = rng.normal(size=rows)
    items = (illness + rng.normal(0, 0.4, (20, rows)) > 0.6).astype(int)
    return {f"q{i}": item for i, item in enumerate(items)} | {"y": illness + rng.normal(size=rows) > 0.5}


@pytest.mark.parametrize("seed", range(3))
def test_chance_repeats_are_patients(seed):
    items = checklist(seed)
    total = sum(items[f"q{i}"] for i in range(20))
    rng = np.random.default_rng(seed)
    height, weight = rng.normal(170, 6, 3000).round(), rng.normal(75, 8, 3000).round()
    bodies = {"h": height, "w": weight, "index": weight / height**2, "y": rng.integers(2, size=3000)}
    days = np.where(total > 0, rng.integers(1, 40, len(total)), 0)
    for data in (items, items | {"total": total}, items | {"days": days}, bodies):
        assert pl.DataFrame(data).is_duplicated().mean() > 0.2
        assert prepared(data, outcome="y").cohort.n_patients == len(data["y"])


@pytest.mark.parametrize(("rows", "copies"), [(200, 20), (40, 400), (6000, 1000)])
def test_copies_are_kept_as_one_patient(rows, copies):
    real = pl.DataFrame(cohort_with(rows, sex=np.arange(rows) % 2, gap=[None, 2.5, 3.5, 1.0] * (rows // 4)))
    origin = np.append(np.arange(rows), np.random.default_rng(0).integers(rows, size=copies))
    padded = real[origin].with_row_index("id")
    assert prepared(padded, outcome="y").cohort.patients.tolist() == origin.tolist()
    overruled = prepared(padded, outcome="y", overrule="copied-rows,repeated-patients")
    assert overruled.cohort.n_patients == rows + copies


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("n", np.arange(1, 201)),
        ("Unnamed: 0", np.random.default_rng(0).permutation(400)[:200]),
        ("MRN", np.random.default_rng(0).integers(10**6, 10**7, 200)),
        ("ref", 10**5 + 37 * np.arange(200) ** 2),
        ("Họ và tên", [f"Secret {i % 8}" for i in range(200)]),
        ("who", [f"Secret{i}" for i in range(200)]),
        ("notes", ["Secret, seen at home", "Secret again"] + [None] * 198),
        ("seen", ["31/01/2024", "01/02/2024"] * 100),
        ("visit_date", 45300 + np.arange(200) % 50),
    ],
)
def test_an_identifier_is_left_out_and_never_stored(name, cells):
    data = cohort_with(**{name: cells})
    result = prepared(data, outcome="y")
    assert (names(result), found(result, "identifier")) == (["u", "v"], {name})
    assert "Secret" not in repr((result.findings, result.study, result.cohort.variables))
    assert name in names(prepared(data, outcome="y", keep=name))


def test_measurements_are_no_identifiers():
    rng = np.random.default_rng(0)
    columns = {
        "patient": rng.integers(2, size=60),
        "site_id": rng.integers(1, 4, 60),
        "cost": rng.integers(10**4, 10**6, 60),
        "age": np.arange(20, 80),
        "days ill": rng.integers(400, size=60),
    }
    assert names(prepared(cohort_with(60, **columns), outcome="y"))[2:] == list(columns)


@pytest.mark.parametrize("flags", [{}, {"patient": "PatientID"}, {"ignore": "PatientID"}])
def test_a_repeated_patient_number_groups_the_rows(flags):
    result = prepared(
        cohort_with(60, PatientID=[f"{'pP'[i % 2]}{i % 15}" for i in range(60)]), outcome="y", **flags
    )
    assert result.cohort.patients.tolist() == list(range(15)) * 4


def test_a_blank_patient_number():
    first_rows_only = [None if i % 3 else i for i in range(60)]
    assert prepared(cohort_with(60, id=first_rows_only), outcome="y").cohort.n_patients == 20
    some_lost = [i if i % 5 < 4 else None for i in range(60)]
    assert prepared(cohort_with(60, id=some_lost), outcome="y").cohort.n_patients == 60


@pytest.mark.parametrize("centre", [np.median, np.mean])
@pytest.mark.parametrize("rows", [600, 20_000])
def test_gaps_filled_by_outcome_are_gaps_again(centre, rows):
    data = cohort_with(rows)
    true = (np.exp(normal(4.6, 0.5, rows, 6)) + 40 * data["y"]).round()
    gaps = np.arange(rows) % 3 == 0
    fills = np.array([centre(true[~gaps & (data["y"] == y)]) for y in (0, 1)]).round(2)
    data["marker"] = np.where(gaps, fills[data["y"]], true)
    result = prepared(data, outcome="y")
    np.testing.assert_array_equal(np.isnan(values(result, "marker")), np.isin(data["marker"], fills))
    assert found(result, "outcome-leak") == {"marker"}
    data["marker"] = np.where(gaps, centre(true), true)
    assert not found(prepared(data, outcome="y"), "outcome-leak")


def test_a_real_pile_of_values_is_no_leak():
    data = cohort_with(2000)
    data["calcium"] = np.where((data["y"] == 0) & (np.arange(2000) % 3 > 0), 0, np.abs(normal(100, 80, 2000)))
    data["sbp"] = (normal(120, 12, 2000) + 25 * data["y"]).round(-1) + (np.arange(2000) % 9 == 0) * normal(
        0, 3, 2000
    )
    assert not np.isnan(prepared(data, outcome="y").cohort.values).any()


def test_fishers_tail_agrees_with_scipy():
    for a, n, b, m in [(16, 16, 40, 100), (3, 10, 5, 12), (0, 5, 2, 9), (230, 240, 300, 480)]:
        expected = stats.fisher_exact([[a, n - a], [b, m - b]], alternative="greater").pvalue
        assert fisher_tail(a, n, b, m) == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("rows", [200, 12_000])
def test_a_column_that_determines_the_outcome_stops_the_fit(rows):
    grade, amount = np.arange(rows) % 5, normal(6.5, 1, rows, 3)
    for leak, y in (
        (grade, grade > 0),
        (np.array(list("abcde"))[grade], grade % 2),
        (amount, amount >= 6.5),
        (amount * 18, amount),
    ):
        data = cohort_with(rows, leak=leak, y=y)
        with pytest.raises(WorkupError, match=r"(?s)straight from 'leak'.*--ignore.*--keep"):
            prepared(data, outcome="y")
        assert names(prepared(data, outcome="y", ignore="leak")) == ["u", "v"]
        assert "leak" in names(prepared(data, outcome="y", keep="leak"))


def test_a_column_that_the_outcome_determines_is_reported():
    grade = np.arange(200) % 5
    result = prepared(cohort_with(ill=grade > 0, y=grade), outcome="y", kind="ordinal")
    assert (found(result, "outcome-leak"), names(result)[-1]) == ({"ill"}, "ill")


@pytest.mark.parametrize(
    "data",
    [
        {"x": [1, 2, 3, 4], "y": [0, 0, 1, 1]},
        {"sign": [0, 0, 0, 0, 1, 1, 1], "y": [0, 1, 0, 1, 1, 1, 1]},
        {"x": range(1, 11), "z": [3, 1, 4, 1, 5, 9, 2, 6, 5, 3], "y": [0] * 5 + [1] * 5},
        {"x": np.linspace(0, 1, 40), "z": normal(0, 1, 40, 2), "y": [0] * 20 + [1] * 20},
        {"year": range(1947, 1963), "gnp": 234289 + 20011 * np.arange(16), "y": 60323 + np.arange(16) ** 2},
        {f"x{i}": x for i, x in enumerate(np.random.default_rng(0).normal(size=(500, 100)))}
        | {"y": [0, 1] * 50},
    ],
)
def test_small_and_wide_tables_come_through_whole(data):
    expected = np.array([column for name, column in data.items() if name != "y"], float)
    np.testing.assert_array_equal(prepared(data, outcome="y").cohort.values, expected)


def test_a_frame_is_neither_changed_nor_kept():
    frame = pd.DataFrame(cohort_with(chol=starting([0, -9], normal(240, 40))))
    before, alive = frame.copy(), weakref.ref(frame)
    result = prepared(frame, outcome="y")
    assert frame.equals(before)
    assert not np.shares_memory(result.cohort.values, frame["u"].to_numpy())
    del frame
    gc.collect()
    assert alive() is None


def test_a_file_and_a_frame_make_the_same_cohort(tmp_path):
    """The cohort is laid over the file's table in memory, here with a column and some rows left out."""
    rng = np.random.default_rng(0)
    columns = {f"x{i}": rng.normal(size=300) for i in range(12)} | {"sex": ["m", "f"] * 150}
    frame = pl.DataFrame({"site": [1, 2, 3] * 100, "y": rng.integers(2, size=300)} | columns)
    for table in (frame, frame.with_columns(pl.when(pl.col("x0") < 2).then("y"))):
        table.write_csv(tmp_path / "a.csv")
        result = prepared(tmp_path / "a.csv", outcome="y", centre="site")
        assert_same_cohort(result, prepared(table, outcome="y", centre="site"))
        assert result.cohort.values.flags.c_contiguous


@pytest.mark.parametrize("gaps", [False, True])
def test_copies_are_found_where_no_column_is_varied(gaps):
    rng = np.random.default_rng(0)
    cells = rng.random((40, 300))
    cells = np.where(cells < 0.5, np.nan, cells) if gaps else cells < 0.4
    real = pl.DataFrame(cells.T * 1.0).with_columns(y=rng.integers(2, size=300))
    cohort = prepared(pl.concat([real, real[:100]]), outcome="y").cohort
    assert cohort.patients.tolist() == [*range(300), *range(100)]


@pytest.mark.parametrize(
    ("signs", "rows", "together"), [(8, 2000, 0), (16, 500, 2), (16, 3000, 4), (40, 3000, 6)]
)
def test_patients_with_the_same_signs_are_no_copies(signs, rows, together):
    rng = np.random.default_rng(0)
    cells = together * rng.normal(size=rows) + rng.normal(size=(signs, rows)) > rng.normal(size=(signs, 1))
    data = pl.DataFrame(np.vstack([cells, ~cells[:8]]).T * 1).with_columns(y=rng.integers(2, size=rows))
    assert prepared(data, outcome="y").cohort.n_patients == rows
