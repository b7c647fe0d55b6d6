"""Files in the database, by the hash of their contents. The library reads copies in a scratch folder."""

import shutil
from contextlib import suppress
from functools import lru_cache
from hashlib import sha256
from pathlib import Path

from django.conf import settings
from django.db.models import ProtectedError

from workup import api
from workup.files import replacing
from workup.web.models import ModelVersion, StoredFile


def store(content: bytes) -> str:
    digest = sha256(content).hexdigest()
    StoredFile.objects.bulk_create([StoredFile(digest, content)], ignore_conflicts=True)
    return digest


def forget(digest: str) -> None:
    """Delete a file, unless some record still points to it."""
    with suppress(ProtectedError):
        StoredFile.objects.only("pk").filter(pk=digest).delete()
        shutil.rmtree(_scratch(digest), ignore_errors=True)


def _scratch(digest: str) -> Path:
    return settings.DATA / "scratch" / digest[:32]


def content_of(digest: str) -> bytes:
    return bytes(StoredFile.objects.get(pk=digest).content)


def path_of(digest: str, name: str) -> Path:
    path = _scratch(digest) / name
    if not path.exists():
        with replacing(path) as draft:
            draft.write_bytes(content_of(digest))
    return path


def model_of(version: ModelVersion) -> api.Model:
    return stored_model(version.file_id)


@lru_cache(maxsize=32)
def stored_model(digest: str) -> api.Model:
    return api.load(path_of(digest, "model.workup"))
