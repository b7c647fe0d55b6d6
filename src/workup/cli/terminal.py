"""Talking to the terminal. Results go to standard output, and all else to standard error."""

import re
import sys
from contextlib import AbstractContextManager

from workup.progress import watched

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def harmless(text: str) -> str:
    """Users' text must not steer the terminal."""
    return _CONTROL.sub("�", text)


def say(text: str, *, aside: bool = False) -> None:
    print(harmless(text), file=sys.stderr if aside else sys.stdout)


def emit(data: str) -> None:
    """Write CSV or JSON, which is UTF-8 whatever the locale."""
    sys.stdout.flush()
    sys.stdout.buffer.write(data.encode())
    sys.stdout.buffer.flush()


def progress_display(task: str = "Starting") -> AbstractContextManager[None]:
    """Show a bar once work has gone on for half a second; in a log, a line every second or two."""
    return watched(task, log=True)


def show_table(headings: list[str], rows: list[list[str]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    # Text objects, so that a column called [bold] or :smile: is shown as it is written.
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, padding=(0, 1, 0, 0))
    for heading in headings:
        table.add_column(Text(harmless(heading)), overflow="fold")
    for row in rows:
        table.add_row(*(Text(harmless(cell)) for cell in row))
    console = Console()
    if not console.is_terminal:
        console.width = max(console.width, 140)
    console.print()
    console.print(table)
