"""Short ways to read a table or a cohort in a test."""

import numpy as np
import polars as pl

from workup.audit.prepare import prepare
from workup.study.file import load_study
from workup.study.reshaping.reshape import read_reshaped
from workup.tables.table import Reading


def saved(folder, text, name="data.csv", encoding="utf-8"):
    (folder / name).write_bytes(text.encode(encoding))
    return folder / name


def cells(data, **reading):
    """Each column's cells as text, with "" for a gap."""
    table = read_reshaped(data, Reading(**reading))
    return {name: [column.cell(i) for i in range(len(table.rows))] for name, column in table.columns.items()}


def prepared(source, **flags):
    source = pl.DataFrame(source, strict=False) if isinstance(source, dict) else source
    return prepare(*load_study(source, **flags))


def cohort_with(rows=200, seed=0, **columns):
    """Two harmless predictors and an outcome `y`, with the columns given."""
    rng = np.random.default_rng(seed)
    return {"u": rng.normal(size=rows), "v": rng.normal(size=rows), "y": rng.integers(2, size=rows)} | columns


def found(result, code):
    """The columns named in findings with this code."""
    return {column for finding in result.findings if finding.code == code for column in finding.columns}


def names(result):
    return [variable.name for variable in result.cohort.variables]


def values(result, name):
    return result.cohort.values[names(result).index(name)]


def assert_same_cohort(one, other):
    assert names(one) == names(other)
    for part in ("values", "y", "patients"):
        np.testing.assert_array_equal(getattr(one.cohort, part), getattr(other.cohort, part))
