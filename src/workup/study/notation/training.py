"""A training table with one plain number or level in each cell."""

from dataclasses import replace

import numpy as np

from workup.findings import Finding
from workup.study.columns import codes_for
from workup.study.notation.choices import read_choices
from workup.study.notation.dates import offer_age, read_dated_ranges
from workup.study.notation.pressures import holds_pressures, split_pressures
from workup.study.notation.quantities import read_quantities
from workup.study.notation.signs import read_dashes, read_ticks, without_missing_codes
from workup.study.settings import Study, VariableSettings
from workup.tables.cells import ANSWERS, key
from workup.tables.names import matches, rejoin
from workup.tables.table import Column, Table

_UNSAID = VariableSettings()


def read_notation(table: Table, study: Study) -> Table:
    """Its findings tell what was done. It comes before the study's names are checked, since it makes columns."""

    def named(*names: str | None) -> set[str]:
        given = rejoin([name for name in names if name], table.columns)
        return {found for name in given for found in matches(name, table.columns)}

    ignored, outcome = named(*study.ignore), named(study.outcome)
    untouched = ignored | named(study.patient, study.centre, table.patient, table.centre, *table.bookkeeping)
    settings = {found: said for name, said in study.variables.items() for found in named(name)}
    columns: dict[str, Column] = {}
    findings = list(table.findings)
    for name, column in table.columns.items():
        made = [column]
        if name not in untouched and not column.value_labels:
            said = settings.get(name, _UNSAID)
            if name in outcome and study.levels and not said.levels:
                said = said.model_copy(update={"levels": study.levels})
            codes = (*codes_for(name, study.missing), *map(key, said.missing))
            plain = _without(column, codes)
            made, found = _read(plain, table, said, name in outcome)
            if any(one.name != name and one.name in table.columns for one in made) or (
                made[0] is plain and not found
            ):
                made, found = [column], []
            findings += found
        columns |= {one.name: one for one in made}
    ages, found = offer_age(table, ignored)
    columns |= {one.name: one for one in ages}
    # With more columns, the numbers no longer lie end to end in the table's memory.
    memory = table.memory if columns.keys() == table.columns.keys() else None
    return replace(table, columns=columns, findings=(*findings, *found), memory=memory)


def _without(column: Column, codes: tuple[str, ...]) -> Column:
    """The study's codes for "not known" are no results, and no blanks either."""
    if not codes:
        return column
    written = column.filled() if column.gaps is None else column.filled() | column.gaps.filled()
    return replace(column.without(codes), gaps=Column(column.name, np.where(written, 0.0, np.nan)))


def _read(
    column: Column, table: Table, said: VariableSettings, is_outcome: bool
) -> tuple[list[Column], list[Finding]]:
    """The column itself if it is read as it stands."""
    is_yes_no = sorted(ANSWERS.get(key(level), -1) for level in said.levels) == [0, 1]
    if said.value_labels:
        return [column], []
    read = read_ticks(column, is_outcome, is_yes_no) if is_yes_no or not (said.levels or said.type) else None
    if column.codes is not None and not all(text in said.levels for text in column.texts):
        read = read or read_dated_ranges(column) or without_missing_codes(column)
    if read:
        return [read[0]], read[1]
    if column.codes is None or said.levels or said.type == "levels":
        return [column], []
    if holds_pressures(column) and not is_outcome:
        return split_pressures(column, table)
    if not is_outcome and (choices := read_choices(column, said.type == "number")):
        return choices
    read = (None if said.type else read_dashes(column, table)) or read_quantities(column, table, said)
    return [read[0]], read[1]
