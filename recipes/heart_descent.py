"""Heart disease by logistic regression and gradient descent, on the Kaggle copy of the Cleveland data."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from side_by_side import Figures, run
from sklearn.model_selection import train_test_split

import workup

DESCENT = {"solver": "gradient_descent", "learning_rate": 5, "iterations": 310, "start": 0.01}

RULES = """
# Model-written, and not clinically reviewed.
rule R1: if exang = 1 then target (60%)
rule R2: if oldpeak >= 1 then target (60%)
rule R3: if ca >= 1 then target (70%)
"""


def descend(scaled: pl.DataFrame) -> tuple[workup.Result, float]:
    train, test = (
        scaled[rows] for rows in train_test_split(np.arange(len(scaled)), test_size=0.2, random_state=40)
    )
    # Two values would be read as levels, but the study takes every column as a number.
    numbers = {name: {"type": "number", "overrule": "impossible-value"} for name in scaled.columns[:-1]}
    result = workup.fit(
        train, outcome="target", variables=numbers, penalty=0, scaling="none", validation="none", **DESCENT
    )
    return result, float(
        np.mean((result.model.predict(test)["risk"] > 0.5).to_numpy() == test["target"].to_numpy())
    )


def recipe(data: Path, out: Path, **validation: Any) -> tuple[Figures, dict[str, workup.Result]]:
    checked = workup.check(data, outcome="target")
    checked.save(out / "data")
    print("Distinct values:", {column["name"]: column["distinct"] for column in checked.to_dict()["columns"]})

    # The study's flaw: the test patients help to set the scale.
    table, columns = pl.read_csv(data), pl.exclude("target")
    result, accuracy = descend(
        table.with_columns((columns - columns.min()) / (columns.max() - columns.min()))
    )
    result.save(out / "study")
    cost, values = result.to_dict()["training"]["cost"], table.select(columns).to_numpy()
    own = {"First cost": cost[0], "Last cost": cost[-1], "Test accuracy": accuracy}
    # A slip that would explain the low figure which the study reports.
    own["One scale for all columns, accuracy"] = descend(
        table.with_columns((columns - values.min()) / np.ptp(values))
    )[1]

    (out / "three.rules").write_text(RULES, encoding="utf-8")
    verdicts = [
        test.verdict for rule in workup.check_rules(out / "three.rules", data).rules for test in rule.support
    ]
    reversed_here = set(verdicts) == {"contradicted"}
    print(
        f"Three clinical rules are {', '.join(verdicts)}" + ", so target = 0 marks disease." * reversed_here
    )
    validated = workup.fit(
        data,
        outcome="target",
        positive=int(not reversed_here),
        penalty=0,
        scaling="minmax",
        **DESCENT,
        **validation,
    )
    validated.save(out / "validated")
    return own, {"The same descent": validated}


if __name__ == "__main__":
    run(recipe, __doc__)
