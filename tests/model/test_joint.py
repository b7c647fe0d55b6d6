from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.cohorts import KINDS, patients
from workup.audit.prepare import prepare
from workup.features.layout import Layout
from workup.learners.regression import Regression
from workup.missing.draws import even_normals
from workup.missing.joint import Joint
from workup.missing.normal import Normal
from workup.model.procedure import Procedure
from workup.study.file import load_study


def numbers(count):
    return Layout(np.arange(count), np.zeros(count, bool))


def draws(joint, x, layout):
    return joint.draw(x[None], layout, 512, lambda _member, _row, lines: even_normals(lines, 512))[0]


def test_em_gives_the_closed_form_for_values_missing_at_random():
    rng = np.random.default_rng(0)
    first = rng.normal(size=500)
    second = np.where(first < 0.3, 2 + first + rng.normal(size=500), np.nan)
    joint = Joint.fit(
        np.stack([first, second])[None], np.ones((1, 500)), numbers(2), prior_rows=1e-9, steps=2000
    )
    line = np.polyfit(first[first < 0.3], second[first < 0.3], 1)
    assert joint.margins.mean[0, 1] == pytest.approx(np.polyval(line, first.mean()), abs=2e-3)
    assert joint.fill(np.array([[[1.0], [np.nan]]]))[0, 1, 0] == pytest.approx(np.polyval(line, 1), abs=5e-3)


def test_fills_and_draws_follow_the_conditional_normal():
    rng = np.random.default_rng(1)
    x = rng.normal(size=(14, 14)) @ rng.normal(size=(14, 4000))
    joint = Joint.fit(x[None], np.ones((1, 4000)), numbers(14), prior_rows=1e-9)
    mean, covariance = x.mean(1), np.cov(x, bias=True)
    new = np.where(np.arange(14)[:, None] < [1, 4, 9, 14], np.nan, x[:, :4] / 2)
    for row, filled, drawn in zip(
        new.T, joint.fill(new[None])[0].T, draws(joint, new, numbers(14)).swapaxes(0, 1), strict=True
    ):
        gap = np.isnan(row)
        slopes = np.linalg.solve(covariance[~gap][:, ~gap], covariance[~gap][:, gap]).T
        assert_allclose(filled[gap], mean[gap] + slopes @ (row - mean)[~gap], atol=1e-5)
        expected = covariance[gap][:, gap] - slopes @ covariance[~gap][:, gap]
        assert_allclose(np.cov(drawn[gap], bias=True), expected.squeeze(), atol=0.04 * expected.max())
        assert_array_equal(drawn[~gap].T, np.tile(row[~gap], (512, 1)))


def test_levels_are_drawn_whole_and_in_proportion():
    shares = [0.5, 0.05, 0.3, 0.15]
    x = (np.repeat(np.arange(4), np.multiply(shares, 400).astype(int)) == np.arange(1, 4)[:, None]) * 1.0
    layout = Layout(np.zeros(3, int), np.ones(3, bool))
    drawn = draws(Joint.fit(x[None], np.ones((1, 400)), layout), np.full((3, 1), np.nan), layout)[:, 0]
    assert set(drawn.ravel()) == set(drawn.sum(0)) == {0, 1}
    assert_allclose(drawn.mean(1), shares[1:], atol=0.025)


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
    assert Joint.fit(x, np.array([[1.0, 1, 1, 0]]), numbers(2)).fill(x)[0, 1].tolist() == [0, 0, 0, 9]


@pytest.mark.parametrize("sign", [1, -1])
def test_a_count_that_piles_up_at_its_end_keeps_its_mean(sign):
    x = sign * np.random.default_rng(0).poisson(0.5, (1, 4000)) * 1.0
    drawn = draws(Joint.fit(x[None], np.ones((1, 4000)), numbers(1)), np.full((1, 1), np.nan), numbers(1))
    assert (drawn.mean(), drawn.std()) == pytest.approx((x.mean(), x.std()), abs=0.01)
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
    joint, truth = Joint.fit(x[None], np.ones((1, 1500)), layout), loadings @ loadings.T + np.eye(110)
    assert joint.dependence.form == "factors"
    errors = []
    for row, filled in zip(x[:110, :50].T, joint.fill(x[None, :, :50])[0, :110].T, strict=True):
        gap = np.isnan(row)
        errors += [*(filled[gap] - truth[gap][:, ~gap] @ np.linalg.solve(truth[~gap][:, ~gap], row[~gap]))]
    # What is left unknown has an SD of 1, and the columns one of 2.
    assert np.sqrt(np.mean(np.square(errors))) < 0.2


def test_factors_condition_as_the_full_normal_with_their_precision_does():
    x, layout, _ = many_gaps(400)
    joint = Joint.fit(x[None], np.ones((1, 400)), layout)
    full, new = replace(joint, dependence=Normal(joint.dependence.precision)), x[:, :8]
    assert_allclose(joint.fill(new[None]), full.fill(new[None]), atol=1e-8)
    ours, theirs = (draws(one, new, layout) for one in (joint, full))
    assert_allclose(ours.mean(-1), joint.fill(new[None])[0], atol=0.05)
    assert_allclose(ours[:110].sum(0).std(-1), theirs[:110].sum(0).std(-1), rtol=0.15)
    assert set(ours[110:].sum(0).ravel()) == {0, 1}
    assert_array_equal(ours[~np.isnan(new)].T, np.tile(new[~np.isnan(new)], (512, 1)))
    assert_allclose(draws(joint, new[:, 3:4], layout)[:, 0], ours[:, 3], atol=1e-9)


def test_a_stack_of_factors_is_each_one_alone():
    x, layout, _ = many_gaps(200)
    weights = np.random.default_rng(0).poisson(1, (2, 200)) * 1.0
    both, second = (
        np.concatenate(
            [part for _, part in Joint.fit(x[None], own, layout).completions(x[None], layout, 8)], 2
        )
        for own in (weights, weights[1:])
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
        Joint.fit(x[None], np.ones((1, 900)), layout),
        Joint.fit(pair[None], np.ones((1, 900)), numbers(2)),
    )
    new = x[:, 5:7].copy()
    new[1:, 0] = new[-1, 1] = np.nan
    drawn = draws(joint, new, layout)
    assert_allclose(drawn[[0, -1]], draws(alone, new[[0, -1]], numbers(2)))
    assert set(drawn[1:-1, 0].sum(0)) == {0, 1}
    assert_allclose(drawn[1:-1].mean(-1), joint.fill(new[None])[0, 1:-1], atol=0.003)
    assert_allclose(drawn[1:-1, 0].mean(-1), 1 / 90, atol=0.003)
