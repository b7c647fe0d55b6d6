"""Panels, and the next test."""

import json

import numpy as np
import polars as pl
import pytest
from pytest import approx

import workup
from tests.cohorts import KINDS, noise, patients
from workup.examples import write_example

QUICK = {"outcome": "y", "folds": 5, "resamples": 5, "jobs": 1}
TESTS = {
    "history": {"columns": ["age", "smoker"], "cost": 1, "pinned": True},
    "pain": {"cost": 2, "shares": ["visit"]},
    "marker": {"cost": 50, "shares": ["visit"]},
}
PRICED = {"tests": TESTS, "shared_costs": {"visit": 5}}


def model_of(kind="binary", rows=2000, **flags):
    return workup.fit(
        patients(kind, rows)[0], outcome="y", kind=kind, model="regression", validation="none", **flags
    ).model


@pytest.mark.parametrize("kind", KINDS)
def test_a_panel_keeps_what_matters_and_drops_the_noise(kind, tmp_path):
    table = patients(kind, 500, gaps=0.05)[0].with_columns(noise(9, 500, 3).drop("y"))
    table.write_csv(tmp_path / "data.csv")
    result = workup.panel(tmp_path / "data.csv", kind=kind, **QUICK)
    best = result.panels.recommended
    assert "marker" in best.tests and not any(name.startswith("column") for name in best.tests)
    assert best.chosen["marker"] == 1 and [point.cost for point in result.panels.stepwise] == [*range(1, 8)]
    result.save(tmp_path / "out")
    saved, again = workup.load(tmp_path / "out/model.workup"), workup.fit(tmp_path / "out/study.toml")
    assert {variable.name for variable in saved.variables} == set(best.tests)
    assert again.model.predict(table).equals(saved.predict(table)) and not again.metrics


def test_choosing_among_noise_predicts_nothing():
    aucs = [workup.panel(noise(seed, 60, 30), **QUICK).metrics["auc"].estimate for seed in range(10)]
    assert np.mean(aucs) == approx(0.5, abs=0.07)


def test_prices_pins_and_a_shared_cost_paid_once():
    result = workup.panel(patients(rows=800)[0], **QUICK, **PRICED, new=patients(seed=1)[0], margin=0.5)
    assert [(point.cost, point.tests) for point in result.panels.stepwise] == [
        (1, ("history",)),
        (8, ("history", "pain")),
        (58, ("history", "pain", "marker")),
    ]
    full, reduced = (
        model.predict(patients(seed=1)[0])["risk"] >= 0.5 for model in (result.full_model, result.model)
    )
    assert [one.patient - 1 for one in result.disagreements] == (full != reduced).arg_true().to_list() != []


def test_principal_components_are_rs(shared):
    entry = json.loads((shared / "reference/r.json").read_text(encoding="utf-8"))["pca"]
    table = pl.read_csv(shared / entry["file"], has_header=False, null_values="?").drop_nulls()
    table = table.rename({table.columns[-1]: "y"})
    pca = workup.panel(table, positive="1,2,3,4", **QUICK).panels.pca
    assert pca.eigenvalues == approx(entry["eigenvalues"], abs=entry["tolerance"])


def test_the_stepwise_strategy_halves_the_cost_on_the_heart_example(tmp_path):
    panels = workup.panel(write_example("heart", tmp_path), rules="", jobs=1).panels
    full = panels.stepwise[-1]
    assert full.cost == 323.97 and panels.strategy.cost < full.cost / 2
    assert panels.strategy.metrics["accuracy"].estimate > full.metrics["accuracy"].estimate - 0.015


@pytest.mark.parametrize("kind", KINDS)
def test_the_next_test_is_the_most_telling_and_its_range_holds(kind):
    model, new = model_of(kind), patients(kind, 150, seed=1)[0]
    inside = []
    for patient in new.to_dicts():
        known = {name: patient[name] for name in ("age", "smoker")}
        best, other = model.next_tests(known)
        assert (best.name, best.columns, best.cost, other.name) == ("marker", ("marker",), None, "pain")
        before, after = (
            np.array(
                model.predict(one).row(0)[: max(model.kind.n_levels, 1) if model.kind.n_levels > 2 else 1]
            )
            for one in (known, known | {"marker": patient["marker"]})
        )
        inside.append(best.low <= after[before.argmax()] <= best.high)
    assert 0.9 <= np.mean(inside) < 1


def test_a_tests_benefit_is_its_mutual_information():
    model, patient = model_of(), {"age": 60, "marker": 0.2, "smoker": "no"}
    (test,) = model.next_tests(patient)
    after = model.predict([patient | {"pain": level} for level in ("none", "some", "typical")])[
        "risk"
    ].to_numpy()
    x = model.encoding.encode(model.reader.read(patient).values)[None]
    averaged = model.fitted.averaged(x, model.encoding.layout, model.kind, 256)
    shares = np.append(1 - averaged.mean_x[0, 2:4, 0].sum(), averaged.mean_x[0, 2:4, 0])

    def entropy(risk):
        return -risk * np.log(risk) - (1 - risk) * np.log(1 - risk)

    assert test.benefit == approx(entropy(shares @ after) - shares @ entropy(after), rel=1e-3)


def test_price_availability_and_thresholds_decide():
    model, unsure, sure = (
        model_of(**PRICED, treat=0.5),
        {"age": 60, "smoker": "no"},
        {"age": 95, "smoker": "no"},
    )
    assert [(test.name, test.cost) for test in model.next_tests(unsure)] == [("pain", 7), ("marker", 55)]
    assert [(test.name, test.cost) for test in model.next_tests(unsure | {"pain": "some"})] == [
        ("marker", 50)
    ]
    assert [test.name for test in model.next_tests(unsure, unavailable="pain")] == ["marker"]
    assert model.next_tests(sure) == [] and len(model_of(**PRICED).next_tests(sure)) == 2
    likely = {"age": 69, "smoker": "no"}
    assert model.next_tests(likely) and not model.next_tests(likely, unavailable="marker")
    with pytest.raises(workup.WorkupError, match="no test 'markr'"):
        model.next_tests(unsure, unavailable="markr")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"tests": {"marker": {"cost": 5}}}, "Some tests have a cost, but not"),
        ({"tests": {"a": {"columns": "age"}, "b": {"columns": "age"}}}, "in two tests"),
        ({"tests": {"blood": {"columns": "markr"}}}, "no predictor 'markr'"),
        ({"tests": TESTS}, "not under \\[shared_costs\\]"),
        ({"rule_out": 0.8, "treat": 0.2}, "Swap them"),
        ({"treat": 20}, "not a risk"),
    ],
)
def test_faulty_tests_and_thresholds_are_named(flags, message):
    with pytest.raises(workup.WorkupError, match=message):
        model_of(rows=100, **flags)


def test_a_strange_combination_of_ordinary_values_is_noticed():
    warnings = model_of().predict([{"age": 85, "marker": -3}, {"age": 85, "marker": 3}])["warning"]
    assert "unlike" in warnings[0] and warnings[1] is None


def test_many_tests_are_searched_several_at_a_time_and_followed_in_a_sample(monkeypatch):
    table = noise(0, 400, 24)
    table = table.with_columns(y=table["column_20"] - table["column_3"] + table["y"] > 0.5)
    monkeypatch.setattr(
        "workup.evidence.panels.strategy.sample_rows", lambda count, _: np.arange(0, count, 4)
    )
    result = workup.panel(table, outcome="y", treat=0.5, folds=4, resamples=4)
    panels = result.panels
    assert set(panels.recommended.tests) == {"column_20", "column_3"}
    assert len(panels.stepwise[-1].tests) == 24
    assert any("sample of 100" in finding.message for finding in result.findings)
    assert 1 <= panels.strategy.cost < 4
    assert panels.strategy.metrics["accuracy"].estimate > 0.8


def test_a_long_history_does_not_hurry_the_search_among_the_priced_tests():
    table = noise(0, 500, 34)
    table = table.with_columns(column_31=pl.col("column_30") + pl.col("column_31") / 5)
    table = table.with_columns(y=2 * table["column_30"] + table["column_32"] + table["y"] > 0.5)
    tests = {
        name: {"cost": 10 * (index >= 30), "pinned": index < 30}
        for index, name in enumerate(table.columns[:-1])
    }
    recommended = workup.panel(table, outcome="y", tests=tests, folds=4, resamples=4).panels.recommended
    assert recommended.cost == 20 and "column_32" in recommended.tests
    assert recommended.chosen["column_33"] == 0
