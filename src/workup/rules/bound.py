"""A knowledge base whose names are resolved against the variables of a cohort."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from workup.arrays import Floats
from workup.rules import syntax
from workup.rules.problems import Problem
from workup.study.variables import Outcome, Variable


@dataclass(frozen=True)
class Constant:
    value: float


@dataclass(frozen=True)
class Measured:
    variable: int
    numbers: tuple[float, ...] = ()
    """What each level counts for, if the variable has levels."""


@dataclass(frozen=True)
class Unknown:
    """A column that is known for no patient, as it was set aside."""

    name: str


@dataclass(frozen=True)
class Formula:
    """Worked from left to right."""

    terms: tuple[Quantity, ...]
    signs: tuple[str, ...]


Quantity: TypeAlias = Constant | Measured | Unknown | Formula


@dataclass(frozen=True)
class Comparison:
    """The sides are as written: a threshold may be on either."""

    left: Quantity
    operator: syntax.Operator
    right: Quantity
    syntax: syntax.Compare | syntax.Name = field(compare=False, repr=False)


@dataclass(frozen=True)
class LevelTest:
    variable: int
    levels: frozenset[int]
    syntax: syntax.Compare | syntax.Name = field(compare=False, repr=False)


@dataclass(frozen=True)
class FactRef:
    fact: int


@dataclass(frozen=True)
class Not:
    """Negations are pushed inward, so that only leaves have them."""

    child: Leaf


@dataclass(frozen=True)
class AtLeast:
    m: int
    children: tuple[Condition, ...]


Test: TypeAlias = Comparison | LevelTest
Leaf: TypeAlias = Test | FactRef
Condition: TypeAlias = Leaf | Not | AtLeast


@dataclass(frozen=True)
class Target:
    """A fact; or one level of the outcome; or, with neither, the event or a higher grade or value."""

    fact: int | None = None
    level: int | None = None
    """Never set for a binary outcome: its two levels are for and against the event."""


@dataclass(frozen=True)
class BoundRule:
    """A rule, or a fact's own condition, which is a rule for that fact at 100%."""

    condition: Condition
    target: Target
    against: bool
    confidence: float
    syntax: syntax.Rule | syntax.Fact = field(compare=False, repr=False)

    @property
    def name(self) -> str:
        return self.syntax.name.text


@dataclass(frozen=True)
class BoundRules:
    knowledge: syntax.KnowledgeBase
    variables: tuple[Variable, ...]
    outcome: Outcome
    facts: tuple[str, ...]
    """Each depends only on those before it."""
    rules: tuple[BoundRule, ...]
    """Those of the first fact, those of the second, and so on; last, those of the outcome."""
    warnings: tuple[Problem, ...] = ()

    def by_target(self) -> dict[Target, list[int]]:
        """The indices of the rules for and against each target, in the order in which they can run."""
        groups: dict[Target, list[int]] = {}
        for index, rule in enumerate(self.rules):
            groups.setdefault(rule.target, []).append(index)
        return groups

    def column_name(self, column: int | str) -> str:
        return column if isinstance(column, str) else self.variables[column].name

    def name_of(self, target: Target) -> str:
        if target.fact is not None:
            return self.facts[target.fact]
        return self.outcome.name + ("" if target.level is None else f" = {self.outcome.levels[target.level]}")


def leaves(condition: Condition) -> Iterator[tuple[Leaf, bool]]:
    """Each leaf, and whether it is negated."""
    if isinstance(condition, AtLeast):
        for child in condition.children:
            yield from leaves(child)
    else:
        yield (condition.child, True) if isinstance(condition, Not) else (condition, False)


def inputs(node: Test | Quantity) -> list[int | str]:
    """The index of each variable that is read, and the name of each column that was set aside."""
    match node:
        case Measured(variable) | LevelTest(variable):
            return [variable]
        case Unknown(name):
            return [name]
        case Comparison(left, _, right):
            return inputs(left) + inputs(right)
        case Formula(terms):
            return [one for term in terms for one in inputs(term)]
    return []


COMPARE = {
    "<": operator.lt,
    "<=": operator.le,
    "=": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}
_OPERATIONS = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "^": np.power}


def evaluate(quantity: Quantity, values: Floats) -> Floats:
    """The quantity on (variables, ...), with NaN where it is unknown or undefined. It may be a view."""
    match quantity:
        case Constant(value):
            return np.broadcast_to(np.float64(value), values.shape[1:])
        case Unknown():
            return evaluate(Constant(np.nan), values)
        case Measured(variable, ()):
            return values[variable]
        case Measured(variable, numbers):
            return np.append(numbers, np.nan)[np.nan_to_num(values[variable], nan=-1).astype(np.intp)]
        case Formula(terms, signs):
            result = evaluate(terms[0], values)
            for sign, term in zip(signs, terms[1:], strict=True):
                other = evaluate(term, values)
                with np.errstate(all="ignore"):
                    # NumPy has 1 ^ NaN and NaN ^ 0 as 1.
                    result = _OPERATIONS[sign](result, other) + (0 * result * other if sign == "^" else 0)
                result = np.where(np.isfinite(result), result, np.nan)
            return result
