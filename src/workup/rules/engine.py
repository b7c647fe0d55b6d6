"""Forward chaining with certainty factors over three-valued logic, for all patients at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from workup.arrays import Floats, blocks
from workup.rules.bound import (
    COMPARE,
    BoundRules,
    Constant,
    FactRef,
    Formula,
    LevelTest,
    Measured,
    Quantity,
    Target,
    Test,
    evaluate,
    inputs,
    leaves,
)
from workup.rules.chain import Chain, Evidence, certainty, mth_largest

Bits: TypeAlias = NDArray[np.uint8]
"""Eight rows to a byte, which makes `and`, `or` and `not` nearly free."""

_BITS_OF_BYTE = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1).astype(np.float32)
_MOST_ROWS, _MOST_NUMBERS = 2**17, 2**23


def _spread(bits: Bits, where_set: float = 1, elsewhere: float = 0) -> Floats:
    table = _BITS_OF_BYTE * np.float32(where_set - elsewhere) + np.float32(elsewhere)
    return table.take(bits, axis=0).reshape(*bits.shape[:-1], -1)


class Span(NamedTuple):
    """The least and the most that a truth could be, however unknown values turn out.

    It is true if the least is above 0, false if the most is 0, and otherwise unknown.
    """

    bits: Bits
    """(2, bytes): whether each is above 0."""
    grades: tuple[Floats, ...] = ()
    """(2, rows) each. Where a bit is set, the truth is the least of these, or 1 if there are none."""

    def numbers(self, times: float = 1) -> Floats:
        """(2, rows), with the rows made up to a multiple of 8."""
        numbers = _spread(self.bits, times)
        if self.grades:
            numbers *= reduce(np.minimum, self.grades)
        return numbers

    @staticmethod
    def of(numbers: Floats) -> "Span":
        return Span(np.packbits(numbers > 0, axis=1), (numbers,))


class ThreeValued:
    """The logic of (variables, rows), where NaN is unknown."""

    def __init__(self, values: Floats) -> None:
        self.values = values
        self._shape = 2, -(-values.shape[1] // 8)
        self._gaps: dict[Quantity, Bits] = {}
        self._tests: dict[Test, Span] = {}

    def leaf(self, test: Test) -> Span:
        if (span := self._tests.get(test)) is None:
            bits = np.empty(self._shape, np.uint8)
            holds, unknown = self._test(test)
            bits[0], bits[1] = holds & ~unknown, holds | unknown
            span = self._tests[test] = Span(bits)
        return span

    def _test(self, test: Test) -> tuple[Bits, Bits]:
        if isinstance(test, LevelTest):
            column = self.values[test.variable]
            holds = np.zeros(self._shape[1], np.uint8)
            for level in test.levels:
                holds |= np.packbits(column == level)
            return holds, self._unknown(Measured(test.variable), column)
        left = evaluate(test.left, self.values)
        unknown = self._unknown(test.left, left)
        right: Floats | float
        if isinstance(test.right, Constant):
            right = test.right.value
        else:
            right = evaluate(test.right, self.values)
            unknown = unknown | self._unknown(test.right, right)
        if isinstance(test.left, Formula) or isinstance(test.right, Formula):
            # 0.3 / 0.1 falls short of 3 in binary, and a patient on a threshold must not fall with it.
            left = np.where(np.abs(left - right) <= 1e-12 * np.abs(right), right, left)
        return np.packbits(COMPARE[test.operator](left, right)), unknown

    def _unknown(self, quantity: Quantity, numbers: Floats) -> Bits:
        if (gaps := self._gaps.get(quantity)) is None:
            gaps = self._gaps[quantity] = np.packbits(np.isnan(numbers))
        return gaps

    def negate(self, truth: Span) -> Span:
        """A fact that holds at 60% holds, so its negation is false, not true at 40%."""
        return Span(~truth.bits[::-1])

    def at_least(self, m: int, truths: Sequence[Span]) -> Span:
        grades = tuple(grade for truth in truths for grade in truth.grades)
        if grades and m < len(truths):
            return Span.of(mth_largest(m, [truth.numbers() for truth in truths]))
        return Span(mth_largest(m, [truth.bits for truth in truths], np.bitwise_or, np.bitwise_and), grades)

    def doubt(self, evidence: Evidence[Span], against: bool) -> Floats:
        doubt = None
        for rule, truth in evidence:
            if rule.against != against:
                continue
            if truth.grades:
                left = truth.numbers(-rule.confidence)
                left += 1
            else:
                left = _spread(truth.bits, 1 - rule.confidence, 1)
            doubt = left if doubt is None else np.multiply(doubt, left, out=doubt)
        return np.ones((2, 8 * self._shape[1]), np.float32) if doubt is None else doubt

    def believe(self, evidence: Evidence[Span]) -> Span:
        if any(rule.against for rule, _ in evidence):
            net = certainty(self.doubt(evidence, False), self.doubt(evidence, True)[::-1])
            return Span.of(np.maximum(net, 0))
        if all(rule.confidence == 1 and not truth.grades for rule, truth in evidence):
            return self.at_least(1, [truth for _, truth in evidence])
        doubt = self.doubt(evidence, False)
        return Span.of(np.subtract(1, doubt, out=doubt))


@dataclass(frozen=True)
class Inference:
    targets: tuple[Target, ...]
    """The outcome, or those of its levels that rules name."""
    certainty: Floats
    """(targets, rows), from the rules that fired."""
    low: Floats
    high: Floats
    """(targets, rows): however the unknown values turn out, the certainty stays between these."""
    facts: Floats
    """(facts, rows): the certainty with which each holds; 0 if it does not, and NaN if that is unknown."""
    conditions: Bits
    """(rules, 2, bytes), as in a Span."""

    @cached_property
    def states(self) -> NDArray[np.int8]:
        """(rules, rows): 1 where the rule fires, 0 where its condition is false, and -1 where unknown."""
        return states_of(self.conditions, self.facts.shape[1])


def states_of(conditions: Bits, rows: int) -> NDArray[np.int8]:
    bits = np.unpackbits(conditions, axis=-1, count=rows).view(np.int8)
    return 2 * bits[..., 0, :] - bits[..., 1, :]


def row_runs(bound: BoundRules, rows: int) -> list[slice]:
    """Whole bytes of rows, so few that all the facts and rules of one run take little memory."""
    runs = blocks(-(-rows // 8), 8 * (len(bound.rules) + 4 * len(bound.facts)), 4 * _MOST_NUMBERS)
    return [slice(8 * run.start, min(8 * run.stop, rows)) for run in runs]


def infer(bound: BoundRules, values: Floats) -> Inference:
    """Run the rules on (variables, rows), where NaN is unknown."""
    rows = values.shape[1]
    size = -(-rows // 8)
    targets = tuple(target for target in bound.by_target() if target.fact is None)
    certainties = np.empty((3, len(targets), 8 * size), np.float32)
    facts = np.empty((len(bound.facts), 8 * size), np.float32)
    conditions = np.empty((len(bound.rules), 2, size), np.uint8)
    # Tests of one column are made together, while it is in the processor's cache.
    every = (leaf for rule in bound.rules for leaf, _ in leaves(rule.condition))
    tests = sorted(
        (leaf for leaf in every if not isinstance(leaf, FactRef)), key=lambda test: str(inputs(test))
    )
    step = min(_MOST_ROWS, _MOST_NUMBERS // (len(bound.facts) + 1)) // 8
    for start in range(0, size, step):
        block = slice(8 * start, 8 * (start + step))
        logic = ThreeValued(values[:, block])
        for test in tests:
            logic.leaf(test)
        chain = Chain(bound, logic)
        for index, (pro, con) in enumerate(chain.doubts.values()):
            certainties[0, index, block] = certainty(pro[0], con[0])
            certainties[1:, index, block] = certainty(pro, con[::-1])
        for into, (bits, grades) in zip(facts, chain.facts, strict=True):
            # A fact has one grade at most, which is 0 where it is unknown; and 0 / 0 is NaN.
            least = grades[0][0] if grades else _spread(bits[0])
            with np.errstate(invalid="ignore"):
                np.divide(least, _spread(bits[0] | ~bits[1]), out=into[block])
        conditions[:, :, start : start + step] = [truth.bits for truth in chain.conditions]
    now, low, high = certainties[:, :, :rows]
    return Inference(targets, now, low, high, facts[:, :rows], conditions)
