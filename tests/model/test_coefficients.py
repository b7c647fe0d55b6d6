import numpy as np
import polars as pl
import pytest
import statsmodels.formula.api as smf
from pytest import approx

import workup
from tests.cohorts import KINDS, patients
from workup.stats.rubin import pool

QUICK = {"outcome": "y", "model": "regression", "validation": "none"}


def found(result, code):
    return [finding.columns for finding in result.findings if finding.code == code]


def test_a_separating_sign_is_named_and_gets_firths_odds_ratio():
    result = workup.fit(
        pl.DataFrame({"sign": [0, 0, 0, 0, 1, 1, 1], "y": [0, 1, 0, 1, 1, 1, 1]}), penalty=0, **QUICK
    )
    assert found(result, "separation") == [("sign",)]
    assert result.coefficients[1].inference.odds_ratio == approx(7)


@pytest.mark.parametrize("flags", [{"penalty": 0}, {"penalty": 0, "solver": "gradient_descent"}, {}])
def test_every_solver_notices_separation(flags):
    result = workup.fit(pl.DataFrame({"x": [1, 2, 3, 4], "y": [0, 0, 1, 1]}), **QUICK, **flags)
    assert found(result, "separation") == [("x",)]
    assert 0 < result.coefficients[1].coefficient < 2


def test_columns_that_separate_only_together_are_named():
    a, b, noise = np.random.default_rng(0).normal(size=(3, 80))
    result = workup.fit(pl.DataFrame({"a": a, "b": b, "noise": noise, "y": a > b}), penalty=0, **QUICK)
    assert found(result, "separation") == [("a", "b")]


def test_aliased_columns_are_named_and_get_no_interval():
    table = patients()[0]
    result = workup.fit(table.with_columns(twin=pl.col("marker")), penalty=0, **QUICK)
    rows = {row.term: row for row in result.coefficients}
    plain = {row.term: row for row in workup.fit(table, penalty=0, **QUICK).coefficients}
    assert found(result, "singular") == [("marker", "twin")]
    assert rows["marker"].coefficient == approx(rows["twin"].coefficient) == plain["marker"].coefficient / 2
    assert rows["marker"].inference is None
    assert rows["age"].inference.se == approx(plain["age"].inference.se)


@pytest.mark.parametrize("kind", KINDS)
def test_only_unpenalised_coefficients_get_intervals(kind):
    table, _ = patients(kind, gaps=0.1)
    assert not any(row.inference for row in workup.fit(table, kind=kind, **QUICK).coefficients)
    for row in workup.fit(table, kind=kind, penalty=0, **QUICK).coefficients:
        assert row.inference.low < row.coefficient < row.inference.high


def test_standard_errors_treat_patients_as_the_units():
    table = patients()[0].with_columns(person=np.arange(200) // 4)
    frame = table.to_pandas()
    clusters = {"groups": frame["person"], "use_correction": False}
    expected = smf.logit("y ~ age + marker + pain + smoker", frame).fit(
        disp=0, cov_type="cluster", cov_kwds=clusters
    )
    rows = {row.term: row for row in workup.fit(table, patient="person", penalty=0, **QUICK).coefficients}
    assert rows["marker"].inference.se == approx(expected.bse["marker"] * np.sqrt(50 / 49), 1e-6)


def test_rubins_rules_by_hand():
    estimates, variances = np.array([[1.0], [2], [3]]), np.array([[0.5], [1], [1.5]])
    assert np.ravel(pool(estimates, variances, np.inf)) == approx([2, np.sqrt(7 / 3), 2 * (1 + 3 / 4) ** 2])
    assert pool(estimates, variances, 10)[2] == approx(1 / (1 / 6.125 + 1 / (11 / 13 * 10 * 3 / 7)))


def test_multiple_imputation_repairs_gaps_that_depend_on_the_outcome():
    rng = np.random.default_rng(0)
    x = rng.normal(size=3000)
    y = x + rng.normal(size=3000)
    # Without another predictor, the rows that lack x would be left out.
    table = pl.DataFrame({"x": x, "other": rng.normal(size=3000), "y": y})
    gapped = table.with_columns(pl.when(pl.Series((y < 0) | (rng.random(3000) < 0.3))).then("x"))
    whole, pooled, complete_cases = (
        workup.fit(data, penalty=0, **QUICK).coefficients[0].inference
        for data in (table, gapped, gapped.drop_nulls())
    )
    assert pooled.low < 0 < pooled.high and complete_cases.high < 0
    assert whole.se < pooled.se < 2 * whole.se
