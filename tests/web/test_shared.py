"""Real servers and workers that share one PostgreSQL, and moving a site there and back."""

import re
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from datetime import datetime

import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from tests.web.databases import POSTGRES, rows, url_for
from tests.web.running import Running, Server, Visitor, until, workup

pytestmark = [
    pytest.mark.browser,
    pytest.mark.skipif(not POSTGRES, reason="needs PostgreSQL; run by `make postgres-test`"),
]

FIT = {"model": "regression", "validation": "holdout"}


def offered(visitor):
    return re.search(r'name="version" value="(\d+)"', visitor.ask("/diagnose/1/").text)[1]


def test_two_servers_and_two_workers(tmp_path):
    site = tmp_path / "a"
    url = url_for(site)
    with ExitStack() as stack, ThreadPoolExecutor(8) as pool:
        # All four meet an empty database at once, and two of them share a folder.
        starting = [
            *(pool.submit(Server, tmp_path / name, "--no-worker", url=url) for name in "ab"),
            *(pool.submit(Running, tmp_path / name, "worker", url=url) for name in "bc"),
        ]
        started = [stack.enter_context(one.result()) for one in starting if not one.exception()]
        assert len(started) == 4, [one.exception() for one in starting]
        a, b = started[:2]
        assert a.first_link == b.first_link
        on_a = Visitor(a).become_administrator(a).make_heart_live()
        on_b = Visitor(b, on_a.cookies)
        assert offered(on_b) == "1"

        def at_once(deed):
            return list(pool.map(deed, [Visitor(server, on_a.cookies) for server in (a, b) * 4]))

        at_once(lambda visitor: visitor.ask("/studies/1/fit/", FIT))
        until(lambda: on_b.ask("/studies/1/progress/").headers["HX-Refresh"])
        assert rows(site, "SELECT state, attempt FROM web_job") == [("done", 1)] * 2
        assert rows(site, "SELECT count(*) FROM web_modelversion") == [(2,)]

        assert offered(on_b) == "1"
        on_a.ask("/studies/1/models/approve/", {"version": 2, "live": 1})
        assert offered(on_b) == "2"
        assert on_b.ask("/models/2/report/").status == 200
        on_b.ask("/studies/1/models/approve/", {"version": 1, "live": 2})
        assert offered(on_a) == "1"

        assert sorted(at_once(lambda visitor: visitor.save("MRN-1").status)) == [200] * 7 + [302]
        assert all("Reproduced just now" in one.ask("/assessments/1/").text for one in (on_a, on_b))

        name = conninfo_to_dict(url)["dbname"]
        with psycopg.connect(POSTGRES, autocommit=True) as cluster:
            cluster.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
            cluster.execute(
                "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = %s", [name]
            )
            assert on_a.ask("/health/").status == 503
            assert on_a.save("MRN-2").status == 500
            cluster.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
        assert on_a.ask("/health/").status == 200
        assert on_b.save("MRN-2").status == 302
        on_a.ask("/studies/1/fit/", FIT)
        until(lambda: "Approve version 3" in on_b.ask("/studies/1/models/").text)
        assert not any("MRN" in one.said for one in started)


def as_meant(cell):
    """SQLite's own clock writes three decimals, and Python six."""
    with suppress(TypeError, ValueError):
        return datetime.fromisoformat(cell)
    return cell


def tables(backup):
    """Every row of every table, but for when each migration ran and the log's lines about restoring."""
    with closing(sqlite3.connect(backup)) as file:
        names = file.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        return {
            name: {
                tuple(map(as_meant, row))
                for row in file.execute(f"SELECT * FROM {name}")
                if "restored a backup" not in row
            }
            for (name,) in names
            if name not in ("django_migrations", "sqlite_sequence")
        }


def test_a_site_moves_from_sqlite_to_postgres_and_back(tmp_path):
    old, new, first, second = (tmp_path / name for name in ("old", "new", "1.backup", "2.backup"))
    with Server(old, url="") as server:
        admin = Visitor(server).become_administrator(server).make_heart_live()
        admin.save("Nguyễn-1", chol=287)
        figure = re.search('id="figure">[^<]+', admin.ask("/assessments/1/").text)[0]
        stranger = Visitor(server)
        stranger.ask("/sign-in/")
        stranger.ask("/sign-in/", {"username": "nobody", "password": "wrong"})
    assert workup("backup", first, "--data", old, url="").returncode == 0
    assert workup("restore", first, "--data", new).returncode == 0
    assert workup("backup", second, "--data", new).returncode == 0
    before = tables(first)
    assert before["web_assessment"] and before["axes_accessattempt"] and not before["web_secret"]
    assert tables(second) == before

    with Server(new, "--no-worker") as server:
        admin = Visitor(server).sign_in()
        page = admin.ask("/assessments/1/").text
        assert figure in page and "Reproduced just now" in page
        assert admin.save("MRN-2").status == 302

    # A backup that fails as late as can be, at the commit, leaves the site and its guards as they were.
    with closing(sqlite3.connect(first)) as file:
        file.executescript("DELETE FROM web_person")
    assert "nothing was changed" in workup("restore", first, "--data", new, "--replace").stderr
    assert rows(new, "SELECT count(*) FROM web_case") == [(2,)]
    with pytest.raises(psycopg.IntegrityError, match="append-only"):
        rows(new, "DELETE FROM web_event")

    assert workup("restore", second, "--data", tmp_path / "back", url="").returncode == 0
    assert before["web_assessment"] == tables(tmp_path / "back/workup.sqlite3")["web_assessment"]


def test_a_wrong_password_is_not_shown(tmp_path):
    url = make_conninfo(url_for(tmp_path), password="hunter2")
    refused = workup("worker", "--data", tmp_path, url=url)
    assert refused.returncode == 2 and "password is wrong" in " ".join(refused.stderr.split())
    assert "hunter2" not in refused.stdout + refused.stderr
