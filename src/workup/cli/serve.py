"""`workup serve`, `workup worker`, `workup backup` and `workup restore`"""

from pathlib import Path
from typing import Annotated

import typer

from workup.cli.terminal import progress_display, say

Data = Annotated[
    Path,
    typer.Option(
        help="The folder of the application's data; with WORKUP_DATABASE_URL, of its working copies.",
        metavar="DIR",
    ),
]
DATA = Path("workup-data")


def serve(
    models: Annotated[
        list[Path] | None, typer.Argument(help="Model files to register.", show_default=False)
    ] = None,
    data: Data = DATA,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(help="0 takes any free port.", min=0, max=65535)] = 8000,
    public_url: Annotated[
        str, typer.Option(help="The HTTPS address at which a proxy offers it to others.", metavar="URL")
    ] = "",
    proxy: Annotated[str, typer.Option(help="The address that the proxy connects from.")] = "127.0.0.1",
    examples: Annotated[
        bool, typer.Option("--examples", help="Add the example studies and fit them.")
    ] = False,
    worker: Annotated[bool, typer.Option(help="Run fits here, and not only in `workup worker`.")] = True,
    reset_password: Annotated[
        str | None,
        typer.Option(
            help="Print a link with which this person sets a password. The site may be running.",
            metavar="NAME",
        ),
    ] = None,
) -> None:
    """Start the application: diagnose patients, edit rules, fit and approve models."""
    from workup.web import server

    server.serve(
        data,
        models or [],
        host=host,
        port=port,
        public_url=public_url,
        proxy=proxy,
        examples=examples,
        worker=worker,
        reset=reset_password,
        say=say,
    )


def worker(data: Data = DATA) -> None:
    """Run the fits that the application's servers are asked for, one at a time."""
    from workup.web import server

    server.work(data, say)


def backup(
    file: Annotated[Path, typer.Argument(help="The file to write.", show_default=False)], data: Data = DATA
) -> None:
    """Copy the application's data into one file. The server may be running."""
    from workup.web.backup import back_up

    with progress_display("Backing up"):
        back_up(data, file)
    say(f"Wrote {file}. It holds patients' data and is not encrypted.")


def restore(
    file: Annotated[Path, typer.Argument(help="A file that backup wrote.", show_default=False)],
    data: Data = DATA,
    replace: Annotated[
        bool, typer.Option("--replace", help="Replace the present data, after keeping a copy of them.")
    ] = False,
) -> None:
    """Bring the application's data back from a backup."""
    from workup.web import backup

    with progress_display("Checking the backup"):
        kept = backup.restore(file, data, replace)
    say(f"Restored {file}." + (f" What was there is kept in {kept}." if kept else ""))
