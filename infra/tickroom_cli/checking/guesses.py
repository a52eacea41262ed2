"""Values that a client might send, made up from a schema's types."""

from __future__ import annotations

import base64
import json
from collections.abc import Mapping, Sequence
from random import Random
from typing import Any

_WORDS = ("", "a", "hello", "Zoë 🎲", "<b>&", "0")
_NUMBERS = (0, 1, 2, 3, -1, 10, 1000)
_FAR = 2**53  # no browser sends more, so an open end is taken to lie here


def guess(described: Mapping[str, Any], rng: Random, entities: Sequence[int] = ()) -> Any:
    """A valid value of a type, in JSON's form. Its edges come up often, since that is where rules break."""

    def inner(key: str) -> Any:
        return guess(described[key], rng, entities)

    count = rng.randint(0, min(3, described.get("max_length", 3)))
    match described["t"]:
        case "int" if "choices" in described:
            return rng.choice(described["choices"])
        case "str" if "json" in described:
            return json.dumps(inner("json"))
        case "tuple":
            return [guess(each, rng, entities) for each in described["items"]]
        case "int" if "min" in described:
            return rng.randint(*map(int, _ends(described)))
        case "float" if "min" in described:
            return rng.choice((*_ends(described), rng.uniform(*_ends(described))))
        case "int" | "float":
            return rng.choice(_NUMBERS)
        case "bool":
            return rng.random() < 0.5
        case "str":
            return rng.choice(_WORDS)[: described.get("max_length")]
        case "vec3":
            return {axis: rng.uniform(-10, 10) for axis in "xyz"}
        case "quat":
            return {"x": 0.0, "y": 0.0, "z": 0.0, "w": 1.0}
        case "bytes":
            return base64.b64encode(rng.randbytes(count)).decode()
        case "enum":
            return rng.choice(described["values"])
        case "ref":
            return rng.choice(entities or [0])
        case "optional":
            return inner("of") if count else None
        case "list":
            return [inner("of") for _ in range(count)]
        case "dict":
            return {str(inner("key")): inner("of") for _ in range(count)}
    return {each["name"]: guess(each["type"], rng, entities) for each in described["fields"]}


def _ends(described: Mapping[str, Any]) -> tuple[float, float]:
    low, high = described["min"], described["max"]
    return min(high, max(low, -_FAR)), max(low, min(high, _FAR))


def guess_arguments(command: Mapping[str, Any], rng: Random, ids: Sequence[int]) -> Any:
    """For a command, as a schema describes it."""
    return guess({"t": "record", "fields": command["arguments"]}, rng, ids)
