import json
from dataclasses import replace

import lightgbm
import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.svm import SVC

import workup
from tests.cohorts import KINDS, problems
from workup.features.layout import Layout
from workup.learners import blending
from workup.learners.catalogue import choose_learner
from workup.learners.discriminant import Discriminant
from workup.learners.folds import Folds
from workup.learners.forest import Forest
from workup.learners.svm import Svm
from workup.learners.warp import Warp

LEARNERS = [
    ("lda", {}),
    ("svm", {"C": 1}),
    ("network", {"dropout": 0.2, "units": 8}),
    ("trees", {}),
    ("auto", {}),
    ("regression", {"penalty": [0.1, 100]}),
]


def numeric(posed, x, y=None):
    y = posed.y if y is None else y
    layout = Layout(np.arange(len(x)), np.zeros(len(x), bool))
    return replace(
        posed, x=x[None], y=y, weights=np.ones((1, len(y))), patients=np.arange(len(y)), layout=layout
    )


@pytest.mark.parametrize(("name", "settings"), LEARNERS)
@pytest.mark.parametrize("kind", KINDS)
def test_a_member_of_a_stack_depends_on_nothing_but_its_own_rows(kind, name, settings):
    learner, stack = choose_learner(name, settings), problems(kind, stack=2)
    if (name, kind) == ("lda", "continuous"):
        with pytest.raises(workup.WorkupError, match="cannot predict a quantity"):
            learner.fit(stack)
        return
    together = learner.fit(stack).predictor.scores(stack.x, stack.kind)[1]
    alone, left_out = stack.take(np.array([1])), stack.weights[1] == 0
    alone = replace(alone, x=np.where(left_out, 77.0, alone.x), y=np.where(left_out, 1.0, alone.y))
    assert_allclose(learner.fit(alone).predictor.scores(stack.x, stack.kind)[0], together, atol=2e-3)


def test_inner_folds_keep_patients_whole_and_hold_out_only_their_own_rows():
    posed = replace(problems("binary", stack=3), patients=np.arange(120) // 4)
    folds = Folds.deal(posed)
    for training, held in zip(folds.training.reshape(-1, 120), folds.held.reshape(-1, 120), strict=True):
        assert not set(posed.patients[training > 0]) & set(posed.patients[held > 0])
    assert_allclose(folds.scored, posed.weights)


@pytest.mark.parametrize("name", ["lda_binary", "lda_severity"])
def test_discriminant_posteriors_are_rs(shared, name):
    entry = json.loads((shared / "reference/r.json").read_text(encoding="utf-8"))[name]
    table, outcome = (
        pl.read_csv(shared / entry["file"]).drop("fold").drop_nulls(),
        entry["formula"].split()[0],
    )
    kind, model = "binary" if name == "lda_binary" else "ordinal", {"name": "lda", "shrinkage": 0}
    result = workup.fit(table, outcome=outcome, kind=kind, model=model, validation="none")
    found = result.model.predict(table.head(5)).select("^(p_.*|risk)$").to_numpy()
    assert_allclose(found, np.array(entry["posterior_first5"])[:, -found.shape[1] :], atol=entry["tolerance"])


def test_discriminant_of_three_equal_classes():
    x = np.add.outer([-1, 0, 1], [-1, 0, 1]).reshape(1, 9) * 1.0
    posed = numeric(problems("categorical"), x, np.repeat([0.0, 1, 2], 3))
    scores = Discriminant(shrinkage=0).fit(posed).predictor.scores(np.zeros((1, 1, 1)), posed.kind)
    assert_allclose(posed.kind.predict(scores).ravel(), [0.274, 0.452, 0.274], atol=5e-4)


def test_tuned_shrinkage_rescues_a_wide_discriminant():
    rng = np.random.default_rng(0)
    y = np.arange(2060) % 2 * 1.0
    x = rng.normal(size=(50, 2060)) + 0.35 * y
    posed = numeric(problems("binary"), x[:, :60], y[:60])
    scores = Discriminant().fit(posed).predictor.scores(x[None, :, 60:], posed.kind)[0, 0]
    plain, shrunk = (
        LinearDiscriminantAnalysis("lsqr", how).fit(x.T[:60], y[:60]).score(x.T[60:], y[60:])
        for how in (None, "auto")
    )
    assert plain + 0.1 < np.mean((scores > 0) == y[60:]) == pytest.approx(shrunk, abs=0.02)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_the_svm_follows_the_exact_one_and_keeps_no_patient(kernel):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(4, 900))
    y = (x[0] + x[1] ** 2 + rng.normal(size=900) > 1) * 1.0
    posed = numeric(problems("binary"), x[:, :400], y[:400])
    fitted = Svm(kernel=kernel, C=1, gamma=0.2, scaling="none").fit(posed).predictor
    exact = SVC(kernel=kernel, C=1, gamma=0.2).fit(x.T[:400], y[:400]).decision_function(x.T[400:])
    assert np.corrcoef(fitted.scores(x[None, :, 400:], posed.kind)[0, 0], exact)[0, 1] > 0.99
    assert np.abs((fitted.points[0] * fitted.scale)[..., None] - x[:, :400]).max(1).min(initial=1) > 0.01


def test_an_svm_of_two_patients_is_refused():
    with pytest.raises(workup.WorkupError, match="too few patients to calibrate"):
        Svm().fit(numeric(problems("binary"), np.array([[-1.0, 1], [-1, 1]]), np.array([0.0, 1])))


@pytest.mark.parametrize(
    ("leaves", "classes", "fewest"), [(2, 1, 5), (6, 3, 5), (9, 1, 60), (64, 1, 2), (8, 1, 500)]
)
def test_the_forest_predicts_as_lightgbm_does(leaves, classes, fewest):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(500, 6)).round(1)
    y = np.digitize(x[:, 0] + x[:, 1] * x[:, 2] + rng.normal(size=500), [-0.5, 0.5])
    settings = {
        "num_leaves": leaves,
        "num_class": classes,
        "min_data_in_leaf": fewest,
        "verbosity": -1,
        "num_threads": 1,
    }
    settings["objective"] = "multiclass" if classes > 1 else "regression"
    boosters = [
        lightgbm.train(settings, lightgbm.Dataset(x[rows], y[rows]), 12)
        for rows in (slice(300), slice(200, 500))
    ]
    forest = Forest.from_lightgbm([booster.model_to_string() for booster in boosters], classes, leaves)
    new = np.vstack([x, rng.normal(0, 3, (200, 6))])
    expected = np.mean([booster.predict(new, raw_score=True) for booster in boosters], 0)
    assert_allclose(forest.predict(new.T, classes), np.atleast_2d(expected.T), atol=1e-12)


@pytest.mark.parametrize("kind", ["binary", "ordinal", "categorical"])
def test_blend_weights_minimise_their_objective(kind):
    posed, rng = problems(kind, 400), np.random.default_rng(0)
    folds, prior = Folds.deal(posed), np.array([0.2, 0.4, 0.4])
    good = choose_learner("regression", {}).fit(posed).predictor.scores(posed.x, posed.kind)
    each = np.stack([good, good + rng.normal(size=400), good[..., ::-1] * 3])

    def objective(weights):
        pull = blending.FIRMNESS / 3 * (np.sum((weights - prior) ** 2 / prior) - (weights.sum() - 1) ** 2)
        return (
            400 * folds.loss(np.tensordot(weights, each, 1))[0]
            + (pull + blending.CALIBRATED * (weights.sum() - 1) ** 2) / 2
        )

    expected = minimize(objective, prior, bounds=[(1e-9, 2)] * 3).x
    assert_allclose(
        blending.blend_weights(each, np.zeros((1, 1, 1)), folds, prior[None])[0], expected, atol=2e-3
    )


def test_the_warp_logs_only_skewed_columns_and_keeps_order():
    rng = np.random.default_rng(0)
    x = np.stack([rng.lognormal(0, 1, 300), rng.normal(100, 10, 300), rng.lognormal(0, 1, 300) - 1])
    warp = Warp.fit(numeric(problems("binary", 300), x))
    assert (warp.bend[0] > 0).tolist() == [True, False, False]
    line = warp.apply(np.tile([-1e9, -5, 0, 1, 90, 110, 1e9], (1, 3, 1)))
    assert np.diff(line).min() > 0 and np.abs(line).max() <= 3
