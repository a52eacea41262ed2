"""Reaching values: Python's constants, attributes, and items of tuples and arrays."""

from __future__ import annotations

import inspect
from collections.abc import Hashable
from enum import Enum, Flag, IntFlag
from functools import reduce
from types import FunctionType, ModuleType
from typing import Any

from tickroom.kernel.convert import coerce, common_type, unwrap
from tickroom.kernel.frame import Frame
from tickroom.kernel.types import is_record
from tickroom.kernel.values import (
    INT,
    NONE,
    ArrayType,
    EnumType,
    Place,
    RecordType,
    RefType,
    Static,
    SubsetError,
    Value,
    number,
    required_type,
    scalar,
    tuple_of,
)

MAX_TUPLE = 256
MISSING = object()


def constant(frame: Frame, target: Any) -> Value:
    """A Python object as the kernel sees it, fixed at build time."""
    if target is None:
        return Value(NONE)
    if isinstance(target, Enum) and not isinstance(target, IntFlag):
        if isinstance(target, Flag):
            raise SubsetError(f"A kernel cannot use the Flag {type(target).__name__}: make it an IntFlag.")
        return scalar(required_type(type(target)), f"(i64.const {list(type(target)).index(target)})")
    if isinstance(target, int | float):
        return number(target)
    if isinstance(target, tuple):
        return _constant_tuple(frame, target)
    if isinstance(target, Hashable) and (callable(target) or isinstance(target, str | ModuleType)):
        return frame.compiler.singletons.get(target) or Value(Static(target))
    raise SubsetError(f"A kernel cannot read a {type(target).__name__}: make it a number, a tuple or a NamedTuple.")


def _constant_tuple(frame: Frame, target: tuple[Any, ...]) -> Value:
    if len(target) > MAX_TUPLE:
        raise SubsetError(f"A tuple in a kernel has at most {MAX_TUPLE} items.")
    items = [constant(frame, item) for item in target]
    if not is_record(type(target)):
        return tuple_of(items)
    return coerce(frame, tuple_of(items, type(target)), required_type(type(target)), "This field")


def fetch(frame: Frame, found: Value | Place) -> Value:
    return frame.out.load(found) if isinstance(found, Place) else found


def class_attribute(cls: type, name: str) -> Any:
    return inspect.getattr_static(cls, name, MISSING)


def attribute(frame: Frame, owner: Value | Place, name: str) -> Value | Place:
    if isinstance(owner, Place) and isinstance(owner.type, RecordType) and name in owner.type.names:
        index = owner.type.names.index(name)
        return Place(owner.type.items[index], owner.address, owner.offset + owner.type.offset_of(index), False)
    value = unwrap(frame, fetch(frame, owner))
    kind = value.type
    if isinstance(kind, RecordType) and name in kind.names:
        return value.items()[kind.names.index(name)]
    if isinstance(kind, RefType) and (member := kind.member(name)):
        return Place(member.type, frame.out.share(value).code, member.offset, member.writable, member.guard)
    if isinstance(kind, Static) and hasattr(kind.target, name):
        return constant(frame, getattr(kind.target, name))
    if isinstance(kind, EnumType) and name == "value":
        values = constant(frame, tuple(member.value for member in kind.cls))
        return item(frame, values, Value(INT, value.parts))
    found = class_attribute(kind.cls, name) if isinstance(kind, RecordType | RefType | EnumType) else MISSING
    if isinstance(found, property):
        return frame.call(found.fget, value)
    if isinstance(found, FunctionType):
        raise SubsetError(f"`{name}` is a method: call it.")
    if found is MISSING or hasattr(found, "__get__"):
        raise SubsetError(f"{kind} has no attribute `{name}` that a kernel can use.")
    return constant(frame, found)


def item(frame: Frame, owner: Value, index: Value) -> Value | Place:
    owner = frame.out.share(unwrap(frame, owner))
    index = frame.out.share(coerce(frame, index, INT, "An index"))
    if not isinstance(owner.type, ArrayType):
        return _tuple_item(frame, owner.items(), index)
    start, length = owner.parts
    frame.fault_if(f"(i64.ge_u {index.code} (i64.extend_i32_u {length}))", "index_out_of_range")
    address = frame.out.temporary(
        "i32", f"(i32.add {start} (i32.mul (i32.wrap_i64 {index.code}) (i32.const {owner.type.stride})))"
    )
    if owner.type.storage is None:
        return scalar(owner.type.item, address)
    return Place(owner.type.item, address, 0, storage=owner.type.storage)


def _tuple_item(frame: Frame, items: list[Value], index: Value) -> Value:
    count = len(items)
    if index.known is not None and -count <= index.known < count:
        return items[int(index.known)]
    if not items:
        raise SubsetError("This tuple is empty.")
    kind = reduce(common_type, [value.type for value in items])
    from_end = f"(i64.add {index.code} (i64.const {count}))"
    position = frame.out.temporary("i64", f"(select {from_end} {index.code} (i64.lt_s {index.code} (i64.const 0)))")
    frame.fault_if(f"(i64.ge_u {position} (i64.const {count}))", "index_out_of_range")
    result = frame.out.variable(kind)
    for place, value in enumerate(items):
        frame.out.emit(f"(i64.eq {position} (i64.const {place})) if")
        frame.out.assign(result, coerce(frame, value, kind, "An item").code)
        frame.out.emit("end")
    return result


def store(frame: Frame, place: Value | Place, value: Value, name: str) -> None:
    if not isinstance(place, Place) or not place.writable:
        raise SubsetError(f"`{name}` is read-only. To change part of a vector, assign a whole new Vec3(x, y, z).")
    value = frame.out.share(coerce(frame, value, place.type, f"`{name}`"))
    if place.guard:
        frame.call(place.guard, value)
    if place.storage == "i32":
        frame.fault_if(f"(i64.ne {value.code} (i64.extend32_s {value.code}))", "overflow")
    frame.out.store(place, value)
