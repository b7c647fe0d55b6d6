"""The matrix products of a stack of regressions."""

from functools import cached_property

import numpy as np

from workup.arrays import BLOCK, Bools, Floats, Ints, blocks, triangle


class Design:
    """Columns (stack or 1, columns, rows). Where the stack shares them, each product is one large one."""

    def __init__(self, x: Floats) -> None:
        self.x = x
        self.shared = len(x) == 1
        _, self.columns, self.rows = x.shape

    def take(self, members: Ints | Bools) -> "Design":
        return self if self.shared else Design(self.x[members])

    def times(self, slopes: Floats) -> Floats:
        """(stack, k, columns) -> (stack, k, rows)"""
        return _product(slopes, self.x)

    def cross(self, values: Floats) -> Floats:
        """(stack, k, rows) -> (stack, k, columns)"""
        return _product(values, self.x.mT)

    def gram(self, weights: Floats) -> Floats:
        """X diag(w) X' for each of (stack, k, rows) weights: (stack, k, columns, columns)."""
        if self._pairs_pay(weights):
            return _product(weights, self._pairs.mT).take(triangle(self.columns)[2], axis=-1)
        stack, k, _ = weights.shape
        total = np.zeros((stack, k, self.columns, self.columns), self.x.dtype)
        for members, rows, x in self._pieces(stack, k):
            if k == 1:
                # A single set of weights is never negative, and a matrix times itself takes half the work.
                weighted = x * np.sqrt(np.abs(weights[members, :, rows]))
                total[members, 0] += weighted @ weighted.mT
            else:
                weighted = (x[:, None] * weights[members, :, None, rows]).reshape(
                    -1, k * self.columns, x.shape[-1]
                )
                total[members] += (weighted @ x.mT).reshape(-1, *total.shape[1:])
        return total

    def quadratic(self, matrices: Floats) -> Floats:
        """x' M x for each row and each of (stack, k, columns, columns) matrices: (stack, k, rows)."""
        if self._pairs_pay(matrices):
            first, second, _ = triangle(self.columns)
            both = matrices[..., first, second] + matrices[..., second, first] * (first != second)
            return _product(both, self._pairs)
        stack, k, *_ = matrices.shape
        result = np.empty((stack, k, self.rows), self.x.dtype)
        for members, rows, x in self._pieces(stack, k):
            result[members, :, rows] = np.einsum(
                "...jn,...jn->...n", matrices[members] @ x[:, None], x[:, None]
            )
        return result

    def _pairs_pay(self, stacked: Floats) -> bool:
        fits = self.columns**2 * self.rows <= 200 * BLOCK
        return (
            self.shared and fits and ("_pairs" in self.__dict__ or stacked.shape[0] * stacked.shape[1] >= 6)
        )

    @cached_property
    def _pairs(self) -> Floats:
        first, second, _ = triangle(self.columns)
        return self.x[:, first] * self.x[:, second]

    def _pieces(self, stack: int, k: int) -> list[tuple[slice, slice, Floats]]:
        """Members and rows in pieces that fit the cache, but are long enough for fast products."""
        return [
            (members, rows, self.x[slice(None) if self.shared else members, :, rows])
            for members in blocks(stack, k * self.columns * self.rows)
            for rows in blocks(self.rows, min(k * self.columns, 256), 4 * BLOCK)
        ]


def _product(left: Floats, right: Floats) -> Floats:
    if len(right) > 1:
        return left @ right
    stack, k, inner = left.shape
    return (left.reshape(stack * k, inner) @ right[0]).reshape(stack, k, -1)
