"""The patients for whom a condition holds, as a union of boxes, so that conditions can be compared.

Each column is cut into cells: its levels, or the thresholds that the rules name and the stretches between
them. Different formulas count as unrelated columns. So what is proved here is true, but some truths escape.
"""

from bisect import bisect_left
from collections.abc import Hashable, Iterable, Iterator
from itertools import chain, islice, product
from math import isnan
from typing import TypeAlias

from workup.rules.bound import (
    AtLeast,
    BoundRules,
    Comparison,
    Condition,
    Constant,
    FactRef,
    LevelTest,
    Not,
    leaves,
)
from workup.rules.syntax import MIRRORED, Operator

Box: TypeAlias = dict[int, int]
"""For each column that is constrained, a bit for each cell that is allowed."""
Region: TypeAlias = list[Box]

_MOST_BOXES = 64


class _TooMany(Exception):
    pass


def inside(narrow: Region, wide: Region) -> bool:
    return all(any(_box_inside(box, other) for other in wide) for box in narrow)


def _box_inside(box: Box, other: Box) -> bool:
    return other.keys() <= box.keys() and not any(box[column] & ~cells for column, cells in other.items())


def outline(region: Region) -> Hashable:
    """What regions that are inside each other have in common: the cells that their loosest boxes reach."""
    fewest, reach = min(map(len, region)), dict[tuple[frozenset[int], int], int]()
    for box in (box for box in region if len(box) == fewest):
        for column, cells in box.items():
            reach[frozenset(box), column] = reach.get((frozenset(box), column), 0) | cells
    return frozenset(reach.items())


def overlap(one: Region, other: Region) -> bool:
    return next(_meetings(one, other), None) is not None


def _meetings(one: Region, other: Region) -> Iterator[Box]:
    for a, b in product(one, other):
        box = a | b
        for column in a.keys() & b.keys():
            box[column] &= a[column]
            if not box[column]:
                break
        else:
            yield box


def _capped(boxes: Iterable[Box]) -> Region:
    region = list(islice(boxes, _MOST_BOXES + 1))
    if len(region) > _MOST_BOXES:
        raise _TooMany
    return region


def _threshold(test: Comparison) -> tuple[Hashable, Operator, float]:
    if isinstance(test.right, Constant):
        return (
            (test.syntax, "=", 0) if isnan(test.right.value) else (test.left, test.operator, test.right.value)
        )
    if isinstance(test.left, Constant):
        return test.right, MIRRORED[test.operator], test.left.value
    return (test.left, test.right), test.operator, 0


class Regions:
    def __init__(self, bound: BoundRules) -> None:
        self.bound = bound
        cuts: dict[Hashable, set[float]] = {}
        for rule in bound.rules:
            for leaf, _ in leaves(rule.condition):
                if isinstance(leaf, Comparison):
                    quantity, _, threshold = _threshold(leaf)
                    cuts.setdefault(quantity, set()).add(threshold)
        self._cuts = {quantity: sorted(thresholds) for quantity, thresholds in cuts.items()}
        self._columns: dict[Hashable, int] = {}
        self._facts: dict[tuple[int, bool], Region] = {}
        for target, indices in bound.by_target().items():
            rules = [bound.rules[index] for index in indices]
            if target.fact is not None and not any(rule.against for rule in rules):
                for negated in (False, True):
                    region = self.of(AtLeast(1, tuple(rule.condition for rule in rules)), negated)
                    if region is not None:
                        self._facts[target.fact, negated] = region

    def of(self, condition: Condition, negated: bool = False) -> Region | None:
        """None if it takes too many boxes."""
        try:
            return self._region(condition, negated)
        except _TooMany:
            return None

    def _region(self, node: Condition, negated: bool) -> Region:
        match node:
            case Not(child):
                return self._region(child, not negated)
            case AtLeast(m, children):
                needed = len(children) - m + 1 if negated else m
                return self._at_least(needed, [self._region(child, negated) for child in children])
            case FactRef(fact):
                return self._facts.get((fact, negated), self._box(node, 2, 0b01, negated))
            case LevelTest(variable, levels):
                count = len(self.bound.variables[variable].levels)
                return self._box(variable, count, sum(1 << level for level in levels), negated)
        quantity, operator, threshold = _threshold(node)
        cuts = self._cuts[quantity]
        at = 1 << (2 * bisect_left(cuts, threshold) + 1)
        below, above = at - 1, -2 * at
        cells = {"<": below, "<=": below | at, "=": at, "!=": ~at, ">=": above | at, ">": above}[operator]
        return self._box(quantity, 2 * len(cuts) + 1, cells, negated)

    def _box(self, column: Hashable, count: int, cells: int, negated: bool) -> Region:
        every = (1 << count) - 1
        cells = (~cells if negated else cells) & every
        index = self._columns.setdefault(column, len(self._columns))
        return [{}] if cells == every else [{index: cells}] if cells else []

    def _at_least(self, needed: int, regions: list[Region]) -> Region:
        reached: dict[int, Region] = {0: [{}]}
        for done, region in enumerate(regions, 1):
            # Only the counts from which `needed` can still be reached are kept.
            reached = {
                count: _capped(chain(reached.get(count, []), _meetings(reached.get(count - 1, []), region)))
                for count in range(max(0, needed - len(regions) + done), min(done, needed) + 1)
            }
        return reached[needed]
