"""Which hosts live, and which are spares. These are hints: a host itself decides whether it takes a room."""

from __future__ import annotations

import builtins
from enum import StrEnum
from typing import NamedTuple

from tickroom_actors.store import keys
from tickroom_actors.store.backend import Backend, Script
from tickroom_actors.store.records import Endpoint, RoomRecord, pack, unpack

HEARTBEAT_S = 1.0
SILENCE_MS = 3000  # a spare that has been silent for longer is not claimed
FORGET_MS = 30_000
DEMAND_MS = 1500  # a waker that still wants a spare asks again sooner than this

_HEARTBEAT = Script.load("heartbeat")
_CLAIM = Script.load("claim")
_FORGET = Script.load("forget_host")
_LIST = Script.load("list_hosts")
_DEMAND = Script.load("demand")


class Purpose(StrEnum):
    """Why a room is woken, which decides the spares that it may take."""

    PLAY = "play"
    RECALL = "recall"  # may take a reserved host
    SWEEP = "sweep"  # nobody is waiting, so it goes last


class HostInfo(NamedTuple):
    endpoint: Endpoint
    build: str  # the only build that it can serve; empty while it is cold
    room: str | None
    reserved: bool
    age_ms: int = 0  # since its last heartbeat

    @property
    def id(self) -> str:
        return self.endpoint.host

    @property
    def node(self) -> str:
        return self.endpoint.node

    @property
    def pid(self) -> int:
        return self.endpoint.pid


class Hosts:
    def __init__(self, redis: Backend) -> None:
        self._redis = redis

    async def heartbeat(self, host: HostInfo, *, spare: bool) -> None:
        offer = ("reserved" if host.reserved else host.build or "cold") if spare else ""
        info = pack([host.endpoint.to_bytes(), host.build, host.room, host.reserved])
        await self._redis.run(_HEARTBEAT, keys.HOSTS, [host.id, info, offer, SILENCE_MS, FORGET_MS])

    async def claim(self, room: RoomRecord, purpose: Purpose, calm_ms: int = 0) -> HostInfo | None:
        """Takes a spare for the room, or registers demand. None is given until Redis has been back for `calm_ms`."""
        arguments = (room.id, room.build, purpose.value, calm_ms, SILENCE_MS, DEMAND_MS)
        info = await self._redis.run(_CLAIM, keys.HOSTS, arguments)
        return _info(info, 0) if info else None

    async def list(self) -> builtins.list[HostInfo]:
        return [_info(*each) for each in await self._redis.run(_LIST, keys.HOSTS, [FORGET_MS])]

    async def demand(self) -> builtins.list[str]:
        """The build of each room that is waiting for a spare."""
        requests = [each.decode().split() for each in await self._redis.run(_DEMAND, keys.HOSTS, [DEMAND_MS])]
        return builtins.list({room: build for _, build, room in requests}.values())

    async def forget(self, host: str) -> None:
        await self._redis.run(_FORGET, keys.HOSTS, [host])


def _info(packed: bytes, age_ms: int) -> HostInfo:
    endpoint, build, room, reserved = unpack(packed)
    return HostInfo(Endpoint.from_bytes(endpoint), build, room, reserved, age_ms)
