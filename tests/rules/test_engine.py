import itertools
import math
import operator
from fractions import Fraction

import numpy as np
import pytest

from tests.rules.making import (
    CHOICES,
    COMPLETE,
    LEVELS,
    VARIABLES,
    WITH_GAPS,
    bound_from,
    outcome,
    random_rules,
)
from workup.rules.bound import LevelTest, evaluate
from workup.rules.chain import Chain, Graded, certainty
from workup.rules.engine import infer
from workup.rules.trace import trace

SIGNS = dict(
    zip(
        ["<", "<=", "=", "!=", ">=", ">"],
        map(vars(operator).get, ["lt", "le", "eq", "ne", "ge", "gt"]),
        strict=True,
    )
)
STATES = {True: 1, False: 0, None: -1}


def kleene(node, patient, facts):
    match node:
        case "not", child:
            truth = kleene(child, patient, facts)
            return None if truth is None else not truth
        case "and" | "or" | "least", needed, children:
            truths = [kleene(child, patient, facts) for child in children]
            if truths.count(True) >= needed:
                return True
            return False if truths.count(True) + truths.count(None) < needed else None
        case "fact", name:
            return facts[name]
        case "number", name, sign, threshold:
            value = patient["xy".index(name)]
            return None if math.isnan(value) else SIGNS[sign](value, threshold)
        case "kind", level:
            return None if math.isnan(patient[3]) else LEVELS[int(patient[3])] == level
    return None if math.isnan(patient[2]) else patient[2] == 1


@pytest.mark.parametrize("seed", range(25))
def test_at_full_confidence_the_engine_is_kleene_logic(seed):
    rules, text = random_rules(seed, certain=True)
    bound = bound_from(text)
    found = infer(bound, WITH_GAPS)
    states = dict(zip((rule.name for rule in bound.rules), found.states, strict=True))
    for row, patient in enumerate(WITH_GAPS.T.tolist()):
        facts = {}
        for name, own in itertools.groupby(rules, lambda rule: rule[1]):
            own = list(own)
            pro, con = (("or", 1, [rule[0] for rule in own if rule[2] == side]) for side in (False, True))
            facts[name] = kleene(("and", 2, [pro, ("not", con)]), patient, facts)
        for name, held in zip(bound.facts, found.facts[:, row].tolist(), strict=True):
            assert (None if math.isnan(held) else held) == facts[name]
        for index, rule in enumerate(rules):
            assert states[f"R{index}"][row] == STATES[kleene(rule[0], patient, facts)]


def signed(node, patient, facts):
    """MYCIN's factors for a patient with nothing unknown: from -1 for false to 1."""
    match node:
        case "not", child:
            return -signed(child, patient, facts)
        case "and" | "or" | "least", needed, children:
            return sorted(signed(child, patient, facts) for child in children)[-needed]
        case "fact", name:
            return facts[name] if facts[name] > 0 else -1
    return 1 if kleene(node, patient, facts) else -1


def mycin(contributions):
    if {1, -1} <= set(contributions):
        return 0
    a = 0
    for b in contributions:
        a = (
            a + b - a * b
            if min(a, b) >= 0
            else a + b + a * b
            if max(a, b) <= 0
            else (a + b) / (1 - min(abs(a), abs(b)))
        )
    return a


@pytest.mark.parametrize("seed", range(25))
def test_certainties_are_those_of_mycin_taken_one_rule_at_a_time(seed):
    rules, text = random_rules(seed)
    patients = COMPLETE[:, seed % 3 :: 3]
    found = infer(bound_from(text), patients)
    for row, patient in enumerate(patients.T.tolist()):
        facts = {}
        for name, own in itertools.groupby(rules, lambda rule: rule[1]):
            facts[name] = mycin(
                [
                    max(signed(condition, patient, facts), 0)
                    * Fraction(-percent if against else percent, 100)
                    for condition, _, against, percent in own
                ]
            )
        assert found.certainty[0, row] == pytest.approx(float(facts["ill"]), abs=1e-5)
    assert (found.low == found.certainty).all() and (found.high == found.certainty).all()


@pytest.mark.parametrize("seed", range(12))
def test_no_result_of_a_missing_test_escapes_the_range_or_the_questions(seed):
    bound = bound_from(random_rules(seed)[1])
    found, complete = infer(bound, WITH_GAPS), infer(bound, COMPLETE).certainty[0]
    grid = complete.reshape([len(choices) for choices in CHOICES])
    for row in range(seed % 4, WITH_GAPS.shape[1], 4):
        patient = WITH_GAPS[:, row]
        open_ = [
            np.flatnonzero(np.isnan(v) | (np.array(c) == v)) for v, c in zip(patient, CHOICES, strict=True)
        ]
        possible = grid[np.ix_(*open_)]
        assert found.low[0, row] - 1e-5 <= possible.min() and possible.max() <= found.high[0, row] + 1e-5
        why = trace(bound, patient)
        assert why.goals[0].certainty == pytest.approx(found.certainty[0, row], abs=1e-4)
        asked = {question.column for question in why.could_change}
        for axis, variable in enumerate(VARIABLES):
            assert variable.name in asked or np.ptp(possible, axis).max() < 1e-5
            assert variable.name not in asked or np.isnan(patient[axis])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("rule A: if sign then ill (60%)\nrule B: if sign then ill (40%)", 0.76),
        ("rule A: if sign then ill (80%)\nrule B: if sign then not ill (30%)", 0.7143),
        (
            "rule A: if sign then f (60%)\nrule B: if sign then g (40%)\nrule C: if f and g then ill (90%)",
            0.36,
        ),
        ("rule A: if sign then f (60%)\nrule B: if not f then ill", 0),
        ("rule A: if sign then ill\nrule B: if sign then not ill", 0),
        ("rule A: if sign then ill = 0 (50%)", -0.5),
        ("rule A: if x / y >= 3 then ill", 1),
        ("rule A: if -y^2 + 2 * (x - 0.3) - 1 = -1.01 then ill", 1),
    ],
)
def test_worked_examples(text, expected):
    found = infer(bound_from(text), np.array([[0.3], [0.1], [1], [0]]))
    assert found.certainty[0, 0] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("condition", ["x > 65", "x != 65", "1 / y > 1", "x ^ 0 = 1", "(y - 1) ^ 0.5 < 9"])
def test_a_gap_or_an_undefined_sum_is_unknown(condition):
    values = np.array([[np.nan, 70], [0, 0.5], [0, 0], [0, 0]])
    values[1, 1] += condition.startswith("(")
    assert infer(bound_from(f"rule R: if {condition} then ill"), values).states.tolist() == [[-1, 1]]


def test_a_test_that_cannot_matter_is_not_asked_for():
    bound = bound_from("fact f: sign and x > 1\nrule A: if f then ill (50%)\nrule B: if y > 1 then ill (50%)")
    assert [q.column for q in trace(bound, np.array([np.nan, np.nan, 0, np.nan])).could_change] == ["y"]


def test_each_level_has_its_own_certainty():
    text = 'rule A: if sign then ill = "flu" (50%)\nrule B: if x > 1 then ill != "cold" (30%)'
    found = infer(
        bound_from(text, of=outcome("categorical", ("cold", "flu"))), np.array([[2.0], [0], [1], [0]])
    )
    assert [target.level for target in found.targets] == [1, 0]
    assert found.certainty[:, 0] == pytest.approx([0.5, -0.3])


def test_a_long_table_gives_what_its_rows_give():
    bound = bound_from(random_rules(3)[1])
    short, long = infer(bound, WITH_GAPS), infer(bound, np.tile(WITH_GAPS, 1301))
    assert np.array_equal(long.facts, np.tile(short.facts, 1301), equal_nan=True)
    assert np.array_equal(long.certainty, np.tile(short.certainty, 1301))
    assert np.array_equal(long.states, np.tile(short.states, 1301))


@pytest.mark.parametrize("seed", range(5))
def test_graded_logic_with_sharp_leaves_agrees_at_full_confidence(seed):
    bound = bound_from(random_rules(seed, certain=True)[1])

    def leaf(test):
        if isinstance(test, LevelTest):
            return np.isin(COMPLETE[test.variable], list(test.levels)) * 1.0
        return SIGNS[test.operator](evaluate(test.left, COMPLETE), evaluate(test.right, COMPLETE)) * 1.0

    (doubts,) = Chain(bound, Graded(leaf)).doubts.values()
    assert certainty(*doubts) == pytest.approx(infer(bound, COMPLETE).certainty[0])
