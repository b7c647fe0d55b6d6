import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.cohorts import KINDS


@pytest.fixture(params=KINDS)
def case(request):
    kind, rng = KINDS[request.param], np.random.default_rng(0)
    scores = (
        -np.sort(rng.normal(0, 1.5, (2, kind.n_scores, 30)), axis=1) - np.arange(kind.n_scores)[:, None] / 5
    )
    y = rng.integers(kind.n_levels, size=30) * 1.0 if kind.n_levels else rng.normal(size=30)
    return kind, scores, y


def by_differences(function, scores):
    """The derivative by each score, along a new axis before the rows."""
    nudges = 1e-6 * np.eye(scores.shape[1])[:, :, None]
    return np.stack([(function(scores + nudge) - function(scores - nudge)) / 2e-6 for nudge in nudges], -2)


def test_gradient_is_the_derivative_of_the_loss(case):
    kind, scores, y = case
    expected = by_differences(lambda at: kind.loss(at, y), scores)
    assert_allclose(kind.gradient(scores, y), expected, atol=1e-7)
    assert_allclose(kind.derivatives(scores, y)[0], expected, atol=1e-7)


def test_hessian_is_the_derivative_of_the_gradient(case):
    kind, scores, y = case
    assert_allclose(
        kind.derivatives(scores, y)[1], by_differences(lambda at: kind.gradient(at, y), scores), atol=1e-6
    )


def test_information_slope_is_the_derivative_of_the_trace(case):
    kind, scores, _ = case
    factor = np.random.default_rng(1).normal(size=(2, kind.n_scores, kind.n_scores, 30))
    covariance = np.einsum("sikn,sjkn->sijn", factor, factor)
    expected = by_differences(lambda at: (covariance * kind.information(at)).sum((1, 2)), scores)
    assert_allclose(kind.information_slope(scores, covariance), expected, atol=1e-6)


@pytest.mark.parametrize("case", ["ordinal", "categorical"], indirect=True)
def test_probabilities_agree_with_the_loss_and_the_information(case):
    kind, scores, _ = case
    probabilities, levels = (
        kind.predict(scores),
        [np.full(30, float(level)) for level in range(kind.n_levels)],
    )
    assert_allclose(probabilities.sum(1), 1)
    assert_allclose(np.stack([kind.loss(scores, y) for y in levels], 1), -np.log(probabilities))
    hessians = np.stack([kind.derivatives(scores, y)[1] for y in levels], 1)
    assert_allclose(
        kind.information(scores), np.einsum("skn,skijn->sijn", probabilities, hessians), atol=1e-12
    )


def test_link_undoes_predict(case):
    kind, scores, _ = case
    assert_allclose(kind.link(kind.predict(scores)), scores, atol=1e-9)


def test_extreme_scores_stay_finite(case):
    kind, scores, y = case
    for values in (
        kind.loss(scores * 1e3, y),
        kind.predict(scores * 1e3),
        *kind.derivatives(scores * 1e3, y),
    ):
        assert np.isfinite(values).all()
