"""The backlog of events. It is saved state, since a tick can be committed and never sent."""

from __future__ import annotations

from collections import deque
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from tickroom.sim.packing import digest, pack

REPLY = "$reply"
MAX_BACKLOG_EVENTS = 4096
MAX_BACKLOG_BYTES = 256 * 2**10
KEEP_MS = 60_000  # longer than a dead socket can pass for a live one


class SeatEvent(NamedTuple):
    """An event as one seat receives it."""

    seq: int
    tick: int
    name: str
    data: Any
    cause: int


class Logged(NamedTuple):
    seq: int
    tick: int
    at_ms: int
    name: str
    data: Any
    audience: Sequence[int] | None  # seats; None is every seat
    cause_seat: int
    cause_seq: int


class EventLog:
    def __init__(self) -> None:
        self.last = 0
        self.digest = 0
        self._events: deque[tuple[Logged, int]] = deque()
        self._bytes = 0
        self._lost: dict[int, int] = {}  # by seat, the last of its events that was dropped; 0 stands for every seat

    def append(self, event: Logged) -> None:
        self.last += 1
        self.digest = digest(pack((self.digest, self._keep(event._replace(seq=self.last)))))

    def after(self, seat: int, cursor: int) -> tuple[list[SeatEvent], bool]:
        found = []
        for event, _ in reversed(self._events):
            if event.seq <= cursor:
                break
            if event.audience is None or seat in event.audience:
                cause = event.cause_seq if event.cause_seat == seat else 0
                found.append(SeatEvent(event.seq, event.tick, event.name, event.data, cause))
        return found[::-1], cursor < max(self._lost.get(0, 0), self._lost.get(seat, 0))

    def trim(self, before_ms: float, seats: Any) -> None:
        while self._events and (
            self._events[0][0].at_ms < before_ms
            or len(self._events) > MAX_BACKLOG_EVENTS
            or self._bytes > MAX_BACKLOG_BYTES
        ):
            self._lose_oldest(seats)

    def lose(self, names: Collection[str], seats: Any) -> None:
        """Drops the backlog as far as the last event that a new build could not send."""
        through = max((event.seq for event, _ in self._events if event.name in names), default=0)
        while self._events and self._events[0][0].seq <= through:
            self._lose_oldest(seats)

    def _lose_oldest(self, seats: Any) -> None:
        event, size = self._events.popleft()
        self._bytes -= size
        for seat in (0,) if event.audience is None else filter(seats.__contains__, event.audience):
            self._lost[seat] = event.seq

    def forget(self, seat: int) -> None:
        self._lost.pop(seat, None)

    def to_plain(self) -> list[Any]:
        return [self.last, self.digest, self._lost, [event for event, _ in self._events]]

    def load(self, plain: Sequence[Any]) -> None:
        self.last, self.digest, self._lost, events = plain
        for event in events:
            self._keep(Logged(*event))

    def _keep(self, event: Logged) -> bytes:
        packed = pack(event)
        self._events.append((event, len(packed)))
        self._bytes += len(packed)
        return packed
