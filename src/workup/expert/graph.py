"""The precedence graph of a knowledge base, as tables and as a picture."""

from dataclasses import asdict
from math import isfinite
from pathlib import Path
from typing import Any

import numpy as np
from pydantic_core import to_json

from workup.errors import WorkupError
from workup.expert.data import AsGiven, as_knowledge, bind_alone
from workup.overwriting import rewriting, spare
from workup.progress import watched
from workup.rules.bound import BoundRules
from workup.study.file import load_study

_PURPOSE = "graph"


class RulesGraph:
    def __init__(self, bound: BoundRules) -> None:
        # SciPy's graphs and optimisers are slow to import, and no other command should wait for them.
        from workup.rules.graph import precedence_graph

        self.graph = precedence_graph(bound)
        self.outcome = bound.outcome.name
        self.attributes = {
            name: int(far) if isfinite(far) else None for name, far in self.graph.attributes().items()
        }
        """Each column's distance to the diagnosis, nearest first; None if it has no bearing on it."""
        self.attributes |= {v.name: None for v in bound.variables if v.name not in self.attributes}

    def __repr__(self) -> str:
        return f"RulesGraph(outcome={self.outcome!r}, attributes={self.attributes})"

    def distances(self) -> dict[str, dict[str, int]]:
        """From each column and fact to all that it leads to."""
        names = [vertex.name for vertex in self.graph.vertices]
        return {
            name: {names[to]: int(row[to]) for to in np.flatnonzero(np.isfinite(row) & (row > 0))}
            for name, row in zip(names[:-1], self.graph.distances(), strict=False)
        }

    def svg(self) -> str:
        from workup.report.diagrams.graph import graph_svg

        return graph_svg(self.graph)

    def save(self, path: str | Path) -> None:
        path = Path(path)
        check_graph_path(path)
        picture = self.svg()
        with rewriting(path, _PURPOSE) as draft:
            draft.write_text(picture, encoding="utf-8", newline="\n")

    def to_dict(self) -> dict[str, Any]:
        vertices = self.graph.vertices
        return {
            "outcome": self.outcome,
            "attributes": [{"name": name, "distance": far} for name, far in self.attributes.items()],
            "vertices": [asdict(vertex) for vertex in vertices],
            "links": [
                {
                    "from": vertices[link.source].name,
                    "to": vertices[link.target].name,
                    "against": link.against,
                    "negated": link.negated,
                    "rules": [rule.name for rule in link.rules],
                }
                for link in self.graph.links
            ],
            "distances": self.distances(),
        }

    def to_json(self) -> str:
        return to_json(self.to_dict(), indent=1).decode() + "\n"


def graph_rules(rules: Any, data: Any = None, **flags: Any) -> RulesGraph:
    """How columns lead through facts to the diagnosis. Data add labels, and the columns that no rule uses.

    The arguments are as for `check_rules`.
    """
    with watched("Reading the rules"):
        knowledge = as_knowledge(rules)
        if data is None:
            return RulesGraph(bind_alone(knowledge, **flags))
        return RulesGraph(AsGiven(knowledge, *load_study(data, **flags)).bound()[0])


def check_graph_path(path: Path) -> None:
    """Raise if a graph could not be saved there."""
    if path.suffix.lower() != ".svg":
        raise WorkupError(f"Cannot write {path}: its name must end in .svg.")
    spare(path, _PURPOSE)
