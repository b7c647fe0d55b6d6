"""Telling whoever waits what is being done. Long work calls `tell`; the front that asked for it listens."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from threading import Event, Thread, Timer
from typing import TypeAlias

Progress: TypeAlias = Callable[[str, int, int], None]
"""Is told what is being done, how much of it is done, and how much there is (0 if that is not known)."""

_BAR_AFTER, _LOG_EVERY = 0.5, 1.4
"""Seconds. With the time to start, nobody waits two without a sign."""

_listener: ContextVar[Progress | None] = ContextVar("listener", default=None)


def tell(task: str, done: int = 0, total: int = 0) -> None:
    if listener := _listener.get():
        listener(task, done, total)


def counted(task: str, runs: Sequence[slice]) -> Iterator[slice]:
    """Give each of consecutive runs, and tell how far they have got."""
    for run in runs:
        tell(task, run.start, runs[-1].stop)
        yield run


@contextmanager
def heard_by(listener: Progress | None) -> Iterator[None]:
    """With None, nobody hears: a step of some greater task keeps its own counting to itself."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


@contextmanager
def watched(task: str, listener: Progress | None = None, *, log: bool = False) -> Iterator[None]:
    """Do a task for a listener: the one given, or else the caller's, or else a bar in a terminal or notebook.

    With `log`, standard error gets lines where it cannot show a bar.
    """
    listener = listener or _listener.get()
    display: AbstractContextManager[Progress | None] = nullcontext(listener)
    if not listener and ("ipykernel" in sys.modules or (sys.stderr and sys.stderr.isatty())):
        display = _bar()
    elif not listener and log:
        display = _log()
    with display as listener, heard_by(listener):
        tell(task)
        yield


@contextmanager
def _log() -> Iterator[Progress]:
    line, finished = "", Event()

    def note(task: str, done: int, total: int) -> None:
        nonlocal line
        line = f"{task}: {done:,} of {total:,}" if total else task

    def repeat() -> None:
        while not finished.wait(_LOG_EVERY):
            print(line, file=sys.stderr, flush=True)

    writer = Thread(target=repeat, daemon=True)
    writer.start()
    try:
        yield note
    finally:
        finished.set()
        writer.join()


@contextmanager
def _bar() -> Iterator[Progress]:
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    columns = progress.SpinnerColumn("line"), *progress.Progress.get_default_columns()
    bar = progress.Progress(*columns, console=console, transient=True, redirect_stdout=False)
    line, shown = bar.add_task("", total=None), ("", 0)

    def show(task: str, done: int, total: int) -> None:
        nonlocal line, shown
        if (task, total) != shown:
            bar.remove_task(line)
            line, shown = bar.add_task(task, total=total or None), (task, total)
        bar.update(line, completed=done)

    timer = Timer(_BAR_AFTER, bar.start)
    timer.start()
    try:
        yield show
    finally:
        timer.cancel()
        timer.join()
        bar.live.stop()
