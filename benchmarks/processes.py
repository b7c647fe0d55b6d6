"""A command as its user meets it: how long it takes, its memory, and how long it says nothing."""

import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Thread
from time import perf_counter, sleep

import numpy as np
import psutil

from benchmarks.timing import marked

LONGEST_SILENCE = 2.0


@dataclass(frozen=True)
class Run:
    seconds: float
    megabytes: float
    """The peak of the process and its workers together."""
    silence: float
    status: int
    lines: list[str]
    stopping: float | None
    """From Ctrl-C until the last process had gone, if it was stopped."""

    @property
    def memory(self) -> str:
        return f"{self.megabytes / 1000:.1f} GB"

    def __str__(self) -> str:
        if self.stopping is None:
            # `predict` answers for the others when it refuses some patients.
            refused = self.status == 2 and not any("got no prediction" in line for line in self.lines)
            return "refused in " * refused + f"{self.seconds:.1f} s, {self.memory}"
        counts = re.findall(r"^(.*): (\d+) of (\d+)$", "".join(self.lines[-1:]).replace(",", ""))
        reached = [f" ({task.lower()}: {int(done) / int(total):.0%})" for task, done, total in counts]
        return marked(f"over {self.seconds:.0f} s", True) + "".join(reached) + f", {self.memory}"


def silence_cells(runs: list[Run]) -> tuple[str, str]:
    longest = max(run.silence for run in runs)
    return marked(f"{longest:.1f} s", longest > LONGEST_SILENCE), f"{LONGEST_SILENCE:g} s"


def run_python(arguments: list[str], folder: Path, limit: float = 600) -> Run:
    """Past the `limit` in seconds, press Ctrl-C, which a terminal sends to the workers too."""
    times, lines, peak, pressed, family = [perf_counter()], [], 0, None, []
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
    # A background job ignores Ctrl-C, and its children would too.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with psutil.Popen([sys.executable, *arguments], cwd=folder, start_new_session=True, **pipes) as child:

        def listen() -> None:
            for line in child.stdout:
                times.append(perf_counter())
                lines.append(line.rstrip())

        listener, turn = Thread(target=listen), 0
        listener.start()
        # The pipe closes when the last worker has gone.
        while listener.is_alive():
            with suppress(psutil.NoSuchProcess):
                family = family if turn % 25 else child.children(recursive=True)
                peak = max(peak, sum(one.memory_info().rss for one in (child, *family)))
            if pressed is None and perf_counter() - times[0] > limit:
                pressed = perf_counter()
                os.killpg(child.pid, signal.SIGINT)
            sleep(0.02)
            turn += 1
        status, ended = child.wait(), perf_counter()
    if status not in (0, 2, 130):
        raise SystemExit("\n".join([f"This failed: {' '.join(arguments)}", *lines[-20:]]))
    silence = float(np.diff([*times, ended]).max())
    return Run((pressed or ended) - times[0], peak / 1e6, silence, status, lines, pressed and ended - pressed)


def run_workup(line: str, folder: Path, limit: float = 600) -> Run:
    return run_python(["-m", "workup", *line.split()], folder, limit)
