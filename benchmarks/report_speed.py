"""The whole of `workup fit` against AutoGluon's five folds; the report's share of it; and its size.

Then `save` alone, on made-up patients of many shapes. Give the Cleveland table of the suite (benchmarks/suite.py).
"""

import argparse
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

import workup
from benchmarks.cohorts import Shape
from benchmarks.timing import marked, medians, print_header, print_row, seconds

SHAPES = [
    (Shape(100), 0),
    (Shape(3_000, 500), 0),
    (Shape(3_000, missing=0.5, clinics=200), 0),
    (Shape(3_000, kind="continuous"), 50),
    (Shape(70_000, kind="categorical"), 0),
    (Shape(700_000), 0),
    (Shape(700_000, kind="continuous"), 0),
]
"""Each with the number of grades into which its outcome is cut, if any."""
AUTOGLUON = """
import os, sys, tempfile
os.environ["OMP_NUM_THREADS"] = "1"  # As in the suite: on so small a table, its threads only slow it.
import pandas as pd
from autogluon.tabular import TabularPredictor
table = pd.read_csv(sys.argv[1])
fold = table.pop("fold")
for held in (fold == index for index in fold.unique()):
    with tempfile.TemporaryDirectory() as folder:
        predictor = TabularPredictor(sys.argv[2], "binary", "log_loss", folder, 0)
        predictor.fit(table[~held], time_limit=10, num_cpus=1).predict_proba(table[held])
"""
SAVING = """
import sys, time, workup
result = workup.fit(sys.argv[1], outcome=sys.argv[2], ignore="fold")
started = time.perf_counter()
result.save(sys.argv[3])
print(time.perf_counter() - started)
"""


def run(*command: object) -> str:
    return subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True).stdout


def whole_fit(data: Path, outcome: str, peer: str | None, rounds: int, out: str) -> None:
    fit = sys.executable, "-m", "workup", "fit", data, "--out", out, "--outcome", outcome, "--ignore", "fold"
    works = {
        "whole": lambda: seconds(lambda: run(*fit)),
        "report": lambda: float(run(sys.executable, "-c", SAVING, data, outcome, out)),
    }
    if peer:
        works["peer"] = lambda: seconds(lambda: run(peer, "-c", AUTOGLUON, data, outcome))
    spent = medians(works, rounds)

    def share(part: str, whole: str, of: str) -> tuple[str, str]:
        if whole not in spent:
            return "not measured", "50%"
        return marked(f"{spent[part] / spent[whole]:.0%} of {of}", spent[part] > spent[whole] / 2), "50%"

    print_header("On Cleveland", "Seconds", "Share", "Target")
    if peer:
        print_row("AutoGluon: five folds, no report", f"{spent['peer']:.1f}", "", "")
    print_row("`workup fit`, whole process", f"{spent['whole']:.1f}", *share("whole", "peer", "AutoGluon's"))
    print_row(
        "The report, with its imports", f"{spent['report']:.1f}", *share("report", "whole", "the whole")
    )


def saving(out: str) -> None:
    """Matplotlib is loaded by a first save that is not counted."""
    flags = {"outcome": "y", "model": "regression", "penalty": 1, "folds": 2, "resamples": 2}
    workup.fit(Shape(100).table(), **flags).save(out)
    print_header("Patients × columns", "Outcome", "`save`, seconds", "report.html", "Target")
    for shape, grades in SHAPES:
        table, kind = shape.table(), shape.kind
        if grades:
            table, kind = (
                table.with_columns(pl.col("y").rank("ordinal").sub(1) * grades // len(table)),
                "ordinal",
            )
        result = workup.fit(table, kind=kind, **flags)
        spent, size = seconds(partial(result.save, out)), Path(out, "report.html").stat().st_size / 1e6
        outcome = f"{grades} grades" if grades else kind
        print_row(shape, outcome, f"{spent:.1f}", marked(f"{size:.2f} MB", size >= 3), "3 MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cleveland", type=Path)
    parser.add_argument("--outcome", default="disease")
    parser.add_argument("--peer", metavar="PYTHON", help="an interpreter that has AutoGluon")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder:
        whole_fit(arguments.cleveland, arguments.outcome, arguments.peer, arguments.rounds, folder)
        saving(folder)
