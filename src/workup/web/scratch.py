"""The folder of working copies and uploads in passing, which belong with the data and must not linger."""

import logging
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Thread
from typing import IO

from django.conf import settings
from django.core.files import locks
from django.db import Error, connection, transaction

from workup.web.models import StoredFile

_NAME_LENGTH = 32


def file_name(name: str) -> str:
    """Unless the locale is UTF-8, the file system cannot spell every name."""
    encoding = sys.getfilesystemencoding()
    return name.encode(encoding, "replace").decode(encoding)


def folder_of(digest: str) -> Path:
    return settings.SCRATCH / digest[:_NAME_LENGTH]


@contextmanager
def taken_up() -> Iterator[None]:
    """It is cleared before, of what a crash left, and afterwards."""
    with (settings.DATA / ".in-use").open("a+b") as in_use:
        _clear_unless_shared(in_use)
        locks.lock(in_use, locks.LOCK_SH)
        settings.SCRATCH.mkdir(exist_ok=True)
        tempfile.tempdir = os.environ["TMPDIR"] = str(settings.SCRATCH)
        Thread(target=_keep_sweeping, daemon=True).start()
        try:
            yield
        finally:
            locks.unlock(in_use)
            _clear_unless_shared(in_use)


def _clear_unless_shared(in_use: IO[bytes]) -> None:
    """Another server or worker may be using the same folder."""
    if locks.lock(in_use, locks.LOCK_EX | locks.LOCK_NB):
        shutil.rmtree(settings.SCRATCH, ignore_errors=True)
        locks.unlock(in_use)


@transaction.atomic
def sweep() -> None:
    """Delete the copies of files that another server has deleted. The transaction waits out one being added."""
    copies = set(settings.SCRATCH.glob("[0-9a-f]" * _NAME_LENGTH))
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
