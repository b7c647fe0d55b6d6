"""How a command finds the server that is running on a data folder."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.core.files import locks

_LOCK, _ADDRESS = ".serving", ".address"
"""Two files, since Windows lets no one write to one that is locked. A lock ends with its process, however that ends."""


@contextmanager
def announced(address: str) -> Iterator[None]:
    (settings.DATA / _ADDRESS).write_text(address, "utf-8")
    with (settings.DATA / _LOCK).open("a+b") as file:
        locks.lock(file, locks.LOCK_SH)
        yield


def running_address() -> str | None:
    with (settings.DATA / _LOCK).open("a+b") as file:
        if locks.lock(file, locks.LOCK_EX | locks.LOCK_NB):
            locks.unlock(file)
            return None
    return str((settings.DATA / _ADDRESS).read_text("utf-8"))
