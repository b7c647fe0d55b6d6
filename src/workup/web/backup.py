"""Copying the database, which holds every record, upload and model. A backup of either kind is a SQLite file."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

from django.apps import apps
from django.conf import settings
from django.core.management.color import no_style
from django.db import connection, connections, transaction
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.migrations.loader import MigrationLoader
from django.db.models import BinaryField, DateTimeField, Model

from workup.errors import WorkupError
from workup.files import explained, replacing
from workup.overwriting import is_vacant, refusal
from workup.progress import tell
from workup.web.site import (
    DATABASE,
    check_has_data,
    database_faults,
    is_shared,
    migrate,
    open_site,
    start_django,
)

_SESSIONS, _SECRET = "django_session", "web_secret"
"""Left out, since whoever finds a backup must not find a way to sign in with it."""


def back_up(folder: Path, out: Path) -> None:
    """The copy is of one instant, even while servers write. The database is not changed, nor upgraded."""
    check_has_data(folder)
    start_django(folder)
    with database_faults("Cannot back up"):
        if is_shared():
            connection.cursor().execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
            _be_patient()
        _write(folder, out)
    connection.close()


def _write(folder: Path, out: Path) -> None:
    if not is_vacant(out):
        raise refusal(out, "is there already")
    with replacing(out) as draft:
        if is_shared():
            _from_postgres(draft)
        else:
            _from_sqlite(folder, draft)


def _from_sqlite(folder: Path, draft: Path) -> None:
    try:
        with (
            closing(sqlite3.connect(folder / DATABASE, timeout=60)) as source,
            closing(sqlite3.connect(draft)) as copy,
        ):
            # In steps, between which Ctrl+C is heard. Outside a transaction, each save would start it again.
            source.executescript("BEGIN; SELECT 1 FROM sqlite_master")
            source.backup(
                copy, pages=2000, progress=lambda _, left, pages: tell("Backing up", pages - left, pages)
            )
            copy.executescript(
                f"PRAGMA journal_mode=DELETE; PRAGMA secure_delete=ON; DELETE FROM {_SESSIONS}; DELETE FROM {_SECRET}"
            )
    except sqlite3.Error as error:
        raise WorkupError(f"Cannot back up {folder}: {error}.") from None


def _from_postgres(draft: Path) -> None:
    known = MigrationLoader(connection)
    if not known.applied_migrations:
        raise WorkupError("The database at WORKUP_DATABASE_URL holds no Workup data.")
    if known.applied_migrations.keys() != known.disk_migrations.keys():
        raise WorkupError("The database is of another version of Workup. Back it up with that version.")
    with _opened(draft, "The backup") as copy, transaction.atomic(copy.alias):
        _replace_rows(connection, copy)


def restore(backup: Path, folder: Path, replace: bool) -> Path | None:
    """All of it or nothing. Gives the file in which the records that were replaced are kept, if there were any."""
    _check(backup)
    open_site(folder)
    from workup.web.audit_log import record

    kept = None
    settings.SCRATCH.mkdir(exist_ok=True)
    with (
        database_faults(f"Cannot restore {backup}, so nothing was changed"),
        explained(folder),
        TemporaryDirectory(dir=settings.SCRATCH) as scratch,
        # An older backup is brought up to date in a copy.
        _opened(Path(shutil.copyfile(backup, Path(scratch, DATABASE))), str(backup)) as source,
        transaction.atomic(),
    ):
        if is_shared():
            _be_patient()
            # Nothing may be saved between keeping the old records and replacing them.
            connection.cursor().execute(f"LOCK {', '.join(_tables())} IN EXCLUSIVE MODE")
        if any(model._base_manager.exists() for model in _models() if model._meta.app_label == "web"):
            if not replace:
                raise WorkupError("The database has data already. Restore into a new one, or give --replace.")
            kept = folder / f"before-restore-{datetime.now(UTC):%Y%m%d-%H%M%S}.backup"
            _write(folder, kept)
        _replace_rows(source, connection)
        record(None, "restored a backup", detail=backup.name)
    return kept


def _check(backup: Path) -> None:
    try:
        with closing(sqlite3.connect(f"{backup.resolve().as_uri()}?mode=ro", uri=True)) as source:
            # Python hears Ctrl+C only while it runs code of its own.
            source.set_progress_handler(lambda: None, 100_000)
            ours = source.execute("SELECT 1 FROM django_migrations WHERE app = 'web'").fetchone()
            if not ours or source.execute("PRAGMA integrity_check").fetchone() != ("ok",):
                raise WorkupError(f"{backup} is damaged. Use another backup.")
            # A live database has its latest saves in a second file, which a copy would lose.
            if source.execute("PRAGMA journal_mode").fetchone() == ("wal",):
                raise WorkupError(
                    f"{backup} is a site's own database. Run `workup backup` on its folder first."
                )
    except sqlite3.Error as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_INTERRUPT:
            raise KeyboardInterrupt from None
        raise WorkupError(
            f"Cannot restore {backup} ({error}). Give a file that `workup backup` wrote."
        ) from None


def _be_patient() -> None:
    """PostgreSQL waits idle while the file is worked on."""
    connection.cursor().execute("SET LOCAL idle_in_transaction_session_timeout = 0")


@contextmanager
def _opened(file: Path, name: str) -> Iterator[BaseDatabaseWrapper]:
    """A SQLite file as a second database, with today's tables."""
    described = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": file}}
    connections.settings[str(file)] = connections.configure_settings(described)["default"]
    with closing(connections[str(file)]) as database:
        migrate(database, name)
        yield database


def _models() -> list[type[Model]]:
    every = apps.get_models(include_auto_created=True)
    return [
        model for model in every if not model._meta.proxy and model._meta.db_table not in (_SESSIONS, _SECRET)
    ]


def _tables() -> list[str]:
    """Those that a restore empties. The key stays, as running servers hold it."""
    return [_SESSIONS, *(model._meta.db_table for model in _models())]


def _replace_rows(source: BaseDatabaseWrapper, target: BaseDatabaseWrapper) -> None:
    """Call it in a transaction of the target's, which checks the references only once all rows are in."""
    _empty(target)
    for model in _models():
        _copy_table(model, source, target)
    with target.cursor() as cursor:
        for statement in target.ops.sequence_reset_sql(no_style(), _models()):
            cursor.execute(statement)


def _copy_table(model: type[Model], source: BaseDatabaseWrapper, target: BaseDatabaseWrapper) -> None:
    """Cells go as the drivers give them, JSON as its text. Only times are kept differently in the two."""
    fields, table = model._meta.local_concrete_fields, model._meta.db_table
    columns = ", ".join(f'"{field.column}"' for field in fields)
    times = [place for place, field in enumerate(fields) if isinstance(field, DateTimeField)]
    # Files can be large, so one at a time is in memory.
    at_once = 1 if any(isinstance(field, BinaryField) for field in fields) else 1000
    done, total = 0, model._base_manager.using(source.alias).count()
    with source.chunked_cursor() as reading, target.cursor() as writing:
        reading.execute(f"SELECT {columns} FROM {table} ORDER BY {model._meta.pk.column}")
        while rows := list(map(list, reading.fetchmany(at_once))):
            tell(f"Copying {model._meta.verbose_name_plural}", done, total)
            for row, place in product(rows, times):
                row[place] = target.ops.adapt_datetimefield_value(row[place])
            writing.executemany(
                f"INSERT INTO {table} ({columns}) VALUES ({', '.join(['%s'] * len(fields))})", rows
            )
            done += len(rows)


def _empty(database: BaseDatabaseWrapper) -> None:
    """The append-only guards are lifted for this transaction alone."""
    with database.cursor() as cursor:
        if database.vendor == "sqlite":
            cursor.execute("SELECT 'DROP TRIGGER ' || name, sql FROM sqlite_master WHERE type = 'trigger'")
            guards = cursor.fetchall()
        else:
            guards = [
                (f"ALTER TABLE {table} DISABLE TRIGGER USER", f"ALTER TABLE {table} ENABLE TRIGGER USER")
                for table in _tables()
            ]
        flush = database.ops.sql_flush(no_style(), _tables(), reset_sequences=True)
        for statement in [*(lift for lift, _ in guards), *flush, *(put_back for _, put_back in guards)]:
            cursor.execute(statement)
