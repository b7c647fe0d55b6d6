"""Each figure gets the interval of its own patients, widened only where something was refitted."""

import numpy as np
import polars as pl
import pytest
from pytest import approx
from sklearn.metrics import r2_score, roc_auc_score
from statsmodels.stats.proportion import proportion_confint

import workup
from tests.cohorts import KINDS, patients
from workup.evidence.curves import event_curves
from workup.evidence.thresholds import at_thresholds
from workup.stats.scoring import Scoring, as_population

QUICK = {"model": "regression", "folds": 5, "resamples": 10, "jobs": 1}
BINARY = KINDS["binary"]


def limits(figure):
    return figure.estimate, figure.low, figure.high


def called_at(risk, y, weights=None, owners=None):
    """The figures at a half, for (repeats, rows) risks."""
    weights = np.ones(risk.shape) if weights is None else weights
    owners = np.arange(len(y)) if owners is None else owners
    found = at_thresholds(Scoring(risk[:, None], y, weights), [0.5], owners)
    return next(one.metrics for one in found if one.threshold == 0.5)


@pytest.mark.parametrize(
    "cells", [(4, 0, 30, 66), (0, 3, 20, 40), (30, 60, 0, 4), (1, 1, 1, 1), (25, 9, 7, 50)]
)
def test_each_proportion_at_a_threshold_has_wilsons_interval_for_its_own_denominator(cells):
    tp, fp, fn, tn = cells
    found = called_at(np.repeat([0.9, 0.9, 0.1, 0.1], cells)[None], np.repeat([1.0, 0, 1, 0], cells))
    counts = {
        "positive": (tp + fp, sum(cells)),
        "sensitivity": (tp, tp + fn),
        "specificity": (tn, tn + fp),
        "ppv": (tp, tp + fp),
        "npv": (tn, tn + fn),
    }
    for name, (hits, trials) in counts.items():
        assert limits(found[name]) == approx(
            (hits / trials, *proportion_confint(hits, trials, method="wilson"))
        )


def test_a_wrong_call_in_one_repeat_of_ten_adds_no_patients():
    y = np.repeat([1.0, 0], [4, 46])
    risk = np.tile(0.1 + 0.8 * y, (10, 1))
    risk[0, -1] = 0.9
    assert limits(called_at(risk, y)["ppv"]) == approx(
        (4 / 4.1, *proportion_confint(4, 4.1, method="wilson"))
    )


def test_a_few_patients_with_many_rows_are_a_few_trials():
    hit = np.arange(90) % 30 < np.repeat([27, 27, 28], 30)
    found = called_at(np.where(hit, 0.9, 0.1)[None], np.ones(90), owners=np.arange(90) // 30)["sensitivity"]
    assert (found.low, found.high) == approx(proportion_confint(3 * hit.mean(), 3, method="wilson"))


def test_a_perfect_predictive_value_at_a_low_prevalence_allows_for_unseen_false_alarms():
    y = np.repeat([1.0, 0], 200)
    risk = np.where(np.arange(400) < 80, 0.9, 0.1)[None]
    found = called_at(risk, y, as_population(np.ones((1, 400)), y, 0.01))["ppv"]
    # Bayes' rule, at the upper limit of the false-positive rate.
    alarms = proportion_confint(0, 200, method="wilson")[1]
    assert (found.estimate, found.low) == approx((1, 0.004 / (0.004 + 0.99 * alarms)), rel=0.03)


def test_predictive_values_at_a_low_prevalence_against_the_logit_interval():
    """Mercaldo, Lau and Zhou (2007): the variance of the log odds is that of the log likelihood ratio."""
    cells = np.array([150, 40, 50, 160])
    y = np.repeat([1.0, 0, 1, 0], cells)
    found = called_at(
        np.repeat([0.9, 0.9, 0.1, 0.1], cells)[None], y, as_population(np.ones((1, 400)), y, 0.01)
    )
    for name, (cases, controls) in (("ppv", cells[:2]), ("npv", cells[2:])):
        error = np.sqrt(1 / cases + 1 / controls - 2 / 200)
        odds = cases / (99 * controls) * np.exp(np.array([-1.96, 1.96]) * error)
        risks = (
            [found[name].low, found[name].high]
            if name == "ppv"
            else [1 - found[name].high, 1 - found[name].low]
        )
        assert risks == approx(odds / (1 + odds), rel=0.1)


def test_a_correction_for_prevalence_leaves_the_aucs_interval_alone():
    rng = np.random.default_rng(0)
    y = np.repeat([1.0, 0], 100)
    risk = BINARY.predict(rng.normal(y)[None, None])
    plain, corrected = (
        BINARY.metrics(Scoring(risk, y, as_population(np.ones((1, 200)), y, prevalence)))["auc"]
        for prevalence in (None, 0.001)
    )
    assert corrected.standard_error(np.arange(200)) == approx(plain.standard_error(np.arange(200)))


def assert_tables_agree(result):
    (own,) = (one for one in result.details.thresholds if one.threshold == result.study.threshold)
    for name in ("sensitivity", "specificity", "ppv", "npv"):
        assert limits(own.metrics[name]) == approx(limits(result.metrics[name]))


def test_the_table_of_thresholds_agrees_with_that_of_performance():
    table, flags = patients(rows=100)
    assert_tables_agree(workup.fit(table, **flags, **QUICK, threshold=0.95))


def test_four_patients_give_no_sure_predictive_value(shared):
    table = pl.read_csv(shared / "data/studies/asah.csv", columns=["outcome", "s100b"])
    result = workup.fit(table, outcome="outcome", positive="Good", penalty=0, threshold=0.1, jobs=1)
    assert_tables_agree(result)
    assert limits(result.metrics["npv"]) == approx((1, 0.38, 1), abs=0.02)


def test_the_calibration_band_is_not_certain_where_no_event_was_seen():
    risk = np.linspace(0.01, 0.5, 60)
    scoring = Scoring(risk[None, None], (risk > 0.45) * 1.0, np.ones((1, 60)))
    band = event_curves(scoring, BINARY, {0: "y"}, np.arange(60))[0].calibration
    assert band.observed[0] == band.low[0] == 0
    # The smoother looks at 40 patients there, and they do not all count in full.
    assert band.high[0] > proportion_confint(0, 40, method="wilson")[1]


def test_the_calibration_band_of_an_external_validation_holds_the_truth_95_times_in_100():
    model = workup.fit(patients()[0], outcome="y", model="regression", validation="none").model
    held_out = workup.validate(model, patients(rows=400, seed=1)[0]).analysis.held_out
    risk = held_out.predictions
    rng = np.random.default_rng(0)
    bands = []
    for _ in range(200):
        y = (rng.random(400) < risk[0, 0]) * 1.0
        scoring = Scoring(risk, y, held_out.weights, widening=held_out.widening)
        bands.append(event_curves(scoring, BINARY, {0: "y"}, np.arange(400))[0].calibration)
    covered = [(band.low < band.predicted) & (band.predicted < band.high) for band in bands]
    assert 0.935 < np.mean(covered) < 0.975


@pytest.mark.parametrize(("validation", "widening"), [("cv", 1.27), ("bootstrap", 1.27), ("holdout", 1)])
def test_the_widening_goes_with_the_predictions(validation, widening):
    table, flags = patients()
    result = workup.fit(table, **flags, model="regression", validation=validation, resamples=10, jobs=1)
    assert result.analysis.held_out.widening == result.to_dict()["widening"] == widening


def test_the_old_model_in_an_update_has_the_figures_of_its_external_validation():
    model = workup.fit(patients()[0], outcome="y", model="regression", validation="none").model
    new = patients(seed=1)[0]
    external = workup.validate(model, new).metrics
    _, before = workup.update(model, new, resamples=10, jobs=1).analysis.results.comparison
    assert {name: limits(one) for name, one in before.metrics.items()} == {
        name: limits(external[name]) for name in ("auc", "log_loss")
    }


@pytest.mark.parametrize("kind", ["binary", "continuous"])
def test_an_existing_score_has_one_figure_whatever_the_seed_or_validation(kind):
    table, flags = patients(kind)
    table = table.with_columns(score=pl.when(pl.int_range(200) >= 15).then(10 + pl.col("marker").round()))
    found = [
        workup.fit(
            table,
            **flags,
            model="regression",
            compare="score",
            validation=method,
            resamples=10,
            seed=seed,
            jobs=1,
        ).analysis.results.rival.theirs
        for method, seed in (("cv", 0), ("cv", 1), ("bootstrap", 2), ("holdout", 3))
    ]
    reference = roc_auc_score if kind == "binary" else r2_score
    assert found[0].estimate == approx(reference(table["y"][15:], table["score"][15:]))
    assert found == [found[0]] * 4


def test_a_model_that_is_the_score_differs_from_it_by_nothing():
    table, flags = patients()
    result = workup.fit(table.select("marker", "y", score="marker"), **flags, **QUICK, compare="score")
    rival = result.analysis.results.rival
    assert rival.difference.estimate == 0 and rival.difference.low <= 0 <= rival.difference.high
    assert limits(rival.ours) == approx(limits(result.metrics["auc"]))


def test_a_panel_that_drops_nothing_reports_what_a_fit_does(tmp_path):
    rules = tmp_path / "y.rules"
    rules.write_text("rule R1: if marker > 0 then y (70%)\n")
    table = patients(gaps=0.2)[0].select("age", "marker", "y")
    for flags, parts in (({"penalty": 0}, ("imputations", "filling")), ({"rules": rules}, ("filling",))):
        flags |= QUICK | {"outcome": "y", "tests": {"both": {"columns": ["age", "marker"]}}}
        fit, panel = (task(table, **flags).to_dict() for task in (workup.fit, workup.panel))
        for part in (*parts, "coefficients"):
            assert panel[part] and panel[part] == fit[part]
    assert panel["details"]["rules"] and panel["details"]["rules"] == fit["details"]["rules"]


def test_the_bootstrap_scores_the_data_alone_as_it_would_without_rules(tmp_path):
    rules = tmp_path / "y.rules"
    rules.write_text("rule R1: if marker > 0 then y (70%)\n")
    table, flags = patients()
    flags |= {"model": "regression", "validation": "bootstrap", "resamples": 40, "jobs": 1}
    compared = {one.name: one for one in workup.fit(table, **flags, rules=rules).analysis.results.comparison}
    out_of_bag = workup.fit(table, **flags).analysis.held_out.predictions[0, 0]
    assert compared["data alone"].metrics["auc"].estimate == approx(roc_auc_score(table["y"], out_of_bag))
    assert limits(compared["rules and data"].excess_loss) == approx((0, 0, 0), abs=1e-12)
