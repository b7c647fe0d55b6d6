"""`workup token`"""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from workup.cli.serve import DATA, Data
from workup.cli.terminal import say

token_app = typer.Typer(no_args_is_help=True, help="Make, list and revoke tokens for the JSON API.")


class RoleName(StrEnum):
    CLINICIAN = "clinician"
    EXPERT = "expert"
    ADMINISTRATOR = "administrator"


def _open(data: Path) -> None:
    from workup.web.site import check_has_data, open_site

    check_has_data(data)
    open_site(data)


@token_app.command()
def create(
    person: Annotated[str, typer.Argument(help="The user name of the person for whom it acts.")],
    name: Annotated[str, typer.Option(help="The program that will hold it.", show_default=False)],
    role: Annotated[RoleName, typer.Option(help="No higher than the person's own.")] = RoleName.CLINICIAN,
    days: Annotated[int, typer.Option(help="It expires after this many.", min=1, max=3650)] = 90,
    never_expires: Annotated[
        bool, typer.Option("--never-expires", help="It works until it is revoked, whatever --days is.")
    ] = False,
    data: Data = DATA,
) -> None:
    """Print a new token. It is never shown again."""
    _open(data)
    from workup.web import people, tokens
    from workup.web.models import Role

    life = None if never_expires else days
    typer.echo(tokens.issue(people.active_person(person), name, Role[role.name], None, life))
    if life:
        # Apart from the token, which a script reads from standard output.
        say(f"It expires in {life} {'day' if life == 1 else 'days'}.", aside=True)


@token_app.command("list")
def listing(data: Data = DATA) -> None:
    """List the tokens: number, person, role, program and whether each works."""
    _open(data)
    from workup.web.models import Token
    from workup.web.tokens import state_of

    for token in Token.objects.select_related("person"):
        words, moment, _ = state_of(token)
        state = f"{words} {moment:%Y-%m-%d %H:%M} UTC" if moment else words
        say(f"{token.pk}  {token.person.username}  {token.get_role_display().lower()}  {token.name}  {state}")


@token_app.command()
def revoke(
    number: Annotated[int, typer.Argument(help="As `workup token list` shows it.")], data: Data = DATA
) -> None:
    """Stop a token from working, at once."""
    _open(data)
    from workup.web import tokens
    from workup.web.models import Token

    tokens.revoke(Token.objects.all(), number, None)
    say(f"Revoked token {number}.")
