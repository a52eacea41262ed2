"""How the compiler sees a game's classes. A field gets its place in memory when a move first touches it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from enum import Enum
from typing import Any, get_type_hints

from tickroom.engine.attribute_hooks import check_passes
from tickroom.engine.body import DEFAULT_GRID, GRIDS, GUARDS, Body
from tickroom.engine.kinds import BodyKind
from tickroom.engine.move import shared_within
from tickroom.engine.rows import HINTS
from tickroom.kernel.classes import SubsetError, lookup
from tickroom.kernel.source import is_games_own
from tickroom.kernel.types import WORD, fields_of, size_of
from tickroom.kernel.values import INT, Member, RefType, required_type
from tickroom.physics.cells import Cells
from tickroom.physics.shapes import Quat, RigidCollider
from tickroom.vec import Vec3

TYPE_NAMES = {hint: name for name, hint in HINTS.items()}
BUILT_IN = ("pos", "vel", "heading", "grounded")


def _fits_a_kernel(hint: Any) -> bool:
    return hint in TYPE_NAMES or (isinstance(hint, type) and issubclass(hint, Enum))


class TableType(RefType):
    """Read-only values side by side: a kind's controls, or the tunables."""

    def __init__(self, cls: type, hints: Mapping[str, Any], name: str) -> None:
        super().__init__(cls)
        self.name = name
        self.described: list[dict[str, Any]] = []
        self.length = 0
        self._hints = hints
        self._members: dict[str, Member] = {}
        for key, hint in hints.items():
            if hint in TYPE_NAMES:
                self._members[key] = Member(required_type(hint), self.length, writable=False)
                self.described.append({"name": key, "type": TYPE_NAMES[hint], "offset": self.length})
                self.length += required_type(hint).size

    def member(self, name: str) -> Member | None:
        if name in self._hints and name not in self._members:
            raise SubsetError(f"A kernel cannot read {self.name}.{name}: only float, int and bool values reach it.")
        return self._members.get(name)


def tunables_type(cls: type | None) -> TableType:
    hints = {name: hint for name, hint in get_type_hints(cls).items() if not name.startswith("_")} if cls else {}
    table = TableType(cls or object, hints, cls.__name__ if cls else "")
    table.instance_of = None  # they are read off the class itself
    return table


class RoomType(RefType):
    """`self.room` in a move: the addresses of the room's grids. `names` has None for those that no move may read."""

    def __init__(self, names: Sequence[str | None]) -> None:
        super().__init__(object)
        self.name, self.instance_of = "The room", None
        self._members = {name: Member(GRID, place * WORD, writable=False) for place, name in enumerate(names) if name}

    def member(self, name: str) -> Member:
        if name not in self._members:
            raise SubsetError(
                f"Of the room, a kernel sees only the grids that clients do, and `{name}` is none: "
                "copy what it needs to a field, in a handler."
            )
        return self._members[name]


class GridType(RefType):
    def check_use(self, name: str, *, writing: bool) -> None:
        if writing:
            raise SubsetError("A move only reads a grid. Change it in a handler, such as `tick`.")


GRID = GridType(Cells)


class BodyType(RefType):
    """The `self` of a move."""

    def __init__(self, kind: BodyKind, sees_room: bool = False) -> None:
        super().__init__(kind.cls)
        self.kind = kind
        self._unseen = ("seat",) if sees_room else ("room", "seat")
        self.controls = TableType(kind.input_class, kind.inputs, "The input")
        self.described: list[dict[str, Any]] = []
        self.length = size_of(Body)
        header = fields_of(Body)
        self._members = {"id": Member(INT, header["id"].offset, writable=False)}
        if kind.inputs:
            self._members["input"] = Member(self.controls, header["input"].offset, writable=False)
        for name in [name for name in self._members if is_games_own(lookup(kind.cls, name))]:
            del self._members[name]
        for name in BUILT_IN:
            self._place(name, header[name].hint, header[name].offset)
        if isinstance(kind.collider, RigidCollider):
            self.described.append({"name": "rotation", "type": "quat", "grid": DEFAULT_GRID, "offset": self.length})
            self.length += required_type(Quat).size
        if kind.collider and kind.collider.scale:
            self.member(kind.collider.scale)

    def member(self, name: str) -> Member | None:
        if name in self.kind.hidden:
            raise SubsetError(
                f"{self.name}.{name} is hidden from its owner, whose browser must predict this code: "
                'declare it visible="owner", or use it only in handlers.'
            )
        if name in self.kind.private and shared_within(self.kind.move):
            raise SubsetError(
                f"{self.name}.{name} is hidden from some players, whose browsers must predict this shared move: "
                "make it visible to all, or use it only in handlers."
            )
        if name in self.kind.fields and name not in self._members:
            hint = self.kind.fields[name]
            if not _fits_a_kernel(hint):
                raise SubsetError(
                    f"A kernel cannot use {self.name}.{name}: keep what it needs in a float, int, bool, Vec3, Quat "
                    "or enum field, and set that in a handler."
                )
            self._place(name, hint, self.length)
            self.length += required_type(hint).size
        if name in self._unseen:
            raise SubsetError(f"A kernel cannot see the {name}: copy what it needs to a field, in a handler.")
        return self._members.get(name)

    def check_use(self, name: str, *, writing: bool) -> None:
        check_passes(self.kind, name, writing=writing)

    def _place(self, name: str, hint: Any, offset: int) -> None:
        self._members[name] = Member(required_type(hint), offset, guard=GUARDS.get(hint))
        grid = GRIDS.get(name, DEFAULT_GRID) if hint in (float, Vec3, Quat) else None
        described: dict[str, Any] = {"name": name, "type": TYPE_NAMES.get(hint, "enum"), "grid": grid, "offset": offset}
        if hint not in TYPE_NAMES:
            described["values"] = [member.name for member in hint]
        self.described.append(described)
