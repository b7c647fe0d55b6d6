"""Numbers that were stored in too few bits, read as they were typed: 5.7, and not 5.69999981.

Otherwise `hba1c >= 5.7` misses every patient at 5.7, and the code 99.9 matches no cell.
"""

import math
from struct import Struct

import numpy as np

from workup.arrays import Bools, Floats

_SINGLE_BITS = 24
_SINGLE = Struct("f")
_SAMPLE = 64


def shortest(numbers: Floats, bits: int) -> Floats:
    """Each number as the short decimal, if there is one, from which it differs by under 2^-bits of itself."""
    result = numbers.copy()
    sizes = np.abs(numbers)
    left = np.flatnonzero((sizes > 1e-12) & (numbers != np.rint(numbers)))
    most = int(bits * math.log10(2))
    for digits in (most - 1, most):
        scale = 10.0 ** np.maximum(digits - 1 - np.floor(np.log10(sizes[left])), 0)
        rounded = np.rint(numbers[left] * scale) / scale
        near = np.abs(rounded - numbers[left]) <= sizes[left] * 2.0**-bits
        result[left[near]] = rounded[near]
        left = left[~near]
    return result


def as_typed(numbers: Floats) -> Floats:
    """A column that has been through 32 bits shows it, even after it is widened or written out to 15 digits."""
    sample = numbers[:: max(1, len(numbers) // _SAMPLE)]
    if np.isnan(sample).sum() > len(sample) / 2:
        sample = numbers[~np.isnan(numbers)][:_SAMPLE]
    # 32 bits hold whole numbers and halves exactly, so those show nothing.
    telling = _are_single(sample[np.abs(sample * 16 - np.rint(sample * 16)) > 1e-9])
    if 2 * np.count_nonzero(telling) <= len(telling):
        return numbers
    return np.where(_are_single(numbers), shortest(numbers, _SINGLE_BITS), numbers)


def _are_single(numbers: Floats) -> Bools:
    with np.errstate(over="ignore"):
        return np.abs(numbers.astype(np.float32) - numbers) <= 1e-14 * np.abs(numbers)


def one_as_typed(number: float) -> float:
    """As `as_typed`, and quick for the number that needs nothing done."""
    if number * 16 % 1 and abs(number) < 1e7 and _SINGLE.unpack(_SINGLE.pack(number))[0] == number:
        short = (float(f"{number:.{digits}g}") for digits in (6, 7))
        return next((one for one in short if abs(one - number) <= abs(number) * 2.0**-_SINGLE_BITS), number)
    return number
