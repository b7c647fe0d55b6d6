"""The process that runs jobs, so that a fit never holds up a page."""

import logging
import os
import signal
import sys
import threading
import time
from threading import Event, Thread
from typing import TYPE_CHECKING

import django

if TYPE_CHECKING:
    from workup.web.models import Job

_GRACE_BEATS = 3


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform != "win32":
        os.nice(15)
    django.setup()
    sys.excepthook = lambda _, error, __: _start_afresh(error)
    threading.excepthook = lambda fault: _start_afresh(fault.exc_value)
    from workup.web import jobs

    Thread(target=_end_with_the_server, daemon=True).start()
    while True:
        if job := jobs.claim():
            finished = Event()
            Thread(target=_beat, args=(job, finished), daemon=True).start()
            jobs.run(job)
            finished.set()
        else:
            time.sleep(0.5)


def _start_afresh(error: BaseException | None) -> None:
    """As when the database goes away. Python's own report of it could quote a patient's value."""
    logging.getLogger(__name__).error("The worker failed", exc_info=error)
    os._exit(1)


def _end_with_the_server() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


def _beat(job: "Job", finished: Event) -> None:
    """A cancelled fit that is deep in one step never asks about cancelling, so the process ends instead."""
    from django.db import connection

    from workup.web import jobs

    unwanted = 0
    while not finished.wait(1):
        unwanted += not jobs.beat(job)
        if unwanted > _GRACE_BEATS:
            os._exit(0)
    connection.close()


if __name__ == "__main__":
    main()
