"""The export file: the line `tickroom export`, frames, an empty frame, and the SHA-256 of all that came before.

A frame is a 4-byte big-endian length and then msgpack. The first is the header, `{format, tickroom, started_ms}`.
Each other is a `Record`, `[key, ttl_ms, value, adds]`. It replaces the key's earlier records, or continues them if
`adds` is true. A null value means that the key was deleted.

In format 1 a value is what DUMP gave, which only a like Redis can restore. Since format 2 it is `[type, items]`, as
Redis's plain commands read them: see values.py. In a sorted set, an empty score removes its member.
"""

from __future__ import annotations

import hashlib
import os
from collections.abc import Mapping
from typing import IO, Any, NamedTuple

from tickroom.errors import TickroomError
from tickroom_actors.store.archive.values import Value, is_value
from tickroom_actors.store.records import pack, unpack

FORMAT = 2
PREFIX = b"tr:"

_TAG = b"tickroom export\n"
_END = bytes(4)


class Record(NamedTuple):
    key: bytes
    ttl_ms: int  # 0 for a key that never expires
    value: Value | bytes | None  # None if the key was deleted during the export
    adds: bool = False  # to the key's earlier records, in place of replacing them


class Contents(NamedTuple):
    header: Mapping[str, Any]
    offsets: dict[bytes, list[int]]  # of the records that make up each key that exists
    checksum: str


class Encoder:
    def __init__(self) -> None:
        self._digest = hashlib.sha256()

    def header(self, **fields: Any) -> bytes:
        return self._hashed(_TAG) + self.frame({"format": FORMAT, **fields})

    def frame(self, value: Record | Mapping[str, Any]) -> bytes:
        packed = pack(value)
        return self._hashed(len(packed).to_bytes(4, "big") + packed)

    def end(self) -> bytes:
        return self._hashed(_END) + self._digest.digest()

    def _hashed(self, data: bytes) -> bytes:
        self._digest.update(data)
        return data


def survey(file: IO[bytes]) -> Contents:
    """Reads the whole file, and refuses one that is foreign, too new, cut short or damaged."""
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    if file.read(len(_TAG)) != _TAG:
        raise _invalid("it is not a Tickroom export")
    try:
        header = dict(unpack(_frame(file, size)))
        if header["format"] > FORMAT:
            raise TickroomError("export_too_new", f"The export has format {header['format']}; this reads {FORMAT}.")
        offsets: dict[bytes, list[int]] = {}
        offset = file.tell()
        while frame := _frame(file, size):
            record = Record(*unpack(frame))
            if not record.key.startswith(PREFIX):
                raise _invalid("it holds a key that is not Tickroom's")
            if record.value and not (is_value(record.value) if header["format"] > 1 else type(record.value) is bytes):
                raise _invalid("it is damaged")
            if not record.adds:
                offsets.pop(record.key, None)
            if record.value:
                offsets.setdefault(record.key, []).append(offset)
            offset = file.tell()
    except (ValueError, TypeError, KeyError, AttributeError):
        raise _invalid("it is damaged") from None
    return Contents(header, offsets, _checksum(file))


def record_at(file: IO[bytes], offset: int) -> Record:
    file.seek(offset)
    return Record(*unpack(file.read(int.from_bytes(file.read(4), "big"))))


def _frame(file: IO[bytes], size: int) -> bytes:
    head = file.read(4)
    length = int.from_bytes(head, "big")
    if len(head) < 4 or file.tell() + length > size:
        raise _invalid("it is cut short")
    return file.read(length)


def _checksum(file: IO[bytes]) -> str:
    left, digest = file.tell(), hashlib.sha256()
    file.seek(0)
    while chunk := file.read(min(left, 2**20)):
        digest.update(chunk)
        left -= len(chunk)
    if file.read(digest.digest_size + 1) != digest.digest():
        raise _invalid("its checksum does not match")
    return digest.hexdigest()


def _invalid(cause: str) -> TickroomError:
    return TickroomError("invalid_export", f"The file cannot be imported: {cause}.")
