import zipfile

import numpy as np
import polars as pl
import pytest

import workup
from tests.reading import assert_same_cohort, cohort_with, found, names, prepared, saved, values
from workup.audit.many_levels import MOST_OWN_LEVELS
from workup.audit.prepare import AS_GIVEN, audited
from workup.study.columns import POOLED
from workup.study.file import load_study, study_toml

CLINICS = [f"K{index % 60}" for index in range(580)] + [f"Secret{index // 2}" for index in range(20)]


@pytest.mark.parametrize("name", ["referral", "clinic_id"])
def test_levels_that_recur_are_used_and_rare_ones_pooled(tmp_path, name):
    pl.DataFrame(cohort_with(600, **{name: CLINICS})).write_csv(tmp_path / "a.csv")
    first = prepared(tmp_path / "a.csv", outcome="y")
    assert set(first.cohort.variables[2].levels) == {*CLINICS[:60], POOLED}
    assert (found(first, "pooled-levels"), np.sum(values(first, name) == 60)) == ({name}, 20)
    again = prepared(saved(tmp_path, study_toml(first.study, tmp_path), "study.toml"))
    assert_same_cohort(first, again)
    assert (again.cohort.variables, again.findings) == (first.cohort.variables, first.findings)


def test_the_model_holds_no_rare_value_and_takes_a_new_one(tmp_path):
    data = pl.DataFrame(cohort_with(600, clinic=CLINICS))
    model = workup.fit(data, outcome="y", model="regression", validation="none").model
    model.save(tmp_path / "model.workup")
    with zipfile.ZipFile(tmp_path / "model.workup") as archive:
        assert not any(b"secret" in archive.read(name).lower() for name in archive.namelist())
    answers = model.predict([{"u": 0, "v": 0, "clinic": clinic} for clinic in (POOLED, "Secret1", "New")])
    assert answers["risk"].n_unique() == 1
    assert "'New' was rare or absent" in answers["warning"][2]


def test_the_number_of_levels_is_bounded():
    result = prepared(cohort_with(6000, icd10=[f"C{index % 1200}" for index in range(6000)]), outcome="y")
    assert len(result.cohort.variables[2].levels) == MOST_OWN_LEVELS + 1


def test_the_numbers_of_clinics_are_no_quantity():
    data = cohort_with(600, clinic_id=np.arange(600) % 60 + 100)
    assert len(prepared(data, outcome="y").cohort.variables[2].levels) == 60
    assert prepared(data, outcome="y", variables={"clinic_id": {"type": "number"}}).cohort.variables[2].seen


@pytest.mark.parametrize(
    ("name", "text", "more"),
    [
        ("code", "Secret{}", {"age": 20 + np.arange(600) % 60 + np.arange(600) // 300}),
        ("code", "Secret{}", {"y": np.arange(600) % 60 % 7 < 3}),
        ("referring doctor", "Secret{}", {}),
        ("referral", "Dr Secret{}", {}),
        ("contact", "secret{}@example.org", {}),
    ],
)
def test_people_who_recur_are_still_left_out(name, text, more):
    result = prepared(
        cohort_with(600, **{name: [text.format(i % 60) for i in range(600)]}, **more), outcome="y"
    )
    assert name in found(result, "identifier") - {*names(result)}
    assert "secret" not in repr((result.findings, result.study, result.cohort.variables)).lower()


def test_nothing_is_pooled_where_nothing_is_learned():
    audit = audited(*load_study(pl.DataFrame(cohort_with(600, ward=CLINICS))), AS_GIVEN, describing=True)
    assert set(audit.variables[-1].levels) == set(CLINICS)
