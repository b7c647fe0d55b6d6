"""From the rows of the file to the patients analysed."""

from workup.report.diagrams.sketch import Sketch
from workup.report.document import Picture
from workup.report.style import BLUE, GREY, WASH


def flow(read: list[str], left_out: list[str], analysed: list[str]) -> Picture:
    """Each box is given as its lines."""
    sketch, height = Sketch(), 20 + 18 * max(len(read), len(analysed))

    def box(x: float, y: float, tall: float, lines: list[str], fill: str) -> None:
        sketch.add(
            "rect", x=x, y=y, width=300, height=tall, rx=4, fill=fill, stroke=BLUE if fill == WASH else GREY
        )
        for index, line in enumerate(lines):
            middle = y + tall / 2 + 18 * (index - (len(lines) - 1) / 2)
            sketch.text(x + 150, middle, line, 290, "middle", font_weight="400" if index else "600")

    box(1, 1, height, read, "#fff")
    box(559, 1, height, analysed, WASH)
    middle, bottom = 1 + height / 2, height + 2
    sketch.line([(301, middle), (552, middle)])
    sketch.add("path", d=f"M559 {middle}l-9 -4v8z", fill=GREY)
    if left_out:
        top, tall = height + 14, 16 + 18 * len(left_out)
        sketch.line([(430, middle), (430, top)])
        box(280, top, tall, left_out, "#fff")
        bottom = top + tall + 1
    else:
        sketch.tick_label(430, middle - 12, "None left out")
    return Picture("flow", "Patient flow", "", sketch.svg(bottom), wide=True)
