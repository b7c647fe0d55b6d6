import json

import pandas as pd
import polars as pl
import pytest

import workup
from tests.reading import assert_same_cohort, cohort_with, prepared
from workup.cli.main import main
from workup.examples import write_example


def run(capsys, *arguments):
    with pytest.raises(SystemExit) as stop:
        main(["check", *map(str, arguments)])
    return stop.value.code, *capsys.readouterr()


def test_the_description_agrees_with_pandas(tmp_path):
    description = workup.check(write_example("liver", tmp_path)).to_dict()
    frame = pd.read_csv(tmp_path / "liver.csv").dropna(subset="stage")
    assert (description["rows_read"], description["patients"]) == (418, 412)
    for column in description["columns"]:
        cells = frame[column["name"]]
        assert (column["distinct"], column["missing"]) == (cells.nunique(), cells.isna().sum())
        if column["type"] == "number":
            summary = [column[name] for name in ("mean", "sd", "q1", "median", "q3")]
            assert summary == pytest.approx(cells.describe()[["mean", "std", "25%", "50%", "75%"]].tolist())
            for margin in (cells.min() - column["min"], column["max"] - cells.max()):
                assert 0 <= margin <= (cells.max() - cells.min()) / 5
            assert sum(column["histogram"]["counts"]) == cells.count()
    for by, groups in zip(description["outcome_by"], (frame["age"] // 10, frame["sex"]), strict=True):
        counts = [list(group["outcome"]["levels"].values()) for group in by["groups"]]
        assert counts == pd.crosstab(groups, frame["stage"]).to_numpy().tolist()


def test_any_named_group_but_no_identifier():
    frame = pl.DataFrame(
        cohort_with(ward=["A", "B", None, "B"] * 50, name=[f"Secret {i}" for i in range(200)])
    )
    checked = workup.check(frame, outcome="u", ignore="ward", by="ward,v")
    ward, quartiles = checked.description["outcome_by"]
    assert [(group["group"], group["rows"]) for group in ward["groups"]] == [
        ("A", 50),
        ("B", 100),
        ("not known", 50),
    ]
    assert ward["groups"][0]["outcome"]["mean"] == pytest.approx(frame["u"][::4].mean())
    assert [group["rows"] for group in quartiles["groups"]] == [49, 50, 50, 51]
    assert "Secret" not in checked.to_json()
    with pytest.raises(workup.WorkupError, match="one by one"):
        workup.check(frame, outcome="u", by="name")


def test_the_command_needs_no_outcome_and_shows_text_as_text(tmp_path, capsys):
    pl.DataFrame(cohort_with(**{"[bold]x:smile:": ["[/red]", "\x1b[2Jb"] * 100})).write_csv(
        tmp_path / "a.csv"
    )
    status, out, _ = run(capsys, tmp_path / "a.csv")
    assert (status, "\x1b" in out) == (0, False)
    assert "[bold]x:smile:" in out
    assert "[/red]: 100 (50%)" in out


def test_the_written_study_is_ready_and_never_overwrites(tmp_path, capsys):
    write_example("diabetes", tmp_path)
    arguments = tmp_path / "diabetes.csv", "--outcome", "diabetes", "--json", "--write"
    status, out, _ = run(capsys, *arguments, tmp_path / "new.toml")
    assert (status, json.loads(out)["patients"]) == (0, 768)
    assert "# missing-code: 'insulin' is 0 in 374 rows" in (tmp_path / "new.toml").read_text()
    assert_same_cohort(prepared(tmp_path / "new.toml"), prepared(tmp_path / "study.toml"))
    status, _, error = run(capsys, *arguments, tmp_path / "study.toml")
    assert (status, "is there already" in error) == (2, True)


def test_what_would_stop_a_fit_is_described_and_then_fails(tmp_path, capsys):
    data = cohort_with()
    pl.DataFrame(data | {"copy": data["y"]}).write_csv(tmp_path / "a.csv")
    status, out, error = run(capsys, tmp_path / "a.csv", "--outcome", "y", "--json")
    assert (status, "--ignore" in error) == (2, True)
    assert ["copy"] in [f["columns"] for f in json.loads(out)["findings"] if f["code"] == "outcome-leak"]
