"""Plain data to bytes and hashes."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from hashlib import blake2b
from typing import Any

import msgpack

from tickroom.errors import TickroomError

NIL: bytes = msgpack.packb(None)


def array_header(length: int) -> bytes:
    """What comes before that many packed items."""
    return _header(length, 0x90, 0xDC)


def map_header(length: int) -> bytes:
    return _header(length, 0x80, 0xDE)


def _header(length: int, short: int, long: int) -> bytes:
    if length < 16:
        return bytes((short | length,))
    return struct.pack(">BH", long, length) if length < 2**16 else struct.pack(">BI", long + 1, length)


def pack(plain: Any) -> bytes:
    packed: bytes = msgpack.packb(plain, buf_size=256)
    return packed


def unpack(packed: bytes) -> Any:
    return msgpack.unpackb(packed, strict_map_key=False)


def unpack_each(packed: bytes) -> Iterator[Any]:
    """Values that were packed one after another."""
    reader = msgpack.Unpacker(strict_map_key=False, max_buffer_size=len(packed) + 1)
    reader.feed(packed)
    yield from reader


def digest(packed: bytes) -> int:
    return int.from_bytes(blake2b(packed, digest_size=8).digest(), "little")


def pack_within(plain: Any, most_bytes: int, what: str) -> bytes:
    packed = pack(plain)
    if len(packed) > most_bytes:
        message = f"This {what} takes {len(packed):,} bytes, and the limit is {most_bytes:,}."
        raise TickroomError(f"{what}_too_large", message)
    return packed
