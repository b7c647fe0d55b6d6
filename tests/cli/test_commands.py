import io
import json
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

import workup
from tests.cohorts import patients
from workup.examples import NAMES

QUICK = "--model regression --resamples 10"


def test_help_imports_no_numerical_library():
    loaded = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "workup", "--help"], capture_output=True, check=True
    )
    modules = {line.split(b"|")[-1].strip().decode() for line in loaded.stderr.splitlines()}
    assert "typer" in modules and not modules & {
        "numpy",
        "scipy",
        "polars",
        "pandas",
        "matplotlib",
        "pydantic",
    }


@pytest.mark.parametrize("name", NAMES)
def test_an_example_fits_and_its_written_study_gives_the_same_numbers(run, name):
    assert run(f"example {name}")[0] == 0
    status, summary, _ = run(f"fit {name}/study.toml --out first {QUICK}")
    assert status == 0 and "patients" in summary and "95% interval" in summary and "report.html" in summary
    assert {file.name for file in Path("first").iterdir()} == {
        ".workup-written",
        "figures",
        "model.workup",
        "report.html",
        "results.json",
        "study.toml",
        "tables.xlsx",
    }
    again = json.loads(run("fit first/study.toml --out second --json")[1])
    first = json.loads(Path("first/results.json").read_text(encoding="utf-8"))
    assert (again["metrics"], again["coefficients"]) == (first["metrics"], first["coefficients"])
    assert Path("first/model.workup").read_bytes() == Path("second/model.workup").read_bytes()


def test_predict_agrees_with_python_and_names_what_it_lacks_or_refuses(run):
    table = patients()[0]
    table.write_csv("old.csv")
    run(f"fit old.csv --outcome y --out fit {QUICK}")
    status, output, _ = run("predict fit/model.workup old.csv")
    expected = workup.load("fit/model.workup").predict(table)["risk"].to_list()
    assert status == 0 and pl.read_csv(io.StringIO(output))["risk"].to_list() == pytest.approx(expected)

    Path("new.csv").write_text("pain,age,smoker\nsome,61,no\ncrushing,70,no\nnone,55,yes\n")
    status, output, errors = run("predict fit/model.workup new.csv")
    assert status == 2 and "marker" in errors and "crushing" in errors
    assert pl.read_csv(io.StringIO(output))["risk"].is_null().to_list() == [False, True, False]
    assert run("predict fit/model.workup new.csv --out risks.parquet")[:2] == (2, "")
    assert len(pl.read_parquet("risks.parquet")) == 3
    assert "overwrite" in run("predict fit/model.workup new.csv --out new.csv")[2]

    Path("typo.csv").write_text("pain,age,smoker,markr\nsome,61,no,1.2\n")
    status, output, errors = run("predict fit/model.workup typo.csv")
    assert (status, output) == (2, "") and "markr" in errors


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit absent.csv --outcome y --out fit", "absent.csv"),
        ("fit old.csv --outcome pain --kind binary --out fit", "--positive"),
        ("fit old.csv --outcome y --out old.csv", "is a file"),
        ("fit old.csv --outcome y --out fit --jobs 0", "at least 1"),
        ("fit old.csv --outcome y --out fit --validation boot", "bootstrap"),
        ("predict old.csv old.csv", "not a Workup model"),
        ("example kidney", "heart"),
    ],
)
def test_a_fault_is_told_plainly_and_nothing_is_written(run, line, message):
    patients()[0].write_csv("old.csv")
    status, output, errors = run(line)
    assert (status, output) == (2, "") and message in errors
    assert [file.name for file in Path().iterdir()] == ["old.csv"]


def test_a_list_given_twice_is_one_list(run):
    patients()[0].write_csv("old.csv")
    output = run(f"fit old.csv --outcome y --out fit --json --ignore age --ignore pain,smoker {QUICK}")[1]
    assert json.loads(output)["predictors"] == ["marker"]


def test_a_whole_study_from_rules_to_another_hospital(run):
    run("example heart")
    table = pl.read_csv("heart/heart.csv")
    table[:200].write_csv("heart/heart.csv")
    table[200:].drop("thal").write_csv("new.csv")
    assert run("fit heart/study.toml --model kbann --out fit --resamples 10")[0] == 0
    status, output, _ = run("rules extract fit/model.workup --out revised.rules")
    assert status == 0 and "agree with the network" in output
    assert run("rules check revised.rules heart/study.toml")[0] == 0
    assert "were learned from" in run("fit heart/study.toml --rules revised.rules --out again")[2]
    assert "Recommended" in run("panel heart/study.toml --out panel --folds 3 --resamples 3 --new new.csv")[1]
    advice = pl.read_csv(io.StringIO(run("predict fit/model.workup new.csv --next-test")[1]))
    assert "thallium" in advice["next_test"] and advice["next_test"].null_count() > 0
    reasons = pl.read_csv(io.StringIO(run("predict fit/model.workup new.csv --reasons")[1]))
    assert reasons.filter(patient=1)["risk"].sum() == pytest.approx(advice["risk"][0])
    # None of the first 200 has this level, so the model refuses those who do.
    known = (table[200:]["restecg"] != "st-t abnormality").sum()
    assert json.loads(run("validate fit/model.workup new.csv --out external --json")[1])["patients"] == known
    assert "overwritten" in run("update fit/model.workup new.csv --out fit")[2]
    assert "before updating" in run("update fit/model.workup new.csv --out updated --resamples 10")[1]
