"""What a site of 100,000 assessments needs: disk, memory, and time to back up and move to PostgreSQL.

WORKUP_TEST_POSTGRES=postgresql:///postgres pg_virtualenv -t -o fsync=on python -m benchmarks.app_size
"""

import sqlite3
import tempfile
import time
from contextlib import closing
from pathlib import Path

import psutil

from benchmarks.app_load import CLINICIANS, fill, spell
from tests.web.databases import rows
from tests.web.running import Server, Visitor, workup


def timed(name, *arguments, url=None):
    started = time.perf_counter()
    done = workup(*arguments, url=url)
    assert done.returncode == 0, done.stderr
    print(f"{name}: {time.perf_counter() - started:.1f} s")


def megabytes(process):
    return f"{process.memory_info().rss / 1e6:.0f} MB"


def main(scratch):
    old, new, backup = scratch / "old", scratch / "new", scratch / "first.backup"
    with Server(old, url="") as server:
        Visitor(server).become_administrator(server).make_heart_live("auto").save("MRN-1")
        print("Worker, after a fit:", megabytes(server.worker()))
    with closing(sqlite3.connect(old / "workup.sqlite3")) as database:
        fill(database)
    timed("Backup of SQLite", "backup", backup, "--data", old, url="")
    timed("Restore into SQLite", "restore", backup, "--data", scratch / "copy", url="")
    timed("Restore into PostgreSQL", "restore", backup, "--data", new)
    timed("Backup of PostgreSQL", "backup", scratch / "second.backup", "--data", new)
    rows(new, "ANALYZE")
    [(size,)] = rows(new, "SELECT pg_database_size(current_database())")
    print(f"Backup: {backup.stat().st_size / 1e6:.0f} MB. In PostgreSQL: {size / 1e6:.0f} MB")

    with Server(new, "--no-worker") as server:
        cookies = Visitor(server).sign_in().cookies
        process = psutil.Process(server.process.pid)
        before = sum(process.cpu_times()[:2])
        times = spell([Visitor(server, cookies) for _ in range(CLINICIANS)], 10, 0)
        each = (sum(process.cpu_times()[:2]) - before) / sum(map(len, times.values()))
        [(held,)] = rows(new, "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'workup'")
        print(f"Server: {megabytes(process)}, {held} connections, {1000 * each:.0f} ms of CPU a request")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
