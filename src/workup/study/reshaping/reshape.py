"""Giving a table one row for each patient, where its form shows that it has not."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from workup.study.reshaping.long import read_long
from workup.study.reshaping.long_roles import may_hold_tests
from workup.study.reshaping.redcap import has_events, read_redcap
from workup.study.reshaping.unit_columns import with_stated_units
from workup.study.variables import Variable
from workup.tables.read import read_table
from workup.tables.table import Reading, Table


def read_reshaped(data: Any, reading: Reading, model: Sequence[Variable] = ()) -> Table:
    """`data` is a path, a frame, or a table that has been read and reshaped. `model` has the variables sought."""
    return data if isinstance(data, Table) else reshaped(read_table(data, reading), reading, model)


def reshaped(table: Table, reading: Reading, model: Sequence[Variable]) -> Table:
    """With one row for each patient, and the user's answers beside their columns."""
    if len(table.rows) and table.columns:
        for step in (read_redcap, read_long, with_stated_units):
            table = table if table.patient else step(table, reading, model)
    if not reading.answers:
        return table
    columns = {name: replace(column, said=reading.said_of(name)) for name, column in table.columns.items()}
    return replace(table, columns=columns)


def may_be_reshaped(names: list[str], cells: Iterable[object], wanted: Iterable[str]) -> bool:
    """For a few new patients, who are otherwise read without making a table of them."""
    return has_events(names) or may_hold_tests(names, cells, wanted)
