from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx
from scipy.stats import ks_2samp

from tests.cohorts import KINDS, patients
from workup.audit.prepare import prepare
from workup.features.layout import Layout
from workup.learners.regression import Regression
from workup.missing.imputation import Imputer
from workup.missing.normal import Normal
from workup.model.procedure import Procedure
from workup.stats.logistic import expit
from workup.study.file import load_study


def numbers(count):
    return Layout(np.arange(count), np.zeros(count, bool))


def imputer(x, layout, y=None, weights=None, **flags):
    """With an outcome that has nothing to do with the columns, unless one is given."""
    weights = np.ones((1, x.shape[1])) if weights is None else weights
    kind = KINDS["continuous" if y is None else "binary"]
    y = np.random.default_rng(99).normal(size=x.shape[1]) if y is None else y
    return Imputer.fit(x, y, kind, layout, weights, np.ones(len(weights)), **flags)


def fit(*arguments, **flags):
    return imputer(*arguments, **flags).joint()


def draws(joint, x, layout):
    return joint.complete(x[None], layout, 512)[1][0]


def test_em_gives_the_closed_form_for_values_missing_at_random():
    rng = np.random.default_rng(0)
    first, group = rng.normal(size=500), np.arange(500) % 2
    second = np.where(first < 0.3, 2 + first + group + rng.normal(size=500), np.nan)
    z, start = np.stack([first, second])[None], np.zeros((1, 2, 2))
    means, normal = Normal.fit(
        z, np.ones((1, 500)), group, (start, np.eye(2)[None]), np.eye(2)[None], 1e-9, 2000
    )
    line = np.linalg.lstsq(
        np.column_stack([first, group == 0, group == 1])[first < 0.3], second[first < 0.3]
    )[0]
    assert means[0, 1] == approx(
        [line[0] * first[group == one].mean() + line[1 + one] for one in (0, 1)], abs=3e-3
    )
    assert -normal.precision[0, 1, 0] / normal.precision[0, 1, 1] == approx(line[0], abs=3e-3)


def test_draws_follow_the_conditional_normal():
    rng = np.random.default_rng(1)
    x = (np.eye(14) + 0.3 * rng.normal(size=(14, 14)).clip(0)) @ rng.normal(size=(14, 8000))
    joint, mean, covariance = fit(x, numbers(14)), x.mean(1), np.cov(x, bias=True)
    new = np.where(np.arange(14)[:, None] < [1, 4, 9, 14], np.nan, x[:, :4] / 2)
    for row, drawn in zip(new.T, draws(joint, new, numbers(14)).swapaxes(0, 1), strict=True):
        gap = np.isnan(row)
        slopes = np.linalg.solve(covariance[~gap][:, ~gap], covariance[~gap][:, gap]).T
        assert_allclose(drawn[gap].mean(-1), mean[gap] + slopes @ (row - mean)[~gap], atol=0.06)
        expected = covariance[gap][:, gap] - slopes @ covariance[~gap][:, gap]
        assert_allclose(np.cov(drawn[gap], bias=True), expected.squeeze(), atol=0.06 * expected.max())
        assert_array_equal(drawn[~gap].T, np.tile(row[~gap], (512, 1)))


def test_levels_are_drawn_whole_and_in_proportion():
    shares = [0.5, 0.05, 0.3, 0.15]
    x = (np.repeat(np.arange(4), np.multiply(shares, 400).astype(int)) == np.arange(1, 4)[:, None]) * 1.0
    layout = Layout(np.zeros(3, int), np.ones(3, bool))
    drawn = draws(fit(x, layout), np.full((3, 1), np.nan), layout)[:, 0]
    assert set(drawn.ravel()) == set(drawn.sum(0)) == {0, 1}
    assert_allclose(drawn.mean(1), shares[1:], atol=0.025)


MARGINS = {
    "log-normal": lambda rng, y: np.exp(2 + 3 * y + rng.normal(size=len(y))),
    "gamma": lambda rng, y: rng.gamma(0.7 + 2 * y, 1 + 4 * y),
    "mostly zero": lambda rng, y: (rng.random(len(y)) < 0.08 + 0.7 * y) * rng.lognormal(1 + y),
    "detection limit": lambda rng, y: np.maximum(rng.lognormal(2 * y), 1.5),
    "ceiling": lambda rng, y: 15 - np.minimum(rng.poisson(0.2 + 4 * y), 12),
    "both tails": lambda rng, y: 37 + rng.normal(0, 0.4 + 1.5 * y),
}


@pytest.mark.parametrize("margin", MARGINS)
def test_each_strata_draws_have_its_own_distribution(margin):
    y = (np.arange(6000) < 400) * 1.0
    x = MARGINS[margin](np.random.default_rng(0), y)[None] * 1.0
    drawn = draws(fit(x, numbers(1), y), np.full((1, 1), np.nan), numbers(1)).reshape(2, -1)
    for own, real in zip(drawn, (x[0, y == 0], x[0, y == 1]), strict=True):
        assert own.mean() == approx(real.mean(), rel=0.1)
        assert ks_2samp(own, real).statistic < 0.13
        assert real.min() - np.ptp(x) / 20 <= own.min() and own.max() <= x.max()


def test_a_log_normal_markers_scores_are_its_logarithm_and_its_discriminant_is_bayes_rule():
    y = (np.arange(20_000) < 1000) * 1.0
    x = MARGINS["log-normal"](np.random.default_rng(0), y)[None]
    joint, logs = fit(x, numbers(1), y), np.linspace(1, 6, 11)
    assert np.diff(joint.to_scores(np.exp(logs)[None, None])[0, 0]) == approx(0.5, abs=0.07)
    found = joint.conditional(joint.standardised(np.exp(logs)[None, None]))
    truth = expit(np.log(1 / 19) + 3 * (logs - 3.5))
    assert joint.strata.probabilities(found.log_ratios)[0, :, 1] == approx(truth, abs=0.04)


def test_a_sign_that_is_rare_in_the_well_gets_about_its_odds_ratio():
    rng, y = np.random.default_rng(0), (np.arange(20_000) < 400) * 1.0
    sign, layout = (
        (rng.random(20_000) < 0.05 + 0.45 * y)[None] * 1.0,
        Layout(np.zeros(1, int), np.ones(1, bool)),
    )
    joint = fit(sign, layout, y)
    ratios = joint.conditional(joint.standardised(np.array([[[0.0, 1]]]))).log_ratios[0]
    assert np.diff(ratios)[:, 0] == approx(np.log([0.5 / 0.95, 10]), abs=0.3)


def test_no_stored_value_is_one_patients_own():
    x = np.random.default_rng(0).lognormal(size=(1, 200))
    assert not np.isclose(fit(x, numbers(1)).scores.values[0, 0][:, None], x, rtol=1e-9).any()


def test_imputed_values_are_real_ones_from_the_rows_being_fitted():
    rng = np.random.default_rng(0)
    x, weights = rng.lognormal(size=(2, 300)), (np.arange(300) % 3 > 0)[None] * 1.0
    x[0, :100] = np.nan
    imputed = imputer(x, numbers(2), weights=weights).impute(np.zeros(1, int))[0, 0, :100]
    assert set(imputed) <= set(x[0, weights[0] > 0]) and len(set(imputed)) > 50


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("impute", ["mean", "draw"])
def test_nothing_is_learned_from_held_out_rows_or_from_the_rest_of_the_stack(kind, impute):
    table, flags = patients(kind, gaps=0.3)
    cohort = prepare(*load_study(table, **flags)).cohort
    weights, seeds = (np.arange(200) % 4 != np.arange(4)[:, None]) * 1.0, np.arange(4)
    procedure = Procedure(cohort, Regression(), impute)
    models, _ = procedure.fit(weights, seeds)
    together, held_out = procedure.predict(models), procedure.predict(models, weights == 0)
    assert_allclose(held_out[2][:, weights[2] == 0], together[2][:, weights[2] == 0], atol=1e-12)
    values, y = cohort.values.copy(), cohort.y.copy()
    values[:2, weights[2] == 0], y[weights[2] == 0] = [[1000], [np.nan]], 1
    altered = Procedure(type(cohort)(**vars(cohort) | {"values": values, "y": y}), Regression(), impute)
    assert_allclose(procedure.predict(altered.fit(weights[2:3], seeds[2:3])[0])[0], together[2], atol=1e-6)


def test_a_test_done_only_in_a_held_out_patient_has_no_effect():
    x = np.array([[[1.0, 2, 4, 3], [np.nan, np.nan, np.nan, 9]]])
    assert fit(x[0], numbers(2), weights=np.array([[1.0, 1, 1, 0]])).typical(x)[0, 1].tolist() == [0, 0, 0, 9]


@pytest.mark.parametrize("sign", [1, -1])
def test_a_count_that_piles_up_at_its_end_keeps_its_mean(sign):
    x = sign * np.random.default_rng(0).poisson(0.5, (1, 4000)) * 1.0
    drawn = draws(fit(x, numbers(1)), np.full((1, 1), np.nan), numbers(1))
    assert (drawn.mean(), drawn.std()) == pytest.approx((x.mean(), x.std()), abs=0.02)
    assert (sign * drawn).min() == 0


def many_gaps(rows=1500):
    """Three hidden factors behind 110 numbers and a variable of three levels, with half of the values unknown."""
    rng = np.random.default_rng(2)
    loadings = rng.normal(size=(110, 3))
    whole = loadings @ rng.normal(size=(3, rows)) + rng.normal(size=(110, rows))
    level = np.digitize(whole[0], [0, 2])
    whole = np.vstack([whole, level == 1, level == 2])
    layout = Layout(np.minimum(np.arange(112), 110), np.arange(112) >= 110)
    return np.where((rng.random((111, rows)) < 0.5)[layout.variable], np.nan, whole), layout, loadings


def test_factors_recover_the_distribution_behind_many_gaps():
    x, layout, loadings = many_gaps()
    joint, truth = fit(x, layout), loadings @ loadings.T + np.eye(110)
    assert joint.dependence.form == "factors"
    errors = []
    for row, filled in zip(x[:110, :50].T, joint.typical(x[None, :, :50])[0, :110].T, strict=True):
        gap = np.isnan(row)
        errors += [*(filled[gap] - truth[gap][:, ~gap] @ np.linalg.solve(truth[~gap][:, ~gap], row[~gap]))]
    # What is left unknown has an SD of 1, and the columns one of 2.
    assert np.sqrt(np.mean(np.square(errors))) < 0.2


def test_factors_condition_as_the_full_normal_with_their_precision_does():
    x, layout, _ = many_gaps(400)
    joint = fit(x, layout)
    full, new = replace(joint, dependence=Normal(joint.dependence.precision)), x[:, :8]
    assert_allclose(joint.typical(new[None]), full.typical(new[None]), atol=1e-8)
    ours, theirs = (draws(one, new, layout) for one in (joint, full))
    assert_allclose(ours.mean(-1), theirs.mean(-1), atol=0.1)
    assert_allclose(ours[:110].sum(0).std(-1), theirs[:110].sum(0).std(-1), rtol=0.15)
    assert set(ours[110:].sum(0).ravel()) == {0, 1}
    assert_array_equal(ours[~np.isnan(new)].T, np.tile(new[~np.isnan(new)], (512, 1)))
    assert_allclose(draws(joint, new[:, 3:4], layout)[:, 0], ours[:, 3], atol=1e-9)


def test_a_stack_of_factors_is_each_one_alone():
    x, layout, _ = many_gaps(200)
    weights = np.random.default_rng(0).poisson(1, (2, 200)) * 1.0
    both, second = (
        fit(x, layout, weights=own).complete(x[None], layout, 8)[1] for own in (weights, weights[1:])
    )
    assert_allclose(both[1], second[0], atol=1e-7)


def test_a_variable_of_many_levels_is_drawn_by_their_shares_and_leaves_the_rest_alone():
    rng = np.random.default_rng(3)
    pair, level = (
        rng.normal(size=(2, 2)) @ rng.normal(size=(2, 900)),
        np.arange(900) % 60 * (np.arange(900) < 300),
    )
    x = np.vstack([pair[0], level == np.arange(1, 60)[:, None], pair[1]])
    layout = Layout(np.repeat([0, 1, 2], [1, 59, 1]), np.repeat([False, True, False], [1, 59, 1]))
    x[1:-1, 450:] = np.nan
    joint, alone = (
        fit(x, layout),
        fit(pair, numbers(2)),
    )
    new = x[:, 5:7].copy()
    new[1:, 0] = new[-1, 1] = np.nan
    drawn = draws(joint, new, layout)
    assert_allclose(drawn[[0, -1]], draws(alone, new[[0, -1]], numbers(2)))
    assert set(drawn[1:-1, 0].sum(0)) == {0, 1}
    assert_allclose(drawn[1:-1].mean(-1), joint.typical(new[None])[0, 1:-1], atol=0.003)
    assert_allclose(drawn[1:-1, 0].mean(-1), 1 / 90, atol=0.003)
