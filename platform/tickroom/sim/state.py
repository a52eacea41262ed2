"""The room and its entities, and how a handler's changes to them are kept or undone.

A handler writes straight into the live objects, so that it reads its own writes at no cost. What it would take to undo
it is kept beside them:

- Each object has a *row*: its fields in plain form, as the last handler left them. Writing a field marks it dirty.
- A list, set, dict or record is too large to copy for that. Its place in the row holds a `Root`, and it and each one
  inside it has a *tracker*, with a shallow copy of its committed items. Before it changes, it tells the tracker which
  indexes or keys, and that *opens* the tracker and those above it.

To undo a handler, each open tracker puts those items back, and each dirty field is read from its row.

A commit has two halves. *Staging* follows the dirty fields and the open trackers, checks what it finds, and describes
it as `edits`. It may fail, but changes nothing, so the handler can still be undone. *Applying* cannot fail. The edits
then give the hash, the size and the price (`books`), and are what clients are sent. So all of these cost as much as the
change, and not as much as the state.

Whatever a handler put into the state is copied by its commit, and references to what it despawned are taken out. Live
state thus never holds anything that a restore would not: no shared list, and no entity that is gone.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from operator import itemgetter
from typing import TYPE_CHECKING, Any, TypeVar

import msgpack
from mypy_extensions import mypyc_attr

from tickroom.errors import TickroomError
from tickroom.rules.budget import Meter, OverBudget
from tickroom.rules.entity import Entity
from tickroom.rules.fields import Body, Field
from tickroom.rules.room import Room
from tickroom.rules.stateful import Place, Stateful
from tickroom.rules.types import BoundedType, Decoding, InvalidValue
from tickroom.sim import prices
from tickroom.sim.books import Books, Draft
from tickroom.sim.editions import FirstBooks, FirstSpace
from tickroom.sim.edits import Edit
from tickroom.sim.limits import MAX_ENTITIES, MAX_STATE_BYTES
from tickroom.sim.packing import array_header
from tickroom.sim.rewind import History
from tickroom.sim.space import Space
from tickroom.sim.staging import Root, Staging
from tickroom.sim.trackers.base import Tracker, count_references

if TYPE_CHECKING:
    from tickroom.bundle.game import RoomKind
    from tickroom.engine.engine import Engine

E = TypeVar("E", bound=Entity)
Row = tuple[Any, ...]


@mypyc_attr(native_class=False)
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
        by_element = kind.edition.by_element
        self.space = (Space if by_element else FirstSpace)(self.entities, kind.declared.entities.values())
        self.history = History(
            kind.rewind_ticks, kind.dt, kind.declared.entities.values(), kind.edition.rewinds_as_drawn
        )
        self.next_id = 1
        # Making a packer for each value would cost as much as using it.
        self.pack: Callable[[Any], bytes] = msgpack.Packer(buf_size=256).pack
        self.books = Books(self) if by_element else FirstBooks(self)
        self.on_write: Callable[[Stateful, Mapping[str, Any]], None] | None = None  # for `tickroom check`
        # Since clients were last told:
        self.changed: set[Any] = set()
        self.removed: set[int] = set()
        self._edited: dict[int, set[Root]] = {}
        # By the running handler:
        self.touched: list[Stateful] = []
        self.opened: list[Tracker] = []
        self.spawned: list[Entity] = []
        self.despawned: list[Entity] = []
        self.numbers_only = by_element  # whether it has only set fields that `commit_numbers` can commit
        self._into = Decoding(self.entities.get)
        self._by_class: dict[type[Entity], dict[int, Entity]] = {cls: {} for cls in kind.declared.entities.values()}
        self._kernel_columns = {
            cls: [(each.index, each.type.name == "enum") for each in fields]
            for cls, fields in kind.kernel_fields.items()
        }
        self._linked = {  # the fields that have trackers, or that entities count among their referrers
            cls: [each for each in fields if each.type.mutable or each.type.has_refs]
            for cls, fields in kind.fields.items()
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
        self.numbers_only = False

    def despawn(self, entity: Entity) -> None:
        self.despawned.append(entity)
        self.numbers_only = False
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

    def move_to(self, engine: Engine) -> None:
        """Hands every body over to the engine of another level."""
        assert self.engine is not None
        engine.take_bodies(self.engine)
        self.engine = engine
        for entity in self.entities.values():
            if entity._body is not None:
                entity._body = Body(engine, entity._body.slot, entity._body.fields)

    def _exit(self, entity: Entity) -> None:
        body = entity._body
        if body is not None:
            for each, value in zip(self.kind.kernel_fields[type(entity)], body.engine.read(body.slot), strict=True):
                entity._values[each.index] = value
            body.engine.remove(body.slot)
        entity._body, entity._gone = None, True
        del self.entities[entity._id], self._by_class[type(entity)][entity._id]
        self.space.forget(entity)

    def moved_by_kernel(self, entity: Entity) -> None:
        """A kernel knows nothing of a field's Range. A move that leaves one is undone here, and raises."""
        body = entity._body
        assert body is not None
        try:
            for each in self._bounded[type(entity)]:
                each.checked(entity, each.read(entity))
        except InvalidValue:
            self.load(entity, self.kind.kernel_fields[type(entity)])
            raise
        row = list(entity._row)
        values: Row = body.engine.read(body.slot)
        for place, column in enumerate(self._kernel_columns[type(entity)]):
            row[column[0]] = values[place].name if column[1] else values[place]
        self.space.moved.add(entity._id)
        self.write_row(entity, tuple(row))

    def write(self, target: Stateful, values: Mapping[str, Any]) -> None:
        """A system's write, between handlers. It is trusted: values are immutable, finite, and their own plain form."""
        if self.on_write is not None:
            self.on_write(target, values)
        row, fields = list(target._row), type(target)._fields
        for name, value in values.items():
            target._store(fields[name], value)
            row[fields[name].index] = value if target._body is None else fields[name].read(target)
        self.write_row(target, tuple(row), [fields[name] for name in values])

    def write_row(self, target: Stateful, row: Row, fields: Sequence[Field] = ()) -> None:
        """For a writer that has set the live values itself. `fields` may leave out those that are numbers."""
        self.books.written(target, self._set_row(target, row), fields)

    def changed_fields(self) -> dict[Entity, list[str]]:
        """What the running handler has written to the entities that were here before it."""
        return {
            each: [self.kind.fields[type(each)][index].name for index in each._dirty]
            for each in self.touched
            if isinstance(each, Entity) and each._row and not each._gone
        }

    def commit_numbers(self, meter: Meter) -> None:
        """What `commit` comes to for most handlers. Numbers were checked when they were set, and take no more room."""
        meter.left -= prices.OBJECT * len(self.touched)
        if meter.left < 0:
            raise OverBudget
        for each in self.touched:
            object_id: Any = each._id  # as an `int`, compiled code would make a new object of it for each use
            before, values, dirty = each._row, each._values, each._dirty
            row = list(before)
            for index in dirty:
                row[index] = values[index]
            self.books.before.setdefault(object_id, before)
            self.changed.add(object_id)
            each._row, each._packed = tuple(row), b""
            dirty.clear()
        self.touched.clear()

    def commit(self, other_bytes: int, new_bytes: int) -> None:
        """Raises, having changed no row, if the handler left anything that cannot be kept.

        The arguments count the room's timers, which share its size limit: those it had, and those being added.
        """
        if self.despawned:
            self._touch_referrers()
        staging = self._staging()
        drafts = [self._draft(each, staging) for each in self.touched if each._row and not each._gone]
        drafts += [self._draft(each, staging) for each in self.spawned if not each._gone]
        leaving = [gone for gone in self.despawned if gone._row]
        growth = sum([draft.growth for draft in drafts]) - sum([self.books.size_of(gone) for gone in leaving])
        if (growth > 0 or new_bytes) and self.books.bytes + growth + other_bytes + new_bytes > MAX_STATE_BYTES:
            places = (place for each in self.touched for place in each._dirty.values() if place)
            message = f"The room's state would pass its limit of {MAX_STATE_BYTES:,} bytes."
            raise BadWrite("state_too_large", message, next(places, None))
        staging.apply()
        for gone in leaving:
            self._drop_row(gone)
        for draft in drafts:
            self._apply(draft)
        self._reset()

    def undo(self) -> None:
        for tracker in self.opened:
            tracker.undo()
        for entity in self.spawned:
            if not entity._gone:
                self._exit(entity)
        self.next_id -= len(self.spawned)
        returning = [entity for entity in self.despawned if entity._row]
        for entity in returning:
            self.entities[entity._id] = entity
        for entity in returning:
            self.load(entity, self.kind.fields[type(entity)])
            self.enter(entity)
        for each in self.touched:
            if each._row:
                self.load(each, [self.kind.fields[type(each)][index] for index in each._dirty])
        for table in (self.entities, *self._by_class.values()) if returning else ():
            ordered = sorted(table.items())
            table.clear()
            table.update(ordered)
        self._reset()

    def load(self, target: Stateful, fields: Sequence[Field]) -> None:
        """Sets live values from the committed row."""
        for each in fields:
            committed = target._row[each.index]
            target._store(each, committed.value if each.type.mutable else each.type.decode(committed, self._into))

    def adopt(self, *targets: Stateful) -> None:
        """Takes the live values of objects as their first rows."""
        staging = self._staging()
        drafts = [self._draft(each, staging) for each in targets]
        staging.apply()
        for draft in drafts:
            self._apply(draft)

    def _staging(self) -> Staging:
        return Staging(self._into, self.pack, self.kind.edition.by_element)

    def _touch_referrers(self) -> None:
        """In an order that does not depend on when each came to refer to what is gone."""
        holders = {holder for gone in self.despawned for holder in gone._referrers}
        if not holders:
            return
        for (object_id, index), holder in sorted([(_field_of(each), each) for each in holders], key=itemgetter(0)):
            if object_id and object_id not in self.entities:
                continue
            if isinstance(holder, Tracker):
                holder.mark_gone()
            else:
                self.get(object_id)._touch(index)

    def _draft(self, target: Stateful, staging: Staging) -> Draft:
        declared = self.kind.fields[type(target)]
        if target._row:
            draft = Draft(target, [declared[index] for index in target._dirty], list(target._row))
        else:
            draft = Draft(target, declared, [None] * len(declared))
        for each in draft.fields:
            try:
                self._stage(draft, each, staging)
            except InvalidValue as error:
                raise _bad_write(target, each, error) from None
        self.books.weigh(draft)
        return draft

    def _stage(self, draft: Draft, field: Field, staging: Staging) -> None:
        target, index, of = draft.target, field.index, field.type
        given = target._values[index] if field.is_direct else field.read(target)
        if of.mutable and target._row:
            root = target._row[index]
            staging.begin(root)
            draft.values[index] = staging.stage(of, root.value, given, (), None)
            if staging.edits:
                draft.edits[index] = staging.edits, staging.growth
        elif of.mutable:
            root = draft.row[index] = Root(self, target, field)
            staging.begin(root)
            root.value = draft.values[index] = staging.adopt(of, given)
            root.bytes = 0 if of.is_grid else len(root.packed())
        elif of.has_refs:
            value = draft.values[index] = None if given is None else staging.settled(of, given)
            draft.row[index] = of.encode(value)
        else:
            draft.row[index] = given if of.own_plain else of.encode(given)

    def _apply(self, draft: Draft) -> None:
        target, declared = draft.target, self.kind.fields[type(draft.target)]
        for index, value in draft.values.items():
            field = declared[index]
            if field.type.mutable:
                draft.row[index].value, draft.row[index].deflated = value, None
            else:
                self._forget_references(target, field)
                count_references(field.type, value, (target._id, index), 1)
            target._store(field, value)
        for index, (edits, growth) in draft.edits.items():
            root = draft.row[index]
            root.bytes += growth
            if declared[index].declared.visible != "server" and not declared[index].type.is_grid:
                root.keep_edits(edits, sum(map(len, draft.notes)))
                self._edited.setdefault(target._id, set()).add(root)
        self.books.enter(draft, self._set_row(target, tuple(draft.row)))

    def _forget_references(self, target: Stateful, field: Field) -> None:
        """Those in the committed value of an immutable field."""
        if target._row and target._row[field.index] is not None:
            for entity in field.type.refs(field.type.decode(target._row[field.index], Decoding(self._find_even_gone))):
                entity._referrers.pop((target._id, field.index), None)

    def _find_even_gone(self, entity_id: int) -> Entity | None:
        return self.entities.get(entity_id) or next((gone for gone in self.despawned if gone._id == entity_id), None)

    def _set_row(self, target: Stateful, row: Row) -> Row:
        """Returns the row that it had."""
        before = target._row
        if type(target) in self.history.classes:
            self.history.note(type(target), target._id, before, row)
        target._row, target._packed = row, b""
        self.changed.add(target._id)
        return before

    def _drop_row(self, gone: Entity) -> None:
        self.books.drop(gone)
        for each in self._linked[type(gone)]:
            if not each.type.mutable:
                self._forget_references(gone, each)
            elif (value := gone._row[each.index].value) is not None:
                value._home.release()
        self.changed.discard(gone._id)
        self._edited.pop(gone._id, None)
        self.removed.add(gone._id)

    def _reset(self) -> None:
        for each in self.touched:
            each._dirty.clear()
        for tracker in self.opened:
            tracker.close()
        for table in (self.touched, self.opened, self.spawned, self.despawned):
            table.clear()
        self.numbers_only = self.kind.edition.by_element

    def take_edits(self) -> dict[int, dict[int, list[Edit] | None]]:
        """By id and field, what changed in visible mutable fields since the last call. None is too much to list."""
        edited, self._edited = self._edited, {}
        return {key: {root.index: root.take_edits() for root in roots} for key, roots in edited.items()}

    def pack_row(self, target: Stateful, row: Sequence[Any]) -> list[bytes]:
        """In pieces, of which each mutable field is one."""
        pack = self.pack
        if Root not in map(type, row):
            return [pack((target._id, type(target).__name__, row))]
        head = array_header(3) + pack(target._id) + pack(type(target).__name__) + array_header(len(row))
        return [head, *(each.packed() if type(each) is Root else pack(each) for each in row)]

    def plain(self, target: Stateful, index: int) -> Any:
        """A field's committed value."""
        committed = target._row[index]
        return committed.plain() if type(committed) is Root else committed

    def plain_now(self, target: Stateful, field: Field) -> Any:
        """A field's live value, checked, in plain form."""
        value = field.read(target)
        try:
            return field.type.encode(field.type.pruned(value) if field.type.has_refs else value)
        except InvalidValue as error:
            raise _bad_write(target, field, error) from None

    def version_of(self, target: Stateful, field: Field) -> Any:
        """Equal from one call to the next unless the field has changed, or `_touch` has been told that it will."""
        if target._row and field.index not in target._dirty:
            return target._row[field.index]
        return self.plain_now(target, field)


def _field_of(holder: Tracker | tuple[int, int]) -> tuple[int, int]:
    return (holder.root.holder._id, holder.root.index) if isinstance(holder, Tracker) else holder


def _bad_write(target: Stateful, field: Field, error: InvalidValue) -> BadWrite:
    return BadWrite("invalid_value", f"{type(target).__name__}.{field.name}: {error}", target._dirty.get(field.index))
