"""A client's end of the protocol, for any socket or none. The caller supplies time, in milliseconds on any clock."""

from __future__ import annotations

from collections import deque
from collections.abc import Mapping
from collections.abc import Set as AbstractSet
from typing import Any, NamedTuple

from tickroom.errors import TickroomError
from tickroom.physics.shapes import Quat
from tickroom.rules.json_form import to_base64
from tickroom.vec import Vec3
from tickroom.wire import messages
from tickroom.wire.binary import BadMessageError, Reader
from tickroom.wire.buffers import HORIZON_MS, MAX_LATE_PRESSES
from tickroom.wire.inputs import InputCodec, Packed
from tickroom.wire.pacing import Pacer
from tickroom.wire.replica import Event, Frame, Replica, Snapshot, parse_json_object
from tickroom.wire.values import Fields, from_reply

PING_EVERY_MS = 2000


class Reply(NamedTuple):
    """The end of one command: its value, or why there is none."""

    seq: int
    value: Any = None
    error: TickroomError | None = None


class Gap(NamedTuple):
    """Events were lost here, because the room no longer remembers them."""

    tick: int


class Reset(NamedTuple):
    """The room went back to `tick`, because its store lost writes or an operator restored a save."""

    tick: int


Happening = Snapshot | Event | Reply | Gap | Reset


class _Pending(NamedTuple):
    payload: bytes
    name: str


class Session:
    """One seat's view of a room, across any number of sockets.

    Give `receive` each binary message, and send whatever `take_output` returns, after each message and at `due_ms`.
    Without `reads_state`, snapshots stay as the last keyframe left them, which lets one process play hundreds of seats.
    """

    def __init__(self, *, reads_state: bool = True) -> None:
        self._reads_state = reads_state
        self.game: Mapping[str, Any] = {}
        self.snapshot: Snapshot | None = None
        self.input_seq = 0  # the last input sent
        self.acknowledged = 0  # the last input that the room has applied
        self.ping_ms: float | None = None
        self._welcome: Mapping[str, Any] = {}
        self._replica: Replica | None = None
        self._codec = InputCodec(())
        self._shown_seq = self._shown_tick = self._event_cursor = self._command_seq = 0
        self._commands: dict[int, _Pending] = {}
        self._controls: Packed | None = None  # None until the first `send`
        self._presses: set[str] = set()
        self._unconfirmed: deque[tuple[float, messages.Input]] = deque(maxlen=MAX_LATE_PRESSES)  # recent presses
        self._pacer: Pacer | None = None
        self._turn_due_ms = 0.0
        self._unsent = False
        self._frames = self._frames_told = self._bytes_untold = 0
        self._ping_number = 0
        self._pinged_ms: float | None = None
        self._leaving = False
        self._output: list[bytes] = []

    def _require_welcome(self) -> None:
        if not self.game:
            raise TickroomError("not_welcomed", "Controls and commands must wait for the room's first message.")

    @property
    def _schema(self) -> Any:
        self._require_welcome()
        return self.game["schema"]

    def disconnected(self) -> None:
        """Holds everything back until the next socket's welcome."""
        self._replica = None
        self._output.clear()

    def send(self, values: Mapping[str, Any]) -> None:
        """Sets the named controls, and keeps the rest. A press lasts for one input."""
        presses = {each["name"] for each in self._schema["input"] if each["type"] == "press"}
        self._controls = self._codec.without_presses(self._codec.pack(values, self._controls))
        self._presses |= {name for name in presses if values.get(name)}
        self._unsent = True

    def command(self, name: str, arguments: Mapping[str, Any]) -> int:
        """Queues a command and returns its number. Exactly one `Reply` will carry that number."""
        if len(self._commands) >= messages.MAX_PENDING_COMMANDS:
            raise TickroomError("too_many_commands", f"{len(self._commands)} commands already await a reply.")
        try:
            payload = messages.CommandRequest(self._command_seq + 1, name, as_json(arguments)).to_bytes()
            messages.parse_client_message(payload)  # the room would close the socket over it
        except (TypeError, ValueError, RecursionError, BadMessageError) as error:
            raise TickroomError("invalid_arguments", f"The arguments of {name!r} cannot be sent: {error}") from error
        self._require_welcome()
        self._command_seq += 1
        self._commands[self._command_seq] = _Pending(payload, name)
        self._output.append(payload)
        return self._command_seq

    def leave(self) -> None:
        """Gives up the seat. The room answers by closing the socket with the code `left`."""
        self._leaving = True
        self._output.append(messages.Goodbye().to_bytes())

    @property
    def due_ms(self) -> float | None:
        """When `take_output` next has something to say by itself."""
        if self._replica is None:
            return None
        if self._output or self._pinged_ms is None or self._owes_ack:
            return 0
        ping_ms = self._pinged_ms + PING_EVERY_MS
        if self._pacer:
            return min(ping_ms, self._pacer.due_ms)
        return min(ping_ms, self._turn_due_ms) if self._unsent else ping_ms

    def take_output(self, now_ms: float) -> list[bytes]:
        if self._replica is None:
            return []
        self._send_inputs(now_ms)
        if self._owes_ack:
            self._output.append(messages.Ack(self._tell_frames()).to_bytes())
        if self._pinged_ms is None or now_ms >= self._pinged_ms + PING_EVERY_MS:
            self._ping_number, self._pinged_ms = self._ping_number + 1, now_ms
            self._output.append(messages.Ping(self._ping_number).to_bytes())
        output, self._output = self._output, []
        return output

    @property
    def _owes_ack(self) -> bool:
        untold = self._frames - self._frames_told
        return untold >= messages.ACK_EVERY_FRAMES or self._bytes_untold >= messages.ACK_EVERY_BYTES

    def _tell_frames(self) -> int:
        self._frames_told, self._bytes_untold = self._frames, 0
        return self._frames

    def _send_inputs(self, now_ms: float) -> None:
        if self._controls is None:
            return
        if self.game["tick_hz"]:
            self._pacer = self._pacer or Pacer(self.game["tick_hz"], self.input_seq, now_ms)
            while (seq := self._pacer.take(now_ms)) is not None:
                self._send_input(seq, now_ms)
        elif self._unsent and now_ms >= self._turn_due_ms:
            self._turn_due_ms = now_ms + messages.TURN_INPUT_MS
            self._send_input(self.input_seq + 1, now_ms)

    def _send_input(self, seq: int, now_ms: float) -> None:
        packed = self._controls or ()
        if self._presses:
            packed = self._codec.pack(dict.fromkeys(self._presses, True), packed)
        seen = self.snapshot.tick * 256 if self.snapshot else 0
        message = messages.Input(self._tell_frames(), seq, seen, packed)
        self._output.append(message.to_bytes())
        if self._presses:
            self._unconfirmed.append((now_ms, message))
        self.input_seq, self._unsent = seq, False
        self._presses.clear()

    def receive(self, payload: bytes, now_ms: float) -> list[Happening]:
        """What a message from the room means, in order. Raises `bad_message` if it cannot be read."""
        kind = Reader(payload).byte()
        if kind >= messages.FRAME and self._replica is not None:
            return self._on_frame(self._replica, payload)
        if kind == messages.WELCOME:
            try:
                return self._on_welcome(parse_json_object(payload[1:]), now_ms)
            except (LookupError, TypeError, ValueError) as error:
                raise BadMessageError(f"the welcome is malformed ({error!r})") from error
        if kind != messages.PONG:
            raise BadMessageError(f"a message of kind {kind} was not expected")
        if Reader(payload[1:]).uint() == self._ping_number and self._pinged_ms is not None:
            self.ping_ms = now_ms - self._pinged_ms
        return []

    def _on_welcome(self, welcome: Mapping[str, Any], now_ms: float) -> list[Happening]:
        if welcome["version"] not in messages.SUBPROTOCOLS.values():
            raise TickroomError(
                "unsupported_protocol", f"The room speaks version {welcome['version']} of the protocol."
            )
        happenings = self._reconcile(welcome)
        schema = welcome["game"]["schema"]
        if self.game and self.game["schema"]["input"] != schema["input"]:
            self._controls = None
            self._presses.clear()
            self._unconfirmed.clear()
        self._welcome, self.game = welcome, welcome["game"]
        self._codec = InputCodec(schema["input"])
        self._replica = Replica(schema, welcome["generation"], welcome["version"], self._reads_state)
        self._pacer, self._pinged_ms = None, None
        self._frames = self._frames_told = self._bytes_untold = 0
        self.input_seq = max(self.input_seq, welcome["input_seq"])
        self._command_seq = max(self._command_seq, welcome["command_seq"])
        self._greet(welcome, now_ms)
        return happenings

    def _greet(self, welcome: Mapping[str, Any], now_ms: float) -> None:
        """Says hello, and then again whatever the room may not have heard."""
        self._output = [
            messages.Hello(welcome["link"], self._event_cursor, self.input_seq, self._command_seq).to_bytes()
        ]
        self._output += [each.payload for seq, each in self._commands.items() if seq > welcome["command_seq"]]
        for sent_ms, press in self._unconfirmed:
            if press.seq > welcome["input_seq"] and now_ms - sent_ms < HORIZON_MS:
                self._output.append(press._replace(frames=0).to_bytes())
        if self._leaving:
            self.leave()

    def _reconcile(self, welcome: Mapping[str, Any]) -> list[Happening]:
        """Squares what this client has been shown, and has asked for, with where the new link starts."""
        start = welcome["activation"]
        if not self._welcome:
            self._event_cursor = welcome["event"]
        elif start["id"] != self._welcome["activation"]["id"] and (
            start["seq"] < self._shown_seq or start["tick"] < self._shown_tick
        ):
            self._shown_seq, self._shown_tick = start["seq"], start["tick"]
            self._event_cursor = min(self._event_cursor, start["event"])
            self._unconfirmed.clear()
            error = TickroomError("room_reset", "The room went back in time before it answered.")
            return [Reset(start["tick"]), *self._fail_commands(error, list(self._commands))]
        if welcome["discard"]:
            self._unconfirmed.clear()
            error = TickroomError(welcome["discard"]["code"], welcome["discard"]["message"])
            return self._fail_commands(error, [seq for seq in self._commands if seq > welcome["command_seq"]])
        return []

    def _fail_commands(self, error: TickroomError, numbers: list[int]) -> list[Happening]:
        for seq in numbers:
            del self._commands[seq]
        return [Reply(seq, error=error) for seq in numbers]

    def _on_frame(self, replica: Replica, payload: bytes) -> list[Happening]:
        frame = replica.apply(payload)
        self._frames += 1
        self._bytes_untold += len(payload)
        self.snapshot, self.acknowledged = replica.snapshot(), replica.ack
        self._shown_seq, self._shown_tick = replica.seq, replica.tick
        if frame.flags & messages.KEYFRAME:
            self._unsent = self._controls is not None  # the room let go of the controls meanwhile
        if self._pacer and frame.slot is not None:
            self._pacer.observe(replica.tick, frame.slot, replica.ack, frame.slack_ms)
        return [self.snapshot, *self._on_events(frame, replica.tick)]

    def _on_events(self, frame: Frame, tick: int) -> list[Happening]:
        if frame.event_cursor is None:
            return []
        self._event_cursor = frame.event_cursor
        happenings: list[Happening] = [Gap(tick)] if frame.flags & messages.GAP else []
        for event in frame.events:
            happenings += self._on_reply(event.data) if event.name == messages.REPLY else [event]
        lost = [seq for seq in self._commands if seq <= frame.command_seq]
        error = TickroomError("reply_lost", "The room no longer remembers its answer to the command.")
        return happenings + self._fail_commands(error, lost)

    def _on_reply(self, data: Mapping[str, Any]) -> list[Happening]:
        try:
            pending = self._commands.pop(data["seq"], None)
            if pending is None:
                return []
            if data.get("error"):
                return [Reply(data["seq"], error=TickroomError(data["error"]["code"], data["error"]["message"]))]
            # By this link's build, not the one that was asked: a deploy drops the old build's replies if types differ.
            declared = self._schema["commands"].get(pending.name)
            return [Reply(data["seq"], from_reply(declared and declared["reply"], data.get("value")))]
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            raise BadMessageError(f"a reply is malformed ({error!r})") from error


def as_json(value: Any) -> Any:
    """A value that a client was shown, or gives, in the form that JSON has for it."""
    if isinstance(value, Vec3 | Quat):
        return value._asdict()
    if isinstance(value, bytes):
        return to_base64(value)
    if isinstance(value, Mapping | Fields):
        return {key: as_json(each) for key, each in (vars(value) if isinstance(value, Fields) else value).items()}
    return [as_json(each) for each in value] if isinstance(value, list | tuple | AbstractSet) else value
