"""Times one seat's frames and inputs, for as long as it is connected to one room."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable

from tickroom_cli.loadtesting.measures import Measure

MAX_UNACKNOWLEDGED = 4096
OVERDUE_MS = 1000


class Stopwatch:
    def __init__(self, record: Callable[[Measure, float, int], None]) -> None:
        self._record = record
        self._inputs: deque[tuple[int, float]] = deque()  # each one's number, and when it left
        self._tick: int | None = None
        self._frame_ms = self._tick_ms = 0.0

    def sent(self, seq: int, now_ms: float) -> None:
        if len(self._inputs) < MAX_UNACKNOWLEDGED:
            self._inputs.append((seq, now_ms))

    def frame(self, tick: int, tick_hz: int, acknowledged: int, size: int, now_ms: float) -> None:
        if tick_hz and tick != self._tick:  # joins and events come in further frames of the same tick
            if self._tick is not None:
                self._record(Measure.gap, now_ms - self._frame_ms, size)
            self._tick, self._frame_ms, self._tick_ms = tick, now_ms, 1000 / tick_hz
        while self._inputs and self._inputs[0][0] <= acknowledged:
            self._record(Measure.ack, now_ms - self._inputs.popleft()[1], 0)

    def stop(self, now_ms: float) -> None:
        """Counts overdue waits at their length so far. Otherwise a room that stalls for good would look perfect."""
        if self._tick is not None and now_ms - self._frame_ms > self._tick_ms + OVERDUE_MS:
            self._record(Measure.gap, now_ms - self._frame_ms, 0)
        for _, sent_ms in self._inputs:
            if now_ms - sent_ms > self._tick_ms + OVERDUE_MS:
                self._record(Measure.ack, now_ms - sent_ms, 0)
        self._inputs.clear()
        self._tick = None
