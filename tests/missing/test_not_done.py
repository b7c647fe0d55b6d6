"""The risk when a test is not done, on cohorts whose truth is known."""

import numpy as np
import polars as pl
import pytest
from pytest import approx

import workup
from tests.cohorts import codes
from tests.missing.test_joint import MARGINS
from workup.stats.logistic import expit


def model_of(table, **flags):
    return workup.fit(table, outcome="y", validation="none", **flags).model


def with_marker(margin, rows, prevalence, seed=0):
    rng, y = np.random.default_rng(seed), (np.arange(rows) < rows * prevalence) * 1
    columns = {"age": rng.normal(60, 12, rows).round(), "sex": rng.choice(["m", "f"], rows)}
    return pl.DataFrame(columns | {"marker": MARGINS[margin](rng, y).round(2) * 1.0, "y": y})


def log_loss(risk, truth):
    return -np.mean(truth * np.log(risk) + (1 - truth) * np.log(1 - risk))


@pytest.mark.parametrize(
    ("margin", "model", "prevalence"),
    [
        *((margin, "auto", 0.05) for margin in MARGINS),
        *(
            ("log-normal", model, 0.05)
            for model in ("regression", "spline", "trees", "network", "svm", "lda")
        ),
        ("mostly zero", "regression", 0.02),
        ("gamma", "regression", 0.4),
    ],
)
def test_without_the_marker_the_risk_is_the_prevalence(margin, model, prevalence):
    table = with_marker(margin, 3000, prevalence)
    found = model_of(table, model=model).predict(table.select("age", "sex").gather_every(10))
    assert found["risk"].mean() == approx(prevalence, rel=0.1)
    assert ((found["low"] <= prevalence) & (prevalence <= found["high"])).mean() >= 0.9


def test_a_case_control_sample_gives_the_stated_prevalence():
    table = with_marker("log-normal", 1000, 0.5)
    found = model_of(table, prevalence=0.03).predict(table.select("age", "sex"))
    assert found["risk"].mean() == approx(0.03, rel=0.1)


def ordered_in_the_sick(rows=2000):
    rng = np.random.default_rng(0)
    age, sick = rng.normal(60, 12, rows).round(), rng.normal(size=rows)
    y = rng.random(rows) < expit(-3 + (age - 60) / 20 + 1.8 * sick)
    troponin = np.where(
        rng.random(rows) < expit(-1.5 + 2.5 * sick), rng.lognormal(2 + 2.2 * y).round(1), np.nan
    )
    return pl.DataFrame({"age": age, "troponin": troponin, "y": y}).fill_nan(None)


@pytest.mark.parametrize(
    "flags",
    [
        {"resamples": 3, "folds": 3},
        {"model": "regression"},
        {"model": "regression", "validation": "bootstrap"},
    ],
)
def test_a_test_done_mainly_in_the_sick_leaves_the_history_right_and_is_told(flags):
    table = ordered_in_the_sick()
    result = workup.fit(table, outcome="y", jobs=1, **flags)
    assert result.model.predict(table.select("age"))["risk"].mean() == approx(table["y"].mean(), rel=0.1)
    untested = result.to_dict()["untested"]
    (ordered,), known = untested["ordered"], table["troponin"].is_not_null()
    assert (ordered["tested"], ordered["untested"]) == approx(
        [table["y"].filter(rows).mean() for rows in (known, ~known)]
    )
    refit = workup.fit(table.select("age", "y"), outcome="y", model="regression").metrics
    assert untested["history"] == ("age",)
    assert untested["metrics"]["auc"]["estimate"] == approx(refit["auc"].estimate, abs=0.02)
    assert untested["metrics"]["calibration_in_the_large"]["estimate"] == approx(0, abs=0.1)
    for text in (" ".join(result.summary().split()), result.report()):
        assert "The tested and the untested differ" in text and "From the history alone (age)" in text
        assert "Predictions are too high: calibration in the large" in text


def test_tests_missing_at_random_are_not_remarked_on():
    table = with_marker("gamma", 600, 0.3)
    table = table.with_columns(pl.when(pl.int_range(600) % 3 > 0).then("marker"))
    result = workup.fit(table, outcome="y", model="regression")
    assert result.to_dict()["untested"] is None and "tested-differ" not in codes(result)


def test_a_test_done_only_with_pain_says_nothing_of_those_without():
    rng = np.random.default_rng(0)
    pain = rng.integers(2, size=3000)
    y = rng.random(3000) < np.where(pain, 0.35, 0.03)
    ecg = np.where(pain, rng.random(3000) < np.where(y, 0.8, 0.1), np.nan)
    table = pl.DataFrame({"pain": pain, "age": rng.normal(60, 10, 3000), "ecg": ecg, "y": y}).fill_nan(None)
    risks = model_of(table, model="regression").predict(table)["risk"].to_numpy()
    assert risks[pain == 0].mean() == approx(y[pain == 0].mean(), rel=0.15)


@pytest.mark.parametrize("model", ["auto", "spline"])
def test_a_curved_history_counts_once_the_strong_test_is_absent(model):
    def cohort(rows, seed):
        rng = np.random.default_rng(seed)
        temperature, age = rng.normal(size=(2, rows))
        risk = expit(-2 + np.minimum(temperature**2, 4) + 0.3 * age)
        y = rng.random(rows) < risk
        return pl.DataFrame({"t": temperature, "a": age, "marker": rng.lognormal(4 * y), "y": y}), risk

    (table, _), (new, truth) = cohort(2000, 0), cohort(1000, 1)
    ours, refitted = (
        log_loss(model_of(own, model=model).predict(new.select("t", "a"))["risk"].to_numpy(), truth)
        for own in (table, table.drop("marker"))
    )
    assert ours < 1.03 * refitted


def test_a_next_tests_range_is_what_its_results_then_give_for_a_rare_disease():
    table = with_marker("log-normal", 4000, 0.05)
    table = table.with_columns(other=with_marker("gamma", 4000, 0.05, 1)["marker"])
    model, patient = model_of(table), {"age": 60, "sex": "f"}
    test = next(one for one in model.next_tests(patient) if one.name == "marker")
    after = model.predict(table.select("marker").with_columns(age=60, sex=pl.lit("f")))["risk"].to_numpy()
    assert test.high == approx(np.quantile(after, 0.975), abs=0.1) and test.low < 0.005
    assert after.mean() == approx(model.predict(patient)["risk"][0], rel=0.2)


@pytest.mark.parametrize("model", ["regression", "spline"])
@pytest.mark.parametrize("penalty", [0, "tuned"])
def test_the_published_coefficients_are_those_that_predict(model, penalty):
    table = ordered_in_the_sick(800)
    result = workup.fit(table, outcome="y", model=model, penalty=penalty, validation="none")
    linear = result.model.fitted.predictor
    assert [row.coefficient for row in result.coefficients] == approx(
        np.append(linear.intercepts, linear.slopes)
    )
    if penalty == 0:
        assert [row.inference.estimate for row in result.coefficients] == approx(
            [row.coefficient for row in result.coefficients]
        )
        assert result.coefficients[2].inference.odds_ratio == approx(
            np.exp(result.coefficients[2].coefficient)
        )


@pytest.mark.parametrize("prevalence", [0.02, 0.3])
def test_a_strong_sign_counts_by_its_likelihood_ratio(prevalence):
    table = with_marker("log-normal", 8000, prevalence)
    scan = np.random.default_rng(1).random(8000) < np.where(table["y"], 0.84, 0.02)
    table = table.with_columns(scan=scan)
    found = model_of(table, model="regression").predict([{"age": 60, "scan": sign} for sign in (False, True)])
    assert found["risk"].to_list() == approx(
        [table["y"].filter(scan == sign).mean() for sign in (0, 1)], rel=0.2
    )


def after_menopause(rows, seed):
    """A hormone that is raised in women over 50 only."""
    rng = np.random.default_rng(seed)
    age, female = rng.uniform(18, 90, rows).round(), rng.random(rows) < 0.5
    hormone = 1.5 + 2 * female * expit((age - 50) / 3) + 0.4 * rng.normal(size=rows)
    y = 10 + 3 * hormone + 1.5 * rng.normal(size=rows)
    return pl.DataFrame({"age": age, "female": female, "hormone": np.exp(hormone).round(1), "y": y})


def test_a_quantity_follows_a_curved_history_through_a_test_not_done(tmp_path):
    model = model_of(after_menopause(3000, 0), model="spline")
    patients = [{"age": 80, "female": False}, {"age": 80, "female": True}, {"age": 25, "female": True}]
    assert model.predict(patients)["estimate"].to_list() == approx([14.5, 20.5, 14.5], abs=0.6)
    model.save(tmp_path / "m.workup")
    assert workup.load(tmp_path / "m.workup").predict(patients).equals(model.predict(patients))


def test_tests_never_done_together_are_named_and_widen_the_interval(tmp_path):
    rng, y = np.random.default_rng(0), (np.arange(4000) % 10 == 0) * 1
    level, first = rng.normal(1.5 * y), rng.random(4000) < 0.5
    columns = {
        "a": np.where(first, level, np.nan),
        "b": np.where(first, np.nan, level),
        "age": rng.normal(size=4000),
    }
    result = workup.fit(pl.DataFrame(columns | {"y": y}), outcome="y", model="regression", validation="none")
    assert "never-together" in codes(result)
    result.model.save(tmp_path / "m.workup")
    both, one = workup.load(tmp_path / "m.workup").predict([{"a": 2, "b": 2}, {"a": 2, "b": None}]).to_dicts()
    # The two are one test under two names.
    assert both["low"] < 1 / (1 + 9 * np.exp(-1.5 * (2 - 0.75))) < both["high"]
    assert ("together" in both["warning"], one["warning"]) == (True, None)


def test_a_quantity_that_is_mostly_zero():
    def cohort(rows, seed):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=rows)
        return pl.DataFrame(
            {"x": x, "y": (rng.random(rows) < expit(x - 0.5)) * rng.lognormal(3 + x / 2, 0.7)}
        )

    new = cohort(5000, 1).sort("x")
    found = model_of(cohort(3000, 0), model="spline").predict(new)
    held = ((found["low"] <= new["y"]) & (new["y"] <= found["high"])).to_numpy().reshape(10, -1).mean(1)
    assert held.min() > 0.93
    assert held[-3:].mean() < 0.995
