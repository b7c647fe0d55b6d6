"""Rows that a model can neither learn from nor be judged on, and what is said of them."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from workup.arrays import Bools, Floats
from workup.findings import RowsFinding
from workup.study.variables import Outcome
from workup.tables.names import counted


def without_outcome(name: str, known: Bools) -> RowsFinding:
    return _left_out("no-outcome", (name,), "no outcome", ~known)


def blank_rows(predictors: Iterable[Floats], count: int) -> Bools:
    """(count,): where no predictor is known."""
    blank = np.ones(count, bool)
    for values in predictors:
        blank &= np.isnan(values)
        if not blank.any():
            break
    return blank


def level_lost(blank: Bools, outcome: Outcome | None, y: Floats) -> str:
    """Why no model can be fitted without the blank rows, if they are all that a level of the outcome has."""
    if not outcome or not outcome.levels or not len(lost := np.setdiff1d(y, y[~blank])):
        return ""
    return (
        f"Every predictor is blank in all the rows with {outcome.name} = {outcome.levels[int(lost[0])]}, so "
        "nothing can be learned of such patients. Fill in their values, or remove those rows."
    )


def without_predictors(blank: Bools, outcome: Outcome | None, y: Floats) -> RowsFinding:
    """Such rows all get one prediction, so scoring them would measure who was examined, and not the model."""
    finding = _left_out("no-predictors", (), "every predictor blank", blank)
    if outcome and outcome.levels and finding.rows > 1 and np.ptp(y[blank]) == 0:
        level = outcome.levels[int(y[blank][0])]
        return replace(
            finding, message=f"{finding.message} All those left out have {outcome.name} = {level}."
        )
    return finding


def _left_out(code: str, columns: tuple[str, ...], lack: str, dropped: Bools) -> RowsFinding:
    rows = int(dropped.sum())
    message = f"Left out for having {lack}: {counted(rows, 'row')}."
    finding = RowsFinding(code, columns, message, rows, len(dropped))
    if not finding.is_many:
        return finding
    caution = (
        f"That is {rows / len(dropped):.0%} of {len(dropped):,}. The figures describe only the rest, and are biased "
        "if those left out differ from them."
    )
    return replace(finding, message=f"{message} {caution}")
