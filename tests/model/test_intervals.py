"""Patients' intervals, where the truth is known."""

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from pytest import approx

import workup
from tests.missing.test_not_done import with_marker
from workup.stats.logistic import expit


def model_of(table, **flags):
    return workup.fit(table, outcome="y", validation="none", **flags).model


def stays(rows, seed):
    x, z, error = np.random.default_rng(seed).normal(size=(3, rows))
    return pl.DataFrame({"x": x, "z": z, "y": np.exp(1.5 + 0.8 * x + 0.3 * z + 0.6 * error).round(1)})


@pytest.mark.parametrize("flags", [{}, {"model": "regression"}, {"penalty": 0}, {"model": "trees"}])
@pytest.mark.parametrize("known", [["x", "z"], ["z"]])
def test_a_skewed_quantity_is_covered_in_every_tenth_and_never_negative(flags, known):
    new = stays(6000, 1)
    found = model_of(stays(1500, 0), **flags).predict(new.select(known))
    held = ((found["low"] <= new["y"]) & (new["y"] <= found["high"])).to_numpy()
    tenths = np.array_split(held[found["estimate"].arg_sort()], 10)
    assert min(tenth.mean() for tenth in tenths) >= 0.9 and held.mean() < 0.975
    assert (found["low"] >= 0).all() and (found["low"] <= found["estimate"]).all()


TRUTHS = {
    "interaction": lambda x: 1.2 * x[0] * x[1] + x[2] - 1,
    "curves": lambda x: np.sin(2 * x[0]) + np.abs(x[1]) - 1.5,
    "steps": lambda x: 1.5 * (x[0] > 0.5) + 1.2 * (x[1] < -0.5) - 1.5,
}


@pytest.mark.parametrize("model", ["auto", "regression"])
@pytest.mark.parametrize("truth", TRUTHS)
def test_a_risks_interval_holds_a_truth_that_is_not_linear(truth, model):
    rng = np.random.default_rng(0)
    x, new = rng.normal(size=(2, 4, 2000))
    table = pl.DataFrame(x.T).with_columns(y=rng.random(2000) < expit(TRUTHS[truth](x)))
    found, risk = model_of(table, model=model).predict(pl.DataFrame(new.T)), expit(TRUTHS[truth](new))
    assert np.mean((found["low"].to_numpy() <= risk) & (risk <= found["high"].to_numpy())) >= 0.9
    assert (found["high"] - found["low"]).mean() < 0.4


def test_a_regression_of_the_right_shape_has_walds_interval():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(800, 2))
    y = rng.random(800) < expit(x @ [1, -0.7])
    found = model_of(pl.DataFrame(x).with_columns(y=y), penalty=0).predict(pl.DataFrame(x[:5]))
    expected = (
        sm.GLM(y, sm.add_constant(x), sm.families.Binomial()).fit().get_prediction(sm.add_constant(x)[:5])
    )
    assert found.select("low", "high").to_numpy() == approx(expected.conf_int(), abs=1e-6)


@pytest.mark.parametrize("model", ["auto", "regression", "network", "spline"])
def test_a_near_certain_risk_has_no_lower_limit_near_zero(model):
    table = with_marker("log-normal", 3000, 0.05)
    patients = [{"age": 60, "sex": "m", "marker": value} for value in (300, 600, table["marker"].max())]
    found = model_of(table, model=model).predict(patients)
    assert (
        found["low"].min() > 0.5
        and (found["low"] <= found["risk"]).all()
        and (found["risk"] <= found["high"]).all()
    )
