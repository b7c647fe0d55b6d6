"""Erasing a patient while a real worker fits, and what a backup then holds."""

import pytest

from tests.web.clinic import heart_rows, new_patients
from tests.web.databases import rows
from tests.web.running import Server, Visitor, until, workup

pytestmark = pytest.mark.browser

LEARNED = "SELECT case_id FROM web_modelversion_{} WHERE modelversion_id = 2 ORDER BY case_id"


def test_a_patient_erased_during_a_fit_is_in_no_model_nor_its_backup(tmp_path):
    folder, restored, backup = tmp_path / "data", tmp_path / "restored", tmp_path / "site.backup"
    with Server(folder) as server:
        admin = Visitor(server).become_administrator(server).make_heart_live()
        for number, values in enumerate([*new_patients(3), dict(heart_rows()[0])]):
            answer = values.pop("disease")
            admin.ask(
                f"{admin.save(f'P{number}', **values).headers['Location']}diagnosis/", {"answer": answer}
            )
        admin.ask(
            "/studies/1/fit/", {"model": "regression", "validation": "cv", "resamples": 200, "cases": "on"}
        )
        until(lambda: rows(folder, "SELECT 1 FROM web_job WHERE state = 'running' AND task = 'Validating'"))
        admin.ask("/patients/1/erase/", {})
        until(lambda: admin.ask("/studies/1/progress/").headers["HX-Refresh"])
        assert "Fitted on heart.csv and 2 confirmed cases" in admin.ask("/studies/1/models/").text
        assert workup("backup", backup, "--data", folder).returncode == 0
        assert "ERROR" not in server.said
    assert workup("restore", backup, "--data", restored).returncode == 0
    assert rows(restored, LEARNED.format("cases")) == [(2,), (3,), (4,)]
    assert rows(restored, LEARNED.format("in_table")) == [(4,)]
    assert rows(restored, "SELECT job_id FROM web_modelversion ORDER BY id") == [(1,), (2,)]
