"""The default model against its peers, on a folder of cohorts with fixed folds.

The folder holds `suite.json` (a list of name, outcome, kind, levels and categorical columns), a CSV for each
cohort with a `fold` column, and `peers.csv` (cohort, peer, loss). With --run, two peers are instead
fitted and timed here, on the same single core; they need `catboost` and `autogluon.tabular`.
"""

import os

os.environ.update(dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS"], "1"))

import argparse
import json
from importlib.metadata import version
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

import workup
from benchmarks.timing import at_least, marked, print_header, print_row
from workup.arrays import Floats
from workup.stats.kinds import KINDS
from workup.stats.scoring import Scoring

Cohort = dict[str, Any]
PEERS = {
    "linear": ("scikit-learn's penalised regression, tuned", 0.94),
    "autogluon": ("AutoGluon, default preset, 10 s a fit", 0.94),
    "catboost": ("CatBoost at its defaults", 0.93),
    "best": ("The best peer on each cohort, with hindsight", 0.99),
}


def workup_predictions(cohort: Cohort, train: pd.DataFrame, test: pd.DataFrame, **flags: Any) -> Floats:
    outcome = cohort["outcome"]
    # So that a level which only the test fold has is known to exist, as a study file would say.
    variables = {name: {"levels": cohort["known_levels"][name]} for name in cohort["categorical"]}
    model = workup.fit(
        train, outcome=outcome, kind=cohort["kind"], variables=variables, validation="none", **flags
    ).model
    patients = model.reader.read(test[[variable.name for variable in model.variables]])
    # The peers answer for every patient, so a value that Workup refuses is scored as one not known.
    return model.numbers(patients.values)[: model.kind.width]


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
    names = {
        "loss": kind.loss_name,
        "log_loss": "log_loss" if levels else "rmse",
        "slope": "calibration_slope",
    }
    return {key: metrics[name].mean for key, name in names.items()}, seconds


def against_recorded(folder: Path, cohorts: list[Cohort], **flags: Any) -> None:
    recorded = pd.read_csv(folder / "peers.csv").query("peer != 'draft'")
    theirs = recorded.pivot(index="cohort", columns="peer", values="loss")
    theirs = theirs.assign(best=theirs.min(axis=1))[list(PEERS)]
    ours = pd.DataFrame(
        {one["name"]: measure(folder, one, workup_predictions, **flags)[0] for one in cohorts}
    ).T
    ratios = theirs.rdiv(ours["loss"], axis=0)
    best = ratios["linear"].idxmin()
    print_header(
        "Workup's loss over that of", "Geometric mean", "Target", "Median", "Worst", f"Without {best}"
    )
    for peer, (title, target) in PEERS.items():
        own = ratios[peer]
        means = [geometric_mean(part) for part in (own, own.drop(best))]
        whole, rest = (marked(f"{mean:.3f}", mean > target) for mean in means)
        print_row(title, whole, target, f"{own.median():.3f}", f"{own.max():.3f}", rest)
    slopes = ours["slope"]
    print_header("Mean calibration slope", "Least", "Greatest")
    print_row(*(f"{slope:.2f}" for slope in (slopes.mean(), slopes.min(), slopes.max())))


def against_running(folder: Path, cohorts: list[Cohort], **flags: Any) -> None:
    def cost(predict: Any, **flags: Any) -> tuple[float, float]:
        found = [measure(folder, cohort, predict, **flags) for cohort in cohorts]
        return geometric_mean(one["loss"] for one, _ in found), sum(seconds for _, seconds in found)

    loss, seconds = cost(workup_predictions, **flags)
    print_header(
        "Fitting and predicting every fold", "CPU seconds", "It takes", "Target", "Workup's loss over its"
    )
    print_row("Workup", f"{seconds:.0f}", "", "", "")
    for title, package, predict, target in (
        ("CatBoost", "catboost", catboost_predictions, 5),
        ("AutoGluon", "autogluon.tabular", autogluon_predictions, 12),
    ):
        its_loss, its_seconds = cost(predict)
        ratios = *at_least(its_seconds / seconds, target), f"{loss / its_loss:.3f}"
        print_row(f"{title} {version(package)}", f"{its_seconds:.0f}", *ratios)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", default="auto")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--run", action="store_true")
    given = parser.parse_args()
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    cohorts = json.loads((given.folder / "suite.json").read_text(encoding="utf-8"))
    (against_running if given.run else against_recorded)(
        given.folder, cohorts, model=given.model, seed=given.seed
    )
