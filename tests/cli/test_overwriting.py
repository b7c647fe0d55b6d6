"""No command loses a file that it did not write, or one that was edited since."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import workup
from tests.cohorts import patients
from workup import api
from workup.overwriting import RECORD

FIT = "fit old.csv --outcome y --model regression --validation none"
QUICK = "--folds 2 --resamples 2 --jobs 1"


def contents(folder="."):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def put(name, text="mine"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    with Path(name).open("a") as file:
        file.write(text)


@pytest.fixture
def study(run):
    """Two cohorts, rules and a model in the current folder."""
    table = patients(rows=80)[0].select("marker", "smoker", "y")
    table.write_csv("old.csv")
    patients(rows=80, seed=1)[0].write_csv("new.csv")
    put("y.rules", "rule R1: if marker > 0 then y (70%)\n")
    workup.fit(table, outcome="y", model="regression", validation="none").model.save("m.workup")


def assert_refused_at_once(run, monkeypatch, line, name):
    before = contents()
    for work in (
        "fit",
        "panel",
        "validate",
        "update",
        "check",
        "load",
        "run_rules",
        "graph_rules",
        "extract_rules",
    ):
        monkeypatch.setattr(api, work, lambda *_, **__: pytest.fail("The work was begun."))
    status, _, errors = run(line)
    assert status == 2 and name in errors and "Move or delete it" in errors
    assert contents() == before


COMMANDS = [
    (f"{FIT} --out out", "out/tables.xlsx"),
    (f"{FIT} --out out", "out/study.toml"),
    (f"{FIT} --out out", "out/figures/figure-01-flow.svg"),
    (f"panel old.csv --outcome y {QUICK} --out out", "out/model.workup"),
    ("validate m.workup new.csv --out out", "out/report.html"),
    (f"update m.workup new.csv {QUICK} --out out", "out/results.json"),
    ("check old.csv --out out", "out/report.html"),
    ("predict m.workup new.csv --out risks.csv", "risks.csv"),
    ("predict m.workup new.csv --out risks.xlsx", "risks.xlsx"),
    ("rules run y.rules old.csv --out fired.parquet", "fired.parquet"),
    ("rules graph y.rules --out graph.svg", "graph.svg"),
]


@pytest.mark.parametrize(("line", "name"), [*COMMANDS, ("rules extract m.workup --out y.rules", "y.rules")])
def test_a_file_of_the_users_is_spared(run, study, monkeypatch, line, name):
    put(name)
    assert_refused_at_once(run, monkeypatch, line, Path(name).name)


@pytest.mark.parametrize(("line", "name"), COMMANDS)
def test_a_command_runs_again_until_its_file_is_edited(run, study, monkeypatch, line, name):
    assert (run(line)[0], run(line)[0]) == (0, 0)
    put(name, "# mine")
    assert_refused_at_once(run, monkeypatch, line, Path(name).name)


def test_predictions_replace_earlier_ones_but_not_a_reports_tables(run, study, monkeypatch):
    run("predict m.workup old.csv --out risks.csv")
    assert run("predict m.workup new.csv --out risks.csv")[0] == 0
    assert Path("risks.csv").read_text() == run("predict m.workup new.csv")[1]
    run(f"{FIT} --out out")
    assert_refused_at_once(run, monkeypatch, "predict m.workup new.csv --out out/tables.xlsx", "tables.xlsx")


def test_only_workups_own_stale_figures_are_deleted(run, study):
    run(f"{FIT} --out out --png")
    put("out/figures/figure-01-consort.png")
    put("out/figures/figure-01-flow.png", "retouched")
    Path("out").rename("moved")
    assert run(f"{FIT} --out moved")[0] == 0
    assert {path.name for path in Path("moved/figures").glob("*.png")} == {
        "figure-01-consort.png",
        "figure-01-flow.png",
    }


def test_a_study_is_fitted_into_its_own_folder_and_keeps_its_edits(run, study, monkeypatch):
    run(f"{FIT} --out out")
    assert run("fit out/study.toml --out out --seed 5")[0] == 0
    written = Path("out/study.toml")
    edited = "# My notes\n" + written.read_text().replace("seed = 5", "threshold = 0.2")
    written.write_text(edited.replace("threshold = 0.5", ""))
    before = written.read_bytes()
    assert run("fit out/study.toml --out out")[0] == 0
    assert written.read_bytes() == before
    assert json.loads(Path("out/results.json").read_text())["threshold"] == 0.2
    # With a flag, the file would no longer say what was fitted.
    assert_refused_at_once(run, monkeypatch, "fit out/study.toml --out out --seed 6", "study.toml")


@pytest.mark.parametrize("line", [f"{FIT} --out out", "check old.csv --out out"])
def test_results_with_no_record_are_copied_before_they_are_replaced(run, study, line):
    run(line)
    Path("out", RECORD).unlink()
    put("out/report.html", "<p>An edit that its time does not show.")
    for path in contents("out"):
        os.utime(path, (1e9, 1e9))
    before = {path.relative_to("out"): content for path, content in contents("out").items()}
    status, _, errors = run(line)
    assert status == 0 and "earlier-results-1" in errors
    assert run(line)[0] == 0
    (kept,) = Path("out").glob("earlier-*")
    assert {path.relative_to(kept): content for path, content in contents(kept).items()} == before


def test_a_later_edit_among_results_with_no_record_is_spared(run, study, monkeypatch):
    run(f"{FIT} --out out")
    Path("out", RECORD).unlink()
    for path in contents("out"):
        os.utime(path, (1e9, 1e9))
    put("out/tables.xlsx")
    assert_refused_at_once(run, monkeypatch, f"{FIT} --out out", "tables.xlsx")


def test_the_library_spares_files_too(run, study):
    result = workup.fit("old.csv", outcome="y", model="regression", validation="none")
    result.save("out")
    put("theirs/tables.xlsx")
    put("graph.svg")
    before = contents()
    for save in (
        lambda: result.save("theirs"),
        lambda: workup.graph_rules("y.rules").save("graph.svg"),
        lambda: workup.update("out/model.workup", "new.csv", resamples=2, folds=2, jobs=1).save("out"),
    ):
        with pytest.raises(workup.WorkupError, match="overwritten"):
            save()
    assert contents() == before


@pytest.mark.skipif(not shutil.which("bash") or not Path("/dev/full").exists(), reason="needs Linux")
@pytest.mark.parametrize(
    "line",
    [
        "workup predict m.workup new.csv > /dev/full",
        "workup predict m.workup new.csv >&-",
        "workup check old.csv > /dev/full",
        "workup --help > /dev/full",
        "ulimit -f 1; workup predict m.workup new.csv --out risks.csv",
        "ulimit -f 1; workup predict m.workup new.csv --out risks.parquet",
        "ulimit -f 1; workup predict m.workup new.csv --out risks.xlsx",
        "ulimit -f 1; workup check old.csv --out out",
    ],
)
def test_a_failed_write_gives_one_message_and_leaves_no_file(run, study, line):
    before = contents()
    script = f'workup() {{ "{sys.executable}" -m workup "$@"; }}; {line}'
    done = subprocess.run(["bash", "-c", script], capture_output=True, text=True)
    assert done.returncode == 2 and done.stderr.splitlines()[-1].startswith("Error: ")
    assert "Traceback" not in done.stderr and contents() == before


def test_a_closed_pipe_gives_a_message(run, study):
    reading, writing = os.pipe()
    os.close(reading)
    line = [sys.executable, "-m", "workup", "predict", "m.workup", "new.csv"]
    done = subprocess.run(line, stdout=writing, stderr=subprocess.PIPE, text=True)
    os.close(writing)
    assert done.returncode == 2 and "Cannot write to standard output" in done.stderr.splitlines()[-1]


def test_a_model_replaces_only_an_unedited_model(run, study):
    model = workup.load("m.workup")
    model.save("m.workup")
    with zipfile.ZipFile("m.workup", "a") as archive:
        archive.writestr("notes.txt", "mine")
    before = contents()
    for name in ("m.workup", "old.csv"):
        with pytest.raises(workup.WorkupError, match="not overwritten"):
            model.save(name)
    assert contents() == before
