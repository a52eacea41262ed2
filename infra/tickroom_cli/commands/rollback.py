"""`tickroom rollback`"""

from __future__ import annotations

import click

from tickroom.wire.paths import api_path
from tickroom_cli.following import follow, report
from tickroom_cli.operating import confirm, yes_option
from tickroom_cli.output import json_option, print_json
from tickroom_cli.remote import Remote, url_option


@click.command()
@click.argument("game", required=False)
@click.option("--to", "build", metavar="BUILD", help="An earlier build, or the start of its id. By default, the last.")
@click.option("--restore", "room", metavar="ROOM", help="Instead, rewind one room to before its last migration.")
@yes_option
@url_option
@json_option
def command(game: str | None, build: str | None, room: str | None, yes: bool, url: str | None, as_json: bool) -> None:
    """Take a game, its rooms and its characters back to an earlier build.

    Rooms keep their present state and their sockets. With --restore, all that happened since the migration is lost.
    """
    if bool(game) == bool(room) or (room and build):
        raise click.UsageError("Give either GAME, with or without --to, or --restore ROOM.")
    remote = Remote(url)
    if room:
        confirm(f"Rewind room {room}? All that happened in it since its last migration is lost.", yes)
        return _restore(remote, room, as_json)
    deploy = follow(remote, remote.request("POST", api_path("games", game or "", "rollback"), {"build": build}))
    report(deploy, f"Rolled {game} back to build {deploy['build']}.", as_json)


def _restore(remote: Remote, room: str, as_json: bool) -> None:
    kept = remote.request("POST", api_path("rooms", room, "restore"))
    if as_json:
        print_json(kept)
    else:
        click.echo(f"The room is back at tick {kept['tick']}, on {kept['build']}.")
