"""Quick getters and setters. Most of a handler's time would otherwise go to the general ones of `Field`."""

from __future__ import annotations

from collections.abc import Callable
from math import isfinite
from typing import Any

from tickroom.rules.fields import Declared, Field
from tickroom.rules.stateful import Stateful
from tickroom.rules.types import BOOL, FLOAT, INT, INT_LIMIT, InvalidValue
from tickroom.vec import Vec3

Setter = Callable[[Any, Any], None]


def speed_up(cls: type[Declared], field: Field) -> None:
    """For a field that has just been given its type."""
    index = field.index

    def read(instance: Declared) -> Any:
        return instance._values[index]

    def read_reference(instance: Declared) -> Any:
        entity = instance._values[index]
        return None if entity is None or entity._gone else entity

    is_number = field.type.own_plain and field.type.fixed_bytes > 0
    field.is_direct = issubclass(cls, Stateful) and is_number
    field.use(read_reference if field.is_ref else read, _number_setter(field) if field.is_direct else field.write)


def slow_down(field: Field) -> None:
    """For a field that lives in kernel memory, or whose every write must be traced to its line."""
    field.is_direct = False
    field.use(_position_getter(field) if field.name == "pos" else field.read, field.write)


def _position_getter(field: Field) -> Callable[[Any], Any]:
    """Until a handler moves a body, its committed row has the same position as kernel memory, ready made."""
    index = field.index

    def read(instance: Stateful) -> Any:
        if instance._body is not None and instance._row and index not in instance._dirty:
            committed = instance._row[index]
            if type(committed) is Vec3:
                return committed
        return field.read(instance)

    return read


def _number_setter(field: Field) -> Setter:
    """A number is checked here and cannot fail at the commit, so there is no need to note which line wrote it."""
    index, check, is_pos = field.index, field.type.check, field.name == "pos"
    is_float, is_int, is_bool = (field.type is each for each in (FLOAT, INT, BOOL))

    def write(instance: Stateful, value: Any) -> None:
        kind = type(value)
        if not (
            (is_int and kind is int and -INT_LIMIT <= value < INT_LIMIT)
            or (is_float and kind is float and isfinite(value))
            or (is_bool and kind is bool)
        ):
            try:
                value = check(value)
            except InvalidValue:
                field.checked(instance, value)  # which says where
        instance._values[index] = value
        world = instance._world
        if world is not None and not instance._gone:
            dirty = instance._dirty
            if not dirty:
                world.touch(instance)
            dirty[index] = None
            if is_pos:
                world.space.moved.add(instance._id)

    return write
