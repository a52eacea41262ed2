"""The committed state as records. Each layer of each entity is encoded once, however many seats receive it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from collections.abc import Set as AbstractSet
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from tickroom.wire.binary import uint
from tickroom.wire.messages import HIDE, LAYERS, OWNER, PUBLIC, REMOVE, SHOW, SPAWN, TEAM
from tickroom.wire.values import ChangeEncoder, Encoder, change_encoder, encoder
from tickroom.wire.views import ROOM_ID

if TYPE_CHECKING:
    from tickroom.sim.seats import SeatState
    from tickroom.sim.simulation import Simulation

Row = Sequence[Any]
Ids = AbstractSet[int]
_NOBODY: Ids = frozenset()


def _operation(code: int) -> bytes:
    return uint(code * 2 + 1)


class _ClassCodec:
    """Encodes the rows of one class. `index` is 0 for the room, and counts entity classes from 1."""

    def __init__(self, index: int, fields: Sequence[Mapping[str, Any]]) -> None:
        self._openers = [_operation(SPAWN + index), _operation(SHOW + TEAM), _operation(SHOW + OWNER)]
        self._wholes: list[list[tuple[int, Encoder]]] = [[], [], []]
        self._changes: list[list[tuple[int, int, ChangeEncoder]]] = [[], [], []]
        sent = [(column, each) for column, each in enumerate(fields) if each["visible"] in LAYERS]
        for position, (column, each) in enumerate(sent):
            layer = LAYERS.index(each["visible"])
            self._wholes[layer].append((column, encoder(each["type"], each["grid"])))
            self._changes[layer].append((column, 2 << position, change_encoder(each["type"], each["grid"])))
        self.layers = [layer for layer in (PUBLIC, TEAM, OWNER) if layer == PUBLIC or (index and self._wholes[layer])]

    def whole(self, layer: int, row: Row) -> bytes:
        return self._openers[layer] + b"".join([encode(row[column]) for column, encode in self._wholes[layer]])

    def change(self, layer: int, old: Row, new: Row) -> bytes:
        mask, values = 0, b""
        for column, bit, encode in self._changes[layer]:
            if old[column] != new[column]:
                mask |= bit
                values += encode(old[column], new[column])
        return uint(mask) + values if mask else b""


@dataclass
class Known:
    """The entities of which one client holds each layer."""

    layers: list[Ids] = field(default_factory=lambda: [_NOBODY] * len(LAYERS))


class Feed:
    """Follows a simulation. After each `advance`, every client must take `records` or start again from nothing."""

    def __init__(self, sim: Simulation) -> None:
        self._sim = sim
        self._codecs = {
            each["name"]: _ClassCodec(index, each["fields"]) for index, each in enumerate(sim.schema["entities"], 1)
        }
        self._rows = {ROOM_ID: (_ClassCodec(0, sim.schema["room"]["fields"]), sim.row(ROOM_ID))}
        self._private: dict[int, _ClassCodec] = {}
        self._all: Ids = _NOBODY
        self._owned: dict[tuple[int, int | None], set[int]] = {}
        self._teams: dict[str, set[int]] = {}
        self._wholes: dict[tuple[int, int], bytes] = {}
        self._changes: list[dict[int, bytes]] = [{}, {}, {}]
        self._public_changes = b""
        sim.take_changes()
        self._apply(list(sim.ids()), ())

    def advance(self) -> None:
        """Takes in what the simulation changed."""
        self._apply(*self._sim.take_changes())

    def settle(self) -> None:
        """Forgets the last changes, once every client has them."""
        self._changes = [{}, {}, {}]
        self._public_changes = b""

    def _apply(self, changed: Any, removed: Any) -> None:
        self._wholes = {}
        count = len(self._rows)
        for entity in {ROOM_ID, *changed}.difference(removed):
            self._update(entity)
        if removed or len(self._rows) != count or not self._all:
            for entity in removed:
                self._rows.pop(entity, None)
                self._private.pop(entity, None)
            self._all = frozenset(self._rows)
        self._public_changes = b"".join(self._changes[PUBLIC].values())
        self._index_private()

    def _update(self, entity: int) -> None:
        row = self._sim.row(entity)
        if entity in self._rows:
            codec, old = self._rows[entity]
            for layer in codec.layers if row is not old else ():
                if change := codec.change(layer, old, row):
                    self._changes[layer][entity] = uint(entity) + change
        else:
            codec = self._codecs[self._sim.kind_of(entity)]
            if len(codec.layers) > 1:
                self._private[entity] = codec
        self._rows[entity] = codec, row

    def _index_private(self) -> None:
        # Asked afresh each time: an entity can change hands through its owner, without changing itself.
        self._owned, self._teams = {}, {}
        for entity, codec in self._private.items():
            seat = self._sim.owner_of(entity)
            for layer in codec.layers[1:]:
                self._owned.setdefault((layer, seat), set()).add(entity)
            if TEAM in codec.layers and (team := self._sim.team_of(entity)):
                self._teams.setdefault(team, set()).add(entity)

    def room_change(self) -> bytes:
        return self._changes[PUBLIC].get(ROOM_ID, b"")

    def records(self, viewer: SeatState, known: Known) -> bytes:
        """What brings a client from `known` to the present, which `known` then describes."""
        if (interest := self._sim.interest(viewer.id)) is not None:
            interest.add(ROOM_ID)
        in_sight = self._all if interest is None else interest
        if in_sight is known.layers[PUBLIC]:
            records = self._public_changes
        else:
            records = self._layer(PUBLIC, known, in_sight, in_sight)
        if self._private or known.layers[TEAM] or known.layers[OWNER]:
            seat = viewer.id if viewer.entity else None
            team = self._teams.get(self._sim.team_of(viewer.entity), _NOBODY) | self._owned.get((TEAM, seat), _NOBODY)
            records += self._layer(TEAM, known, team & in_sight, in_sight)
            records += self._layer(OWNER, known, self._owned.get((OWNER, seat), _NOBODY) & in_sight, in_sight)
        return records

    def _layer(self, layer: int, known: Known, allowed: Ids, in_sight: Ids) -> bytes:
        before, changes = known.layers[layer], self._changes[layer]
        known.layers[layer] = allowed
        if before == allowed:
            return b"".join([changes[entity] for entity in changes.keys() & allowed]) if changes else b""
        records = [changes[entity] for entity in before & allowed if entity in changes]
        if layer == PUBLIC:
            records += [uint(entity) + _operation(REMOVE) for entity in before - allowed]
        else:
            records += [uint(entity) + _operation(HIDE + layer) for entity in (before - allowed) & in_sight]
        return b"".join(records + [self._whole(entity, layer) for entity in allowed - before])

    def _whole(self, entity: int, layer: int) -> bytes:
        if (entity, layer) not in self._wholes:
            codec, row = self._rows[entity]
            self._wholes[entity, layer] = uint(entity) + codec.whole(layer, row)
        return self._wholes[entity, layer]
