"""Never replacing a file that Workup did not write, or one that was edited since.

A file that is made again at every run is known by its SHA-256, in one hidden record in its folder. A file that is
written for the user to edit needs no record, since it is never replaced by anything but itself.
"""

import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from workup.errors import WorkupError
from workup.files import explained, replacing

RECORD = ".workup-written"


class Record:
    """The files that were written to a folder for one purpose, so that predictions never replace a report.

    It is a line of JSON for each version of each file. Lines are only ever added, so commands that run at the same
    time lose none, and a run that is cut short leaves the old files known as well as the new.
    """

    def __init__(self, folder: Path, purpose: str) -> None:
        self.folder = folder
        self.purpose = purpose
        self.digests: dict[str, set[str]] = {}
        for line in self._text().splitlines():
            # A full disk may have cut a line short.
            with suppress(ValueError, TypeError):
                written_for, name, digest = json.loads(line)
                if written_for == purpose:
                    self.digests.setdefault(name, set()).add(digest)

    def _text(self) -> bytes:
        path = self.folder / RECORD
        with explained(path):
            return path.read_bytes() if path.is_file() else b""

    def is_unedited(self, name: str) -> bool:
        """Whether a file is there just as it was written."""
        path = self.folder / name
        return name in self.digests and _is_plain_file(path) and _digest(path) in self.digests[name]

    def spare(self, name: str) -> None:
        """Raise unless a file of this name can be written with nothing lost."""
        path = self.folder / name
        if is_vacant(path) or self.is_unedited(name):
            return
        if name in self.digests:
            raise refusal(path, "has been changed since Workup wrote it")
        raise refusal(path, "is there already, and is not known to be from an earlier run of this kind")

    def add(self, drafts: Mapping[str, Path]) -> None:
        """Note the drafts that are about to take these names."""
        lines = [
            json.dumps([self.purpose, name, digest]) + "\n"
            for name, draft in drafts.items()
            if (digest := _digest(draft)) not in self.digests.get(name, ())
        ]
        if not lines:
            return
        if self._text()[-1:] not in (b"", b"\n"):
            lines.insert(0, "\n")
        with explained(self.folder / RECORD), (self.folder / RECORD).open("ab") as record:
            record.write("".join(lines).encode())


def spare(path: Path, purpose: str) -> None:
    """Raise now, before any long work, if `rewriting` would."""
    Record(path.parent, purpose).spare(path.name)


@contextmanager
def rewriting(path: Path, purpose: str) -> Iterator[Path]:
    """Give a draft, which replaces nothing but an unedited file that was written for the same purpose."""
    spare(path, purpose)
    with replacing(path) as draft:
        yield draft
        record = Record(path.parent, purpose)
        record.spare(path.name)
        record.add({path.name: draft})


def write_once(contents: Mapping[Path, bytes]) -> None:
    """Write files that are the user's from then on: all of them, or none if one is there with other contents."""
    wanted = {}
    for path, content in contents.items():
        with explained(path):
            if path.is_file() and path.read_bytes() == content:
                continue
        if not is_vacant(path):
            raise refusal(path, "is there already and differs from what would be written")
        wanted[path] = content
    for path, content in wanted.items():
        with replacing(path) as draft:
            draft.write_bytes(content)


def is_vacant(path: Path) -> bool:
    """Whether there is nothing to lose: no file, or an empty one. Raises if no file could be written there."""
    with explained(path):
        if path.is_dir():
            raise WorkupError(f"Cannot write {path}: it is a folder. Choose another name.")
        above = next(folder for folder in path.absolute().parents if folder.exists())
        if not above.is_dir():
            raise WorkupError(f"Cannot write {path}: {above} is a file, not a folder. Choose another name.")
        if not os.access(above, os.W_OK):
            raise WorkupError(f"Cannot write {path}: you may not write in {above}. Write elsewhere.")
        return not os.path.lexists(path) or (_is_plain_file(path) and not path.stat().st_size)


def refusal(path: Path, why: str) -> WorkupError:
    return WorkupError(
        f"{path} {why}, so it was not overwritten and nothing was written. Move or delete it, or write elsewhere."
    )


def _is_plain_file(path: Path) -> bool:
    """Workup makes no links, so a link is the user's wherever it leads."""
    return path.is_file() and not path.is_symlink()


def _digest(path: Path) -> str:
    with explained(path), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
