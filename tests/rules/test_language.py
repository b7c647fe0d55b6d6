import unicodedata
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import workup
from tests.rules.making import VARIABLES, bound_from, outcome, random_rules, variable
from workup.errors import WorkupError
from workup.rules.bound import LevelTest
from workup.rules.engine import infer
from workup.rules.parse import parse_rules, read_rules
from workup.rules.problems import RulesError
from workup.rules.syntax import Compare, Fact, KnowledgeBase, Name, Rule, Text
from workup.rules.write import rules_text
from workup.tables.cells import tidy

CLEAN = """# Heading
learned from "abc"
fact béo_phì [thể trạng] "BMI cao": `chỉ số, BMI [kg/m2]` >= 27.5
rule R1: if béo_phì and not 性别 != "男" or at least 2 of (a <= 1, b, c > -2 * (d - 1)) then bệnh (70%)
rule R2: if 40 <= age < 60 then not grade = "mild"
"""


@pytest.mark.parametrize(
    "typed",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: unicodedata.normalize("NFD", text),
        lambda text: (
            text.replace('"男"', "“男”").replace('"mild"', "‘mild’").replace('"BMI cao"', "„BMI cao“")
        ),
        lambda text: text.replace("rule", "Rule").replace(" and ", " AND ").replace("at least", "At  Least"),
        lambda text: text.replace(">=", "≥").replace("<=", "≤").replace("!=", "≠").replace("-", "−"),
        lambda text: text.replace("!=", "<>").replace(" = ", " == ").replace("27.5", "27,5"),
        lambda text: text.replace(": ", "：").replace("(70%)", "（７０％）。").replace(" ", "\u00a0"),
        lambda text: (
            text.replace(" then", ",\n\t then").replace(" or ", " # why\n or ").replace("70%", "70 %")
        ),
    ],
)
def test_a_file_as_people_type_it_reads_as_the_clean_one(typed, tmp_path):
    assert typed(CLEAN) != CLEAN
    (tmp_path / "a.rules").write_bytes(typed(CLEAN).encode())
    assert read_rules(tmp_path / "a.rules") == parse_rules(typed(CLEAN)) == parse_rules(CLEAN)


@pytest.mark.parametrize("seed", range(15))
def test_printed_rules_read_back_the_same(seed):
    knowledge = parse_rules(random_rules(seed)[1] + "\nfact z: a - (b - c) / (d * e) ^ -2 > -(f + 1e-7) ^ 2")
    assert parse_rules(rules_text(knowledge)) == knowledge


WORDS = st.text(st.sampled_from("aé高ำ`\"“”'[]】＂｀# .1-") | st.characters(codec="utf-8"), max_size=8).map(
    tidy
)


@given(
    WORDS.filter(bool) | st.sampled_from(["OR", "ｏｆ", "rule"]),
    WORDS,
    st.floats(0.001, 1).map(lambda c: round(c, 5)),
)
def test_any_name_or_level_can_be_printed(name, words, confidence):
    name, words = tidy(name), tidy(words)
    rule = Rule(Name(name), Compare(Name(name), "=", Text(words)), Name(name), Text(words), True, confidence)
    knowledge = KnowledgeBase((Fact(Name(name), None, words, words),), (rule,), (words,))
    assert parse_rules(rules_text(knowledge)) == knowledge


def test_comments_survive_an_edit():
    knowledge = parse_rules(
        "# Not reviewed.\nrule A: if a then d\n# From the guideline\nrule B: if b then d # 2019"
    )
    edited = replace(knowledge, rules=(replace(knowledge.rules[1], confidence=np.float64(0.29)),))
    assert (
        rules_text(edited) == "# Not reviewed.\n\n# From the guideline\n# 2019\nrule B: if b then d (29%)\n"
    )


def mended(line, problem):
    return line[: problem.place.column - 1] + problem.fix + line[problem.place.end_column - 1 :]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("rule R: if x => 1 then ill", "rule R: if x >= 1 then ill"),
        ("rule R: if x > 1 && sign then ill", "rule R: if x > 1 and sign then ill"),
        ("rule R: if x > 1 adn sign then ill", "rule R: if x > 1 and sign then ill"),
        ("rule R: if sign thn ill", "rule R: if sign then ill"),
        ("rul R: if sign then ill", "rule R: if sign then ill"),
        ("rule R if sign then ill", "rule R: if sign then ill"),
        ("rule R: sign then ill", "rule R: if sign then ill"),
        ("rule R: if (sign or x > 1 then ill", "rule R: if (sign or x > 1) then ill"),
        ("rule R: if at least 1 (sign, x > 1) then ill", "rule R: if at least 1 of (sign, x > 1) then ill"),
        ("rule R: if sign then ill (0.7)", "rule R: if sign then ill (70%)"),
        ("rule R: if sign then ill 70%", "rule R: if sign then ill (70%)"),
        ("rule R: if max heart rate > 1 then ill", "rule R: if `max heart rate` > 1 then ill"),
        ("rule R: if glucos > 1 then ill", "rule R: if glucose > 1 then ill"),
        ("rule R: if cp = flat then ill", 'rule R: if cp = "flat" then ill'),
        ("rule R: if cp = typical angina then ill", 'rule R: if cp = "typical angina" then ill'),
        ('rule R: if cp = "flatt" then ill', 'rule R: if cp = "flat" then ill'),
        ('rule R: if "max heart rate" > 1 then ill', "rule R: if `max heart rate` > 1 then ill"),
        ("rule R: if sign then il", "rule R: if sign then ill"),
    ],
)
def test_the_fix_put_in_its_place_gives_what_was_meant(typed, meant):
    variables = (*VARIABLES, variable("glucose"), variable("max heart rate"), variable("cp", ("flat", "up")))
    with pytest.raises(RulesError) as error:
        bound_from(f"\nfact ok: sign\n{typed}", variables)
    (problem,) = error.value.problems
    assert (problem.place.line, mended(typed, problem)) == (3, meant)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("rule R: if x > 1,234 then ill", "1.234 or 1234"),
        ("rule R: if at least 1 of (x>1,2*y>3) then ill", "point for decimals"),
        ("rule R: if x > 140 mg/dL then ill", "units"),
        ("rule R: if x > 1e999 then ill", "not a number"),
        ("rule R: if x > 1 / 0 then ill", "division by zero"),
        ("rule R: if 1 < x > 3 then ill", "one way"),
        ("rule R: if sign then ill (170%)", "at most 100%"),
        ("rule R: if sign then ill and other", "one conclusion"),
        ("rule R: if at least 3 of (sign, x > 1) then ill", "from 1 to 2"),
        ('rule R: if kind = "a" or "b" then ill', "not a condition"),
        ('rule R: if kind = "a then ill', "not closed"),
        ("if sign then ill", "begins with"),
        ("rule R: if sign then ill\nrule r: if sign then ill", "already the name on line 1"),
        ("rule R: if __import__('os').system('x') then ill", "not expected"),
        ("rule R: if x then ill", "not a yes/no column"),
        ("rule R: if kind > 1 then ill", "has levels"),
        ('rule R: if x = "high" then ill', "holds numbers"),
        ("rule R: if sign = 2 then ill", "no level '2'"),
        ("rule R: if ill then f", "is the outcome"),
        ("rule R: if sign then x", "not the outcome"),
        ("fact sign: x > 1\nrule R: if sign then ill", "another name"),
        ("rule R: if sign then ill = 3", "no level '3'"),
        ("rule A: if p then q\nrule B: if q then r\nrule C: if r then p", "q → r → p → q"),
        ("rule A: if " + "(" * 51 + "sign" + ")" * 51 + " then ill", "50 deep"),
        ("rule A: if " + "not " * 2000 + "sign then ill", "50 deep"),
        ("rule A: if x > " + "- " * 2000 + "1 then ill", "50 deep"),
        ("rule A: if sign then ill\n" * 5001, "5,000 rules"),
        ("#" * 5_000_001, "5 MB"),
        ("", "No rule concludes"),
    ],
    ids=lambda value: value[:30],
)
def test_a_fault_is_named(text, said):
    with pytest.raises(WorkupError, match=said):
        bound_from(text)


def test_every_faulty_statement_is_reported_at_once():
    with pytest.raises(RulesError) as error:
        parse_rules("rule A: if then d\nrule B: if b then d\nfact c: 1 +", "a.rules")
    assert [problem.place.line for problem in error.value.problems] == [1, 3]
    assert str(error.value).startswith("a.rules, line 1, column 12: ")


def test_what_is_within_the_limits_runs():
    deep = "sign and (x > 1 or (" * 25 + "sign" + "))" * 25
    chain = "".join(f"rule R{i}: if f{i} then f{i + 1}\n" for i in range(1100))
    text = f"fact f0: {deep}\n{chain}rule Z: if f1100 and {' + '.join('x' * 200)} = 200 then ill"
    assert infer(bound_from(text), np.ones((4, 1))).certainty.tolist() == [[1]]


@pytest.mark.parametrize("levels", [("0", "1"), ("no", "yes")])
@pytest.mark.parametrize(
    "condition", ["fbs", "FBS = 1", 'fbs = "yes"', "fbs != 0", "0 < fbs", "fbs = 'True'"]
)
def test_a_yes_no_column_can_be_asked_in_any_way(levels, condition):
    (rule,) = bound_from(f"rule R: if {condition} then ill", [variable("fbs", levels)]).rules
    assert rule.condition == LevelTest(0, frozenset({1}), None)


def test_labelled_codes_count_as_their_numbers():
    variables = [variable("itch", ("severe", "none"), {"3": 0, "0": 1})]
    text = "rule A: if itch = 3 then ill\nrule B: if itch >= 2 then ill\nrule C: if 2 * itch > 5 then ill"
    assert infer(bound_from(text, variables), np.array([[0, 1, np.nan]])).states.tolist() == [[1, 0, -1]] * 3


def test_a_column_set_aside_is_unknown_for_everyone():
    bound = bound_from(
        'rule A: if not gone = "x" then ill\nrule B: if gone + x > 0 then ill', set_aside=["gone"]
    )
    assert (infer(bound, np.ones((4, 2))).states == -1).all()
    assert [problem.code for problem in bound.warnings] == ["set-aside"]


def test_a_conclusion_must_suit_the_kind_of_outcome():
    with pytest.raises(RulesError, match="no order"):
        bound_from("rule R: if sign then ill", of=outcome("categorical", ("a", "b", "c")))
    with pytest.raises(RulesError, match="is a quantity"):
        bound_from("rule R: if sign then ill = 3", of=outcome("continuous", ()))


def test_the_manuals_example_is_sound():
    manual = (Path(__file__).parents[2] / "docs/rules.md").read_text(encoding="utf-8")
    checked = workup.check_rules(parse_rules(manual.split("```rules")[-1].split("```")[0]))
    assert (checked.outcome, checked.problems) == ("diabetes", ())
