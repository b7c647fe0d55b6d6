import numpy as np
import polars as pl
import pytest
from pytest import approx
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import workup
from tests.cohorts import KINDS, codes, noise, patients
from workup.stats.splits import bootstrap_counts


def fit(table, **flags):
    return workup.fit(table, **{"outcome": "y", "model": "regression", **flags})


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("method", ["cv", "bootstrap", "holdout"])
def test_every_metric_has_an_interval_and_the_model_beats_no_information(kind, method):
    table, flags = patients(kind, 300, gaps=0.1)
    result = fit(table, **flags, validation=method, resamples=1 if method == "holdout" else 20)
    for name, metric in result.metrics.items():
        assert metric.low <= metric.estimate <= metric.high > metric.low, name
    loss = result.metrics[result.model.kind.loss_name]
    assert loss.estimate < loss.baseline
    assert method == "holdout" or loss.apparent < loss.estimate


def test_cross_validation_and_the_bootstrap_are_a_loop_of_pipelines():
    table = patients()[0].select("age", "marker", "y")
    x, y = table.drop("y").to_numpy(), table["y"].to_numpy()

    def risks(rows):
        pipeline = make_pipeline(StandardScaler(), LogisticRegression(C=0.1, tol=1e-10))
        return pipeline.fit(x[rows], y[rows]).predict_proba(x)[:, 1]

    result = fit(table, penalty=10, folds=4, resamples=4)
    folds = result.analysis.held_out.folds[0]
    held = [(y[folds == fold], risks(folds != fold)[folds == fold]) for fold in range(4)]
    pairs = [truth.sum() * (1 - truth).sum() for truth, _ in held]
    assert result.metrics["auc"].estimate == approx(
        np.average([roc_auc_score(*one) for one in held], weights=pairs)
    )
    assert result.metrics["brier"].estimate == approx(np.mean([brier_score_loss(*one) for one in held]))
    samples = [
        np.repeat(np.arange(200), row.astype(int)) for row in bootstrap_counts(np.arange(200), 0, slice(0, 9))
    ]
    optimism = [roc_auc_score(y[rows], risks(rows)[rows]) - roc_auc_score(y, risks(rows)) for rows in samples]
    auc = fit(table, penalty=10, validation="bootstrap", resamples=9).metrics["auc"]
    assert auc.estimate == approx(roc_auc_score(y, risks(np.arange(200))) - np.mean(optimism))


def test_a_coin_flip_is_not_predicted():
    aucs = [fit(noise(seed, 100, 50), resamples=10).metrics["auc"] for seed in range(30)]
    assert 0.47 < np.mean([auc.estimate for auc in aucs]) < 0.53
    assert np.mean([auc.apparent for auc in aucs]) > 0.75
    assert np.mean([auc.low < 0.5 < auc.high for auc in aucs]) >= 0.85


def test_the_bootstrap_owns_up_when_it_flatters():
    assert "bootstrap-flatters" in codes(
        fit(noise(0, 100, 50), penalty=0.1, validation="bootstrap", resamples=50)
    )
    assert "bootstrap-flatters" not in codes(fit(patients()[0], validation="bootstrap", resamples=50))


def test_visits_of_one_patient_do_not_predict_each_other():
    def auc(seed, **flags):
        visits = pl.concat([noise(seed, 30, 20).with_row_index("person")] * 3)
        visits = visits.with_columns(
            extra=np.random.default_rng(seed).normal(size=90),
            column_0=pl.col("column_0") + np.arange(90) / 1e4,
        )
        visits = visits.with_columns(pl.col("^column_.*$") + pl.col("extra") / 100)
        return fit(
            visits if "patient" in flags else visits.drop("person"), penalty=1, folds=5, resamples=10, **flags
        ).metrics["auc"]

    assert np.mean([auc(seed, patient="person").estimate for seed in range(12)]) < 0.6
    assert np.mean([auc(seed).estimate for seed in range(12)]) < 0.6
    assert (
        np.mean([auc(seed, overrule="repeated-patients,outcome-leak").estimate for seed in range(3)]) > 0.85
    )


@pytest.mark.parametrize("kind", ["ordinal", "categorical"])
def test_a_level_with_one_patient_is_kept(kind):
    table = noise(0, 100, 3).with_columns(y=np.repeat([0, 1, 2], [50, 49, 1]))
    result = fit(table, kind=kind, folds=2)
    probabilities = result.model.predict(table).select("p_0", "p_1", "p_2").to_numpy()
    assert probabilities.min() > 0 and probabilities.sum(1) == approx(1)
    assert "level-not-validated" in codes(result)
    drawn = fit(table, kind=kind, validation="bootstrap", resamples=40)
    assert (
        drawn.to_dict()["validation"]["failed"]
        == (bootstrap_counts(np.arange(100), 0, slice(0, 40))[:, -1] == 0).sum()
    )
    assert "failed-resamples" in codes(drawn)


@pytest.mark.parametrize(
    ("rows", "flags", "message"),
    [(6, {"folds": 10}, "6 patients are too few"), (14, {"folds": 10}, "14 patients cannot fill 10 folds")],
)
def test_too_few_patients_are_refused_with_the_cause(rows, flags, message):
    with pytest.raises(workup.WorkupError, match=message):
        fit(noise(0, rows, 2).with_columns(y=np.arange(rows) % 2), **flags)


def test_no_validation_gives_no_figure():
    result = fit(patients()[0], validation="none")
    assert result.metrics == {} and "not-validated" in codes(result)


def test_the_seed_decides_the_numbers_and_the_jobs_do_not():
    table = patients(rows=900, gaps=0.1)[0]
    one, two, other = (
        fit(table, impute="draw", **flags).to_dict() for flags in ({"jobs": 1}, {"jobs": 2}, {"seed": 1})
    )
    assert one == two and one["metrics"] != other["metrics"]
