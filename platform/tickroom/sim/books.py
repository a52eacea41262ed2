"""The hash, the size and the price of a room's state, each kept up from what changed.

The hash is a chain. At the end of a step it takes in what that step changed, so it costs nothing for what stood still,
and a save holds its latest link. Two rooms have the same hash if they have been through the same changes.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from tickroom.rules.budget import charge
from tickroom.rules.fields import Field
from tickroom.rules.stateful import Stateful
from tickroom.sim import prices
from tickroom.sim.edits import Edit, Splice
from tickroom.sim.limits import MAX_CHARACTER_BYTES
from tickroom.sim.packing import digest, pack_within

if TYPE_CHECKING:
    from tickroom.sim.state import Row, State

_ROW_BYTES = 4  # for its id and its length


class Draft:
    """What a commit will make of the room or of one entity."""

    def __init__(self, target: Stateful, fields: list[Field], row: list[Any]) -> None:
        self.target = target
        self.fields = fields  # those that were written
        self.row = row
        self.values: dict[int, Any] = {}  # for the fields that are mutable or refer to entities
        self.edits: dict[int, tuple[list[Edit], int]] = {}  # of mutable fields, with their growth
        self.growth = 0
        self.notes: list[bytes] = []  # what the hash takes in

    def check_character(self, state: State) -> None:
        declared = state.kind.fields[type(self.target)]
        fields = [state.plain_now(self.target, each) for each in declared if each.declared.character]
        pack_within(fields, MAX_CHARACTER_BYTES, "character")


class Books:
    def __init__(self, state: State) -> None:
        self.bytes = 0
        self.digest = 0  # as of the last `seal`
        self.before: dict[Any, Row] = {}  # by id, the rows that have been replaced since then
        self._notes: dict[int, list[bytes]] = {}  # and all that changed but numbers, which are read from the rows
        self._state = state
        self._numbers: dict[type, list[int]] = {
            cls: [each.index for each in fields if _is_number(each)] for cls, fields in state.kind.fields.items()
        }
        self._sizes: dict[type, tuple[int, list[Field]]] = {
            cls: _sizes_of(cls, fields) for cls, fields in state.kind.fields.items()
        }

    def weigh(self, draft: Draft) -> None:
        """Works out how much it adds to the room, and charges for it. Raises if it makes a character too large."""
        target, pack = draft.target, self._state.pack
        if target._row:
            for each in draft.fields:
                if each.index in draft.edits:
                    edits, growth = draft.edits[each.index]
                    draft.growth += growth
                    draft.notes.append(pack((each.index, [_hashed(edit) for edit in edits])))
                elif not each.type.mutable and not _is_number(each):
                    draft.growth += self._note_value(each, target._row, draft.row, draft.notes)
        else:
            draft.notes.append(b"".join(self._state.pack_row(target, draft.row)))
            draft.growth = self._size(target, draft.row)
        if draft.growth > 0 and any(each.declared.character for each in draft.fields):
            self._check_character(draft)
        charge(prices.OBJECT + sum(map(len, draft.notes)) // prices.BYTES_PER_UNIT)

    def _note_value(self, field: Field, before: Sequence[Any], after: Sequence[Any], notes: list[bytes]) -> int:
        old, new = before[field.index], after[field.index]
        if old == new:
            return 0
        notes.append(self._state.pack((field.index, new)))
        return self._field_size(field, new) - self._field_size(field, old)

    def _check_character(self, draft: Draft) -> None:
        """Packing it is the exact test, and is needed only near the limit."""
        fields = [each for each in self._state.kind.fields[type(draft.target)] if each.declared.character]
        size = sum(self._field_size(each, draft.row[each.index]) + 16 for each in fields)
        if size + sum(max(0, growth) for _, growth in draft.edits.values()) > MAX_CHARACTER_BYTES:
            draft.check_character(self._state)

    def _field_size(self, field: Field, committed: Any) -> int:
        if field.type.mutable:
            return int(committed.bytes)
        return field.type.fixed_bytes or len(committed if type(committed) is bytes else self._state.pack(committed))

    def _size(self, target: Stateful, row: Sequence[Any]) -> int:
        size, unfixed = self._sizes[type(target)]
        return size + sum([self._field_size(each, row[each.index]) for each in unfixed])

    def size_of(self, target: Stateful) -> int:
        return self._size(target, target._row)

    def enter(self, draft: Draft, before: Row) -> None:
        """The draft has been committed."""
        self.bytes += draft.growth
        self.before.setdefault(draft.target._id, before)
        if draft.notes:
            self._notes.setdefault(draft.target._id, []).extend(draft.notes)

    def written(self, target: Stateful, before: Row, fields: Sequence[Field]) -> None:
        """A kernel or a system has replaced a row. `fields` holds at least those that are no numbers."""
        self.before.setdefault(target._id, before)
        for each in fields:
            if not _is_number(each) and before[each.index] != target._row[each.index]:
                self.bytes += self._note_value(each, before, target._row, self._notes.setdefault(target._id, []))

    def drop(self, gone: Stateful) -> None:
        self.bytes -= self.size_of(gone)
        self.before.pop(gone._id, None)
        self._notes.setdefault(gone._id, []).append(b"")

    def seal(self) -> int:
        """Takes in the changes so far. A write that changed nothing leaves no trace, and nor does the order of ids."""
        if not (self.before or self._notes):
            return self.digest
        numbers = self._changed_numbers()
        if numbers or self._notes:
            self.digest = digest(self._state.pack((self.digest, numbers, sorted(self._notes.items()))))
        self.before.clear()
        self._notes.clear()
        return self.digest

    def _changed_numbers(self) -> list[Any]:
        """For each, its object's id, its column and its value. A tuple for each would set the collector off."""
        entities: dict[Any, Any] = self._state.entities
        found: list[Any] = []
        cls: Any = None
        columns: list[int] = []
        for object_id in sorted(self.before):
            target: Stateful = entities.get(object_id, self._state.room)
            before, row = self.before[object_id], target._row
            if type(target) is not cls:
                cls, columns = type(target), self._numbers[type(target)]
            for column in columns:
                value = row[column]
                if not before or (value is not before[column] and value != before[column]):
                    found.append(object_id)
                    found.append(column)
                    if isinstance(value, tuple):  # msgpack is slow to recognise a Vec3
                        for part in value:
                            found.append(part)
                    else:
                        found.append(value)
        return found

    def resume(self, saved_digest: int) -> None:
        """Goes on from a save, whose rows have just been loaded."""
        self.before.clear()
        self._notes.clear()
        self.digest = saved_digest


def _is_number(field: Field) -> bool:
    """Or an enum or a reference: anything of which each value counts as the same few bytes."""
    return field.type.fixed_bytes > 0


def _sizes_of(cls: type, fields: list[Field]) -> tuple[int, list[Field]]:
    """The bytes that every row of a class takes, and the fields that add to them."""
    fixed = sum([each.type.fixed_bytes for each in fields])
    return _ROW_BYTES + len(cls.__name__) + fixed, [each for each in fields if not _is_number(each)]


def _hashed(edit: Edit) -> tuple[Any, ...]:
    if isinstance(edit, Splice):
        return edit.path, edit.start, len(edit.before), edit.after
    return type(edit).__name__, *edit
