"""Talking to the terminal. Results go to standard output, and all else to standard error."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Timer
from time import monotonic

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


@contextmanager
def progress_display() -> Iterator[Callable[[str, int, int], None]]:
    """Show a bar once work has gone on for half a second; in a log, a line every few seconds."""
    if not sys.stderr.isatty():
        last = monotonic()

        def log(task: str, done: int, total: int) -> None:
            nonlocal last
            if monotonic() - last > 5:
                last = monotonic()
                say(f"{task}: {done:,} of {total:,}" if total else task, aside=True)

        yield log
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn

    bar = Progress(
        SpinnerColumn(), *Progress.get_default_columns(), console=Console(stderr=True), transient=True
    )
    line = bar.add_task("Starting", total=None)

    def show(task: str, done: int, total: int) -> None:
        nonlocal line
        if not done:
            bar.remove_task(line)
            line = bar.add_task(task, total=total or None)
        bar.update(line, completed=done)

    timer = Timer(0.5, bar.start)
    timer.start()
    try:
        yield show
    finally:
        timer.cancel()
        timer.join()
        bar.stop()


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
