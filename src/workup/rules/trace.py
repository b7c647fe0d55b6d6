"""Backward chaining for one patient: what supports the diagnosis, and what could still change it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from workup.arrays import Floats
from workup.rules.bound import AtLeast, BoundRule, BoundRules, Condition, FactRef, Leaf, Not, inputs, leaves
from workup.rules.chain import Chain, certainty
from workup.rules.engine import Span, ThreeValued
from workup.rules.syntax import Rule
from workup.rules.write import condition_text, rule_text
from workup.tables.cells import number_text


@dataclass(frozen=True)
class Step:
    rule: str
    text: str
    state: Literal["true", "false", "unknown"]
    """Of the condition. The rule fires if it is true."""
    contribution: float
    """The confidence times the condition's certainty; below 0 for a rule against."""
    values: dict[str, str]
    """Of the columns and facts in the condition."""


@dataclass(frozen=True)
class Goal:
    name: str
    is_fact: bool
    certainty: float
    least: float
    most: float
    steps: tuple[Step, ...]


@dataclass(frozen=True)
class Question:
    """A column that is unknown, and the facts and rules that wait for it."""

    column: str
    rules: tuple[str, ...]
    concluding: tuple[str, ...]


@dataclass(frozen=True)
class Trace:
    goals: tuple[Goal, ...]
    """The outcome first, then each fact that its rules ask about."""
    could_change: tuple[Question, ...]
    """Nearest to the diagnosis first. No other unknown column can move the certainty."""


def trace(bound: BoundRules, values: Floats) -> Trace:
    """`values` is (variables,)."""
    chain = Chain(bound, ThreeValued(values[:, None]))
    goals = []
    asked: set[int] = set()
    unsettled: set[int] = set()
    waiting: dict[str, list[BoundRule]] = {}
    targets = sorted(
        bound.by_target().items(), key=lambda item: -1 - item[0].fact if item[0].fact is not None else -np.inf
    )
    for target, indices in targets:
        if target.fact is None:
            pro, con = chain.doubts[target]
            now, span = certainty(pro, con)[0, 0], certainty(pro, con[::-1])[:, 0]
            is_open = span[0] != span[1]
        elif target.fact in asked:
            span = _ends(chain.facts[target.fact])
            now, is_open = span[0], target.fact in unsettled
        else:
            continue
        rules = [bound.rules[index] for index in indices]
        now, least, most = map(_rounded, (now, *span))
        steps = tuple(_step(bound, chain, values, rule) for rule in rules)
        goals.append(Goal(bound.name_of(target), target.fact is not None, now, least, most, steps))
        for rule in rules:
            asked.update(leaf.fact for leaf, _ in leaves(rule.condition) if isinstance(leaf, FactRef))
            for leaf in _unsettled(chain, rule.condition) if is_open else ():
                if isinstance(leaf, FactRef):
                    unsettled.add(leaf.fact)
                    continue
                for column in inputs(leaf):
                    if isinstance(column, str) or np.isnan(values[column]):
                        waiting.setdefault(bound.column_name(column), []).append(rule)
    questions = (
        Question(
            column,
            tuple(dict.fromkeys(rule.name for rule in rules)),
            tuple(dict.fromkeys(bound.name_of(rule.target) for rule in rules)),
        )
        for column, rules in waiting.items()
    )
    return Trace(tuple(goals), tuple(questions))


def _ends(truth: Span) -> Floats:
    return truth.numbers()[:, 0]


def _rounded(number: float) -> float:
    return round(float(number), 4) + 0.0


def _unsettled(chain: Chain[Span], node: Condition) -> Iterator[Leaf]:
    """The leaves whose truth is not yet fixed, less those that the others have made irrelevant."""
    least, most = _ends(chain.truth(node))
    if least == most:
        return
    if isinstance(node, AtLeast):
        for child in node.children:
            low, high = _ends(chain.truth(child))
            if high > least and low < most:
                yield from _unsettled(chain, child)
    else:
        yield node.child if isinstance(node, Not) else node


def _step(bound: BoundRules, chain: Chain[Span], values: Floats, rule: BoundRule) -> Step:
    shown = {}
    for leaf, _ in leaves(rule.condition):
        if isinstance(leaf, FactRef):
            least, most = _ends(chain.facts[leaf.fact])
            holds = f"yes ({least:.0%})" if least < 1 else "yes"
            shown[bound.facts[leaf.fact]] = holds if least else "unknown" if most else "no"
            continue
        for column in inputs(leaf):
            text = "unknown"
            if isinstance(column, int) and not np.isnan(value := values[column]):
                levels = bound.variables[column].levels
                text = levels[int(value)] if levels else number_text(value)
            shown[bound.column_name(column)] = text
    (least, most), written = _ends(chain.truth(rule.condition)), rule.syntax
    return Step(
        rule.name,
        rule_text(written)
        if isinstance(written, Rule)
        else condition_text(written.condition or written.name),
        "true" if least else "unknown" if most else "false",
        _rounded(least * (-rule.confidence if rule.against else rule.confidence)),
        shown,
    )
