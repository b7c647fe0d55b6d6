import json
import subprocess
import sys

from tests.cohorts import patients


def workup(*arguments, cwd):
    return subprocess.run(
        [sys.executable, "-m", "workup", *arguments], cwd=cwd, capture_output=True, text=True
    )


def test_thorough_is_kept_in_the_study_file_and_check_writes_a_report(tmp_path):
    patients(rows=80)[0].write_csv(tmp_path / "data.csv")
    flags = "--outcome", "y", "--penalty", "1", "--validation", "none", "--thorough", "--json"
    fit = workup("fit", "data.csv", *flags, "--out", "fit", cwd=tmp_path)
    assert json.loads(fit.stdout)["thorough"]["instability"]["refits"] == 200
    assert "thorough = true" in (tmp_path / "fit/study.toml").read_text(encoding="utf-8")
    assert workup("check", "data.csv", "--out", "check", "--png", cwd=tmp_path).returncode == 0
    assert {file.suffix for file in (tmp_path / "check").rglob("[!.]*.*")} == {
        ".html",
        ".json",
        ".xlsx",
        ".svg",
        ".png",
    }


def test_fitting_imports_nothing_that_draws():
    fit = "import sys, workup; from tests.cohorts import noise; workup.fit(noise(0, 60, 2), outcome='y', penalty=1)"
    loaded = subprocess.check_output([sys.executable, "-c", f"{fit}; print(*sys.modules)"], text=True).split()
    assert "workup.outputs" in loaded and not {"matplotlib", "jinja2", "workup.evidence.details"} & set(
        loaded
    )
