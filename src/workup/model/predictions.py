"""Predictions as a table."""

import sys
from functools import lru_cache
from typing import Any

import numpy as np
import polars as pl

from workup.arrays import Bools, Floats
from workup.missing.patterns import by_pattern
from workup.study.patients import Patients
from workup.study.variables import Variable


def prediction_columns(
    names: list[str], numbers: Floats, patients: Patients, unknown: Bools, variables: tuple[Variable, ...]
) -> dict[str, Any]:
    """The numbers, then three columns of text that are None where there is nothing to say."""
    rows = numbers.shape[1]
    not_known: list[str | None] = [None] * rows
    if unknown.any():
        all_names, texts = np.array([variable.name for variable in variables], object), np.empty(rows, object)
        for alike in by_pattern(unknown):
            texts[alike] = ", ".join(all_names[unknown[:, alike[0]]]) or None
        not_known = texts.tolist()
    for row in patients.refusals:
        numbers[:, row], not_known[row] = np.nan, None
    return dict(zip(names, numbers, strict=True)) | {
        "not_known": not_known,
        "warning": list(map(patients.warnings.get, range(rows))),
        "refused": list(map(patients.refusals.get, range(rows))),
    }


def as_frame(columns: dict[str, Any], like: Any = None) -> Any:
    """A pandas frame with the same index if `like` is one; otherwise a polars frame."""
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(like, pandas.DataFrame):
        return _pandas_frame(pandas, columns, like.index)
    return pl.DataFrame(
        [
            pl.Series(name, values, pl.String)
            if isinstance(values, list)
            else pl.Series(name, values, nan_to_null=True)
            for name, values in columns.items()
        ]
    )


def _pandas_frame(pandas: Any, columns: dict[str, Any], index: Any) -> Any:
    """From ready blocks where pandas allows: its constructor takes longer than predicting one patient."""
    if int(pandas.__version__.partition(".")[0]) < 3:
        return pandas.DataFrame(columns, index=index)
    from pandas.api.internals import create_dataframe_from_blocks

    numbers = [values for values in columns.values() if not isinstance(values, list)]
    texts, places = [*columns.values()][len(numbers) :], np.arange(len(columns))
    blocks = [(np.array(numbers), places[: len(numbers)]), (np.array(texts, object), places[len(numbers) :])]
    return create_dataframe_from_blocks(blocks, index.view(), _names(pandas, *columns).view())


@lru_cache(maxsize=64)
def _names(pandas: Any, *names: str) -> Any:
    return pandas.Index(names)
