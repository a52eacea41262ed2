"""Plain values as JSON has them, for backends, operators and tests."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Mapping
from typing import Any

from tickroom.slices import Later


def to_base64(value: bytes) -> str:
    return b64encode(value).decode()


def to_json(kind: Mapping[str, Any], value: Any, later: Later | None = None) -> Any:
    """A plain value as JSON has it: a vector is {x, y, z}, bytes are base64, and keys are strings.

    With `later`, its lists and dicts stay empty until that fills them.
    """
    tag = kind["t"]
    if value is None:
        return None
    if tag in ("vec3", "quat"):
        return dict(zip("xyzw", value, strict=False))
    if tag == "bytes":
        return to_base64(value)
    if tag == "grid":
        return {**value, "chunks": list(map(to_base64, value["chunks"]))}
    if tag == "optional":
        return to_json(kind["of"], value, later)
    if tag == "list":
        items = (to_json(kind["of"], each, later) for each in value)
        return later.list_of(items) if later else list(items)
    if tag == "tuple":
        return [to_json(of, each, later) for of, each in zip(kind["items"], value, strict=True)]
    if tag == "dict":
        pairs = ((str(key), to_json(kind["of"], each, later)) for key, each in value.items())
        return later.dict_of(pairs) if later else dict(pairs)
    if tag == "record":
        return {each["name"]: to_json(each["type"], value[each["name"]], later) for each in kind["fields"]}
    return value
