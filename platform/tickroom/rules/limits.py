"""Bounds that rules put on a value, as in `Annotated[int, Range(0, 3)]`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Range:
    """A number lies between `min` and `max`, both included."""

    min: float
    max: float


@dataclass(frozen=True)
class MaxLength:
    """A string, list or dict holds at most this many items."""

    most: int
