"""Writing files so that none is ever left half-written."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from uuid import uuid4

from workup.errors import WorkupError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a draft file to write, which takes the place of `path` only if all goes well."""
    if path.is_dir():
        raise WorkupError(f"Cannot write {path}: it is a folder. Choose another name.")
    draft = path.with_name(f".{uuid4().hex}{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            with draft.open("r+b") as written:
                os.fsync(written.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise WorkupError(
            f"Cannot write {path}: {error.strerror or error}. Close it if it is open, or write elsewhere."
        ) from error


@contextmanager
def replacing_together(folder: Path, names: list[str]) -> Iterator[dict[str, Path]]:
    """The same for several files in a folder: none is replaced until all are written."""
    with ExitStack() as stack:
        yield {name: stack.enter_context(replacing(folder / name)) for name in names}
