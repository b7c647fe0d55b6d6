"""The precedence graph of the rules, narrow enough to be read on a printed page."""

from dataclasses import dataclass, field
from itertools import pairwise
from textwrap import wrap

import numpy as np
from rich.cells import cell_len
from scipy.optimize import isotonic_regression

from workup.errors import WorkupError
from workup.report.diagrams.sketch import WIDTH, Sketch, text_width
from workup.report.style import BLUE, GREY, INK, ORANGE, WASH, short
from workup.rules.graph import Graph, Link, Vertex
from workup.rules.syntax import Rule
from workup.rules.write import statement_text

_MOST_VERTICES = 500
_FILLS = {"attribute": ("#fff", GREY), "fact": (WASH, BLUE), "diagnosis": (BLUE, BLUE)}
_MARGIN, _GAP, _PADDING, _LINE = 6, 10, 7, 13
_OUT_STEP, _IN_STEP = 16, 9
_NAME_LETTERS, _LINE_LETTERS, _MOST_LINES = 26, 19, 3


@dataclass(eq=False)
class _Box:
    """A vertex; or, without one, the place where a long link passes a column of boxes."""

    vertex: Vertex | None
    rank: int
    height: float = 0.0
    y: float = 0.0
    before: list["_Box"] = field(default_factory=list)
    after: list["_Box"] = field(default_factory=list)


def graph_svg(graph: Graph) -> str:
    if len(graph.vertices) > _MOST_VERTICES:
        raise WorkupError(
            f"The graph has {len(graph.vertices):,} facts and columns; at most {_MOST_VERTICES} can be drawn. "
            "Leave out --out to see the distances."
        )
    boxes, routes = _boxes(graph)
    ranks: list[list[_Box]] = [[] for _ in range(max(box.rank for box in boxes) + 1)]
    for box in dict.fromkeys([*boxes, *(box for route in routes for box in route)]):
        ranks[box.rank].append(box)
    height = _arrange(ranks) + 44

    # Each rank has its boxes, then a straight stretch for the links' labels, then room for them to bend.
    labels = [_label(link) for link in graph.links]
    stretches = [0.0] * len(ranks)
    for label, route in zip(labels, routes, strict=True):
        stretches[route[0].rank] = max(stretches[route[0].rank], text_width(label, 11) + 6)
    widths = [max(_box_width(box.vertex) for box in rank if box.vertex) for rank in ranks]
    bends = [30 + 1.2 * min(len(rank), 150) for rank in ranks]
    spare = max(WIDTH - 2 * _MARGIN - sum(widths) - sum(stretches) - sum(bends[1:]), 0)
    spans, x = {}, float(_MARGIN)
    for rank in reversed(range(len(ranks))):
        spans[rank] = x, x + widths[rank], x + widths[rank] + stretches[rank]
        x = spans[rank][2] + bends[rank] + spare / (len(ranks) - 1)

    sketch = Sketch(spans[0][1] + _MARGIN)
    sketch.root.attrib |= {
        "role": "img",
        "aria-label": f"How the rules lead to {short(graph.vertices[-1].name)}",
    }
    leaving, arriving = _ports(routes, 0, 1, _OUT_STEP), _ports(routes, -1, -2, _IN_STEP)
    for link, label, route, start, end in zip(graph.links, labels, routes, leaving, arriving, strict=True):
        ys = [start, *(box.y for box in route[1:-1]), end]
        _draw_link(sketch, link, label, [spans[box.rank] for box in route], ys)
    for box, vertex, distance in zip(boxes, graph.vertices, graph.to_diagnosis(), strict=True):
        _draw_box(sketch, box, vertex, *spans[box.rank][:2], bool(np.isfinite(distance)))
    _draw_key(sketch, height - 14, any(link.against for link in graph.links))
    return sketch.svg(height)


def _boxes(graph: Graph) -> tuple[list[_Box], list[list[_Box]]]:
    """Each vertex stands as near the diagnosis as its links allow; and each link's way through the ranks."""
    boxes = [_Box(vertex, int(vertex.role != "diagnosis")) for vertex in graph.vertices]
    for link in sorted(graph.links, key=lambda link: -link.target):
        boxes[link.source].rank = max(boxes[link.source].rank, boxes[link.target].rank + 1)
    routes = []
    for link in graph.links:
        source, target = boxes[link.source], boxes[link.target]
        routes.append(
            [source, *(_Box(None, rank) for rank in range(source.rank - 1, target.rank, -1)), target]
        )
        for left, right in pairwise(routes[-1]):
            left.after.append(right)
            right.before.append(left)
    for box, vertex in zip(boxes, graph.vertices, strict=True):
        text = 26 + _LINE * len(_description(vertex))
        box.height = max(text, _OUT_STEP * len(box.after) + 12, _IN_STEP * len(box.before) + 12)
    return boxes, routes


def _arrange(ranks: list[list[_Box]]) -> float:
    """Move each box towards its neighbours, to and fro, which undoes most crossings. Gives the bottom."""
    for sweep in range(9):
        for rank in ranks if sweep % 2 == 0 else ranks[::-1]:
            for box in rank:
                near = (box.before if sweep % 2 else box.after) or box.before or box.after
                box.y = float(np.mean([other.y for other in near])) if near and (sweep or box.after) else 0.0
            rank.sort(key=lambda box: box.y)
            sizes = np.array([box.height + _GAP for box in rank])
            offsets = sizes.cumsum() - sizes / 2
            # The nearest places at which no two boxes overlap.
            places = isotonic_regression([box.y for box in rank] - offsets).x + offsets
            for box, y in zip(rank, places.tolist(), strict=True):
                box.y = y
    every = [box for rank in ranks for box in rank]
    shift = _MARGIN - min(box.y - box.height / 2 for box in every)
    for box in every:
        box.y += shift
    return max(box.y + box.height / 2 for box in every)


def _ports(routes: list[list[_Box]], own: int, neighbour: int, step: float) -> list[float]:
    """Where each link meets the box at one of its ends, so that those of one box do not cross."""
    by_box: dict[_Box, list[int]] = {}
    for index in sorted(range(len(routes)), key=lambda index: routes[index][neighbour].y):
        by_box.setdefault(routes[index][own], []).append(index)
    places = [0.0] * len(routes)
    for box, indices in by_box.items():
        for order, index in enumerate(indices):
            places[index] = box.y + step * (order - (len(indices) - 1) / 2)
    return places


def _description(vertex: Vertex) -> list[str]:
    # A Chinese character is as wide as two letters.
    letters = _LINE_LETTERS * len(vertex.description) // max(cell_len(vertex.description), 1)
    return wrap(vertex.description, max(letters, 2), max_lines=_MOST_LINES, placeholder="…")


def _box_width(vertex: Vertex) -> float:
    name = text_width(short(vertex.name, _NAME_LETTERS), 12, bold=True)
    return max(name * 1.08, *(text_width(line, 11) for line in _description(vertex)), 30) + 2 * _PADDING


def _label(link: Link) -> str:
    rules = [rule for rule in link.rules if isinstance(rule.syntax, Rule)]
    words = ["if not," * link.negated, short(", ".join(rule.name for rule in rules), 14)]
    if len(rules) == 1 and rules[0].confidence < 1:
        words.append(f"{rules[0].confidence * 100:.3g}%")
    return " ".join(filter(None, words))


def _arrow(sketch: Sketch, path: str, x: float, y: float, against: bool, confidence: float) -> None:
    """Against differs by its dashes too, for print and for those who cannot tell the colours."""
    colour, dashes = (ORANGE, "5 3") if against else (BLUE, "none")
    look = {"stroke": colour, "stroke_dasharray": dashes, "fill": "none"}
    sketch.add("path", d=path, stroke_opacity=0.7, stroke_width=0.6 + 1.5 * confidence, **look)
    sketch.add("path", d=f"M{x:.1f} {y:.1f}l-7 -3.5v7z", fill=colour)


def _draw_link(
    sketch: Sketch, link: Link, label: str, spans: list[tuple[float, float, float]], ys: list[float]
) -> None:
    group = sketch.group("\n".join(statement_text(rule.syntax) for rule in link.rules))
    path = f"M{spans[0][1]:.1f} {ys[0]:.1f}"
    for ((_, _, start), y), ((end, _, _), next_y) in pairwise(zip(spans, ys, strict=True)):
        middle = (start + end - 7) / 2
        path += f"H{start:.1f}C{middle:.1f} {y:.1f} {middle:.1f} {next_y:.1f} {end - 7:.1f} {next_y:.1f}"
    _arrow(group, path, spans[-1][0], ys[-1], link.against, max(rule.confidence for rule in link.rules))
    if label:
        group.tick_label(spans[0][1] + 4, ys[0] - 7, label, "start")


def _draw_box(sketch: Sketch, box: _Box, vertex: Vertex, left: float, right: float, matters: bool) -> None:
    notes = [vertex.name, vertex.description, "" if matters else "It has no bearing on the diagnosis."]
    group = sketch.group("\n".join(filter(None, notes)), opacity=1 if matters else 0.6)
    _frame(group, vertex.role, left, box.y, right - left, box.height)
    ink, quiet = ("#fff", "#fff") if vertex.role == "diagnosis" else (INK, GREY)
    lines = _description(vertex)
    x, y = left + _PADDING, box.y - _LINE * len(lines) / 2
    group.text(x, y, short(vertex.name, _NAME_LETTERS), font_weight="600", fill=ink)
    for index, line in enumerate(lines, 1):
        group.text(x, y + 1 + _LINE * index, line, size=11, fill=quiet)


def _frame(sketch: Sketch, role: str, x: float, y: float, width: float, height: float) -> None:
    fill, stroke = _FILLS[role]
    radius = 2 if role == "attribute" else min(8, height / 3)
    sketch.add("rect", x=x, y=y - height / 2, width=width, height=height, rx=radius, fill=fill, stroke=stroke)


def _draw_key(sketch: Sketch, y: float, any_against: bool) -> None:
    x = float(_MARGIN)
    for entry in (*_FILLS, "leads to (thicker is surer)", *["argues against"] * any_against):
        if entry in _FILLS:
            _frame(sketch, entry, x + 6, y, 22, 13)
        else:
            _arrow(sketch, f"M{x:.1f} {y:.1f}h21", x + 28, y, entry == "argues against", 0.7)
        sketch.tick_label(x + 34, y, entry, "start")
        x += text_width(entry, 11) + 52
