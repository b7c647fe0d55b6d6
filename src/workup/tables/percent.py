"""One scale for percentages: 45% is 45, whether it is a text or a workbook's 0.45 shown as 45%."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from workup.arrays import Bools
from workup.core.questions import Doubt
from workup.findings import Finding
from workup.tables.cells import number_text, quote, readings
from workup.tables.names import counted, listed
from workup.tables.table import Column, Reading, Table

FRACTIONS = Doubt(
    "percent-or-fraction",
    "{column} holds percentages, and {cells} with no percent sign and no greater than 1, such as {number}. "
    "What do those mean?",
    {
        "fraction": "They are fractions: {number} is {hundredfold}%.",
        "percent": "They are percentages too: {number} is {number}%.",
    },
)
_LOOKED_AT = 200


def written_as_percent(column: Column) -> Bools | None:
    """Which cells are texts such as 45%, if any are. The column's texts must not have been read yet."""
    if column.codes is None or not any(map(_is_percent, column.texts[:_LOOKED_AT])):
        return None
    return np.array([*map(_is_percent, column.texts), False])[column.codes]


def _is_percent(text: str) -> bool:
    return text.rstrip().endswith(("%", "％")) and bool(readings(text))


def on_one_scale(
    table: Table, written: Mapping[str, Bools | None], formatted: Mapping[str, Bools], reading: Reading
) -> Table:
    """`written` has each column's cells that were texts such as 45%, and `formatted` those that a sheet shows so."""
    columns, findings, scaled = dict(table.columns), list(table.findings), []
    for name, column in table.columns.items():
        marked = written.get(name)
        if name in formatted:
            fractions = formatted[name] & ~np.isnan(column.numbers)
            fractions = fractions if marked is None else fractions & ~marked
            if fractions.any():
                column = _hundredfold(column, fractions)
                marked = fractions if marked is None else marked | fractions
                scaled.append(name)
        if marked is None or not marked.any():
            continue
        bare = ~marked & ~np.isnan(column.numbers)
        if reading.uses(name) and _may_be_fractions(column, bare, marked):
            number = float(column.numbers[bare].max())
            values = {
                "column": quote(name),
                "cells": counted(int(bare.sum()), "number"),
                "number": number_text(number),
                "hundredfold": f"{100 * number:.12g}",
            }
            choice, finding = FRACTIONS.settle(reading.said_of(name), [name], values)
            findings.append(finding)
            column = _hundredfold(column, bare) if choice == "fraction" else column
        columns[name] = replace(column, unit=column.unit or "%")
    if scaled:
        message = f"Percentages are read as the sheet shows them, so 45% is 45: {listed(scaled)}."
        findings.append(Finding("reading", tuple(scaled), message))
    return replace(table, columns=columns, findings=tuple(findings))


def _hundredfold(column: Column, cells: Bools) -> Column:
    """Rounded, since 100 times 0.57 is not quite 57."""
    return replace(column, numbers=np.where(cells, np.round(100 * column.numbers, 12), column.numbers))


def _may_be_fractions(column: Column, bare: Bools, marked: Bools) -> bool:
    """Whether the bare numbers all lie from 0 to 1, where few of the percentages do."""
    numbers, percentages = column.numbers[bare], np.abs(column.numbers[marked])
    if not numbers.any() or np.abs(numbers).max() > 1:
        return False
    return float(np.mean(percentages <= 1)) ** int(np.count_nonzero(numbers)) < 0.05
