"""Every command, call, learner and kind of outcome, on synthetic cohorts from tiny to past the limit."""

import shutil
import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.cohorts import Shape
from benchmarks.processes import run_python, run_workup, silence_cells
from benchmarks.timing import marked, print_header, print_row

ROWS = (100, 3_000, 70_000, 700_000)
KINDS = ("binary", "ordinal", "categorical", "continuous")
LEARNERS = ("auto", "regression", "spline", "lda", "svm", "network", "trees", "kbann", "rules")
MOST_CELLS = 200_000_000
STOPS_WITHIN = 1.0

FIT = "fit a.csv --outcome y --out"
MODEL = "regression/model.workup"
FEATURES = {
    "predict --reasons": f"predict {MODEL} b.csv --reasons --out out.csv",
    "predict --next-test": f"predict {MODEL} b.csv --next-test --out out.csv",
    "validate": f"validate {MODEL} b.csv --out validated",
    "update": f"update {MODEL} b.csv --out out",
    "panel": "panel a.csv --outcome y --out out",
    "fit --thorough": f"{FIT} out --model regression --thorough",
}
CALLS = {
    "check": "workup.check(a, outcome='y')",
    "fit": "result = workup.fit(a, outcome='y', model='regression')",
    "save": "result.save('out')",
    "predict": "result.model.predict(b)",
    "explain": "result.model.explain(b[:1000])",
    "next_tests": "result.model.next_tests(b[0])",
    "validate": "workup.validate(result.model, b)",
    "sklearn": "WorkupClassifier('regression').fit(x, a['y']).predict(x[:1000])",
}
PRELUDE = """
import time, workup.api, polars as pl
a, b = (pl.read_csv(name, infer_schema_length=None) for name in ("a.csv", "b.csv"))
"""


def timed(statements: list[str]) -> str:
    """A program that prints the seconds of each statement."""
    return "".join(
        f"\nstarted = time.perf_counter()\n{one}\nprint(time.perf_counter() - started)" for one in statements
    )


def write(shape: Shape, folder: Path, new: bool = False) -> None:
    """a.csv to fit on, and b.csv with other patients. A cohort past the limit is one a tenth its size, ten times."""
    copies = 10 if shape.rows * shape.columns > MOST_CELLS else 1
    table = replace(shape, rows=shape.rows // copies).table()
    with (folder / "a.csv").open("wb") as file:
        for copy in range(copies):
            table.write_csv(file, include_header=not copy)
    (folder / "a.rules").write_text(shape.rules, encoding="utf-8")
    if new:
        shape.table(seed=1).write_csv(folder / "b.csv")


def shapes(folder: Path) -> None:
    every = [Shape(rows, columns, missing) for columns in (5, 500) for rows in ROWS for missing in (0, 0.5)]
    every = [*every[:-1], *(Shape(rows, 5, missing, 200) for rows, missing in ((3_000, 0), (70_000, 0.5)))]
    titles = "`check`", "`fit --model regression`", "`fit`", "`predict`, with the regression"
    print_header("Rows × columns", *titles, "Longest silence", "Target")
    for shape in every:
        write(shape, folder)
        lines = ["check a.csv --outcome y", f"{FIT} regression --model regression", f"{FIT} auto"]
        runs = [run_workup(line, folder, 240) for line in (*lines, f"predict {MODEL} a.csv --out out.csv")]
        print_row(shape, *runs, *silence_cells(runs))


def features(folder: Path) -> None:
    print_header("Rows × columns", *(f"`{name}`" for name in FEATURES), "Longest silence", "Target")
    for shape in (*(Shape(rows, 5, 0.5) for rows in ROWS), Shape(100, 500, 0.5), Shape(3_000, 500)):
        write(shape, folder, new=True)
        run_workup(f"{FIT} regression --model regression --validation none", folder)
        runs = [run_workup(line, folder, 30) for line in FEATURES.values()]
        print_row(shape, *runs, *silence_cells(runs))


def calls(folder: Path) -> None:
    print_header("Rows × columns", *(f"`{name}`" for name in CALLS), "Peak memory")
    estimator = "from workup.sklearn import WorkupClassifier; x = a.drop('y').select(pl.selectors.numeric()).to_numpy()"
    for shape in (*(Shape(rows) for rows in ROWS), Shape(70_000, 5, 0.5), Shape(100, 500, 0.5)):
        write(shape, folder, new=True)
        run = run_python(["-c", PRELUDE + estimator + timed([*CALLS.values()])], folder)
        print_row(
            shape,
            *(f"{float(line):.{3 if float(line) < 0.1 else 1}f} s" for line in run.lines),
            run.memory,
        )


def learners(folder: Path) -> None:
    every = Shape(100, 500, 0.5), Shape(3_000, 5, 0, 200), Shape(70_000, 5, 0.5)
    print_header("Seconds: " + " / ".join(KINDS), *map(str, every))
    cells: dict[str, list[str]] = {name: [] for name in LEARNERS}
    for shape in every:
        for kind in KINDS:
            (folder / kind).mkdir(exist_ok=True)
            write(replace(shape, kind=kind), folder / kind)
        for name in LEARNERS:
            fits = [
                f"workup.fit('{kind}/a.csv', outcome='y', kind='{kind}', model='{name}', validation='none', "
                f"rules='{kind}/a.rules' * {name in ('kbann', 'rules')})"
                for kind in KINDS[: 4 - (name == "lda")]
            ]
            run = run_python(["-c", "import time, workup.api, lightgbm, sklearn.svm" + timed(fits)], folder)
            cells[name].append(" / ".join(f"{float(line):.1f}" for line in run.lines) + f"; {run.memory}")
    for name, own in cells.items():
        print_row(f"`{name}`", *own)


def interrupts(folder: Path) -> None:
    print_header(
        "Command", "Rows × columns", "Ctrl-C after", "Slowest stop", "Target", "Tracebacks", "Files left"
    )
    lines = {"fit": f"{FIT} out", "predict": f"predict {MODEL} a.csv --out out/a.xlsx"}
    for shape, name, delays in (
        (Shape(700_000), "fit", (1, 2, 4, 7, 12)),
        (Shape(700_000), "predict", (1, 2, 4)),
        (Shape(70_000, 500), "fit", (1, 2, 4, 8, 14)),
    ):
        write(shape, folder)
        shutil.rmtree(folder / "out", ignore_errors=True)
        if name == "predict":
            run_workup(f"{FIT} regression --model regression --validation none", folder)
        runs = [run_workup(lines[name], folder, delay) for delay in delays]
        slowest = max(run.stopping for run in runs if run.stopping)
        left = sum(path.is_file() for path in (folder / "out").rglob("*"))
        tracebacks = sum("Traceback" in line for run in runs for line in run.lines)
        stop = marked(f"{slowest:.1f} s", slowest > STOPS_WITHIN), f"{STOPS_WITHIN:g} s"
        counts = (marked(str(count), count > 0) for count in (tracebacks, left))
        print_row(f"`{name}`", shape, ", ".join(map(str, delays)) + " s", *stop, *counts)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (shapes, features, calls, learners, interrupts)}
    for name in sys.argv[1:] or parts:
        with TemporaryDirectory() as scratch:
            parts[name](Path(scratch))
