from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.neural_network import MLPClassifier

from tests.cohorts import KINDS, problems
from workup.features.layout import Layout
from workup.learners.catalogue import choose_learner
from workup.learners.network.activations import ACTIVATIONS
from workup.learners.network.backpropagation import Architecture
from workup.learners.network.fitted import scaled
from workup.learners.network.learner import Network
from workup.learners.network.objective import Objective, RandomMasks
from workup.learners.regression import Regression

TRAINERS = ["adam", "momentum", "rprop", "conjugate_gradients", "lbfgs", "levenberg_marquardt"]


def objective_and_point(kind, activation, hidden):
    posed, rng = problems(kind, rows=25), np.random.default_rng(0)
    architecture = Architecture(5, hidden, activation, posed.kind)
    point = rng.normal(0, 0.5, (1, 2, architecture.size))
    point[..., -posed.kind.n_scores :] = -np.arange(posed.kind.n_scores)
    decay = np.broadcast_to(0.1 * architecture.penalised, point.shape)
    x = scaled(posed.x, *posed.moments)
    return Objective(architecture, x, posed.y[None, None], rng.random((1, 2, 25)), decay), point


def differences(function, point):
    return np.stack(
        [(function(point + h) - function(point - h)) / 2e-6 for h in 1e-6 * np.eye(point.shape[-1])], -1
    )


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize(("kind", "hidden"), list(zip(KINDS, [(3,), (4, 2), (1, 3), (3, 1, 2)], strict=True)))
def test_backpropagation_against_finite_differences(kind, activation, hidden):
    objective, point = objective_and_point(kind, activation, hidden)
    assert_allclose(objective.gradient(point), differences(objective.value, point), atol=1e-5)
    one = objective.one(0, 1)
    assert_allclose(one.row_gradients(point[:, 1:]), differences(one.losses, point[:, 1:])[0, 0], atol=1e-6)


def test_backpropagation_through_dropout():
    objective, point = objective_and_point("binary", "tanh", (6, 5))

    def masks():
        return RandomMasks(0.4, np.array([3]), 2 * 6 * 25)

    def value(at):
        scores, _ = objective.architecture.forward(at, objective.x, masks())
        return np.vecdot(KINDS["binary"].loss(scores, objective.y), objective.shares)

    assert_allclose(
        objective.gradient(point, masks()) - objective.decay * point, differences(value, point), atol=1e-6
    )
    mask = RandomMasks(0.4, np.array([3]), 10_000)((1, 1, 100, 100))
    assert ((mask == 0).mean(), mask.mean()) == pytest.approx((0.4, 1), abs=0.03)


def test_adam_takes_the_same_steps_as_scikit_learn():
    posed = problems("binary")
    learner = Network(
        units=4, networks=1, early_stopping=False, epochs=30, penalty=2, batch=120, learning_rate=0.01
    )
    start = learner.model_copy(update={"epochs": 1, "learning_rate": 1e-12}).fit(posed).predictor
    (first, last), (bias,) = Architecture(5, (4,), "relu", posed.kind).parts(
        start.parameters[0, 0].astype(float)
    )
    x = scaled(posed.x, start.centre, start.scale)[0, :-1].T
    peer = MLPClassifier((4,), alpha=2, learning_rate_init=0.01, shuffle=False).partial_fit(
        x, posed.y, classes=[0, 1]
    )
    peer.coefs_, peer.intercepts_ = [first[:, :-1].T.copy(), last.T.copy()], [first[:, -1].copy(), bias[0]]
    del peer._optimizer
    for _ in range(30):
        peer.partial_fit(x, posed.y, classes=[0, 1])
    ours = posed.kind.predict(learner.fit(posed).predictor.scores(posed.x, posed.kind))[0, 0]
    assert_allclose(ours, peer.predict_proba(x)[:, 1], atol=1e-4)


@pytest.mark.parametrize("trainer", TRAINERS)
@pytest.mark.parametrize("kind", KINDS)
def test_every_trainer_brings_a_linear_network_to_the_regression(kind, trainer):
    posed = problems(kind)
    settings = {"learning_rate": 0.05, "epochs": 60 if trainer == "levenberg_marquardt" else 400}
    learner = Network(
        units=2, activation="linear", penalty=0, networks=1, early_stopping=False, trainer=trainer, **settings
    )
    ours, best = (
        posed.kind.loss(one.fit(posed).predictor.scores(posed.x, posed.kind), posed.y).mean()
        for one in (learner, Regression(penalty=0))
    )
    assert best - 1e-6 < ours < best + 2e-3


def test_a_network_learns_what_a_regression_cannot_and_records_its_curves():
    x = np.random.default_rng(0).normal(size=(2, 400))
    posed = replace(
        problems("binary", 400),
        x=x[None],
        y=(x[0] * x[1] > 0) * 1.0,
        layout=Layout(np.arange(2), np.zeros(2, bool)),
    )
    record = Network(penalty=0.1).fit(posed, final=True).record
    kept = int(record["epoch"][0]) - 1
    assert record["validation_accuracy"][0, kept] > 0.93
    assert record["validation_loss"][0, kept] == pytest.approx(record["validation_loss"].min(), rel=1e-3)
    assert record["training_loss"][0, kept] < record["validation_loss"][0, kept]


def test_each_regulariser_curbs_overfitting():
    posed = problems("binary", 80)

    def held_out_loss(**settings):
        plain = {"penalty": 0, "early_stopping": False, "epochs": 150}
        return Network(**plain | settings).fit(posed, final=True).held_out_loss[0]

    assert (
        max(held_out_loss(penalty=5), held_out_loss(early_stopping=True), held_out_loss(dropout=0.8))
        < 0.6 * held_out_loss()
    )


def test_divergence_is_a_failure():
    assert (
        Network(trainer="momentum", learning_rate=1e3, early_stopping=False, epochs=20)
        .fit(problems("continuous"))
        .failed[0]
    )


@pytest.mark.parametrize(
    ("settings", "hidden"),
    [({"units": "13,10"}, (13, 10)), ({"units": [[13, 10]]}, (13, 10)), ({"units": 3, "layers": 2}, (3, 3))],
)
def test_hidden_layers_as_a_study_gives_them(settings, hidden):
    learner = choose_learner("network", settings | {"epochs": 1})
    assert choose_learner("network", learner.settings()).fit(problems("binary")).predictor.hidden == hidden
