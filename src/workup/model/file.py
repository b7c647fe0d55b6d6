"""The model file: a zip of `manifest.json` and NumPy arrays. Opening one runs no code from it."""

import io
import json
import zipfile
import zlib
from pathlib import Path
from typing import Any, Protocol, TypeVar

import numpy as np
from pydantic import TypeAdapter, ValidationError

from workup.errors import WorkupError
from workup.files import replacing
from workup.model.migrations import from_format_1
from workup.overwriting import is_vacant, refusal
from workup.version import __version__

FORMAT = "workup-model"
FORMAT_VERSION = 2
MOST_BYTES = 1_000_000_000
"""Of a model file, once unpacked."""


class Storable(Protocol):
    def check_whole(self) -> None: ...


Model = TypeVar("Model", bound=Storable)


def write_model_file(model: Storable, path: Path) -> None:
    if not is_vacant(path) and not _is_unedited_model(path):
        raise refusal(path, "is there already, and is not a model file as Workup wrote it")
    arrays: dict[str, Any] = {}
    contents = TypeAdapter(type(model)).dump_python(model, mode="json", context=arrays)
    manifest = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "written_by": __version__,
        "model": contents,
    }
    members = {"manifest.json": json.dumps(manifest, ensure_ascii=False, indent=1).encode()}
    for name, array in arrays.items():
        buffer = io.BytesIO()
        np.save(buffer, array, allow_pickle=False)
        members[name] = buffer.getvalue()
    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        for name, data in members.items():
            # A ZipInfo has a fixed date, so the same model is the same bytes.
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)


def _is_unedited_model(path: Path) -> bool:
    """A model file shows this itself, and needs no record: a tool that changes a member gives it today's date."""
    if path.is_symlink() or not path.is_file():
        return False
    try:
        with zipfile.ZipFile(path) as archive:
            undated = all(member.date_time == zipfile.ZipInfo().date_time for member in archive.infolist())
            return undated and json.loads(archive.read("manifest.json"))["format"] == FORMAT
    except (OSError, zipfile.BadZipFile, zlib.error, RuntimeError, KeyError, ValueError, TypeError):
        return False


def read_model_file(model_type: type[Model], path: Path) -> Model:
    def damaged(reason: object) -> WorkupError:
        return WorkupError(f"The model file {path} is damaged: {reason}. Use another copy, or fit it again.")

    foreign = WorkupError(
        f"{path} is not a Workup model file. Give the model.workup that `workup fit` wrote."
    )
    try:
        with path.open("rb") as file:
            if file.read(2) != b"PK":
                raise foreign
            with zipfile.ZipFile(file) as archive:
                if "manifest.json" not in archive.namelist():
                    raise foreign
                if sum(member.file_size for member in archive.infolist()) > MOST_BYTES:
                    raise WorkupError(f"{path} unpacks to more than 1 GB, the limit for a model file.")
                manifest = json.loads(archive.read("manifest.json"))
                if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
                    raise foreign
                _check_version(manifest, path)
                arrays = {
                    name: np.load(io.BytesIO(archive.read(name)), allow_pickle=False)
                    for name in archive.namelist()
                    if name.endswith(".npy")
                }
        contents = manifest["model"]
        if manifest["format_version"] == 1:
            contents = from_format_1(contents, arrays)
        model = TypeAdapter(model_type).validate_python(contents, context=arrays)
        with np.errstate(all="ignore"):
            model.check_whole()
    except OSError as error:
        raise WorkupError(f"Cannot open the model file {path}: {error.strerror or error}.") from error
    except ValidationError as error:
        fault = error.errors()[0]
        raise damaged(f"{'.'.join(map(str, fault['loc']))}: {fault['msg'].lower()}") from None
    except KeyError as error:
        raise damaged(f"it lacks {error}") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, MemoryError) as error:
        raise damaged("it is cut short or has been altered") from error
    except (ValueError, TypeError, IndexError, AssertionError) as error:
        raise damaged("its parts do not fit together") from error
    return model


def _check_version(manifest: dict[str, Any], path: Path) -> None:
    if manifest["format_version"] > FORMAT_VERSION:
        raise WorkupError(
            f"{path} is in model format {manifest['format_version']}, which is newer than this Workup "
            f"({__version__}) can read. Upgrade Workup to open it."
        )
