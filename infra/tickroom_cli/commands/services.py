"""`tickroom services`"""

from __future__ import annotations

import os
import secrets

import click

from tickroom.wire.paths import api_path
from tickroom_cli.operating import Report, remote_command
from tickroom_cli.output import format_table
from tickroom_cli.remote import Remote

SECRET_VARIABLE = "TICKROOM_SERVICE_SECRET"


@click.group()
def command() -> None:
    """Say where a game's calls and results go."""


@command.command("list")
@click.argument("game")
@remote_command
def list_services(remote: Remote, game: str) -> Report:
    """Show a game's services, and how many calls wait for each."""
    listed = remote.request("GET", api_path("games", game, "services"))
    columns = ("name", "url", "results", "waiting")
    return listed, format_table(columns, [[each[column] for column in columns] for each in listed["services"]])


@command.command("set")
@click.argument("game")
@click.argument("name")
@click.argument("address")
@click.option("--results", is_flag=True, help="Push the game's results to it too.")
@remote_command
def set_service(remote: Remote, game: str, name: str, address: str, results: bool) -> Report:
    """Send the rules' calls to NAME to the URL ADDRESS.

    They are signed with TICKROOM_SERVICE_SECRET. Without it, a new secret is made, and shown this once.
    """
    given = os.environ.get(SECRET_VARIABLE)
    secret = given or secrets.token_urlsafe(32)
    settings = {"url": address, "secret": secret, "results": results}
    service = remote.request("PUT", api_path("games", game, "services", name), settings)
    done = f"Calls to {name} now go to {address}."
    if given:
        return service, done
    return service | {"secret": secret}, f"{done} Their secret is {secret}"


@command.command("remove")
@click.argument("game")
@click.argument("name")
@remote_command
def remove_service(remote: Remote, game: str, name: str) -> Report:
    """Forget a service. Calls to it then end with `unknown_service`."""
    removed = remote.request("DELETE", api_path("games", game, "services", name))
    return removed, f"The game {game} has no service {name} any more."
