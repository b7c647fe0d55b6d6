"""The one visual style of all figures, and turning a drawing into SVG for a page."""

import io
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from cycler import cycler
from markupsafe import Markup
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
GREY = "#6b7280"

_STYLE: dict[Any, Any] = {
    # Text stays text, so that the reader's own fonts draw every script; and dollar signs are not TeX.
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.sans-serif": ["Segoe UI", "Helvetica Neue", "Arial", "DejaVu Sans"],
    "font.size": 9,
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#eceef1",
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": "#374151",
    "ytick.labelcolor": "#374151",
    "legend.frameon": False,
    "legend.fontsize": 8,
    "lines.linewidth": 1.7,
}


@dataclass(frozen=True)
class Picture:
    title: str
    caption: str
    svg: Markup


def picture(
    title: str,
    caption: str,
    draw: Callable[[Axes], object],
    size: tuple[float, float] = (4.2, 3.7),
    left: float = 0.68,
) -> Picture:
    with rc_context({**_STYLE, "svg.hashsalt": title}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure = Figure(size)
        # Fixed margins, in inches: a layout engine would draw each figure twice.
        left, bottom, spare = left / size[0], 0.5 / size[1], 0.22
        draw(figure.add_axes((left, bottom, 1 - left - spare / size[0], 1 - bottom - spare / size[1])))
        text = io.StringIO()
        figure.savefig(text, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    svg = text.getvalue()
    # Matplotlib has escaped all text in it.
    return Picture(title, caption, Markup(svg[svg.index("<svg") :]))


def short(label: str, length: int = 34) -> str:
    return label if len(label) <= length else label[: length - 1] + "…"
