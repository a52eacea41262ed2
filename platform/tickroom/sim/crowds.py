"""Reads and writes the positions of many entities at once, as a kernel has them: three numbers each."""

from __future__ import annotations

from typing import Any, Final

from tickroom.rules.fields import Field
from tickroom.rules.types import VEC3
from tickroom.sim.space import POS
from tickroom.sim.state import State
from tickroom.vec import Vec3

_new_tuple: Final[Any] = tuple.__new__  # Vec3's own constructor is a Python function, and twice as slow


def positions_of(members: list[Any]) -> list[Any]:
    """`member.pos` of each."""
    positions = []
    cls, is_direct = None, False
    for member in members:
        if type(member) is not cls:
            cls, is_direct = type(member), _has_direct_pos(type(member))
        positions.append(member._values[POS] if is_direct else member.pos)
    return positions


def move_all(members: list[Any], numbers: list[Any]) -> None:
    """What `member.pos = ...` does, for each that moves. The numbers must be finite floats."""
    world = getattr(members[0], "_world", None) if members else None
    state: State | None = None if world is None else world.state
    cls, is_direct, at = None, False, 0
    for member in members:
        if type(member) is not cls:
            cls, is_direct = type(member), _has_direct_pos(type(member))
        end: Any = (numbers[at], numbers[at + 1], numbers[at + 2])
        at += 3
        if is_direct and state is not None and member._world is world and not member._gone:
            values: list[Any] = member._values
            if end != values[POS]:
                values[POS] = _new_tuple(Vec3, end)
                dirty: dict[int, Any] = member._dirty
                if not dirty:
                    state.touched.append(member)
                dirty[POS] = None
                state.space.moved.add(member._id)
        elif end != member.pos:
            member.pos = _new_tuple(Vec3, end)


def _has_direct_pos(cls: type) -> bool:
    field = getattr(cls, "pos", None)
    return isinstance(field, Field) and field.is_direct and field.type is VEC3 and field.index == POS
