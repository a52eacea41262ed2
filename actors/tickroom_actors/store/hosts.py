"""Which hosts live, and which are spares. These are hints: a host itself decides whether it takes a room."""

from __future__ import annotations

import builtins
import hashlib
from collections.abc import Mapping
from enum import StrEnum
from typing import NamedTuple

from tickroom_actors.store import keys
from tickroom_actors.store.backend import SCRIPTS, Backend
from tickroom_actors.store.placement import Placement
from tickroom_actors.store.records import Endpoint, RoomRecord, pack, unpack
from tickroom_actors.store.writer import LEASE_S

HEARTBEAT_S = 1.0
SILENCE_MS = 3000  # a spare that has been silent for longer is not claimed
MISSING_MS = 3500  # three missed heartbeats
FORGET_MS = 30_000
GATEWAY_HEARTBEAT_S = 0.5
GATEWAY_SILENCE_S = 1.5  # when no gateway has been heard for longer, no player can reach a room
PROBE = "node:"
DEMAND_MS = 1500  # a waker that still wants a spare asks again sooner than this


def probe_of(node: str) -> str:
    """As a demand, this asks for any actor on the node with that name."""
    return PROBE + hashlib.sha256(node.encode()).hexdigest()[:16]


class Purpose(StrEnum):
    """Why a room is woken, which decides the spares that it may take."""

    PLAY = "play"
    RECALL = "recall"  # may take a reserved host
    SWEEP = "sweep"  # nobody is waiting, so it goes last


class Urgency(StrEnum):
    """The order in which rooms get spares."""

    FIRST = "first"  # it was running
    NOW = "now"  # somebody is waiting for it
    LATER = "later"


class Places(NamedTuple):
    """How many more rooms the cluster could run, once their actors have started."""

    free: int | None  # None while no node is in service
    at_ms: int  # when the warden said so


class HostInfo(NamedTuple):
    endpoint: Endpoint
    build: str  # the only build that it can serve; empty while it is cold
    rooms: tuple[str, ...]
    reserved: bool
    cores: float = 0.0  # how much of a core it takes
    age_ms: int = 0  # since its last heartbeat
    idle: tuple[str, ...] = ()  # those of its rooms that leave their leases to its heartbeat

    @property
    def id(self) -> str:
        return self.endpoint.host

    @property
    def node(self) -> str:
        return self.endpoint.node

    @property
    def pid(self) -> int:
        return self.endpoint.pid

    @property
    def is_spare(self) -> bool:
        return not self.rooms and not self.reserved


class Hosts:
    def __init__(self, redis: Backend) -> None:
        self._redis = redis

    async def heartbeat(self, host: HostInfo, *, spare: bool, vacancies: tuple[Placement, int] | None = None) -> float:
        """Answers with the seconds since a gateway was last heard, or 0 if none ever was."""
        offer = f"{vacancies[0].name} {vacancies[1]}" if vacancies else ""
        if spare:
            offer = "reserved" if host.reserved else host.build or "cold"
        rooms, idle = " ".join(host.rooms), " ".join(host.idle)
        info = pack([host.endpoint.to_bytes(), host.build, rooms, host.reserved, host.cores, idle])
        arguments = (host.id, info, offer, SILENCE_MS, FORGET_MS)
        return int(await self._redis.run(SCRIPTS["heartbeat"], keys.HOSTS, arguments)) / 1000

    async def vouches_for(self, room: RoomRecord) -> bool:
        """Whether its host has said within a lease that it is idle. Its own lease may then run out."""
        if not (room.owner and room.shared):
            return False
        info = await self._redis.run(SCRIPTS["read_host"], keys.HOSTS, [room.owner.host, round(LEASE_S * 1000)])
        return bool(info) and room.id in _info(info, 0).idle

    async def gateway_heartbeat(self) -> None:
        await self._redis.run(SCRIPTS["note"], keys.HOSTS, ["gateway", ""])

    async def publish_places(self, free: int | None) -> None:
        await self._redis.run(SCRIPTS["note"], keys.HOSTS, ["places", "" if free is None else free])

    async def places(self) -> Places | None:
        """None while no warden is saying."""
        note = await self._redis.run(SCRIPTS["read_note"], keys.HOSTS, ["places"])
        return Places(int(note[0]) if note[0] else None, int(note[1])) if note and note[2] <= SILENCE_MS else None

    async def claim(
        self, room: RoomRecord, purpose: Purpose, placement: Placement, calm_ms: int = 0
    ) -> HostInfo | None:
        """Takes a host for the room, or registers demand. None is given until Redis has been back for `calm_ms`."""
        if room.was_running:
            urgency = Urgency.FIRST
        else:
            urgency = Urgency.LATER if purpose is Purpose.SWEEP else Urgency.NOW
        asked = (room.id, room.build, placement.name, placement.most, urgency.value, int(purpose is Purpose.RECALL))
        info = await self._redis.run(SCRIPTS["claim"], keys.HOSTS, [*asked, calm_ms, SILENCE_MS, DEMAND_MS])
        return _info(info, 0) if info else None

    async def withdraw(self, room: RoomRecord) -> None:
        """Ends the demand of a room that was running. Rooms that share have one between them, which just lapses."""
        await self._redis.call("ZREM", keys.HOSTS[3], f"{Urgency.FIRST} {room.build} {room.id}")

    async def want(self, urgency: Urgency, builds: Mapping[str, str]) -> None:
        """Registers demand without taking a spare: a build for each room, or for each other name."""
        requests = [f"{urgency} {build} {name}" for name, build in builds.items()]
        await self._redis.run(SCRIPTS["want"], keys.HOSTS, requests)

    async def list(self) -> builtins.list[HostInfo]:
        return [_info(*each) for each in await self._redis.run(SCRIPTS["list_hosts"], keys.HOSTS, [FORGET_MS])]

    async def living(self) -> builtins.list[HostInfo]:
        return [host for host in await self.list() if host.age_ms < MISSING_MS]

    async def demand(self) -> builtins.list[str]:
        """The build of each room that is waiting for a spare, the most urgent first."""
        requests = [each.decode().split() for each in await self._redis.run(SCRIPTS["demand"], keys.HOSTS, [DEMAND_MS])]
        requests.sort(key=lambda request: builtins.list(Urgency).index(Urgency(request[0])))
        return builtins.list({room: build for _, build, room in requests}.values())

    async def forget(self, host: str) -> None:
        await self._redis.run(SCRIPTS["forget_host"], keys.HOSTS, [host])


def _info(packed: bytes, age_ms: int) -> HostInfo:
    endpoint, build, rooms, reserved, *more = unpack(packed)
    cores, idle = more or (0.0, "")  # release 0.1.0 reported neither
    held = tuple((rooms or "").split())
    return HostInfo(Endpoint.from_bytes(endpoint), build, held, reserved, cores, age_ms, tuple(idle.split()))
