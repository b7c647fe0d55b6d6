"""Reading and auditing a large CSV, beside pandas.read_csv alone.

    python -m benchmarks.reading [ROWS]

Linear algebra has one thread, as in `fit` and `check`. Parsing may use every core; `taskset -c 0` leaves it one.
"""

import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import polars as pl

from benchmarks.timing import marked, medians, print_header, print_row, seconds
from workup.audit.prepare import prepare
from workup.evidence.workers import one_thread
from workup.study.file import load_study

TARGET = 2


def measurements(rows, rng):
    columns = {f"x{index}": rng.normal(size=rows).round(4) for index in range(29)}
    return pl.DataFrame(columns | {"y": rng.integers(2, size=rows)})


def registry(rows, rng):
    """A record number, five columns of words, five of 0/1, and measurements with a tenth missing."""
    columns = {"id": np.arange(rows)}
    words = pl.Series(["none", "mild", "moderate", "severe"])
    columns |= {f"sign{index}": words.gather(rng.integers(4, size=rows)) for index in range(5)}
    columns |= {f"history{index}": rng.integers(2, size=rows) for index in range(5)}
    for index in range(18):
        values = rng.lognormal(3, 0.4, rows).round(2)
        columns[f"test{index}"] = np.where(rng.random(rows) < 0.1, np.nan, values)
    return pl.DataFrame(columns | {"y": rng.integers(2, size=rows)}, nan_to_null=True)


def main(rows):
    print_header(
        f"{rows:,} × 30", "Workup, read and audit (s)", "pandas.read_csv (s)", "Times as long", "Target"
    )
    with TemporaryDirectory() as folder, one_thread():
        path = Path(folder) / "patients.csv"
        for title, table in {
            "Measurements": measurements,
            "A registry, with words and gaps": registry,
        }.items():
            table(rows, np.random.default_rng(0)).write_csv(path)
            works = {
                "workup": partial(seconds, lambda: prepare(*load_study(path, outcome="y"))),
                "pandas": partial(seconds, lambda: pd.read_csv(path)),
            }
            ours, theirs = medians(works, rounds=5).values()
            ratio = marked(f"{ours / theirs:.1f}x", ours / theirs > TARGET)
            print_row(title, f"{ours:.2f}", f"{theirs:.2f}", ratio, f"{TARGET}x or less")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000)
