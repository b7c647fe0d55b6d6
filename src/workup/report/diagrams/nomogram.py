"""The nomogram: points for each predictor, and the prediction for their total."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np
from rich.cells import cell_len

from workup.evidence.nomogram import Nomogram, Ruler
from workup.report.cells import titled
from workup.report.diagrams.sketch import WIDTH, Scale, Sketch, round_values
from workup.report.document import Picture
from workup.report.style import BLUE, FAINT, GREY, INK
from workup.report.wording import exact_percent, plain
from workup.stats.logistic import logit

_LEFT, _RIGHT, _ROW = 290, WIDTH - 50, 40
_RISKS = np.array([0.5, 0.1, 0.9, 0.01, 0.99, 0.3, 0.7, 0.05, 0.95, 0.001, 0.2, 0.8, 0.4, 0.6, 0.02])
"""In the order in which they are given room."""
Marks = Iterable[tuple[float, str]]


def nomogram_picture(nomogram: Nomogram, predicted: Sequence[str], risks: bool) -> Picture:
    """`predicted` names each score's ruler."""
    sketch, points, y = Sketch(), Scale(0, 100, _LEFT, _RIGHT), 22.0
    most = max(sum(float(ruler.points.max()) for ruler in nomogram.rulers), 1)
    total, lines = Scale(0, most, _LEFT, _RIGHT), []
    for ruler in nomogram.rulers:
        title = titled(ruler.variable.label, ruler.variable.unit, "\t")
        lines += [(title if not piece else "", marks) for piece, marks in enumerate(_pieces(ruler))]
    for tick in range(0, 101, 10):
        sketch.line([(points(tick), y), (points(tick), y + _ROW * (len(lines) + 0.4))], FAINT)
    _ruler(sketch, y, "Points", [(points(tick), str(tick)) for tick in range(0, 101, 10)], GREY, bold=True)
    for title, marks in lines:
        y += _ROW
        _ruler(sketch, y, title, [(points(place), words) for place, words in marks], BLUE, every=True)
    y += 1.5 * _ROW
    _ruler(
        sketch,
        y,
        "Total points",
        [(total(tick), plain(tick)) for tick in round_values(0, most, 12)],
        GREY,
        True,
    )
    for name, origin in zip(predicted, nomogram.origins.tolist(), strict=True):
        y, top = y + _ROW, origin + most * nomogram.per_point
        values = _RISKS if risks else np.array(round_values(origin, top, 10))
        marks = [
            (total((score - origin) / nomogram.per_point), exact_percent(value) if risks else plain(value))
            for value, score in zip(values, logit(values) if risks else values, strict=True)
            if origin <= score <= top
        ] or [(total(most / 2), "about " + plain(100 / (1 + np.exp(-(origin + top) / 2)), 2) + "%")]
        _ruler(sketch, y, name, marks, INK, bold=True)
    caption = (
        "Read each value's points on the top ruler, add them up, and read the prediction under the total. A ruler "
        "that turns back goes on in the next line. It needs every value; the model file does not."
    )
    return Picture("nomogram", "Nomogram", caption, sketch.svg(y + 22), wide=True)


def _pieces(ruler: Ruler) -> list[list[tuple[float, str]]]:
    """Each line's points and labels. Levels too close to be named side by side go on in another line."""
    values, points = ruler.values, ruler.points
    if ruler.variable.levels:
        marks = sorted(zip(points.tolist(), ruler.variable.levels, strict=True))
        lines: list[list[tuple[float, str]]] = []
        for place, words in marks:
            # A line has two sides, so a label has only to clear the last but one.
            free = (
                one
                for one in lines
                if len(one) < 2 or 5.2 * (place - one[-2][0]) > _half(words) + _half(one[-2][1])
            )
            if (line := next(free, None)) is None:
                lines.append(line := [])
            line.append((place, words))
        return lines
    turns = np.flatnonzero(np.diff(np.diff(points) > -1e-9)) + 1
    pieces = []
    for start, stop in pairwise([0, *turns, len(values) - 1]):
        room = int(np.clip(abs(points[stop] - points[start]) / 7, 1, 12))
        ticks = round_values(values[start], values[stop], room)
        ticks = [
            values[start],
            values[stop],
            *(tick for tick in ticks if values[start] < tick < values[stop]),
        ]
        pieces.append([(float(np.interp(tick, values, points)), plain(tick, 3)) for tick in ticks])
    return pieces


def _half(words: str) -> float:
    return 3.3 * min(cell_len(words), 18) + 4 + 3 * words.count("%")


def _ruler(
    sketch: Sketch, y: float, title: str, marks: Marks, colour: str, bold: bool = False, every: bool = False
) -> None:
    """A label goes above the line, or below if that is taken and `every` one matters; else it is left out."""
    marks, taken = list(marks), dict[int, list[tuple[float, float]]]({-1: [], 1: []} if every else {-1: []})
    sketch.text(0, y, title, _LEFT - 50, font_weight="600" if bold else "400")
    sketch.line([(min(marks)[0], y), (max(marks)[0], y)], colour, 1.4)
    for x, words in marks:
        for side, others in taken.items():
            if all(abs(x - other) >= _half(words) + half for other, half in others):
                others.append((x, _half(words)))
                sketch.line([(x, y), (x, y + 4 * side)], colour)
                sketch.text(x, y + 10 * side, words, 114, "middle", 11)
                break
