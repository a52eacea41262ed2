"""Declared values on the wire. The schema gives each value's type, so the bytes carry no tags."""

from __future__ import annotations

import struct
from base64 import b64decode
from collections.abc import Callable, Mapping
from typing import Any, NoReturn

from tickroom.physics.shapes import Quat
from tickroom.vec import Vec3
from tickroom.wire.binary import BadMessageError, Reader, float64, sint, text, uint, unzigzag
from tickroom.wire.steps import GridSteps

Type = Mapping[str, Any]
Encoder = Callable[[Any], bytes]
ChangeEncoder = Callable[[Any, Any], bytes]

_ZEROS: dict[str, Any] = {"float": 0.0, "vec3": (0.0,) * 3, "quat": (0.0,) * 4}
MAX_EMPTY_ITEMS = 65_536  # records without fields take no bytes, so a message's length does not bound them


class Fields:
    """Read-only values, by attribute or by key. `vars()` gives them as a dict."""

    def __init__(self, values: dict[str, Any]) -> None:
        _set_values(self, values)

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"There is no field {name!r} that you may see.")

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("What the server sent is read-only.")

    def __getitem__(self, name: str) -> Any:
        return self.__dict__[name]

    def __contains__(self, name: str) -> bool:
        return name in self.__dict__

    def __eq__(self, other: object) -> bool:
        return self.__dict__ == (other.__dict__ if isinstance(other, Fields) else other)

    def __reduce__(self) -> tuple[type[Fields], tuple[dict[str, Any]]]:
        return Fields, (self.__dict__,)

    def __repr__(self) -> str:
        return f"Fields({', '.join(f'{name}={value!r}' for name, value in self.__dict__.items())})"


_set_values = vars(Fields)["__dict__"].__set__  # quicker than `object.__setattr__`


def change_encoder(kind: Type, grid: float | None) -> ChangeEncoder:
    """Encodes a field's new value for a client that holds the old. Only floats on a grid make use of the old."""
    one: ChangeEncoder = GridSteps(grid).of_float if grid else lambda _, new: float64(new)
    if kind["t"] == "float":
        return one
    if kind["t"] == "vec3" and grid:
        return GridSteps(grid).of_vec3
    if kind["t"] in ("vec3", "quat"):
        return lambda old, new: b"".join(map(one, old, new))
    whole = encoder(kind, grid)
    return lambda _, new: whole(new)


_SIMPLE: dict[str, Encoder] = {
    "int": sint,
    "bool": lambda value: b"\1" if value else b"\0",
    "str": text,
    "bytes": lambda value: uint(len(value)) + value,
    "ref": lambda value: uint(value or 0),
}


def encoder(kind: Type, grid: float | None = None) -> Encoder:
    """Encodes a plain value whole."""
    tag = kind["t"]
    if tag in _SIMPLE:
        return _SIMPLE[tag]
    if tag in _ZEROS and not grid:
        pack = struct.Struct({"float": "<d", "vec3": "<3d", "quat": "<4d"}[tag]).pack
        return pack if tag == "float" else lambda value: pack(*value)
    if tag in _ZEROS:
        change, zero = change_encoder(kind, grid), _ZEROS[tag]
        return lambda value: change(zero, value)
    if tag == "enum":
        return {name: uint(index) for index, name in enumerate(kind["values"])}.__getitem__
    if tag == "record":
        fields = [(each["name"], encoder(each["type"], grid)) for each in kind["fields"]]
        return lambda value: b"".join([encode(value[name]) for name, encode in fields])
    if tag == "tuple":
        parts = [encoder(each, grid) for each in kind["items"]]
        return lambda value: b"".join([encode(each) for encode, each in zip(parts, value, strict=True)])
    item = encoder(kind["of"], grid)
    if tag == "optional":
        return lambda value: b"\0" if value is None else b"\1" + item(value)
    if tag == "list":
        return lambda value: uint(len(value)) + b"".join(map(item, value))
    key = encoder(kind["key"])
    return lambda value: uint(len(value)) + b"".join([key(name) + item(each) for name, each in value.items()])


def has_parts(kind: Type) -> bool:
    """Whether protocol 2 sends a change to it as edits."""
    return has_parts(kind["of"]) if kind["t"] == "optional" else kind["t"] in ("list", "dict", "record")


def _read_float(reader: Reader, grid: float | None, old: float) -> float:
    code = reader.uint() if grid else 0
    return old + unzigzag(code - 1) * grid if code and grid else reader.float64()


def _read_count(reader: Reader) -> int:
    count = reader.uint()
    if count > max(reader.left, MAX_EMPTY_ITEMS):
        raise BadMessageError("a list is longer than its message")
    return count


def read_value(reader: Reader, kind: Type, grid: float | None = None, old: Any = None) -> Any:
    """Reads a value as a client shows it. With `old`, it reads what `change_encoder` wrote."""
    match kind["t"]:
        case "vec3":
            x, y, z = old or _ZEROS["vec3"]
            return Vec3(_read_float(reader, grid, x), _read_float(reader, grid, y), _read_float(reader, grid, z))
        case "quat":
            return Quat(*(_read_float(reader, grid, part) for part in old or _ZEROS["quat"]))
        case "float":
            return _read_float(reader, grid, old or 0.0)
        case "int":
            return reader.sint()
        case "bool":
            return reader.byte() != 0
        case "str":
            return reader.text()
        case "bytes":
            return reader.take(reader.uint())
        case "ref":
            return reader.uint() or None
        case "enum":
            index = reader.uint()
            if index >= len(kind["values"]):
                raise BadMessageError(f"{kind['name']} has no member {index}")
            return kind["values"][index]
        case "grid":
            from tickroom.wire.grids import read_grid  # only a game with a grid loads numpy for it

            return read_grid(reader)
        case "optional":
            return read_value(reader, kind["of"], grid) if reader.byte() else None
        case "list":
            return [read_value(reader, kind["of"], grid) for _ in range(_read_count(reader))]
        case "tuple":
            return tuple([read_value(reader, each, grid) for each in kind["items"]])
        case "dict":
            count = _read_count(reader)
            return {read_value(reader, kind["key"]): read_value(reader, kind["of"], grid) for _ in range(count)}
    return Fields({each["name"]: read_value(reader, each["type"], grid) for each in kind["fields"]})


def from_reply(kind: Type | None, value: Any) -> Any:
    """A command's reply, which travels as JSON, in the form that `read_value` gives."""
    if kind is None or value is None:
        return value
    tag = kind["t"]
    if tag in ("vec3", "quat"):
        return Vec3(*value) if tag == "vec3" else Quat(*value)
    if tag == "bytes":
        return b64decode(value)
    if tag == "optional":
        return from_reply(kind["of"], value)
    if tag == "list":
        return [from_reply(kind["of"], each) for each in value]
    if tag == "tuple":
        return tuple([from_reply(of, each) for of, each in zip(kind["items"], value, strict=True)])
    if tag == "dict":
        as_key = int if kind["key"]["t"] == "int" else str
        return {as_key(key): from_reply(kind["of"], each) for key, each in value.items()}
    if tag == "record":
        return Fields({each["name"]: from_reply(each["type"], value[each["name"]]) for each in kind["fields"]})
    return value
