"""`tickroom drain`"""

from __future__ import annotations

import asyncio

import click

from tickroom.errors import TickroomError
from tickroom_cli.output import json_option, print_json
from tickroom_cli.service import open_store, redis_option


@click.command()
@click.argument("node")
@redis_option
@click.option("--undo", is_flag=True, help="Put the node back in service.")
@click.option("--patience", type=click.FloatRange(min=0), default=30, help="Seconds to wait while no room moves.")
@json_option
def command(node: str, redis_url: str, undo: bool, patience: float, as_json: bool) -> None:
    """Move every room off a node, with sockets open, and place no more there."""
    asyncio.run(_undo(redis_url, node) if undo else _drain(redis_url, node, patience))
    if as_json:
        print_json({"node": node, "draining": not undo})
    else:
        click.echo(f"Node {node} is in service." if undo else f"Node {node} has no rooms, and takes none.")


async def _drain(redis_url: str, node: str, patience_s: float) -> None:
    from tickroom_actors.draining import draining_nodes, known_nodes, set_draining, until_empty

    async with open_store(redis_url) as store:
        known = await known_nodes(store) | await draining_nodes(store)
        if node not in known:
            names = ", ".join(sorted(known)) or "none, since no warden has reached Ray"
            raise TickroomError("node_not_found", f"There is no node named {node!r}. The nodes are: {names}.")
        await set_draining(store, node, True)
        if left := await until_empty(store, node, patience_s):
            raise TickroomError(
                "drain_incomplete",
                f"Node {node} still has {left} of its rooms. They move as soon as a warden finds space on other nodes.",
            )


async def _undo(redis_url: str, node: str) -> None:
    from tickroom_actors.draining import set_draining

    async with open_store(redis_url) as store:
        await set_draining(store, node, False)
