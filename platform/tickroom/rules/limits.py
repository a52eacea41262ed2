"""Bounds that rules put on a value, as in `Annotated[int, Range(0, 3)]`, and those on names and colors."""

import re
from dataclasses import dataclass

NAME_PATTERN = re.compile(r"[a-z][a-z0-9_-]{0,39}")  # of games, room kinds and levels: safe in keys and URLs
MAX_ROOM_NAME = 128  # characters, whether a join or a portal names the room
COLOR_PATTERN = re.compile(r"#[0-9a-fA-F]{6}")


@dataclass(frozen=True)
class Range:
    """A number lies between `min` and `max`, both included."""

    min: float
    max: float

    def __post_init__(self) -> None:
        if not self.min <= self.max:
            raise ValueError(f"A Range goes from its least to its most, not from {self.min!r} to {self.max!r}.")


@dataclass(frozen=True)
class MaxLength:
    """A string, bytes or a collection holds at most this many items."""

    most: int

    def __post_init__(self) -> None:
        if type(self.most) is not int or not 0 <= self.most < 2**63:
            raise ValueError(f"A MaxLength is a whole number from 0, not {self.most!r}.")
