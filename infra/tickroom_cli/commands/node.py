"""`tickroom node`"""

from __future__ import annotations

import ipaddress
import logging
import re
import socket
from pathlib import Path
from typing import TYPE_CHECKING

import click

from tickroom.errors import TickroomError
from tickroom_cli.own_keys import required_secret
from tickroom_cli.service import (
    SECRET_VARIABLE,
    listen,
    open_store,
    ray_option,
    redis_option,
    run_service,
)
from tickroom_cli.stack.data_folder import DEFAULT_DATA, DataFolder

if TYPE_CHECKING:
    from tickroom_actors.cluster.ray_node import NodeSettings

_log = logging.getLogger(__name__)

_NAME = re.compile(r"[A-Za-z0-9]([A-Za-z0-9_.-]{0,61}[A-Za-z0-9])?")  # what Ray accepts in a label
_DRAIN_PATIENCE_S = 10


@click.command()
@redis_option
@click.option("--head", is_flag=True, help="Be the head of a new Ray cluster.")
@click.option("--port", type=click.IntRange(1, 65535), default=6380, help="The head's port.")
@ray_option(required=False)
@click.option("--host", default="127.0.0.1", help="The IP address at which others reach this node, or auto.")
@click.option("--name", help="A name that no other node has. By default, the machine's.")
@click.option("--rooms", type=click.IntRange(min=0), help="How many actors fit. By default, by memory and cores.")
@click.option(
    "--data", type=click.Path(path_type=Path), default=DEFAULT_DATA / "node", help="The folder for Ray's logs."
)
@click.option("--restart/--no-restart", default=True, help="Start Ray again when it ends, or else exit with 1.")
def command(
    redis_url: str,
    head: bool,
    port: int,
    ray_address: str | None,
    host: str,
    name: str | None,
    rooms: int | None,
    data: Path,
    restart: bool,
) -> None:
    """Run a Ray node that hosts rooms.

    On SIGTERM or Ctrl-C its rooms move to other nodes, and any that cannot are saved.
    """
    from tickroom_actors.cluster.ray_node import NodeSettings
    from tickroom_cli.stack.ray_node import default_capacity

    if head == (ray_address is not None):
        raise click.UsageError("Pass either --head, or --ray with the head's address.")
    name = name or socket.gethostname()[:63].strip(".-")
    if not _NAME.fullmatch(name):
        raise click.UsageError("--name takes up to 63 letters, digits, dots, dashes and underscores.")
    secret = required_secret(SECRET_VARIABLE)
    capacity = default_capacity() if rooms is None else rooms
    host = _only_address() if host == "auto" else host
    _check_address(host, port if head else 0)
    with DataFolder.hold(data) as folder:
        settings = NodeSettings(name, str(folder.path), secret, capacity, host, port, ray_address)
        run_service(lambda: _run(redis_url, settings, restart))


def _only_address() -> str:
    """For containers, whose address is not known ahead. With a choice, a guess might put rooms on a public network."""
    import psutil

    addresses = [each for interface in psutil.net_if_addrs().values() for each in interface]
    found = [
        each.address for each in addresses if each.family == socket.AF_INET and not each.address.startswith("127.")
    ]
    if len(found) != 1:
        raise click.UsageError(
            f"--host auto needs exactly one IPv4 address, and there are: {', '.join(found) or 'none'}."
        )
    return found[0]


def _check_address(host: str, port: int) -> None:
    """Ray would take half a minute to fail on these, and not say why."""
    try:
        is_reachable = not ipaddress.ip_address(host).is_unspecified
    except ValueError:
        is_reachable = False
    if not is_reachable:
        raise click.UsageError("--host must be the IP address at which other machines reach this one.")
    listen(host, port).close()


async def _run(redis_url: str, settings: NodeSettings, restart: bool) -> None:
    from tickroom_cli.stack.enlisting import enlist
    from tickroom_cli.stack.ray_node import RayNode

    await enlist(redis_url, settings.name, Path(settings.folder, "node.log"))
    async with RayNode(settings) as node:
        node.is_restarted = restart
        _log.info(
            "Node %s has places for %d actors, in the cluster at %s.",
            settings.name,
            settings.rooms,
            await node.address(),
        )
        try:
            await node.ended()
        finally:
            await _empty(redis_url, settings.name)


async def _empty(redis_url: str, name: str) -> None:
    from tickroom_actors.warden.draining import has_peers, stop_actors, until_empty

    _log.info("Draining node %s.", name)
    try:
        async with open_store(redis_url) as store:
            await store.nodes.set_draining(name, True)
            if await has_peers(store):
                await until_empty(store, name, _DRAIN_PATIENCE_S)
            _log.info("Saved the %d rooms that had not moved.", await stop_actors(store, name))
    except TickroomError as error:
        _log.warning("The node was not drained, so its rooms will resume from their journals: %s", error)
