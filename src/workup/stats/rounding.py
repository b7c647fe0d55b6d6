"""Ranges that may be shown and stored: rounded outward, so that neither end is one patient's own value."""

import math

import numpy as np

from workup.arrays import Floats

FEW_ROWS = 5
"""A value or a summary of fewer rows than this may tell whose it is."""


def shown_range(ascending: Floats, ends: tuple[float, float] | None = None) -> tuple[float, float]:
    """Round numbers beyond the `ends` of a column, of which `ascending` is all or a sample.

    An end stays only if it is 0, or is round already and many have it, as the top grade of a scale is.
    """
    low, high = ends or (float(ascending[0]), float(ascending[-1]))
    if low == high or (low, high) == (0, 1):
        return low, high
    finest = 0.0 if (ascending % 1).any() else 1.0
    own_low, own_high = (int(np.count_nonzero(ascending == end)) < FEW_ROWS for end in (low, high))
    return 0.0 - _up(-low, high - low, finest, own_low), _up(high, high - low, finest, own_high)


def shared_range(ascending: Floats) -> tuple[float, float]:
    """The least and greatest of the values that have a few rows at or beyond them."""
    rank = min(FEW_ROWS - 1, (len(ascending) - 1) // 2)
    return float(ascending[rank]), float(ascending[-1 - rank])


def rounded_outward(low: float, high: float) -> tuple[float, float]:
    """The nearest round numbers at or beyond each end."""
    return (0.0 - _up(-low, high - low), _up(high, high - low)) if low < high else (low, high)


def _up(end: float, width: float, finest: float = 0.0, strictly: bool = False) -> float:
    """To a multiple of the greatest 1, 2 or 5 x 10^k within a fifth of the width and half of the end itself."""
    room = max(min(width / 5, abs(end) / 2), finest, abs(end) * 1e-9)
    if not end or room < 1e-300:
        return max(end, 0.0)
    power = 10.0 ** math.floor(math.log10(room))
    step = power * max(digit for digit in (1, 2, 5) if digit == 1 or digit * power <= room)
    steps = round(end / step, 6)
    return max(float(f"{(math.floor(steps) + 1 if strictly else math.ceil(steps)) * step:.12g}"), end)
