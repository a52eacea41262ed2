"""What a drill does to its stack, and how each is undone."""

from __future__ import annotations

import asyncio
import contextlib
import signal
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from random import Random
from typing import TYPE_CHECKING, NamedTuple

from tickroom_cli.drilling.parts import Part, send

if TYPE_CHECKING:
    from tickroom_actors.store.records import RoomRecord
    from tickroom_cli.drilling.stack import Stack


DROP_S = 1.0
FREE_PLACES = 3  # one is kept for recalls, and a bot may open a room while the others move
TURNED_AWAY = 4


class Scene(NamedTuple):
    stack: Stack
    rooms: Sequence[RoomRecord]  # those that have an owner and bots; never none
    rng: Random
    patience_s: float
    # Newcomers, each after a room of its own of that kind. It is entered once one finds the cluster full.
    crowd: Callable[[str, int], contextlib.AbstractAsyncContextManager[None]]


class Blow(NamedTuple):
    target: str
    mend: Callable[[], Awaitable[None]]


class Fault(NamedTuple):
    strike: Callable[[Scene], Awaitable[Blow]]
    held_s: float | None = None  # None mends it only once the bots have recovered without the part
    closes_sockets: bool = False
    outlasts_grace: bool = False  # is held for longer by the game's grace period, none of which it may spend


async def _nothing() -> None:
    pass


async def _spare(_: Scene) -> Blow:
    return Blow("", _nothing)


async def _actors(scene: Scene, *, freeze: bool) -> Blow:
    """One room of each kind, so that every kind has to be restored."""
    by_kind = {room.kind: room for room in scene.rng.sample(scene.rooms, len(scene.rooms))}
    found = {room.id: actor for room in by_kind.values() if room.owner and (actor := scene.stack.actor(room.owner.pid))}
    send(found.values(), signal.SIGSTOP if freeze else signal.SIGKILL)

    async def thaw() -> None:
        send(found.values(), signal.SIGCONT)

    return Blow(", ".join(sorted(kind for kind, room in by_kind.items() if room.id in found)), thaw)


async def _gateway(scene: Scene, *, freeze: bool) -> Blow:
    """The one with more players."""
    sockets = {url: await scene.stack.sockets(url) for url in scene.stack.gateways}
    return _hit(scene.stack.gateways[max(sockets, key=sockets.__getitem__)], freeze)


async def _node(scene: Scene, *, freeze: bool) -> Blow:
    owner = scene.rng.choice(scene.rooms).owner
    return _hit(next(node for node in scene.stack.nodes if owner and node.name == owner.node), freeze)


async def _warden(scene: Scene) -> Blow:
    """The leader, and actors with it, which must be replaced while nobody leads."""
    blow = _hit(scene.stack.leader() or scene.stack.wardens[0], freeze=False)
    actors = await _actors(scene, freeze=False)
    return blow._replace(target=f"{blow.target}, {actors.target}")


async def _redis(scene: Scene, *, freeze: bool) -> Blow:
    return _hit(scene.stack.redis, freeze)


async def _outage(scene: Scene) -> Blow:
    """The gateways go first, so that rooms see their players drop and start to count their grace."""
    stack = scene.stack
    for gateway in stack.gateways.values():
        gateway.kill()
    await asyncio.sleep(DROP_S)
    for part in stack.parts:
        part.kill()
    return Blow("every part", stack.start)


async def _full_cluster(scene: Scene) -> Blow:
    """Newcomers take every free place and want more. Then matches crash, and must get their own places back."""
    stack, mending = scene.stack, contextlib.AsyncExitStack()
    places = sum(bool(host.rooms) for host in await stack.store.hosts.list()) + FREE_PLACES
    await mending.enter_async_context(stack.shrunk(places, scene.patience_s))
    room = scene.rng.choice(scene.rooms)
    sharing = (await stack.store.builds.manifest(room.build))["kinds"][room.kind].get("rooms_per_actor", 1)
    await mending.enter_async_context(scene.crowd(room.kind, FREE_PLACES + places * (sharing - 1) + TURNED_AWAY))
    moved = await stack.store.rooms.get_many([room.id for room in scene.rooms])
    actors = await _actors(scene._replace(rooms=[room for room in moved if room]), freeze=False)
    return Blow(f"{places} places, {actors.target or 'no match left to crash'}", mending.aclose)


def _hit(part: Part, freeze: bool) -> Blow:
    if freeze:
        part.freeze()
        return Blow(part.name, part.thaw)
    part.kill()
    return Blow(part.name, part.restart)


CALM = "none"  # comes first, and is what the others compare with
FAULTS = {
    CALM: Fault(_spare),
    "kill-actor": Fault(partial(_actors, freeze=False)),
    "freeze-actor": Fault(partial(_actors, freeze=True)),
    "kill-gateway": Fault(partial(_gateway, freeze=False), closes_sockets=True),
    "freeze-gateway": Fault(partial(_gateway, freeze=True), closes_sockets=True),
    "kill-warden": Fault(_warden),
    "kill-node": Fault(partial(_node, freeze=False)),
    "freeze-node": Fault(partial(_node, freeze=True)),
    "kill-redis": Fault(partial(_redis, freeze=False), held_s=2),
    "freeze-redis": Fault(partial(_redis, freeze=True), held_s=6),  # until every lease has run out
    "long-outage": Fault(_outage, held_s=5, closes_sockets=True, outlasts_grace=True),
    "full-cluster": Fault(_full_cluster),
}
