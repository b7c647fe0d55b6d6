"""The largest table that is read."""

from workup.errors import WorkupError

MOST_ROWS = 10_000_000
MOST_COLUMNS = 2_000
MOST_CELLS = 200_000_000
MOST_SHEET_CELLS = 40_000_000
MOST_UNPACKED_BYTES = 1_000_000_000


def check_size(source: str, rows: int, columns: int, most_cells: int = MOST_CELLS) -> None:
    for count, most, what in (
        (columns, MOST_COLUMNS, "columns"),
        (rows, MOST_ROWS, "rows"),
        (rows * columns, most_cells, "cells"),
    ):
        if count > most:
            raise WorkupError(
                f"{source} has at least {count:,} {what}, and the limit is {most:,}. "
                "Keep only the rows and columns that the study needs."
            )
