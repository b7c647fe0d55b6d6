"""The folder of working copies and uploads in passing, which belong with the data and must not linger."""

import logging
import os
import shutil
import tempfile
import time
from pathlib import Path
from threading import Thread
from typing import IO

from django.conf import settings
from django.core.files import locks
from django.db import Error, connection, transaction

from workup.web.models import StoredFile

_NAME_LENGTH = 32


def folder_of(digest: str) -> Path:
    return settings.DATA / "scratch" / digest[:_NAME_LENGTH]


def take_up() -> IO[bytes]:
    """Clear what a crash left, unless another server or worker is using it. Keep the result open meanwhile."""
    scratch, in_use = settings.DATA / "scratch", (settings.DATA / ".in-use").open("a+b")
    if locks.lock(in_use, locks.LOCK_EX | locks.LOCK_NB):
        shutil.rmtree(scratch, ignore_errors=True)
        locks.unlock(in_use)
    locks.lock(in_use, locks.LOCK_SH)
    scratch.mkdir(exist_ok=True)
    tempfile.tempdir = os.environ["TMPDIR"] = str(scratch)
    Thread(target=_keep_sweeping, daemon=True).start()
    return in_use


@transaction.atomic
def sweep() -> None:
    """Delete the copies of files that another server has deleted. The transaction waits out one being added."""
    copies = set((settings.DATA / "scratch").glob("[0-9a-f]" * _NAME_LENGTH))
    for gone in copies - set(map(folder_of, StoredFile.objects.values_list("pk", flat=True))):
        shutil.rmtree(gone, ignore_errors=True)


def _keep_sweeping() -> None:
    while True:
        time.sleep(60)
        try:
            sweep()
        except Error:
            logging.getLogger(__name__).exception("The database did not answer")
        connection.close()
