"""`tickroom status`"""

from __future__ import annotations

import click

from tickroom.wire.paths import api_path
from tickroom_cli.operating import Report, remote_command
from tickroom_cli.output import format_table
from tickroom_cli.remote import Remote

_NODES = ("name", "rooms", "players", "spares", "draining")
_GAMES = ("id", "build", "awake", "resting", "players", "closed")


@click.command()
@remote_command
def command(remote: Remote) -> Report:
    """Show the nodes and the games, with their rooms and players."""
    cluster = remote.request("GET", api_path("cluster"))
    summary = (
        f"{'A warden leads' if cluster['warden'] else 'No warden is running'}. Capacity: {cluster['capacity']}."
        f" Rooms waiting for a host: {cluster['waiting']}. Rooms set aside: {cluster['aside']}."
    )
    nodes = format_table(("node", *_NODES[1:]), ([node[key] for key in _NODES] for node in cluster["nodes"]))
    games = format_table(("game", *_GAMES[1:]), ([game[key] for key in _GAMES] for game in cluster["games"]))
    return cluster, "\n\n".join([summary, nodes, games])
