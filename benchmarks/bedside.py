"""Fewer tests and the next test: how well, and how fast. On the heart and diabetes examples, without their rules."""

import os

os.environ.update(dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS"], "1"))

import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import RepeatedStratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import workup
from benchmarks.regression_speed import example_table
from benchmarks.timing import medians, print_header, print_row, seconds
from workup.examples import write_example

HISTORY = ["age", "sex", "cp", "trestbps"]


def subsets(heart: pd.DataFrame, pima: pd.DataFrame) -> None:
    cases = {
        "History alone": (heart, HISTORY),
        "History and treadmill": (heart, [*HISTORY, "exang", "oldpeak", "slope"]),
        "All but fluoroscopy and thallium": (heart, list(heart.columns.drop(["ca", "thal", "thalach", "y"]))),
        "Pima without pressure and skinfold": (
            pima,
            list(pima.columns.drop(["diastolic_bp", "skinfold", "y"])),
        ),
    }
    print_header("Log loss, 5-fold x 3", "Model", "One model", "Refitted", "Ratio")
    for name, (table, columns) in cases.items():
        for model in ("regression", "auto"):
            losses = []
            for train, test in RepeatedStratifiedKFold(n_splits=5, n_repeats=3, random_state=0).split(
                table, table["y"]
            ):
                fits = (
                    workup.fit(table.iloc[train][[*kept, "y"]], outcome="y", model=model, validation="none")
                    for kept in (table.columns.drop("y"), columns)
                )
                risks = (
                    one.model.numbers(one.model.reader.read(table.iloc[test][columns]).values)[0]
                    for one in fits
                )
                losses.append([log_loss(table["y"].iloc[test], risk) for risk in risks])
            whole, refitted = np.mean(losses, 0)
            print_row(name, model, f"{whole:.4f}", f"{refitted:.4f}", f"{whole / refitted:.3f}")


def strategy(study: Path) -> None:
    print_header(
        "Stepwise testing, 10-fold x 5",
        "Model",
        "Mean cost",
        "Share of full price",
        "Accuracy",
        "With all tests",
    )
    for rule_out, treat in ((None, 0.5), (0.2, 0.7)):
        for model in ("regression", "auto")[: 1 + (rule_out is None)]:
            flags = {"rules": "", "model": model, "resamples": 50, "rule_out": rule_out, "treat": treat}
            panels = workup.panel(study, **flags).panels
            found, full = panels.strategy, panels.stepwise[-1]
            accuracies = (f"{point.metrics['accuracy'].estimate:.1%}" for point in (found, full))
            print_row(
                f"Treat at {treat}" + f", rule out at {rule_out}" * bool(rule_out),
                model,
                f"{found.cost:.1f}",
                f"{found.cost / full.cost:.0%}",
                *accuracies,
            )


def speed(study: Path, heart: pd.DataFrame) -> None:
    x = (
        heart.drop(columns="y")
        .apply(lambda column: column if column.dtype.kind in "if" else pd.factorize(column)[0])
        .to_numpy(float)
    )
    forest, patient = RandomForestClassifier(100).fit(x, heart["y"]), heart[HISTORY].iloc[0].to_dict()
    calls = {
        model: partial(workup.fit(study, model=model, validation="none").model.next_tests, patient)
        for model in ("auto", "regression")
    }
    calls["forest"] = partial(forest.predict_proba, x[:1])
    times = medians({name: partial(seconds, call, 20) for name, call in calls.items()}, 7)
    print_header("next_tests from history", "ms", "One-row forest predictions")
    for name in ("auto", "regression"):
        print_row(name, f"{1e3 * times[name]:.1f}", f"{times[name] / times['forest']:.2f}")

    def search() -> workup.api.PanelResult:
        return workup.panel(study, rules="", resamples=10, jobs=1)

    def select() -> None:
        learner = make_pipeline(StandardScaler(), LogisticRegression())
        for fold in range(10):
            train = folds != fold
            selector = SequentialFeatureSelector(
                learner, n_features_to_select=x.shape[1] - 1, scoring="neg_log_loss"
            )
            make_pipeline(SimpleImputer(), selector, learner).fit(x[train], heart["y"][train]).predict_proba(
                x[~train]
            )

    folds = search().analysis.held_out.folds[0]
    times = medians(
        {
            "Workup panel, stepwise strategy included": partial(seconds, search),
            "SequentialFeatureSelector": partial(seconds, select),
        },
        1,
    )
    print_header("Choosing tests in 10 outer folds", "Seconds", "Times Workup's")
    for name, time in times.items():
        print_row(name, f"{time:.1f}", f"{time / min(times.values()):.1f}")


if __name__ == "__main__":
    parts = sys.argv[1:] or ["subsets", "strategy", "speed"]
    with TemporaryDirectory() as name:
        folder = Path(name)
        heart, study = example_table("heart", "disease", folder), write_example("heart", folder / "heart")
        if "subsets" in parts:
            subsets(heart, example_table("diabetes", "diabetes", folder))
        if "strategy" in parts:
            strategy(study)
        if "speed" in parts:
            speed(study, heart)
