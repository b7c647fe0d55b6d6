"""Forward chaining with certainty factors, for all patients at once.

Evidence combines as in MYCIN. If the rules for a conclusion leave a doubt p = ∏(1 - confidence × condition),
and those against it a doubt q, its certainty is (q - p) / max(p, q), from -1 to 1.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from workup.arrays import Bools, Floats, blocks
from workup.rules.bind import COMPARE
from workup.rules.bound import (
    AtLeast,
    BoundRule,
    BoundRules,
    Condition,
    FactRef,
    Formula,
    LevelTest,
    Not,
    Target,
    Test,
    evaluate,
)

Truth: TypeAlias = NDArray[Any]
"""From 0 to 1, with rows along the last axis. Booleans stay booleans for as long as they can."""

_ROUNDING = 1e-6


def certainty(doubt_for: Floats, doubt_against: Floats) -> Floats:
    """Certain evidence on both sides, which MYCIN leaves undefined, cancels."""
    net = (doubt_against - doubt_for) / np.maximum(np.maximum(doubt_for, doubt_against), 1e-37)
    return net * (np.abs(net) > _ROUNDING)


class Graded:
    """The logic of truths between 0 and 1, of any shape, that `leaf` gives for each test."""

    def __init__(self, leaf: Callable[[Test], Truth]) -> None:
        self.leaf = leaf

    def negate(self, truth: Truth) -> Truth:
        return 1 - truth

    def at_least(self, m: int, truths: Sequence[Truth]) -> Truth:
        """The m-th largest: the least for `and`, and the greatest for `or`."""
        rank = min(m, len(truths) + 1 - m)
        keep, drop = (np.maximum, np.minimum) if rank == m else (np.minimum, np.maximum)
        if rank == 1:
            # Booleans first, as they are much the quickest.
            return reduce(keep, sorted(truths, key=lambda truth: truth.itemsize))
        leaders: list[Truth] = []
        for truth in truths:
            for place, leader in enumerate(leaders):
                leaders[place], truth = keep(leader, truth), drop(leader, truth)
            leaders = [*leaders, truth][:rank]
        return leaders[-1]

    def believe(self, doubt_for: Floats, doubt_against: Floats) -> Truth:
        """How far a fact holds: its certainty, where that is above 0."""
        return np.maximum(certainty(doubt_for, doubt_against), 0)


class ThreeValued(Graded):
    """Each truth is (2, rows): the least and the most that it could be, however unknown values turn out.

    It is true if the least is above 0, false if the most is 0, and otherwise unknown.
    """

    def __init__(self, values: Floats) -> None:
        super().__init__(self._test)
        self.values = values

    def _test(self, test: Test) -> Bools:
        truth = np.zeros((2, self.values.shape[1]), bool)
        if isinstance(test, LevelTest):
            left = self.values[test.variable]
            for level in test.levels:
                truth[0] |= left == level
            truth[1] = truth[0] | np.isnan(left)
            return truth
        left, right = evaluate(test.left, self.values), evaluate(test.right, self.values)
        if isinstance(test.left, Formula) or isinstance(test.right, Formula):
            # 0.3 / 0.1 falls short of 3 in binary, and a patient on a threshold must not fall with it.
            left = np.where(np.abs(left - right) <= 1e-12 * np.abs(right), right, left)
        # Every comparison with NaN is false but !=, so "not the opposite" is "true or unknown".
        if test.operator in ("=", "!="):
            same, differ = left == right, (left < right) | (left > right)
            truth[0], truth[1] = (same, differ) if test.operator == "=" else (differ, same)
        else:
            truth[0] = COMPARE[test.operator](left, right)
            truth[1] = COMPARE[_OPPOSITE[test.operator]](left, right)
        np.logical_not(truth[1], out=truth[1])
        return truth

    def negate(self, truth: Truth) -> Bools:
        """A fact that holds at 60% holds, so its negation is false, not true at 40%."""
        return ~truth[::-1] if truth.dtype == bool else truth[::-1] == 0

    def believe(self, doubt_for: Floats, doubt_against: Floats) -> Truth:
        return super().believe(doubt_for, doubt_against[::-1])


_OPPOSITE = {"<": ">=", "<=": ">", ">=": "<", ">": "<="}


class Chain:
    """One pass through the rules, in any logic."""

    def __init__(self, bound: BoundRules, logic: Graded) -> None:
        self.logic = logic
        self.facts: list[Truth] = []
        self.conditions: list[Truth] = [np.empty(0)] * len(bound.rules)
        """The truth of each rule's condition."""
        self.doubts: dict[Target, tuple[Floats, Floats]] = {}
        """For the outcome or each level of it, what is left by the rules for it and by those against."""
        for target, indices in bound.by_target().items():
            for index in indices:
                self.conditions[index] = self.truth(bound.rules[index].condition)
            evidence = [(bound.rules[index], self.conditions[index]) for index in indices]
            rule, truth = evidence[0]
            if target.fact is None:
                self.doubts[target] = _doubt(evidence, against=False), _doubt(evidence, against=True)
            elif any(rule.against for rule, _ in evidence):
                self.facts.append(logic.believe(_doubt(evidence, False), _doubt(evidence, True)))
            elif len(evidence) == 1 and rule.confidence == 1:
                self.facts.append(truth)
            else:
                self.facts.append(1 - _doubt(evidence, against=False))

    def truth(self, condition: Condition) -> Truth:
        match condition:
            case AtLeast(m, children):
                return self.logic.at_least(m, [self.truth(child) for child in children])
            case Not(child):
                return self.logic.negate(self.truth(child))
            case FactRef(fact):
                return self.facts[fact]
        return self.logic.leaf(condition)


def _doubt(evidence: list[tuple[BoundRule, Truth]], against: bool) -> Floats:
    doubt = np.ones_like(evidence[0][1], np.float32)
    for rule, truth in evidence:
        if rule.against == against:
            left = truth * np.float32(-rule.confidence)
            left += 1
            doubt = doubt * left
    return doubt


@dataclass(frozen=True)
class Inference:
    """What the rules conclude. States are 1 for true, 0 for false and -1 for unknown."""

    targets: tuple[Target, ...]
    """The outcome, or those of its levels that rules name."""
    certainty: Floats
    """(targets, rows), from the rules that fired."""
    low: Floats
    high: Floats
    """(targets, rows): however the unknown values turn out, the certainty stays between these."""
    facts: Floats
    """(facts, rows): the certainty with which each holds; 0 if it does not, and NaN if that is unknown."""
    states: NDArray[np.int8]
    """(rules, rows): of each rule's condition."""


def infer(bound: BoundRules, values: Floats) -> Inference:
    """Run the rules on (variables, rows), where NaN is unknown."""
    rows = values.shape[1]
    targets = tuple(target for target in bound.by_target() if target.fact is None)
    certainties = np.empty((3, len(targets), rows), np.float32)
    facts = np.empty((len(bound.facts), rows), np.float32)
    states = np.empty((len(bound.rules), rows), np.int8)
    for block in blocks(rows, 1, 32_768):
        chain = Chain(bound, ThreeValued(values[:, block]))
        for index, (pro, con) in enumerate(chain.doubts.values()):
            certainties[0, index, block] = certainty(pro[0], con[0])
            certainties[1:, index, block] = certainty(pro, con[::-1])
        for into, truth in zip(facts, chain.facts, strict=True):
            # Unknown is 0 / 0, which is several times quicker than choosing NaN by a mask.
            with np.errstate(invalid="ignore"):
                np.divide(truth[0], state(truth) >= 0, out=into[block], dtype=np.float32)
        for row, truth in zip(states, chain.conditions, strict=True):
            row[block] = state(truth)
    return Inference(targets, certainties[0], certainties[1], certainties[2], facts, states)


def state(truth: Truth) -> NDArray[np.int8]:
    """1 for true, 0 for false and -1 for unknown."""
    sure, possible = (truth if truth.dtype == bool else truth > 0).view(np.int8)
    return sure + sure - possible
