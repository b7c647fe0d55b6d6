"""Long work says what it is doing, and being stopped leaves nothing half-written."""

import sys
from pathlib import Path
from threading import Event

import pytest

import workup
from tests.cohorts import patients
from workup import progress
from workup.files import replacing_together


def test_a_listener_hears_each_task_once_and_no_step_of_a_resample():
    table, flags = patients(gaps=0.2)
    heard = []
    with progress.heard_by(lambda *told: heard.append(told)):
        workup.fit(table, **flags, model="regression", resamples=10).model.explain(table)
    tasks = list(dict.fromkeys(task for task, _, _ in heard))
    assert tasks == ["Reading", "Auditing", "Fitting", "Imputing", "Validating", "Scoring", "Explaining"]
    assert ("Validating", 10, 10) in heard


@pytest.mark.parametrize("terminal", [False, True])
def test_work_that_tells_nothing_more_still_shows_a_sign_of_life(terminal, monkeypatch):
    class Screen:
        encoding, seen = "utf-8", Event()

        def isatty(self):
            return terminal

        def write(self, text):
            if "Thinking" in text:
                self.seen.set()

        def flush(self):
            pass

    monkeypatch.setattr(sys, "stderr", Screen())
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(progress, "_LOG_EVERY", 0.01)
    monkeypatch.setattr(progress, "_BAR_AFTER", 0.01)
    with progress.watched("Thinking", log=not terminal):
        assert Screen.seen.wait(30)


@pytest.mark.parametrize("fault", [KeyboardInterrupt, PermissionError])
@pytest.mark.parametrize("step", range(5))
def test_a_folder_keeps_all_its_old_files_if_any_cannot_be_replaced(step, fault, tmp_path, monkeypatch):
    old = {"model": "old model", "tables": "old tables"}
    for name, text in old.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    moves, replace = iter(range(100)), Path.replace

    def failing(source, target):
        if next(moves) == step:
            raise fault
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", failing)
    expected = KeyboardInterrupt if fault is KeyboardInterrupt else workup.WorkupError
    with pytest.raises(expected), replacing_together(tmp_path, ["model", "report", "tables"]) as drafts:
        for draft in drafts.values():
            draft.write_text("new", encoding="utf-8")
    assert {path.name: path.read_text(encoding="utf-8") for path in tmp_path.iterdir()} == old


def test_a_file_that_is_written_again_keeps_its_permissions(tmp_path):
    path = tmp_path / "model"
    path.touch(0o600)
    before = path.stat().st_mode
    with replacing_together(tmp_path, ["model"]) as drafts:
        drafts["model"].write_bytes(b"new")
    assert (path.stat().st_mode, path.read_bytes()) == (before, b"new")
