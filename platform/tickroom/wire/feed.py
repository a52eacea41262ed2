"""The committed state as records. Each layer of each entity is encoded once, however many seats receive it.

Where everyone sees everything, everyone gets the same public records too, made from what changed. Otherwise the feed
compares what a client holds with what it may see now. It does that by leaving marks on the entities, since sets of ids
would cost more than the encoding does.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Final, cast

from tickroom.rules.entity import Entity, Player
from tickroom.sim.interest import Interest
from tickroom.sim.space import POS
from tickroom.sim.squares import Spot, Squares
from tickroom.sim.state import State
from tickroom.wire.binary import uint
from tickroom.wire.messages import HIDE, OWNER, PUBLIC, REMOVE, TEAM
from tickroom.wire.records import ClassCodec, Edits, Row, layers_of, operation
from tickroom.wire.views import ROOM_ID, sends_grids

if TYPE_CHECKING:
    from tickroom.rules.stateful import Stateful
    from tickroom.sim.seats import SeatState
    from tickroom.sim.simulation import Simulation
    from tickroom.wire.cells import GridStream

_NEVER: Final = -2  # as the number of an advance
_OWNER_COLUMN: Final[int] = Entity._fields["owner"].index
_TEAM_COLUMN: Final[int] = Entity._fields["team"].index
_NO_EDITS: Final[Edits] = {}
_CLOSERS: Final = [operation(REMOVE), operation(HIDE + TEAM), operation(HIDE + OWNER)]  # by layer


class _Followed(Spot):
    """The room or an entity."""

    def __init__(self, target: Stateful, kind: int, layers: list[int], index: Squares) -> None:
        super().__init__(index, target._id)
        self.is_filed = False  # in that index
        self.target = target
        self.name = uint(self.id)  # which opens its records
        self.kind = kind  # the index of its class
        self.has_team, self.has_owner = TEAM in layers, OWNER in layers
        self.row: Row = target._row
        self.old = self.row  # before its last change
        self.earlier = self.row  # before the change before that, if it came an advance sooner
        self.changed_at = _NEVER
        self.wholes: dict[int, bytes] | None = None  # by layer, until it changes
        self.record, self.record_key = b"", 0  # the first record of its last change that was asked for, and which
        self.is_player = isinstance(target, Player)
        self.is_gone = False
        self.seen_in = self.mark = 0  # the last view that had it in sight, and see `Feed._layer`

    def follow(self, advance: int) -> bool:
        """Takes its committed row, and says whether that is another."""
        row: Row = self.target._row
        if row is self.row:
            return False
        self.earlier = self.old if self.changed_at == advance - 1 else self.row
        self.old, self.row, self.changed_at, self.wholes = self.row, row, advance, None
        self.record_key = 0
        if self.is_filed:
            self.file()
        return True

    def file(self) -> None:
        pos: tuple[float, ...] = self.row[POS]
        self.move(pos[0], pos[1], pos[2])
        self.is_filed = True


class _Held:
    """The entities of which a client has one layer."""

    def __init__(self) -> None:
        self.all: list[_Followed] = []
        self.fresh: list[_Followed] = []  # those that it was sent whole, so that it did not see their last change
        self.fresh_at = _NEVER  # the advance after which it was


class Known:
    """What one client holds."""

    def __init__(self, version: int) -> None:
        self.version = version  # of the protocol
        self.layers = [_Held(), _Held(), _Held()]
        self.started_at = _NEVER  # the advance after which it was sent its keyframe
        self.grids: GridStream | None = None


class _Records:
    """In one version of the protocol. One that nobody can see is never made."""

    def __init__(self, sim: Simulation, version: int) -> None:
        classes, steps = [sim.schema["room"], *sim.schema["entities"]], sends_grids(sim.schema)
        self.codecs = [
            ClassCodec(index, each["fields"], sim.mutable_columns(each["name"]), version, steps)
            for index, each in enumerate(classes)
        ]
        self._version = version
        self._changes: dict[tuple[int, int], bytes] = {}  # by id and key, beside the one that each entity keeps
        self.for_all: dict[bool, bytes] = {}  # where everyone sees everything, by `saw_last_change`

    def clear(self) -> None:
        self._changes.clear()
        self.for_all.clear()

    def whole(self, layer: int, each: _Followed) -> bytes:
        if each.wholes is None:
            each.wholes = {}
        record = each.wholes.get(layer)
        if record is None:
            record = each.wholes[layer] = each.name + self.codecs[each.kind].whole(layer, each.row)
        return record

    def change(self, layer: int, each: _Followed, saw_last_change: bool, edits: dict[int, Edits]) -> bytes:
        goes_on = saw_last_change and each.earlier is not each.old
        key = (self._version * 3 + layer) * 2 + goes_on
        if each.record_key == key:
            return each.record
        record = self._changes.get((each.id, key)) if each.record_key else None
        if record is None:
            earlier, own = each.earlier if goes_on else each.old, edits.get(each.id, _NO_EDITS) if edits else _NO_EDITS
            change = self.codecs[each.kind].change(layer, earlier, each.old, each.row, own)
            record = each.name + change if change else b""
            if each.record_key:
                self._changes[each.id, key] = record
            else:
                each.record, each.record_key = record, key
        return record


class Feed:
    """Follows a simulation. After each `advance`, every client must take `records` or start again from nothing."""

    def __init__(self, sim: Simulation) -> None:
        self.tick, self.seq = sim.tick, sim.seq
        self._sim = sim
        self._state: State = sim.world.state
        self._sight: Interest = sim.sight
        self._sends_grids = sends_grids(sim.schema)
        self._classes = {
            each["name"]: (index, layers_of(each["fields"])) for index, each in enumerate(sim.schema["entities"], 1)
        }
        self._has_teams = any(TEAM in layers for _, layers in self._classes.values())
        self._versions: dict[int, _Records] = {}
        self._advances = self._views = self._marks = 0
        # Where distance alone decides, an index of its own saves the feed from looking up each id for each player.
        self._radius = 0.0 if self._sight.by_rule else self._sight.radius or 0.0
        self._index = Squares(self._sight.square_m)
        self._room = _Followed(self._state.room, 0, [], self._index)
        self._everywhere: dict[int, _Followed] = {ROOM_ID: self._room}  # what is not in that index
        self._followed: dict[Any, _Followed] = {ROOM_ID: self._room}  # by id
        self._private: dict[int, _Followed] = {}  # those that have layers beside the public one
        self._owned: dict[int, list[_Followed]] = {}  # of those, by their player's id
        self._teams: dict[str, list[_Followed]] = {}
        # What the last advance took in, until every client has been told:
        self._untold_at = _NEVER - 1
        self._changed: list[_Followed] = []
        self._removed: list[_Followed] = []
        self._spawned: list[_Followed] = []
        self._edits: dict[int, Edits] = {}
        sim.take_changes()
        for entity in sim.ids():
            self._add(entity)
        self._index_private()

    def advance(self) -> None:
        """Takes in what the simulation changed."""
        changes = self._sim.take_changes()
        self.tick, self.seq, self._edits = self._sim.tick, self._sim.seq, changes.edits
        self._advances = self._untold_at = self._advances + 1
        for records in self._versions.values():
            records.clear()
        self._removed = [self._remove(entity) for entity in sorted(changes.removed) if entity in self._followed]
        self._room.wholes = None  # a new level changes its grids, and leaves its row alone
        self._changed = [self._room] if self._room.follow(self._advances) else []
        written: set[Any] = changes.written
        spawned = []
        for entity in written:
            each = self._followed.get(entity)
            if each is None:
                spawned.append(entity)
            elif each.follow(self._advances):
                self._changed.append(each)
        self._spawned = [self._add(entity) for entity in sorted(spawned)]
        if self._private or self._owned or self._teams:
            self._index_private()

    def settle(self) -> None:
        """Forgets the last changes, once every client has them."""
        self._untold_at, self._edits = _NEVER - 1, {}

    def _add(self, entity: Any) -> _Followed:
        target = self._state.entities[entity]
        kind, layers = self._classes[type(target).__name__]
        each = self._followed[entity] = _Followed(target, kind, layers, self._index)
        if self._radius and self._sight.is_everywhere(type(target)):
            self._everywhere[entity] = each
        elif self._radius:
            each.file()
        if each.has_team or each.has_owner:
            self._private[entity] = each
        return each

    def _remove(self, entity: int) -> _Followed:
        self._private.pop(entity, None)
        each = self._followed.pop(entity)
        self._everywhere.pop(entity, None)
        each.leave()
        each.is_gone = True
        return each

    def _index_private(self) -> None:
        self._owned, self._teams = {}, {}
        for each in self._private.values():
            if owner := each.id if each.is_player else each.row[_OWNER_COLUMN]:
                self._owned.setdefault(owner, []).append(each)
            if each.has_team and (team := each.row[_TEAM_COLUMN]):
                self._teams.setdefault(team, []).append(each)

    def _records(self, version: int) -> _Records:
        records = self._versions.get(version)
        if records is None:
            records = self._versions[version] = _Records(self._sim, version)
        return records

    def room_change(self, known: Known) -> bytes:
        if self._room.changed_at != self._untold_at:
            return b""
        return self._records(known.version).change(PUBLIC, self._room, False, self._edits)

    @property
    def room_row(self) -> Row:
        return self._room.row

    def room_since(self, held: Row, version: int) -> bytes:
        """For a client that has missed frames. Its lists and dicts are sent whole."""
        edits: Edits = dict.fromkeys(self._sim.mutable_columns(self._sim.schema["room"]["name"]))
        change = self._records(version).codecs[0].change(PUBLIC, held, held, self._room.row, edits)
        return self._room.name + change if change else b""

    def records(self, viewer: SeatState, known: Known) -> bytes:
        """What brings a client from `known` to the present, which `known` then describes."""
        encoded, held = self._records(known.version), known.layers
        parts: list[bytes] = []
        if self._sight.sees_all:
            parts.append(self._everything(encoded, known))
        else:
            self._views += 1
            self._layer(encoded, PUBLIC, held[PUBLIC], self._in_sight(viewer), parts)
        if self._private or held[TEAM].all or held[OWNER].all:
            owned = self._owned.get(viewer.entity, [])
            if self._has_teams:
                mates = self._teams.get(self._sim.team_of(viewer.entity), [])
                for_team = [each for each in mates + owned if each.has_team and self._is_seen(each)]
                self._layer(encoded, TEAM, held[TEAM], for_team, parts)
            for_owner = [each for each in owned if each.has_owner and self._is_seen(each)]
            self._layer(encoded, OWNER, held[OWNER], for_owner, parts)
        if self._sends_grids:
            parts.append(self._cells(viewer, known))
        return b"".join(parts)

    def _everything(self, encoded: _Records, known: Known) -> bytes:
        if known.started_at == _NEVER:
            known.started_at = self._advances
            return b"".join([encoded.whole(PUBLIC, each) for each in self._followed.values()])
        if self._untold_at != self._advances:
            return b""
        saw_last_change = known.started_at < self._advances - 1
        records = encoded.for_all.get(saw_last_change)
        if records is None:
            parts = [encoded.change(PUBLIC, each, saw_last_change, self._edits) for each in self._changed]
            parts += [each.name + _CLOSERS[PUBLIC] for each in self._removed]
            parts += [encoded.whole(PUBLIC, each) for each in self._spawned]
            records = encoded.for_all[saw_last_change] = b"".join(parts)
        return records

    def _cells(self, viewer: SeatState, known: Known) -> bytes:
        if known.grids is None:
            from tickroom.wire.cells import GridStream  # only a game with a grid loads numpy for it

            known.grids = GridStream(self._sim)
        return known.grids.sections(viewer.id)

    def _in_sight(self, viewer: SeatState) -> list[_Followed]:
        if self._radius and viewer.entity:
            pos: tuple[float, ...] = self._followed[viewer.entity].row[POS]
            found = cast(list[_Followed], self._index.around(pos[0], pos[1], pos[2], self._radius))
            found += self._everywhere.values()
            return found
        known = self._followed  # a test's edit may have spawned something that no advance has taken in
        return [self._room, *[known[entity] for entity in self._sight.ids(viewer.id) if entity in known]]

    def _is_seen(self, each: _Followed) -> bool:
        return not each.is_gone and (self._sight.sees_all or each.seen_in == self._views)

    def _layer(self, encoded: _Records, layer: int, held: _Held, allowed: list[_Followed], parts: list[bytes]) -> None:
        """Adds the changes, then what the client loses, then what it gains. `allowed` may repeat an entity."""
        if not (allowed or held.all):
            return
        is_held, is_fresh, is_done = self._marks + 1, self._marks + 2, self._marks + 3
        self._marks = is_done
        for each in held.all:
            each.mark = is_held
        if held.fresh_at >= self._advances - 1:
            for each in held.fresh:
                each.mark = is_fresh
        shown = []
        for each in allowed:
            if each.mark < is_held:
                shown.append(each)
            elif each.changed_at == self._untold_at and each.mark != is_done:
                parts.append(encoded.change(layer, each, each.mark == is_held, self._edits))
            each.mark, each.seen_in = is_done, self._views
        for each in held.all:
            if each.mark != is_done and (layer == PUBLIC or self._is_seen(each)):
                each.mark = is_done
                parts.append(each.name + _CLOSERS[layer])
        held.all = allowed
        if shown:
            parts += [encoded.whole(layer, each) for each in shown]
            held.fresh = held.fresh + shown if held.fresh_at == self._advances else shown
            held.fresh_at = self._advances
