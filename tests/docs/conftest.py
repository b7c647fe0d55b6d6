import sys
from pathlib import Path

import polars as pl
import pytest
import xlsxwriter

from tests.docs.terminal import Terminal
from workup.examples import write_example


def _own_files(folder, heart):
    """What the manual supposes that its reader has."""
    heart.write_csv(folder / "patients.csv")
    heart.write_excel(folder / "patients.xlsx")
    heart.drop("disease", "ca", "thal").head(5).write_excel(folder / "new.xlsx")
    # Each value is another patient's with the same outcome, so no row is one that a model has seen.
    others = [
        pl.col(name).sample(fraction=1, with_replacement=True, seed=seed).over("disease")
        for seed, name in enumerate(heart.columns)
    ]
    heart.select(others).write_csv(folder / "zurich.csv")
    with xlsxwriter.Workbook(folder / "knowledge.xlsx") as book:
        pl.DataFrame({"Code": ["older"], "Condition": ["age >= 55"]}).write_excel(book, "Facts")
        pl.DataFrame({"Conditions": ["older"], "Conclusion": ["disease"]}).write_excel(book, "Rules")


@pytest.fixture
def heart_study(tmp_path):
    return write_example("heart", tmp_path / "example")


@pytest.fixture
def terminal(tmp_path, heart_study, monkeypatch):
    folder = tmp_path / "reader"
    folder.mkdir()
    monkeypatch.chdir(folder)
    _own_files(folder, pl.read_csv(heart_study.with_name("heart.csv")))
    (tmp_path / ".curlrc").write_text('fail-with-body\nsilent\nnoproxy = "*"\n')
    with Terminal(folder, Path(sys.executable).parent, CURL_HOME=str(tmp_path)) as terminal:
        yield terminal
