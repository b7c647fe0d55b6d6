"""Rows that are left out, or that lie beyond the training data, are counted where a reader will see it."""

import polars as pl
import pytest

import workup
from tests.cohorts import codes, patients
from tests.report.reading import Page

QUICK = {"folds": 3, "resamples": 3, "jobs": 1}


def with_blanks(table, count=40):
    """Healthy people of whom nothing was recorded, but for columns that are no predictors."""
    padded = pl.concat([pl.DataFrame({"y": [0.0] * count}), table], how="diagonal").select(table.columns)
    return padded.with_columns(ward=pl.lit("A"))


@pytest.fixture(scope="module")
def model():
    return workup.fit(patients(seed=1)[0], outcome="y", model="regression", validation="none").model


def take_care(result):
    return " ".join(result._document.verdict.worries)


@pytest.mark.parametrize("task", ["fit", "panel", "validate", "update"])
def test_blank_rows_change_no_figure_and_are_counted(task, model):
    run = {
        "fit": lambda table: workup.fit(table, outcome="y", model="regression", **QUICK),
        "panel": lambda table: workup.panel(table, outcome="y", **QUICK),
        "validate": lambda table: workup.validate(model, table),
        "update": lambda table: workup.update(model, table, **QUICK),
    }[task]
    table = patients(gaps=0.1)[0]
    padded = run(with_blanks(table))
    assert padded.metrics == run(table).metrics
    assert "copied-rows" not in codes(padded)
    assert "every predictor blank: 40 rows" in padded.summary(1000)
    assert "17% of 240" in take_care(padded) and "All those left out have y = 0" in take_care(padded)
    text = Page(padded.report()).text
    assert all(
        words in text
        for words in ("240 rows in the data", "Every predictor blank: 40", "200 patients analysed")
    )


@pytest.mark.parametrize("flags", [{}, {"outcome": "y"}])
def test_a_check_counts_blank_rows_as_a_fit_would(flags):
    table = with_blanks(patients()[0])
    checked = workup.check(table if flags else table.drop("y"), **flags)
    assert (checked.description["rows_read"], checked.description["rows"]) == (240, 200)
    assert "Every predictor blank: 40" in Page(checked.report()).text


def test_an_outcome_that_only_blank_rows_have_stops_the_fit():
    with pytest.raises(workup.WorkupError, match="blank in all the rows with y = 0"):
        workup.fit(with_blanks(patients()[0].filter(y=1)), outcome="y")


def test_new_patients_of_whom_nothing_is_known_cannot_be_scored(model):
    with pytest.raises(workup.WorkupError, match="blank in every row"):
        workup.validate(model, with_blanks(patients()[0])[:40])


@pytest.mark.parametrize(("lacking", "worrying"), [(5, False), (80, True)])
def test_many_rows_without_an_outcome_are_a_worry(model, lacking, worrying):
    table = patients()[0].with_columns(pl.when(pl.int_range(200) >= lacking).then("y"))
    for result in (workup.validate(model, table), workup.check(table, outcome="y")):
        assert (f"no outcome: {lacking} rows" in take_care(result)) == worrying
        assert f"No outcome: {lacking}" in Page(result.report()).text


@pytest.mark.parametrize(("older", "worrying"), [(0, False), (20, True)])
def test_patients_outside_the_training_range_are_those_warned_at_the_bedside(model, older, worrying):
    table = patients()[0].with_columns((pl.col("age") + older).clip(0, 100))
    warned = model.predict(table)["warning"].str.contains("outside the range").sum()
    said = f"{warned} of the 200 patients"
    for result in (workup.validate(model, table), workup.update(model, table, **QUICK)):
        assert said in result.summary(1000) and said in Page(result.report()).text
        assert (said in take_care(result)) == worrying


def test_methods_leave_to_the_authors_what_happened_before_the_table():
    text = Page(workup.fit(patients()[0], outcome="y", model="regression", **QUICK).report()).text
    assert "were not selected" not in text and "State how its patients and columns were chosen" in text


def test_rows_with_nothing_near_the_diagnosis_are_left_out_too(tmp_path):
    rules = tmp_path / "y.rules"
    rules.write_text("rule R1: if marker > 0 then y (70%)\n")
    table = patients(gaps=0.2)[0]
    every, tested = (
        workup.fit(one, outcome="y", model="regression", rules=rules, within=1, **QUICK)
        for one in (table, table.drop_nulls("marker"))
    )
    assert every.metrics == tested.metrics
    assert f"every predictor blank: {table['marker'].null_count()} rows" in every.summary(1000)
