"""KBANN's published benchmark: leave-one-out errors on the 106 promoter sequences, with their domain theory.

Takes the folder that holds promoters.data and promoters.theory. Every setting is the default.
"""

import re
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import polars as pl
from joblib import Parallel, delayed

import workup
from benchmarks.timing import marked, print_header, print_row

POSITIONS = [f"p{place}" for place in range(-50, 8) if place]


def sequences(folder: Path) -> pl.DataFrame:
    lines = [
        line.split(",")
        for line in (folder / "promoters.data").read_text(encoding="ascii").splitlines()
        if line.strip()
    ]
    rows = [(*bases.strip(), int(sign == "+")) for sign, _, bases in lines]
    return pl.DataFrame(rows, [*POSITIONS, "promoter"], orient="row")


def theory(folder: Path) -> str:
    text = re.sub("%.*", "", (folder / "promoters.theory").read_text(encoding="ascii"))
    rules = []
    for number, (head, body) in enumerate(re.findall(r"(\w+)\s*:-([^.]*)\.", text), 1):
        conditions = [re.sub(r"(p-\d+)[= ](\w)", r'`\1` = "\2"', part.strip()) for part in body.split(",")]
        rules.append(f"rule R{number}: if {' and '.join(conditions)} then {head}")
    return "\n".join(rules)


def is_wrong(table: pl.DataFrame, row: int, **flags: object) -> bool:
    others = table.filter(pl.int_range(len(table)) != row)
    variables = {name: {"levels": list("acgt")} for name in POSITIONS}
    model = workup.fit(
        others, outcome="promoter", positive=1, variables=variables, validation="none", **flags
    ).model
    return (model.predict(table[row])["risk"][0] >= 0.5) != table["promoter"][row]


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    table = sequences(folder)
    print_header("Model", "Errors in 106, by seed", "Median", "Target")
    with TemporaryDirectory() as scratch:
        rules = Path(scratch, "promoters.rules")
        rules.write_text(theory(folder), encoding="utf-8")
        for model, given in (("kbann", rules), ("network", None)):
            errors = [
                sum(
                    Parallel(-1)(
                        delayed(is_wrong)(table, row, model=model, rules=given, seed=seed)
                        for row in range(len(table))
                    )
                )
                for seed in range(5)
            ]
            target = 4 if given else ""
            middle = marked(str(median(errors)), bool(target) and median(errors) > target)
            print_row(f"`{model}`", ", ".join(map(str, errors)), middle, target)
