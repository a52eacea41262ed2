"""The observation of a game whose agent.py defines none.

It is one vector: the seconds left in the round, the room's fields, the seat's own player, and then for each class the
nearest few entities. Those give only their public fields, so seats that see the same entities share one table of
them, from which a `Picker` chooses for all of those seats at once. A live client is a batch of one.

A snapshot keeps an entity's `Fields` object until the entity changes, so a row is packed again only for a new object.
"""

from __future__ import annotations

import threading
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from struct import pack
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tickroom.agents.features import Packer, fields_packer
from tickroom.agents.nearest import OPENING, PREFIX, Picker, row_opening
from tickroom.wire.replica import Snapshot
from tickroom.wire.values import Fields
from tickroom.wire.views import ROOM_ID

# These differ between training and a live room, or say nothing of how to play.
_ROOM_LEFT_OUT = ("round", "round_ends", "locked")
_ENTITY_LEFT_OUT = ("connected", "bot", "owner")
_NOBODY = -1  # a row is shared, so none of its references is to the viewer

_picker = lru_cache(maxsize=128)(Picker)


class DefaultObservation:
    def __init__(self, schema: Mapping[str, Any], tick_hz: int) -> None:
        self._heads = _Heads(schema, tick_hz)
        packers = {each["name"]: _packer_of(each, ("all",), _ENTITY_LEFT_OUT) for each in schema["entities"]}
        self._tables: dict[int, _Table] = defaultdict(lambda: _Table(packers))  # by a view's place in its batch
        self._lock = threading.Lock()  # a live seat's turn that timed out may still be running

    def __call__(self, views: Sequence[Snapshot]) -> list[NDArray[np.float32]]:
        """The views are of one room at one moment."""
        first = views[0]._by_id
        differing = [view for view in views if view._by_id is not first and view._by_id.keys() != first.keys()]
        with self._lock:
            if not differing:
                return self._batch(views, self._tables[0])
            return [self._batch([view], self._tables[at])[0] for at, view in enumerate(views)]

    def _batch(self, views: Sequence[Snapshot], table: _Table) -> list[NDArray[np.float32]]:
        table.update(views[0]._by_id)
        players = tuple([table.places[view._me] for view in views])
        flat = np.frombuffer(b"".join([PREFIX, *self._heads.packed(views), *table.rows.values()]))
        seen = _picker(self._heads.width, table.widths, table.counts, players).pick(flat, table.has_teams)
        return list(seen)


class _Heads:
    """The time, the room, and a part for each class of player, which is zero but for the seat's own."""

    def __init__(self, schema: Mapping[str, Any], tick_hz: int) -> None:
        self._tick_hz = tick_hz
        self._room = _packer_of(schema["room"], ("all",), _ROOM_LEFT_OUT)
        self._last_room: Fields | None = None
        self._packed_room: dict[int, bytes] = {}  # by player, since a reference may be to that player
        players = {
            each["name"]: _packer_of(each, ("all", "team", "owner"), _ENTITY_LEFT_OUT)
            for each in schema["entities"]
            if each["player"]
        }
        before, total = 0, sum(each.width for each in players.values())
        self.width = 1 + self._room.width + total
        self._forms: dict[str, tuple[bytes, Packer, bytes]] = {}
        for name, own in players.items():
            self._forms[name] = bytes(8 * before), own, bytes(8 * (total - before - own.width))
            before += own.width

    def packed(self, views: Sequence[Snapshot]) -> list[bytes]:
        room, tick = views[0].room, views[0].tick
        ends = room.round_ends
        time_left = pack("d", max(0.0, ends - tick / self._tick_hz) if ends and self._tick_hz else 0.0)
        if room is not self._last_room:
            self._last_room, self._packed_room = room, {}
        packed_room = self._packed_room
        parts: list[bytes] = []
        for view in views:
            me = view._me
            if me not in packed_room:
                packed_room[me] = self._room.pack(room.__dict__, me)
            values = view.entity(me).__dict__
            before, own, after = self._forms[values["kind"]]
            parts += (time_left, packed_room[me], before, own.pack(values, me), after)
        return parts


class _Table:
    """The packed rows of the entities in sight, by class and then by id."""

    def __init__(self, packers: Mapping[str, Packer]) -> None:
        self._packers = {name: each.pack for name, each in packers.items()}
        self._by_id: dict[int, Fields] = {}
        self._kinds: dict[int, str] = {}
        self._openings = {"": row_opening(0)}  # by team
        self.has_teams = False
        self.widths = tuple([OPENING + each.width for each in packers.values()])
        self.counts: tuple[int, ...] = ()
        self.rows: dict[int, bytes] = {}  # by id, as the next is
        self.places: dict[int, int] = {}

    def update(self, by_id: dict[int, Fields]) -> None:
        before, kinds, rows, openings = self._by_id, self._kinds, self.rows, self._openings
        is_in_order = len(by_id) == len(before)
        for entity, fields in by_id.items():
            if fields is before.get(entity) or entity == ROOM_ID:
                continue
            values = fields.__dict__
            kind, team = values["kind"], values["team"]
            if kind != kinds.get(entity):  # it is new, or its id was another class's in the last episode
                is_in_order = False
            if team not in openings:
                openings[team], self.has_teams = row_opening(len(openings)), True
            rows[entity] = openings[team] + self._packers[kind](values, _NOBODY)
        self._by_id = by_id
        if not is_in_order:
            self._put_in_order()

    def _put_in_order(self) -> None:
        self._kinds = {entity: self._by_id[entity].kind for entity in sorted(self._by_id) if entity != ROOM_ID}
        members: dict[str, list[int]] = {name: [] for name in self._packers}
        for entity, kind in self._kinds.items():
            members[kind].append(entity)
        self.counts = tuple(map(len, members.values()))
        self.rows = {entity: self.rows[entity] for entities in members.values() for entity in entities}
        self.places = {entity: place for place, entity in enumerate(self.rows)}


def _packer_of(declared: Mapping[str, Any], layers: Sequence[str], left_out: Sequence[str]) -> Packer:
    fields = declared["fields"]
    return fields_packer([each for each in fields if each["visible"] in layers and each["name"] not in left_out])
