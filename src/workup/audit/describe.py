"""A description of audited data, as plain values that JSON can hold. It quotes no identifier."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from workup.arrays import Floats
from workup.audit.cautions import patients_needed
from workup.audit.many_levels import MANY_LEVELS
from workup.audit.samples import count_distinct, known
from workup.audit.state import Audit
from workup.core.questions import Unsettled
from workup.errors import WorkupError
from workup.stats.rounding import FEW_ROWS, shared_range, shown_range
from workup.study.cohort import Cohort
from workup.study.columns import FEW_CODES, holds_numbers, read_levels, read_numbers
from workup.study.measurements import bare_name, measurement_named
from workup.study.settings import VariableSettings
from workup.tables.cells import quote
from workup.tables.names import find_all
from workup.tables.table import Table

_SEX = {"sex", "gender", "male", "female", "gioitinh", "gioi", "性别"}
_BINS = 12


def describe(audit: Audit, by: Sequence[str] = ()) -> dict[str, Any]:
    """The outcome is broken down by the columns named, or else by sex, age and centre."""
    assert audit.as_read is not None
    table = audit.as_read
    if len(audit.table.rows) < len(table.rows):
        table = table.take(np.searchsorted(table.rows, audit.table.rows))
    read = {
        v.name: (v.label, v.unit, v.levels, row) for v, row in zip(audit.variables, audit.values, strict=True)
    }
    roles = dict.fromkeys(read, "predictor") | audit.left_out
    if outcome := audit.outcome:
        read[outcome.name] = outcome.label, outcome.unit, outcome.levels, audit.y
        roles[outcome.name] = "outcome"
    elif by and not audit.study.outcome:
        raise WorkupError("--by shows the outcome in each group, so it needs --outcome.")
    if audit.study.centre and audit.centres and audit.centres.names:
        read[audit.study.centre] = audit.study.centre, "", audit.centres.names, audit.centres.values
    columns = []
    for name, column in table.columns.items():
        if name in read:
            label, unit, levels, values = read[name]
            about = {"label": label, "unit": unit, **distribution(levels, values)}
        else:
            about = {
                "label": column.label or name,
                "unit": column.unit,
                "type": "text" if column.texts else "number",
                "distinct": count_distinct(np.sort(known(column.numbers))) + len(column.texts),
                "missing": int((~column.filled()).sum()),
            }
        columns.append({"name": name, "role": roles[name], **about})
    groups: list[dict[str, Any]] = []
    size = None
    if cohort := audit.cohort:
        usual = [
            n for n in read if roles[n] != "outcome" and (is_sex(n) or is_age(n) or roles[n] == "centre")
        ]
        for name in find_all(by, table.columns, f"--by: {table.source} has no column") or usual:
            levels, values = read[name][2:] if name in read else _other_column(table, name, roles[name])
            groups.append({"column": name, "groups": _outcome_by(cohort, *bands(name, levels, values))})
        if cohort.variables:
            size = dict(zip(("needed", "parameters"), patients_needed(cohort), strict=True))
    return {
        "source": table.source,
        "rows_read": audit.rows_read,
        "rows": len(table.rows),
        "patients": int(audit.patients.max()) + 1 + audit.twins,
        "outcome": audit.study.outcome,
        "kind": audit.study.kind,
        "predictors": [variable.name for variable in audit.variables],
        "columns": columns,
        "outcome_by": groups,
        "sample_size": size,
        "findings": [
            {"code": one.code, "columns": list(one.columns), "message": one.message} for one in audit.findings
        ],
        **Unsettled(audit.objections).to_dict(),
    }


def is_sex(name: str) -> bool:
    return bare_name(name) in _SEX


def is_age(name: str) -> bool:
    measurement = measurement_named(name)
    return measurement is not None and measurement.name == "age"


def distribution(levels: Sequence[str], values: Floats) -> dict[str, Any]:
    ascending = np.sort(known(values))
    about = {"distinct": count_distinct(ascending), "missing": len(values) - len(ascending)}
    if levels:
        counts = np.bincount(ascending.astype(np.intp), minlength=len(levels)).tolist()
        return {"type": "levels", **about, "levels": dict(zip(levels, counts, strict=True))}
    if len(ascending) < FEW_ROWS:
        # Any summary of so few would give their own values away.
        return {"type": "number", **about}
    low, high = shown_range(ascending)
    quantiles = [low, *np.quantile(ascending, [0.25, 0.5, 0.75]).tolist(), high]
    edges = np.linspace(quantiles[0], quantiles[-1], min(_BINS, about["distinct"]) + 1)
    counts = np.diff([0, *np.searchsorted(ascending, edges[1:-1]), len(ascending)]).tolist()
    return {
        "type": "number",
        **about,
        **dict(zip(("min", "q1", "median", "q3", "max"), quantiles, strict=True)),
        "mean": float(ascending.mean()),
        "sd": float(ascending.std(ddof=1)),
        "histogram": {"edges": edges.tolist(), "counts": counts},
    }


def _other_column(table: Table, name: str, role: str) -> tuple[tuple[str, ...], Floats]:
    column = table.columns[name]
    if role in ("identifier", "patient") or len(column.texts) > MANY_LEVELS:
        raise WorkupError(f"--by {quote(name)} would list patients one by one. Choose a column of groups.")
    if holds_numbers(column, VariableSettings()):
        return (), read_numbers(column, table)[0]
    levels = read_levels(column, table)
    return levels.names, levels.values


def bands(name: str, levels: Sequence[str], values: Floats) -> tuple[Sequence[str], Floats]:
    """Levels as they are, ages by decade, and other numbers by quartile."""
    if levels:
        return levels, values
    distinct = np.unique(known(values))
    if len(distinct) <= FEW_CODES:
        cuts, names = _few_bands(np.sort(known(values)))
    else:
        if is_age(name) and distinct[-1] <= 125 and distinct[-1] - distinct[0] > 20:
            cuts = 10 * np.arange(distinct[0] // 10 + 1, distinct[-1] // 10 + 1)
        else:
            cuts = np.unique(np.quantile(known(values), [0.25, 0.5, 0.75], method="lower"))
        names = [
            f"under {cuts[0]:g}",
            *(f"{a:g} to under {b:g}" for a, b in pairwise(cuts)),
            f"{cuts[-1]:g} or more",
        ]
    return names, np.where(np.isnan(values), np.nan, np.searchsorted(cuts, values, side="right"))


def _few_bands(ascending: Floats) -> tuple[Floats, list[str]]:
    """A band for each value, but the rare ones at either end, which are patients' own, join their neighbour."""
    if not len(ascending):
        return ascending, []
    shown = np.unique(np.clip(ascending, *shared_range(ascending)))
    names = [f"{value:g}" for value in shown]
    if len(shown) == 1 and ascending[0] < ascending[-1]:
        return shown[1:], ["all"]
    names[0] += " or less" if ascending[0] < shown[0] else ""
    names[-1] += " or more" if ascending[-1] > shown[-1] else ""
    return shown[1:], names


def _outcome_by(cohort: Cohort, names: Sequence[str], groups: Floats) -> list[dict[str, Any]]:
    members = [(name, groups == index) for index, name in enumerate(names)] + [
        ("not known", np.isnan(groups))
    ]
    return [
        {
            "group": name,
            "rows": int(rows.sum()),
            "outcome": distribution(cohort.outcome.levels, cohort.y[rows]),
        }
        for name, rows in members
        if rows.any()
    ]
