"""The whole of `workup fit` against AutoGluon's five folds; the report's share of it; and its size.

Give the Cleveland table of the suite (see benchmarks/suite.py), and optionally a large table with its outcome.
"""

import argparse
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import workup
from benchmarks.timing import medians, print_header, print_row, seconds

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


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cleveland", type=Path)
    parser.add_argument("--outcome", default="disease")
    parser.add_argument("--large", nargs=2, metavar=("FILE", "OUTCOME"))
    parser.add_argument("--peer", metavar="PYTHON", help="an interpreter that has AutoGluon")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    with TemporaryDirectory() as out:
        data, outcome, report = arguments.cleveland, arguments.outcome, Path(out) / "report.html"
        fit = sys.executable, "-m", "workup", "fit", "--out", out
        works = {
            "workup fit, whole process": lambda: seconds(
                lambda: run(*fit, data, "--outcome", outcome, "--ignore", "fold")
            ),
            "of which the report, with its imports": lambda: float(
                run(sys.executable, "-c", SAVING, data, outcome, out)
            ),
        }
        if arguments.peer:
            works["AutoGluon, five folds"] = lambda: seconds(
                lambda: run(arguments.peer, "-c", AUTOGLUON, data, outcome)
            )
        print_header("Work", "Seconds")
        for name, spent in medians(works, arguments.rounds).items():
            print_row(name, f"{spent:.2f}")
        sizes = {data.name: report.stat().st_size}
        if arguments.large:
            spent = seconds(lambda: run(*fit, arguments.large[0], "--outcome", arguments.large[1]))
            sizes[Path(arguments.large[0]).name] = report.stat().st_size
            print_row(f"workup fit, {Path(arguments.large[0]).name}", f"{spent:.2f}")
        rng = np.random.default_rng(0)
        table = pl.DataFrame(rng.normal(size=(30, 1_000_000)), orient="col").with_columns(
            y=rng.random(1_000_000) < 0.3
        )
        result = workup.fit(table, outcome="y", penalty=1, validation="none")
        print_row(
            "save, 1,000,000 x 30, not validated, with its imports",
            f"{seconds(lambda: result.save(out)):.2f}",
        )
        print_header("Report of", "MB")
        for name, size in sizes.items():
            print_row(name, f"{size / 1e6:.2f}")
