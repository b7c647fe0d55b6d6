"""Talking to the terminal. Results go to standard output, and all else to standard error."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import TextIO

from workup.errors import WorkupError
from workup.progress import watched

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def harmless(text: str) -> str:
    """Users' text must not steer the terminal."""
    return _CONTROL.sub("�", text)


def say(text: str, *, aside: bool = False) -> None:
    if aside:
        # With standard error gone there is nobody to tell, and the exit status must speak.
        with suppress(WorkupError), _writing_to(sys.stderr, "standard error") as stream:
            print(harmless(text), file=stream)
    else:
        with _writing_to(sys.stdout, "standard output") as stream:
            print(harmless(text), file=stream)


def emit(data: str) -> None:
    """Write CSV or JSON, which is UTF-8 whatever the locale."""
    with _writing_to(sys.stdout, "standard output") as stream:
        stream.flush()
        left = memoryview(data.encode())
        while left:
            # With PYTHONUNBUFFERED, a write may take only a part and raise nothing.
            left = left[stream.buffer.write(left) :]


@contextmanager
def _writing_to(stream: TextIO | None, name: str) -> Iterator[TextIO]:
    if stream is None:
        raise WorkupError(f"Cannot write to {name}: it is closed.")
    try:
        yield stream
        stream.flush()
    except OSError as error:
        abandon(stream)
        raise WorkupError(
            f"Cannot write to {name}: {error.strerror or error}. The output is incomplete."
        ) from None


def abandon(stream: TextIO) -> None:
    """Drop what a stream could not write, or Python would try again as it exits and print its own error."""
    with suppress(OSError), Path(os.devnull).open("wb") as nowhere:
        os.dup2(nowhere.fileno(), stream.fileno())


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
    with _writing_to(sys.stdout, "standard output") as stream:
        with console.capture() as drawn:
            console.print()
            console.print(table)
        stream.write(drawn.get())
