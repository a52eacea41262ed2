"""`tickroom services`"""

from __future__ import annotations

import os
import secrets
from urllib.parse import quote

import click

from tickroom_cli.output import json_option, print_json, print_table, printable
from tickroom_cli.remote import Remote, url_option

SECRET_VARIABLE = "TICKROOM_SERVICE_SECRET"


@click.group()
def command() -> None:
    """Say where a game's calls and results go."""


@command.command("list")
@click.argument("game")
@url_option
@json_option
def list_services(game: str, url: str | None, as_json: bool) -> None:
    """Show a game's services, and how many calls wait for each."""
    listed = Remote(url).request("GET", _path(game))
    if as_json:
        return print_json(listed)
    columns = ("name", "url", "results", "waiting")
    print_table(columns, [[each[column] for column in columns] for each in listed["services"]])


@command.command("set")
@click.argument("game")
@click.argument("name")
@click.argument("address")
@click.option("--results", is_flag=True, help="Push the game's results to it too.")
@url_option
@json_option
def set_service(game: str, name: str, address: str, results: bool, url: str | None, as_json: bool) -> None:
    """Send the rules' calls to NAME to the URL ADDRESS.

    They are signed with TICKROOM_SERVICE_SECRET. Without it, a new secret is made, and shown this once.
    """
    given = os.environ.get(SECRET_VARIABLE)
    secret = given or secrets.token_urlsafe(32)
    service = Remote(url).request("PUT", _path(game, name), {"url": address, "secret": secret, "results": results})
    if as_json:
        return print_json(service | ({} if given else {"secret": secret}))
    click.echo(printable(f"Calls to {name} now go to {address}." + ("" if given else f" Their secret is {secret}")))


@command.command("remove")
@click.argument("game")
@click.argument("name")
@url_option
@json_option
def remove_service(game: str, name: str, url: str | None, as_json: bool) -> None:
    """Forget a service. Calls to it then end with `unknown_service`."""
    removed = Remote(url).request("DELETE", _path(game, name))
    if as_json:
        return print_json(removed)
    click.echo(printable(f"The game {game} has no service {name} any more."))


def _path(game: str, *name: str) -> str:
    return "/".join(quote(part, safe="") for part in ("", "v1", "games", game, "services", *name))
