"""Simulated cohorts with a known truth."""

import numpy as np
import polars as pl

from workup.features.layout import Layout
from workup.learners.problems import Problems
from workup.stats.kinds import Binary, Categorical, Continuous, Ordinal

KINDS = {
    "binary": Binary(2),
    "ordinal": Ordinal(4),
    "categorical": Categorical(3),
    "continuous": Continuous(0),
}


def outcomes(kind, signal, rng):
    """Draw outcomes of a kind from one or two (rows,) signals."""
    first, second = np.broadcast_to(signal, (2, np.shape(signal)[-1]))
    if kind == "continuous":
        return 10 + first + rng.normal(size=len(first))
    if kind == "categorical":
        return (np.stack([0 * first, first, second - first]) + rng.gumbel(size=(3, len(first)))).argmax(
            0
        ) * 1.0
    cuts = [0] if kind == "binary" else [-1, 0.3, 1.5]
    return np.searchsorted(cuts, first + rng.logistic(size=len(first))) * 1.0


def problems(kind, rows=120, stack=1, seed=0):
    """Three numbers on unlike scales and two indicators of one variable; bootstrap weights if a stack."""
    rng = np.random.default_rng(seed)
    z, level = rng.normal(size=(3, rows)), rng.integers(3, size=rows)
    x = np.vstack([z * [[10], [1], [0.01]] + [[50], [0], [1]], level == 1, level == 2])
    y = outcomes(kind, [z[0] - 0.5 * z[1] + (level == 1), z[2]], rng)
    weights = rng.multinomial(rows, np.full(rows, 1 / rows), stack) if stack > 1 else np.ones((1, rows))
    layout = Layout(np.array([0, 1, 2, 3, 3]), np.array([False, False, False, True, True]))
    return Problems(x[None], y, weights * 1.0, KINDS[kind], layout, np.arange(rows), np.arange(stack))


def patients(kind="binary", rows=200, seed=0, gaps=0.0):
    """A table of patients, and the flags that `fit` needs for it."""
    rng = np.random.default_rng(seed)
    frailty = rng.normal(size=rows)
    age, marker = 60 + 8 * frailty + rng.normal(0, 6, rows), frailty + rng.normal(0, 0.7, rows)
    pain = np.searchsorted([-0.5, 0.8], frailty + rng.normal(size=rows))
    smoker = rng.random(rows) < 0.3
    y = outcomes(kind, [(age - 60) / 20 + marker + 0.7 * (pain == 2) - 0.3, smoker * 1.5], rng)
    table = pl.DataFrame(
        {
            "age": age.round(1),
            "marker": marker.round(3),
            "pain": np.array(["none", "some", "typical"])[pain],
            "smoker": np.where(smoker, "yes", "no"),
            "y": y,
        }
    )
    for name in ("marker", "pain"):
        table = table.with_columns(pl.when(pl.Series(rng.random(rows) >= gaps)).then(name))
    return table, {"outcome": "y", "kind": kind}


def noise(seed, rows, columns):
    rng = np.random.default_rng(seed)
    return pl.DataFrame(rng.normal(size=(rows, columns)), orient="row").with_columns(y=rng.random(rows) < 0.5)


def codes(result):
    return {finding.code for finding in result.findings}
