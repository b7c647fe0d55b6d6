import tomllib

import polars as pl
import pytest

from tests.reading import assert_same_cohort, cohort_with, names, prepared, saved
from workup.errors import WorkupError
from workup.study.file import load_study, study_toml

STUDY = """
data = "data.csv"
outcome = "y"
kind = "ordinal"
levels = [0, 1, 2]
ignore = ["a"]
[model]
name = "spline"
knots = 5
[variables.u]
label = "Urea"
"""


def test_flags_override_the_file(tmp_path):
    path = saved(tmp_path, STUDY, "study.toml")
    study, data = load_study(
        path, ignore="b, c", penalty=0, folds=5, seed=None, variables={"u": {"unit": "g"}}
    )
    assert (data, study.ignore, study.validation.folds) == (tmp_path / "data.csv", ("a", "b", "c"), 5)
    assert study.model.model_extra == {"knots": 5, "penalty": 0}
    assert (study.variables["u"].label, study.variables["u"].unit) == ("Urea", "g")
    assert load_study(path, model="regression")[0].model.model_extra == {}
    assert load_study(path, keep="a")[0].ignore == ()
    for flags in ({"outcome": "z"}, {"positive": [1, 2]}):
        study = load_study(path, **flags)[0]
        assert (study.kind, study.levels) == (None, ())


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        (STUDY, {"outcom": "y"}, "Did you mean 'outcome'"),
        (STUDY, {"kind": "binery"}, "kind = 'binery'.*'binary'"),
        (STUDY, {"threshold": 50}, "threshold = 50"),
        ("postive = 1" + STUDY, {}, "study.toml.*Did you mean 'positive'"),
        ("penalty = 1" + STUDY, {}, r"belongs in \[model\]"),
        (STUDY + "seed = 3", {}, "top of the file"),
        (STUDY + "lable = 'x'", {}, "variables.u.lable.*Did you mean 'label'"),
        ("data = heart.csv", {}, "line 1"),
        ("outcome = 'y'", {}, "where the data are"),
    ],
)
def test_a_fault_is_named(tmp_path, text, flags, message):
    with pytest.raises(WorkupError, match=message):
        load_study(saved(tmp_path, text, "study.toml"), **flags)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({}, "--outcome: 'u', 'v', 'y'"),
        ({"outcome": "yy"}, "Did you mean 'y'"),
        ({"outcome": "y", "ignore": "w"}, "--ignore.*no column 'w'"),
        ({"outcome": "y", "ignore": "y"}, "both --outcome and --ignore"),
        ({"outcome": "y", "variables": {"w": {"unit": "g"}}}, "no column 'w'"),
        ({"outcome": "y", "ignore": "u,v"}, "No column is left"),
    ],
)
def test_columns_are_checked_against_the_data(flags, message):
    with pytest.raises(WorkupError, match=message):
        prepared(cohort_with(), **flags)


@pytest.mark.parametrize("outcome", [{"positive": "b,c"}, {"levels": "c,a,b"}, {}])
def test_the_written_study_gives_the_same_cohort(tmp_path, outcome):
    columns = {
        "CHD, confirmed": ["a", "b", "c", "a", None] * 12,
        "LDL [mmol/L]": [0, -9, *(2 + n / 20 for n in range(58))],
        "性别": ["男", "女", "-9"] * 20,
        "smoker": [0, 1, 1, -9] * 15,
        "code": ["007", "5", "x"] * 20,
        "patient": [n // 2 for n in range(60)],
        "Left, out": range(60),
    }
    pl.DataFrame(cohort_with(60) | columns, strict=False).write_csv(tmp_path / "a.csv", separator=";")
    first = prepared(
        tmp_path / "a.csv", outcome="chd, confirmed", ignore="Left, out,y", penalty=0.5, **outcome
    )
    assert names(first) == ["u", "v", "LDL [mmol/L]", "性别", "smoker", "code"]
    (tmp_path / "out").mkdir()
    text = study_toml(first.study, tmp_path / "out", first.findings)
    again = prepared(saved(tmp_path / "out", text, "study.toml"))
    assert tomllib.loads(text)["data"] == "../a.csv"
    assert_same_cohort(first, again)
    assert (again.study, again.cohort.variables) == (first.study, first.cohort.variables)
    assert again.cohort.outcome == first.cohort.outcome


def test_a_default_is_not_written_as_a_choice(tmp_path):
    pl.DataFrame(cohort_with()).write_csv(tmp_path / "a.csv")
    text = study_toml(prepared(tmp_path / "a.csv", outcome="y").study, tmp_path)
    study = load_study(saved(tmp_path, text.replace('# title = ""', 'title = "Trial"'), "study.toml"))[0]
    assert (study.title, study.model.model_fields_set, study.validation.model_fields_set) == (
        "Trial",
        set(),
        set(),
    )


def test_values_can_be_given_labels(tmp_path):
    pl.DataFrame(cohort_with(sex=["Fmale", "Male"] * 100, pain=[1, 2, 3, 4] * 50)).write_csv(
        tmp_path / "a.csv"
    )
    pain = {"1": "typical", "2": "atypical", "3": "atypical", "4": "none"}
    said = {
        "sex": {"levels": ["Fmale", "Male"], "value_labels": {"Fmale": "Female"}},
        "pain": {"value_labels": pain},
    }
    first = prepared(tmp_path / "a.csv", outcome="y", variables=said)
    assert [one.levels for one in first.cohort.variables[2:]] == [
        ("Female", "Male"),
        ("typical", "atypical", "none"),
    ]
    again = prepared(saved(tmp_path, study_toml(first.study, tmp_path), "study.toml"))
    assert_same_cohort(first, again)
    assert again.cohort.variables == first.cohort.variables
    with pytest.raises(WorkupError, match="value_labels"):
        prepared(
            tmp_path / "a.csv", outcome="y", variables={"pain": {"value_labels": pain, "type": "number"}}
        )
