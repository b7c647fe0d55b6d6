"""The process that runs jobs, so that a fit never holds up a page."""

import logging
import multiprocessing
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


def keep_a_worker() -> None:
    """Start one, and another whenever it ends."""
    while True:
        worker = multiprocessing.get_context("spawn").Process(target=_work, daemon=True)
        worker.start()
        worker.join()
        time.sleep(1)


def _work() -> None:
    # Ctrl+C reaches every process of a terminal, and is the parent's to deal with.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform != "win32":
        os.nice(15)
    Thread(target=_end_with_the_parent, daemon=True).start()
    django.setup()
    threading.excepthook = lambda fault: _start_afresh(fault.exc_value)
    try:
        _take_jobs()
    except Exception as error:
        _start_afresh(error)


def _take_jobs() -> None:
    from workup.web import jobs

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


def _end_with_the_parent() -> None:
    """However that dies."""
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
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
