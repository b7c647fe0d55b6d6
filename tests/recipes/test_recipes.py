"""Each recipe against the figures that were measured, apart from Workup, on the same files."""

from importlib import import_module
from pathlib import Path

import pytest

import workup

QUICK = {"folds": 2, "resamples": 2}


@pytest.fixture
def cook(shared, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "recipes")

    def cook(name, file, **settings):
        own, validated = import_module(name).recipe(shared / "data/studies" / file, tmp_path, **settings)
        table = import_module("side_by_side").side_by_side(own, validated)
        assert all(title in table for title in (*own, *validated))
        return list(own.values()), list(validated.values())

    return cook


@pytest.fixture
def unsaved(monkeypatch):
    """Drawing four reports would take most of a test's time, and they have tests of their own."""
    monkeypatch.setattr(workup.Result, "save", lambda *_: None)


def test_heart_by_gradient_descent(cook, capsys, tmp_path):
    (first, last, accuracy, slip), (validated,) = cook("heart_descent", "heart_kaggle.csv", resamples=10)
    assert (round(first, 6), round(last, 6), accuracy, round(slip, 3)) == (0.693098, 0.421408, 51 / 61, 0.705)
    assert "target = 0 marks disease" in capsys.readouterr().out and validated.to_dict()["events"] == 138
    assert list(tmp_path.glob("study/figures/*cost.svg"))


def test_carotid_by_least_squares(cook):
    (difference, _, apparent, folded, forest), (validated,) = cook("carotid_regression", "carotid.csv")
    assert difference < 1e-12 and (round(apparent, 2), round(folded, 2)) == (0.21, 0.06)
    assert forest == pytest.approx(-0.07, abs=0.05) and "The model is useless" in validated.report()


def test_carotid_padded_with_copies(cook):
    (*_, forest), (validated,) = cook("carotid_regression", "carotid_padded.csv", resamples=10)
    assert round(forest, 2) == 0.96 and validated.to_dict()["patients"] == 115


def test_diabetes_by_knowledge(cook, unsaved):
    own, validated = cook("diabetes_knowledge", "pima.csv", shapes={"units": [1, 3]}, epochs=30, **QUICK)
    assert own == pytest.approx([0.73, 0.88, 1], abs=0.01)
    assert [one.metrics["accuracy"].estimate for one in validated] == pytest.approx([0.77] * 4, abs=0.03)


def test_severity_by_three_learners_and_fewer_tests(cook, unsaved, capsys):
    own, validated = cook("heart_severity", "reprocessed.hungarian.data", runs=1, **QUICK)
    _, _, svm, repeated, healthy, components, share, older, diseased, _ = own
    assert (svm, healthy, components, round(share, 3)) == (35 / 46, 0.628, 9, 0.884)
    assert round(repeated, 3) == 0.643 and (round(older, 5), diseased) == (0.59091, 13)
    assert validated[-1].new_patients >= 43 and capsys.readouterr().out.count("grades right") == 4
