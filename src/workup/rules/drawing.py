"""The precedence graph as SVG. Text stays text, so that the reader's own fonts draw every script."""

from dataclasses import dataclass, field
from itertools import pairwise
from unicodedata import combining, east_asian_width
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np
from scipy.optimize import isotonic_regression

from workup.errors import WorkupError
from workup.rules.graph import Graph, Link, Vertex
from workup.rules.syntax import Rule
from workup.rules.write import statement_text

MOST_DRAWN = 500

_INK, _QUIET, _FOR, _AGAINST = "#1f2933", "#5b6472", "#0072b2", "#d55e00"
_FILLS = {"attribute": ("#ffffff", "#9aa3af"), "fact": ("#eef5fa", _FOR), "diagnosis": (_FOR, _FOR)}
_MARGIN, _GAP, _CURVE, _WIDEST = 24, 10, 110, 250
_OUT_STEP, _IN_STEP = 15, 9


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
    if len(graph.vertices) > MOST_DRAWN:
        raise WorkupError(
            f"The graph has {len(graph.vertices):,} facts and columns; at most {MOST_DRAWN} can be drawn. "
            "Leave out --out to see the distances."
        )
    boxes, routes = _boxes(graph)
    ranks: list[list[_Box]] = [[] for _ in range(max(box.rank for box in boxes) + 1)]
    for box in dict.fromkeys([*boxes, *(box for route in routes for box in route)]):
        ranks[box.rank].append(box)
    height = _arrange(ranks) + _MARGIN + 44

    # Each rank has its boxes, then a straight stretch for the links' labels, then room for them to bend.
    labels = [_label(link) for link in graph.links]
    stretches = [0.0] * len(ranks)
    for label, route in zip(labels, routes, strict=True):
        stretches[route[0].rank] = max(stretches[route[0].rank], _width(label, 10) + 10)
    spans, x = {}, float(_MARGIN)
    for rank in reversed(range(len(ranks))):
        right = x + max(_box_width(box.vertex) for box in ranks[rank] if box.vertex)
        spans[rank] = x, right, right + stretches[rank]
        x = spans[rank][2] + _CURVE + 4 * min(len(ranks[rank]), 50)
    width = max(spans[0][1] + _MARGIN, 700)

    svg = Element(
        "svg", xmlns="http://www.w3.org/2000/svg", role="img", viewBox=f"0 0 {width:.0f} {height:.0f}"
    )
    svg.attrib |= {"width": f"{width:.0f}", "height": f"{height:.0f}"}
    svg.set("font-family", 'system-ui, "Segoe UI", "Helvetica Neue", Arial, sans-serif')
    _add(svg, "title", f"How the rules lead to {graph.vertices[-1].name}")
    _add(svg, "rect", width="100%", height="100%", fill="#ffffff")
    leaving, arriving = _ports(routes, 0, 1, _OUT_STEP), _ports(routes, -1, -2, _IN_STEP)
    for link, label, route, start, end in zip(graph.links, labels, routes, leaving, arriving, strict=True):
        _draw_link(
            svg, link, label, [spans[box.rank] for box in route], [start, *(b.y for b in route[1:-1]), end]
        )
    for box, distance in zip(boxes, graph.to_diagnosis(), strict=True):
        assert box.vertex
        _draw_box(svg, box, box.vertex, *spans[box.rank][:2], bool(np.isfinite(distance)))
    _draw_key(svg, height - 22, any(link.against for link in graph.links))
    return tostring(svg, encoding="unicode") + "\n"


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
        text = 44 if vertex.description else 28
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


def _width(text: str, size: float) -> float:
    """An estimate on the generous side, as the reader's font is not known."""
    ems = (
        1
        if east_asian_width(c) in "WF" or c in "mwMW%"
        else 0.72
        if c.isupper()
        else 0.36
        if c in "iljtfr .,:"
        else 0.62
        for c in text
        if not combining(c)
    )
    return size * sum(ems)


def _fitted(text: str, size: float, room: float) -> str:
    text = text[:200]
    while _width(text, size) > room:
        text = text[:-2].rstrip() + "…"
    return text


def _box_width(vertex: Vertex) -> float:
    return min(max(_width(vertex.name, 15), _width(vertex.description, 11), 40), _WIDEST) + 20


def _label(link: Link) -> str:
    rules = [rule for rule in link.rules if isinstance(rule.syntax, Rule)]
    words = ["if not" * link.negated, _fitted(", ".join(rule.name for rule in rules), 10, 110)]
    if len(rules) == 1 and rules[0].confidence < 1:
        words.append(f"{rules[0].confidence * 100:.3g}%")
    return " · ".join(filter(None, words))


def _add(parent: Element, tag: str, text: str | None = None, **attributes: float | str) -> Element:
    shown = {
        name.replace("_", "-"): v if isinstance(v, str) else f"{v:.1f}" for name, v in attributes.items()
    }
    element = SubElement(parent, tag, shown)
    element.text = text
    return element


def _arrow(parent: Element, path: str, x: float, y: float, against: bool, confidence: float) -> None:
    """Against differs by its dashes too, for print and for those who cannot tell the colours."""
    colour = _AGAINST if against else _FOR
    line = _add(parent, "path", d=path, fill="none", stroke=colour, stroke_opacity=0.7)
    line.set("stroke-width", f"{0.6 + 1.5 * confidence:.1f}")
    if against:
        line.set("stroke-dasharray", "5 3")
    _add(parent, "path", d=f"M{x:.1f} {y:.1f}l-7 -3.5v7z", fill=colour)


def _draw_link(
    svg: Element, link: Link, label: str, spans: list[tuple[float, float, float]], ys: list[float]
) -> None:
    group = _add(svg, "g")
    _add(group, "title", "\n".join(statement_text(rule.syntax) for rule in link.rules))
    path = f"M{spans[0][1]:.1f} {ys[0]:.1f}"
    for ((_, _, start), y), ((end, _, _), next_y) in pairwise(zip(spans, ys, strict=True)):
        middle = (start + end - 7) / 2
        path += f"H{start:.1f}C{middle:.1f} {y:.1f} {middle:.1f} {next_y:.1f} {end - 7:.1f} {next_y:.1f}"
    _arrow(group, path, spans[-1][0], ys[-1], link.against, max(rule.confidence for rule in link.rules))
    if label:
        _add(group, "text", label, x=spans[0][1] + 6, y=ys[0] - 3.5, font_size=10, fill=_QUIET)


def _draw_box(svg: Element, box: _Box, vertex: Vertex, left: float, right: float, matters: bool) -> None:
    group = _add(svg, "g", opacity=1 if matters else 0.55)
    notes = [vertex.name, vertex.description, "" if matters else "It has no bearing on the diagnosis."]
    _add(group, "title", "\n".join(filter(None, notes)))
    _frame(group, vertex.role, left, box.y, right - left, box.height)
    ink, quiet = ("#ffffff", "#ffffff") if vertex.role == "diagnosis" else (_INK, _QUIET)
    y = box.y + (-3 if vertex.description else 4.5)
    _add(
        group,
        "text",
        _fitted(vertex.name, 15, _WIDEST),
        x=left + 10,
        y=y,
        font_size=13,
        font_weight="600",
        fill=ink,
    )
    if vertex.description:
        _add(
            group,
            "text",
            _fitted(vertex.description, 11, _WIDEST),
            x=left + 10,
            y=y + 16,
            font_size=11,
            fill=quiet,
        )


def _frame(parent: Element, role: str, x: float, y: float, width: float, height: float) -> None:
    fill, stroke = _FILLS[role]
    radius = 2 if role == "attribute" else min(8, height / 3)
    _add(
        parent, "rect", x=x, y=y - height / 2, width=width, height=height, rx=radius, fill=fill, stroke=stroke
    )


def _draw_key(svg: Element, y: float, any_against: bool) -> None:
    x = float(_MARGIN)
    entries = [
        "attribute",
        "fact",
        "diagnosis",
        "leads to (thicker is surer)",
        *["argues against"] * any_against,
    ]
    for entry in entries:
        if entry in _FILLS:
            _frame(svg, entry, x + 6, y, 22, 13)
        else:
            _arrow(svg, f"M{x:.1f} {y:.1f}h21", x + 28, y, entry == "argues against", 0.7)
        _add(svg, "text", entry, x=x + 34, y=y + 4, font_size=11, fill=_QUIET)
        x += _width(entry, 11) + 52
