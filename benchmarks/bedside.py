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
from benchmarks.timing import at_least, marked, medians, print_header, print_row, seconds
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
    print_header("Known", "Model", "One model", "Refitted", "Ratio", "Target")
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
            ratio = marked(f"{whole / refitted:.3f}", whole > 1.03 * refitted)
            print_row(name, f"`{model}`", f"{whole:.3f}", f"{refitted:.3f}", ratio, 1.03)


def strategy(study: Path) -> None:
    print_header(
        "Thresholds",
        "Model",
        "Share of full price",
        "Accuracy",
        "With all tests",
    )
    for rule_out, treat in ((None, 0.5), (0.2, 0.7)):
        for model in ("regression", "auto")[: 1 + (rule_out is None)]:
            flags = {"rules": "", "model": model, "resamples": 50, "rule_out": rule_out, "treat": treat}
            panels = workup.panel(study, **flags).panels
            found, full = panels.strategy, panels.stepwise[-1]
            ours, theirs = (point.metrics["accuracy"].estimate for point in (found, full))
            print_row(
                f"Treat at {treat}" + f", rule out at {rule_out}" * bool(rule_out),
                f"`{model}`",
                marked(f"{found.cost / full.cost:.0%}", found.cost > full.cost / 2),
                marked(f"{ours:.1%}", ours < theirs - 0.01),
                f"{theirs:.1%}",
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
    print_header("Work", "Workup", "Peer", "It takes", "Target")
    for name, target in (("auto", 0.05), ("regression", 1)):
        work, peer = f"`next_tests` from the history, `{name}`", "One row through a forest of 100 trees"
        print_row(work, f"{1e3 * times[name]:.1f} ms", peer, *at_least(times["forest"] / times[name], target))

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
    ours, theirs = seconds(search), seconds(select)
    print_row(
        "`panel` in 10 outer folds",
        f"{ours:.1f} s",
        "`SequentialFeatureSelector`",
        *at_least(theirs / ours, 10),
    )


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
