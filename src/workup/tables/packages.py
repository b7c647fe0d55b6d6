"""SPSS, Stata and SAS files, with their labels and declared missing codes."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl
import pyreadstat

from workup.errors import WorkupError
from workup.findings import Finding
from workup.progress import tell
from workup.tables.cells import PLAIN_NUMBER, cell_text, is_gap, key, quote
from workup.tables.declared import is_among, labelled_unknown, range_code
from workup.tables.floats import shortest
from workup.tables.frames import read_frame
from workup.tables.limits import MOST_CELLS, MOST_ROWS, check_size
from workup.tables.table import Column, Reading, Table

_PIECE_CELLS = 3_000_000
_READERS: dict[str, Callable[..., Any]] = {
    ".sav": pyreadstat.read_sav,
    ".zsav": pyreadstat.read_sav,
    ".por": pyreadstat.read_por,
    ".dta": pyreadstat.read_dta,
    ".sas7bdat": pyreadstat.read_sas7bdat,
    ".xpt": pyreadstat.read_xport,
}


def read_package(path: Path, reading: Reading) -> Table:
    read = _READERS[path.suffix.lower()]
    options: dict[str, Any] = {"output_format": "polars"}
    if reading.encoding and read is not pyreadstat.read_por:
        options["encoding"] = reading.encoding
    if read is pyreadstat.read_sav:
        options["user_missing"] = True
    try:
        about = read(path, metadataonly=True, **options)[1]
        width = max(about.number_columns, 1)
        check_size(path.name, about.number_rows or 0, width)
        # Some formats do not say how many rows they have, so look for one just past the limit.
        most = min(MOST_ROWS, MOST_CELLS // width)
        if not about.number_rows and path.stat().st_size > most * width:
            beyond = read(path, row_offset=most, row_limit=1, **options)[0]
            check_size(path.name, most + len(beyond), width)
        # In pieces, since pyreadstat makes an object of every cell, and hears no Ctrl-C until it has done.
        pieces: list[pl.DataFrame] = []
        step = _PIECE_CELLS // width
        while not pieces or len(pieces[-1]) == step:
            tell("Reading", len(pieces) * step, about.number_rows or 0)
            pieces.append(read(path, row_offset=len(pieces) * step, row_limit=step, **options)[0])
    except (
        pyreadstat.ReadstatError,
        pyreadstat.PyreadstatError,
        ValueError,
        TypeError,
        OverflowError,
    ) as error:
        raise WorkupError(
            f"{path.name} cannot be read as a {path.suffix} file: {str(error).rstrip('.')}. If its text is "
            "in another encoding, give --encoding; otherwise save it again."
        ) from error
    table = read_frame(pl.concat(pieces, how="vertical_relaxed"), reading, path.name)
    columns, blanked = {}, {}
    for name, column in zip(about.column_names, table.columns.values(), strict=True):
        if read in (pyreadstat.read_sas7bdat, pyreadstat.read_xport):
            column = _in_full(column, about.variable_storage_width[name])
        columns[column.name] = _with_labels(column, about, name)
        if count := int(column.filled().sum() - columns[column.name].filled().sum()):
            blanked[column.name] = f"{quote(column.name)} ({count:,})"
    message = f"Read as missing, as the file itself declares: cells of {', '.join(blanked.values())}."
    note = Finding("missing-code", tuple(blanked), message)
    return replace(table, columns=columns, findings=table.findings + (note,) * bool(blanked))


def _with_labels(column: Column, about: Any, name: str) -> Column:
    labels = about.variable_value_labels.get(name, {})
    labels = {key(cell_text(code)): cell_text(label) for code, label in labels.items() if cell_text(label)}
    codes = labelled_unknown(labels)
    for span in about.missing_ranges.get(name, ()):
        if isinstance(span, str) or span["lo"] == span["hi"]:
            codes.append(key(cell_text(span if isinstance(span, str) else span["lo"])))
        else:
            codes.append(range_code(span["lo"], span["hi"]))
    # New patients may come with the labels in place of the codes.
    words = [key(label) for code, label in labels.items() if is_among(code, codes) and not is_gap(label)]
    words = [
        word for word in words if all(is_among(code, codes) for code in labels if key(labels[code]) == word)
    ]
    return replace(
        column.without(codes),
        label=cell_text(about.column_names_to_labels.get(name)),
        value_labels=labels,
        missing=tuple(sorted({*codes, *(word for word in words if not PLAIN_NUMBER.fullmatch(word))})),
    )


def _in_full(column: Column, width: int) -> Column:
    """SAS saves space by cutting off a number's last bytes. Twelve bits of the rest hold its sign and size."""
    return replace(column, numbers=shortest(column.numbers, 8 * width - 12)) if 2 < width < 8 else column
