import json

import numpy as np
import pandas as pd
import pytest

from tests.reading import assert_same_cohort, found, names, prepared, values
from workup.errors import WorkupError

HEART = "age,sex,cp,trestbps,chol,fbs,restecg,thalach,exang,oldpeak,slope,ca,thal,num"


def test_no_cohort_of_the_suite_loses_a_patient_or_a_real_value(shared):
    suite = json.loads((shared / "data/suite/suite.json").read_text())
    lost = {}
    for about in suite:
        path = shared / f"data/suite/{about['name']}.csv"
        flags = {name: about.get(name) for name in ("outcome", "kind", "positive")}
        result, frame = prepared(path, ignore="fold", **flags), pd.read_csv(path)
        assert len(result.cohort.y) == len(frame)
        # Its rows are stretches of fewer recordings.
        assert result.cohort.n_patients == len(frame) or about["name"] == "ctg_nsp"
        assert not found(result, "outcome-leak") | found(result, "identifier")
        for name in frame.columns.drop([about["outcome"], "fold"]):
            gone = frame[name][np.isnan(values(result, name))] if name in names(result) else frame[name]
            if gone.notna().any():
                lost[about["name"], name] = gone.dropna()
    assert len(suite) == 15
    assert (lost.pop(("cardio70k", "sbp")) < 0).all()
    assert (lost.pop(("cardio70k", "dbp")) >= 800).all()
    assert lost.pop(("zalizadeh_cad", "Exertional CP")).nunique() == 1
    assert len(lost.pop(("hungarian_severity", "ca"))) == 4
    assert not lost


def test_padding_is_removed(shared):
    assert prepared(shared / "data/studies/carotid_padded.csv", outcome="BEDAYTM").cohort.n_patients == 115


def test_the_leak_is_found_in_insulin_and_skinfold(shared):
    leaky = prepared(shared / "data/studies/pima_leaky.csv", outcome="diabetes")
    true = prepared(shared / "data/studies/pima.csv", outcome="diabetes")
    assert {"insulin", "skinfold"} <= found(leaky, "outcome-leak") <= found(true, "missing-code")
    for name in ("insulin", "skinfold"):
        assert np.isnan(values(leaky, name)[np.isnan(values(true, name))]).all()


def test_zeros_give_the_same_cohort_as_blanks(shared):
    zeros = prepared(shared / "data/studies/pima.csv", outcome="diabetes")
    assert_same_cohort(zeros, prepared(shared / "data/suite/pima.csv", outcome="diabetes", ignore="fold"))
    assert np.isnan(zeros.cohort.values).sum(1).tolist() == [0, 5, 35, 227, 374, 11, 0, 0]


def test_the_codes_of_other_hospitals(shared):
    flags = {"columns": HEART, "outcome": "num", "kind": "ordinal"}
    hungary = prepared(shared / "data/studies/reprocessed.hungarian.data", **flags)
    assert np.nanmin(hungary.cohort.values) == 0
    assert np.isnan(values(hungary, "chol")).sum() == 23
    swiss = prepared(shared / "data/studies/processed.switzerland.data", **flags)
    assert found(swiss, "missing-code") == {"chol"}
    assert np.nanmin(values(swiss, "oldpeak")) == -2.6


def test_impossible_pressures(shared):
    result = prepared(shared / "data/large/cardio70k.csv", outcome="cardio")
    assert (found(result, "impossible-value"), found(result, "identifier")) == ({"sbp", "dbp"}, {"id"})
    assert (np.nanmax(values(result, "sbp")), result.cohort.n_patients) == (309, 70_000)


def test_a_grade_beside_its_yes_or_no_form(shared):
    frame = pd.read_csv(shared / "data/studies/heart_text_labels.csv")
    frame["disease"] = frame["num"] > 0
    with pytest.raises(WorkupError, match="straight from 'num'"):
        prepared(frame, outcome="disease")
