"""Towell and Shavlik's translation of rules into a network's units, weights and biases."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from workup.arrays import Floats
from workup.learners.informed.score import evidence
from workup.learners.knowledge import Knowledge
from workup.rules.bound import AtLeast, BoundRule, Comparison, Condition, FactRef, LevelTest, Not, Target
from workup.stats.kinds import Kind
from workup.stats.logistic import logit

SLACK = 0.1
"""The most that a unit's activation may stray from 0 or 1."""
SPARE_UNITS = 3


@dataclass(eq=False)
class Node:
    """An input, or a unit that is on when at least `needed` of its links are."""

    name: str
    links: list["Link"] = field(default_factory=list)
    needed: int = 1
    inputs: tuple[int, ...] = ()
    """For an input: the network's inputs that add up to it."""
    comparison: int | None = None
    """For a threshold unit."""
    slack: float = SLACK
    spare: bool = False

    @cached_property
    def layer(self) -> int:
        """The longest path from an input, counting thresholds as layer 0."""
        return (
            0
            if self.comparison is not None or self.inputs
            else 1 + max((link.node.layer for link in self.links), default=0)
        )


@dataclass(frozen=True)
class Link:
    node: Node
    negated: bool = False
    confidence: float = 1.0
    rule: BoundRule | None = None


class Wiring:
    """The network's inputs are each level's indicator and each scaled number, then each comparison's log odds."""

    def __init__(self, knowledge: Knowledge, kind: Kind) -> None:
        self.knowledge, self.kind, bound = knowledge, kind, knowledge.bound
        self.first_inputs = np.cumsum([0, *(len(one.levels) or 1 for one in knowledge.variables)]).tolist()
        self.width = self.first_inputs[-1] + len(knowledge.comparisons)
        self.thresholds = {
            test: Node("", comparison=index) for index, test in enumerate(knowledge.comparisons)
        }
        self.nodes = list(self.thresholds.values())
        self.gates: dict[AtLeast, Node] = {}
        self.facts: list[Node] = []
        self.outputs: list[Link] = []
        for target, indices in bound.by_target().items():
            self._conclude(target, [bound.rules[index] for index in indices])
        # A wide OR of nearly-off units would come on, so each unit tells those below how decided they must be.
        for node in reversed(self.nodes):
            for link in node.links:
                link.node.slack = min(link.node.slack, 0.5 / (len(node.links) + 1))
        spares = [Node("spare", spare=True) for _ in range(SPARE_UNITS)]
        self.units = sorted([*self.nodes, *spares], key=lambda node: node.layer)
        self.place = {node: index for index, node in enumerate(self.units)}

    def _unit(self, name: str, links: list[Link], needed: int) -> Node:
        self.nodes.append(Node(name, links, needed))
        return self.nodes[-1]

    def _link(self, condition: Condition) -> Link:
        match condition:
            case Not(child):
                return Link(self._link(child).node, negated=True)
            case FactRef(fact):
                return Link(self.facts[fact])
            case Comparison():
                return Link(self.thresholds[condition])
            case LevelTest(variable, levels):
                first = self.first_inputs[variable]
                return Link(
                    Node("", inputs=tuple(first + level for level in levels))
                    if levels
                    else self._unit("", [], 1)
                )
            case AtLeast(needed, children):
                if condition not in self.gates:
                    self.gates[condition] = self._unit("", [self._link(child) for child in children], needed)
                return Link(self.gates[condition])

    def _conclude(self, target: Target, rules: list[BoundRule]) -> None:
        name = self.knowledge.bound.name_of(target)
        links = [replace(self._link(rule.condition), confidence=rule.confidence, rule=rule) for rule in rules]
        sides = [
            [link for link in links if link.rule and link.rule.against == against]
            for against in (False, True)
        ]
        if target.fact is not None:
            fact = self._unit(name, sides[0], 1)
            if sides[1]:
                fact = self._unit(name, [Link(fact), Link(self._unit(name, sides[1], 1), negated=True)], 2)
            self.facts.append(fact)
            return
        for side in sides:
            # Certainties do not add up: two are no surer than one.
            certain = [link for link in side if link.confidence == 1]
            if len(certain) > 1:
                self.outputs.append(Link(self._unit(name, certain, 1), rule=certain[0].rule))
            self.outputs += [link for link in side if link.confidence < 1 or len(certain) == 1]

    @cached_property
    def layers(self) -> tuple[int, ...]:
        """Where each layer's units end."""
        return tuple(
            np.cumsum(np.unique([unit.layer for unit in self.units], return_counts=True)[1]).tolist()
        )

    def sources(self, node: Node) -> list[int]:
        """The columns of the weight matrix that carry a node's activation."""
        return list(node.inputs) or [self.width + 1 + self.place[node]]

    def weights(self) -> Floats:
        """(units + outputs, inputs + 1 + units): the column after the inputs holds the biases."""
        count = len(self.units)
        matrix = np.zeros((count + self.kind.n_slopes, self.width + 1 + count))

        def join(rows: int | slice, link: Link, weight: Floats | float) -> None:
            for column in self.sources(link.node):
                matrix[rows, column] += -weight if link.negated else weight
            matrix[rows, self.width] += weight * link.negated

        for row, unit in enumerate(self.units):
            if unit.comparison is not None:
                matrix[row, self.first_inputs[-1] + unit.comparison] = 1
            elif not unit.spare:
                omega, matrix[row, self.width] = self.gain_and_bias(unit)
                for link in unit.links:
                    join(row, link, self.weight_for(unit, link.confidence) if link.confidence < 1 else omega)
        for link in self.outputs:
            assert link.rule
            join(slice(count, None), link, evidence(link.rule, self.kind))
        return matrix

    def gain_and_bias(self, unit: Node) -> tuple[float, float]:
        """The least weight, and the bias, that keep a unit within its slack whatever its links' errors."""
        errors = sorted((0.0 if link.node.inputs else link.node.slack for link in unit.links), reverse=True)
        weakest_true = unit.needed - sum(errors[: unit.needed])
        strongest_false = unit.needed - 1 + sum(errors[: len(errors) - unit.needed + 1])
        omega = 2 * float(logit(np.array(1 - unit.slack))) / (weakest_true - strongest_false)
        return omega, -omega * (weakest_true + strongest_false) / 2

    def weight_for(self, unit: Node, confidence: float) -> float:
        """The weight with which one rule, firing alone, brings its fact's activation to about its confidence."""
        return (
            float(logit(np.array(unit.slack + confidence * (1 - 2 * unit.slack))))
            - self.gain_and_bias(unit)[1]
        )
