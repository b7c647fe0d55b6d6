"""Turning a Matplotlib drawing into SVG."""

import io
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from cycler import cycler
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure

from workup.evidence.metric import Interval
from workup.report.document import Picture
from workup.report.style import COLOURS, FAINT, FONTS, GREY, INK
from workup.report.wording import exact_percent

_STYLE: dict[Any, Any] = {
    # Text stays text, so that the reader's own fonts draw every script; and dollar signs are not TeX.
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.sans-serif": FONTS,
    "font.size": 8.5,
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": FAINT,
    "grid.linewidth": 0.6,
    "legend.edgecolor": "none",
    "legend.framealpha": 0.85,
    "legend.fontsize": 8,
    "lines.linewidth": 1.6,
    **dict.fromkeys(["xtick.color", "ytick.color"], GREY),
    **dict.fromkeys(["text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"], INK),
}
REFERENCE: dict[str, Any] = {"color": GREY, "linewidth": 0.9, "linestyle": "--"}
"""For a line that only says what is ideal, or what is chance."""


def chart(
    name: str,
    title: str,
    caption: str,
    draw: Callable[[Axes], object],
    height: float = 3.5,
    *,
    wide: bool = False,
    alone: bool = False,
) -> Picture:
    """Charts stand two abreast, unless one is `wide`, or `alone` in the middle of its line."""
    with rc_context({**_STYLE, "svg.hashsalt": name}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        width = 8.6 if wide else 4.2
        figure, text = Figure((width, height)), io.StringIO()
        # Fixed margins, in inches: a layout engine would draw each figure twice.
        left, bottom = 0.7 / width, 0.48 / height
        draw(figure.add_axes((left, bottom, 1 - left - 0.22 / width, 1 - bottom - 0.12 / height)))
        figure.savefig(text, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    svg = text.getvalue()
    return Picture(name, title, caption, svg[svg.index("<svg") :], wide, alone)


def with_intervals(
    axes: Axes, x: Sequence[float], figures: Sequence[Interval], form: str, **style: Any
) -> None:
    middle, low, high = np.array([[one.estimate, one.low, one.high] for one in figures], float).T
    style.setdefault("markersize", 4)
    (line,) = axes.plot(x, middle, form, **style)
    axes.vlines(x, low, high, line.get_color(), linewidth=0.9, alpha=0.55)


def percentages(*axes: Axis) -> None:
    for axis in axes:
        axis.set_major_formatter(lambda value, _: exact_percent(value))
