"""Carotid wall thickness by least squares."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from matplotlib.figure import Figure
from side_by_side import Figures, run
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score
from sklearn.model_selection import KFold, cross_val_predict, train_test_split

import workup

OUTCOME = "BEDAYTM"


def recipe(data: Path, out: Path, **validation: Any) -> tuple[Figures, dict[str, workup.Result]]:
    validated = workup.fit(data, outcome=OUTCOME, penalty=0, **validation)
    validated.save(out / "validated")

    # The study takes the rows as they come, copies and all, and judges by one split.
    table = pl.read_csv(data, separator=";", infer_schema_length=None)
    train, test = (
        table[rows] for rows in train_test_split(np.arange(len(table)), test_size=0.2, random_state=0)
    )
    study = workup.fit(train, outcome=OUTCOME, penalty=0, validation="none", overrule="copied-rows")
    intercept, *slopes = study.coefficients
    ranked = sorted(slopes, key=lambda row: -abs(row.coefficient))
    print(
        f"{OUTCOME} = {intercept.coefficient:.6f}", *(f"{row.coefficient:+.6f} {row.term}" for row in ranked)
    )
    terms = zip(slopes, study.details.equation[1:], strict=True)
    fairly = sorted(terms, key=lambda pair: -abs(pair[1].standardised))
    print(
        "Raw coefficients depend on units. Standardised:",
        *(f"{row.term} {term.standardised:+.2f}" for row, term in fairly),
    )

    x, y = table.drop(OUTCOME).to_numpy(), table[OUTCOME].to_numpy()
    peer = LinearRegression().fit(train.drop(OUTCOME).to_numpy(), train[OUTCOME])
    predicted, observed = study.model.predict(test)["estimate"].to_numpy(), test[OUTCOME].to_numpy()
    axes = Figure(layout="constrained").add_subplot(xlabel="Predicted (mm)", ylabel="Observed (mm)")
    axes.plot(predicted, observed, "o")
    axes.axline((1, 1), slope=1, color="grey", linestyle="--")
    axes.figure.savefig(out / "held-out-fifth.svg")
    folded = cross_val_predict(LinearRegression(), x, y, cv=KFold(10, shuffle=True, random_state=0))
    own = {
        "Largest difference from scikit-learn's slopes": np.abs(
            peer.coef_ - [row.coefficient for row in slopes]
        ).max(),
        "MSE on a held-out fifth": np.mean((predicted - observed) ** 2),
        "Apparent R2": validated.metrics["r2"].apparent,
        "R2 by one 10-fold cross-validation": r2_score(y, folded),
    }
    forest = cross_val_predict(
        RandomForestRegressor(30, random_state=0), x, y, cv=KFold(10, shuffle=True, random_state=0)
    )
    own["The same for a random forest, which learns copies"] = r2_score(y, forest)
    return own, {"Least squares": validated}


if __name__ == "__main__":
    run(recipe, __doc__)
