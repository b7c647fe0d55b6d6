"""Lines, boxes and words as SVG. Matplotlib would take a second over the hundreds of labels in these figures."""

import math
from collections.abc import Iterable
from copy import copy
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np
from rich.cells import cell_len

from workup.report.style import FONTS, GREY, INK, short, without_controls

WIDTH = 860
_POINTS_PER_UNIT = 0.72


def text_width(words: str, size: float, bold: bool = False) -> float:
    """The reader's font is not known, so this allows for a wide one."""
    return cell_len(words) * size * (0.61 if bold else 0.55)


class Sketch:
    def __init__(self, width: float = WIDTH) -> None:
        self.width, self.root = width, Element("svg", xmlns="http://www.w3.org/2000/svg")
        self.add("rect", width="100%", height="100%", fill="#fff")

    def add(self, tag: str, **attributes: float | str) -> Element:
        shown = {
            name.replace("_", "-"): v if isinstance(v, str) else f"{v:.1f}" for name, v in attributes.items()
        }
        return SubElement(self.root, tag, shown)

    def group(self, tooltip: str, **attributes: float | str) -> "Sketch":
        part = copy(self)
        part.root = self.add("g", **attributes)
        part.add("title").text = without_controls(tooltip)
        return part

    def text(
        self,
        x: float,
        y: float,
        words: str,
        room: float = WIDTH,
        anchor: str = "start",
        size: float = 12,
        **style: str,
    ) -> None:
        """Centred on `y`, and cut short to fit its `room`."""
        element = self.add(
            "text", x=x, y=y + 0.35 * size, font_size=size, text_anchor=anchor, **{"fill": INK} | style
        )
        letters = int(room / text_width("x", size, style.get("font_weight") == "600") + 1e-6)
        # The end of a label, after a tab, is its unit or its level, without which it would mislead.
        head, _, tail = words.partition("\t")
        tail = short(tail, letters * 2 // 3)
        element.text = short(head, letters - cell_len(tail)) + tail

    def tick_label(self, x: float, y: float, words: str, anchor: str = "middle", room: float = WIDTH) -> None:
        self.text(x, y, words, room, anchor, 11, fill=GREY)

    def line(
        self, points: Iterable[tuple[float, float]], colour: str = GREY, width: float = 1, **style: str
    ) -> None:
        path = "M" + "L".join(f"{x:.1f} {y:.1f}" for x, y in points)
        self.add("path", d=path, fill="none", stroke=colour, stroke_width=width, **style)

    def svg(self, height: float) -> str:
        self.root.attrib |= {
            "viewBox": f"0 0 {self.width:.0f} {height:.0f}",
            "width": f"{self.width * _POINTS_PER_UNIT:.0f}pt",
            "height": f"{height * _POINTS_PER_UNIT:.0f}pt",
            "font-family": ", ".join([*(f"'{font}'" for font in FONTS), "sans-serif"]),
        }
        return tostring(self.root, encoding="unicode")


class Scale:
    """From values to places."""

    def __init__(self, low: float, high: float, start: float, stop: float) -> None:
        self.low, self.start, self.stretch = low, start, (stop - start) / ((high - low) or 1)

    def __call__(self, value: float) -> float:
        return self.start + (value - self.low) * self.stretch


def round_values(low: float, high: float, most: int) -> list[float]:
    """Multiples of 1, 2 or 5 times a power of ten, between the limits."""
    if not high > low:
        return [low]
    power = 10.0 ** math.floor(math.log10((high - low) / most))
    step = next(power * factor for factor in (1, 2, 5, 10, 20) if (high - low) / (power * factor) <= most)
    return (step * np.arange(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)).tolist()
