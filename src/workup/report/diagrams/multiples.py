"""A small panel for each variable: its distribution, or its effect."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from textwrap import wrap

import numpy as np

from workup.evidence.characteristics import Column
from workup.evidence.effects import Effect
from workup.report.cells import titled
from workup.report.diagrams.sketch import WIDTH, Scale, Sketch, round_values
from workup.report.document import Picture
from workup.report.style import BLUE, COLOURS, DASHES, FAINT, GREY
from workup.report.wording import exact_percent, percent, plain
from workup.study.variables import Variable

_MOST_PANELS, _MOST_LEVELS = 32, 5


def distributions(columns: Sequence[Column]) -> Picture:
    drawn = [column for column in columns if "histogram" in column or "levels" in column]
    sketch, width, height = Sketch(), WIDTH / 4, 118
    for index, column in enumerate(drawn[:_MOST_PANELS]):
        x, y, room = width * (index % 4), height * (index // 4), width - 22
        sketch.text(
            x, y + 9, titled(column["label"], column["unit"], "\t"), room + 10, size=11, font_weight="600"
        )
        (_bars if "levels" in column else _histogram)(sketch, column, x, y + 22, room)
    caption = "Of the values that are known." + f" The first {_MOST_PANELS} columns." * (
        len(drawn) > _MOST_PANELS
    )
    rows = -(-min(len(drawn), _MOST_PANELS) // 4)
    return Picture("distributions", "Distributions", caption, sketch.svg(height * rows - 8), wide=True)


def _histogram(sketch: Sketch, column: Column, x: float, y: float, room: float) -> None:
    counts = column["histogram"]["counts"]
    step = room / len(counts)
    for index, count in enumerate(counts):
        tall = max(64 * count / max(counts), 1.5 * bool(count))
        sketch.add(
            "rect", x=x + step * index, y=y + 64 - tall, width=step - 1, height=tall, fill=BLUE, opacity=0.7
        )
    sketch.line([(x, y + 64), (x + room, y + 64)])
    sketch.tick_label(x, y + 74, plain(column["min"]), "start")
    sketch.tick_label(x + room, y + 74, plain(column["max"]), "end")


def _bars(sketch: Sketch, column: Column, x: float, y: float, room: float) -> None:
    levels, total = list(column["levels"].items()), max(sum(column["levels"].values()), 1)
    if len(levels) > _MOST_LEVELS:
        levels.sort(key=lambda level: -level[1])
        rest = levels[_MOST_LEVELS - 1 :]
        levels[_MOST_LEVELS - 1 :] = [(f"{len(rest)} others", sum(count for _, count in rest))]
    for index, (level, count) in enumerate(levels):
        top = y + 16 * index
        sketch.add("rect", x=x, y=top, width=(room - 34) * count / total, height=14, fill=BLUE, opacity=0.25)
        sketch.text(x + 3, top + 7, level, room - 40, size=11)
        sketch.tick_label(x + room, top + 7, percent(count / total), "end")


def effects(
    found: Sequence[Effect], variables: Mapping[str, Variable], events: Mapping[int, str], axis: str
) -> Picture:
    """`events` are the risks to draw, by index, with their names; a quantity has none."""
    found = [replace(one, predictions=[one.predictions[index] for index in events or [0]]) for one in found]
    sketch, width, height, top = Sketch(), (WIDTH - 44) / 3, 142, 26
    every = np.concatenate([np.ravel(one.predictions) for one in found])
    low, high = 0 if events else every.min() - 0.08 * np.ptp(every), every.max() + 0.08 * np.ptp(every)
    ticks, named = round_values(low, high, 5), list(events.values()) * (len(events) > 1)
    looks = [
        {"stroke_dasharray": " ".join(str(1.5 * dash) for dash in dashes) or "none"} for dashes in DASHES
    ]
    sketch.tick_label(0, 8, axis, "start", 130 if named else WIDTH)
    for index, name in enumerate(named):
        room = (WIDTH - 130) / len(named)
        sketch.line([(130 + room * index, 8), (152 + room * index, 8)], COLOURS[index], 2, **looks[index])
        sketch.text(157 + room * index, 8, name, room - 32, size=11)
    for index, effect in enumerate(found):
        x, y, room = 44 + width * (index % 3), top + height * (index // 3), width - 20
        variable, up = variables[effect.variable], Scale(low, high, y + 102, y + 22)
        sketch.text(
            x, y + 9, titled(variable.label, variable.unit, "\t"), room + 10, size=11, font_weight="600"
        )
        for tick in ticks:
            sketch.line([(x, up(tick)), (x + room, up(tick))], FAINT)
            if not index % 3:
                sketch.tick_label(x - 5, up(tick), exact_percent(tick) if events else plain(tick), "end")
        sketch.line([(x, y + 102), (x + room, y + 102)])
        places = (_level_axis if variable.levels else _number_axis)(
            sketch, effect, variable, x, y + 112, room
        )
        for values, colour, look in zip(effect.predictions, COLOURS, looks, strict=False):
            points = [(place, up(values[step])) for step, place in places.items()]
            if named or not variable.levels:
                sketch.line(points, colour, 1 if variable.levels else 2, **look)
            for across, down in points if variable.levels else ():
                sketch.add("circle", cx=across, cy=down, r=3.6, fill=colour)
    caption = (
        "The mean prediction if each of a sample of the patients had this value and kept their others; all panels "
        "share one scale. This describes the model, and is not the effect of a treatment."
    )
    if any(variables[one.variable].levels and len(one.values) > _MOST_LEVELS for one in found):
        caption += f" Of more than {_MOST_LEVELS} levels, the most extreme are shown."
    return Picture(
        "effects", "Each predictor's effect", caption, sketch.svg(top + height * -(-len(found) // 3)), True
    )


def _number_axis(
    sketch: Sketch, effect: Effect, _: Variable, x: float, y: float, room: float
) -> dict[int, float]:
    place = Scale(effect.values[0], effect.values[-1], x + 8, x + room - 8)
    for tick in round_values(effect.values[0], effect.values[-1], 5):
        sketch.tick_label(place(tick), y, plain(tick))
    return dict(enumerate(map(place, effect.values)))


def _level_axis(
    sketch: Sketch, effect: Effect, variable: Variable, x: float, y: float, room: float
) -> dict[int, float]:
    first = np.array(effect.predictions[0])
    steps = np.sort(np.argsort(-np.abs(first - first.mean()))[:_MOST_LEVELS])
    each = room / len(steps)
    places = {int(step): x + each * (order + 0.5) for order, step in enumerate(steps)}
    for step, place in places.items():
        head, *rest = wrap(
            variable.levels[int(effect.values[step])], int(each / 5.7), break_long_words=False
        ) or [""]
        for line, words in enumerate(filter(None, [head, " ".join(rest)])):
            sketch.text(place, y + 11 * line, words, each, "middle", 10, fill=GREY)
    return places
