import io
import json
from pathlib import Path

import polars as pl
import pytest
import xlsxwriter

from workup.examples import NAMES
from workup.rules.parse import parse_rules

RULES = """
fact old: age > 65
rule A: if old and sex = "male" then ill (60%)
rule B: if `LDL [mmol/L]` >= 4 then ill (40%)
rule C: if not smoker then not ill (30%)
"""
HEADER = "age,sex,LDL [mmol/L],smoker\n"


@pytest.fixture
def conclude(run):
    def conclude(table, rules=RULES, flags=""):
        Path("a.rules").write_text(rules, encoding="utf-8")
        Path("a.csv").write_text(table, encoding="utf-8")
        return run(f"rules run a.rules a.csv {flags}")

    return conclude


def frame(text):
    return pl.read_csv(io.StringIO(text))


@pytest.mark.parametrize("name", NAMES)
def test_an_example_comes_with_sound_rules(run, name):
    run(f"example {name}")
    files = f"{name}/{name}.rules {name}/study.toml"
    assert "not clinically reviewed" in Path(files.split()[0]).read_text(encoding="utf-8")
    status, out, _ = run(f"rules check {files} --json")
    assert status == 0 and {p["code"] for p in json.loads(out)["problems"]} <= {"contradicted", "subsumed"}
    assert "supported" in run(f"rules check {files}")[1]
    assert run(f"rules run {files} --out out.csv")[0] == 0
    assert len(pl.read_csv("out.csv")) == len(pl.read_csv(f"{name}/{name}.csv", infer_schema=False))
    assert run(f"rules graph {files} --out graph.svg")[0] == 0 and Path("graph.svg").exists()


def test_every_row_gets_its_answer(conclude):
    status, out, _ = conclude(HEADER + "70,male,4.5,yes\n,male,3,no\n" * 20 + "40,female,3,yes\n")
    found = (
        frame(out).select("row", "conclusion", "certainty", "most", "fact_old", "fired", "undecided").rows()
    )
    assert status == 0 and len(found) == 41
    assert found[:2] == [
        (2, "for", 0.76, 0.76, 1, "A, B", None),
        (3, "against", -0.3, 0.4286, None, "C", "A"),
    ]
    assert found[-1] == (42, None, 0, 0, 0, None, None)


@pytest.mark.parametrize(
    ("patient", "certainty", "most"),
    [("70,male,4.5,1", 0.76, 0.76), ("70,male,,no", 0.4286, 0.6571), ("70,,3,0", -0.3, 0.4286)],
)
def test_one_patient_is_enough(conclude, patient, certainty, most):
    (row,) = json.loads(conclude(f"{HEADER}{patient}\n", flags="--json")[1])
    assert (row["certainty"], row["most"]) == (certainty, most)


def test_a_level_spelt_otherwise_is_never_taken_as_false(conclude):
    status, out, err = conclude(HEADER + "70,XY,3,yes\n")
    assert (status, frame(out)["undecided"].to_list()) == (0, ["A"]) and "taken as unknown" in err
    status, out, err = conclude(HEADER + "70,XY,3,yes\n71,XX,4,no\n" * 20)
    assert (status, out) == (2, "") and "a.rules, line 3, column 26: 'sex' has no level 'male'" in err


def test_a_level_that_the_rules_know_settles_the_others(conclude):
    rules = 'rule A: if cp = "typical" then ill (60%)\nrule B: if cp = "atypical" then ill (20%)'
    _, out, err = conclude("cp,age\ntypical,60\n", rules)
    assert (frame(out).select("fired", "undecided").rows(), err) == ([("A", None)], "")


def test_a_mistyped_cell_is_pointed_out(conclude):
    assert (
        "'malle' in 1 row" in conclude(HEADER + "70,male,3,yes\n71,female,4,no\n" * 20 + "70,malle,3,no")[2]
    )


@pytest.mark.parametrize(("threshold", "warned"), [(140, True), (7.8, False), (20, False)])
def test_a_threshold_in_another_unit_is_pointed_out(conclude, threshold, warned):
    table = "glucose,age\n" + "".join(f"{4 + i / 7:.1f},{40 + i % 9}\n" for i in range(40))
    status, _, err = conclude(table, f"rule A: if glucose >= {threshold} then ill")
    assert (status, "looks like mg/dL" in err) == (0, warned)


def test_one_patient_is_explained(conclude):
    table = HEADER + "50,female,3,no\n,male,4.5,yes\n"
    why = json.loads(conclude(table, flags="--row 3 --json")[1])
    assert [(step["rule"], step["contribution"]) for step in why["goals"][0]["steps"]] == [
        ("A", 0),
        ("B", 0.4),
        ("C", 0),
    ]
    assert [question["column"] for question in why["could_change"]] == ["age"]
    assert "LDL [mmol/L]: 4.5" in conclude(table, flags="--row 3")[1]
    assert "rows 2 to 3" in conclude(table, flags="--row 1")[2]


def test_the_class_that_is_ahead_is_the_conclusion(conclude):
    rules = 'rule A: if a > 0 then class = "=flu" (50%)\nrule B: if b > 0 then class = "cold" (50%)'
    out = conclude("who,a,b\np1,5,-2\np2,-3,4\np3,2,2\n", rules, "--patient who")[1]
    assert frame(out).select("patient", "conclusion").rows() == [
        ("p1", "'=flu"),
        ("p2", "cold"),
        ("p3", None),
    ]


def test_a_study_runs_on_patients_who_have_no_outcome_yet(run):
    run("example heart")
    pl.read_csv("heart/heart.csv").drop("disease").write_csv("heart/heart.csv")
    assert len(frame(run("rules run heart/heart.rules heart/study.toml")[1])) == 303
    assert "cannot test" in run("rules check heart/heart.rules heart/heart.csv")[1]
    assert "would overwrite" in run("rules run heart/heart.rules heart/study.toml --out heart/heart.csv")[2]


def test_an_error_is_data_and_exits_with_2(run):
    run("example diabetes")
    Path("a.rules").write_text("rule R: if glucos > 140 then diabetes")
    status, out, err = run("rules check a.rules diabetes/diabetes.csv --json")
    (problem,) = json.loads(out)["problems"]
    assert (status, problem["fix"], list(problem["place"].values())) == (2, "glucose", [1, 12, 1, 18])
    assert "Did you mean 'glucose'?" in err


def test_a_long_list_is_cut_with_its_warnings_first(run):
    nested = "".join(f"rule R{i}: if age > {i} then ill (9%)\n" for i in range(260))
    Path("a.rules").write_text(nested + "rule Z: if age > 5 and age < 1 then ill")
    out = run("rules check a.rules")[1]
    assert "The first 250 of 260 lines" in out and out.index("never-holds") < out.index("subsumed")


FACTS = [
    ["Code", "Type", "Description", "Condition"],
    ["F1", "history", "Old", "age ≥ 65"],
    [2, "", "Smokes", "smoker"],
]
FACTS += [["F3", "syndrome", "At risk", ""]]


def workbook(rules):
    with xlsxwriter.Workbook("book.xlsx") as book:
        for name, rows in (("Facts", FACTS), ("Rules", rules)):
            sheet = book.add_worksheet(name)
            for index, row in enumerate(rows):
                sheet.write_row(index, 0, row)


@pytest.mark.parametrize("confidences", [(70, 55), (0.7, 0.55), ("70%", "55 %")])
def test_a_workbook_is_imported(run, confidences):
    workbook(
        [
            ["Mã luật", "Conditions", "Conclusion", "Confidence (%)", "Source"],
            ["R1", "F1 ^ 2", "F3", confidences[0]],
            ["R2", "F3; bmi > 27,5 or F1", "ill", confidences[1]],
            ["R3", "not F3", "not ill", "", "Guideline"],
        ]
    )
    assert run("rules import book.xlsx --out a.rules")[0] == 0
    assert parse_rules(Path("a.rules").read_text(encoding="utf-8")) == parse_rules("""
        fact F1 [history] "Old": age >= 65
        fact `2` "Smokes": smoker
        fact F3 [syndrome] "At risk"
        rule R1: if F1 and `2` then F3 (70%)
        rule R2: if F3 and (bmi > 27.5 or F1) then ill (55%)
        rule R3: if not F3 then not ill
    """)
    assert "# Source: Guideline\nrule R3" in run("rules import book.xlsx")[1]
    Path("a.rules").write_text("# mine")
    assert run("rules import book.xlsx --out a.rules")[0] == 2 and Path("a.rules").read_text() == "# mine"


@pytest.mark.parametrize(
    ("rows", "said"),
    [
        ([["if", "then", "cf"], ["F1", "ill", 70], ["F3", "ill", 0.5]], "row 3: the confidence 0.5"),
        ([["if", "then", "cf"], ["F1", "ill", 70], ["F3", "ill", "high"]], "row 3: The confidence 'high'"),
        ([["if", "then", "cf"], ["F1", "ill", 70], ["F3", "ill", 0]], "row 3: A confidence is above 0%"),
        ([["if", "then", "cf"], ["F1", "ill", 70], ["age => 3", "ill", 50]], "row 3: Write >="),
        ([["if", "then", "strength"], ["F1", "ill", 70], ["F3", "ill", 50]], "'strength' is not understood"),
    ],
)
def test_a_faulty_cell_is_named(run, rows, said):
    workbook(rows)
    status, out, err = run("rules import book.xlsx")
    assert (status, out) == (2, "") and said in err
