"""Each `workup rules` command as a whole process, from 10 rules to the limit, on made-up rules and patients."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import workup
from benchmarks.processes import run_workup, silence_cells
from benchmarks.timing import print_header, print_row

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
    rng = np.random.default_rng(0)
    (folder / "a.rules").write_text(rules(rng, count, columns), encoding="utf-8")
    (table := patients(rng, rows, columns)).write_csv(folder / "a.csv")
    # Extraction reads the model alone, so few patients will do; but 5,000 rules are too many for a network.
    if count <= 200 and rows <= 3_000:
        flags = {"outcome": "disease", "positive": 1, "model": "kbann", "validation": "none"}
        workup.fit(table.head(300), rules=folder / "a.rules", **flags).model.save(folder / "a.workup")


if __name__ == "__main__":
    print_header("Rules", "Rows", "Columns", *(f"`{name}`" for name in COMMANDS), "Longest silence", "Target")
    for sizes in SIZES:
        with TemporaryDirectory() as name:
            folder = Path(name)
            write_inputs(folder, *sizes)
            lines = [
                line for line in COMMANDS.values() if "extract" not in line or (folder / "a.workup").exists()
            ]
            runs = [run_workup(f"rules {line}", folder) for line in lines]
        blanks = [""] * (len(COMMANDS) - len(runs))
        print_row(*(f"{size:,}" for size in sizes), *runs, *blanks, *silence_cells(runs))
