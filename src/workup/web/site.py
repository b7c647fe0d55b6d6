"""Opening a data folder, which holds one database and one secret key."""

import os
import secrets
from pathlib import Path

import django
from django.core.management import call_command

from workup.errors import WorkupError
from workup.files import replacing

DATABASE = "workup.sqlite3"


def private_folder(folder: Path) -> Path:
    """A folder that only its owner can enter. One that holds other things is not taken over."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        names = {path.name for path in folder.iterdir() if not path.name.startswith(".")} - {"lost+found"}
        if names and not names & {DATABASE, "secret.key"}:
            raise WorkupError(f"{folder} holds other files. Give --data a new or empty folder.")
        folder.chmod(0o700)
    except OSError as error:
        raise WorkupError(f"Cannot keep data in {folder}: {error.strerror}. Give another --data.") from None
    return folder.resolve()


def open_site(folder: Path, public_url: str = "") -> None:
    """Start Django on this folder, and bring its database up to date. Once for each process."""
    folder = private_folder(folder)
    if not (folder / "secret.key").exists():
        with replacing(folder / "secret.key") as draft:
            draft.write_text(secrets.token_urlsafe(50), encoding="ascii")
    os.environ.update(
        DJANGO_SETTINGS_MODULE="workup.web.settings", WORKUP_DATA=str(folder), WORKUP_PUBLIC_URL=public_url
    )
    django.setup()
    call_command("migrate", verbosity=0)
