"""`workup example`"""

from pathlib import Path
from typing import Annotated

import typer

from workup.cli.terminal import say
from workup.examples import NAMES, write_example


def example(
    name: Annotated[str, typer.Argument(help=", ".join(NAMES), show_default=False)],
    folder: Annotated[Path | None, typer.Argument(help="By default, named as the example.")] = None,
) -> None:
    """Write a ready study: public data, a study file and rules."""
    from workup.core.questions import shell_quoted

    study = write_example(name, folder or Path(name))
    source, out = (shell_quoted(path.as_posix()) for path in (study, study.parent / "results"))
    say(f"Wrote {study}. To fit it:\n  workup fit {source} --out {out}")
