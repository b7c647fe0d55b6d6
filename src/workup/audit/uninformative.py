"""The steps that set aside rows and columns from which nothing can be learned."""

import numpy as np

from workup.audit.left_out import blank_rows, level_lost, without_predictors
from workup.audit.state import Audit
from workup.audit.variables import Predictor
from workup.core.questions import Objection
from workup.tables.cells import quote
from workup.tables.names import counted


def drop_blank_rows(audit: Audit) -> None:
    """A column that will be set aside is no help to a row."""
    usable = [
        predictor.values
        for predictor in audit.predictors.values()
        if not _lack_of_information(predictor) or _is_kept(predictor, audit)
    ]
    blank = blank_rows(usable, len(audit.table.rows))
    if not usable or not blank.any():
        return
    if objection := level_lost(blank, audit.outcome, audit.y):
        audit.findings.append(Objection("no-predictors", (), objection))
        return
    audit.findings.append(without_predictors(blank, audit.outcome, audit.y))
    audit.keep_rows(~blank)


def set_aside_empty_and_constant(audit: Audit) -> None:
    for name, predictor in list(audit.predictors.items()):
        if not (lack := _lack_of_information(predictor)):
            continue
        code, seen = lack
        if _is_kept(predictor, audit):
            audit.note(code, name, f"{quote(name)} {seen}. Kept, as the study asks.")
        else:
            audit.note(code, name, f"{quote(name)} {seen}. Set aside.")
            audit.leave_out(name, code)
    if not audit.predictors and not audit.objections:
        reasons = ", ".join(f"{quote(name)} ({why})" for name, why in list(audit.left_out.items())[:12])
        message = "No column is left to predict from" + f"; left out: {reasons}" * bool(reasons) + "."
        audit.findings.append(Objection("no-columns", (), message))


def _lack_of_information(predictor: Predictor) -> tuple[str, str] | None:
    """A finding's code and what was seen, if a predictor is nearly empty or constant."""
    count = len(predictor.values)
    known = count - int(np.count_nonzero(np.isnan(predictor.values)))
    if not known or known < min(0.05 * count, 100):
        return (
            "nearly-empty",
            f"is missing in {1 - known / count:.0%} of the rows ({counted(known, 'value')})",
        )
    variable = predictor.variable
    varies = variable.seen[0] < variable.seen[1] if variable.seen else len(variable.levels) > 1
    return None if varies else ("constant", "has the same value for every patient")


def _is_kept(predictor: Predictor, audit: Audit) -> bool:
    """Whether the study asks for a predictor, and a model could take it."""
    variable = predictor.variable
    if variable.name not in audit.study.keep or np.isnan(predictor.values).all():
        return False
    return bool(variable.seen) or len(variable.levels) > 1
