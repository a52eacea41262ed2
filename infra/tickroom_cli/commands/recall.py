"""`tickroom recall`"""

from __future__ import annotations

import click

from tickroom.wire.paths import api_path
from tickroom_cli.operating import Report, remote_command
from tickroom_cli.remote import Remote


@click.command()
@click.argument("game")
@click.argument("account")
@remote_command
def command(remote: Remote, game: str, account: str) -> Report:
    """Bring an account's character home from the room that holds it."""
    recalled = remote.request("POST", api_path("games", game, "recall"), {"account": account})
    if not recalled.get("room"):
        return recalled, f"No room held a character of {account}."
    return recalled, f"The character of {account} is home from room {recalled['room']}."
