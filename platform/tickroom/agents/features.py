"""Declared fields as a fixed count of numbers. Text, bytes and grids give none."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from struct import Struct
from typing import Any, NamedTuple

from tickroom.agents.actions import every_value
from tickroom.agents.unrolled import unrolled
from tickroom.wire.session import as_json

MAX_COUNTED = 128  # a list whose elements have at most this many possible values gives a count of each

_SCALARS = ("int", "float", "bool")


class Feature(NamedTuple):
    width: int
    read: Callable[[Any, int], Sequence[float]]  # takes a value, and the viewer's entity


class Packer(NamedTuple):
    width: int
    pack: Callable[[dict[str, Any], int], bytes]  # takes values by name, and the viewer's entity; gives float64s


def fields_packer(fields: Sequence[Mapping[str, Any]]) -> Packer:
    width, terms, names = _terms(fields)
    return Packer(width, unrolled("values, me", f"pack({terms})", {"pack": Struct(f"{width}d").pack, **names}))


def _terms(fields: Sequence[Mapping[str, Any]]) -> tuple[int, str, dict[str, Any]]:
    """How many numbers there are, the source that lists them, and what it calls. Vectors are first, then scalars."""
    vectors, scalars, others, names, width = [], [], [], {}, 0
    for at, each in enumerate(fields):
        value, feature = f"values[{each['name']!r}]", _feature(each["type"])
        width += feature.width
        if each["type"]["t"] == "vec3":
            vectors.append(f"(vector := {value})[0], vector[1], vector[2]")
        elif each["type"]["t"] in _SCALARS:
            scalars.append(value)
        elif feature.width:
            names[f"read_{at}"] = feature.read
            others.append(f"*read_{at}({value}, me)")
    return width, ", ".join(vectors + scalars + others), names


def _feature(kind: Mapping[str, Any]) -> Feature:
    match kind["t"]:
        case "int" | "float" | "bool":
            return Feature(1, lambda value, _: (value,))
        case "vec3" | "quat":
            return Feature(3 if kind["t"] == "vec3" else 4, lambda value, _: value)
        case "enum":
            return Feature(len(kind["values"]), lambda value, _: [value == each for each in kind["values"]])
        case "ref":
            return Feature(1, lambda value, me: (value == me,))
        case "record":
            width, terms, names = _terms(kind["fields"])
            read = unrolled("values, me", f"[{terms}]", names)
            return Feature(width, lambda value, me: read(value.__dict__, me))
        case "optional":
            width, read = _feature(kind["of"])
            return Feature(1 + width, lambda value, me: [0] * (1 + width) if value is None else [1, *read(value, me)])
        case "tuple":
            return _tuple_feature([_feature(each) for each in kind["items"]])
        case "list" if 0 < len(possible := every_value(kind["of"])) <= MAX_COUNTED:
            return _counts_feature(possible)
        case "list" | "dict":
            return Feature(1, lambda value, _: (len(value),))
    return Feature(0, lambda *_: ())


def _tuple_feature(parts: Sequence[Feature]) -> Feature:
    def read(value: Any, me: int) -> list[float]:
        return [number for part, item in zip(parts, value, strict=True) for number in part.read(item, me)]

    return Feature(sum(part.width for part in parts), read)


def _counts_feature(possible: Sequence[Any]) -> Feature:
    places = {json.dumps(each): place for place, each in enumerate(possible)}

    def read(value: Any, _: int) -> list[float]:
        counts = [0.0] * len(places)
        for each in value:
            counts[places[json.dumps(as_json(each))]] += 1
        return counts

    return Feature(len(places), read)
