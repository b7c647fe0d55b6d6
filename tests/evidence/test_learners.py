"""Every learner is validated, saved and served like any other."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from pytest import approx

import workup
from tests.cohorts import KINDS, codes, noise, patients
from workup.learners import auto

QUICK = {"folds": 3, "resamples": 3, "jobs": 1}
CASES = [(kind, name) for kind in KINDS for name in ("lda", "svm", "network", "trees", "auto")]
CASES.remove(("continuous", "lda"))


@pytest.mark.parametrize(("kind", "name"), CASES)
def test_validated_saved_and_explained(kind, name, tmp_path):
    table, flags = patients(kind, gaps=0.1)
    result = workup.fit(table, **flags, model=name, **QUICK)
    loss = result.metrics[result.model.kind.loss_name]
    assert loss.estimate < 0.93 * loss.baseline
    assert result.to_dict()["importance"][0]["variable"] == "marker"
    result.save(tmp_path)
    model, few = workup.load(tmp_path / "model.workup"), table.head(12)
    batch = model.predict(few)
    assert_frame_equal(batch, result.model.predict(few), check_exact=True)
    assert_frame_equal(pl.concat(map(model.predict, few.to_dicts())), batch, rel_tol=1e-9, abs_tol=1e-9)
    names = model.kind.column_names(model.outcome.levels)
    totals = model.explain(few).group_by("patient", maintain_order=True).agg(pl.col(names).sum())
    assert_frame_equal(totals.select(names), batch.select(names), rel_tol=1e-9, abs_tol=1e-9)
    assert "low" not in batch or (
        (batch["low"] < batch[names[0]]).all() and (batch[names[0]] < batch["high"]).all()
    )


def test_a_linear_models_reasons_are_its_terms():
    table = patients("continuous")[0].select("age", "marker", "y")
    result = workup.fit(table, outcome="y", model="regression", validation="none")
    patient = {"age": 75, "marker": -1}
    reasons = dict(result.model.explain(patient).select("variable", "estimate").rows())
    assert reasons.pop("(average patient)") == approx(table["y"].mean(), rel=0.005)
    terms = {
        row.term: row.coefficient * (patient[row.term] - table[row.term].mean())
        for row in result.coefficients[1:]
    }
    assert reasons == approx(terms, abs=0.01)


def test_importance_of_a_linear_term_is_twice_its_share_of_the_variance():
    table, rng = noise(0, 3000, 3), np.random.default_rng(1)
    table = table.with_columns(y=2 * pl.col("column_0") + pl.col("column_1") + rng.normal(size=3000))
    found = workup.fit(table, outcome="y", model="regression").to_dict()["importance"]
    assert [one["estimate"] for one in found] == approx([8 / 6, 2 / 6, 0], abs=0.05)


def test_the_comparison_is_on_the_same_resamples_and_says_which_is_enough():
    table, flags = patients()
    blend, plain = (workup.fit(table, **flags, model=name, **QUICK) for name in ("auto", "regression"))
    members = {one["name"]: one for one in blend.to_dict()["comparison"]}
    assert list(members) == ["regression", "spline", "network", "trees"]
    regression = members["regression"]
    assert regression["metrics"]["log_loss"]["estimate"] == approx(plain.metrics["log_loss"].estimate)
    assert regression["excess_loss"]["estimate"] == approx(
        plain.metrics["log_loss"].estimate - blend.metrics["log_loss"].estimate
    )
    assert "regression-suffices" in codes(blend)
    crossed = noise(0, 300, 3).with_columns(y=pl.col("column_0") * pl.col("column_1") > 0)
    assert "blend-is-better" in codes(workup.fit(crossed, outcome="y", **QUICK))


def test_lists_of_settings_are_one_study_with_a_table(tmp_path):
    noise(0, 200, 2).with_columns(y=pl.col("column_0") * pl.col("column_1") > 0).write_csv(
        tmp_path / "data.csv"
    )
    model = {"name": "network", "units": [1, 8], "layers": [1, 2], "penalty": 0.3}
    result = workup.fit(tmp_path / "data.csv", outcome="y", model=model, **QUICK)
    losses = {one["name"]: one["metrics"]["log_loss"]["estimate"] for one in result.to_dict()["comparison"]}
    assert len(losses) == 4 and losses["units = 8, layers = 1"] < 0.6 * losses["units = 1, layers = 1"]
    assert result.model.fitted.predictor.hidden[0] == 8
    assert "units = 8, layers = 2" in result.save(tmp_path).read_text(encoding="utf-8")
    assert workup.fit(tmp_path / "study.toml").metrics == result.metrics


@pytest.mark.parametrize("method", ["cv", "bootstrap"])
def test_the_blend_does_not_predict_a_coin_flip(method):
    flags = QUICK if method == "cv" else {"validation": method, "resamples": 3, "jobs": 1}
    aucs = [
        workup.fit(noise(seed, 100, 12), outcome="y", **flags).metrics["auc"].estimate for seed in range(8)
    ]
    assert np.mean(aucs) == approx(0.5, abs=0.06)


@pytest.mark.parametrize("name", ["spline", "trees", "auto"])
def test_who_was_tested_is_not_learned(name):
    table = noise(0, 1000, 2)
    tested = pl.Series(np.random.default_rng(1).random(1000) < np.where(table["y"], 0.9, 0.1))
    table = table.with_columns(pl.when(tested).then("column_0"))
    risks = workup.fit(table, outcome="y", model=name, validation="none").model.predict(table)["risk"]
    assert [risks.filter(tested).mean(), risks.filter(~tested).mean()] == approx([0.5, 0.5], abs=0.06)


def test_a_test_that_most_patients_lack_keeps_its_effect():
    table = noise(0, 1500, 2).with_columns(y=pl.col("column_0") + np.random.default_rng(1).normal(size=1500))
    table = table.with_columns(pl.when(pl.int_range(1500) % 3 == 0).then("column_0"))
    model = workup.fit(table, outcome="y", validation="none").model
    assert model.predict([{"column_0": value, "column_1": 0} for value in (-1, 1)])["estimate"].diff()[
        1
    ] == approx(2, abs=0.3)


def test_without_openmp_the_blend_goes_on_and_says_how_to_install_it(monkeypatch):
    def absent():
        raise workup.WorkupError("Install libgomp1.")

    monkeypatch.setattr(auto, "lightgbm", absent)
    result = workup.fit(patients()[0], outcome="y", validation="none")
    assert "trees" not in result.model.method and any("libgomp1" in one.message for one in result.findings)


@pytest.mark.parametrize("name", ["trees", "auto"])
def test_leaks_are_not_exploited(shared, name):
    padded = workup.fit(
        shared / "data/studies/carotid_padded.csv", outcome="BEDAYTM", model=name, folds=5, resamples=5
    )
    leaky = workup.fit(
        shared / "data/studies/pima_leaky.csv", outcome="diabetes", model=name, folds=5, resamples=5
    )
    assert padded.metrics["r2"].estimate < 0.15 and leaky.metrics["auc"].estimate < 0.86


def test_a_known_value_gets_the_credit_for_what_it_suggests_of_the_unknown():
    table = (
        patients("continuous", 2000)[0]
        .select("age", "marker", "y")
        .with_columns(other=noise(1, 2000, 1)[:, 0])
    )
    model = workup.fit(table, outcome="y", model="regression", validation="none").model
    reasons = dict(model.explain({"age": 80, "other": 2}).select("variable", "estimate").rows())
    alone = np.polyfit(table["age"], table["y"], 1)[0] * (80 - table["age"].mean())
    assert reasons == approx({"(average patient)": table["y"].mean(), "age": alone, "other": 0}, abs=0.1)
