"""Every release's site opens whole, and gives the same predictions. Mend a failure with a migration, not here."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

import workup
from tests.web import running
from tests.web.databases import POSTGRES, rows
from tests.web.releases.make import RELEASES, answers
from tests.web.running import Server, Visitor
from workup.model.model import REFIT


def assert_kept(now, then, place=""):
    """A later release may add keys."""
    if isinstance(then, dict):
        for key in then:
            assert_kept(now[key], then[key], f"{place}/{key}")
    elif place.endswith("/codes"):
        # The dictionary may gain codes, for these inputs and for others.
        assert all(any(set(old.split(", ")) <= set(new.split(", ")) for new in now) for old in then), place
    elif isinstance(then, list):
        assert len(now) == len(then), place
        for index, pair in enumerate(zip(now, then, strict=True)):
            assert_kept(*pair, f"{place}/{index}")
    elif place.endswith("/warning") and now != then:
        # A model of 0.1.0 now says that it should be refitted, wherever a test is not known.
        assert now == ". ".join(filter(None, [then, REFIT])), place
    else:
        assert now == (pytest.approx(then, rel=1e-6, abs=1e-7) if isinstance(then, float) else then), place


def test_someone_barred_in_the_first_release_gets_no_token_back(tmp_path):
    backup, folder = shutil.copyfile(RELEASES / "0.1.0.backup", tmp_path / "old"), tmp_path / "data"
    with closing(sqlite3.connect(backup)) as old, old:
        old.execute("UPDATE web_person SET is_active = 0")
    assert running.workup("restore", backup, "--data", folder).returncode == 0
    assert rows(folder, "SELECT count(*) FROM web_token WHERE revoked IS NULL") == [(0,)]
    assert rows(folder, "SELECT DISTINCT times_barred FROM web_person") == [(1,)]


def test_this_release_has_its_site():
    assert (RELEASES / f"{workup.__version__}.backup").is_file(), "Run python -m tests.web.releases.make"


@pytest.mark.parametrize("way", ["restored"] if POSTGRES else ["restored", "in place"])
@pytest.mark.parametrize("backup", sorted(RELEASES.glob("*.backup")), ids=lambda path: path.stem)
def test_a_released_site_opens_whole(backup, way, tmp_path):
    then, folder = json.loads(backup.with_suffix(".json").read_text("utf-8")), tmp_path / "data"
    if way == "restored":
        assert running.workup("restore", backup, "--data", folder).returncode == 0
    else:
        folder.mkdir()
        shutil.copyfile(backup, folder / "workup.sqlite3")
    with Server(folder, "--no-worker") as server:
        with closing(sqlite3.connect(f"{backup.as_uri()}?immutable=1", uri=True)) as old:
            for (table,) in old.execute(
                "SELECT name FROM sqlite_master WHERE type = 'table' AND name GLOB 'web_*'"
            ):
                count = f"SELECT count(*) FROM {table}"
                assert rows(folder, count) >= old.execute(count).fetchall(), table
        page = f"/api/v1/audit?before={then['audit log'][0]['id'] + 1}"
        assert_kept(json.loads(Visitor(server).call(page, then["tokens"]["in use"]).text), then["audit log"])
        assert_kept(answers(server, then["tokens"]), then["answers"])
        assert "ERROR" not in server.said
    for table in ("event", "assessment", "knowledgeversion"):
        for deed in ("DELETE FROM web_{}", "UPDATE web_{} SET author_id = NULL"):
            with pytest.raises(Exception, match="append-only"):
                rows(folder, deed.format(table))
    unlinked = "SELECT id FROM web_modelversion WHERE (job_id IS NULL) <> (report_id IS NULL)"
    assert not rows(folder, unlinked)
