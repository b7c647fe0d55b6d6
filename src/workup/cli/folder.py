"""Trying the folder of `--out` before the work is done."""

from pathlib import Path
from typing import Any

from workup.cli.terminal import say

_NOT_OF_THE_STUDY = ("jobs", "cluster", "margin", "new")


def try_folder(
    out: Path, task: str, source: Path, flags: dict[str, Any], png: bool, model: Path | None = None
) -> Path | None:
    """Raise if saving would be refused. Gives the folder to which earlier results will be copied, if any will."""
    from workup.results_folder import Origin, ResultsFolder
    from workup.study.file import load_study

    study, _ = load_study(
        source, **{name: one for name, one in flags.items() if name not in _NOT_OF_THE_STUDY}
    )
    return ResultsFolder(out, Origin(task, study, model), png).keeping_place


def tell_what_was_kept(kept: Path | None) -> None:
    if kept:
        say(f"The earlier results had no record to show them unedited, so a copy is in {kept}.", aside=True)
