import polars as pl
import pytest

from tests.reading import cohort_with, prepared
from workup.audit.elsewhere import read_new_cohort
from workup.errors import WorkupError
from workup.study.file import load_study


def read(pain, **flags):
    trained = prepared(cohort_with(pain=["none", "typical"] * 100), outcome="y").cohort
    study, data = load_study(pl.DataFrame(cohort_with(seed=1, pain=pain)), **flags)
    return read_new_cohort(trained.variables, trained.outcome, study, data).cohort


def test_a_few_refused_patients_are_left_out():
    assert read(["none", "typical"] * 98 + ["?!"] * 4).n_patients == 196


@pytest.mark.parametrize(
    "remedy",
    [
        {"missing": "pain=TA"},
        {"ignore": "pain"},
        {"variables": {"pain": {"value_labels": {"TA": "typical"}}}},
    ],
)
def test_many_refused_patients_stop_a_validation_until_it_is_mended(remedy):
    with pytest.raises(WorkupError, match=r"100 of the 200 patients.*'TA' is not one of"):
        read(["none", "TA"] * 100)
    assert read(["none", "TA"] * 100, **remedy).n_patients == 200
