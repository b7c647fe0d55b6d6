"""What only the report works out, each against a reference of its own."""

import re
from html import unescape

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy.special import expit, softmax
from sklearn.metrics import class_likelihood_ratios, precision_score, recall_score, roc_auc_score

import workup
from tests.cohorts import KINDS, noise, patients
from workup.evidence.instability import instability
from workup.evidence.nomogram import nomogram
from workup.evidence.thresholds import at_cuts, at_thresholds
from workup.stats.points import points_card
from workup.stats.scoring import Scoring

PATIENT = {"age": 71.5, "marker": -0.4, "pain": "typical", "smoker": "yes"}


def test_thresholds_against_scikit_learn_and_the_log_method():
    rng = np.random.default_rng(0)
    risk = rng.random(400)
    y = (rng.random(400) < risk) * 1.0
    found = at_thresholds(Scoring(risk[None, None], y, np.ones((1, 400))), [0.33, 0.9999], np.arange(400))
    one, called = next(one.metrics for one in found if one.threshold == 0.33), risk >= 0.33
    expected = [
        called.mean(),
        *(score(y, called, pos_label=side) for score in (recall_score, precision_score) for side in (1, 0)),
    ]
    assert_allclose(
        [figure.estimate for figure in one.values()], [*expected, *class_likelihood_ratios(y, called)]
    )
    error = np.sqrt(sum(1 / called[y == side].sum() - 1 / (y == side).sum() for side in (0, 1)))
    ratio = one["lr_positive"]
    assert_allclose(
        [ratio.low, ratio.high], ratio.estimate * np.exp([-1.96 * error, 1.96 * error]), rtol=5e-3
    )
    assert found[-1].metrics["lr_positive"].estimate is None


def test_each_cut_against_statsmodels():
    rng, kind = np.random.default_rng(1), KINDS["ordinal"]
    signal = rng.normal(size=300)
    y = np.searchsorted([-1, 0, 1], 0.7 * signal + rng.logistic(size=300)) * 1.0
    scores = signal - np.array([[-1], [0], [1]])
    scoring = Scoring(kind.predict(scores)[None], y, np.ones((1, 300)))
    for grade, cut in enumerate(at_cuts(scoring, kind, tuple("abcd"), np.arange(300))):
        slope = sm.Logit(y > grade, sm.add_constant(scores[grade])).fit(disp=0).params[1]
        found = [cut.metrics[name].estimate for name in ("auc", "calibration_slope")]
        assert_allclose(found, [roc_auc_score(y > grade, signal), slope], rtol=1e-6)


def test_standardised_coefficients_are_those_of_a_fit_to_z_scores():
    table = patients("continuous")[0].drop("pain")
    result = workup.fit(table, outcome="y", penalty=0, validation="none")
    z = (
        table.with_columns(pl.col("smoker") == "yes")
        .cast(float)
        .select((pl.all() - pl.all().mean()) / pl.all().std())
    )
    expected = sm.OLS(z["y"].to_numpy(), z.drop("y").to_numpy()).fit().params
    assert_allclose([term.standardised for term in result.details.equation[1:]], expected, rtol=1e-8)
    age = result.details.effects[[one.variable for one in result.details.effects].index("age")]
    assert_allclose(np.diff(age.predictions[0]) / np.diff(age.values), result.coefficients[1].coefficient)


@pytest.mark.parametrize(
    ("kind", "flags"),
    [
        *((kind, {}) for kind in KINDS),
        ("binary", {"prevalence": 0.05}),
        ("binary", {"model": "lda", "prevalence": 0.05}),
    ],
)
def test_the_printed_equation_gives_the_models_prediction(kind, flags):
    table, own = patients(kind)
    result = workup.fit(table, **own, **{"model": "regression"} | flags, validation="none")
    printed = re.search(r'class="formula">(.*?)</div>', result.report(), re.DOTALL)[1]
    shared, scores = {}, []
    for line in unescape(re.sub("<.*?>", "", printed)).strip().splitlines()[:-1]:
        name, formula = line.replace("−", "-").replace("×", "*").split(" = ", 1)
        formula = re.sub(r"\[(\w+) = (\w+)\]", r"(\1 == '\2')", formula)
        shared[name] = eval(formula, PATIENT | shared)
        scores.append(shared[name])
    by_hand = {
        "binary": lambda: softmax(scores)[1:] if scores[1:] else expit(scores),
        "ordinal": lambda: -np.diff([1, *expit(scores[1:]), 0]),
        "categorical": lambda: softmax([0, *scores]),
        "continuous": lambda: scores,
    }[kind]()
    assert_allclose(by_hand, result.model.predict(PATIENT).row(0)[: len(by_hand)], rtol=1e-4)


def test_the_nomograms_points_give_the_models_risk():
    table, flags = patients()
    model = workup.fit(table, **flags, model="spline", validation="none").model
    drawn, total = nomogram(model), 0
    for ruler in drawn.rulers:
        value, levels = PATIENT[ruler.variable.name], ruler.variable.levels
        total += np.interp(levels.index(value) if levels else value, ruler.values, ruler.points)
    assert max(ruler.points.max() for ruler in drawn.rulers) == pytest.approx(100)
    assert expit(drawn.origins[0] + drawn.per_point * total) == pytest.approx(
        model.predict(PATIENT)["risk"][0], 1e-3
    )


def test_points_by_sullivans_steps():
    age, male = np.repeat([35.0, 45, 55, 65], 10), np.tile([0.0, 1], 20)
    card = points_card(np.stack([age, male]), -4, [np.array([0.062]), np.array([1.332])], [False, True])
    # Five years are worth a point, 0.31 in log odds; a man gets round(1.332 / 0.31).
    assert [item.points for item in card.items] == [[0, 2, 4, 6], [0, 4]] and card.per_point == pytest.approx(
        0.31
    )
    totals = card.totals(np.array([[65, 35, np.nan], [1, 0, 0]]))
    assert totals.tolist() == [10, 0, 3]
    assert_allclose(card.risk(totals[:2]), expit([-4 + 0.062 * 65 + 1.332, -4 + 0.062 * 35]), atol=0.01)


def test_instability_by_its_definition():
    rng = np.random.default_rng(2)
    original = rng.uniform(0.3, 0.7, (1, 1, 200))
    refits = original + rng.normal(0, 0.05, (300, 1, 200))
    found = instability("bootstrap", original, refits, KINDS["binary"], 0.4)
    assert found.mean_change == pytest.approx(0.05 * np.sqrt(2 / np.pi), 0.02)
    assert found.changed_call == np.mean((refits >= 0.4) != (original >= 0.4))
    assert_allclose(np.subtract(found.high, found.low), 2 * 1.96 * 0.05, rtol=0.06)


def test_the_bootstrap_moves_a_prediction_by_its_standard_error():
    table = patients("continuous")[0].select("age", "marker", "y")
    result = workup.fit(table, outcome="y", penalty=0, thorough=True, validation="bootstrap", resamples=20)
    fit = sm.OLS(table["y"].to_numpy(), sm.add_constant(table.drop("y").to_numpy())).fit(cov_type="HC0")
    expected = fit.get_prediction().se_mean.mean() * np.sqrt(2 / np.pi)
    assert result.details.instability.mean_change == pytest.approx(expected, 0.1)
    losses = [size.metrics["rmse"].estimate for size in result.analysis.results.thorough.learning_curve]
    assert losses[0] > 1.02 * losses[-1]


def test_the_points_score_and_learning_curve_find_nothing_in_noise():
    """Were the card or the smaller fits to see the held-out patients, 30 columns would seem to predict."""
    table = noise(3, 160, 30)
    thorough = workup.fit(
        table, outcome="y", penalty=5, thorough=True, folds=4, resamples=8
    ).analysis.results.thorough
    assert roc_auc_score(table["y"], thorough.points.card.totals(table.drop("y").to_numpy().T)) > 0.65
    aucs = [thorough.points.metrics["auc"], *(size.metrics["auc"] for size in thorough.learning_curve)]
    assert all(auc.low < 0.5 for auc in aucs)


def test_the_first_table_against_polars_and_from_a_sample_when_huge(fitted):
    table = patients(gaps=0.1)[0].filter(y=1)
    _, _, marker, pain, _ = (column["by_outcome"]["1"] for column in fitted("binary").details.characteristics)
    assert (marker["median"], marker["missing"]) == (table["marker"].median(), table["marker"].null_count())
    assert pain["levels"] == dict(table["pain"].drop_nulls().value_counts().rows())
    huge = workup.fit(noise(0, 100_001, 2), outcome="y", penalty=1, validation="none").report()
    assert re.search(r"From an even sample of [45]\d,\d+ of the 100,001 rows", huge) and len(huge) < 100_000
