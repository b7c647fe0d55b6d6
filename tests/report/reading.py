"""Reading a report as its reader would."""

import re
from html.parser import HTMLParser


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text, self.tables, self._rows, self._in_cell = [], "", {}, None, False
        self.feed(html)
        self.sections = [attributes["id"] for tag, attributes in self.tags if tag == "section"]
        self.figures = [attributes["data-name"] for tag, attributes in self.tags if tag == "figure"]

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        if tag == "table":
            self._rows = self.tables[dict(attributes)["id"].removeprefix("table-")] = []
        elif tag == "tr":
            self._rows.append([])
        elif tag in ("th", "td"):
            self._rows[-1].append("")
            self._in_cell = True

    def handle_endtag(self, tag):
        self._in_cell &= tag not in ("th", "td")

    def handle_data(self, data):
        self.text += data
        if self._in_cell:
            self._rows[-1][-1] += data

    def body(self, name):
        """A table's lines, without its headings or those of its groups."""
        return [row for row in self.tables[name][1:] if len(row) > 1]


def shows(cell, *values):
    """Assert that a cell has just these numbers, each rounded to the places that it shows."""
    found = re.findall(r"(-?[\d,]*\.?\d+)(%?)", cell.replace("−", "-"))
    values = [value for value in values if value is not None]
    assert len(found) == len(values), (cell, values)
    for (text, percent), value in zip(found, values, strict=True):
        half = 0.5000001 * 10 ** -len(text.partition(".")[2])
        assert abs(float(text.replace(",", "")) - value * (100 if percent else 1)) <= half, (cell, values)


def limits(figure):
    return figure["estimate"], figure["low"], figure["high"]
