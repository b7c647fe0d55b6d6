"""Does one model serve any set of results? It is set beside the truth, and beside models refitted on just those.

`simulated` uses the hospitals of `benchmarks/hospitals.py`. Settings were chosen on seeds below 100, and are reported
on others. `suite FOLDER` withholds the stronger half of each public cohort's predictors.
"""

import os

os.environ.update(dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS"], "1"))

import argparse
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from joblib import Parallel, delayed

import workup
from benchmarks.hospitals import Hospital, Sample
from benchmarks.suite import measure, workup_predictions
from benchmarks.timing import marked, print_header, print_row
from workup.arrays import Floats

TESTS = ["t1", "t2", "t3", "t4", "t5"]
WITHHELD = {
    "One test": [[name] for name in TESTS],
    "A group of tests": [["t1", "t2"], ["t2", "t3", "t4", "t5"], ["t1", "h5", "h6"]],
    "All but the history": [TESTS],
}
PATIENTS = 3_000
"""New ones, with the levels equally common and weighted back. A quantity's truth is slow, and is not needed."""


@dataclass(frozen=True)
class Case:
    """One hospital's model, with some columns withheld."""

    seed: int
    withheld: str
    columns: list[str]
    loss: float
    """Over the refitted model's."""
    mean: float
    """Over the truth; of the level for which that is farthest from 1."""
    covered: float
    """How often an interval holds a risk; or a quantity, in the worst tenth of predictions. NaN if there is none."""
    width: float


def fitted(hospital: Hospital, table: pl.DataFrame, model: str) -> Any:
    return workup.fit(table, outcome="y", kind=hospital.kind, model=model, validation="none", jobs=1).model


def numbers(model: Any, new: Sample, columns: list[str]) -> Floats:
    """A new patient who is refused, as far beyond those seen, is scored all the same."""
    table = new.table.select(
        pl.col(name) if name in columns else pl.lit(None, float).alias(name) for name in new.table.columns
    )
    return model.numbers(table.select(one.name for one in model.variables).to_numpy().T)


def loss(kind: Any, predictions: Floats, truth: Floats, weights: Floats) -> float:
    """The expected log loss, or the root mean squared error."""
    if not kind.n_levels:
        return float(np.sqrt(np.square(predictions - truth)[0] @ weights))
    logs = np.log(np.maximum(kind.of_every_level(predictions), 1e-15))
    return float(-(kind.of_every_level(truth) * logs).sum(0) @ weights)


def coverage(found: Floats, truth: Floats, new: Sample, kind: Any) -> tuple[float, float]:
    if kind.n_levels > 2:
        return np.nan, np.nan
    held = (found[1] <= truth[0]) & (truth[0] <= found[2])
    if kind.n_levels:
        odds = found[1:3] / np.maximum(1 - found[1:3], 1e-15)
        return float(held @ new.weights), float(np.median(odds[1] / np.maximum(odds[0], 1e-15)))
    assert found[1].min() >= 0
    return float(min(held[tenth].mean() for tenth in np.array_split(np.argsort(found[0]), 10))), np.nan


def one_hospital(hospital: Hospital, learner: str, refit: bool) -> list[Case]:
    seed = hospital.seed
    table, new = (
        hospital.records(),
        hospital.sample(PATIENTS, np.random.default_rng([seed, 2]), balanced=True),
    )
    model, cases = fitted(hospital, table, learner), []
    for title, hidden in [
        ("Nothing", []),
        *((title, one) for title, sets in WITHHELD.items() for one in sets),
    ]:
        columns, kind = [name for name in hospital.names if name not in hidden], model.kind
        truth = hospital.truth(new, np.isin(hospital.names, columns)) if kind.n_levels else new.y[None]
        found = theirs = numbers(model, new, columns)
        if hidden and refit:
            theirs = numbers(fitted(hospital, table.select(*columns, "y"), learner), new, columns)
        ours, refitted = (loss(kind, one[: kind.width], truth, new.weights) for one in (found, theirs))
        ratios = (found[: kind.width] @ new.weights) / (truth @ new.weights)
        worst = float(ratios[np.abs(ratios - 1).argmax()])
        cases.append(Case(seed, title, hidden, ours / refitted, worst, *coverage(found, truth, new, kind)))
    return cases


def simulated(learners: list[str], seeds: range, cases: int, verbose: bool, refit: bool) -> None:
    tables = {}
    for learner in learners:
        usable = [seed for seed in seeds if learner != "lda" or Hospital(seed).kind != "continuous"]
        answers = Parallel(-1)(
            delayed(one_hospital)(Hospital(seed, cases), learner, refit) for seed in usable
        )
        tables[learner] = table = pd.DataFrame([case for own in answers for case in own])
        table["kind"] = [Hospital(seed).kind for seed in table["seed"]]
        if verbose:
            for seed, own in table.groupby("seed"):
                one = Hospital(seed)
                print(seed, one.kind[:3], one.prevalence, one.ordering[-7:], "NL" * one.nonlinear, one.rows)
                for name in ("loss", "mean", "covered"):
                    print("  ", name[:4], *(f"{value:.2f}" for value in own[name]))
    print_header(
        "Model", "Withheld", "Loss over a refit's: mean", "Worst", "Mean risk over the truth", "Within 10%"
    )
    for learner, table in tables.items():
        groups = table[table["withheld"] != "Nothing"].groupby(
            "withheld" if learner == learners[0] else lambda _: "Any"
        )
        for title, own in groups:
            mean, worst, within = own["loss"].mean(), own["loss"].max(), (own["mean"] - 1).abs() <= 0.1
            print_row(
                f"`{learner}`",
                title,
                marked(f"{mean:.3f}", mean > 1.03),
                marked(f"{worst:.3f}", worst > 1.05),
                f"{own['mean'].min():.2f} to {own['mean'].max():.2f}",
                marked(f"{within.sum()} of {len(own)}", not within.all()),
            )
    print_header(
        "Model",
        "Risks held: all known",
        "Some withheld",
        "Non-linear truth",
        "Worst hospital",
        "Odds, upper over lower",
        "Quantities held, worst tenth",
    )
    for learner, table in tables.items():
        risks, whole = table[table["kind"] == "binary"], table["withheld"] == "Nothing"
        curved = risks["seed"].map(lambda seed: Hospital(seed).nonlinear)
        shares = [risks["covered"][rows].mean() for rows in (whole, ~whole, curved)]
        quantities = table["covered"][table["kind"] == "continuous"]
        print_row(
            f"`{learner}`",
            *(marked(f"{share:.1%}", share < 0.9) for share in shares),
            f"{risks.groupby('seed')['covered'].mean().min():.1%}",
            f"{risks['width'].median():.1f}",
            marked(f"{quantities.min():.1%}", quantities.min() < 0.9) if len(quantities) else "",
        )


def strength(column: pd.Series, outcome: pd.DataFrame) -> float:
    """The outcome's sum of squares that a column's levels or fifths explain, beyond chance."""
    known = column.notna()
    few = column.dtype.kind not in "if" or column.nunique() <= 5
    groups, outcome = (
        (column if few else pd.qcut(column, 5, duplicates="drop"))[known].astype(str),
        outcome[known],
    )
    within = (outcome - outcome.groupby(groups).transform("mean")).pow(2).to_numpy().sum()
    return float((outcome.var().sum() - within / max(known.sum() - groups.nunique(), 1)) * known.sum())


def one_cohort(folder: Path, cohort: dict[str, Any], learner: str) -> tuple[float, float, float]:
    """The loss of one model and of a refit, and the first's mean prediction over the mean outcome."""
    table, name = (
        pd.read_csv(folder / f"{cohort['name']}.csv", keep_default_na=False, na_values=[""]),
        cohort["outcome"],
    )
    outcome = pd.get_dummies(table[name]).astype(float) if cohort.get("levels") else table[[name]]
    ranked = sorted(table.columns.drop([name, "fold"]), key=lambda column: -strength(table[column], outcome))
    strong, means = ranked[: len(ranked) // 2], []

    def one_model(cohort: dict[str, Any], train: pd.DataFrame, test: pd.DataFrame) -> Floats:
        predictions = workup_predictions(cohort, train, test.assign(**dict.fromkeys(strong)), model=learner)
        means.append(predictions.sum(-1))
        return predictions

    def refitted(cohort: dict[str, Any], train: pd.DataFrame, test: pd.DataFrame) -> Floats:
        cohort = cohort | {
            "categorical": [column for column in cohort["categorical"] if column not in strong]
        }
        return workup_predictions(cohort, train.drop(columns=strong), test, model=learner)

    ours, theirs = (measure(folder, cohort, predict)[0]["log_loss"] for predict in (one_model, refitted))
    observed = (outcome[cohort["levels"]] if cohort.get("levels") else outcome).sum().to_numpy()
    ratios = np.sum(means, 0) / observed[-len(means[0]) :]
    return ours, theirs, float(ratios[np.abs(ratios - 1).argmax()])


def suite(folder: Path, learners: list[str]) -> None:
    cohorts = json.loads((folder / "suite.json").read_text(encoding="utf-8"))
    found = [
        Parallel(-1)(delayed(one_cohort)(folder, one, learner) for one in cohorts) for learner in learners
    ]
    print_header(
        "Cohort",
        *(part for name in learners for part in (f"`{name}`: loss over a refit's", "Mean over observed")),
    )
    for cohort, *each in zip(cohorts, *found, strict=True):
        cells = [
            cell
            for ours, theirs, mean in each
            for cell in (
                marked(f"{ours / theirs:.3f}", ours > 1.05 * theirs),
                marked(f"{mean:.2f}", abs(mean - 1) > 0.1),
            )
        ]
        print_row(cohort["name"], *cells)
    means = [np.mean([ours / theirs for ours, theirs, _ in own]) for own in found]
    print_row("Mean", *(cell for mean in means for cell in (marked(f"{mean:.3f}", mean > 1.03), "")))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["simulated", "suite"])
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--models", nargs="+", default=["auto", "regression"])
    parser.add_argument("--seeds", type=int, nargs=2, default=[1000, 1024])
    parser.add_argument("--cases", type=int, default=Hospital.cases)
    parser.add_argument("--verbose", action="store_true")
    parser.add_argument("--no-refit", action="store_true", help="for means and intervals alone")
    given = parser.parse_args()
    if given.part == "suite":
        suite(given.folder, given.models)
    else:
        simulated(given.models, range(*given.seeds), given.cases, given.verbose, not given.no_refit)
