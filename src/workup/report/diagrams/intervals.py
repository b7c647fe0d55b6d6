"""A row for each estimate, with its interval: a forest plot and its kin."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from workup.evidence.metric import Interval
from workup.report.diagrams.sketch import WIDTH, Scale, Sketch, round_values
from workup.report.style import BLUE, FAINT, GREY
from workup.report.wording import plain

_ROW, _LEFT, _RIGHT = 21, 345, WIDTH - 185
_RATIOS = (0.01, 0.03, 0.1, 0.25, 0.5, 1, 2, 4, 10, 30, 100)


@dataclass(frozen=True)
class Row:
    """Without a figure, it heads the rows after it."""

    label: str
    figure: Interval | None = None
    text: str = ""


def interval_plot(
    rows: Sequence[Row],
    axis: str,
    reference: float,
    *,
    ratios: bool = False,
    least: float = -math.inf,
    shown: Callable[[float], str] = plain,
) -> str:
    """With `ratios`, the values are logarithms. An arrow marks an interval that leaves the axis."""
    figures = [row.figure for row in rows if row.figure]
    ends = [
        reference,
        *(end for one in figures for end in (one.estimate, one.low, one.high) if end is not None),
    ]
    low, high, sketch, bottom = (
        max(min(ends), min(least, reference)),
        max(ends),
        Sketch(),
        _ROW * len(rows) + 6,
    )
    if ratios:
        low, high = max(low, math.log(_RATIOS[0])), min(high, math.log(_RATIOS[-1]))
    low, high = low - 0.04 * (high - low), high + 0.04 * (high - low)
    place, ticks = Scale(low, high, _LEFT, _RIGHT), round_values(low, high, 6)
    if ratios:
        fine = round_values(math.exp(low), math.exp(high), 5)
        ticks = [tick for tick in map(math.log, _RATIOS if high - low > 1.6 else fine) if low <= tick <= high]
    for tick in ticks:
        sketch.line([(place(tick), 0), (place(tick), bottom)], FAINT)
        sketch.tick_label(place(tick), bottom + 11, shown(math.exp(tick) if ratios else tick))
    sketch.line([(place(reference), 0), (place(reference), bottom)], stroke_dasharray="4 3")
    sketch.line([(_LEFT, bottom), (_RIGHT, bottom)])
    sketch.text((_LEFT + _RIGHT) / 2, bottom + 30, axis, 640, "middle")
    indent = 12 * (len(figures) < len(rows))
    for index, row in enumerate(rows):
        y, one = _ROW * (index + 0.6), row.figure
        if one is None:
            sketch.text(0, y, row.label, _LEFT - 30, font_weight="600")
            continue
        sketch.text(indent, y, row.label, _LEFT - 10 - indent)
        sketch.text(WIDTH - 2, y, row.text, anchor="end", fill=GREY)
        if one.low is not None and one.high is not None:
            sketch.line([(place(min(max(end, low), high)), y) for end in (one.low, one.high)], BLUE, 1.5)
        for beyond, edge, back in ((min, low, 6), (max, high, -6)):
            if beyond(end for end in (one.estimate, one.low, one.high, edge) if end is not None) != edge:
                sketch.add("path", d=f"M{place(edge):.1f} {y:.1f}l{back} -3.5v7z", fill=BLUE)
        if one.estimate is not None and low <= one.estimate <= high:
            sketch.add("circle", cx=place(one.estimate), cy=y, r=3.6, fill=BLUE)
    return sketch.svg(bottom + 42)
