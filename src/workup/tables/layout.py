"""Where the table lies among the titles, units and totals that people put round it."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import takewhile

import numpy as np

from workup.errors import WorkupError
from workup.findings import Finding
from workup.tables.cells import GAPS, Mark, fold, is_date, limit_of, quote, readings, tidy
from workup.tables.collect import Collector, marks_in, settle
from workup.tables.limits import check_size
from workup.tables.names import counted, listed
from workup.tables.table import Column, Reading, Table

HEAD = 50
"""The header is looked for in this many rows."""
_FOOT = 20
_UNIT = re.compile(
    r"[(\[].*[)\]]|\S*[^\W\d]\S*/\S+|/\w+|%|°[cf]|[kmcμn]?[gml]|mm ?hg|kpa|bpm|lbs?|fl|pg|units?|count|"
    r"y(ea)?rs?|months?|weeks?|days?|h(ours?)?|min|m?s|tuổi|岁"
)
_TOTALS = re.compile(
    r"((grand )?totals?|sum|mean|average|median|sd|tổng( cộng)?|trung bình|合计|总计|平均值?):?"
)


@dataclass(frozen=True)
class Layout:
    source: str
    names: list[str]
    """Empty where the header has none."""
    units: list[str]
    start: int
    """The index of the first row below the header."""
    findings: tuple[Finding, ...]


@lru_cache(maxsize=4096)
def _is_value(cell: str) -> bool:
    return bool(readings(limit_of(cell) or cell)) or is_date(cell)


def _is_word(cell: str) -> bool:
    return bool(cell) and not _is_value(cell) and fold(cell) not in GAPS


def find_layout(source: str, head: Sequence[Sequence[str]], reading: Reading) -> Layout:
    """Find the header among the first rows, whose cells have been stripped of spaces."""
    if not any(map(any, head)):
        raise WorkupError(f"{source} is empty. It needs a row of column names and a row for each patient.")
    check_size(source, 0, max(map(len, head)))
    at = _header(head) if reading.header_row is None else reading.header_row - 1
    if at is None:
        return _headless(source, head, reading)
    if at >= len(head) or not any(head[at]):
        raise WorkupError(f"{source} has no names in row {at + 1}. Give --header-row a row from 1 to {HEAD}.")
    names = [tidy(cell) for cell in head[at]]
    if at and sum(map(bool, head[at - 1])) > 1:
        # Under a row of group names, a column that belongs to no group has its name in the upper row.
        upper = [*map(tidy, head[at - 1]), *[""] * len(names)]
        names = [name or upper[i] * _is_word(upper[i]) for i, name in enumerate(names)]
    notes, units, start = [], [""] * len(names), at + 1
    if above := sum(map(any, head[:at])):
        notes.append(f"The column names are in row {at + 1}; left out above them: {counted(above, 'row')}.")
    if _are_units(head[start:]):
        units = [tidy(cell).strip("()[]-:") for cell in [*head[start], *units][: len(names)]]
        start += 1
        notes.append(f"Row {start} was read as the columns' units.")
    if reading.columns:
        names = _renamed(source, [bool(name) for name in names], reading.columns)
        notes.append(f"The names given with --columns take the place of those in row {at + 1}.")
    check_names(source, names)
    return Layout(source, names, units, start, tuple(Finding("reading", (), note) for note in notes))


def _header(head: Sequence[Sequence[str]]) -> int | None:
    """The row with the most words that appear nowhere else in their columns, unless it looks like data."""
    rows = dict.fromkeys(map(tuple, head))
    seen = Counter(cell for row in rows for cell in enumerate(row))
    lone = {place for place, count in seen.items() if count == 1 and _is_word(place[1])}
    names = [len({cell for i, cell in enumerate(row) if (i, cell) in lone}) for row in head]
    best = max(names)
    # Of two such rows, the header has the longer unbroken run below it.
    at = max(
        (i for i, row in enumerate(head) if names[i] == best and any(row)),
        key=lambda i: len(list(takewhile(any, head[i:]))),
    )
    values = sum(bool(cell) and (seen[i, cell] > 1 or _is_value(cell)) for i, cell in enumerate(head[at]))
    below = [row for row in head[at + 1 :] if any(row)]
    # A patient's name and notes are lone words too, but stand over more of their kind, not over numbers.
    over_numbers = any(
        (i, cell) in lone and i < len(row) and _is_value(row[i])
        for row in below
        for i, cell in enumerate(head[at])
    )
    return at if best > values and (over_numbers or not any(map(_is_value, head[at]))) else None


def _are_units(rows: Sequence[Sequence[str]]) -> bool:
    if len(rows) < 2 or any(map(_is_value, rows[0])):
        return False
    if all(not cell.strip("-:") for cell in rows[0]):
        return any(rows[0])
    over_numbers = [
        a for a, b in zip(rows[0], rows[1], strict=False) if _is_word(a.strip("-")) and _is_value(b)
    ]
    return 2 * sum(bool(_UNIT.fullmatch(fold(cell))) for cell in over_numbers) >= max(len(over_numbers), 1)


def _headless(source: str, head: Sequence[Sequence[str]], reading: Reading) -> Layout:
    width = Counter(len(row) for row in head if any(row)).most_common(1)[0][0]
    start = next(i for i, row in enumerate(head) if len(row) == width and any(row))
    used = [any(i < len(row) and row[i] for row in head[start:]) for i in range(width)]
    if not reading.columns:
        raise WorkupError(
            f"{source} seems to have no header: row {start + 1} holds values ({listed(head[start], 4)}). "
            f"Name its {counted(sum(used), 'column')} with --columns, or, if those are the names, "
            f"give --header-row {start + 1}."
        )
    names = _renamed(source, used, reading.columns)
    check_names(source, names)
    above = sum(map(any, head[:start]))
    note = Finding(
        "reading", (), f"The data start in row {start + 1}; left out above: {counted(above, 'row')}."
    )
    return Layout(source, names, [""] * width, start, (note,) if above else ())


def _renamed(source: str, used: Sequence[bool], given: Sequence[str]) -> list[str]:
    if len(given) == len(used):
        return list(given)
    if len(given) != sum(used):
        raise WorkupError(
            f"--columns gives {counted(len(given), 'name')}, but {source} has {sum(used)} columns."
        )
    names = iter(given)
    return [next(names) if is_used else "" for is_used in used]


def check_names(source: str, names: Sequence[str]) -> None:
    repeated = [name for name, count in Counter(names).items() if name and count > 1]
    if repeated:
        places = " and ".join(str(i + 1) for i, name in enumerate(names) if name == repeated[0])
        raise WorkupError(
            f"{source} repeats the name of {listed(repeated)}: {quote(repeated[0])} heads columns {places}. "
            f"Rename them, or give all {sum(map(bool, names))} names with --columns."
        )


def proved_marks(layout: Layout, head: Sequence[Sequence[str]]) -> dict[str, set[str]]:
    rows = head[layout.start :]
    return {name: marks_in({row[i] for row in rows if i < len(row)}) for i, name in enumerate(layout.names)}


def finish(
    layout: Layout,
    cells: Collector,
    decimal: Mark | None,
    proved: dict[str, set[str]],
    usual: Mark | None = "point",
) -> Table:
    """The table that the collected cells make, without its empty columns and the notes at its foot."""
    columns, rows = {}, cells.rows[: cells.count]
    for index, (column, unit) in enumerate(zip(cells.columns(layout.names), layout.units, strict=True)):
        name = column.name or f"column {index + 1}"
        columns[name] = replace(column, name=name, unit=unit)
    table = settle(
        Table(layout.source, columns, rows, layout.findings, cells.numbers.ravel(), tuple(cells.bare_rows)),
        decimal,
        proved,
        usual,
    )
    if foot := _foot(table):
        note = f"Left out as notes or totals below the table: {counted(foot, 'row')}, from row {rows[-foot]}."
        table = replace(table.take(slice(-foot)), findings=(*table.findings, Finding("reading", (), note)))
    columns = {n: c for n, c in table.columns.items() if n in layout.names or c.filled().any()}
    return replace(table, columns=columns)


def _foot(table: Table) -> int:
    """How many of the last rows are no patients."""
    count = min(_FOOT, len(table.rows) - 1)
    if count < 1 or len(table.columns) < 2:
        return 0
    columns = list(table.columns.values())
    filled = np.array([_filled_at_end(column, 2 * _FOOT) for column in columns]).T
    lead = int(filled.any(0).argmax())
    sizes = filled.sum(1)
    usual = np.median(sizes)

    def is_note(back: int) -> bool:
        column = columns[int(filled[-back].argmax())]
        text = column.cell(-back)
        if not _is_word(text):
            return False
        assert column.codes is not None
        alone = np.count_nonzero(column.codes == column.codes[-back]) == 1
        among_numbers = not np.isnan(column.numbers[:-back]).all()
        sentence = among_numbers or text.count(" ") > 3 or not any(map(str.isalnum, text)) or ":" in text
        return bool(alone and (_TOTALS.fullmatch(fold(text)) or (sizes[-back] == 1 < usual and sentence)))

    def is_summary(back: int) -> bool:
        return bool(sizes[-back] < usual / 2 and not filled[-back, lead] and filled[:-count, lead].all())

    foot = 0
    for back in range(1, count + 1):
        note = is_note(back)
        if not note and not (is_summary(back) and len(table.rows) > _FOOT * 2):
            break
        # Sparse rows of numbers might be patients, unless an empty row sets them apart.
        if (note and foot == back - 1) or table.rows[-back] - table.rows[-back - 1] > 1:
            foot = back
    return foot


def _filled_at_end(column: Column, count: int) -> list[bool]:
    codes = None if column.codes is None else column.codes[-count:]
    return Column("", column.numbers[-count:], codes=codes).filled().tolist()
