"""The kinds of message, the protocol's limits, and the messages that a client sends."""

from __future__ import annotations

import contextlib
import json
import math
from collections.abc import Sequence
from typing import Any, Final, NamedTuple

from tickroom.errors import TickroomError
from tickroom.wire.binary import BadMessageError, Reader, read_uints, sint, text, uint, unzigzag

VERSION = 2
SUBPROTOCOL = f"tickroom.{VERSION}"
SUBPROTOCOLS = {SUBPROTOCOL: VERSION, "tickroom.1": 1}  # all that a room and its clients speak, newest first

MAX_CLIENT_MESSAGE: Final = 16_384
MAX_NESTING = 16
MAX_PENDING_COMMANDS = 64
ACK_EVERY_FRAMES: Final = 8
ACK_EVERY_BYTES: Final = 65_536
TURN_INPUT_MS = 50  # a turn-based room has no tick to pace its inputs
REPLY = "$reply"

# The first byte of a message from the room. A frame's is FRAME plus its flags.
WELCOME: Final = 1
PONG: Final = 2
FRAME: Final = 128
KEYFRAME: Final = 1
HAS_CLOCK: Final = 2
HAS_ME: Final = 4
HAS_INPUT: Final = 8
HAS_EVENTS: Final = 16
GAP: Final = 32
SYNCED: Final = 64

# Who may see a field. Each layer of an entity is sent, changed and withdrawn by itself.
LAYERS = ("all", "team", "owner")
PUBLIC: Final = 0
TEAM: Final = 1
OWNER: Final = 2

# What a record does, unless it changes fields. HIDE and SHOW add the layer; SPAWN adds the index of the class.
REMOVE, HIDE, SHOW, SPAWN = 0, 0, 2, 5

SECTION = bytes((0, 2 * REMOVE + 1))  # opens what is no record. Its kind follows:
CELLS = 0

# What an edit does, at the end of its path. The kinds that are left are for types that a later release adds.
REPLACE, SPLICE, ADD_KEY, DROP_KEY, MOVE_KEY = range(5)
EDIT_KINDS = 8

_HELLO, _INPUT, _ACK, _COMMAND, _PING, _LEAVE = range(1, 7)
_MAX_INPUT_BYTES: Final = 2048
_SEQ_BITS: Final = 48  # leaves room to count on from any sequence that was accepted


class Hello(NamedTuple):
    """Answers a welcome. Until it comes, whatever else arrives was meant for an earlier link."""

    link: str
    event_cursor: int
    input_seq: int
    command_seq: int

    def to_bytes(self) -> bytes:
        return uint(_HELLO) + text(self.link) + b"".join(map(uint, self[1:]))


class Input(NamedTuple):
    frames: int
    seq: int
    seen: int
    packed: Sequence[int]

    def to_bytes(self) -> bytes:
        return b"".join([*map(uint, (_INPUT, self.frames, self.seq, self.seen)), *map(sint, self.packed)])


class Ack(NamedTuple):
    frames: int

    def to_bytes(self) -> bytes:
        return uint(_ACK) + uint(self.frames)


class CommandRequest(NamedTuple):
    seq: int
    name: str
    arguments: dict[str, Any]

    def to_bytes(self) -> bytes:
        arguments = json.dumps(self.arguments, separators=(",", ":"), allow_nan=False, ensure_ascii=False)
        return uint(_COMMAND) + uint(self.seq) + text(self.name) + text(arguments)


class Ping(NamedTuple):
    number: int

    def to_bytes(self) -> bytes:
        return uint(_PING) + uint(self.number)


class Goodbye(NamedTuple):
    def to_bytes(self) -> bytes:
        return uint(_LEAVE)


ClientMessage = Hello | Input | Ack | CommandRequest | Ping | Goodbye


def pong_for(payload: bytes) -> bytes | None:
    """The answer to a client's message, if that is a sound ping."""
    if payload[:1] == uint(_PING):
        with contextlib.suppress(TickroomError):
            if isinstance(ping := parse_client_message(payload), Ping):
                return uint(PONG) + uint(ping.number)
    return None


def parse_client_message(payload: bytes) -> ClientMessage:
    """Reads untrusted bytes. An input's length is not checked, since it may be meant for an earlier build."""
    if len(payload) > MAX_CLIENT_MESSAGE:
        raise TickroomError("message_too_large", f"A message may be at most {MAX_CLIENT_MESSAGE} bytes.")
    if payload and payload[0] == _INPUT:
        return _parse_input(payload)
    reader = Reader(payload)
    message = _parse_other(reader.byte(), reader)
    reader.finish()
    return message


def _parse_input(payload: bytes) -> Input:
    if len(payload) > _MAX_INPUT_BYTES:
        raise BadMessageError("an input is longer than any game's")
    numbers = read_uints(payload)
    if len(numbers) < 4:
        raise BadMessageError("it ends early")
    if numbers[2] >> _SEQ_BITS:
        raise BadMessageError(f"a number is longer than {_SEQ_BITS} bits")
    return Input(numbers[1], numbers[2], numbers[3], [unzigzag(each) for each in numbers[4:]])


def _parse_other(kind: int, reader: Reader) -> ClientMessage:
    if kind == _ACK:
        return Ack(reader.uint())
    if kind == _PING:
        return Ping(reader.uint())
    if kind == _COMMAND:
        return CommandRequest(reader.uint(_SEQ_BITS), reader.text(), _parse_arguments(reader.text()))
    if kind == _HELLO:
        return Hello(reader.text(), reader.uint(), reader.uint(_SEQ_BITS), reader.uint(_SEQ_BITS))
    if kind == _LEAVE:
        return Goodbye()
    raise BadMessageError(f"there is no message of kind {kind}")


def _parse_arguments(source: str) -> dict[str, Any]:
    try:
        arguments = json.loads(source)
    except (ValueError, RecursionError):
        raise BadMessageError("a command's arguments are not JSON") from None
    if not isinstance(arguments, dict):
        raise BadMessageError("a command's arguments are not an object")
    _check_storable(arguments, MAX_NESTING)
    return arguments


def _check_storable(value: Any, depth: int) -> None:
    """JSON can say things that a journal cannot hold."""
    if isinstance(value, list | dict):
        if depth == 0:
            raise BadMessageError(f"a command's arguments nest more than {MAX_NESTING} deep")
        for each in [*value, *value.values()] if isinstance(value, dict) else value:
            _check_storable(each, depth - 1)
    elif isinstance(value, float) and not math.isfinite(value):
        raise BadMessageError("a command's argument is not a finite number")
    elif isinstance(value, int) and not -(2**63) <= value < 2**63:
        raise BadMessageError("a command's argument does not fit 64 bits")
    elif isinstance(value, str) and value.encode(errors="replace").decode() != value:
        raise BadMessageError("a command's argument is not valid Unicode")
