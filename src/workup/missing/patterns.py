"""Rows with unknown values, grouped so that their small linear systems can be solved together."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from workup.arrays import BLOCK, Bools, Floats, Ints, blocks


@dataclass(frozen=True)
class Gaps:
    """Rows, from any members of a stack, that have about the same number of unknown columns.

    Rows of one member that lack the same columns share a *pattern*. A short list of columns is padded
    with the index one past the last, where callers keep a spare column.
    """

    member: Ints
    row: Ints
    pattern: Ints
    """Each (rows,)."""
    pattern_member: Ints
    pattern_columns: Ints
    """(patterns, gaps)"""

    @cached_property
    def cells(self) -> tuple[Ints, Ints, Ints]:
        """Where the gaps are in a (stack, columns + 1, rows) array."""
        return self.member[:, None], self.pattern_columns[self.pattern], self.row[:, None]

    def pairs(self, size: int) -> Ints:
        """(patterns, gaps, gaps): flat positions in a (stack, size, size) array."""
        lines = (self.pattern_member[:, None] * size + self.pattern_columns) * size
        return lines[:, :, None] + self.pattern_columns[:, None, :]

    def covariance(self, precision: Floats) -> Floats:
        """Each pattern's covariance given its known columns, from a precision with a spare zero column."""
        block = precision.take(self.pairs(precision.shape[-1]))
        np.einsum("pii->pi", block)[self.pattern_columns == precision.shape[-1] - 1] = 1
        return np.linalg.inv(block) if block.shape[-1] > 1 else 1 / block


def find_gaps(unknown: Bools) -> Iterator[Gaps]:
    """Group the incomplete rows of a (stack, columns, rows) mask."""
    columns = unknown.shape[1]
    counts = np.count_nonzero(unknown, axis=1)
    # Rounding counts up by at most a quarter leaves few groups, and pads little.
    grain = 2 ** np.maximum(np.frexp(counts)[1] - 3, 0)
    sizes = np.minimum(-(-counts // grain) * grain, columns)
    for size in (np.flatnonzero(np.bincount(sizes.ravel())[1:]) + 1).tolist():
        members, rows = np.nonzero(sizes == size)
        for part in blocks(len(rows), size * size, 16 * BLOCK):
            member, row = members[part], rows[part]
            masks = unknown[member, :, row]
            keys = np.hstack([member.astype(np.int32)[:, None].view(np.uint8), np.packbits(masks, axis=1)])
            _, first, pattern = np.unique(_keys(keys), return_index=True, return_inverse=True)
            lacking = np.sort(np.where(masks[first], np.arange(columns), columns))[:, :size]
            yield Gaps(member, row, pattern, member[first], lacking)


def by_pattern(unknown: Bools) -> Sequence[Ints]:
    """The rows of a (columns, rows) mask, in groups that lack the same columns."""
    _, pattern, counts = np.unique(
        _keys(np.packbits(unknown.T, axis=1)), return_inverse=True, return_counts=True
    )
    return np.split(np.argsort(pattern, kind="stable"), counts.cumsum())[:-1]


def _keys(codes: NDArray[np.uint8]) -> NDArray[np.void]:
    """Each line of bytes as one value, which sorts many times faster than lines do."""
    return np.ascontiguousarray(codes).view(f"V{codes.shape[1]}")[:, 0]
