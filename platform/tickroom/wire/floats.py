"""Protocol 2's change to a float or a vector: the bytes in which it differs from a guess. Nothing is rounded.

Two doubles that are close agree in their high bytes. The guess is the value that the client holds or, for something on
the move, that value plus its last change, which is then right to within a byte. A crowd moves by whole steps
of 1/4096, which are shorter still, and much quicker to work out.
"""

from __future__ import annotations

import struct
from collections.abc import Sequence
from typing import Final

from tickroom.wire.binary import BadMessageError, Reader, byte, sint, unzigzag

_DOUBLES = {count: struct.Struct(f"<{count}d") for count in (1, 3, 4)}
_pack_vec3 = _DOUBLES[3].pack
_from_bytes = int.from_bytes
_MISFIT: Final = "a float's change does not fit what is held"
GOES_ON: Final = 1  # this and the next are the bits of a mode
IN_STEPS: Final = 2
STEP: Final = 1 / 4096
_NO_STEPS: Final = 1 << 27  # from here on, steps would be no shorter than a round number's bytes

Floats = tuple[float, ...]


def _guess(held: Sequence[float], earlier: Sequence[float] | None) -> bytes:
    """Adding 0.0 takes the sign off a zero, of which a client is not always told."""
    if earlier is None:
        return _DOUBLES[len(held)].pack(*[each + 0.0 for each in held])
    return _DOUBLES[len(held)].pack(*[now + (now - then) + 0.0 for now, then in zip(held, earlier, strict=True)])


def floats_change(earlier: Sequence[float] | None, held: Sequence[float], new: Sequence[float]) -> bytes:
    count = len(new)
    differences = _from_bytes(_DOUBLES[count].pack(*new)) ^ _from_bytes(_guess(held, earlier))
    all_bytes = differences.to_bytes(8 * count)
    parts = [all_bytes[at : at + 8].rstrip(b"\0") for at in range(0, 8 * count, 8)]
    head = (earlier is not None) | sum(len(part) << 4 * place for place, part in enumerate(parts, 1))
    return head.to_bytes(count // 2 + 1, "little") + b"".join(parts)


def vec3_change(earlier: Floats | None, held: Floats, new: Floats, steps: bool) -> bytes:
    """`floats_change` without its loops, since positions are most of what is sent. `steps` allows `IN_STEPS`."""
    x, y, z = held
    head = 0
    if earlier is not None:
        x, y, z, head = x + (x - earlier[0]), y + (y - earlier[1]), z + (z - earlier[2]), GOES_ON
    if steps:
        dx, dy, dz = _steps_between(x, new[0]), _steps_between(y, new[1]), _steps_between(z, new[2])
        if dx != _NO_STEPS and dy != _NO_STEPS and dz != _NO_STEPS:
            if dz:
                return byte(head | IN_STEPS | 3 << 4) + sint(dx) + sint(dy) + sint(dz)
            return byte(head | IN_STEPS | 2 << 4) + sint(dx) + sint(dy) if dx or dy else byte(head | IN_STEPS)
    differences = _from_bytes(_pack_vec3(*new)) ^ _from_bytes(_pack_vec3(x + 0.0, y + 0.0, z + 0.0))
    all_bytes = differences.to_bytes(24)
    first, second, third = all_bytes[:8].rstrip(b"\0"), all_bytes[8:16].rstrip(b"\0"), all_bytes[16:].rstrip(b"\0")
    return byte(head | len(first) << 4) + byte(len(second) | len(third) << 4) + first + second + third


def _steps_between(guess: float, value: float) -> int:
    """Or `_NO_STEPS`, if no number of them gives exactly that value."""
    distance = (value - guess) / STEP
    if not abs(distance) < _NO_STEPS:
        return _NO_STEPS
    steps = int(distance)
    return steps if guess + steps * STEP == value else _NO_STEPS


def read_floats_change(reader: Reader, earlier: Sequence[float] | None, held: Sequence[float]) -> Floats:
    count, first = len(held), reader.byte()
    if first & 15 & ~IN_STEPS > (earlier is not None):
        raise BadMessageError(_MISFIT)
    guess = _guess(held, earlier if first & GOES_ON else None)
    if first & IN_STEPS:
        if first >> 4 > count:
            raise BadMessageError(_MISFIT)
        parts: Floats = _DOUBLES[count].unpack(guess)
        return (*[each + unzigzag(reader.uint()) * STEP for each in parts[: first >> 4]], *parts[first >> 4 :])
    head = first | _from_bytes(reader.take(count // 2), "little") << 8
    lengths = [head >> 4 * place & 15 for place in range(1, count + 1)]
    if max(lengths) > 8:
        raise BadMessageError(_MISFIT)
    differences = b"".join([reader.take(length).ljust(8, b"\0") for length in lengths])
    return _DOUBLES[count].unpack((_from_bytes(differences) ^ _from_bytes(guess)).to_bytes(8 * count))
