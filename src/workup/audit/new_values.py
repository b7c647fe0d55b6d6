"""Another hospital's own codes for "not known", in a column that a model has already."""

from dataclasses import replace

import numpy as np

from workup.audit.missing_codes import Habits, codes_among_levels, label_and_unit, settle_codes
from workup.audit.recognition import recognise
from workup.audit.suspects import Suspect
from workup.audit.values import Numbers
from workup.audit.variables import overruled
from workup.findings import Finding
from workup.study.codes import CODES
from workup.study.number_judge import NumberJudge
from workup.study.settings import Study, VariableSettings
from workup.study.spellings import level_finder
from workup.study.variables import Variable
from workup.tables.cells import number_text, quote
from workup.tables.names import counted
from workup.tables.table import Column


def codes_elsewhere(
    variable: Variable, column: Column, study: Study, habits: Habits
) -> tuple[tuple[str, ...], list[Finding]]:
    """A level of the model, or a 0 that it took as real in training, is not doubted here."""
    findings = _remembered(variable, column)
    if "missing-code" in overruled(study, column.name):
        return (), findings
    column = replace(column.without(variable.missing), texts=(), codes=None)
    label, unit = label_and_unit(column, VariableSettings(label=variable.label, unit=variable.unit))
    numbers = Numbers.of(column, None)
    found = numbers.suspects(
        recognise((variable.name, label), unit, numbers.sample) if variable.bounds else None
    )
    if variable.levels:
        levels = level_finder(variable.levels, variable.spellings)
        codes, told = codes_among_levels(column, levels)
        found = [one for one in found if number_text(one.code) not in (*levels, *codes)]
    else:
        judge, codes, told = NumberJudge(variable, ()), (), []
        found = [one for one in found if one.alone == "missing" or one.code or not judge.is_ordinary(0)]
        # Too few to stand out in this file, they would otherwise cost their patients.
        refused = {end for end in numbers.ends if end in CODES and judge.looks_like_a_code(end)}
        found += [
            Suspect(code, int((column.numbers == code).sum()), "missing", "missing")
            for code in refused - {one.code for one in found}
        ]
    more, asked = settle_codes(column, found, habits)
    return (*codes, *map(number_text, more)), [*findings, *told, *asked]


def _remembered(variable: Variable, column: Column) -> list[Finding]:
    """Where training's code could be a real value here."""
    judge = NumberJudge(variable, ())
    codes = sorted(code for code in judge.coded if variable.seen and judge.judge(code)[2])
    if not codes or not (rows := int(np.isin(column.numbers, codes).sum())):
        return []
    message = (
        f"{quote(column.name)} is {' or '.join(map(number_text, codes))} in {counted(rows, 'row')}, which meant "
        '"not known" in training. Read as missing.'
    )
    return [Finding("missing-code", (column.name,), message)]
