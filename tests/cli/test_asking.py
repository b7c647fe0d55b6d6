"""Questions at a terminal, and without one."""

import io
import json
import sys
import tomllib

import pandas as pd
import pytest

from tests.audit.test_questions import DIED, TIME
from tests.reading import cohort_with

FIT = "fit a.csv --outcome y --model regression --validation none --out out"


class Keyboard(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture(autouse=True)
def table(tmp_path):
    pd.DataFrame(cohort_with(400, y=DIED, days=TIME, cause=3 * DIED)).to_csv(tmp_path / "a.csv", index=False)


def test_without_a_terminal_it_stops_with_every_flag(run, tmp_path):
    status, _, said = run(FIT)
    assert status == 2
    assert all(f"--{flag} {name}" in said for flag in ("ignore", "keep") for name in ("days", "cause"))
    assert not (tmp_path / "out/model.workup").exists()
    status, printed, _ = run("check a.csv --outcome y --json")
    settings = [question["answers"][0]["settings"] for question in json.loads(printed)["questions"]]
    assert (status, settings) == (2, [{"ignore": ["cause"]}, {"ignore": ["days"]}])


@pytest.mark.parametrize(("typed", "status"), [("\n7\n1\n2\n", 0), ("1\n", 2)])
def test_at_a_terminal_it_asks(run, tmp_path, monkeypatch, typed, status):
    monkeypatch.setattr(sys, "stdin", Keyboard(typed))
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert run(FIT)[0] == status
    if not status:
        study = tomllib.loads((tmp_path / "out/study.toml").read_text(encoding="utf-8"))
        assert (study["ignore"], study["keep"]) == (["cause"], ["days"])


def test_a_file_that_cannot_be_opened_has_its_question_in_json_too(run, tmp_path):
    (tmp_path / "b.csv").write_bytes("âge,y\n1,0\n2,1\n".encode("cp1252"))
    status, printed, _ = run("check b.csv --json")
    (question,) = json.loads(printed)["questions"]
    assert status == 2
    assert {"encoding": "cp1252"} in [answer["settings"] for answer in question["answers"]]
