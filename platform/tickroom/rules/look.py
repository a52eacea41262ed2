"""How the default viewer draws an entity."""

from __future__ import annotations

import typing
from dataclasses import dataclass
from typing import Any, Literal

from tickroom.rules.limits import COLOR_PATTERN
from tickroom.vec import Vec3

Shape = Literal["capsule", "sphere", "box", "coin", "none"]


@dataclass(frozen=True)
class Look:
    """A simple shape, or a glTF `model` under the game's assets folder. Players with no color each get their own."""

    shape: Shape = "box"
    color: str | None = None
    size: Vec3 = Vec3(1.0, 1.0, 1.0)  # noqa: RUF009 - a Vec3 is immutable
    model: str | None = None

    def __post_init__(self) -> None:
        if self.shape not in typing.get_args(Shape):
            raise ValueError(f"A Look's shape is one of {', '.join(typing.get_args(Shape))}, not {self.shape!r}.")
        if self.color is not None and not COLOR_PATTERN.fullmatch(self.color):
            raise ValueError(f"A Look's color is written like '#ffcc00', not {self.color!r}.")

    def _describe(self) -> dict[str, Any]:
        return {"shape": self.shape, "color": self.color, "size": list(self.size), "model": self.model}
