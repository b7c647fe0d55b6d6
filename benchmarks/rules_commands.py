"""Each `workup rules` command as a whole process, from 10 rules to the limit, on made-up rules and patients."""

import os
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
import polars as pl

from benchmarks.timing import marked, print_header, print_row

SIZES = [(10, 100, 5), (200, 3_000, 30), (5_000, 3_000, 500), (200, 70_000, 30), (10, 700_000, 5)]
"""Rules, rows and columns."""
COMMANDS = {
    "check": "check a.rules a.csv",
    "run --out": "run a.rules a.csv --out out.csv",
    "run --row": "run a.rules a.csv --row 2",
    "graph": "graph a.rules",
    "extract": "extract a.workup",
}
LEVELS = ("absent", "mild", "marked")
LONGEST_SILENCE = 2.0


def patients(rng: np.random.Generator, rows: int, columns: int) -> pl.DataFrame:
    """Every fifth column has levels, and a tenth of the values are missing."""
    table = {}
    for index in range(columns):
        signs = index % 5 == 4
        values = (
            pl.Series(LEVELS).gather(rng.integers(3, size=rows)) if signs else rng.normal(size=rows).round(2)
        )
        table[f"x{index}"] = pl.Series(values).scatter(np.flatnonzero(rng.random(rows) < 0.1), None)
    return pl.DataFrame(table).with_columns(disease=rng.integers(2, size=rows))


def rules(rng: np.random.Generator, count: int, columns: int) -> str:
    """Three layers, with about four rules for each fact and two or three conditions in each rule."""
    lines: list[str] = []
    below: list[str] = []
    for layer, own in enumerate((count // 2, count // 3, count - count // 2 - count // 3)):
        names = [f"f{layer}_{index}" for index in range(max(own // 4, 1))] if layer < 2 else ["disease"]
        for number in range(own):
            conditions = [below[number % len(below)]] if below else []
            for index in rng.choice(columns, rng.integers(2, 4) - len(conditions), replace=False):
                test = f'= "{rng.choice(LEVELS)}"' if index % 5 == 4 else f">= {rng.normal():.2f}"
                conditions.append(f"x{index} {test}")
            conclusion = f"{names[number % len(names)]} ({rng.integers(20, 96)}%)"
            lines.append(f"rule R{len(lines)}: if {' and '.join(conditions)} then {conclusion}")
        below = names
    return "\n".join(lines)


def write_inputs(folder: Path, count: int, rows: int, columns: int) -> None:
    import workup

    rng = np.random.default_rng(0)
    (folder / "a.rules").write_text(rules(rng, count, columns), encoding="utf-8")
    (table := patients(rng, rows, columns)).write_csv(folder / "a.csv")
    # Extraction reads the model alone, so few patients will do; but 5,000 rules are too many for a network.
    if count <= 200 and rows <= 3_000:
        flags = {"outcome": "disease", "positive": 1, "model": "kbann", "validation": "none"}
        workup.fit(table.head(300), rules=folder / "a.rules", **flags).model.save(folder / "a.workup")


def cost(folder: Path, arguments: str) -> tuple[str, float]:
    """The time and peak memory, and the longest that nothing was printed."""
    command, times = [sys.executable, "-m", "workup", "rules", *arguments.split()], [perf_counter()]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as child:
        assert child.stdout
        times += [perf_counter() for _ in child.stdout]
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"This failed: workup rules {arguments}")
    times.append(perf_counter())
    return f"{times[-1] - times[0]:.1f} s, {usage.ru_maxrss / 1e3:,.0f} MB", float(np.diff(times).max())


if __name__ == "__main__":
    print_header("Rules", "Rows", "Columns", *(f"`{name}`" for name in COMMANDS), "Longest silence", "Target")
    for sizes in SIZES:
        # Written by another process: a child's peak memory counts its parent's.
        with TemporaryDirectory() as name, ProcessPoolExecutor(1, get_context("spawn")) as writer:
            folder = Path(name)
            writer.submit(write_inputs, folder, *sizes).result()
            cells, silences = zip(
                *(
                    cost(folder, line) if "extract" not in line or (folder / "a.workup").exists() else ("", 0)
                    for line in COMMANDS.values()
                ),
                strict=True,
            )
        silence = marked(f"{max(silences):.1f} s", max(silences) > LONGEST_SILENCE)
        print_row(*(f"{size:,}" for size in sizes), *cells, silence, f"{LONGEST_SILENCE:g} s")
