"""Opening a site: its data folder, its database and the secret key in that."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

import django
from django.conf import settings
from django.core.management import call_command
from django.db import Error, connection
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.migrations.exceptions import MigrationSchemaMissing
from django.db.migrations.loader import MigrationLoader

from workup.errors import WorkupError
from workup.web import postgres

DATABASE = "workup.sqlite3"
_SHARED = "workup.postgresql"
"""An empty file, in the folder of a site whose records are in PostgreSQL."""


def is_shared() -> bool:
    return bool(os.environ.get("WORKUP_DATABASE_URL"))


def check_has_data(folder: Path) -> None:
    """For commands that must not start a new site because of a slip in typing."""
    if not is_shared() and not (folder / DATABASE).is_file():
        raise WorkupError(
            f"{folder} holds no Workup data. Give the --data folder of `workup serve`, or its WORKUP_DATABASE_URL."
        )


def private_folder(folder: Path) -> Path:
    """A folder that only its owner can enter. One that holds other things is not taken over."""
    own = _SHARED if is_shared() else DATABASE
    try:
        folder.mkdir(parents=True, exist_ok=True)
        names = {path.name for path in folder.iterdir() if not path.name.startswith(".")} - {"lost+found"}
        if names and own not in names:
            # A variable that was forgotten, or left set, must not part a site's patients between two databases.
            if _SHARED in names:
                raise WorkupError(f"{folder} belongs to a site in PostgreSQL. Set WORKUP_DATABASE_URL.")
            if DATABASE in names:
                raise WorkupError(
                    f"{folder} holds a SQLite database. Unset WORKUP_DATABASE_URL to use it or back it up, "
                    "or give --data a new folder to use PostgreSQL."
                )
            raise WorkupError(f"{folder} holds other files. Give --data a new or empty folder.")
        folder.chmod(0o700)
        if not names:
            (folder / own).touch(0o600)
    except OSError as error:
        raise WorkupError(f"Cannot keep data in {folder}: {error.strerror}. Give another --data.") from None
    return folder.resolve()


def start_django(folder: Path, public_url: str = "") -> None:
    """Once for each process. The database is left as it is, and new files are for their owner alone."""
    os.umask(0o077)
    os.environ.update(
        DJANGO_SETTINGS_MODULE="workup.web.settings",
        WORKUP_DATA=str(private_folder(folder)),
        WORKUP_PUBLIC_URL=public_url,
    )
    django.setup()


def open_site(folder: Path, public_url: str = "") -> None:
    """Start Django on this folder, and bring its database up to date."""
    start_django(folder, public_url)
    from workup.web.models import Secret

    # Servers that start together migrate one after another. SQLite has one server.
    with database_faults("Cannot open the database"), getattr(connection, "alone", nullcontext)():
        migrate(connection, "The database")
        secret, _ = Secret.objects.get_or_create(pk=1, defaults={"key": secrets.token_urlsafe(50)})
    settings.SECRET_KEY = secret.key


def migrate(database: BaseDatabaseWrapper, name: str) -> None:
    known = MigrationLoader(database)
    if known.applied_migrations.keys() - known.disk_migrations.keys():
        raise WorkupError(f"{name} is from a newer Workup. Upgrade this one first.")
    call_command("migrate", database=database.alias, verbosity=0)


@contextmanager
def database_faults(deed: str) -> Iterator[None]:
    try:
        yield
    except (Error, MigrationSchemaMissing) as error:
        why = f"{postgres.reason(error)}. Check WORKUP_DATABASE_URL" if is_shared() else error
        raise WorkupError(f"{deed}: {why}.") from None
