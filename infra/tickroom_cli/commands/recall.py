"""`tickroom recall`"""

from __future__ import annotations

from urllib.parse import quote

import click

from tickroom_cli.output import json_option, print_json, printable
from tickroom_cli.remote import Remote, url_option


@click.command()
@click.argument("game")
@click.argument("account")
@url_option
@json_option
def command(game: str, account: str, url: str | None, as_json: bool) -> None:
    """Bring an account's character home from the room that holds it."""
    recalled = Remote(url).request("POST", f"/v1/games/{quote(game, safe='')}/recall", {"account": account})
    if as_json:
        print_json(recalled)
    elif recalled.get("room"):
        click.echo(printable(f"The character of {account} is home from room {recalled['room']}."))
    else:
        click.echo(printable(f"No room held a character of {account}."))
