"""Predictions for a file of patients, a block at a time, so that a long one begins to come back at once."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import polars as pl
from django.utils.translation import gettext as _

from workup.api import Model
from workup.errors import WorkupError
from workup.model.predictions import as_frame
from workup.tables.write import csv_pieces, write_table

MOST_IN_A_WORKBOOK = 100_000
"""A workbook cannot be sent until it is whole, and a proxy would give up waiting for a longer one."""
_CELLS = 50_000


class ScoredFile:
    def __init__(self, model: Model, path: Path, flags: dict[str, Any]) -> None:
        patients = model.reader.read(path, **flags)
        refusals = dict(patients.refusals)
        for variable, values in zip(model.variables, patients.values, strict=True):
            if variable.name in model.use.required:
                for row in np.flatnonzero(np.isnan(values)).tolist():
                    refusals.setdefault(row, f"{variable.name}: the study requires it")
        self.model, self.patients = model, replace(patients, refusals=refusals)
        self.count = patients.values.shape[1]

    def warned(self) -> int:
        return len(self.model.warnings_for(self.patients))

    def first_rows(self) -> list[dict[str, Any]]:
        return self._predictions(range(min(20, self.count))).rows(named=True)

    def csv(self) -> Iterator[str]:
        # Without a byte-order mark, Excel garbles every letter beyond ASCII.
        yield "\N{BYTE ORDER MARK}" + next(csv_pieces(self._predictions(range(1))))
        for block in self._blocks():
            yield from islice(csv_pieces(block), 1, None)

    def workbook(self) -> bytes:
        if self.count > MOST_IN_A_WORKBOOK:
            raise WorkupError(_("These are too many rows for Excel here. Download them as CSV."))
        with TemporaryDirectory() as folder:
            write_table(pl.concat(self._blocks()), path := Path(folder, "predictions.xlsx"))
            return path.read_bytes()

    def _blocks(self) -> Iterator[pl.DataFrame]:
        rows, size = range(self.count), _CELLS // len(self.model.variables)
        return (self._predictions(rows[start : start + size]) for start in rows[::size])

    def _predictions(self, rows: range) -> pl.DataFrame:
        refusals, warnings = (
            {place: said[row] for place, row in enumerate(rows) if row in said}
            for said in (self.patients.refusals, self.patients.warnings)
        )
        whole, part = self.patients, slice(rows.start, rows.stop)
        some = replace(whole, values=whole.values[:, part], refusals=refusals, warnings=warnings)
        # So that the answers can be joined back to the file.
        labels = {"row": np.asarray(whole.rows[part])}
        references = {"reference": whole.references[part]} if whole.references else {}
        return as_frame(self.model.columns_for(some) | labels | references)
