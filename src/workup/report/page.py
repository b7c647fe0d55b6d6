"""A document as one HTML file that needs nothing else and runs nothing."""

import re
from collections.abc import Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from workup.report.document import Document, Number, Picture, Table

_TEMPLATES = Environment(
    loader=PackageLoader("workup.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters["kind"] = lambda part: type(part).__name__.lower()

_WHOLE, _BEGINNING = 120, 40
"""A table of more lines than the first gets only the second in the page. The workbook has them all."""
_CODE = re.compile(
    r"`(workup [a-z ]+)`"
    r"|(?<![\w-])(--(?:model|penalty|validation) [\w.]*\w|--[a-z][a-z-]+(?: [A-Z]{2,}\b| &#39;.{1,40}?&#39;)?)"
)


def page_html(document: Document) -> str:
    numbers = {id(block): number for kind in (Table, Picture) for number, block in document.numbered(kind)}
    return _TEMPLATES.get_template("page.html").render(
        document=document,
        number_of=lambda block: numbers[id(block)],
        numeric=_numeric,
        crowded=_crowded,
        prose=_prose,
        lines_shown=_lines_shown,
    )


def _prose(text: str) -> Markup:
    """Commands and options are set as code, which also keeps a line from breaking after their dashes."""
    return Markup(_CODE.sub(r"<code>\1\2</code>", str(escape(text))))


def _lines_shown(table: Table) -> Sequence[int]:
    """Marked lines are the ones that matter, so a table that is cut keeps those too."""
    if len(table.rows) <= _WHOLE:
        return range(len(table.rows))
    last = _BEGINNING - (len(table.rows[_BEGINNING - 1]) == 1)
    return sorted({*range(last), *table.marked[:_BEGINNING]})


def _crowded(table: Table) -> bool:
    """Whether its intervals must go under their estimates, to fit a printed page."""
    brackets = (sum(isinstance(cell, Number) and " (" in cell.text for cell in row) for row in table.rows)
    return len(table.headings) > 6 or max(brackets, default=0) > 3


def _numeric(table: Table) -> set[int]:
    return {place for row in table.rows for place, cell in enumerate(row) if isinstance(cell, Number)}


def framed(html: str) -> str:
    """For a notebook, whose styles must not mix with the report's."""
    html = html.replace("<head>", '<head><base href="about:srcdoc">', 1)
    style = "width: 100%; height: 42rem; border: 1px solid #dde1e6; background: #fff"
    return f'<iframe title="Workup report" sandbox style="{style}" srcdoc="{escape(html)}"></iframe>'
