"""A knowledge base as learners use it and as a model file keeps it."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from workup.arrays import Floats
from workup.study.variables import Outcome, Variable

if TYPE_CHECKING:
    from workup.rules.bound import BoundRules, Comparison, LevelTest


@dataclass(frozen=True)
class Knowledge:
    """The rules' text, and all that is needed to bind it again in the same way."""

    text: str
    variables: tuple[Variable, ...]
    outcome: Outcome
    set_aside: tuple[str, ...]
    declared: dict[str, tuple[str, ...]]

    @cached_property
    def bound(self) -> "BoundRules":
        from workup.rules.bind import bind
        from workup.rules.parse import parse_rules

        parts = parse_rules(self.text), self.variables, self.outcome, self.set_aside
        return bind(*parts, declared=self.declared, few_patients=True)

    @cached_property
    def comparisons(self) -> list["Comparison"]:
        from workup.rules.bound import Comparison, leaves

        every = (leaf for rule in self.bound.rules for leaf, _ in leaves(rule.condition))
        return list(dict.fromkeys(leaf for leaf in every if isinstance(leaf, Comparison)))

    @cached_property
    def _first_columns(self) -> list[int]:
        return np.cumsum([0, *(max(len(variable.levels) - 1, 1) for variable in self.variables)]).tolist()

    def levels(self, x: Floats, variable: int) -> Floats:
        """(stack, levels, rows): an indicator for every level of a variable, the first included."""
        others = x[:, self._first_columns[variable] : self._first_columns[variable + 1]]
        return np.concatenate([1 - others.sum(1, keepdims=True), others], 1)

    def holds(self, x: Floats, test: "LevelTest") -> Floats:
        return np.clip(self.levels(x, test.variable)[:, sorted(test.levels)].sum(1), 0, 1)

    def values(self, x: Floats) -> Floats:
        """(variables, stack, rows), as in a cohort."""
        each = [
            self.levels(x, index).argmax(1) if variable.levels else x[:, self._first_columns[index]]
            for index, variable in enumerate(self.variables)
        ]
        return np.array(each, float)

    def margins(self, x: Floats) -> Floats:
        """(stack, comparisons, rows): by how much each holds; NaN if unknown. An equality gives +1 or -1."""
        from workup.rules.bound import evaluate

        values = self.values(x)
        margins = np.empty((len(x), len(self.comparisons), x.shape[-1]))
        for index, test in enumerate(self.comparisons):
            left, right = evaluate(test.left, values), evaluate(test.right, values)
            # 0.3 / 0.1 falls short of 3 in binary, and a patient on a threshold must not fall with it.
            excess = (left - right) * (np.abs(left - right) > 1e-12 * np.abs(right))
            margins[:, index] = excess if test.operator[0] in "<>" else 2 * np.abs(np.sign(excess)) - 1
            margins[:, index] *= 1 if test.operator[0] in ">!" else -1
        return margins
