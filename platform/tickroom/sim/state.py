"""The room and its entities, with their committed rows.

A row is an object's fields in plain form, as the last handler left them. Undoing a handler is going back to the rows.
Committing one checks what it changed and rebuilds that from the new rows, so live state never holds anything that a
restore would not: no shared list, no reference to what is gone.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import msgpack

from tickroom.errors import TickroomError
from tickroom.rules.budget import charge
from tickroom.rules.entity import Entity
from tickroom.rules.fields import Body, Field
from tickroom.rules.room import Room
from tickroom.rules.stateful import Place, Stateful
from tickroom.rules.types import BoundedType, Decoding, InvalidValue
from tickroom.sim.limits import BYTES_PER_UNIT, MAX_CHARACTER_BYTES, MAX_ENTITIES, MAX_STATE_BYTES
from tickroom.sim.packing import digest, pack_within
from tickroom.sim.rewind import History
from tickroom.sim.space import Space

if TYPE_CHECKING:
    from tickroom.bundle.game import RoomKind
    from tickroom.engine.engine import Engine

E = TypeVar("E", bound=Entity)
Row = tuple[Any, ...]
_POS, _HEADING = Entity._fields["pos"].index, Entity._fields["heading"].index


class BadWrite(TickroomError):  # noqa: N818 - it is reported as a fault, and never seen by name
    """Found when a handler ended, so it carries the line that wrote the value."""

    def __init__(self, code: str, message: str, place: Place | None) -> None:
        super().__init__(code, message)
        self.place = place


class State:
    def __init__(self, kind: RoomKind, engine: Engine | None, room: Room) -> None:
        self.kind = kind
        self.engine = engine
        self.room = room
        self.entities: dict[int, Entity] = {}
        self.space = Space(self.entities)
        self.history = History(kind.rewind_ticks)
        self.next_id = 1
        self.digest = 0
        self.bytes = 0
        self.changed: set[int] = set()
        self.removed: set[int] = set()
        self.touched: list[Stateful] = []
        self.spawned: list[Entity] = []
        self.despawned: list[Entity] = []
        self._by_class: dict[type[Entity], dict[int, Entity]] = {cls: {} for cls in kind.declared.entities.values()}
        self._pack = msgpack.Packer(buf_size=256).pack  # making one for each row would cost as much as using it
        self._kernel_columns = {
            cls: [(each.index, each.type.name == "enum") for each in fields]
            for cls, fields in kind.kernel_fields.items()
        }
        self._bounded = {
            cls: [each for each in fields if isinstance(each.type, BoundedType)]
            for cls, fields in kind.kernel_fields.items()
        }

    def get(self, object_id: int) -> Stateful:
        return self.entities[object_id] if object_id else self.room

    def all(self, *classes: type[E]) -> list[E]:
        """Oldest first."""
        groups: list[Any] = [group for cls, group in self._by_class.items() if group and issubclass(cls, classes)]
        if len(groups) == 1:
            return list(groups[0].values())
        return sorted((entity for group in groups for entity in group.values()), key=lambda entity: entity._id)

    def spawn(self, entity: Entity) -> None:
        if type(entity) not in self._by_class:
            causes = "defined inside a function, a Player of another room, or has a `move` and the room is turn-based"
            message = f"{type(entity).__name__} is not an entity of this room: it is {causes}."
            raise TickroomError("not_an_entity", message)
        if entity._id:
            raise TickroomError("already_spawned", f"{entity!r} was spawned once already. Make a new one.")
        if len(self.entities) >= MAX_ENTITIES:
            raise TickroomError("too_many_entities", f"A room holds at most {MAX_ENTITIES:,} entities.")
        entity._id = self.next_id
        try:
            self.enter(entity)
        except TickroomError:  # the engine is full, or cannot hold a value
            self._exit(entity)
            raise
        self.next_id += 1
        self.spawned.append(entity)

    def despawn(self, entity: Entity) -> None:
        self.despawned.append(entity)
        self._exit(entity)

    def enter(self, entity: Entity) -> None:
        entity._gone = False
        self.entities[entity._id] = self._by_class[type(entity)][entity._id] = entity
        self.space.moved.add(entity._id)
        in_kernel = self.kind.kernel_fields.get(type(entity))
        if in_kernel and self.engine is not None:
            slot = self.engine.add(type(entity).__name__, entity._id)
            entity._body = Body(self.engine, slot, self.kind.kernel_names[type(entity)])
            for each in in_kernel:
                self.engine.set(slot, each.name, entity._values[each.index])
            for each in in_kernel:
                entity._values[each.index] = None  # kernel memory is now their only home

    def _exit(self, entity: Entity) -> None:
        body = entity._body
        if body is not None:
            for each, value in zip(self.kind.kernel_fields[type(entity)], body.engine.read(body.slot), strict=True):
                entity._values[each.index] = value
            body.engine.remove(body.slot)
        entity._body, entity._gone = None, True
        del self.entities[entity._id], self._by_class[type(entity)][entity._id]
        self.space.forget(entity._id)

    def moved_by_kernel(self, entity: Entity) -> None:
        """A kernel knows nothing of a field's Range. A move that leaves one is undone here, and raises."""
        assert entity._body is not None
        try:
            for each in self._bounded[type(entity)]:
                each.checked(entity, each.__get__(entity))
        except InvalidValue:
            self.load(entity, self.kind.kernel_fields[type(entity)])
            raise
        row = list(entity._row)
        values = entity._body.engine.read(entity._body.slot)
        for (index, is_enum), value in zip(self._kernel_columns[type(entity)], values):  # noqa: B905 - slower
            row[index] = value.name if is_enum else value
        self.space.moved.add(entity._id)
        self._set_row(entity, tuple(row), self.pack_row(entity, row))

    def write(self, target: Stateful, values: Mapping[str, Any]) -> None:
        """A system's write, between handlers. It is trusted: values are immutable, finite, and their own plain form."""
        row, fields = list(target._row), type(target)._fields
        for name, value in values.items():
            target._store(fields[name], value)
            row[fields[name].index] = value if target._body is None else fields[name].__get__(target)
        self._set_row(target, tuple(row), self.pack_row(target, row))

    def changed_fields(self) -> dict[Entity, list[str]]:
        """What the running handler has written to the entities that were here before it."""
        return {
            each: [self.kind.fields[type(each)][index].name for index in each._dirty]
            for each in self.touched
            if isinstance(each, Entity) and each._row and not each._gone
        }

    def commit(self, other_bytes: int, new_bytes: int) -> None:
        """Raises, having changed no row, if the handler left anything that cannot be kept.

        The arguments count the room's timers, which share its size limit: those it had, and those being added.
        """
        for gone in self.despawned:
            self._touch_referrers(gone)
        staged = [self._stage(each, each._dirty) for each in self.touched if each._row and not each._gone]
        staged += [self._stage(each, range(len(each._values))) for each in self.spawned if not each._gone]
        growth = sum(len(packed) - len(each._packed) for each, _, packed, _ in staged)
        growth -= sum(len(gone._packed) for gone in self.despawned)
        if (growth > 0 or new_bytes) and self.bytes + growth + other_bytes + new_bytes > MAX_STATE_BYTES:
            places = (place for each in self.touched for place in each._dirty.values())
            message = f"The room's state would pass its limit of {MAX_STATE_BYTES:,} bytes."
            raise BadWrite("state_too_large", message, next(places, None))
        for gone in self.despawned:
            self._drop_row(gone)
        for each, row, packed, fields in staged:
            self._set_row(each, row, packed)
            self.load(each, [field for field in fields if field.type.mutable or field.type.has_refs])
        self._reset()

    def undo(self) -> None:
        for entity in self.spawned:
            if not entity._gone:
                self._exit(entity)
        self.next_id -= len(self.spawned)
        returning = [entity for entity in self.despawned if entity._row]
        for entity in returning:
            self.entities[entity._id] = entity
        for entity in returning:
            self.load(entity, list(type(entity)._fields.values()))
            self.enter(entity)
        for each in self.touched:
            if each._row:
                self.load(each, [field for field in type(each)._fields.values() if field.index in each._dirty])
        for table in (self.entities, *self._by_class.values()) if returning else ():
            ordered = sorted(table.items())
            table.clear()
            table.update(ordered)
        self._reset()

    def load(self, target: Stateful, fields: Sequence[Field]) -> None:
        """Sets live values from the committed row."""
        for each in fields:
            value = each.type.decode(target._row[each.index], Decoding(self.entities.get, (target, each.index)))
            target._store(each, value)
            for referred in each.type.refs(value) if each.type.has_refs else ():
                if len(referred._referrers) > 2 * len(self.entities) + 64:  # those that are gone linger in it
                    referred._referrers = {key for key in referred._referrers if not key or key in self.entities}
                referred._referrers.add(target._id)

    def adopt(self, target: Stateful) -> None:
        """Takes an object's live values as its first row."""
        _, row, packed, fields = self._stage(target, range(len(target._values)))
        target._row = ()
        self._set_row(target, row, packed)
        self.load(target, [field for field in fields if field.type.mutable])

    def _touch_referrers(self, gone: Entity) -> None:
        for referrer_id in gone._referrers:
            referrer = self.entities.get(referrer_id) if referrer_id else self.room
            if referrer is None:
                continue
            for each in type(referrer)._fields.values():
                unchanged = each.type.has_refs and each.index not in referrer._dirty
                if unchanged and gone in each.type.refs(referrer._values[each.index]):
                    referrer._touch(each.index)

    def _stage(self, target: Stateful, indexes: Any) -> tuple[Stateful, Row, bytes, list[Field]]:
        declared = self.kind.fields[type(target)]
        fields = [declared[index] for index in indexes]
        row = list(target._row) or [None] * len(declared)
        for each in fields:
            row[each.index] = plain_now(target, each)
        packed = self.pack_row(target, row)
        if len(packed) > MAX_CHARACTER_BYTES:
            _check_character(target, row)
        heavy = any(each.type.mutable for each in fields)
        charge(20 + (len(packed) // BYTES_PER_UNIT if heavy else len(packed) // (16 * BYTES_PER_UNIT)))
        return target, tuple(row), packed, fields

    def _set_row(self, target: Stateful, row: Row, packed: bytes) -> None:
        before = target._row
        if packed == target._packed:
            return
        collides = before and isinstance(target, Entity) and target.collider is not None
        if collides and (before[_POS] != row[_POS] or before[_HEADING] != row[_HEADING]):
            self.history.note(target._id, (before[_POS], before[_HEADING]))
        row_digest = digest(packed)
        self.digest ^= target._digest ^ row_digest
        self.bytes += len(packed) - len(target._packed)
        target._row, target._packed, target._digest = row, packed, row_digest
        self.changed.add(target._id)

    def pack_row(self, target: Stateful, row: Sequence[Any]) -> bytes:
        packed: bytes = self._pack((target._id, type(target).__name__, row))
        return packed

    def _drop_row(self, gone: Entity) -> None:
        self.digest ^= gone._digest
        self.bytes -= len(gone._packed)
        self.changed.discard(gone._id)
        if gone._row:
            self.removed.add(gone._id)

    def _reset(self) -> None:
        for each in self.touched:
            each._dirty.clear()
        self.touched.clear()
        self.spawned.clear()
        self.despawned.clear()


def _check_character(target: Stateful, row: Sequence[Any]) -> None:
    fields = [row[each.index] for each in type(target)._fields.values() if each.declared.character]
    pack_within(fields, MAX_CHARACTER_BYTES, "character")


def plain_now(target: Stateful, field: Field) -> Any:
    """A field's live value, checked, in plain form."""
    value = field.__get__(target)
    try:
        if field.type.has_refs and any(each._gone for each in field.type.refs(value)):
            value = field.type.pruned(value)
        return field.type.encode(value)
    except InvalidValue as error:
        message = f"{type(target).__name__}.{field.name}: {error}"
        raise BadWrite("invalid_value", message, target._dirty.get(field.index)) from None
