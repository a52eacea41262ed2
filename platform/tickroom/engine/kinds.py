"""What the rules tell the engine's linker, and what it gives back."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Set
from typing import Any, NamedTuple

from tickroom.physics.shapes import Collider

ABI_VERSION = 1  # of the module's entry points, its layout and its images; platform/web/src/engine has the same number
MAX_BODIES = 4096


class BodyKind(NamedTuple):
    """An entity class that has a predicted `move`, a collider, or both."""

    name: str
    cls: type
    fields: Mapping[str, Any]
    hidden: Set[str]
    inputs: Mapping[str, Any]
    move: Callable[..., None] | None
    collider: Collider | None


class Kernel(NamedTuple):
    """A compiled module. `layout` is JSON: where things lie in its memory, and what its faults mean."""

    wasm: bytes
    layout: dict[str, Any]
