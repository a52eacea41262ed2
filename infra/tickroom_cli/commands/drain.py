"""`tickroom drain`"""

from __future__ import annotations

import asyncio
import math
import time

import click

from tickroom.errors import TickroomError
from tickroom.wire.paths import api_path
from tickroom_cli.output import json_option, print_json
from tickroom_cli.remote import Remote, url_option
from tickroom_cli.service import open_store

_POLL_S = 0.25


@click.command()
@click.argument("node")
@url_option
@click.option(
    "--redis",
    "redis_url",
    envvar="TICKROOM_REDIS_URL",
    show_envvar=True,
    metavar="URL",
    help="Used when no gateway is named. It needs no token, and leaves no audit entry.",
)
@click.option("--undo", is_flag=True, help="Put the node back in service.")
@click.option("--patience", type=click.FloatRange(min=0), default=30, help="Seconds to wait while no room moves.")
@json_option
def command(node: str, url: str | None, redis_url: str | None, undo: bool, patience: float, as_json: bool) -> None:
    """Move every room off a node, with sockets open, and place no more there."""
    if redis_url and not url:
        left = asyncio.run(_in_redis(redis_url, node, undo, patience))
    else:
        left = _through_gateway(Remote(url), node, undo, patience)
    if left:
        raise TickroomError(
            "drain_incomplete",
            f"Node {node} still has {left} of its rooms. They move as soon as a warden finds space on other nodes.",
        )
    if as_json:
        print_json({"node": node, "draining": not undo})
    else:
        click.echo(f"Node {node} is in service." if undo else f"Node {node} has no rooms, and takes none.")


def _through_gateway(remote: Remote, node: str, undo: bool, patience_s: float) -> int:
    left: int = remote.request("DELETE" if undo else "PUT", api_path("nodes", node, "drain"))["rooms"]
    fewest, deadline = math.inf, math.inf
    while left and not undo and time.monotonic() <= deadline:
        if left < fewest:
            fewest, deadline = left, time.monotonic() + patience_s
        time.sleep(_POLL_S)
        nodes = remote.request("GET", api_path("cluster"))["nodes"]
        left = sum(each["rooms"] for each in nodes if each["name"] == node)
    return 0 if undo else left


async def _in_redis(redis_url: str, node: str, undo: bool, patience_s: float) -> int:
    from tickroom_actors.warden.draining import until_empty

    async with open_store(redis_url) as store:
        await store.nodes.check(node)
        await store.nodes.set_draining(node, not undo)
        return 0 if undo else await until_empty(store, node, patience_s)
