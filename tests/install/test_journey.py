"""A study and the app from an installed Workup, in locales that are not UTF-8."""

import json
import os
import re
import subprocess
from pathlib import Path

import polars as pl
import pyreadstat
import pytest

import workup
from tests.docs.terminal import Terminal
from tests.web.running import Visitor

pytestmark = pytest.mark.install

PACKAGE = Path(workup.__file__).parent
STUDY = """
data = "patients.csv"
outcome = "冠心病"
rules = "my.rules"
title = "Bệnh mạch vành"
"""
RULES = """
fact già "年长": tuổi >= 55
rule R1: if già and 胆固醇 > 240 then 冠心病 (40%)
rule R2: if ca >= 1 then 冠心病 (70%)
"""


class Legacy(Terminal):
    """Its commands and the names of its files are in GBK, the code page of Chinese Windows."""

    def type(self, command):
        return watched(super().type(spelt(command)))

    def file(self, name):
        return self.folder / spelt(name)


def spelt(text):
    return os.fsdecode(text.encode("gbk"))


def watched(printed):
    assert not re.search(r"site-packages/workup/\S+: EncodingWarning", printed), printed
    return printed


@pytest.fixture(scope="module")
def locales(tmp_path_factory):
    folder = tmp_path_factory.mktemp("locales")
    subprocess.run(["localedef", "--inputfile", "en_US", "--charmap", "GBK", folder / "legacy"], check=True)
    return folder


@pytest.fixture
def terminal(environment, locales, tmp_path):
    folder = tmp_path / spelt("病历 2")
    folder.mkdir()
    variables = {"LOCPATH": str(locales), "LC_ALL": "legacy", "PYTHONWARNDEFAULTENCODING": "1"}
    with Legacy(folder, environment / "bin", **variables) as terminal:
        assert "gbk" in terminal.type("python -c 'import sys; print(sys.getfilesystemencoding())'")
        yield terminal


@pytest.fixture
def patients():
    names = {"age": "tuổi", "chol": "胆固醇", "disease": "冠心病"}
    return pl.read_csv(PACKAGE / "examples/heart/heart.csv").rename(names)


def test_every_file_is_installed_and_no_extra(environment):
    (packages,) = environment.glob("lib/*/site-packages")
    ours, installed = (
        {path.relative_to(top) for path in top.rglob("*.*") if "__pycache__" not in path.parts}
        for top in (PACKAGE, packages / "workup")
    )
    assert installed == ours and not any((packages / name).exists() for name in ("pandas", "pyarrow"))


def test_the_default_model_on_two_processes(terminal):
    terminal.type("workup example heart '例子 1'")
    terminal.type("workup fit '例子 1/study.toml' --out '结果' --folds 4 --resamples 4 --jobs 2 --png")
    out = terminal.file("结果")
    assert json.loads((out / "results.json").read_bytes())["metrics"]["auc"]["estimate"] > 0.85
    report = (out / "report.html").read_text("utf-8")
    assert "boosted trees" in report and "<svg" in report and "TRIPOD" in report
    assert list(out.glob("figures/*roc.png")) and (out / "tables.xlsx").is_file()
    assert "fluoroscopy" in terminal.type(
        "workup panel '结果/study.toml' --out p --model regression --folds 2 --resamples 2"
    )


def test_columns_in_other_scripts_where_python_has_only_ascii(environment, patients, tmp_path):
    folder = tmp_path / "bệnh án 病历"
    folder.mkdir()
    patients.write_csv(folder / "patients.csv")
    (folder / "study.toml").write_text(STUDY, "utf-8")
    (folder / "my.rules").write_text(RULES, "utf-8")
    bare = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "PYTHONIOENCODING": "cp1252"}
    with Terminal(folder, environment / "bin", PYTHONWARNDEFAULTENCODING="1", **bare) as terminal:
        for command in (
            "workup check study.toml",
            "workup rules check my.rules study.toml",
            "workup rules graph my.rules study.toml --out graph.svg && cat graph.svg",
            "workup fit study.toml --model kbann --validation holdout --out out && cat out/report.html",
            "workup rules extract out/model.workup --out revised.rules && cat revised.rules",
            "workup predict out/model.workup patients.csv --reasons",
        ):
            printed = watched(terminal.type(command))
            assert "胆固醇" in printed and "\r" not in printed, command
        # Left to itself, Python takes the C locale for UTF-8.
        terminal.type(
            "cp patients.csv 'số liệu.csv'; PYTHONUTF8= workup check 'số liệu.csv' --outcome 冠心病"
        )


@pytest.mark.parametrize(
    ("ending", "write"),
    [
        ("csv", pl.DataFrame.write_csv),
        ("xlsx", pl.DataFrame.write_excel),
        ("parquet", pl.DataFrame.write_parquet),
        ("sav", pyreadstat.write_sav),
    ],
)
def test_each_kind_of_file(terminal, patients, tmp_path, ending, write):
    write(patients, plain := tmp_path / f"patients.{ending}")
    plain.rename(terminal.file(f"病人 1.{ending}"))
    assert "tuổi" in terminal.type(f"workup check '病人 1.{ending}' --outcome 冠心病 --write own.toml")
    assert f"病人 1.{ending}" in terminal.file("own.toml").read_text("utf-8")


def test_the_app(terminal):
    terminal.type("workup serve --data '数据'")
    administrator = terminal.administrator.make_heart_live()
    form = administrator.ask("/diagnose/1/").text
    files = re.findall(r'"(/static/[^"]+)"', form + administrator.ask("/api/v1/docs").text)
    assert len(files) > 4 and {administrator.ask(file).status for file in files} == {200}
    saved = administrator.save("Nguyễn 王").headers["Location"]
    assert "Nguyễn 王" in administrator.ask(saved).text
    assert "<svg" in administrator.ask("/models/1/report/").text
    for language, word in (("vi", "Đăng nhập"), ("zh-hans", "登录")):
        assert word in Visitor(terminal, headers={"Accept-Language": language}).ask("/sign-in/").text
    terminal.type("workup backup '备份.backup' --data '数据'")
    terminal.type("workup restore '备份.backup' --data '新'")
    watched(terminal.log)
