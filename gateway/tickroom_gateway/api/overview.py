"""The whole cluster at a glance, as Redis has it: the same from every gateway."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector

from tickroom_actors.store import Store
from tickroom_actors.store.hosts import HostInfo
from tickroom_actors.store.records import RoomRecord
from tickroom_actors.store.telemetry import TICK_BUCKETS_US

_COUNTERS = (  # the metric, the total that it shows, that total's unit, and what it counts
    ("room_activations", "activations", 1, "Rooms started, woken, moved or taken over."),
    ("room_faults", "faults", 1, "Handlers and moves that were undone."),
    ("room_skipped_ticks", "skipped_ticks", 1, "Ticks left out because a room was late."),
    ("room_commit_seconds", "commit_us", 1e-6, "Time that ticks waited for Redis."),
    ("room_budget_spent", "budget_ppm", 1e-6, "Units spent, counted in whole budgets of a tick."),
    ("room_received_bytes", "bytes_in", 1, "From players."),
    ("room_sent_bytes", "bytes_out", 1, "To players."),
)


async def capacity(store: Store, hosts: Sequence[HostInfo]) -> str:
    """Whether a room could start now, or once the warden has started an actor for it."""
    if any(host.is_spare for host in hosts):
        return "available"
    if not hosts:
        return "none"
    places = await store.hosts.places()
    return "starting" if places and places.free else "full"


async def survey(store: Store) -> dict[str, Any]:
    hosts, draining = await store.hosts.living(), await store.nodes.draining()
    rooms = [room for room in await store.rooms.get_many([room for host in hosts for room in host.rooms]) if room]
    names = sorted(await store.nodes.known() | draining | {host.node for host in hosts})
    closed = await store.bans.closed_games()
    return {
        "warden": await store.nodes.have_warden(),
        "capacity": await capacity(store, hosts),
        "waiting": len(await store.hosts.demand()),
        "aside": await store.index.count_aside(),
        "nodes": [_node(name, hosts, rooms) | {"draining": name in draining} for name in names],
        "games": [
            await _game(store, game, build, [room for room in rooms if room.game == game])
            | {"closed": closed.get(game)}
            for game, build in (await store.builds.games()).items()
        ],
    }


def _node(name: str, hosts: Sequence[HostInfo], rooms: Sequence[RoomRecord]) -> dict[str, Any]:
    own = [room for room in rooms if room.owner and room.owner.node == name]
    spares = sum(host.is_spare for host in hosts if host.node == name)
    return {"name": name, "rooms": len(own), "players": sum(room.players for room in own), "spares": spares}


async def _game(store: Store, game: str, build: str, rooms: Sequence[RoomRecord]) -> dict[str, Any]:
    awake, resting = await store.index.count(game)
    running = Counter(room.build for room in rooms)
    return {
        "id": game,
        "build": build,
        "awake": awake,
        "resting": resting,
        "players": sum(room.players for room in rooms),
        "builds": [{"id": each, "rooms": running[each]} for each in dict.fromkeys([build, *running])],
    }


async def metrics(store: Store) -> bytes:
    registry = CollectorRegistry()
    registry.register(_Metrics(await survey(store), await store.telemetry.totals()))
    return generate_latest(registry)


class _Metrics(Collector):
    """Labels are games and nodes, which only operators can add."""

    def __init__(self, cluster: Mapping[str, Any], totals: Mapping[str, Mapping[str, int]]) -> None:
        self._cluster = cluster
        self._totals = {game["id"]: Counter(totals.get(game["id"], {})) for game in cluster["games"]}

    def collect(self) -> Iterator[Metric]:
        cluster = self._cluster
        yield GaugeMetricFamily("tickroom_warden_leading", "1 while a warden leads.", cluster["warden"])
        yield GaugeMetricFamily("tickroom_rooms_waiting", "Rooms that wait for a spare.", cluster["waiting"])
        yield GaugeMetricFamily("tickroom_rooms_aside", "Rooms that wait for an operator.", cluster["aside"])
        yield self._gauge("rooms_awake", "Rooms that run, or are about to.", "game", "awake")
        yield self._gauge("rooms_resting", "Rooms that are asleep or set aside.", "game", "resting")
        yield self._gauge("players", "Players seated in running rooms.", "game", "players")
        yield self._gauge("node_rooms", "Rooms that run on the node.", "node", "rooms")
        yield self._gauge("node_spares", "Idle hosts on the node.", "node", "spares")
        yield self._gauge("node_draining", "1 while the node is out of service.", "node", "draining")
        yield self._tick_times()
        for name, total, unit, about in _COUNTERS:
            family = CounterMetricFamily(f"tickroom_{name}", about, labels=["game"])
            for game, counts in self._totals.items():
                family.add_metric([game], counts[total] * unit)
            yield family

    def _gauge(self, name: str, about: str, label: str, key: str) -> Metric:
        family = GaugeMetricFamily(f"tickroom_{name}", about, labels=[label])
        for each in self._cluster[f"{label}s"]:
            family.add_metric([each["id" if label == "game" else "name"]], each[key])
        return family

    def _tick_times(self) -> Metric:
        family = HistogramMetricFamily("tickroom_room_tick_seconds", "Time to compute a tick.", labels=["game"])
        for game, counts in self._totals.items():
            buckets, below = [], 0
            for bound in TICK_BUCKETS_US:
                below += counts[f"within_{bound}"]
                buckets.append((str(bound / 1e6), float(below)))
            family.add_metric([game], [*buckets, ("+Inf", counts["ticks"])], counts["tick_us"] / 1e6)
        return family
