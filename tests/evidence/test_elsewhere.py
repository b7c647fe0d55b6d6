"""External validation, updating, centres, an existing score, and case-control samples."""

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from polars.testing import assert_frame_equal
from pytest import approx
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score

import workup
from tests.cohorts import KINDS, codes, noise, patients

UCI = "age,sex,cp,trestbps,chol,fbs,restecg,thalach,exang,oldpeak,slope,ca,thal,num"


def model_of(kind="binary", rows=1500, **flags):
    table, needed = patients(kind, rows)
    return workup.fit(table, **needed, **{"model": "regression", "validation": "none", **flags}).model


@pytest.fixture(scope="module")
def model():
    return model_of()


def redrawn(model, log_odds, rows=1500, gaps=0.0):
    """New patients whose true log odds are a function of the model's and of the table."""
    table = patients(rows=rows, seed=1)[0]
    risk = expit(log_odds(logit(model.predict(table)["risk"].to_numpy()), table))
    y = np.random.default_rng(2).random(rows) < risk
    return patients(rows=rows, seed=1, gaps=gaps)[0].with_columns(y=y.astype(int))


@pytest.mark.parametrize("kind", KINDS)
def test_validation_scores_the_bedside_predictions(kind, tmp_path):
    model, new = model_of(kind), patients(kind, 300, seed=1)[0].drop("pain")
    result, predicted = workup.validate(model, new), model.predict(new).to_numpy()
    y = new["y"].to_numpy()
    if kind == "continuous":
        assert result.metrics["mae"].estimate == approx(np.abs(predicted[:, 0] - y).mean())
    else:
        chance = (
            np.abs(1 - y - predicted[:, 0]) if kind == "binary" else predicted[np.arange(300), y.astype(int)]
        )
        assert result.metrics["log_loss"].estimate == approx(-np.log(chance.astype(float)).mean())
    assert "absent-columns" in codes(result)
    mix = {(one["variable"], one["level"]): one for one in result.to_dict()["case_mix"]}
    assert mix["age", None]["new"] == approx(new["age"].mean()) and mix["pain", "some"]["missing"] == 1
    result.save(tmp_path)
    assert {file.name for file in tmp_path.iterdir()} == {
        ".workup-written",
        "report.html",
        "results.json",
        "tables.xlsx",
        "figures",
    }


def test_cases_alone_give_sensitivity_and_no_update(model, tmp_path):
    cases = patients(seed=1)[0].filter(y=1)
    result = workup.validate(model, cases)
    assert result.metrics["sensitivity"].estimate == approx((model.predict(cases)["risk"] >= 0.5).mean())
    assert [result.metrics[name].estimate for name in ("auc", "specificity", "calibration_slope")] == [
        None
    ] * 3
    assert "undefined" in result.save(tmp_path).read_text(encoding="utf-8")
    with pytest.raises(workup.WorkupError, match="No new patient has y = 0"):
        workup.update(model, cases)


@pytest.mark.parametrize("task", [workup.validate, workup.update])
def test_a_models_own_patients_are_no_external_validation(model, task):
    with pytest.raises(workup.WorkupError, match="fitted on"):
        task(model, patients(rows=1500)[0].reverse().drop("age"))


def test_rows_that_the_bedside_would_refuse_are_counted(model):
    new = patients(seed=1)[0]
    new = new.with_columns(new["pain"].scatter(range(4), "crushing"))
    result = workup.validate(model, new)
    assert result.to_dict()["patients"] == (new["pain"] != "crushing").sum() and "refused-rows" in codes(
        result
    )


def test_pooling_does_not_hide_centres_that_err_in_opposite_ways(model):
    site = np.arange(1500) % 2
    new = redrawn(model, lambda old, _: old + 2 * site - 1).with_columns(
        site=np.array(["north", "south"])[site]
    )
    result = workup.validate(model, new, centre="site")
    groups = {one["name"]: one["metrics"] for one in result.to_dict()["groups"]}
    assert abs(result.metrics["calibration_in_the_large"].estimate) < 0.15
    assert [groups[name]["calibration_in_the_large"]["estimate"] for name in ("north", "south")] == approx(
        [-1, 1], abs=0.25
    )
    assert [one.code for one in result.findings].count("miscalibrated") == 2 and "60 to under 70" in groups


@pytest.mark.parametrize("gaps", [0, 0.6])
@pytest.mark.parametrize(
    ("change", "log_odds"),
    [
        ("none", lambda old, _: old),
        ("intercept", lambda old, _: old + 1.5),
        ("intercept and slope", lambda old, _: 0.4 * old - 0.5),
        ("revision", lambda old, table: old + 1.5 * (table["smoker"] == "yes").to_numpy()),
    ],
)
def test_an_update_makes_the_least_change_that_is_needed(model, change, log_odds, gaps, tmp_path):
    new = redrawn(model, log_odds, gaps=gaps)
    result = workup.update(model, new, folds=3, resamples=3)
    result.save(tmp_path)
    updated, complete = workup.load(tmp_path / "model.workup"), patients(seed=5)[0]
    assert result.to_dict()["change"] == updated.evidence["updated_from"][0]["change"] == change
    truth, found = (
        expit(log_odds(logit(model.predict(complete)["risk"].to_numpy()), complete)),
        updated.predict(complete),
    )
    assert np.abs(found["risk"].to_numpy() - truth).mean() < (0.04 if gaps else 0.035)
    assert np.mean((found["low"].to_numpy() <= truth) & (truth <= found["high"].to_numpy())) > 0.85
    if change == "none":
        assert_frame_equal(found, model.predict(complete))
    else:
        assert result.to_dict()["comparison"][1]["excess_loss"]["low"] > 0


def test_a_new_intercept_is_the_offset_regression(model):
    new = redrawn(model, lambda old, _: old + 1.5, 300)
    old = logit(model.predict(new)["risk"].to_numpy())
    expected = sm.GLM(new["y"].to_numpy(), np.ones(300), sm.families.Binomial(), offset=old).fit().predict()
    assert workup.update(model, new, validation="none").model.predict(new)["risk"].to_numpy() == approx(
        expected, abs=1e-3
    )


@pytest.mark.parametrize("kind", ["ordinal", "categorical", "continuous"])
def test_other_kinds_update_too_and_again(kind):
    model, new = model_of(kind, 300, model="auto"), patients(kind, 900, seed=1, gaps=0.1)[0]
    new = (
        new.with_columns(pl.col("y") + 2)
        if kind == "continuous"
        else new.filter((pl.col("y") > 0) | (pl.int_range(900) % 5 == 0))
    )
    first = workup.update(model, new[::2], folds=3, resamples=3)
    assert first.to_dict()["comparison"][1]["excess_loss"]["estimate"] > 0
    assert len(workup.update(first.model, new[1::2], validation="none").model.evidence["updated_from"]) == 2


def test_an_existing_score_is_compared_on_the_same_patients(model):
    new = patients(rows=400, seed=1)[0].with_columns(points=(pl.col("age") // 10))
    rival, risk = workup.validate(model, new, compare="points").to_dict()["rival"], model.predict(new)["risk"]
    assert rival["theirs"]["estimate"] == approx(roc_auc_score(new["y"], new["points"]))
    assert rival["difference"]["estimate"] == approx(
        roc_auc_score(new["y"], risk) - roc_auc_score(new["y"], new["points"])
    )
    assert rival["difference"]["low"] > 0
    assert (
        "points"
        not in workup.fit(new, outcome="y", compare="points", model="regression").to_dict()["predictors"]
    )


def test_a_case_control_sample_is_corrected_to_its_population():
    population = patients(rows=60_000)[0]
    population = population.filter((pl.col("y") == 0) | (pl.int_range(60_000) % 12 == 0))
    sample, prevalence = population.group_by("y", maintain_order=True).head(1200), population["y"].mean()
    result = workup.fit(sample, outcome="y", model="regression", prevalence=prevalence, threshold=0.1)
    others = population.tail(15_000)
    truth = workup.validate(result.model, others).metrics
    for name in ("ppv", "npv", "net_benefit", "brier"):
        found = result.metrics[name]
        assert found.low < truth[name].estimate < found.high < found.low + 0.08, name
    assert result.model.predict(others.select("age", "smoker"))["risk"].mean() == approx(prevalence, rel=0.08)


def test_leaving_one_centre_out_matches_r(shared):
    import json

    entry = json.loads((shared / "reference/r.json").read_text(encoding="utf-8"))["leave_one_centre_out"]
    parts = []
    for name, file in zip(entry["held_out"], entry["files"], strict=True):
        rows = [
            line.replace(",", " ").split()
            for line in (shared / file).read_text(encoding="ascii").splitlines()
            if line.strip()
        ]
        values = np.array([[np.nan if cell in ("?", "-9") else float(cell) for cell in row] for row in rows])
        parts.append(
            pl.DataFrame(values, UCI.split(","), orient="row", nan_to_null=True).with_columns(
                site=pl.lit(name)
            )
        )
    table = (
        pl.concat(parts).select("age", "sex", "cp", "thalach", "exang", "oldpeak", "num", "site").drop_nulls()
    )
    result = workup.fit(
        table,
        outcome="num",
        positive="1,2,3,4",
        centre="site",
        penalty=0,
        variables={"cp": {"type": "levels"}},
    )
    found = {one["name"]: one["metrics"] for one in result.to_dict()["groups"] if one["by"] == "centre"}
    for name, expected in entry["held_out"].items():
        ours = [
            found[name][key]["estimate"]
            for key in ("auc", "calibration_slope", "calibration_in_the_large", "brier")
        ]
        assert ours == approx([expected[key] for key in ("auc", "slope", "citl", "brier")], abs=1e-4)


def test_the_cleveland_model_in_three_other_hospitals(shared):
    folder = shared / "data/studies"
    levels = {name: {"type": "levels"} for name in ("cp", "restecg", "slope", "thal")}
    flags = {
        "columns": UCI,
        "outcome": "num",
        "positive": "1,2,3,4",
        "validation": "none",
        "variables": levels,
    }
    model = workup.fit(folder / "processed.cleveland.data", **flags).model
    files = "reprocessed.hungarian.data", "processed.switzerland.data", "processed.va.data"
    hungary, zurich, long_beach = (workup.validate(model, folder / file, columns=UCI) for file in files)
    assert sum(one.to_dict()["patients"] for one in (hungary, zurich, long_beach)) == 617
    assert hungary.metrics["auc"].estimate >= 0.88
    assert zurich.metrics["calibration_in_the_large"].estimate == approx(
        2.5, abs=0.4
    ) and "miscalibrated" in codes(zurich)
    update = workup.update(model, folder / files[1], columns=UCI)
    assert update.metrics["log_loss"].estimate < 0.23 and zurich.metrics["log_loss"].estimate > 0.4
    assert any("Only 8 of the patients have num = 0" in finding.message for finding in update.findings)


@pytest.mark.parametrize("rows", [slice(1, None), slice(700), slice(700, None)])
def test_a_registry_that_has_grown_or_shrunk_is_still_the_old_patients(model, rows):
    mixed = pl.concat([patients(rows=1500)[0][rows], patients(rows=400, seed=1)[0]])
    with pytest.raises(workup.WorkupError, match="of these are patients that the model was fitted on"):
        workup.validate(model, mixed)


def test_an_outcome_coded_in_reverse_is_named_and_not_learned(model):
    new = patients(seed=1)[0].with_columns(y=1 - pl.col("y"))
    assert "outcome-reversed" in codes(workup.validate(model, new))
    with pytest.raises(workup.WorkupError, match="upside down"):
        workup.update(model, new)
    with pytest.raises(workup.WorkupError, match="cannot be changed here"):
        workup.validate(model, new, positive=0)


def test_a_quantitys_missing_code_and_new_noise_are_both_noticed():
    model, new = model_of("continuous"), patients("continuous", 600, seed=1)[0]
    new = new.with_columns(pl.col("y") + np.random.default_rng(0).normal(0, 3, 600))
    coded = new.with_columns(y=pl.when(pl.int_range(600) < 30).then(-999).otherwise("y"))
    assert workup.validate(model, coded).metrics == workup.validate(model, new[30:]).metrics
    answer = workup.update(model, coded, validation="none").model.predict(new)
    assert new["y"].is_between(answer["low"], answer["high"]).mean() == approx(0.95, abs=0.02)
    with pytest.raises(workup.WorkupError, match="yes-or-no"):
        workup.validate(model, new, prevalence=0.1)


def test_differences_between_centres_pass_for_skill_nowhere():
    rng, site = np.random.default_rng(0), np.arange(1200) % 6
    table = pl.DataFrame(
        {"x": site + rng.normal(size=1200), "sex": rng.choice(["F", "M"], 1200), "site": site}
    )
    table = table.with_columns(y=rng.random(1200) < expit(site - 2.5))
    results = workup.fit(table, outcome="y", centre="site", model="regression", resamples=10).to_dict()
    aucs = [one["metrics"]["auc"] for one in (results, *results["groups"]) if one.get("by") != "centre"]
    assert len(aucs) == 3 and all(auc["low"] < 0.5 < auc["high"] for auc in aucs)


def test_a_score_that_runs_backward_is_turned_round(model):
    new = patients(rows=400, seed=1)[0].with_columns(points=-pl.col("marker"))
    rival = workup.validate(model, new, compare="points").to_dict()["rival"]
    assert rival["theirs"]["estimate"] == approx(roc_auc_score(new["y"], new["marker"]))


@pytest.mark.parametrize("flags", [{"penalty": 0}, {"model": "regression"}, {"model": "lda"}])
def test_the_published_intercept_allows_for_the_prevalence(flags):
    table = patients()[0].select("age", "y")
    result = workup.fit(table, outcome="y", prevalence=0.02, validation="none", **flags)
    rows = result.to_dict()["coefficients"]
    signs = [-1, -1, 1, 1][-len(rows) :]
    log_odds = sum(
        s * row["coefficient"] * (60 if row["variable"] else 1) for s, row in zip(signs, rows, strict=True)
    )
    assert expit(np.array(log_odds)) == approx(result.model.predict(pl.DataFrame({"age": [60]}))["risk"][0])
    if "penalty" in flags:
        assert rows[0]["inference"]["estimate"] == approx(rows[0]["coefficient"])


def test_three_patients_give_a_quantity_no_interval():
    result = workup.validate(model_of("continuous"), patients("continuous", 300, seed=1)[0].head(3))
    assert result.metrics["rmse"].estimate > 0
    assert result.metrics["r2"].low is None and result.metrics["rmse"].high is None
    assert "too few" in result.report()


def test_a_disease_that_is_commoner_elsewhere_is_named():
    model, new = model_of("categorical"), patients("categorical", 1500, seed=1)[0]
    assert "miscalibrated" not in codes(workup.validate(model, new))
    shifted = workup.validate(model, new.filter((pl.col("y") == 2) | (pl.int_range(1500) % 3 == 0)))
    assert any("too low for 2" in finding.message for finding in shifted.findings)
    assert "calibration_in_the_large" not in shifted.metrics


def with_troponin(rows, prevalence, seed, done=lambda y: 1):
    rng = np.random.default_rng(seed)
    y = np.arange(rows) < rows * prevalence
    troponin = np.where(rng.random(rows) < done(y), np.exp(2 + 2.5 * y + rng.normal(size=rows)), np.nan)
    return pl.DataFrame({"age": rng.normal(60 + 6 * y, 10), "troponin": troponin, "y": y}).fill_nan(None)


def test_an_update_gives_the_new_prevalence_to_patients_without_a_strong_test():
    old = workup.fit(with_troponin(10_000, 0.05, 0), outcome="y", model="spline", validation="none").model
    new = with_troponin(5000, 0.25, 1)
    updated = workup.update(old, new, validation="none").model
    assert updated.predict(new.select("age"))["risk"].mean() == approx(0.25, rel=0.1)
    reasons = updated.explain({"age": 70})["risk"]
    assert reasons[0] == approx(0.25, rel=0.1) and reasons.sum() == approx(
        updated.predict({"age": 70})["risk"][0]
    )


def test_an_update_does_not_spoil_a_right_model_where_only_the_sick_are_tested():
    old = workup.fit(with_troponin(3000, 0.15, 0), outcome="y", model="spline", validation="none").model
    new = with_troponin(4000, 0.15, 1, lambda y: np.where(y, 0.9, 0.15))
    assert workup.validate(old, new).metrics["calibration_in_the_large"].high < 0
    result = workup.update(old, new, folds=3, resamples=3)
    assert result.model.predict(new.select("age"))["risk"].mean() == approx(0.15, rel=0.1)
    assert result.to_dict()["untested"]["metrics"]["calibration_in_the_large"]["estimate"] == approx(
        0, abs=0.1
    )


def test_gaps_do_not_make_an_update_spoil_a_right_model_of_a_quantity():
    def cohort(seed, gaps):
        table, rng = noise(seed, 800, 3), np.random.default_rng(seed + 9)
        table = table.with_columns(y=table["column_0"] + 2 * table["column_1"] + rng.normal(0, 0.6, 800))
        return table.with_columns(pl.when(pl.Series(rng.random(800) >= gaps)).then("column_1"))

    old = workup.fit(cohort(0, 0), outcome="y", model="regression", validation="none").model
    result, whole = workup.update(old, cohort(1, 0.7), validation="none"), cohort(2, 0)
    before, after = (model.predict(whole) for model in (old, result.model))
    assert after["estimate"].to_numpy() == approx(before["estimate"].to_numpy(), abs=0.3)
    assert (after["high"] - after["low"]).mean() < 1.4 * (before["high"] - before["low"]).mean()


def test_a_validation_is_not_saved_over_a_models_own_report(model, tmp_path):
    model.save(tmp_path / "model.workup")
    with pytest.raises(workup.WorkupError, match="would be overwritten"):
        workup.validate(model, patients(seed=1)[0]).save(tmp_path)
