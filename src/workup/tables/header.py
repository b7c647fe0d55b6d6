"""Where among the first rows the header is, if there is one."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from workup.core.questions import Doubt, Unsettled
from workup.errors import WorkupError
from workup.findings import Finding
from workup.tables.cells import is_value, is_word
from workup.tables.header_rows import Header, Row
from workup.tables.limits import check_size
from workup.tables.names import counted, distinct_names, listed
from workup.tables.table import Reading

HEAD = 50
"""The header is looked for in this many rows."""
NO_HEADER = Doubt(
    "no-header",
    "{source} seems to have no header: row {row} holds values ({cells}). Does that row name the columns?",
    {
        "names": "Yes, those are the names.",
        "patient": "No, it is a patient. Name the {columns}, with these names or better ones.",
    },
)


@dataclass(frozen=True)
class Layout:
    source: str
    names: list[str]
    """Empty where the header has none."""
    labels: list[str]
    units: list[str]
    start: int
    """The index of the first row below the header."""
    findings: tuple[Finding, ...]


def find_layout(source: str, head: Sequence[Row], reading: Reading) -> Layout:
    """Find the header among the first rows, whose cells have been stripped of spaces."""
    if not any(map(any, head)):
        raise WorkupError(f"{source} is empty. It needs a row of column names and a row for each patient.")
    check_size(source, 0, max(map(len, head)))
    at = _wordiest(head) if reading.header_row is None else reading.header_row - 1
    if at is None:
        return _headless(source, head, reading)
    if at >= len(head) or not any(head[at]):
        raise WorkupError(f"{source} has no names in row {at + 1}. Give --header-row a row from 1 to {HEAD}.")
    header = Header(head, at, reading)
    names, notes = header.names, header.notes()
    if reading.columns:
        names = _renamed(source, [bool(name) for name in names], reading.columns)
        notes.append(f"The names given with --columns take the place of those in row {header.at + 1}.")
    names = distinct_names(source, names)
    findings = tuple(Finding("reading", (), note) for note in notes)
    return Layout(source, names, header.labels, header.units, header.start, findings)


def _wordiest(head: Sequence[Row]) -> int | None:
    """The row with the most words that appear nowhere else in their columns, unless it looks like data."""
    rows = dict.fromkeys(map(tuple, head))
    seen = Counter(cell for row in rows for cell in enumerate(row))
    # A name may be written again as its own label, just above or below.
    seen.subtract(
        (i, a) for upper, lower in zip(rows, list(rows)[1:], strict=False) if not any(map(is_value, (*upper, *lower)))
        for i, (a, b) in enumerate(zip(upper, lower, strict=False)) if a == b and seen[i, a] == 2
    )  # fmt: skip
    lone = {place for place, count in seen.items() if count == 1 and is_word(place[1])}
    names = [len({cell for i, cell in enumerate(row) if (i, cell) in lone}) for row in head]
    best = max(names)
    # Of two such rows, the header has the longer unbroken run below it.
    at = max(
        (i for i, row in enumerate(head) if names[i] == best and any(row)),
        key=lambda i: len(list(takewhile(any, head[i:]))),
    )
    values = sum(bool(cell) and (seen[i, cell] > 1 or is_value(cell)) for i, cell in enumerate(head[at]))
    below = [row for row in head[at + 1 :] if any(row)]
    # A patient's name and notes are lone words too, but stand over more of their kind, not over numbers.
    over_numbers = any(
        (i, cell) in lone and i < len(row) and is_value(row[i])
        for row in below
        for i, cell in enumerate(head[at])
    )
    return at if best > values and (over_numbers or not any(map(is_value, head[at]))) else None


def _headless(source: str, head: Sequence[Row], reading: Reading) -> Layout:
    width = Counter(len(row) for row in head if any(row)).most_common(1)[0][0]
    start = next(i for i, row in enumerate(head) if len(row) == width and any(row))
    used = [any(i < len(row) and row[i] for row in head[start:]) for i in range(width)]
    if not reading.columns:
        values = {
            "source": source,
            "row": str(start + 1),
            "cells": listed(head[start], 4),
            "columns": counted(sum(used), "column"),
        }
        plain = ",".join(f"v{i + 1}" for i in range(sum(used)))
        settings: dict[str, dict[str, Any]] = {
            "names": {"header_row": start + 1},
            "patient": {"columns": plain},
        }
        raise Unsettled([NO_HEADER.ask([], values, settings)])
    names = distinct_names(source, _renamed(source, used, reading.columns))
    above = sum(map(any, head[:start]))
    note = Finding(
        "reading", (), f"The data start in row {start + 1}; left out above: {counted(above, 'row')}."
    )
    return Layout(source, names, [""] * width, [""] * width, start, (note,) if above else ())


def _renamed(source: str, used: Sequence[bool], given: Sequence[str]) -> list[str]:
    if len(given) == len(used):
        return list(given)
    if len(given) != sum(used):
        raise WorkupError(
            f"--columns gives {counted(len(given), 'name')}, but {source} has {sum(used)} columns."
        )
    names = iter(given)
    return [next(names) if is_used else "" for is_used in used]
