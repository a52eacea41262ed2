"""What the room has told one socket, and the frames that tell it more."""

from __future__ import annotations

import json
import math
from collections import deque
from typing import TYPE_CHECKING, Any, Final

from tickroom.rules.json_form import to_base64
from tickroom.sim.events import EventLog
from tickroom.wire import messages
from tickroom.wire.binary import BadMessageError, byte, sint, text, uint
from tickroom.wire.buffers import InputBuffer
from tickroom.wire.feed import Feed, Known
from tickroom.wire.values import encoder

if TYPE_CHECKING:
    from tickroom.sim.seats import SeatState
    from tickroom.sim.simulation import Simulation

WINDOW_S = 2
MIN_WINDOW_FRAMES = 32
WINDOW_BYTES: Final = 1 << 20
CURSOR_EVERY_EVENTS: Final = 32  # others' events move a client's cursor too, or its next link would report a gap

_as_json: Final = json.JSONEncoder(separators=(",", ":"), default=to_base64).encode


class EventCodec:
    """Encodes each event once for all the seats that receive it."""

    def __init__(self, sim: Simulation) -> None:
        self._encoders = {name: encoder(kind) for name, kind in sim.schema["events"].items()}
        self._encoders[messages.REPLY] = lambda data: text(_as_json(data))
        self._encoded: dict[int, bytes] = {}
        self.log: EventLog = sim.world.events

    def encode(self, event: Any) -> bytes | None:
        """None for an event that an earlier build left in the backlog, and this one cannot describe."""
        if event.seq not in self._encoded:
            try:
                data = self._encoders[event.name](event.data)
            except (LookupError, TypeError, AttributeError):
                return None
            self._encoded[event.seq] = uint(event.seq) + uint(event.tick) + text(event.name) + data
        return self._encoded[event.seq] + uint(event.cause)

    def settle(self) -> None:
        self._encoded.clear()


class Window:
    """Counts what a client has not acknowledged, since a socket's buffers would hide its backlog."""

    def __init__(self, tick_hz: float) -> None:
        self._most_frames = max(MIN_WINDOW_FRAMES, math.ceil(WINDOW_S * tick_hz))
        self._sizes: deque[int] = deque()
        self._bytes = 0
        self.sent = 0

    @property
    def full(self) -> bool:
        return len(self._sizes) >= self._most_frames or self._bytes >= WINDOW_BYTES

    @property
    def drained(self) -> bool:
        return len(self._sizes) < messages.ACK_EVERY_FRAMES and self._bytes < messages.ACK_EVERY_BYTES

    def add(self, size: int) -> None:
        self.sent += 1
        self._sizes.append(size)
        self._bytes += size

    def acknowledge(self, frames: int) -> None:
        if frames > self.sent:
            raise BadMessageError(f"it acknowledges {frames} frames, of {self.sent} that were sent")
        while len(self._sizes) > self.sent - frames:
            self._bytes -= self._sizes.popleft()


class ClientLink:
    """One socket's stream: a welcome, a keyframe, and then changes for as long as the client keeps up."""

    def __init__(self, seat: int, epoch: int, inputs: InputBuffer, tick_hz: float, version: int) -> None:
        self.version = version  # of the protocol
        self.seat = seat
        self.epoch = epoch
        self.name: str | None = None  # None until it is welcomed
        self.greeted = False
        self.tick = 0
        self._inputs = inputs
        self._tick_hz = tick_hz
        self.restart(None)

    def restart(self, name: str | None) -> None:
        self.name, self.greeted = name, False
        self.window = Window(self._tick_hz)
        self._known: Known | None = None  # None: the next frame is a keyframe
        self._room_row: tuple[Any, ...] = ()  # as the client has it
        self._stalled = False
        self._fresh_from = 0
        self._seq = self._me = self._ack = 0
        self._cursor = self._told_cursor = 0
        self._synced = False

    def greet(self, event_cursor: int) -> None:
        self.greeted = True
        self._cursor = self._told_cursor = event_cursor

    def is_fresh(self, frames: int) -> bool:
        """Whether an input was made by someone who could see the present, and not during a stall."""
        return not self._stalled and frames >= self._fresh_from

    @property
    def plays(self) -> bool:
        return self._me != 0

    @property
    def can_resume(self) -> bool:
        return self._stalled and self.window.drained

    def frame(self, seat: SeatState, feed: Feed, events: EventCodec) -> bytes | None:
        """The next frame, or None if there is nothing to tell or the client is not reading."""
        if not self._may_send():
            return None
        flags = messages.KEYFRAME if self._known is None else 0
        self._known = self._known or Known(self.version)
        records, self._room_row = feed.records(seat, self._known), feed.room_row
        event_flags, event_part = self._events(events, seat.event_floor, seat.command_seq)
        if not (records or event_part or feed.tick != self.tick or seat.entity != self._me):
            return None
        header = self._header(feed, flags | event_flags, seat.entity, seat.input_seq)
        frame = header + event_part + records
        self.window.add(0 if flags else len(frame))  # or one large keyframe would only ever lead to the next
        return frame

    def last_frame(self, feed: Feed, events: EventCodec) -> bytes | None:
        """For a seat that is gone: its last events and the room's last fields, such as who won."""
        if not self._room_row:
            return None
        flags, event_part = self._events(events, 0, 0)
        room = feed.room_change(self._known) if self._known else feed.room_since(self._room_row, self.version)
        body = event_part + room
        return self._header(feed, flags, self._me, 0) + body if body else None

    def _may_send(self) -> bool:
        if self._stalled and self.window.drained:
            self._stalled, self._fresh_from = False, self.window.sent + 1
        elif not self._stalled and self.window.full:
            self._stalled, self._known = True, None
            self._inputs.release()
        return not self._stalled

    def _header(self, feed: Feed, flags: int, me: int, ack: int) -> bytes:
        parts, tick = b"", feed.tick
        if flags & messages.KEYFRAME or tick != self.tick + 1 or feed.seq != self._seq + 1:
            flags |= messages.HAS_CLOCK
            parts += uint(tick) + uint(feed.seq)
        if me != self._me:
            flags |= messages.HAS_ME
            parts += uint(me)
        slot = self._inputs.slot
        if ack > self._ack or (ack and slot is not None):
            flags |= messages.HAS_INPUT
            behind = 0 if slot is None else max(0, slot - ack) + 1
            parts += uint(ack - self._ack) + uint(behind) + sint(self._inputs.slack_ms)
            self._ack = ack
        self.tick, self._seq, self._me = tick, feed.seq, me
        return byte(messages.FRAME | flags | (messages.SYNCED if self._synced else 0)) + parts

    def _events(self, codec: EventCodec, floor: int, command_seq: int) -> tuple[int, bytes]:
        if not self.greeted or (self._synced and self._cursor == codec.log.last):
            return 0, b""
        events, gap = codec.log.after(self.seat, max(self._cursor, floor))
        encoded = [each for event in events if (each := codec.encode(event)) is not None]
        gap = gap or len(encoded) < len(events) or self._cursor > codec.log.last
        self._cursor = codec.log.last
        if self._synced and not encoded and not gap and self._cursor - self._told_cursor < CURSOR_EVERY_EVENTS:
            return 0, b""
        self._synced, self._told_cursor = True, self._cursor
        flags = messages.HAS_EVENTS | (messages.GAP if gap else 0)
        return flags, uint(self._cursor) + uint(command_seq) + uint(len(encoded)) + b"".join(encoded)
