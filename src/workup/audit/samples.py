"""Looking at part of a long column, where part tells as much as the whole."""

from functools import lru_cache

import numpy as np

from workup.arrays import Floats, Ints

SAMPLE = 5_000


@lru_cache(maxsize=4)
def sample_rows(count: int, size: int = SAMPLE) -> Ints | slice:
    """Steps of the golden ratio cover the rows evenly and keep time with no pattern in their order."""
    if count <= size:
        return slice(None)
    chosen = np.zeros(count, bool)
    chosen[(np.arange(size) * 0.6180339887498949 % 1 * count).astype(np.intp)] = True
    return np.flatnonzero(chosen)


def known(numbers: Floats) -> Floats:
    return numbers[~np.isnan(numbers)]


def sorted_sample(numbers: Floats) -> Floats:
    """Known values in ascending order: all of them, unless there are thousands."""
    sample = known(numbers[sample_rows(len(numbers))])
    if len(sample) < SAMPLE // 10 and len(numbers) > SAMPLE:
        sample = known(numbers)
    return np.sort(sample)


def count_distinct(ascending: Floats) -> int:
    return int(np.count_nonzero(ascending[1:] != ascending[:-1])) + bool(len(ascending))


def extent(numbers: Floats) -> tuple[float, float]:
    """The least and greatest; NaN if nothing is known."""
    return float(np.fmin.reduce(numbers)), float(np.fmax.reduce(numbers))
