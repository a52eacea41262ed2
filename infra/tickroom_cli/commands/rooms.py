"""`tickroom rooms`"""

from __future__ import annotations

from typing import Any
from urllib.parse import urlencode

import click

from tickroom_cli.output import json_option, print_json, print_table, progress
from tickroom_cli.remote import Remote, url_option

_COLUMNS = ("id", "game", "name", "state", "players", "tick", "generation", "build", "node", "pid")


@click.command()
@url_option
@click.option("--limit", type=click.IntRange(min=1), default=1000, help="List at most this many.")
@json_option
def command(url: str | None, limit: int, as_json: bool) -> None:
    """List the rooms, those that are awake first."""
    remote = Remote(url)
    rooms: list[dict[str, Any]] = []
    query = ""
    while True:
        page = remote.request("GET", f"/v1/rooms{query}")
        rooms += page["rooms"]
        if not page.get("next") or len(rooms) > limit:
            break
        query = "?" + urlencode({"cursor": page["next"]})
    if as_json:
        print_json({"rooms": rooms[:limit]})
    elif rooms:
        print_table(_COLUMNS, ([room.get(column) for column in _COLUMNS] for room in rooms[:limit]))
    else:
        click.echo("There are no rooms.")
    if len(rooms) > limit:
        progress(f"There are more than {limit} rooms: raise --limit to see them.")
