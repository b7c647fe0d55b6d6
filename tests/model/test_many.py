"""Many patients at once, and many columns: the shortcuts give what one patient alone gets."""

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
    best = [[] if row == 3 else model.next_tests(one) for row, one in enumerate(new)]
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
