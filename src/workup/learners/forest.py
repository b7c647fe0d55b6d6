"""Boosted trees as plain arrays, so that a saved model needs no tree library."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from workup.arrays import BLOCK, Floats, Stored, blocks
from workup.stats.kinds import Kind


@dataclass(frozen=True)
class Forest:
    """One problem's trees. Leaves are bits, and each split rules out the leaves on the side not taken."""

    column: Stored
    threshold: Stored
    left: Stored
    right: Stored
    """Each (trees, splits). `left` has the bits of the leaves below the side where x <= threshold."""
    values: Stored
    """(trees, leaves)"""
    output: Stored
    """(trees,): which output each tree adds to."""

    @classmethod
    def from_lightgbm(cls, texts: list[str], outputs: int, leaves: int) -> "Forest":
        """The average of models in LightGBM's text format."""
        text = "".join(texts)
        counts = np.array(re.findall(r"\nnum_leaves=(\d+)", text), np.intp)

        def field(name: str, width: int) -> Floats:
            table = np.zeros((len(counts), width))
            numbers = " ".join(re.findall(rf"\n{name}=(.*)", text)).split()
            table[np.arange(width) < (counts - leaves + width)[:, None]] = np.array(numbers, float)
            return table

        bits = np.min_scalar_type(2**leaves - 1)
        children = np.stack([field(side, leaves - 1) for side in ("left_child", "right_child")]).astype(
            np.intp
        )
        below, trees = np.zeros(children.shape, bits), np.arange(len(counts))
        # A split's children come after it. A negative child is a leaf; 0 is only padding.
        for split in range(leaves - 2, -1, -1):
            child = children[..., split]
            inner = np.bitwise_or(*below[:, trees, np.maximum(child, 0)]) * (child > 0)
            below[..., split] = np.where(child < 0, bits.type(1) << np.maximum(~child, 0).astype(bits), inner)
        splits = field("split_feature", leaves - 1).astype(np.int32), field("threshold", leaves - 1)
        return cls(*splits, below[0], below[1], field("leaf_value", leaves) / len(texts), trees % outputs)

    @cached_property
    def _tables(self) -> list[tuple[int, Floats, Any]]:
        """For each column, its thresholds, and the (intervals, trees) leaves left in each interval between them."""
        tables: list[tuple[int, Floats, Any]] = []
        real = self.left != 0
        for column in np.unique(self.column[real]):
            tree, split = np.nonzero(real & (self.column == column))
            thresholds, rank = np.unique(self.threshold[tree, split], return_inverse=True)
            passed, not_reached = np.zeros((2, len(thresholds) + 1, len(self.column)), self.left.dtype)
            np.bitwise_or.at(passed, (rank + 1, tree), self.left[tree, split])
            np.bitwise_or.at(not_reached, (rank, tree), self.right[tree, split])
            for interval in range(len(thresholds)):
                passed[interval + 1] |= passed[interval]
                not_reached[-interval - 2] |= not_reached[-interval - 1]
            tables.append((int(column), thresholds, ~(passed | not_reached)))
        return tables

    def predict(self, x: Floats, outputs: int) -> Floats:
        """(columns, rows) -> (outputs, rows). Every tree is decided at once, one column at a time."""
        trees, leaves = self.values.shape
        totals, shares = np.empty((x.shape[1], outputs)), (self.output[:, None] == np.arange(outputs)) * 1.0
        intervals = [np.searchsorted(thresholds, x[column]) for column, thresholds, _ in self._tables]
        first, one = np.arange(trees) * leaves, self.left.dtype.type(1)
        for rows in blocks(x.shape[1], trees, 2 * BLOCK):
            possible = np.full((rows.stop - rows.start, trees), ~(one - one))
            for (_, _, table), interval in zip(self._tables, intervals, strict=True):
                possible &= table.take(interval[rows], axis=0)
            # The lowest bit left is the leaf; any higher ones are leaves that the tree does not have.
            leaf = np.bitwise_count((possible - one) & ~possible)
            totals[rows] = self.values.take(leaf + first, mode="wrap") @ shares
        return totals.T


@dataclass(frozen=True)
class Boosted:
    forests: tuple[Forest, ...]
    origin: Stored
    unit: Stored
    """Each (stack,): a score is origin + unit x the trees' output."""
    form: Literal["trees"] = "trees"

    def scores(self, x: Floats, kind: Kind) -> Floats:
        each = [
            forest.predict(x[min(index, len(x) - 1)], outputs_for(kind))
            for index, forest in enumerate(self.forests)
        ]
        return as_scores(np.stack(each), kind, self.origin, self.unit)


def outputs_for(kind: Kind) -> int:
    """Grades, too, get a set of trees each: what marks a severe case need not be what marks a mild one."""
    return kind.n_levels if kind.n_levels > 2 else 1


def as_scores(outputs: Floats, kind: Kind, origin: Floats, unit: Floats) -> Floats:
    return (
        kind.from_logits(outputs)
        if outputs.shape[1] > 1
        else origin[:, None, None] + unit[:, None, None] * outputs
    )
