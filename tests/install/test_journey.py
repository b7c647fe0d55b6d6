"""A study and the app from an installed Workup, in locales that are not UTF-8."""

import json
import re
from pathlib import Path

import polars as pl
import pyreadstat
import pytest

import workup
from tests.docs.terminal import Terminal
from tests.web.running import Visitor

pytestmark = pytest.mark.install

PACKAGE = Path(workup.__file__).parent
NOT_UTF8 = {
    "LC_ALL": "C",
    "PYTHONUTF8": "0",
    "PYTHONCOERCECLOCALE": "0",
    "PYTHONIOENCODING": "cp1252",
    "PYTHONWARNDEFAULTENCODING": "1",
}
STUDY = """
data = "patients.csv"
outcome = "bệnh"
rules = "my.rules"
title = "冠心病"
"""
RULES = """
fact già "年长": tuổi >= 55
rule R1: if già and 胆固醇 > 240 then bệnh (40%)
rule R2: if ca >= 1 then bệnh (70%)
"""


class Watched(Terminal):
    def type(self, command):
        printed = super().type(command)
        assert_no_default_encoding(printed)
        return printed


def assert_no_default_encoding(printed):
    assert not re.search(r"site-packages/workup/\S+: EncodingWarning", printed), printed


@pytest.fixture
def terminal(environment, tmp_path):
    folder = tmp_path / "bệnh án 病历"
    folder.mkdir()
    with Watched(folder, environment / "bin", **NOT_UTF8) as terminal:
        yield terminal


@pytest.fixture
def patients(terminal):
    names = {"age": "tuổi", "chol": "胆固醇", "disease": "bệnh"}
    table = pl.read_csv(PACKAGE / "examples/heart/heart.csv").rename(names)
    table.write_csv(terminal.folder / "patients.csv")
    (terminal.folder / "study.toml").write_text(STUDY, "utf-8")
    (terminal.folder / "my.rules").write_text(RULES, "utf-8")
    return table


def test_every_file_is_installed_and_no_extra(environment):
    (packages,) = environment.glob("lib/*/site-packages")
    ours, installed = (
        {path.relative_to(top) for path in top.rglob("*.*") if "__pycache__" not in path.parts}
        for top in (PACKAGE, packages / "workup")
    )
    assert installed == ours and not any((packages / name).exists() for name in ("pandas", "pyarrow"))


def test_the_default_model_on_two_processes(terminal):
    terminal.type("workup example heart 'ví dụ'")
    terminal.type("workup fit 'ví dụ/study.toml' --out 'kết quả' --folds 4 --resamples 4 --jobs 2 --png")
    out = terminal.folder / "kết quả"
    assert json.loads((out / "results.json").read_bytes())["metrics"]["auc"]["estimate"] > 0.85
    report = (out / "report.html").read_text("utf-8")
    assert "boosted trees" in report and "<svg" in report and "TRIPOD" in report
    assert list(out.glob("figures/*roc.png")) and (out / "tables.xlsx").is_file()
    assert "fluoroscopy" in terminal.type(
        "workup panel 'kết quả/study.toml' --out p --model regression --folds 2 --resamples 2"
    )


def test_columns_in_other_scripts_in_the_code_page_of_windows(terminal, patients, tmp_path):
    terminal.type(f"localedef --inputfile en_US --charmap CP1252 {tmp_path}/western")
    terminal.type(f"LOCPATH={tmp_path} LC_ALL=western")
    assert "cp1252" in terminal.type("python -c 'import sys; print(sys.getfilesystemencoding())'")
    assert "胆固醇" in terminal.type("workup check study.toml")
    assert "già" in terminal.type("workup rules check my.rules study.toml")
    terminal.type("workup rules graph my.rules study.toml --out graph.svg")
    terminal.type("workup fit study.toml --model kbann --validation holdout --out out")
    terminal.type("workup rules extract out/model.workup --out revised.rules")
    for name in ("graph.svg", "revised.rules", "out/report.html", "out/study.toml"):
        assert "胆固醇" in (terminal.folder / name).read_text("utf-8")
    terminal.type("workup predict out/model.workup patients.csv --reasons > reasons.csv")
    reasons = (terminal.folder / "reasons.csv").read_bytes()
    assert "胆固醇".encode() in reasons and b"\r" not in reasons


@pytest.mark.parametrize(
    ("ending", "write"),
    [
        ("csv", pl.DataFrame.write_csv),
        ("xlsx", pl.DataFrame.write_excel),
        ("parquet", pl.DataFrame.write_parquet),
        ("sav", pyreadstat.write_sav),
    ],
)
def test_each_kind_of_file_under_a_name_in_another_script(terminal, patients, ending, write):
    write(patients, terminal.folder / f"số liệu.{ending}")
    assert "胆固醇" in terminal.type(f"workup check 'số liệu.{ending}' --outcome bệnh --write own.toml")
    assert f"số liệu.{ending}" in (terminal.folder / "own.toml").read_text("utf-8")


def test_the_app(terminal):
    terminal.type("workup serve --data 'dữ liệu'")
    administrator = terminal.administrator.make_heart_live()
    form = administrator.ask("/diagnose/1/").text
    files = re.findall(r'"(/static/[^"]+)"', form + administrator.ask("/api/v1/docs").text)
    assert len(files) > 4 and {administrator.ask(file).status for file in files} == {200}
    saved = administrator.save("Nguyễn 王").headers["Location"]
    assert "Nguyễn 王" in administrator.ask(saved).text
    assert "<svg" in administrator.ask("/models/1/report/").text
    for language, word in (("vi", "Đăng nhập"), ("zh-hans", "登录")):
        assert word in Visitor(terminal, headers={"Accept-Language": language}).ask("/sign-in/").text
    terminal.type("workup backup 'sao lưu.backup' --data 'dữ liệu'")
    terminal.type("workup restore 'sao lưu.backup' --data 'mới'")
    assert_no_default_encoding(terminal.log)
