"""Grades of heart disease by Fisher, a network and an SVM, with fewer tests, on reprocessed.hungarian.data."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from matplotlib.figure import Figure
from side_by_side import Figures, run
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score
from sklearn.svm import SVC

import workup

TESTS = [
    "age",
    "sex",
    "cp",
    "trestbps",
    "chol",
    "fbs",
    "restecg",
    "thalach",
    "exang",
    "oldpeak",
    "slope",
    "ca",
    "thal",
]
GRADES = {"outcome": "num", "levels": range(5)}
# The study computes with its codes for "not known" as if they were measurements.
AS_THEY_ARE = {
    "variables": {name: {"type": "number"} for name in TESTS},
    "keep": TESTS,
    "overrule": "missing-code,impossible-value",
}
NETWORK = {"name": "network", "units": "13,10", "activation": "tanh", "trainer": "conjugate_gradients"}
# Rows once sorted by grade. Five are on both sides.
TRAIN, TEST = np.r_[0:125, 157:209, 214:233, 237:248], np.r_[125:157, 186:191, 209:214, 233:237]


def as_the_study_did(table: pl.DataFrame, runs: int) -> tuple[Figures, dict[str, Any]]:
    tests = pl.col(TESTS)
    table = table.with_columns(pl.col("chol").replace(-9, 250), pl.col("fbs").replace(-9, 0))
    scaled = table.with_columns(
        (tests - tests.head(250).min()) / (tests.head(250).max() - tests.head(250).min())
    )
    known, new = scaled[:250], scaled[250:]
    train, test, plainly = known[:200], known[200:], AS_THEY_ARE | {"validation": "none"}

    fisher = workup.fit(train, **GRADES, **plainly, model={"name": "lda", "shrinkage": 0}).model
    own = {"Fisher, accuracy": np.mean(grades(fisher, test) == test["num"].to_numpy())}
    alone, right = NETWORK | {"networks": 1, "penalty": 0, "early_stopping": False, "scaling": "none"}, []
    for seed in range(runs):
        network = workup.fit(train, outcome="num", kind="continuous", **plainly, model=alone, seed=seed).model
        right.append(
            np.trunc(network.predict(test)["estimate"].to_numpy()).clip(0, 4) == test["num"].to_numpy()
        )
    own[f"Network, mean of {runs} runs, accuracy"] = np.mean(right)

    ordered, svm = known.sort("num", maintain_order=True), SVC(C=1, gamma=2)
    x, y = ordered[TESTS].to_numpy(), ordered["num"].to_numpy()
    own["SVM, accuracy"] = svm.fit(x[TRAIN], y[TRAIN]).score(x[TEST], y[TEST])
    own["SVM, by repeated cross-validation, accuracy"] = cross_val_score(
        svm, x, y, cv=RepeatedStratifiedKFold(n_splits=5, random_state=0)
    ).mean()
    own["Calling everyone healthy, accuracy"] = np.mean(y == 0)

    pca = workup.panel(known, **GRADES, **AS_THEY_ARE, folds=2, resamples=2).panels.pca
    print("Eigenvalues:", np.round(pca.eigenvalues, 2), "\nKey tests by PCA:", ", ".join(pca.key_tests))
    own["Components kept"] = len(pca.loadings[0])
    own["Their share of the variance"] = pca.cumulative_share[len(pca.loadings[0]) - 1]
    return own, {
        f"SVM, {name}": svm.fit(ordered[list(kept)].to_numpy()[TRAIN], y[TRAIN]).predict(
            new[list(kept)].to_numpy()
        )
        for name, kept in (("all tests", TESTS), ("key tests", pca.key_tests))
    }


def grades(model: workup.Model, patients: pl.DataFrame) -> Any:
    """The most probable of each patient; -1 for one who is refused."""
    chances = model.predict(patients).select("^p_.*$").to_numpy()
    return np.where(np.isnan(chances[:, 0]), -1, chances.argmax(1))


def recipe(
    data: Path, out: Path, runs: int = 20, **validation: Any
) -> tuple[Figures, dict[str, workup.Result]]:
    table = pl.DataFrame(np.loadtxt(data), [*TESTS, "num"], orient="row")
    known, new = table[:250], table[250:]
    workup.check(known, **GRADES).save(out / "data")
    own, calls = as_the_study_did(table, runs)
    own["Share with disease at 58 or over"] = (known.filter(pl.col("age") >= 58)["num"] > 0).mean()

    study = GRADES | {"impute": "draw", "folds": 5, "resamples": 10} | validation
    panel = workup.panel(known, **study, new=new)
    validated = {
        "Fisher": workup.fit(known, **study, model="lda"),
        "Network": workup.fit(known, **study, model=NETWORK | {"networks": 2, "epochs": 50}),
        "SVM": workup.fit(known, **study, model={"name": "svm", "C": 1, "gamma": 2, "scaling": "minmax"}),
        "Regression on fewer tests": panel,
    }
    for folder, result in zip(("fisher", "network", "svm", "panel"), validated.values(), strict=True):
        result.save(out / folder)
    print("Key tests by the validated search:", ", ".join(panel.panels.recommended.tests))

    calls |= {
        "Workup, all tests": grades(panel.full_model, new),
        "Workup, key tests": grades(panel.model, new),
    }
    truth, rows = new["num"].to_numpy(), Figure((8, 7), layout="constrained").subplots(4, sharex=True)
    print(f"\nThe {len(new)} patients to diagnose, of whom {np.sum(truth > 0)} have disease:")
    for axes, (name, called) in zip(rows, calls.items(), strict=True):
        print(
            f"  {name}: {np.sum(called == truth)} grades right, and {np.sum((called > 0) & (truth > 0))} cases found"
        )
        axes.plot(np.arange(1, len(new) + 1), truth, "o", color="grey", fillstyle="none", label="Known")
        axes.plot(np.arange(1, len(new) + 1), called, ".", color="#0072b2", label="Called")
        axes.set(title=name, ylabel="Grade", yticks=range(5))
    axes.set_xlabel("Patient")
    axes.figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=2)
    axes.figure.savefig(out / "diagnoses.svg")
    own["Patients to diagnose who have disease"] = np.sum(truth > 0)
    own["Diagnoses that the key tests change"] = np.sum(calls["SVM, all tests"] != calls["SVM, key tests"])
    return own, validated


if __name__ == "__main__":
    run(recipe, __doc__)
