"""Two whole studies as a new user would do them, from an awkward file to a risk at the bedside."""

import csv
import io
import json
import shutil
from pathlib import Path

import pytest

from tests.web.clinic import preview, words
from workup.cli.main import main
from workup.web import versions
from workup.web.templatetags.figures import risk

QUICK = "--folds 3 --resamples 3 --jobs 1"


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Run a command line in an empty folder; gives all that it printed."""
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        with pytest.raises(SystemExit) as stop:
            main(line.split())
        out, errors = capsys.readouterr()
        assert stop.value.code == status, errors
        return errors if status else out

    return run


def write(name, text):
    Path(name).write_text(text, encoding="utf-8")


def read(name):
    return Path(name).read_text(encoding="utf-8")


def predicted(run, folder, patients):
    write("new.csv", patients)
    return [
        float(row["risk"])
        for row in csv.DictReader(io.StringIO(run(f"predict {folder}/model.workup new.csv")))
    ]


def at_the_bedside(clinician, folder, patient):
    study = versions.register_named(Path(folder, "model.workup")).study
    study.refresh_from_db()
    return words(preview(clinician, study, patient))


def test_coronary_disease_from_a_workbook(shared, run, clinician):
    shutil.copy(shared / "data/awkward/zalizadeh.xlsx", ".")
    assert "--positive Cad" in run("check zalizadeh.xlsx --outcome cath", status=2)
    assert "value_labels" in run("check zalizadeh.xlsx --outcome cath --positive cad --write study.toml")
    renamed = '[variables.Sex]\nvalue_labels = { Fmale = "Female" }'
    study = read("study.toml").replace("[variables.Sex]", renamed)
    write("study.toml", study.replace('# rules = ""', 'rules = "cad.rules"'))
    rules = (
        'rule R1: if `Typical Chest Pain` then Cath = "Cad" (70%)\n'
        'rule R2: if sex = "female" and age < 50 then not Cath (40%)\n'
        "rule R3: if EF-TTE < 45 then Cath (50%)\n"
    )
    write("cad.rules", rules)
    assert "`EF-TTE`" in run("rules check cad.rules study.toml", status=2)
    write("cad.rules", rules.replace("EF-TTE", "`EF-TTE`"))
    assert "supported" in run("rules check cad.rules study.toml")

    results = json.loads(run(f"fit study.toml --model regression --out fitted --json {QUICK}"))
    assert (results["patients"], len(results["predictors"])) == (303, 54)
    assert 0.88 < results["metrics"]["auc"]["estimate"] < 0.96
    assert "Female" in read("fitted/report.html")
    panel = json.loads(run(f"panel study.toml --out panel --json {QUICK}"))
    assert "regression" in panel["method"] and len(panel["predictors"]) < 30

    high, low = predicted(run, "fitted", "age,sex,Typical chest pain\n70,M,yes\n40,female,no\n")
    assert low < 0.4 < 0.9 < high
    assert risk(high) in at_the_bedside(
        clinician, "fitted", {"Age": 70, "Sex": "Male", "Typical Chest Pain": 1}
    )


def test_pancreatitis_from_a_stata_file(shared, run, clinician):
    shutil.copy(shared / "data/awkward/indomethacin_trial.dta", "trial.dta")
    checked = json.loads(run("check trial.dta --outcome outcome --write study.toml --json"))
    findings = {(finding["code"], *finding["columns"]) for finding in checked["findings"]}
    assert {("centre", "site"), ("collinear", "group", "rx"), ("identifier", "id")} <= findings
    assert "amp: ampullectomy" in run("check study.toml")
    write("pep.rules", 'rule R1: if pep then outcome (40%)\nrule R2: if rx = "placebo" then outcome (30%)\n')
    assert run("rules check pep.rules study.toml").count("supported") == 2

    flags = "--centre site --ignore group --rules pep.rules"
    results = json.loads(run(f"fit study.toml {flags} --model regression --out fitted --jobs 1 --json"))
    assert results["validation"]["method"] == "centres"
    assert not {"id", "site", "bleed"} & {*results["predictors"]}
    assert results["metrics"]["auc"]["estimate"] < 0.7
    assert "post-ERCP pancreatitis" in read("fitted/report.html")
    panel = json.loads(run(f"panel study.toml {flags} --validation cv --out panel --json {QUICK}"))
    assert len(panel["predictors"]) < len(results["predictors"])

    untreated, treated = predicted(run, "fitted", "id,gender,inj,rx\n1,F,>8,placebo\n2,F,>8,indomethacin\n")
    assert treated < untreated
    assert risk(treated) in at_the_bedside(
        clinician, "fitted", {"gender": "female", "inj": 8, "rx": "indomethacin"}
    )
