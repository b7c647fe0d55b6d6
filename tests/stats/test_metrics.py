import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from pytest import approx
from sklearn import metrics as reference
from statsmodels.stats.proportion import proportion_confint

from tests.cohorts import KINDS, outcomes
from workup.stats.calibration import recalibrate, smooth_calibration
from workup.stats.discrimination import Ranking, share_at_or_above
from workup.stats.estimate import wilson
from workup.stats.scoring import Scoring, net_benefit


def scored(name, rows=150):
    kind, rng = KINDS[name], np.random.default_rng(3)
    signal = rng.normal(size=(2, rows)).round(1)
    y = outcomes(name, signal, rng)
    scores = signal if name == "categorical" else signal[:1] * 1.4 - np.arange(kind.n_scores)[:, None] + 0.55
    return kind, kind.predict(scores[None] + 10 * (name == "continuous")), y


def metrics_of(kind, predictions, y, weights=None):
    return kind.metrics(Scoring(predictions, y, np.ones((1, len(y))) if weights is None else weights[None]))


def test_binary_metrics_match_scikit_learn_under_weights():
    kind, predictions, y = scored("binary")
    risk, weights = predictions[0, 0], np.random.default_rng(0).poisson(1, len(y)) * 1.0
    called, weighted = risk >= 0.5, {"sample_weight": weights}
    expected = {
        "auc": reference.roc_auc_score(y, risk, **weighted),
        "brier": reference.brier_score_loss(y, risk, **weighted),
        "log_loss": reference.log_loss(y, risk, **weighted),
        "accuracy": reference.accuracy_score(y, called, **weighted),
        "sensitivity": reference.recall_score(y, called, **weighted),
        "specificity": reference.recall_score(y, called, pos_label=0, **weighted),
        "ppv": reference.precision_score(y, called, **weighted),
        "npv": reference.precision_score(y, called, pos_label=0, **weighted),
    }
    found = metrics_of(kind, predictions, y, weights)
    assert {name: found[name].mean for name in expected} == approx(expected)


def test_ordinal_metrics_match_scikit_learn():
    kind, predictions, y = scored("ordinal")
    found, table = metrics_of(kind, predictions, y), predictions[0].T
    above = [(y > cut, table[:, cut + 1 :].sum(1)) for cut in range(3)]
    assert found["rps"].mean == approx(np.mean([reference.brier_score_loss(*pair) for pair in above]))
    assert found["log_loss"].mean == approx(reference.log_loss(y, table))
    assert found["brier"].mean == approx(reference.brier_score_loss(y, table))
    assert found["accuracy"].mean == approx(reference.accuracy_score(y, table.argmax(1)))
    assert found["weighted_kappa"].mean == approx(
        reference.cohen_kappa_score(y, table.argmax(1), weights="quadratic")
    )
    aucs = [reference.roc_auc_score(*pair) for pair in above]
    assert found["auc"].mean == approx(np.average(aucs, weights=[event.var() for event, _ in above]))


def test_continuous_metrics_match_scikit_learn():
    kind, predictions, y = scored("continuous")
    found, predicted = metrics_of(kind, predictions, y), predictions[0, 0]
    assert found["r2"].mean == approx(reference.r2_score(y, predicted))
    assert found["rmse"].mean == approx(reference.root_mean_squared_error(y, predicted))
    assert found["mae"].mean == approx(reference.mean_absolute_error(y, predicted))
    assert found["calibration_slope"].mean == approx(np.polyfit(predicted, y, 1)[0])


@pytest.mark.parametrize("name", KINDS)
def test_influence_is_the_derivative_by_a_rows_weight(name):
    kind, predictions, y = scored(name)
    found = metrics_of(kind, predictions, y)
    for row in (0, 7):
        nudge = 1e-3 * (np.arange(len(y)) == row)
        up, down = (metrics_of(kind, predictions, y, 1 + sign * nudge) for sign in (1, -1))
        for metric, estimate in found.items():
            # DeLong's variance divides by one less than the size of each class.
            tolerance = 0.03 if metric == "auc" else 1e-4
            slope = (up[metric].mean - down[metric].mean) / 2e-3
            assert estimate.influence[0, row] == approx(
                slope, rel=tolerance, abs=1e-5 * (metric == "auc") + 1e-8
            ), metric


def test_delong_worked_example():
    risks, events = np.array([[0.9, 0.8, 0.6, 0.4, 0.7, 0.4, 0.3, 0.2, 0.1]]), np.repeat([1.0, 0], [4, 5])
    auc = Ranking(risks).auc(events, np.ones((1, 9)))
    assert (auc.mean, auc.standard_error(np.arange(9)) ** 2) == approx((0.875, 0.015))


def test_auc_compares_only_within_folds():
    risks, events = np.array([[0.2, 0.1, 0.1, 0.9, 0.8, 0.95]]), np.array([1.0, 0, 0, 1, 0, 0])
    auc = Ranking(risks, np.array([[0, 0, 0, 1, 1, 1]])).auc(events, np.ones((1, 6)))
    assert auc.mean == 0.75 != reference.roc_auc_score(events, risks[0])


def test_neither_repeats_nor_a_patients_copies_narrow_an_interval():
    kind, predictions, y = scored("binary")
    rows = np.arange(len(y))
    once = metrics_of(kind, predictions, y)
    repeated = metrics_of(kind, np.tile(predictions, (5, 1, 3)), np.tile(y, 3))
    for name, estimate in once.items():
        assert repeated[name].standard_error(np.tile(rows, 3)) == approx(
            estimate.standard_error(rows), rel=0.01
        )


def test_the_two_calibration_intercepts_are_kept_apart():
    scores = np.log(np.repeat([[0.25, 1.0]], 10, axis=1))
    events, weights = np.repeat([1.0, 0, 1, 0], [4, 6, 8, 2]), np.ones((1, 20))
    joint, slope = recalibrate(scores, events, weights, slope=True)
    alone, _ = recalibrate(scores, events, weights, slope=False)
    assert (slope.mean, joint.mean, alone.mean) == approx((1.292, 1.386, 1.148), abs=5e-4)


@pytest.mark.parametrize(("stretch", "shift"), [(1, 0), (30, 0), (0.02, 0), (-4, 3), (2, -9)])
def test_calibration_is_found_however_wrong_the_risks(stretch, shift):
    _, predictions, y = scored("binary")
    scores = np.log(predictions[0] / (1 - predictions[0])) * stretch + shift
    expected = sm.GLM(y, sm.add_constant(scores[0]), sm.families.Binomial()).fit(cov_type="HC0")
    _, slope = recalibrate(scores, y, np.ones((1, len(y))), slope=True)
    assert (slope.mean, slope.standard_error(np.arange(len(y)))) == approx(
        (expected.params[1], expected.bse[1]), 1e-5
    )
    in_the_large, _ = recalibrate(scores, y, np.ones((1, len(y))), slope=False)
    assert (1 / (1 + np.exp(-scores - in_the_large.mean))).mean() == approx(y.mean())


@pytest.mark.parametrize("scores", [[0.3, 0.3, 0.3, 0.3], [-2, -1, 1, 2]])
def test_slope_is_undefined_for_constant_or_perfect_risks(scores):
    assert np.isnan(
        recalibrate(np.array([scores], float), np.array([0.0, 0, 1, 1]), np.ones((1, 4)), slope=True)[1].mean
    )


def test_smooth_curve_is_lowess():
    rng = np.random.default_rng(0)
    risk = rng.random(200)
    y, at = (rng.random(200) < risk**2) * 1.0, np.linspace(0.02, 0.98, 9)
    expected = sm.nonparametric.lowess(y, risk, it=0, xvals=at)
    assert_allclose(smooth_calibration(risk, y, np.arange(200), at)[0], expected, atol=1e-8)


def test_a_risk_equal_to_the_threshold_is_positive():
    y, risk, thresholds = np.array([1.0, 0, 1, 0]), np.array([0, 0, 0.8, 0.2]), np.array([0, 0.5])
    true, false = (share_at_or_above(risk, side / 4, thresholds) for side in (y, 1 - y))
    assert net_benefit(true, false, thresholds).tolist() == [0.5, 0.25]


@pytest.mark.parametrize("successes", [0, 7, 20])
def test_wilson_interval(successes):
    share = successes / 20
    found = wilson(share, 20)
    assert found == approx(proportion_confint(successes, 20, method="wilson"))


def test_a_perfect_figure_is_only_as_sure_as_its_patients_are_many():
    y = np.repeat([0.0, 1], 10)
    few = metrics_of(KINDS["binary"], (0.1 + 0.8 * y)[None, None], y)
    many = metrics_of(
        KINDS["binary"], (0.1 + 0.8 * y.repeat(30))[None, None], y.repeat(30), 50 - 49 * y.repeat(30)
    )
    for name in ("auc", "specificity"):
        assert many[name].interval(1, np.arange(600) // 30) == few[name].interval(1, np.arange(20))
    assert few["specificity"].interval(1, np.arange(20)) == approx(
        proportion_confint(10, 10, method="wilson")
    )


def test_a_predictive_value_pools_the_calls_of_all_repeats():
    risks, y = np.array([[[0.9, 0.1, 0.1, 0.1]], [[0.9, 0.9, 0.9, 0.9]]]), np.array([1.0, 0, 0, 0])
    assert metrics_of(KINDS["binary"], risks, y)["ppv"].mean == approx(2 / 5)
