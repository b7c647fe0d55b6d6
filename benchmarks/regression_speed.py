"""Workup's regression against R's rms and scikit-learn, on the same number of threads.

Needs Rscript with rms (Debian: r-cran-rms), and Linux.
"""

import os

ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS"], "1")
os.environ.update(ONE_THREAD)

import subprocess
import sys
import warnings
from compileall import compile_dir
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, roc_auc_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import workup
from benchmarks.timing import at_least, medians, print_header, print_row, seconds
from workup.examples import write_example

RESAMPLES = 1000

RMS = """
suppressMessages(library(rms))
d <- read.csv(commandArgs(TRUE)[1], stringsAsFactors = TRUE, na.strings = "")
cat(system.time(capture.output(validate(lrm(y ~ ., d, x = TRUE, y = TRUE), B = %d)))[["elapsed"]])
"""

LARGE_FIT = {
    "Python": """
import sys, workup
workup.fit(sys.argv[1], outcome="y", model="regression", penalty=1, validation="none")
""",
    "The command, with its report": """
import sys
from workup.cli.main import main
flags = "--outcome y --model regression --penalty 1 --validation none"
main(["fit", sys.argv[1], "--out", sys.argv[1] + ".out", *flags.split()])
""",
    "peer": """
import sys, pandas
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
table = pandas.read_csv(sys.argv[1])
y = table.pop("y")
make_pipeline(StandardScaler(), LogisticRegression()).fit(table, y)
""",
}


def example_table(name: str, outcome: str, folder: Path) -> pd.DataFrame:
    table = pd.read_csv(next(write_example(name, folder / name).parent.glob("*.csv")))
    measured = [
        column for column in ("glucose", "diastolic_bp", "skinfold", "insulin", "bmi") if column in table
    ]
    table[measured] = table[measured].replace(0, np.nan)
    return table.rename(columns={outcome: "y"})


def pipeline_for(x: pd.DataFrame, **settings: float) -> Pipeline:
    """The least that a scikit-learn user needs for these columns."""
    numbers = list(x.select_dtypes("number"))
    levels = [column for column in x if column not in numbers]
    scale = make_pipeline(SimpleImputer(), StandardScaler()) if x.isna().any().any() else StandardScaler()
    encode = OneHotEncoder(drop="first", handle_unknown="ignore")
    prepare = make_column_transformer((scale, numbers), (encode, levels)) if levels else scale
    return make_pipeline(prepare, LogisticRegression(**settings))


def pipeline_bootstrap(table: pd.DataFrame) -> None:
    x, y, rng = table.drop(columns="y"), table["y"].to_numpy(), np.random.default_rng(0)
    pipeline = pipeline_for(x, C=np.inf)
    for _ in range(RESAMPLES):
        rows = rng.integers(len(y), size=len(y))
        risk = pipeline.fit(x.iloc[rows], y[rows]).predict_proba(x)[:, 1]
        for metric in (roc_auc_score, brier_score_loss):
            metric(y[rows], risk[rows])
            metric(y, risk)


def rms_bootstrap(path: Path) -> float:
    return float(
        subprocess.run(["Rscript", "-e", RMS % RESAMPLES, path], capture_output=True, check=True).stdout
    )


def bootstrap(tables: dict[str, pd.DataFrame], folder: Path) -> None:
    print_header("Cohort", "Workup", "`rms::validate` takes", "Target", "scikit-learn takes", "Target")
    flags = {
        "model": "regression",
        "penalty": 0,
        "validation": "bootstrap",
        "resamples": RESAMPLES,
        "jobs": 1,
    }
    for name, whole in tables.items():
        for label, table in ((f"{name}, complete rows", whole.dropna()), (f"{name}, with its gaps", whole)):
            table.to_csv(folder / "table.csv", index=False)
            ours = partial(seconds, partial(workup.fit, table, outcome="y", **flags))
            times = medians({"ours": ours, "rms": partial(rms_bootstrap, folder / "table.csv")}, 5)
            loop = seconds(partial(pipeline_bootstrap, table))
            ratios = *at_least(times["rms"] / times["ours"], 10), *at_least(loop / times["ours"], 20)
            print_row(f"{label} ({len(table)})", f"{times['ours']:.2f} s", *ratios)


def one_patient(tables: dict[str, pd.DataFrame]) -> None:
    print_header("Cohort", "From a dict", "From a one-row frame", "A Pipeline on that frame takes", "Target")
    for name, table in tables.items():
        x = table.drop(columns="y")
        model = workup.fit(table, outcome="y", model="regression", validation="none").model
        pipeline, row = pipeline_for(x).fit(x, table["y"]), x.dropna().head(1)
        calls = {
            "dict": partial(model.predict, row.to_dict("records")[0]),
            "frame": partial(model.predict, row),
            "peer": partial(pipeline.predict_proba, row),
        }
        times = medians({key: partial(seconds, call, 100) for key, call in calls.items()}, 9)
        ours = (f"{1e3 * times[key]:.2f} ms" for key in ("dict", "frame"))
        print_row(name, *ours, *at_least(times["peer"] / times["frame"], 5))


def large_file(folder: Path) -> None:
    # Written by another process: a child's peak memory counts its parent's at the time of the fork.
    write = """
import sys, numpy as np, polars as pl
rng = np.random.default_rng(0)
x = rng.normal(size=(1_000_000, 30)) + 0.5 * rng.normal(size=(1_000_000, 1))
y = x @ rng.normal(0, 0.3, 30) + rng.logistic(size=len(x)) > 1
pl.DataFrame(x, orient="row").with_columns(y=y.astype(int)).write_csv(sys.argv[1], float_precision=4)
"""
    # The peers have their bytecode from being installed.
    compile_dir(Path(workup.__file__).parent, quiet=1)
    path = folder / "large.csv"
    whole_process(write, path)
    print_header("Through", "Cores", "Workup", "pandas and scikit-learn", "They take", "Target")
    for cores in (1, 2):
        runs = [
            {name: whole_process(code, path, cores) for name, code in LARGE_FIT.items()} for _ in range(5)
        ]
        *ours, (peer, its_memory) = (np.median([run[name] for run in runs], 0) for name in LARGE_FIT)
        for name, (time, memory) in zip(LARGE_FIT, ours, strict=False):
            costs = f"{time:.2f} s, {memory:.0f} MB", f"{peer:.2f} s, {its_memory:.0f} MB"
            print_row(name, cores, *costs, *at_least(peer / time, 2))


def whole_process(code: str, path: Path, cores: int = 1) -> tuple[float, float]:
    started = perf_counter()
    child = subprocess.Popen(
        [sys.executable, "-c", code, path],
        stdout=subprocess.DEVNULL,
        env=os.environ | dict.fromkeys(ONE_THREAD, str(cores)),
        preexec_fn=lambda: os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores]),
    )
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"This failed:{code}")
    return perf_counter() - started, usage.ru_maxrss / 1e3


if __name__ == "__main__":
    warnings.filterwarnings("ignore", module="sklearn")
    parts = sys.argv[1:] or ["bootstrap", "patient", "large"]
    with TemporaryDirectory() as name:
        folder = Path(name)
        tables = {
            "Cleveland": example_table("heart", "disease", folder),
            "Pima": example_table("diabetes", "diabetes", folder),
        }
        if "bootstrap" in parts:
            bootstrap(tables, folder)
        if "patient" in parts:
            one_patient(tables)
        if "large" in parts:
            large_file(folder)
