"""A confusion matrix of more levels than a table can hold."""

from collections.abc import Sequence

from workup.report.diagrams.sketch import WIDTH, Sketch, text_width
from workup.report.document import Picture
from workup.report.style import BLUE, FAINT, GREY

_LABEL = 140


def confusion_picture(counts: Sequence[Sequence[float]], levels: Sequence[str]) -> Picture:
    room = min(max(text_width(level, 11) for level in levels), _LABEL)
    sketch, side = Sketch(), min((WIDTH - room - 40) / len(levels), 30)
    size = side * len(levels)
    left, top = (WIDTH - size + room + 30) / 2, room + 30
    sketch.text(left + size / 2, 8, "Called", anchor="middle")
    _upward(sketch, left - room - 22, top + size / 2, "True level", WIDTH, "middle")
    for row, (level, own) in enumerate(zip(levels, counts, strict=True)):
        sketch.tick_label(left - 6, top + side * (row + 0.5), level, "end", _LABEL)
        _upward(sketch, left + side * (row + 0.5), top - 6, level, _LABEL, "start")
        for column, count in enumerate(own):
            if count >= 0.01 * sum(own) > 0:
                # The root of the share, or only a near-perfect model would leave a mark.
                shade = f"{(count / sum(own)) ** 0.5:.2f}"
                x, y = left + side * column, top + side * row
                sketch.add("rect", x=x, y=y, width=side, height=side, fill=BLUE, opacity=shade)
    sketch.add("rect", x=left, y=top, width=size, height=size, fill="none", stroke=FAINT)
    sketch.line([(left, top), (left + size, top + size)], GREY, 0.6, stroke_dasharray="4 3")
    caption = (
        "Each patient is called by their most probable level. The darker a cell, the greater its share of its "
        "row; under 1% is white. Right calls lie on the diagonal."
    )
    return Picture("confusion", "Confusion matrix", caption, sketch.svg(top + size + 4), wide=True)


def _upward(sketch: Sketch, x: float, y: float, words: str, room: float, anchor: str) -> None:
    sketch.text(x, y, words, room, anchor, 11, fill=GREY, transform=f"rotate(-90 {x:.1f} {y:.1f})")
