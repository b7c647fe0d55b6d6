"""Giving a table one row for each patient, where its form shows that it has not."""

from collections.abc import Iterable

from workup.tables.reshaping.long import read_long
from workup.tables.reshaping.long_roles import may_hold_tests
from workup.tables.reshaping.redcap import has_events, read_redcap
from workup.tables.table import Reading, Table


def reshaped(table: Table, reading: Reading) -> Table:
    if not len(table.rows) or not table.columns:
        return table
    table = read_redcap(table, reading)
    return table if table.patient else read_long(table, reading)


def may_be_reshaped(names: list[str], cells: Iterable[object], wanted: Iterable[str]) -> bool:
    """For a few new patients, who are otherwise read without making a table of them."""
    return has_events(names) or may_hold_tests(names, cells, wanted)
