"""All that differs in earlier editions. A build keeps its edition, so that its journals replay to the same hashes.

Edition 1 is Tickroom 0.1.0. It packed, hashed and priced an object whole whenever any of it changed.
"""

from __future__ import annotations

import ast
from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from operator import xor
from typing import TYPE_CHECKING, Any

from tickroom.errors import TickroomError
from tickroom.rules.budget import charge
from tickroom.rules.edition import CURRENT, Edition
from tickroom.rules.entity import Entity
from tickroom.rules.fields import Field
from tickroom.rules.stateful import Stateful
from tickroom.sim.books import Books, Draft
from tickroom.sim.limits import MAX_CHARACTER_BYTES
from tickroom.sim.packing import digest, pack, unpack_each
from tickroom.sim.space import Space

if TYPE_CHECKING:
    from tickroom.sim.state import Row, State

FIRST = Edition(1, by_element=False, takes_numpy=False, firm_bodies=False, rewinds_as_drawn=False)
_EDITIONS = {each.number: each for each in (FIRST, CURRENT)}


def edition_of(manifest: Mapping[str, Any]) -> Edition:
    number = manifest.get("edition", FIRST.number)
    if number not in _EDITIONS:
        raise TickroomError(
            "build_too_new", f"The build has edition {number}; this Tickroom runs up to {CURRENT.number}."
        )
    return _EDITIONS[number]


def first_code_price(expressions: Iterable[ast.expr]) -> int:
    """Of a function's or a loop's body, whichever of its branches run."""
    return 1 + sum(1 for _ in expressions) // 4


def first_digest(rows: bytes) -> int:
    """Of the rows of a save."""
    return reduce(xor, (digest(pack(row)) for row in unpack_each(rows)), 0)


class FirstBooks(Books):
    """The hash is that of every row's bytes, combined by exclusive or."""

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._entered: dict[int, tuple[int, int]] = {}  # the digest and the size of each row

    def weigh(self, draft: Draft) -> None:
        state, target = self._state, draft.target
        row = list(draft.row)
        for each in draft.fields:
            if each.type.mutable:
                row[each.index] = state.plain_now(target, each)
        packed = b"".join(state.pack_row(target, row))
        if len(packed) > MAX_CHARACTER_BYTES:
            draft.check_character(state)
        charge(20 + len(packed) // (4 if any(each.type.mutable for each in draft.fields) else 64))
        draft.notes, draft.growth = [packed], len(packed) - self.size_of(target)

    def size_of(self, target: Stateful) -> int:
        return self._entered[target._id][1] if target._row else 0

    def enter(self, draft: Draft, before: Row) -> None:
        self._replace(draft.target._id, draft.notes[0])

    def written(self, target: Stateful, before: Row, fields: Sequence[Field]) -> None:
        self._replace(target._id, b"".join(self._state.pack_row(target, target._row)))

    def drop(self, gone: Stateful) -> None:
        self._replace(gone._id, None)

    def _replace(self, object_id: int, packed: bytes | None) -> None:
        old_digest, old_size = self._entered.pop(object_id, (0, 0))
        self.digest ^= old_digest
        self.bytes -= old_size
        if packed is not None:
            self._entered[object_id] = digest(packed), len(packed)
            self.digest ^= self._entered[object_id][0]
            self.bytes += len(packed)

    def seal(self) -> int:
        return self.digest

    def resume(self, saved_digest: int) -> None:
        """Its hash follows from the rows alone."""


class FirstSpace(Space):
    """One index held every class, and a query paid for all that it passed over."""

    def __init__(self, entities: dict[int, Entity], classes: Iterable[type[Entity]]) -> None:
        super().__init__(entities, classes)
        self.query_units, self.cell_units, self.entity_units = 20, 1, 3

    def _index_kind(self, kind: Any) -> Any:
        return Entity
