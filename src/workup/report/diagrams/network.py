"""A trained KBANN network, with each unit named for what it stood for in the rules."""

from collections import defaultdict

import numpy as np

from workup.learners.informed.layered import RuleNetwork
from workup.learners.informed.wiring import Node, Wiring
from workup.model.model import Model
from workup.report.diagrams.sketch import WIDTH, Sketch, text_width
from workup.report.document import Picture
from workup.report.style import BLUE, GREY, ORANGE, WASH
from workup.rules.write import condition_text

_MOST_UNITS, _ROW, _BEND = 120, 27, 34
Place = tuple[int, str, int]
"""A box: its layer, its name, and a number that tells it from others of that name."""


def network_picture(model: Model) -> list[Picture]:
    network = model.fitted.predictor
    assert isinstance(network, RuleNetwork)
    wiring = Wiring(network.knowledge, model.kind)
    if len(wiring.nodes) > _MOST_UNITS:
        return []
    weights, links = network.weights[0], dict[tuple[Place, Place], float]()
    boxes = {node: _box(node, wiring) for node in wiring.nodes}
    last = (
        1 + max((node.layer for node in wiring.nodes), default=0),
        model.outcome.label or model.outcome.name,
        -1,
    )
    wanted = [(boxes[node], [wiring.place[node]], link) for node in wiring.nodes for link in node.links]
    wanted += [(last, list(range(len(wiring.units), len(weights))), link) for link in wiring.outputs]
    for target, rows, link in wanted:
        own = weights[rows][:, wiring.sources(link.node)].mean(1)
        # Several diseases have no one direction, so their links show only strength.
        links[boxes.get(link.node) or _box(link.node, wiring), target] = float(
            own[0] if len(own) == 1 else np.linalg.norm(own)
        )
    layers = sorted({box[0] for pair in links for box in pair})
    ys, height = _heights(links, last)
    needed = np.array(
        [min(max(text_width(box[1], 11) for box in ys if box[0] == layer), 190) + 12 for layer in layers]
    )
    sketch = Sketch(max(WIDTH, float(needed.sum()) + _BEND * (len(layers) - 1) + 2))
    gap = (sketch.width - 2 - needed.sum()) / (len(layers) - 1)
    widths, xs = (
        dict(zip(layers, one.tolist(), strict=True))
        for one in (needed, 1 + (needed + gap).cumsum() - needed - gap)
    )
    strongest = max(map(abs, links.values())) or 1
    for (source, target), weight in links.items():
        x, y, to_y = xs[source[0]] + widths[source[0]], ys[source], ys[target]
        bend = f"c{gap / 2:.1f} 0 {gap / 2:.1f} {to_y - y:.1f} {gap:.1f} {to_y - y:.1f}"
        path = f"M{x:.1f} {y:.1f}H{xs[target[0]] - gap:.1f}{bend}"
        look = {"stroke": BLUE} if weight >= 0 else {"stroke": ORANGE, "stroke_dasharray": "5 3"}
        sketch.add(
            "path", d=path, fill="none", stroke_width=0.6 + 3 * abs(weight) / strongest, opacity=0.7, **look
        )
    for box, y in ys.items():
        width = widths[box[0]]
        fill, stroke = (BLUE, BLUE) if box == last else (WASH, BLUE) if box[0] else ("#fff", GREY)
        sketch.add("rect", x=xs[box[0]], y=y - 10, width=width, height=20, rx=4, fill=fill, stroke=stroke)
        look = {"fill": "#fff"} if box == last else {}
        sketch.text(xs[box[0]] + width / 2, y, box[1], width - 6, "middle", 11, **look)
    caption = (
        "Thicker links have larger weights after training, and dashed ones are negative. The weak links between "
        "all other units, and the spare units, are not drawn."
    )
    return [Picture("network", "The network made from the rules", caption, sketch.svg(height), wide=True)]


def _box(node: Node, wiring: Wiring) -> Place:
    knowledge = wiring.knowledge
    if node.inputs:
        index = int(np.searchsorted(wiring.first_inputs, node.inputs[0], "right")) - 1
        variable = knowledge.variables[index]
        levels = (variable.levels[one - wiring.first_inputs[index]] for one in node.inputs)
        return 0, f"{variable.name} = {' or '.join(levels)}", -1
    if node.comparison is not None:
        return 0, condition_text(knowledge.comparisons[node.comparison].syntax), wiring.place[node]
    gate = (
        "any of" if node.needed == 1 else "all of" if node.needed == len(node.links) else f"{node.needed} of"
    )
    return node.layer, node.name or f"{gate} {len(node.links)}", wiring.place[node]


def _heights(links: dict[tuple[Place, Place], float], last: Place) -> tuple[dict[Place, float], float]:
    """Walk back from the outcome. Each input gets a line of its own, and a unit stands among its sources."""
    sources, ys = defaultdict[Place, list[Place]](list), dict[Place, float]()
    for source, target in links:
        sources[target].append(source)
    bottom, roots = 0.0, [last, *(target for _, target in links)]

    def settle(box: Place) -> None:
        nonlocal bottom
        if box in ys:
            return
        new = [source for source in sources[box] if source not in ys]
        for source in new:
            settle(source)
        y = float(np.mean([ys[source] for source in new])) if new else bottom + _ROW / 2
        if any(other[0] == box[0] and abs(y - place) < _ROW - 4 for other, place in ys.items()):
            y = bottom + _ROW / 2
        ys[box], bottom = y, max(bottom, y + _ROW / 2)

    for root in roots:
        settle(root)
    return ys, bottom
