"""From one column of a table to a repaired variable."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from workup.arrays import Floats
from workup.audit.many_levels import holds_codes, levels_to_keep, pooling
from workup.audit.missing_codes import Habits, codes_among_levels, label_and_unit
from workup.audit.samples import known
from workup.audit.unordered import holds_categories
from workup.audit.values import Numbers, judge_numbers
from workup.errors import WorkupError
from workup.findings import Finding
from workup.study.columns import codes_by_column, holds_numbers, read_levels, read_numbers
from workup.study.settings import Study, VariableSettings
from workup.study.variables import Variable
from workup.tables.cells import key, quote
from workup.tables.table import Column, Table

_UNSAID = VariableSettings()
_NO_NUMBER: dict[str, object] = {"seen": None, "bounds": None, "whole": False, "domain": "any"}


@dataclass(frozen=True)
class Predictor:
    variable: Variable
    values: Floats
    settings: VariableSettings
    """With all that was assumed written in."""


def settings_of(study: Study, name: str) -> VariableSettings:
    return study.variables.get(name, _UNSAID)


def overruled(study: Study, name: str) -> set[str]:
    return {*study.overrule, *settings_of(study, name).overrule}


def with_own_codes(table: Table, study: Study) -> tuple[Table, list[Finding]]:
    """The table with the study's labels for values, and gaps for its missing codes."""
    given = codes_by_column(study.missing, table.columns)
    columns, blanked = {}, {}
    for name, column in table.columns.items():
        settings = settings_of(study, name)
        if settings.value_labels and settings.type == "number":
            raise WorkupError(
                f'{quote(name)} has value_labels, which are for levels. Remove type = "number".'
            )
        codes = (*given[name], *map(key, settings.missing))
        labels = {key(value): label for value, label in settings.value_labels.items()}
        # The study may rename what the file calls a code, as well as the code.
        renamed = {code: labels.get(key(label), label) for code, label in column.value_labels.items()}
        column = replace(column, value_labels=renamed | labels, missing=codes + column.missing)
        columns[name] = column.without(codes)
        if codes and (count := int(column.filled().sum() - columns[name].filled().sum())):
            blanked[name] = f"{quote(name)} ({count:,})"
    message = f"Read as missing by the study's own codes: cells of {', '.join(blanked.values())}."
    return replace(table, columns=columns), [Finding("missing-code", tuple(blanked), message)] * bool(blanked)


def repaired(
    column: Column, table: Table, study: Study, settings: VariableSettings, habits: Habits | None = None
) -> tuple[Variable, Column, Sequence[Finding]]:
    """If the column holds numbers they are final; levels are left for the caller to read.

    Whoever reads many columns of a table gives them one `habits`, so that it is searched only once.
    """
    spared, (label, unit) = overruled(study, column.name), label_and_unit(column, settings)
    variable = Variable(
        name=column.name,
        label=label,
        unit=unit,
        levels=(),
        seen=None,
        missing=tuple(dict.fromkeys(column.missing)),
        spellings={},
        bounds=None,
        picked=column.picked,
    )
    if holds_numbers(column, settings):
        cells, remarks = read_numbers(column, table)
        numbers = Numbers.of(replace(column, numbers=cells, texts=(), codes=None), column.censored)
        variable, column, findings = judge_numbers(
            variable, numbers, table.rows, habits or Habits(table, study), spared
        )
        return variable, column, [*remarks, *findings]
    if "missing-code" in spared:
        return variable, column, []
    codes, findings = codes_among_levels(column, settings.levels)
    return variable.model_copy(update={"missing": variable.missing + codes}), column.without(codes), findings


def _holds_signs(variable: Variable, values: Floats) -> bool:
    """Whether it is -1, 0 and 1. As levels they are right whether -1 is a fall or a code for "not known"."""
    narrow = variable.whole and variable.seen and -2 <= variable.seen[0] < 0 < variable.seen[1] <= 2
    return bool(narrow) and np.unique(known(values)).tolist() == [-1, 0, 1]


def read_predictor(
    column: Column, table: Table, study: Study, habits: Habits, pool: bool
) -> tuple[Predictor, list[Finding]]:
    settings, findings = settings_of(study, column.name), []
    if (
        not settings.type
        and (holds_codes(column) or holds_categories(column))
        and holds_numbers(column, settings)
    ):
        settings = settings.model_copy(update={"type": "levels"})
        message = f'{quote(column.name)} is read as codes. If it is a quantity, set type = "number" for it.'
        findings.append(Finding("reading", (column.name,), message))
    variable, column, repairs = repaired(column, table, study, settings, habits)
    findings += repairs
    values, assumed = column.numbers, dict[str, object](type="number")
    if variable.seen is None or (not settings.type and _holds_signs(variable, values)):
        levels = read_levels(column, table, settings.levels or (levels_to_keep(column) if pool else ()))
        findings += [*levels.findings, *pooling(column.name, levels)]
        variable = variable.model_copy(
            update={"levels": levels.names, "spellings": levels.spellings} | _NO_NUMBER
        )
        values, assumed = levels.values, {"type": "levels", "levels": levels.names}
    elif variable.seen == (0, 1) and not settings.type and not np.any(values * (1 - values) > 0):
        # So that 0/1 and no/yes make the same model, and a 2 in a new file is not twice yes.
        variable, assumed = variable.model_copy(update={"levels": ("0", "1")} | _NO_NUMBER), {}
    settings = settings.model_copy(update={"label": variable.label, "unit": variable.unit, **assumed})
    return Predictor(variable, values, settings), findings
