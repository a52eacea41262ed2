"""Variable-length integers, floats and strings, and a reader that never runs off its message."""

from __future__ import annotations

import struct
from typing import Final

from mypy_extensions import mypyc_attr

from tickroom.errors import TickroomError

_FLOAT = struct.Struct("<d")
_BYTES: Final = [bytes((value,)) for value in range(256)]
_TWO_BYTES: Final = struct.Struct("<H").pack
_LISTED: Final = 4098  # most numbers are small, and looking one up is several times quicker than encoding it
_SMALL: Final = _BYTES[:128] + [bytes((value & 127 | 128, value >> 7)) for value in range(128, _LISTED)]


@mypyc_attr(native_class=False)
class BadMessageError(TickroomError):
    """A message that does not follow the protocol."""

    def __init__(self, cause: str) -> None:
        super().__init__("bad_message", f"A message cannot be read: {cause}.")


def byte(value: int) -> bytes:
    return _BYTES[value]


def uint(value: int) -> bytes:
    """Seven bits to a byte, lowest first; the top bit says that more follow."""
    if 0 <= value < _LISTED:
        return _SMALL[value]
    if 0 <= value < 128 * 128:
        return _TWO_BYTES(value & 127 | 128 | value >> 7 << 8)
    out = bytearray()
    while value >= 128:
        out.append(value & 127 | 128)
        value >>= 7
    return bytes(out) + bytes((value,))


def read_uints(data: bytes) -> list[int]:
    """Bytes that are all numbers. One loop over them is several times quicker than a `Reader`."""
    numbers = []
    value = shift = 0
    for byte in data:
        if byte < 128:
            numbers.append(value | byte << shift)
            value = shift = 0
        elif shift < 63:
            value |= (byte & 127) << shift
            shift += 7
        else:
            raise BadMessageError("a number is longer than 64 bits")
    if shift:
        raise BadMessageError("it ends early")
    return numbers


def zigzag(value: int) -> int:
    return value * 2 if value >= 0 else -value * 2 - 1


def unzigzag(value: int) -> int:
    return -(value >> 1) - 1 if value & 1 else value >> 1


def sint(value: int) -> bytes:
    return uint(zigzag(value))


def float64(value: float) -> bytes:
    return _FLOAT.pack(value)


def text(value: str) -> bytes:
    data = value.encode(errors="replace")
    return uint(len(data)) + data


class Reader:
    """Reads one message from the front. Whatever goes wrong is a `BadMessageError`."""

    __slots__ = ("_at", "_data")

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._at = 0

    @property
    def left(self) -> int:
        return len(self._data) - self._at

    def byte(self) -> int:
        try:
            value = self._data[self._at]
        except IndexError:
            raise BadMessageError("it ends early") from None
        self._at += 1
        return value

    def uint(self, bits: int = 53) -> int:
        value = self.byte()
        if value < 128:
            return value
        value &= 127
        for shift in range(7, bits, 7):
            part = self.byte()
            value |= (part & 127) << shift
            if part < 128 and not value >> bits:
                return value
        raise BadMessageError(f"a number is longer than {bits} bits")

    def sint(self) -> int:
        return unzigzag(self.uint(64))

    def float64(self) -> float:
        value: float = _FLOAT.unpack(self.take(8))[0]
        return value

    def take(self, size: int) -> bytes:
        if size > self.left:
            raise BadMessageError("it ends early")
        self._at += size
        return self._data[self._at - size : self._at]

    def text(self) -> str:
        try:
            return self.take(self.uint()).decode()
        except UnicodeDecodeError:
            raise BadMessageError("a string is not UTF-8") from None

    def finish(self) -> None:
        if self.left:
            raise BadMessageError(f"{self.left} bytes are left over")
