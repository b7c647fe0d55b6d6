"""Every learner, kind, validation, use of rules and presence of missing values, in pairs, through `save`."""

import json
from itertools import combinations, product

import polars as pl
import pytest

import workup
from tests.cohorts import KINDS, patients
from workup.learners.catalogue import LEARNERS

MODELS = {name: name for name in LEARNERS} | {
    "unpenalised": {"name": "regression", "penalty": 0},
    "listed": {"name": "regression", "penalty": [0.1, 1]},
}
VALIDATIONS = {
    "cv": {"folds": 2, "resamples": 2},
    "bootstrap": {"resamples": 3},
    "holdout": {},
    "centres": {"centre": "site"},
    "none": {},
}


def is_possible(model, kind, validation, rules, gaps):
    return (rules or model not in ("kbann", "rules")) and (model, kind) != ("lda", "continuous")


def covered_by(case):
    """Each pair of its choices; and learner, validation and rules together, which decide what a resample predicts."""
    model, _, validation, rules, _ = case
    return {*combinations(enumerate(case), 2), (model, validation, rules)}


def covering_cases():
    """Chosen greedily, each covering the most that is still uncovered."""
    every = product(MODELS, KINDS, VALIDATIONS, (False, True), (0.0, 0.15))
    covers = {case: covered_by(case) for case in every if is_possible(*case)}
    wanted = set().union(*covers.values())
    while wanted:
        best = max(covers, key=lambda case: len(covers[case] & wanted))
        wanted -= covers[best]
        yield best


@pytest.mark.parametrize(("model", "kind", "validation", "rules", "gaps"), list(covering_cases()))
def test_a_study_is_fitted_reported_and_saved(model, kind, validation, rules, gaps, tmp_path):
    table, flags = patients(kind, rows=80, gaps=gaps)
    if validation == "centres":
        table = table.with_columns(site=pl.Series(["north", "south"] * 40))
    if rules:
        flags["rules"] = tmp_path / "y.rules"
        conclusion = "y = 1" if kind == "categorical" else "y"
        flags["rules"].write_text(f"rule R1: if marker > 0 then {conclusion} (70%)\n")
    result = workup.fit(
        table, **flags, **VALIDATIONS[validation], model=MODELS[model], validation=validation, jobs=1
    )
    result.save(tmp_path / "out")
    saved = json.loads((tmp_path / "out/results.json").read_text(encoding="utf-8"))
    assert "80 patients" in result.summary()
    assert workup.load(tmp_path / "out/model.workup").predict(table).equals(result.model.predict(table))
    assert bool(saved["metrics"]) == (validation != "none")
    if saved["metrics"]:
        loss = saved["metrics"][result.model.kind.loss_name]
        assert loss["low"] <= loss["estimate"] <= loss["high"]
        levels = KINDS[kind].n_levels
        assert len(saved["confusion"] or ()) == (levels if levels > 2 else 0)
