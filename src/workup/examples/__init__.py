"""Small public studies that are ready to fit."""

from pathlib import Path

from workup.errors import WorkupError
from workup.overwriting import write_once

NAMES = ("heart", "diabetes", "progression", "liver")


def write_example(name: str, folder: Path | str) -> Path:
    """Copy a study into `folder` and give the path of its study file. A changed file is never overwritten."""
    if name not in NAMES:
        raise WorkupError(f"There is no example called {name!r}. Choose one of: {', '.join(NAMES)}.")
    folder = Path(folder)
    write_once(
        {folder / source.name: source.read_bytes() for source in (Path(__file__).parent / name).iterdir()}
    )
    return folder / "study.toml"
