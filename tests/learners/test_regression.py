from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import quad
from scipy.optimize import minimize
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from tests.cohorts import KINDS, problems
from workup.errors import WorkupError
from workup.features.layout import Layout
from workup.learners.basis import Basis
from workup.learners.catalogue import choose_learner
from workup.learners.newton import EXACT
from workup.learners.penalty import PRIOR_SIZES
from workup.learners.regression import Regression, Spline, maximum_likelihood
from workup.learners.splines import Splines


def predictions(learner, posed):
    fit = learner.fit(posed, final=len(posed) == 1)
    assert not fit.failed.any()
    return posed.kind.predict(fit.predictor.scores(posed.x, posed.kind))


def with_columns(posed, x):
    return replace(posed, x=x[None], layout=Layout(np.arange(len(x)), np.zeros(len(x), bool)))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "learner",
    [
        Regression(),
        Regression(penalty=0),
        Regression(penalty=0, firth=True),
        Regression(penalty=3, scaling="minmax"),
        Regression(solver="gradient_descent", iterations=20),
        Spline(),
        Spline(adaptive=True),
        Spline(penalty=0, knots=3),
    ],
    ids=repr,
)
def test_a_stack_equals_its_resamples_fitted_one_by_one(kind, learner):
    stack = problems(kind, stack=7)
    for weights, together in zip(stack.weights, predictions(learner, stack), strict=True):
        rows = np.repeat(np.arange(len(weights)), weights.astype(int))
        ones = np.ones((1, len(rows)))
        alone = replace(
            stack, x=stack.x[..., rows], y=stack.y[rows], weights=ones, patients=np.arange(len(rows))
        )
        assert_allclose(
            stack.kind.predict(learner.fit(alone).predictor.scores(stack.x, stack.kind))[0],
            together,
            atol=1e-7,
        )


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("stack", [1, 8])
def test_derivatives_by_the_coefficients(kind, stack):
    likelihood = Basis.build(problems(kind, stack=stack), "standard", 0).likelihood
    at = likelihood.null_coefficients()
    at += np.random.default_rng(0).normal(0, 0.1, at.shape)

    def gradient(coefficients):
        return likelihood.gradient(likelihood.kind.gradient(likelihood.scores(coefficients), likelihood.y))

    def differences(function):
        return np.stack(
            [(function(at + h) - function(at - h)) / 2e-6 for h in 1e-6 * np.eye(at.shape[1])], -1
        )

    assert_allclose(
        gradient(at), differences(lambda point: likelihood.loss(likelihood.scores(point))), atol=1e-5
    )
    second = likelihood.kind.derivatives(likelihood.scores(at), likelihood.y)[1]
    assert_allclose(likelihood.hessian(second), differences(gradient), atol=1e-5)


@pytest.mark.parametrize("kind", ["binary", "categorical", "continuous"])
@pytest.mark.parametrize(("scaling", "scaler"), [("standard", StandardScaler), ("minmax", MinMaxScaler)])
def test_a_given_penalty_is_scikit_learns(kind, scaling, scaler):
    posed = problems(kind)
    posed = with_columns(posed, posed.x[0, :3])
    x, found = (
        scaler().fit_transform(posed.x[0].T),
        predictions(Regression(penalty=4, scaling=scaling), posed)[0],
    )
    if kind == "continuous":
        expected = Ridge(4).fit(x, posed.y).predict(x)[None]
    else:
        expected = (
            LogisticRegression(C=1 / 4, tol=1e-12, solver="newton-cg").fit(x, posed.y).predict_proba(x).T
        )
    assert_allclose(found, expected[-len(found) :], atol=1e-6)


def test_the_tuned_penalty_maximises_the_marginal_likelihood():
    posed = problems("continuous", rows=60)
    posed = with_columns(posed, posed.x[0])
    x, y = StandardScaler().fit_transform(posed.x[0].T), posed.y - posed.y.mean()

    def negative_log_posterior(logs):
        noise, prior = np.exp(logs)
        covariance = noise * np.eye(60) + prior * x @ x.T
        hyperprior = np.log(prior) + (PRIOR_SIZES[0] * y.std()) ** 2 / prior
        return (
            np.linalg.slogdet(covariance)[1] - np.log(noise) + y @ np.linalg.solve(covariance, y) + hyperprior
        )

    noise, prior = np.exp(minimize(negative_log_posterior, [0, 0]).x)
    assert Regression().fit(posed).record["penalty"][0, 0] == pytest.approx(noise / prior, rel=0.02)


@pytest.mark.parametrize("kind", KINDS)
def test_a_patients_repeated_rows_add_no_evidence(kind):
    once = problems(kind)
    thrice = replace(
        once,
        x=np.tile(once.x, 3),
        y=np.tile(once.y, 3),
        weights=np.tile(once.weights, 3),
        patients=np.tile(once.patients, 3),
    )
    one, three = (Regression().fit(posed, final=True) for posed in (once, thrice))
    assert_allclose(three.predictor.slopes, one.predictor.slopes, rtol=0.01, atol=1e-3)
    if KINDS[kind].n_scores == 1:
        assert_allclose(np.diag(three.posterior.covariance), np.diag(one.posterior.covariance), rtol=0.01)


def test_the_reference_level_does_not_change_penalised_predictions():
    posed = problems("binary")
    x = posed.x.copy()
    x[0, 4] = 1 - x[0, 3] - x[0, 4]
    assert_allclose(
        predictions(Regression(), replace(posed, x=x)), predictions(Regression(), posed), atol=1e-7
    )


def test_a_singular_design_gets_the_minimum_norm_answer():
    posed = problems("continuous")
    a, b = posed.x[0, :2]
    x = np.stack([a, b, 2 * a - b, np.full_like(a, 0.1)])
    fit = Regression(penalty=0, scaling="none").fit(with_columns(posed, x), final=True)
    assert_allclose(fit.predictor.slopes[0, 0], LinearRegression().fit(x.T, posed.y).coef_, atol=1e-9)


@pytest.mark.parametrize("kind", ["binary", "ordinal", "categorical"])
def test_separation_gets_the_maximum_of_jeffreys_penalised_likelihood(kind):
    posed = problems(kind, rows=60)
    sign = (posed.y == posed.y.max()) & (np.arange(60) % 2 == 0)
    basis = Basis.build(with_columns(posed, np.stack([posed.x[0, 1], sign])), "standard", 0)
    likelihood, solution = basis.likelihood, maximum_likelihood(basis.likelihood, basis.root, EXACT)

    def objective(coefficients):
        scores = likelihood.scores(coefficients[None])
        return (
            likelihood.loss(scores)[0]
            - np.linalg.slogdet(likelihood.hessian(posed.kind.information(scores))[0])[1] / 2
        )

    assert solution.separated[0] and solution.converged[0]
    assert_allclose(
        solution.coefficients[0], minimize(objective, likelihood.null_coefficients()[0]).x, atol=1e-4
    )


def test_a_far_outlier_is_not_separation():
    posed = problems("binary")
    x = posed.x[0, :1].copy()
    x[0, np.flatnonzero(posed.y)[0]] = 16_020
    fit = Regression(penalty=0).fit(with_columns(posed, x), final=True)
    expected = LogisticRegression(C=np.inf, tol=1e-12, solver="newton-cg").fit(x.T, posed.y)
    assert not fit.record["firth"][0]
    assert_allclose(fit.predictor.slopes[0], expected.coef_, rtol=1e-5)


@pytest.mark.parametrize("kind", KINDS)
def test_gradient_descent_reaches_newtons_answer(kind):
    posed = problems(kind)
    descent = Regression(penalty=2, solver="gradient_descent", learning_rate=0.5, iterations=800, start=0.01)
    assert_allclose(predictions(descent, posed), predictions(Regression(penalty=2), posed), atol=1e-6)
    assert np.diff(descent.fit(posed).record["cost"]).max() < 1e-12


def test_gradient_descent_that_diverges_has_failed():
    assert (
        Regression(solver="gradient_descent", scaling="none", learning_rate=5)
        .fit(problems("continuous"))
        .failed[0]
    )


def test_roughness_is_the_integral_of_the_squared_second_derivative():
    splines, terms = (
        Splines(np.array([0]), np.array([[[0.0, 1, 3, 4, 7]]]), np.array([[True]])),
        np.array([1, -2, 0.5]),
    )

    def bend(at):
        return (terms @ splines.expand(at + np.array([[[-1e-3, 0, 1e-3]]]))[0, 1:] @ [1, -2, 1] / 1e-6) ** 2

    assert terms @ splines.roughness()[0, 0] @ terms == pytest.approx(
        quad(bend, -2, 9, points=[0, 1, 3, 4, 7])[0], 1e-4
    )


def test_splines_find_a_curve_and_do_not_invent_others():
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, (8, 300))
    posed = with_columns(problems("continuous", 300), x)

    def error(learner, truth):
        noisy = replace(posed, y=truth + np.random.default_rng(1).normal(size=300))
        return np.mean((predictions(learner, noisy)[0, 0] - truth) ** 2)

    assert error(Spline(), x[0] ** 2) < 0.1 * error(Regression(), x[0] ** 2)
    assert error(Spline(), x[0]) < 0.8 * error(Spline(penalty=0), x[0])


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("forest", {}, "no model called 'forest'"),
        ("regression", {"penality": 1}, "Did you mean penalty"),
        ("regression", {"penalty": -1}, "penalty = -1"),
        ("regression", {"learning_rate": 5}, "needs solver = gradient_descent"),
    ],
)
def test_bad_settings_are_named(name, settings, message):
    with pytest.raises(WorkupError, match=message):
        choose_learner(name, settings)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("rows", [20, 150])
@pytest.mark.parametrize("learner", [Regression(), Regression(adaptive=True), Spline(penalty=2)])
def test_the_route_for_wide_problems_gives_the_usual_answer(kind, rows, learner, monkeypatch):
    posed = problems(kind, rows)
    x = np.concatenate([posed.x, np.random.default_rng(0).normal(size=(1, 100, rows))], 1)
    layout = Layout(
        np.append(posed.layout.variable, 4 + np.arange(100)), np.pad(posed.layout.indicator, (0, 100))
    )
    posed = replace(
        posed, x=x, layout=layout, weights=1.0 + (np.arange(rows) % [[1], [3]]), seeds=np.arange(2)
    )
    posed.weights[1, 0] = 0
    wide = learner.fit(posed)
    monkeypatch.setattr("workup.learners.newton.is_wide", lambda _: False)
    usual = learner.fit(posed)
    assert not wide.failed.any()
    assert_allclose(wide.record["penalty"], usual.record["penalty"], rtol=1e-6)
    assert_allclose(*(fit.predictor.scores(posed.x, posed.kind) for fit in (wide, usual)), atol=1e-6)


@pytest.mark.parametrize("kind", KINDS)
def test_using_a_hessian_again_reaches_the_same_maximum(kind, monkeypatch):
    posed, found = problems(kind, 400), []
    for dear in (False, True):
        monkeypatch.setattr("workup.learners.newton.has_dear_hessian", lambda _, dear=dear: dear)
        found.append(predictions(Regression(penalty=0), posed))
    assert_allclose(*found, atol=1e-7)
