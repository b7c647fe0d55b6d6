"""The `workup` command. Commands import the numerical libraries only when they run."""

import io
import sys
from typing import Annotated

import typer

from workup import __version__
from workup.cli.check import check
from workup.cli.example import example
from workup.cli.predict import predict
from workup.cli.rules import rules_app
from workup.cli.serve import backup, restore, serve, worker
from workup.cli.studies import fit, panel, update, validate
from workup.cli.terminal import abandon, say
from workup.cli.token import token_app
from workup.errors import WorkupError

INPUT_FAULT, INTERRUPTED = 2, 130

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for command in (example, check, fit, predict, validate, update, panel, serve, worker, backup, restore):
    app.command()(command)
app.add_typer(rules_app, name="rules")
app.add_typer(token_app, name="token")


def _show_version(asked: bool) -> None:
    if asked:
        say(f"workup {__version__}")
        raise typer.Exit


@app.callback()
def workup(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version)
    ] = False,
) -> None:
    """From a table of patients to a validated diagnostic model, a report and predictions."""


def main(arguments: list[str] | None = None) -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A console that cannot show a column's name should still show the summary.
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="replace")
    try:
        # On Windows, the ? of `--missing ?` would otherwise turn into the name of a file.
        app(arguments, prog_name="workup", windows_expand_args=False)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except UnicodeEncodeError:
        say("Error: this computer's locale cannot spell a name that was given. Set PYTHONUTF8=1.", aside=True)
        sys.exit(INPUT_FAULT)
    except OSError as error:
        # From a write that is not Workup's own, such as the help or a library's temporary file.
        if sys.stdout:
            abandon(sys.stdout)
        place = f" ({error.filename})" if error.filename else ""
        say(f"Error: a file or the output could not be used: {error.strerror or error}{place}.", aside=True)
        sys.exit(INPUT_FAULT)
    except WorkupError as error:
        say(f"Error: {error}", aside=True)
        sys.exit(INPUT_FAULT)
