"""Diabetes by a network built from a knowledge base, on the Pima data."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from side_by_side import Figures, run
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_score
from threadpoolctl import threadpool_limits

import workup

RULES = Path(__file__).with_name("diabetes.rules")
ZERO_IS_MISSING = ["glucose", "diastolic_bp", "skinfold", "insulin", "bmi"]
SHAPES = {"layers": range(1, 6), "units": range(1, 8)}
GUARDS = {"dropout": [0, 0.3], "penalty": [0, 3], "early_stopping": [False, True]}


def recipe(
    data: Path, out: Path, shapes: Any = SHAPES, epochs: int = 200, **validation: Any
) -> tuple[Figures, dict[str, workup.Result]]:
    checked = workup.check(data, outcome="diabetes")
    checked.save(out / "data")
    print(checked, "\nDistances to the diagnosis:", workup.graph_rules(RULES, data).attributes)

    study = {"outcome": "diabetes", "folds": 5, "resamples": 5} | validation
    network = {"name": "network", "activation": "logistic", "networks": 2, "epochs": epochs}
    validated = {
        "KBANN": workup.fit(data, **study, rules=RULES, model="kbann"),
        # The second hospital recorded neither of these.
        "KBANN, two tests fewer": workup.fit(
            data, **study, rules=RULES, model="kbann", ignore="diastolic_bp,skinfold"
        ),
        "Best shape of plain network": workup.fit(data, **study, model=network | shapes),
        "Best guard against overfitting": workup.fit(data, **study, model=network | {"units": 7} | GUARDS),
    }
    for folder, result in zip(("kbann", "fewer-tests", "shapes", "guards"), validated.values(), strict=True):
        result.save(out / folder)
    print(workup.extract_rules(validated["KBANN"].model))

    return ways_to_flatter(data), validated


# On so small a table, the trees' threads only get in each other's way.
@threadpool_limits.wrap(1)
def ways_to_flatter(data: Path) -> Figures:
    """How the study reached its figure is not known. These are two ways to get one as high."""
    table, columns = pl.read_csv(data), pl.col(ZERO_IS_MISSING)
    table = table.with_columns(columns.replace(0, None))
    y, trees = table["diabetes"].to_numpy(), HistGradientBoostingClassifier(random_state=0)
    fillings = {
        "the median": columns.median(),
        "the median of the own class": columns.median().over("diabetes"),
    }
    own = {}
    for name, filling in fillings.items():
        x = table.with_columns(columns.fill_null(filling)).drop("diabetes").to_numpy()
        scores = cross_val_score(trees, x, y, cv=StratifiedKFold(5, shuffle=True, random_state=0))
        own[f"Trees, gaps filled by {name}, accuracy"] = float(np.mean(scores))
    own["Trees on their training rows, apparent accuracy"] = trees.fit(x, y).score(x, y)
    return own


if __name__ == "__main__":
    run(recipe, __doc__)
