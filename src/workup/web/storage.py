"""Files in the database, by the hash of their contents. The library reads copies in a scratch folder."""

import shutil
from contextlib import suppress
from functools import lru_cache
from hashlib import sha256
from pathlib import Path
from threading import Lock

from django.db import connection, transaction
from django.db.models import ProtectedError

from workup import api
from workup.files import replacing
from workup.web.models import ModelVersion, StoredFile
from workup.web.scratch import file_name, folder_of

_copying = Lock()


def store(content: bytes) -> str:
    digest = sha256(content).hexdigest()
    StoredFile.objects.bulk_create([StoredFile(digest, content)], ignore_conflicts=True)
    return digest


def forget(digest: str) -> None:
    """Delete a file, unless some record still points to it."""
    with suppress(ProtectedError):
        StoredFile.objects.only("pk").filter(pk=digest).delete()
        shutil.rmtree(folder_of(digest), ignore_errors=True)
        transaction.on_commit(wipe_deleted)


def wipe_deleted() -> None:
    """SQLite overwrites what is deleted, but its log of writes holds earlier copies until it is emptied."""
    if connection.vendor == "sqlite":
        connection.cursor().execute("PRAGMA wal_checkpoint(TRUNCATE)")


def content_of(digest: str) -> bytes:
    return bytes(StoredFile.objects.get(pk=digest).content)


def path_of(digest: str, name: str) -> Path:
    path = folder_of(digest) / file_name(name)
    # Windows cannot replace a file that another thread has just made and opened.
    with _copying:
        if not path.exists():
            with replacing(path) as draft:
                draft.write_bytes(content_of(digest))
    return path


def model_of(version: ModelVersion) -> api.Model:
    return stored_model(version.file_id)


@lru_cache(maxsize=32)
def stored_model(digest: str) -> api.Model:
    return api.load(path_of(digest, "model.workup"))
