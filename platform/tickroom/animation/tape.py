"""A machine's state as bytes, which is what is saved and sent. `kernels/timing.py` reads the same format.

A tape lists the states that show, by region and oldest first, as unsigned LEB128 numbers. It says when things began
rather than how far they have come, so it stays the same while clips merely play. The tape that a tick leaves gives the
pose at every moment since the tick before, and agrees at that moment with the tape it replaced.

A clip jumps once if a deploy changes its length or speed. A blend moves between two clips in steps of 1/1,024.
"""

from __future__ import annotations

import struct
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

_MAX_SHIFT = 42
_PAST = struct.Struct("<QH")


class Playing(NamedTuple):
    """All but the first two are a blend tree's, and are stored only for one."""

    state: int
    started: int  # a tick
    is_tree: bool = False
    anchor: int = 0  # the tick when the blend last began to move
    phase: int = 0  # at the anchor, in PHASE_STEPS of a cycle
    before: int = 0  # the blend's position at the anchor, in BLEND_STEPS for each clip
    position: int = 0  # and from a tick later


def write_tape(shown: Iterable[Playing]) -> bytes:
    tape = bytearray()
    for state, started, is_tree, anchor, *blend in shown:
        for number in (2 * state + 1, started, anchor - started, *blend) if is_tree else (2 * state, started):
            while number > 0x7F:
                tape.append(number & 0x7F | 0x80)
                number >>= 7
            tape.append(number)
    return bytes(tape)


@lru_cache(maxsize=4096)
def read_tape(tape: bytes) -> tuple[Playing, ...]:
    """Raises ValueError."""
    numbers, shown = _numbers(tape), []
    try:
        for head in numbers:
            started = next(numbers)
            tree = (True, started + next(numbers), next(numbers), next(numbers), next(numbers)) if head & 1 else ()
            shown.append(Playing(head >> 1, started, *tree))
    except StopIteration:
        raise ValueError("it is cut short") from None
    return tuple(shown)


def _numbers(tape: bytes) -> Iterator[int]:
    number = shift = 0
    for byte in tape:
        number |= (byte & 0x7F) << shift
        shift += 7
        if byte < 0x80:
            yield number
            number = shift = 0
        elif shift > _MAX_SHIFT:
            break
    if shift:
        raise ValueError("a number does not end")


def write_past(tapes: Iterable[tuple[int, bytes]]) -> bytes:
    """Replaced tapes, oldest first, each with the last tick that it covers."""
    return b"".join(_PAST.pack(until, len(tape)) + tape for until, tape in tapes)


def read_past(past: bytes) -> list[tuple[int, bytes]]:
    """Raises ValueError."""
    tapes, at = [], 0
    while at + _PAST.size <= len(past):
        until, length = _PAST.unpack_from(past, at)
        at += _PAST.size + length
        tapes.append((until, past[at - length : at]))
    if at != len(past):
        raise ValueError("it is cut short")
    return tapes
