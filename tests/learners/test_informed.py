"""Rules as a prior, as a network, and read back out of it."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx

import workup
from tests.cohorts import KINDS, codes, noise, patients
from workup.learners.informed.layered import Anchored
from workup.learners.informed.wiring import Wiring
from workup.learners.network.objective import Objective
from workup.rules.engine import infer
from workup.rules.parse import parse_rules

GOOD = """
fact raised: marker >= 0.5
rule A: if raised then ill (80%)
rule B: if marker >= -0.5 then ill (60%)
rule C: if pain = "typical" and age >= 50 then ill (40%)
rule D: if ill then {0} (85%)
rule E: if age >= 65 then {0} (35%)
"""
QUICK = {"outcome": "y", "folds": 3, "resamples": 3, "jobs": 1}


@pytest.fixture
def rules(tmp_path):
    def write(text):
        path = tmp_path / f"{abs(hash(text))}.rules"
        path.write_text(text, encoding="utf-8")
        return path

    return write


def random_rules(rng):
    atoms = [
        *(f"s{index}" for index in range(4)),
        'colour = "red"',
        'colour != "blue"',
        "n >= 2",
        "n < 3",
        "n = 1",
        "u > n - 1",
    ]

    def condition(depth):
        if not depth or rng.random() < 0.3:
            return "not " * (rng.random() < 0.3) + rng.choice(atoms)
        parts = [f"({condition(depth - 1)})" for _ in range(rng.choice([2, 3, 9]) if depth == 1 else 2)]
        joined = [
            " and ".join(parts),
            " or ".join(parts),
            f"at least {rng.integers(1, len(parts) + 1)} of ({', '.join(parts)})",
        ]
        return "not " * (rng.random() < 0.2) + f"({rng.choice(joined)})"

    lines = []
    for name in ("f0", "f1", "f2", "y"):
        for number in range(rng.choice([1, 2, 12])):
            lines.append(
                f"rule {name}_{number}: if {condition(rng.integers(3))} then {'not ' * (number % 7 == 1)}{name}"
            )
        atoms += [name] * 3
    return "\n".join(lines)


@given(st.integers(0, 10**6))
def test_the_untrained_network_agrees_with_the_rule_engine(tmp_path_factory, seed):
    rng, path = np.random.default_rng(seed), tmp_path_factory.mktemp("rules") / "random.rules"
    path.write_text(random_rules(rng), encoding="utf-8")
    table = pl.DataFrame({f"s{index}": rng.random(200) < 0.3 for index in range(4)}).with_columns(
        colour=rng.choice(["red", "green", "blue"], 200),
        n=rng.integers(5, size=200),
        u=rng.normal(size=200),
        y=rng.random(200) < 0.5,
    )
    settings = {"name": "kbann", "epochs": 0, "softness": 0}
    model = workup.fit(table, outcome="y", positive=True, rules=path, model=settings, validation="none").model
    network, values = model.fitted.predictor, model.reader.read(table).values
    wiring, inference = Wiring(network.knowledge, model.kind), infer(network.knowledge.bound, values)
    units = network.values(model.encoding.encode(values)[None])[0]
    assert_array_equal([units[wiring.place[fact]] > 0.5 for fact in wiring.facts], inference.facts > 0)
    assert_array_equal(np.round(units[-1] / (2 * np.arctanh(0.95))), inference.certainty[0])


@pytest.mark.parametrize("kind", KINDS)
def test_backpropagation_through_skipping_links(kind):
    rng, kind = np.random.default_rng(0), KINDS[kind]
    layer = np.array([0, 0, 1, 2, 2] + [3] * kind.n_slopes)
    links = np.hstack([np.ones((len(layer), 4)), layer[:5] < layer[:, None]])
    network = Anchored(*rng.normal(size=(2, 1, 1, *links.shape)) * links, (2, 3, 5), kind)
    point = np.append(rng.normal(size=links.size), -np.arange(kind.n_scores))[None, None]
    y = rng.integers(max(kind.n_levels, 2), size=(1, 1, 20)) * 1.0
    objective = Objective(
        network, rng.normal(size=(1, 4, 20)), y, rng.random((1, 1, 20)), np.full(point.shape, 0.1)
    )
    expected = [
        (objective.value(point + h) - objective.value(point - h))[0, 0] / 2e-6
        for h in 1e-6 * np.eye(point.size)
    ]
    assert_allclose(objective.gradient(point)[0, 0], expected, atol=1e-6)


@pytest.mark.parametrize("name", ["auto", "regression", "spline", "kbann", "rules"])
@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_is_validated_saved_and_served(kind, name, rules, tmp_path):
    table, path = patients(kind, gaps=0.1)[0], rules(GOOD.format("y = 1" if kind == "categorical" else "y"))
    result = workup.fit(table, kind=kind, model=name, rules=path, **QUICK)
    loss = result.metrics[result.model.kind.loss_name]
    assert loss.estimate < 0.93 * loss.baseline
    compared = {one["name"] for one in result.to_dict()["comparison"]}
    assert name in ("kbann", "rules") or {"rules alone", "data alone"} < compared
    result.save(tmp_path)
    path.unlink()
    model = workup.load(tmp_path / "model.workup")
    assert model.predict(table).equals(result.model.predict(table)) and "rule A" in model.rules
    assert name != "kbann" or parse_rules(workup.extract_rules(model).text).rules


def test_data_alone_is_the_blend_without_rules(rules):
    table = patients()[0]
    compared = {
        one["name"]: one
        for one in workup.fit(table, rules=rules(GOOD.format("y")), **QUICK).to_dict()["comparison"]
    }
    assert compared["data alone"]["metrics"]["log_loss"]["estimate"] == approx(
        workup.fit(table, **QUICK).metrics["log_loss"].estimate
    )


def test_good_rules_stand_in_for_patients_and_wrong_ones_are_overruled(rules):
    new = patients(rows=2000, seed=99)[0].with_columns(noise(99, 2000, 6).drop("y"))

    def loss(path):
        samples = (
            patients(rows=30, seed=seed)[0].with_columns(noise(seed, 30, 6).drop("y")) for seed in range(20)
        )
        flags = {"outcome": "y", "positive": 1, "model": "regression", "rules": path, "validation": "none"}
        return np.mean(
            [
                workup.validate(workup.fit(table, **flags).model, new).metrics["log_loss"].estimate
                for table in samples
            ]
        )

    without = loss(None)
    assert (
        loss(rules(GOOD.format("y"))) < 0.93 * without and loss(rules(GOOD.format("not y"))) < 1.03 * without
    )


def test_rules_that_the_data_contradict_stop_a_fit_whose_event_was_assumed(rules):
    flags = {
        "outcome": "y",
        "rules": rules(GOOD.format("not y")),
        "model": "regression",
        "validation": "none",
    }
    with pytest.raises(workup.WorkupError, match=r"coded in reverse.*--positive 0"):
        workup.fit(patients()[0], **flags)
    assert "rules-contradicted" in codes(workup.fit(patients()[0], positive=1, **flags))
    assert "rules-contradicted" not in codes(workup.fit(patients()[0], positive=0, **flags))


def test_the_reversed_heart_file_is_caught(shared, rules):
    path = rules(
        "rule A: if exang then target (60%)\nrule B: if oldpeak >= 1 then target (60%)\nrule C: if ca >= 1 then target"
    )
    with pytest.raises(workup.WorkupError, match="rules-contradicted"):
        workup.fit(shared / "data/studies/heart_kaggle.csv", outcome="target", rules=path)


def test_inputs_can_be_limited_by_their_distance_to_the_diagnosis(rules):
    flags = {"outcome": "y", "rules": rules(GOOD.format("y")), "model": "regression", "validation": "none"}
    assert workup.fit(patients()[0], within=1, **flags).to_dict()["predictors"] == ("age",)
    assert workup.fit(patients()[0], within=2, **flags).to_dict()["predictors"] == ("age", "marker", "pain")


def test_extraction_moves_a_threshold_drops_a_rule_and_guards_its_patients(rules):
    def cohort(seed):
        table = noise(seed, 3000, 3)
        risk = np.where(table["column_0"] > 0.6, 0.85, 0.15) - 0.04 * (table["column_1"] > 0).to_numpy()
        return table.with_columns(y=np.random.default_rng(seed + 1).random(3000) < risk)

    path = rules("rule A: if column_0 > 0 then y (50%)\nrule B: if column_1 > 0 then y (50%)")
    flags = {"outcome": "y", "model": "kbann", "validation": "none"}
    extraction = workup.extract_rules(workup.fit(cohort(0), rules=path, **flags).model)
    (kept,) = parse_rules(extraction.text).rules
    assert kept.condition.right.value == approx(0.6, abs=0.12) and kept.confidence > 0.8
    assert "B: dropped" in extraction.changes and extraction.agreement > max(
        0.93, extraction.agreement_before
    )
    with pytest.raises(workup.WorkupError, match="These are the patients that the rules"):
        workup.fit(cohort(0).reverse().drop("column_2"), rules=rules(extraction.text), **flags)
    with pytest.raises(workup.WorkupError, match="of these are patients that the rules"):
        workup.fit(pl.concat([cohort(0)[500:], cohort(5)]), rules=rules(extraction.text), **flags)
    elsewhere = workup.fit(cohort(5), rules=rules(extraction.text), **flags).model
    with pytest.raises(workup.WorkupError, match="that the model's rules were learned from"):
        workup.validate(elsewhere, cohort(0)[1:])


def test_extracted_rules_know_patients_who_have_only_signs(rules):
    def cohort(seed):
        signs = np.random.default_rng(seed).choice(["absent", "mild", "marked"], (16, 300))
        return pl.DataFrame({f"sign {index}": row for index, row in enumerate(signs)}).with_columns(
            y=(signs[0] == "marked") ^ (np.arange(300) % 5 == 0)
        )

    flags = {"outcome": "y", "model": "kbann", "validation": "none"}
    model = workup.fit(cohort(0), rules=rules('rule A: if `sign 0` = "marked" then y'), **flags).model
    flags["rules"] = rules(workup.extract_rules(model).text)
    with pytest.raises(workup.WorkupError, match="of these are patients"):
        workup.fit(cohort(0)[10:], **flags)
    assert workup.fit(cohort(1), **flags).model.rules


@pytest.mark.parametrize("name", ["kbann", "rules"])
def test_a_model_made_of_rules_asks_for_them(name):
    with pytest.raises(workup.WorkupError, match="--rules"):
        workup.fit(patients()[0], outcome="y", model=name)
