"""The default model against its peers, on a folder of cohorts with fixed folds.

The folder holds `suite.json` (a list of name, outcome, kind, levels and categorical columns), a CSV for each
cohort with a `fold` column, and optionally `peers.csv` (cohort, peer, loss). Peers named with --run are also
fitted and timed here, on the same single core; they need `catboost` and `autogluon.tabular`.
"""

import os

os.environ.update(dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS"], "1"))

import argparse
import json
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

import workup
from benchmarks.timing import print_header, print_row
from workup.arrays import Floats
from workup.stats.kinds import KINDS
from workup.stats.scoring import Scoring

Cohort = dict[str, Any]


def workup_predictions(cohort: Cohort, train: pd.DataFrame, test: pd.DataFrame, **flags: Any) -> Floats:
    outcome = cohort["outcome"]
    # So that a level which only the test fold has is known to exist, as a study file would say.
    variables = {name: {"levels": cohort["known_levels"][name]} for name in cohort["categorical"]}
    model = workup.fit(
        train, outcome=outcome, kind=cohort["kind"], variables=variables, validation="none", **flags
    ).model
    patients = model.reader.read(test[[variable.name for variable in model.variables]])
    # The peers answer for every patient, so a value that Workup refuses is scored as one not known.
    return model.numbers(patients.values)[: len(model.kind.column_names(model.outcome.levels))]


def catboost_predictions(cohort: Cohort, train: pd.DataFrame, test: pd.DataFrame) -> Floats:
    from catboost import CatBoostClassifier, CatBoostRegressor

    names, gaps = cohort["categorical"], dict.fromkeys(cohort["categorical"], "missing")
    x, new = (
        table.drop(columns=cohort["outcome"]).fillna(gaps).astype(dict.fromkeys(names, str))
        for table in (train, test)
    )
    learner = CatBoostRegressor if cohort["kind"] == "continuous" else CatBoostClassifier
    model = learner(cat_features=names, thread_count=1, verbose=0, allow_writing_files=False).fit(
        x, train[cohort["outcome"]]
    )
    return _as_rows(
        cohort, model.predict(new) if cohort["kind"] == "continuous" else model.predict_proba(new)
    )


def autogluon_predictions(cohort: Cohort, train: pd.DataFrame, test: pd.DataFrame) -> Floats:
    from autogluon.tabular import TabularPredictor

    problem = {"binary": "binary", "continuous": "regression"}.get(cohort["kind"], "multiclass")
    metric = "rmse" if problem == "regression" else "log_loss"
    with TemporaryDirectory() as folder:
        predictor = TabularPredictor(
            cohort["outcome"], problem, metric, folder, 0, learner_kwargs={"label_count_threshold": 1}
        )
        predictor.fit(train, time_limit=10, num_cpus=1)
        return _as_rows(
            cohort, predictor.predict(test) if problem == "regression" else predictor.predict_proba(test)
        )


def _as_rows(cohort: Cohort, predictions: Any) -> Floats:
    return np.atleast_2d(np.asarray(predictions, float).T)[cohort["kind"] == "binary" :]


def cpu_seconds() -> float:
    return sum(os.times()[:4])


def measure(folder: Path, cohort: Cohort, predict: Any, **flags: Any) -> tuple[dict[str, float], float]:
    """The metrics of the pooled out-of-fold predictions, and the CPU seconds of the folds."""
    table = pd.read_csv(folder / f"{cohort['name']}.csv", keep_default_na=False, na_values=[""])
    fold, outcome, levels = table.pop("fold").to_numpy(), cohort["outcome"], cohort.get("levels", [])
    if levels:
        table[outcome] = table[outcome].map(levels.index)
    cohort = cohort | {
        "known_levels": {name: table[name].value_counts().index.tolist() for name in cohort["categorical"]}
    }
    kind = KINDS[cohort["kind"]](len(levels))
    predictions, started = np.empty((len(levels) if len(levels) > 2 else 1, len(table))), cpu_seconds()
    for held in (fold == index for index in np.unique(fold)):
        predictions[:, held] = predict(cohort, table[~held], table[held], **flags)
    seconds = cpu_seconds() - started
    metrics = kind.metrics(
        Scoring(predictions[None], table[outcome].to_numpy(float), np.ones((1, len(table))))
    )
    return {"loss": metrics[kind.loss_name].mean, "slope": metrics["calibration_slope"].mean}, seconds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", default="auto")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--run", nargs="*", default=[], choices=["catboost", "autogluon"])
    arguments = parser.parse_args()
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    recorded = arguments.folder / "peers.csv"
    peers = (
        pd.read_csv(recorded).query("peer != 'draft'")
        if recorded.exists()
        else pd.DataFrame(columns=["cohort", "peer", "loss"])
    )
    shown = [name for name in ("linear", "autogluon", "catboost") if name in set(peers["peer"])]
    shown += ["best"] * bool(shown) + [f"{name} (run here)" for name in arguments.run]
    ratios, slopes, seconds = {name: [] for name in shown}, [], dict.fromkeys(["workup", *arguments.run], 0.0)
    print_header("Cohort", "Loss", "Calibration slope", "CPU s", *(f"/ {name}" for name in shown))
    for cohort in json.loads((arguments.folder / "suite.json").read_text(encoding="utf-8")):
        ours, spent = measure(
            arguments.folder, cohort, workup_predictions, model=arguments.model, seed=arguments.seed
        )
        seconds["workup"] += spent
        theirs = dict(peers[peers["cohort"] == cohort["name"]][["peer", "loss"]].to_numpy())
        theirs["best"] = min(theirs.values(), default=np.nan)
        for name in arguments.run:
            found, their_seconds = measure(arguments.folder, cohort, globals()[f"{name}_predictions"])
            theirs[f"{name} (run here)"], seconds[name] = found["loss"], seconds[name] + their_seconds
        for name in shown:
            ratios[name].append(ours["loss"] / theirs[name])
        slopes.append(ours["slope"])
        print_row(
            cohort["name"],
            f"{ours['loss']:.4g}",
            f"{ours['slope']:.2f}",
            f"{spent:.1f}",
            *(f"{ratios[name][-1]:.3f}" for name in shown),
        )
    print_row(
        "Mean (geometric for ratios)",
        "",
        f"{np.mean(slopes):.2f}",
        "",
        *(f"{geometric_mean(ratios[name]):.3f}" for name in shown),
    )
    print_header("Fit and predict", "CPU s", "Times Workup's")
    for name, spent in seconds.items():
        print_row(name, f"{spent:.0f}", f"{spent / seconds['workup']:.1f}")
