"""The one visual style of all figures."""

import re

from rich.cells import cell_len, set_cell_size

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
BLUE, ORANGE, GREEN = COLOURS[:3]
INK, GREY, FAINT, WASH = "#1f2933", "#5b6472", "#e4e7eb", "#eef5fa"
FONTS = ["Segoe UI", "Helvetica Neue", "Arial", "DejaVu Sans"]
DASHES = ((), (5, 2), (1, 1.5), (6, 2, 1, 2), (3, 3), (9, 2))
"""Lines differ by these too, for pages printed in grey."""


def without_controls(text: str) -> str:
    """XML cannot hold them. Line breaks stay."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\ufffe\uffff]", " ", text)


def short(label: str, length: int = 34) -> str:
    """A label that fits, a Chinese character counting as two."""
    label = without_controls(label).replace("\n", " ")
    return label if cell_len(label) <= length else set_cell_size(label, max(length - 1, 1)).rstrip() + "…"
