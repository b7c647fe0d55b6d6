"""Copying the database, which holds every record, upload and model."""

import os
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from workup.errors import WorkupError
from workup.files import replacing
from workup.web.site import DATABASE, open_site, private_folder


def back_up(folder: Path, out: Path) -> None:
    """The copy is of one instant, even while a server writes."""
    if not (folder / DATABASE).is_file():
        raise WorkupError(f"{folder} holds no Workup data. Give the --data folder of `workup serve`.")
    if out.exists():
        raise WorkupError(f"{out} is there already. Choose another name.")
    os.umask(0o077)
    try:
        with (
            replacing(out) as draft,
            closing(sqlite3.connect(folder / DATABASE, timeout=60)) as source,
            closing(sqlite3.connect(draft)) as copy,
        ):
            source.backup(copy)
            # Whoever finds a backup must not find a way to sign in with it.
            copy.executescript(
                "PRAGMA journal_mode=DELETE; PRAGMA secure_delete=ON; DELETE FROM django_session"
            )
    except sqlite3.Error as error:
        raise WorkupError(f"Cannot back up {folder}: {error}.") from None


def restore(backup: Path, folder: Path, replace: bool) -> Path | None:
    """Gives the file in which the records that were replaced are kept, if there were any."""
    os.umask(0o077)
    kept = None
    try:
        with closing(sqlite3.connect(f"{backup.resolve().as_uri()}?mode=ro", uri=True)) as source:
            _check(source, backup)
            if (private_folder(folder) / DATABASE).exists():
                if not replace:
                    raise WorkupError(
                        f"{folder} has data already. Give an empty --data folder, or --replace."
                    )
                kept = folder / f"before-restore-{datetime.now(UTC):%Y%m%d-%H%M%S}.backup"
                back_up(folder, kept)
            with closing(sqlite3.connect(folder / DATABASE, timeout=60)) as target:
                source.backup(target)
    except sqlite3.Error as error:
        raise WorkupError(
            f"Cannot restore {backup} ({error}). Give a file that `workup backup` wrote."
        ) from None
    open_site(folder)
    from workup.web.audit import record

    record(None, "restored a backup", detail=backup.name)
    return kept


def _check(source: sqlite3.Connection, backup: Path) -> None:
    applied = {name for (name,) in source.execute("SELECT name FROM django_migrations WHERE app = 'web'")}
    if not applied or source.execute("PRAGMA integrity_check").fetchone() != ("ok",):
        raise WorkupError(f"{backup} is damaged. Use another backup.")
    if applied - {path.stem for path in Path(__file__).with_name("migrations").iterdir()}:
        raise WorkupError(f"{backup} is from a newer Workup. Upgrade before restoring it.")
