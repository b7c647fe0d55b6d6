"""The fact precedence graph: a link of length 1 from each condition to its conclusion."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import shortest_path

from workup.arrays import Floats
from workup.rules.bound import BoundRule, BoundRules, FactRef, inputs, leaves
from workup.tables.names import name_key

_FLOYD_NODES = 500
"""Floyd and Warshall's method takes cubic time; beyond this, Dijkstra's gives the same table sooner."""


@dataclass(frozen=True)
class Vertex:
    name: str
    role: Literal["attribute", "fact", "diagnosis"]
    description: str


@dataclass(frozen=True)
class Link:
    source: int
    target: int
    against: bool
    negated: bool
    """The source is a fact that must not hold."""
    rules: tuple[BoundRule, ...]


@dataclass(frozen=True)
class Graph:
    vertices: tuple[Vertex, ...]
    """Attributes, facts, and last the diagnosis. Every link runs from an earlier one to a later."""
    links: tuple[Link, ...]

    @cached_property
    def _matrix(self) -> csr_array:
        pairs = np.array(sorted({(link.source, link.target) for link in self.links}), np.int32)
        return csr_array((np.ones(len(pairs)), tuple(pairs.T)), (len(self.vertices),) * 2)

    def distances(self) -> Floats:
        """(from, to): the fewest links between any two vertices, and infinity where there is no path."""
        return shortest_path(self._matrix, "FW" if len(self.vertices) <= _FLOYD_NODES else "D")

    def to_diagnosis(self) -> Floats:
        return shortest_path(self._matrix.T.tocsr(), "D", indices=len(self.vertices) - 1)

    def attributes(self) -> dict[str, float]:
        """The distance to the diagnosis of each column that the rules use, nearest first."""
        pairs = zip(self.vertices, self.to_diagnosis().tolist(), strict=True)
        found = [(vertex.name, distance) for vertex, distance in pairs if vertex.role == "attribute"]
        return dict(sorted(found, key=lambda pair: pair[1]))


def precedence_graph(bound: BoundRules) -> Graph:
    described = {name_key(fact.name.text): fact.description for fact in bound.knowledge.facts}
    labels = {variable.name: variable.label for variable in bound.variables}
    labels[bound.outcome.name] = bound.outcome.label
    grouped: dict[tuple[str, str, bool, bool], list[BoundRule]] = {}
    columns: dict[str, None] = {}
    for rule in bound.rules:
        target = bound.outcome.name if rule.target.fact is None else bound.facts[rule.target.fact]
        sources: dict[tuple[str, bool], None] = {}
        for leaf, negated in leaves(rule.condition):
            if isinstance(leaf, FactRef):
                sources[bound.facts[leaf.fact], negated] = None
            else:
                for name in map(bound.column_name, inputs(leaf)):
                    columns[name] = sources[name, False] = None
        for source, negated in sources:
            grouped.setdefault((source, target, rule.against, negated), []).append(rule)

    def vertex(name: str, role: Literal["attribute", "fact", "diagnosis"]) -> Vertex:
        description = described.get(name_key(name)) or labels.get(name, "")
        return Vertex(name, role, "" if name_key(description) == name_key(name) else description)

    vertices = (
        *(vertex(name, "attribute") for name in columns),
        *(vertex(name, "fact") for name in bound.facts),
        vertex(bound.outcome.name, "diagnosis"),
    )
    index = {one.name: place for place, one in enumerate(vertices)}
    links = (
        Link(index[a], index[b], against, negated, tuple(rules))
        for (a, b, against, negated), rules in grouped.items()
    )
    return Graph(vertices, tuple(links))
