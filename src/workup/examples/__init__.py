"""Small public studies that are ready to fit."""

from pathlib import Path

from workup.errors import WorkupError
from workup.files import replacing

NAMES = ("heart", "diabetes", "progression", "liver")


def write_example(name: str, folder: Path | str) -> Path:
    """Copy a study into `folder` and give the path of its study file. A changed file is never overwritten."""
    if name not in NAMES:
        raise WorkupError(f"There is no example called {name!r}. Choose one of: {', '.join(NAMES)}.")
    folder = Path(folder)
    files = {folder / source.name: source.read_bytes() for source in (Path(__file__).parent / name).iterdir()}
    for path, content in files.items():
        if path.is_file() and path.read_bytes() != content:
            raise WorkupError(
                f"{path} is there already and differs from the example's, so nothing was written. "
                "Choose another folder, or remove the file."
            )
    for path, content in files.items():
        with replacing(path) as draft:
            draft.write_bytes(content)
    return folder / "study.toml"
