"""Numbers that stand for "not known": read as missing on proof or by the table's habit, and otherwise asked about."""

from collections import Counter
from collections.abc import Collection, Sequence
from functools import cached_property

import numpy as np

from workup.audit.recognition import recognise
from workup.audit.samples import known, sorted_sample
from workup.audit.suspects import Suspect, Verdict, suspects
from workup.core.questions import Doubt
from workup.findings import Finding
from workup.study.codes import CODES, stands_apart
from workup.study.measurements import unit_in_name
from workup.study.settings import Study, VariableSettings
from workup.tables.cells import PLAIN_NUMBER, key, number_text, quote
from workup.tables.names import counted
from workup.tables.table import Column, Table

MAYBE_CODE = Doubt(
    "possible-code",
    '{column} is {values} in {rows}. Is that a real value, or a code for "not known"?',
    {"code": "{values} means that the value is not known.", "real": "{values} is a real value."},
)
_HABIT_ROWS = 3


def label_and_unit(column: Column, settings: VariableSettings) -> tuple[str, str]:
    label = settings.label or column.label or column.name
    return label, settings.unit or column.unit or unit_in_name(column.name)


class Habits:
    """The codes that a table is known to use. It is searched only when some column is in doubt."""

    def __init__(self, table: Table, study: Study) -> None:
        self._columns, self._study = tuple(table.columns.values()), study

    def include(self, suspect: Suspect) -> bool:
        """One slip of the pen is no habit, and does not explain a hundred cells elsewhere."""
        return self._rows[suspect.code] >= min(suspect.rows, _HABIT_ROWS)

    @cached_property
    def _rows(self) -> Counter[float]:
        rows = Counter[float]()
        for column in self._columns:
            settings = self._study.variables.get(column.name, VariableSettings())
            rows.update({float(code): _HABIT_ROWS for code in column.missing if PLAIN_NUMBER.fullmatch(code)})
            sample = sorted_sample(column.numbers)
            # A column of nothing but zeros may be a test that was negative in everyone.
            if not sample.any() or "missing-code" in (*self._study.overrule, *settings.overrule):
                continue
            label, unit = label_and_unit(column, settings)
            scale = recognise((column.name, label), unit, sample)
            found = suspects(sample, sample, (sample[0], sample[-1]), scale)
            rows.update({one.code: one.rows for one in found if one.alone == "missing"})
        return rows


def settle_codes(
    column: Column, found: Sequence[Suspect], habits: Habits
) -> tuple[list[float], list[Finding]]:
    """Which of the suspects are codes; and what was done, or must be asked."""

    def verdict(suspect: Suspect) -> Verdict:
        if suspect.alone != "missing" and "real" in column.said:
            return "ask" if "ask" in (suspect.alone, suspect.by_habit) or habits.include(suspect) else "keep"
        return (
            suspect.by_habit
            if suspect.by_habit != suspect.alone and habits.include(suspect)
            else suspect.alone
        )

    name, findings = column.name, []
    proved = [one for one in found if one.alone == "missing"]
    carried, asked, remarked = (
        [one for one in found if one not in proved and verdict(one) == wanted]
        for wanted in ("missing", "ask", "remark")
    )
    if proved:
        only_zero = [one.code for one in proved] == [0]
        why = "which this measurement cannot be" if only_zero else "far from its other values"
        findings.append(_read_as_missing(name, proved, why))
    if carried:
        findings.append(_read_as_missing(name, carried, "as other columns are where it can be no value"))
    if remarked:
        message = f'{_seen(name, remarked)}. Kept as a real value: if it means "not known", list it as a missing code.'
        findings.append(Finding("possible-code", (name,), message))
    if asked:
        values = {"column": quote(name), "values": _shown(asked), "rows": _rows(asked)}
        flags = {"missing": [f"{name}={number_text(one.code)}" for one in asked]}
        answer, finding = MAYBE_CODE.settle(column.said, [name], values, {"code": flags})
        findings.append(finding)
        carried += asked if answer == "code" else []
    return sorted(one.code for one in proved + carried), findings


def codes_among_levels(column: Column, declared: Collection[str]) -> tuple[tuple[str, ...], list[Finding]]:
    """A -9 or 999 among words, or among the few codes of a column of levels."""
    numbers = np.unique(known(column.numbers)).tolist()
    meant = {*map(key, declared), *column.value_labels}
    unusual = [n for n in numbers if n in CODES and not -1 <= n <= 9 and number_text(n) not in meant]
    rest = [number for number in numbers if number not in unusual]
    codes = [code for code in unusual if not rest or stands_apart(code, rest[0], rest[-1])]
    if not codes:
        return (), []
    found = [Suspect(code, int((column.numbers == code).sum()), "missing", "missing") for code in codes]
    return tuple(map(number_text, codes)), [_read_as_missing(column.name, found, "far from its other values")]


def _read_as_missing(name: str, found: Sequence[Suspect], why: str) -> Finding:
    message = f'{_seen(name, found)}, {why}: a code for "not known". Read as missing.'
    return Finding("missing-code", (name,), message)


def _seen(name: str, found: Sequence[Suspect]) -> str:
    return f"{quote(name)} is {_shown(found)} in {_rows(found)}"


def _shown(found: Sequence[Suspect]) -> str:
    return " or ".join(number_text(one.code) for one in found)


def _rows(found: Sequence[Suspect]) -> str:
    return counted(sum(one.rows for one in found), "row")
