"""Keep this version's model, study and rule files: `python -m tests.releases.make`, once for each release.

A release's folder is never written again. Every later version must open its files and give the same answers.
"""

import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
import polars as pl

import workup
from tests.cohorts import noise, patients
from workup.study.file import study_toml

RULES = 'fact old: age > 62\nrule R1: if old and marker > 0 then y (70%)\nrule R2: if pain = "none" then not y (40%)\n'


def answers(model, new):
    return {
        "predictions": model.predict(new).to_dict(as_series=False),
        "reasons": model.explain(new).to_dict(as_series=False),
        "next tests": [[asdict(test) for test in model.next_tests(one)[:3]] for one in new],
    }


def cases(rules):
    """Between them, every fitted form and every kind of outcome."""
    for name, kind, flags in (
        ("auto", "binary", {"rules": rules, "rule_out": 0.2, "treat": 0.6}),
        ("regression", "binary", {"prevalence": 0.1}),
        ("spline", "ordinal", {}),
        ("lda", "categorical", {}),
        ("svm", "binary", {}),
        ("network", "categorical", {}),
        ("trees", "continuous", {}),
        ("kbann", "binary", {"rules": rules}),
        ("rules", "ordinal", {"rules": rules}),
    ):
        table, needed = patients(kind, gaps=0.2)
        yield name, workup.fit(table, **needed, model=name, resamples=3, folds=3, **flags).model, table
    table, needed = patients("continuous", gaps=0.2)
    old = workup.fit(table, **needed, model="regression", validation="none").model
    new = patients("continuous", seed=1)[0].with_columns(y=2 * pl.col("y") + pl.col("age") / 5)
    yield "updated", workup.update(old, new).model, table
    table, rng = noise(0, 300, 90), np.random.default_rng(0)
    table = table.with_columns(
        pl.when(pl.Series(rng.random(300) < 0.5)).then(name) for name in table.columns[:-1]
    )
    table = table.with_columns(
        clinic=pl.Series([f"K{index % 32}" if index < 180 else None for index in range(300)])
    )
    yield "wide", workup.fit(table, outcome="y", model="lda", validation="none").model, table


def keep_study(folder):
    """The complete study file that `fit` writes, beside its data and rules. Gives the rules' path."""
    folder.mkdir()
    data, rules = folder / "patients.csv", folder / "given.rules"
    patients(gaps=0.2)[0].write_csv(data)
    rules.write_text(RULES, encoding="utf-8", newline="\n")
    tests = {
        "history": {"columns": ["age", "pain", "smoker"], "cost": 0, "pinned": True},
        "marker": {"cost": 12.5},
    }
    variables = {"marker": {"label": "Marker", "unit": "U/L", "missing": [99]}}
    flags = {"model": "regression", "resamples": 10, "treat": 0.6, "tests": tests, "variables": variables}
    study = workup.fit(data, outcome="y", rules=rules, **flags).study
    (folder / "study.toml").write_text(study_toml(study, folder), encoding="utf-8", newline="\n")
    return rules


if __name__ == "__main__":
    folder = Path(__file__).parent / workup.__version__
    folder.mkdir()
    rules = keep_study(folder / "study")
    for name, model, table in cases(rules):
        new = table.drop("y").head(3).to_dicts()
        new[2] = dict(list(new[2].items())[:1])
        model.save(folder / f"{name}.workup")
        kept = {"patients": new, "answers": answers(model, new)}
        (folder / f"{name}.json").write_text(json.dumps(kept) + "\n", encoding="utf-8", newline="\n")
