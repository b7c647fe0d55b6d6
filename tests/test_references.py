"""The product, through its public door, against figures from R, NIST and a published study."""

import json
import re

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from pytest import approx
from sklearn.model_selection import train_test_split

import workup
from workup.stats.calibration import recalibrate, smooth_calibration
from workup.stats.kinds import Binary
from workup.stats.scoring import Scoring


@pytest.fixture(scope="module")
def r(shared):
    return json.loads((shared / "reference/r.json").read_text(encoding="utf-8"))


def fit_like(entry, shared, **flags):
    """Fit an entry's formula to its complete rows, with its reference levels."""
    outcome, terms = entry["formula"].split(" ~ ")
    names = re.findall(r"\b(?!rcs)[A-Za-z]\w*", terms)
    table = pl.DataFrame(entry["data"]) if "data" in entry else pl.read_csv(shared / entry["file"])
    table = table.select(*names, outcome).drop_nulls()
    references = entry["reference_levels"] if isinstance(entry["reference_levels"], dict) else {}
    variables = {
        name: {"levels": [first, *sorted(set(table[name]) - {first})]} for name, first in references.items()
    }
    flags = {"model": "regression", "penalty": 0, "validation": "none", **flags}
    return workup.fit(table, outcome=outcome, variables=variables, **flags), table


def as_r_names(coefficients, field):
    def name(row):
        return "(Intercept)" if row.variable is None else re.sub(" = (1$)?", "", row.term)

    return {name(row): getattr(row.inference, field) for row in coefficients}


def log_likelihood(result, table, outcome):
    probabilities = result.model.predict(table).select("^p_.*$").to_numpy()
    return np.log(probabilities[np.arange(len(table)), table[outcome].to_numpy()]).sum()


@pytest.mark.parametrize(
    ("name", "flags", "separated"),
    [
        ("logistic", {}, False),
        ("firth_cleveland", {"firth": True}, False),
        ("firth_separated", {}, True),
        ("firth_2x2_zero_cell", {}, True),
        ("ols_carotid", {}, False),
    ],
)
def test_coefficients_and_standard_errors(r, shared, name, flags, separated):
    entry = r[name]
    result, _ = fit_like(entry, shared, **flags)
    assert as_r_names(result.coefficients, "estimate") == approx(
        entry["coefficients"], abs=entry["tolerance"], rel=0
    )
    assert as_r_names(result.coefficients, "se") == approx(entry["se"], abs=entry["tolerance"], rel=0)
    assert ("separation" in {finding.code for finding in result.findings}) == separated


def test_logistic_risks_and_delong(r, shared):
    entry = r["logistic"]
    result, table = fit_like(entry, shared)
    risks, y = result.model.predict(table)["risk"].to_numpy(), table["disease"].to_numpy() * 1.0
    assert_allclose(risks[:5], entry["fitted_first5"], atol=1e-6)
    metrics = Binary(2).metrics(Scoring(risks[None, None], y, np.ones((1, len(y)))))
    assert (metrics["auc"].mean, metrics["brier"].mean) == approx((entry["auc"], entry["brier"]), abs=1e-6)
    assert metrics["auc"].standard_error(np.arange(len(y))) ** 2 == approx(entry["auc_delong_var"], rel=1e-6)


def test_prediction_interval(r, shared):
    result, table = fit_like(r["ols_carotid"], shared)
    found = result.model.predict(table.head(1)).select("estimate", "low", "high").row(0)
    assert found == approx(tuple(r["ols_carotid"]["row1_prediction_interval95"].values()), abs=1e-9, rel=0)


def test_proportional_odds(r, shared):
    entry = r["proportional_odds"]
    result, table = fit_like(entry, shared, kind="ordinal")
    cuts, slopes = result.coefficients[:4], result.coefficients[4:]
    assert [-cut.coefficient for cut in cuts] == approx(list(entry["thresholds"].values()), abs=1e-5)
    assert as_r_names(slopes, "estimate") == approx(entry["coefficients"], abs=1e-5)
    errors = dict(zip(entry["thresholds"], (cut.inference.se for cut in cuts), strict=True))
    assert errors | as_r_names(slopes, "se") == approx(entry["se"], abs=1e-5)
    assert_allclose(
        result.model.predict(table.head(5)).select("^p_.*$"), entry["probabilities_first5"], atol=1e-5
    )
    assert log_likelihood(result, table, "num") == approx(entry["loglik"], abs=1e-5)


def test_multinomial(r, shared):
    entry = r["multinomial_small"]
    result, table = fit_like(entry, shared, kind="categorical")
    for level, expected in entry["coefficients"].items():
        rows = [row for row in result.coefficients if row.equation == f"{level} against 0"]
        assert as_r_names(rows, "estimate") == approx(expected, abs=1e-3)
    assert log_likelihood(result, table, "num") == approx(entry["loglik"], abs=1e-3)


def test_the_separated_multinomial_is_answered_by_firth(r, shared):
    """R stops on the way to an infinite coefficient. A vanishing penalty approaches the same likelihood."""
    entry = r["multinomial"]
    limit, table = fit_like(entry, shared, kind="categorical", penalty=1e-7)
    assert log_likelihood(limit, table, "num") == approx(entry["loglik"], abs=1e-3)
    result, _ = fit_like(entry, shared, kind="categorical")
    assert [finding.columns for finding in result.findings if finding.code == "separation"] == [
        ("cp", "restecg")
    ]
    assert max(abs(row.coefficient) for row in result.coefficients if row.variable) < 6


def test_restricted_cubic_splines(r, shared):
    entry = r["rcs_pima"]
    result, _ = fit_like(entry, shared, model="spline")
    assert result.to_dict()["knots"] == {name: approx(knots) for name, knots in entry["knots"].items()}
    assert {row.term: row.coefficient for row in result.coefficients} == approx(
        entry["coefficients"], abs=1e-6
    )
    # rms takes its standard errors from the step before its last.
    assert {row.term: row.inference.se for row in result.coefficients} == approx(entry["se"], rel=1e-4)


def test_bootstrap_optimism(r, shared):
    entry = r["validate_cleveland_6var"]
    metrics = fit_like(entry, shared, validation="bootstrap", resamples=1000)[0].metrics
    found = {"Dxy": 2 * metrics["auc"].estimate - 1, "slope": metrics["calibration_slope"].estimate}
    for name, value in (found | {"brier": metrics["brier"].estimate}).items():
        assert value == approx(entry["summary"][name]["mean"], abs=entry["tolerance"][name])
    assert metrics["brier"].apparent == approx(entry["per_seed"][0]["apparent_brier"], abs=1e-6)


def test_calibration_and_net_benefit_in_another_hospital(r, shared):
    table, entry = pl.read_csv(shared / "reference/hungarian_predictions.csv"), r["external_hungarian"]
    risks, y, rows = table["p"].to_numpy(), table["y"].to_numpy() * 1.0, np.arange(len(table))
    ones, exact = np.ones((1, len(y))), entry["exact"]
    metrics = Binary(2).metrics(Scoring(risks[None, None], y, ones))
    for name, theirs in {
        "auc": "auc",
        "calibration_slope": "slope",
        "calibration_in_the_large": None,
    }.items():
        assert metrics[name].mean == approx(exact[theirs or name], abs=1e-6)
    half = 1.959964 * metrics["auc"].standard_error(rows)
    assert [exact["auc"] - half, exact["auc"] + half] == approx(exact["auc_delong_ci95"], abs=1e-6)
    joint, _ = recalibrate(np.log(risks / (1 - risks))[None], y, ones, slope=True)
    assert joint.mean == approx(exact["joint_intercept"], abs=1e-6)
    # R's lowess interpolates between points 1% apart, and ours fits at each.
    gaps = np.abs(smooth_calibration(risks, y, rows, risks)[0] - risks)
    assert gaps.mean() == approx(entry["val_prob"]["Eavg"], abs=1e-4)
    for row in r["net_benefit_hungarian"]["values"]:
        benefit = Binary(2).metrics(Scoring(risks[None, None], y, ones, row["threshold"]))["net_benefit"]
        assert benefit.mean == approx(row["model"], abs=1e-12, rel=0)


@pytest.mark.parametrize("name", ["Longley", "Norris", "Pontius"])
def test_nine_digits_of_nists_least_squares(shared, name):
    text = (shared / f"data/nist/{name}.dat").read_text(encoding="ascii")
    certified = np.array(re.findall(r"^ +B\d +(\S+) +(\S+)", text, re.MULTILINE), float)
    header, *rows = [line.split() for line in text.rsplit("Data:", 1)[1].splitlines() if line.strip()]
    table = pl.DataFrame(np.array(rows, float), header, orient="row")
    if name == "Pontius":
        table = table.with_columns(square=pl.col("x") ** 2)
    result = workup.fit(table, outcome="y", model="regression", penalty=0, validation="none")
    assert_allclose(
        [(row.coefficient, row.inference.se) for row in result.coefficients], certified, rtol=1e-9
    )


def test_the_gradient_descent_study(shared):
    table = pl.read_csv(shared / "data/studies/heart_kaggle.csv")
    table = table.with_columns((pl.all() - pl.all().min()) / (pl.all().max() - pl.all().min()))
    train, test = (
        table[rows] for rows in train_test_split(np.arange(len(table)), test_size=0.2, random_state=40)
    )
    descent = {"solver": "gradient_descent", "learning_rate": 5, "iterations": 310, "start": 0.01}
    result = workup.fit(
        train, outcome="target", model="regression", penalty=0, scaling="none", validation="none", **descent
    )
    cost = result.to_dict()["training"]["cost"]
    assert (round(cost[0], 6), round(cost[-1], 6)) == (0.693098, 0.421408)
    assert ((result.model.predict(test)["risk"] > 0.5) == test["target"]).sum() == 51
