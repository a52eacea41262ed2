"""Which of a game's entity classes a room kind has. A Player names its room, and other entities suit any."""

from __future__ import annotations

import typing
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from tickroom.engine.move import is_predicted
from tickroom.errors import BuildError
from tickroom.rules.entity import Entity, Player
from tickroom.rules.hints import near_name
from tickroom.rules.room import Room


def entities_of(
    room: type[Room], classes: Mapping[str, type[Entity]], rooms: Iterable[type[Room]], still: bool
) -> dict[str, type[Entity]]:
    known = sorted({name for each in rooms for name in _names_of(each)})
    found = {}
    for name, cls in classes.items():
        named = _room_named_by(cls)
        if named is not None and named not in known:
            message = f"{name} plays in {named!r}, which is not a Room. Write Player[ROOM, INPUT]."
            raise BuildError(message + near_name(named, known), *cls._source)
        if named in _names_of(room) if named else not (still and predicted_move(cls)):
            found[name] = cls
    return found


def predicted_move(cls: type[Entity]) -> Any:
    """None if the class has no `move`, or if that is a field or a command, as in chess."""
    move = getattr(cls, "move", None)
    return move if callable(move) and is_predicted(move) else None


def parameters_of(cls: type) -> tuple[Any, ...]:
    """What stands in the brackets of `Player[...]`, through any generic bases."""
    candidates: list[tuple[Any, ...]] = []
    for written in vars(cls).get("__orig_bases__", cls.__bases__):
        base: Any = typing.get_origin(written) or written
        if isinstance(base, type) and issubclass(base, Player):
            given = typing.get_args(written)
            chosen = dict(zip(vars(base)["__parameters__"], given, strict=False))
            candidates.append(given if base is Player else tuple(chosen.get(x, x) for x in parameters_of(base)))
    found = max(candidates, key=lambda each: sum(not isinstance(x, TypeVar) for x in each), default=())
    for quoted in found[1:]:
        if isinstance(quoted, typing.ForwardRef):
            advice = f"Define {quoted.__forward_arg__} above {cls.__name__}, and name it without quotes."
            raise BuildError(f"The second of Player[ROOM, INPUT] is an Input class. {advice}", *vars(cls)["_source"])
    return found


def _room_named_by(cls: type[Entity]) -> str | None:
    for room in parameters_of(cls)[:1]:
        name = getattr(room, "__forward_arg__", getattr(room, "__name__", None))
        return None if name == "Any" or isinstance(room, TypeVar) else name
    return None


def _names_of(room: type[Room]) -> list[str]:
    return [base.__name__ for base in room.__mro__ if issubclass(base, Room)]
