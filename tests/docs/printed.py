"""Comparing the output that a page shows with what was printed."""

import re

import pytest

_NUMBER = r"(\d+(?:\.\d+)?)"


def shows(shown, printed):
    """Whether each piece between "..." was printed, in order, whatever the spacing."""
    left = " ".join(printed.split())
    for piece in shown.split("..."):
        parts = re.split(_NUMBER, piece)
        words = (" ?".join(["", *map(re.escape, "".join(part.split())), ""]) for part in parts[::2])
        # Another machine's rounding may move a share by a hundredth, or a percentage by a point.
        numbers = [pytest.approx(one, abs=0.011 if one < 2 else 1) for one in map(float, parts[1::2])]
        found = re.finditer(_NUMBER.join(words), left)
        if not (match := next((one for one in found if list(map(float, one.groups())) == numbers), None)):
            return False
        left = left[match.end() :]
    return True
