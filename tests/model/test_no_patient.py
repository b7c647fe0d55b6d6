"""No output holds a column's least or greatest value, which would outlive that patient's erasure."""

import io
import json
import re
import zipfile

import numpy as np
import polars as pl
import pytest

import workup
from workup.stats.rounding import shown_range

PLANTED = {"age": 103.7, "marker": 987.654, "low": 3.1416, "grade": 47.31, "y": 612.345}


def cohort(rows, continuous=False):
    rng = np.random.default_rng(0)
    z = rng.normal(size=rows)
    columns = {
        "age": (60 + 8 * z).round(1),
        "marker": np.where(rng.random(rows) < 0.1, np.nan, np.exp(2 + z / 2 + rng.normal(size=rows) / 2)),
        "low": 4 + np.exp(1 + rng.normal(size=rows)),
        "grade": rng.integers(0, 4, rows) * 1.0,
        "y": np.exp(4 + z / 3 + rng.normal(size=rows) / 4)
        if continuous
        else (z > rng.logistic(size=rows)) * 1,
    }
    for row, (name, value) in enumerate(PLANTED.items()):
        if continuous or name != "y":
            columns[name][row] = value
    return pl.DataFrame(columns).fill_nan(None)


def numbers_in(content, name):
    if name.endswith(".npy"):
        return np.load(io.BytesIO(content)).astype(float).ravel()
    if name.endswith((".workup", ".xlsx")):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            return np.concatenate([numbers_in(archive.read(part), part) for part in archive.namelist()])
    # A drawing's coordinates are in its tags, and may be any number.
    text = re.sub(r"<[^>]*>", " ", content.decode(errors="ignore"))
    return np.array(re.findall(r"\d+\.\d+", text), float)


def assert_holds_none(folder):
    for path in filter(lambda path: path.suffix not in ("", ".png", ".pdf"), folder.rglob("*")):
        numbers = np.abs(numbers_in(path.read_bytes(), path.name))
        for name, value in PLANTED.items():
            assert not np.isclose(numbers[:, None], [value, value / 2], rtol=1e-7).any(), (path.name, name)


@pytest.mark.parametrize(
    "model",
    [
        *({"model": name} for name in ("auto", "spline", "lda", "trees")),
        {"model": {"name": "svm", "scaling": "minmax"}},
        {"model": {"name": "network", "scaling": "minmax"}},
    ],
    ids=str,
)
def test_no_model_file_holds_one(model, tmp_path):
    workup.fit(cohort(60), outcome="y", validation="none", jobs=1, **model).model.save(tmp_path / "m.workup")
    assert_holds_none(tmp_path)


def test_no_result_or_description_holds_one(tmp_path):
    data = cohort(60, continuous=True)
    workup.fit(data, outcome="y", model="regression", resamples=5, by="grade", jobs=1).save(tmp_path)
    checked = workup.check(data, outcome="y", by="grade,age")
    (tmp_path / "check.json").write_text(json.dumps(checked.description))
    assert any(finding.code == "outlier" for finding in checked.findings)
    assert_holds_none(tmp_path)


@pytest.mark.parametrize(
    ("values", "shown"),
    [
        ([29, 54, 77], (25, 80)),
        ([30, 54, 90], (20, 100)),
        ([0] * 5 + [3] * 5, (0, 3)),
        ([0, 1, 3], (0, 4)),
        ([0.3, 1, 28.5], (0.2, 30)),
        ([-3.1, 0, 2.2], (-4, 3)),
    ],
)
def test_a_range_is_rounded_outward_unless_many_share_its_end(values, shown):
    assert shown_range(np.array(values, float)) == shown
