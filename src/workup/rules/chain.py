"""One pass through the rules, in any logic; and the logic of truths between 0 and 1.

Evidence combines as in MYCIN. If the rules for a conclusion leave a doubt p = ∏(1 - confidence × condition),
and those against it a doubt q, its certainty is (q - p) / max(p, q), from -1 to 1.
"""

from collections.abc import Callable, Sequence
from functools import cached_property, reduce
from typing import Any, Generic, Protocol, TypeAlias, TypeVar

import numpy as np

from workup.arrays import Floats
from workup.rules.bound import AtLeast, BoundRule, BoundRules, Condition, FactRef, Not, Target, Test

Truth = TypeVar("Truth")
Evidence: TypeAlias = Sequence[tuple[BoundRule, Truth]]
"""Rules for and against one target, each with the truth of its condition."""

_ROUNDING = 1e-6


def certainty(doubt_for: Floats, doubt_against: Floats) -> Floats:
    """Certain evidence on both sides, which MYCIN leaves undefined, cancels."""
    net = (doubt_against - doubt_for) / np.maximum(np.maximum(doubt_for, doubt_against), 1e-37)
    return net * (np.abs(net) > _ROUNDING)


def mth_largest(m: int, arrays: Sequence[Any], larger: Any = np.maximum, smaller: Any = np.minimum) -> Any:
    """Element by element: the least for `and`, and the greatest for `or`."""
    rank = min(m, len(arrays) + 1 - m)
    keep, drop = (larger, smaller) if rank == m else (smaller, larger)
    if rank == 1:
        return reduce(keep, arrays)
    leaders: list[Any] = []
    for array in arrays:
        for place, leader in enumerate(leaders):
            leaders[place], array = keep(leader, array), drop(leader, array)
        leaders = [*leaders, array][:rank]
    return leaders[-1]


class Logic(Protocol[Truth]):
    def leaf(self, test: Test) -> Truth: ...
    def negate(self, truth: Truth) -> Truth: ...
    def at_least(self, m: int, truths: Sequence[Truth]) -> Truth: ...
    def doubt(self, evidence: Evidence[Truth], against: bool) -> Floats: ...
    def believe(self, evidence: Evidence[Truth]) -> Truth: ...


class Graded:
    """Truths between 0 and 1, of any shape, that a function gives for each test."""

    def __init__(self, leaf: Callable[[Test], Floats]) -> None:
        self._leaf = leaf

    def leaf(self, test: Test) -> Floats:
        return self._leaf(test)

    def negate(self, truth: Floats) -> Floats:
        return 1 - truth

    def at_least(self, m: int, truths: Sequence[Floats]) -> Floats:
        return mth_largest(m, truths)

    def doubt(self, evidence: Evidence[Floats], against: bool) -> Floats:
        left = [1 - rule.confidence * truth for rule, truth in evidence if rule.against == against]
        return reduce(np.multiply, left) if left else np.ones_like(evidence[0][1])

    def believe(self, evidence: Evidence[Floats]) -> Floats:
        """How far a fact holds: its certainty, where that is above 0."""
        if not any(rule.against for rule, _ in evidence):
            return 1 - self.doubt(evidence, False)
        return np.maximum(certainty(self.doubt(evidence, False), self.doubt(evidence, True)), 0)


class Chain(Generic[Truth]):
    def __init__(self, bound: BoundRules, logic: Logic[Truth]) -> None:
        self.logic = logic
        self.facts: list[Truth] = []
        self._of_outcome: dict[Target, Evidence[Truth]] = {}
        truths: dict[int, Truth] = {}
        for target, indices in bound.by_target().items():
            truths |= {index: self.truth(bound.rules[index].condition) for index in indices}
            evidence = [(bound.rules[index], truths[index]) for index in indices]
            if target.fact is None:
                self._of_outcome[target] = evidence
            else:
                self.facts.append(logic.believe(evidence))
        self.conditions = [truths[index] for index in range(len(truths))]
        """The truth of each rule's condition."""

    @cached_property
    def doubts(self) -> dict[Target, tuple[Floats, Floats]]:
        """For the outcome or each level of it, what is left by the rules for it and by those against."""
        return {
            target: (self.logic.doubt(evidence, False), self.logic.doubt(evidence, True))
            for target, evidence in self._of_outcome.items()
        }

    def truth(self, condition: Condition) -> Truth:
        if isinstance(condition, AtLeast):
            return self.logic.at_least(condition.m, [self.truth(child) for child in condition.children])
        if isinstance(condition, Not):
            return self.logic.negate(self.truth(condition.child))
        return self.facts[condition.fact] if isinstance(condition, FactRef) else self.logic.leaf(condition)
