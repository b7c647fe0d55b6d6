"""Many patients at once, and many columns: the shortcuts give what one patient alone gets."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from pytest import approx

import workup
from tests.cohorts import KINDS, codes, noise, patients


@pytest.mark.parametrize("kind", KINDS)
def test_reasons_and_next_tests_are_the_same_alone_or_in_a_batch(kind):
    table, flags = patients(kind, gaps=0.4)
    model = workup.fit(table, **flags, model="regression", validation="none", treat=0.5).model
    new = table.drop("y").head(12).to_dicts()
    new[3]["pain"], new[5] = "crushing", dict.fromkeys(new[5])
    alone = [
        model.explain(one).with_columns(patient=pl.lit(row + 1, pl.Int64)) for row, one in enumerate(new)
    ]
    assert_frame_equal(model.explain(new), pl.concat(alone))
    assert alone[3]["variable"].to_list() == ["(refused)"]
    advice = model.next_test_columns(model.reader.read(new))
    best = [[] if row in (3, 5) else model.next_tests(one) for row, one in enumerate(new)]
    assert advice["next_test"] == [tests[0].name if tests else None for tests in best]
    assert advice["high_after"] == approx([tests[0].high if tests else np.nan for tests in best], nan_ok=True)


def test_a_cohort_with_many_gaps_in_each_row_is_fitted_saved_and_explained(tmp_path):
    table, rng = noise(0, 400, 120), np.random.default_rng(1)
    table = table.with_columns(y=table["column_0"] + table["y"] > 0.5)
    whole = table.head(1)
    table = table.with_columns(
        pl.when(pl.Series(rng.random(400) < 0.5)).then(name) for name in table.columns[1:-1]
    )
    result = workup.fit(table, outcome="y", model="regression", resamples=3, folds=3)
    assert result.model.fitted.joint.dependence.form == "factors"
    assert result.metrics["auc"].estimate > 0.75
    result.model.save(tmp_path / "model.workup")
    model = workup.load(tmp_path / "model.workup")
    assert_frame_equal(model.predict(table.head(20)), result.model.predict(table.head(20)))
    for patient in (one.with_columns(column_0=2.0) for one in (table.head(1), whole)):
        reasons = model.explain(patient)
        assert reasons["variable"][1] == "column_0"
        assert reasons["risk"].sum() == approx(model.predict(patient)["risk"][0])
    unpenalised = workup.fit(table, outcome="y", penalty=0, validation="none")
    assert "no-standard-errors" in codes(unpenalised)
    assert not any(row.inference for row in unpenalised.coefficients)


def test_a_threshold_that_nobody_reaches_is_pointed_out():
    table = noise(0, 400, 2).with_columns(y=pl.int_range(400) % 10 == 0)
    flags = {"outcome": "y", "model": "regression", "resamples": 10}
    assert "threshold-unreached" in codes(workup.fit(table, **flags))
    assert "threshold-unreached" not in codes(workup.fit(table, **flags, threshold=0.1))


def test_a_few_nearly_blank_rows_cost_no_correlation():
    table = noise(0, 300, 100).with_columns(column_1=pl.col("column_0") + pl.col("column_1") / 10)
    table = table.with_columns(pl.when(pl.int_range(300) >= 20).then(name) for name in table.columns[2:-1])
    joint = workup.fit(table, outcome="y", model="lda", validation="none").model.joint
    assert joint.dependence.form == "normal"
    assert joint.typical(np.append(2.0, np.full(99, np.nan))[None, :, None])[0, 1, 0] > 1.4


def test_a_column_of_many_levels_tells_of_a_missing_test_and_is_not_advised_for_its_noise():
    rng = np.random.default_rng(0)
    code, ward = rng.integers(40, size=(2, 2000))
    marker = code % 2 * 3 + rng.normal(size=2000)
    table = pl.DataFrame(
        {"code": [f"C{one}" for one in code], "ward": [f"W{one}" for one in ward], "marker": marker}
    )
    table = table.with_columns(y=marker + rng.logistic(size=2000) > 1.5)
    model = workup.fit(table, outcome="y", model="regression", validation="none").model
    assert np.diff(model.predict([{"code": "C0"}, {"code": "C1"}])["risk"]) > 0.3
    risks = model.predict([{"code": "C0", "ward": f"W{one}"} for one in range(40)])["risk"]
    advice = {test.name: test for test in model.next_tests({"code": "C0"})}
    assert (advice["ward"].low, advice["ward"].high) == approx((risks.min(), risks.max()), abs=0.03)
    assert advice["ward"].benefit < advice["marker"].benefit / 4


@pytest.mark.parametrize(("rows", "columns", "gaps"), [(100, 150, 0), (300, 30, 0.5)])
def test_ordinary_patients_are_seldom_called_unlike_the_others(rows, columns, gaps):
    table, rng = noise(0, rows, columns), np.random.default_rng(1)
    table = table.with_columns(
        pl.when(pl.Series(rng.random(rows) >= gaps)).then(name) for name in table.columns[:-1]
    )
    model = workup.fit(table, outcome="y", model="lda", validation="none").model
    ordinary = noise(1, 300, columns).drop("y")
    unlike = model.warnings_for(
        replace(model.reader.read(pl.concat([ordinary, ordinary.head(1) * 4])), warnings={})
    )
    assert 300 in unlike and len(unlike) <= 4
