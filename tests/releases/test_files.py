"""The model, study and rule files of every release open, and mean what they did."""

import json
import re
import shutil
import tomllib
import zipfile
from pathlib import Path
from typing import get_args

import pytest

import workup
from tests.releases.make import answers
from workup.learners.forms import Predictor
from workup.model.model import REFIT

HERE = Path(__file__).parent


def assert_same(now, then):
    """Later versions may add to an answer."""
    if isinstance(then, dict):
        for key, value in then.items():
            assert_same(now[key], value)
    elif isinstance(then, list):
        for pair in zip(now, then, strict=True):
            assert_same(*pair)
    else:
        assert now == (pytest.approx(then, rel=1e-6, abs=1e-9) if isinstance(then, float) else then)


@pytest.mark.parametrize(
    "path", sorted(HERE.glob("*/*.workup")), ids=lambda path: f"{path.parent.name} {path.stem}"
)
def test_a_released_model_answers_as_it_did(path, tmp_path):
    kept = json.loads(path.with_suffix(".json").read_text(encoding="utf-8"))
    if path.parent.name == "0.1.0":
        # Its way with unknown values was faulty, and it now says so.
        said = kept["answers"]["predictions"]
        said["warning"] = [
            ". ".join(filter(None, [warning, REFIT])) if unknown else warning
            for warning, unknown in zip(said["warning"], said["not_known"], strict=True)
        ]
    workup.load(path).save(tmp_path / "again.workup")
    for one in (path, tmp_path / "again.workup"):
        assert_same(answers(workup.load(one), kept["patients"]), kept["answers"])


def test_this_version_has_kept_a_file_of_every_form():
    kept = set()
    for path in (HERE / workup.__version__).glob("*.workup"):
        with zipfile.ZipFile(path) as archive:
            kept |= set(re.findall(r'"form": "(\w+)"', archive.read("manifest.json").decode()))
    assert kept == {form.form for form in get_args(get_args(Predictor)[0])} | {"normal", "factors"}


@pytest.mark.parametrize(
    "path", sorted(HERE.glob("*/study/study.toml")), ids=lambda path: path.parent.parent.name
)
def test_a_released_study_and_its_rules_are_read_whole(path, tmp_path):
    folder = shutil.copytree(path.parent, tmp_path / "study")
    result = workup.fit(folder / "study.toml")
    result.save(folder / "out")
    written, released = (
        tomllib.loads(one.read_text(encoding="utf-8")) for one in (folder / "out/study.toml", path)
    )
    assert_same(written, released | {key: f"../{released[key]}" for key in ("data", "rules")})
    assert result.model.rules == workup.load(path.parent.parent / "auto.workup").rules
