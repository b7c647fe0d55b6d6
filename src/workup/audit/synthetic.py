"""Rows that were made up to balance the classes, by interpolating between real ones (SMOTE)."""

import numpy as np

from workup.audit.neighbours import FEWEST_COLUMNS, FEWEST_ROWS, between_others
from workup.audit.state import Audit
from workup.core.questions import Doubt
from workup.findings import RowsFinding
from workup.tables.cells import quote
from workup.tables.names import counted

_MOST_ROWS = 100_000
_MADE_UP_OR_REAL = Doubt(
    "synthetic-rows",
    "About {share} of the rows with {column} = {level} lie on a straight line between two others, as rows made by "
    "SMOTE do. Such rows make any model look better than it is, and its risks too high. The table as it was before "
    "would be best.",
    {
        "synthetic": "They were made up: leave out those that can be found.",
        "real": "All the rows are real patients.",
    },
)


def ask_about_synthetic_rows(audit: Audit) -> None:
    """Only in one class and not in all: a patient's visits, or a formula, would put rows in line in every class."""
    outcome, y = audit.outcome, audit.y
    if not outcome or not outcome.levels or len(y) > _MOST_ROWS or audit.patients.max() < 0.5 * len(y):
        return
    numbers = [one.values for one in audit.predictors.values() if one.variable.seen]
    whole = [one for one in numbers[:40] if not np.isnan(one.sum()) and len(np.unique(one[:1000])) > 15]
    levels = [level for level in range(len(outcome.levels)) if (y == level).sum() >= FEWEST_ROWS]
    balanced = (
        len(levels) > 1 and np.ptp(sizes := np.sort(np.bincount(y.astype(np.intp)))[-2:]) < 0.6 * sizes[1]
    )
    if len(whole) < FEWEST_COLUMNS or not balanced:
        return
    table = np.array([one / one.std() for one in whole])

    # Made-up rows are usually added at the end.
    shares = {level: between_others(table[:, y == level][:, -600:]).mean() for level in levels}
    suspects = [level for level in levels if shares[level] > 0.2 + 2 * min(shares.values())]
    if not suspects:
        return
    first = suspects[0]
    values = {"share": f"{shares[first]:.0%}", "column": quote(outcome.name), "level": outcome.levels[first]}
    choice, finding = _MADE_UP_OR_REAL.settle(
        audit.study.reading.said_of(outcome.name), [outcome.name], values
    )
    audit.findings.append(finding)
    if choice == "synthetic":
        made_up = np.zeros(len(y), bool)
        for level in suspects:
            made_up[y == level] = between_others(table[:, y == level])
        message = (
            f"Left out as made up: {counted(int(made_up.sum()), 'row')}. Others may remain, so the figures may still "
            "flatter the model."
        )
        audit.findings.append(RowsFinding("synthetic-rows", (), message, int(made_up.sum()), len(y)))
        audit.keep_rows(~made_up)
