"""What only a real server can show: being killed, backed up, and put behind a proxy."""

import os
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.client import HTTPException
from itertools import count

import psutil
import pytest

from tests.web.databases import POSTGRES, rows
from tests.web.running import Running, Server, Visitor, environment, until, workup

pytestmark = pytest.mark.browser

POSIX_ONLY = pytest.mark.skipif(os.name != "posix", reason="sends a signal")
ENDLESS = {"model": "network", "validation": "bootstrap", "resamples": 100_000}


def last_job(folder):
    return rows(folder, "SELECT state, attempt, task FROM web_job ORDER BY id DESC")[0]


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def test_kill_during_a_fit_and_saves(tmp_path):
    folder, acknowledged = tmp_path / "data", []

    def keep_saving(visitor, ward):
        with suppress(OSError, HTTPException):
            for index in count():
                assert visitor.save(f"{ward}-{index}").status == 302
                acknowledged.append(f"{ward}-{index}")

    with ThreadPoolExecutor() as pool, Server(folder) as server:
        admin = Visitor(server).become_administrator(server).make_heart_live()
        admin.ask("/studies/1/fit/", ENDLESS)
        until(lambda: last_job(folder) == ("running", 1, "Validating"))
        saving = [pool.submit(keep_saving, Visitor(server, admin.cookies), ward) for ward in range(4)]
        until(lambda: len(acknowledged) > 60)
        worker = server.worker()
        server.process.kill()
    for one in saving:
        one.result()
    until(lambda: has_ended(worker))

    with Server(folder) as server:
        kept = rows(
            folder,
            "SELECT reference FROM web_case c JOIN web_assessment a ON a.id = c.latest_id "
            "JOIN web_event e ON e.case_id = c.id WHERE a.predicted > 0 AND e.action = 'saved an assessment'",
        )
        assert set(acknowledged) <= {reference for (reference,) in kept}
        assert rows(folder, "SELECT count(*) FROM web_case") == [(len(kept),)]
        assert POSTGRES or rows(folder, "PRAGMA integrity_check") == [("ok",)]

        admin = Visitor(server, admin.cookies)
        until(lambda: "has started again" in admin.ask("/studies/1/models/").text)
        server.worker().kill()
        until(lambda: "interrupted twice" in admin.ask("/studies/1/models/").text)

        admin.ask("/studies/1/fit/", ENDLESS)
        until(lambda: last_job(folder)[0] == "running")
        admin.ask("/studies/1/cancel/", {"cancel": ""})
        admin.ask("/studies/1/fit/", {"model": "regression", "validation": "holdout"})
        until(lambda: "Approve version 2" in admin.ask("/studies/1/models/").text)
        assert rows(folder, "SELECT state FROM web_job ORDER BY id") == [
            ("done",),
            ("failed",),
            ("cancelled",),
            ("done",),
        ]


def test_backup_of_a_running_server_and_restore(tmp_path):
    folder, copy, backup = tmp_path / "data", tmp_path / "copy", tmp_path / "monday.backup"
    assert "holds no Workup data" in workup("backup", backup, "--data", folder).stderr
    with Server(folder) as server:
        assert server.host == "127.0.0.1"
        admin = Visitor(server).become_administrator(server).make_heart_live()
        admin.save("MRN-BEFORE", chol=287)
        figure = re.search('id="figure">[^<]+', admin.ask("/assessments/1/").text)[0]
        assert workup("backup", backup, "--data", folder).returncode == 0
        assert admin.cookies["workup_session"].encode() not in backup.read_bytes()
        admin.save("MRN-AFTER")
        if os.name == "posix":
            assert not [path for path in (backup, folder, *folder.rglob("*")) if path.stat().st_mode & 0o077]

        (tmp_path / "cut").write_bytes(backup.read_bytes()[:50_000])
        for refused in (["restore", backup], ["restore", tmp_path / "cut", "--replace"], ["backup", backup]):
            assert workup(*refused, "--data", folder).returncode == 2
        assert "MRN-AFTER" in admin.ask("/patients/").text

        assert workup("restore", backup, "--data", folder, "--replace").returncode == 0
        listed = Visitor(server).sign_in().ask("/patients/").text
        assert "MRN-BEFORE" in listed and "MRN-AFTER" not in listed
        assert b"MRN-AFTER" in next(folder.glob("before-restore-*")).read_bytes()
        assert "MRN" not in server.said
        assert rows(folder, "SELECT key FROM web_secret")[0][0].encode() not in backup.read_bytes()
        with pytest.raises(Exception, match="append-only"):
            rows(folder, "DELETE FROM web_event")

    rows(folder, "INSERT INTO django_migrations VALUES (999, 'web', '9999_later', '2100-01-01')")
    assert "newer Workup" in workup("worker", "--data", folder).stderr

    assert workup("restore", backup, "--data", copy).returncode == 0
    with Server(copy, "--reset-password", "admin") as server:
        assert "first-start" not in server.said and "/password/" in server.said
        admin = Visitor(server).sign_in()
        page = admin.ask("/assessments/1/").text
        assert figure in page and "Reproduced just now" in page
        assert admin.ask("/models/1/report/").status == 200


def interrupt(process):
    """As Ctrl+C does, to all of its processes."""
    family = [*psutil.Process(process.pid).children(), psutil.Process(process.pid)]
    for one in family:
        one.send_signal(signal.SIGINT)
    status = process.wait(60)
    until(lambda: all(map(has_ended, family)))
    return status


@POSIX_ONLY
def test_ctrl_c_waits_for_no_fit_or_request_and_leaves_no_working_copy(tmp_path):
    folder, long = tmp_path / "data", tmp_path / "long.csv"
    long.write_text("age,sex,cp\n" + "58,male,asymptomatic\n" * 500_000)
    with (
        ThreadPoolExecutor() as pool,
        Server(folder, "--no-worker") as server,
        Running(folder, "worker") as worker,
    ):
        admin = Visitor(server).become_administrator(server).make_heart_live()
        admin.ask("/studies/1/fit/", ENDLESS)
        until(lambda: last_job(folder) == ("running", 1, "Validating"))
        assert interrupt(worker.process) == 0 and any((folder / "scratch").iterdir())
        scoring = pool.submit(admin.ask, "/diagnose/1/file/", {"download": "csv"}, long)
        until(lambda: rows(folder, "SELECT 1 FROM web_event WHERE action = 'scored a file'"))
        assert interrupt(server.process) == 0 and scoring.exception()
        assert "Traceback" not in server.said + worker.said and not (folder / "scratch").exists()
    assert rows(folder, "SELECT count(*) FROM web_modelversion") == [(1,)]


@POSIX_ONLY
def test_ctrl_c_leaves_no_part_of_a_backup_or_a_restore(tmp_path):
    def interrupted(step, *arguments):
        """The signal comes as the command tells of this step."""
        code = (
            "import signal, sys; from workup.cli.main import main; from workup.web import backup; "
            f"backup.tell = lambda task, *_: task.startswith({step!r}) and signal.raise_signal(signal.SIGINT); main()"
        )
        command = [sys.executable, "-c", code, *arguments, "--data", folder]
        done = subprocess.run(command, capture_output=True, text=True, env=environment(folder))
        return done.returncode == 130 and "Traceback" not in done.stderr

    folder, backups = tmp_path / "data", tmp_path / "backups"
    with Server(folder) as server:
        admin = Visitor(server).become_administrator(server).make_heart_live()
        assert workup("backup", backups / "whole", "--data", folder).returncode == 0
        admin.save("MRN-AFTER")
    assert interrupted(("Backing up", "Copying cases"), "backup", backups / "half")
    assert [path.name for path in backups.iterdir()] == ["whole"]
    assert interrupted("Copying events", "restore", backups / "whole", "--replace")
    assert rows(folder, "SELECT reference FROM web_case") == [("MRN-AFTER",)]
    assert not list(folder.glob("scratch/tmp*"))
    with pytest.raises(Exception, match="append-only"):
        rows(folder, "DELETE FROM web_event")


def test_an_erased_patient_is_gone_from_the_disk(tmp_path):
    def on_disk():
        return b"".join(path.read_bytes() for path in server.folder.rglob("*") if path.is_file())

    with Server(tmp_path / "data", url="") as server:
        admin = Visitor(server).become_administrator(server).make_heart_live()
        admin.save("MRN-4471", chol=287.125)
        assert b"MRN-4471" in on_disk() and b"287.125" in on_disk()
        admin.ask("/patients/1/erase/", {})
        assert not re.search(rb"(?i)MRN-4471|287\.125", on_disk())


def test_behind_an_https_proxy_with_a_named_model(tmp_path):
    assert "needs HTTPS" in workup("serve", "--data", tmp_path / "data", "--host", "192.0.2.7").stderr
    workup("example", "heart", tmp_path)
    workup(
        "fit",
        tmp_path / "study.toml",
        "--model",
        "regression",
        "--validation",
        "holdout",
        "--out",
        tmp_path / "out",
    )
    public = "https://workup.example"
    with Server(tmp_path / "data", tmp_path / "out/model.workup", "--public-url", public) as server:
        assert "System check identified no issues (0 silenced)" in server.said
        plain = Visitor(server, headers={"Host": "workup.example"}).ask("/sign-in/")
        assert plain.headers["Location"] == f"{public}/sign-in/"
        proxied = {"Host": "workup.example", "X-Forwarded-Proto": "https", "Origin": public}
        response = Visitor(server, headers=proxied).ask("/sign-in/")
        assert "Secure" in response.headers["Set-Cookie"] and response.headers["Strict-Transport-Security"]
        assert Visitor(server, headers=proxied | {"Host": "other.example"}).ask("/sign-in/").status == 400
        assert Visitor(server, headers=proxied).become_administrator(server).save("A1").status == 302
        assert (
            Visitor(server, headers=proxied | {"Content-Length": "300000000"}).ask("/studies/").status == 413
        )
