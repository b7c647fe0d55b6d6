"""From the cells collected below a header to a table."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from workup.arrays import Ints
from workup.tables.cells import Mark
from workup.tables.collect import Collector, marks_in, settle
from workup.tables.floats import as_typed
from workup.tables.footer import patients_only
from workup.tables.header import Layout
from workup.tables.percent import on_one_scale, written_as_percent
from workup.tables.table import Reading, Table


def proved_marks(layout: Layout, head: Sequence[Sequence[str]]) -> dict[str, set[str]]:
    rows = head[layout.start :]
    return {name: marks_in({row[i] for row in rows if i < len(row)}) for i, name in enumerate(layout.names)}


def name_at(layout: Layout, index: int) -> str:
    return layout.names[index] or f"column {index + 1}"


def finish(
    layout: Layout,
    cells: Collector,
    reading: Reading,
    proved: dict[str, set[str]],
    usual: Mark | None,
    percent: Mapping[str, Ints] | None = None,
) -> Table:
    """The table without its empty columns and the rows that are no patients.

    `percent` has the numbers of the rows that a workbook shows as percentages, by column.
    """
    columns, rows = {}, cells.rows[: cells.count]
    for index, column in enumerate(cells.columns(layout.names)):
        name = name_at(layout, index)
        label, unit = layout.labels[index], layout.units[index]
        columns[name] = replace(column, name=name, numbers=as_typed(column.numbers), label=label, unit=unit)
    written = {
        name: marked for name, one in columns.items() if (marked := written_as_percent(one)) is not None
    }
    table = Table(
        layout.source, columns, rows, layout.findings, cells.numbers.ravel(), tuple(cells.bare_rows)
    )
    table = patients_only(settle(table, reading.decimal, proved, usual))
    if written or percent:
        kept = np.isin(rows, table.rows)
        formatted = {name: np.isin(table.rows, shown) for name, shown in (percent or {}).items()}
        table = on_one_scale(
            table, {name: marked[kept] for name, marked in written.items()}, formatted, reading
        )
    columns = {n: c for n, c in table.columns.items() if n in layout.names or c.filled().any()}
    return replace(table, columns=columns)
