"""Writing files so that none is ever left half-written."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from uuid import uuid4

from workup.errors import WorkupError

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a draft file to write, which takes the place of `path` only if all goes well."""
    with explained(path), _draft_of(path) as draft:
        yield draft
        _finish(draft, path)
        draft.replace(path)


@contextmanager
def replacing_together(folder: Path, names: list[str]) -> Iterator[dict[str, Path]]:
    """The same for several files in a folder: all are replaced or none, so a report is never another model's."""
    with explained(folder), ExitStack() as tidy:
        drafts = {name: tidy.enter_context(_draft_of(folder / name)) for name in names}
        yield drafts
        for name, draft in drafts.items():
            _finish(draft, folder / name)
        earlier = {name: _hidden(folder / name) for name in names if (folder / name).exists()}
        try:
            for name, draft in drafts.items():
                # Windows refuses this for a file that is open, such as the last run's tables in Excel.
                with explained(folder / name):
                    if name in earlier:
                        (folder / name).replace(earlier[name])
                    draft.replace(folder / name)
        except BaseException:
            for name in names:
                if name not in earlier:
                    (folder / name).unlink(missing_ok=True)
                elif earlier[name].exists():
                    earlier[name].replace(folder / name)
            raise
        for path in earlier.values():
            tidy.callback(path.unlink)


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turn the system's error in writing `path` into a message."""
    try:
        yield
    except OSError as error:
        remedy = "Make room" if error.errno in _NO_ROOM else "Close it if it is open"
        raise WorkupError(
            f"Cannot write {path}: {error.strerror or error}. {remedy}, or write elsewhere."
        ) from error


@contextmanager
def _draft_of(path: Path) -> Iterator[Path]:
    if path.is_dir():
        raise WorkupError(f"Cannot write {path}: it is a folder. Choose another name.")
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = _hidden(path)
    try:
        yield draft
    finally:
        draft.unlink(missing_ok=True)


def _hidden(path: Path) -> Path:
    return path.with_name(f".{uuid4().hex}{path.suffix}")


def _finish(draft: Path, path: Path) -> None:
    with draft.open("r+b") as written:
        os.fsync(written.fileno())
    if path.exists():
        # Whoever was kept from reading the old file is kept from the new.
        shutil.copymode(path, draft)
