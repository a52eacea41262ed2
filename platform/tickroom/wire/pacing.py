"""When a client should send each input, so that it reaches the room shortly before its slot."""

from __future__ import annotations

import math
from collections import deque
from statistics import median

MARGIN_MS = 20  # less, and ordinary jitter starves the room; more is only delay
MAX_JITTER_MS = 100  # stalls longer than this are not worth buffering for
MEMORY_MS = 3000
STEER = 0.05
CATCH_UP_MS = 1000  # inputs missed for longer are skipped, not sent in a burst


class Pacer:
    """Input `seq` is due at `origin + seq * tick`. The room's reports say where that origin should be."""

    def __init__(self, tick_hz: float, seq: int, now_ms: float) -> None:
        self._tick_ms = 1000 / tick_hz
        self.seq = seq
        self._origin_ms = now_ms - (seq + 1) * self._tick_ms
        self._sent: deque[tuple[int, float]] = deque(maxlen=math.ceil(4 * tick_hz))
        self._deadlines: deque[float] = deque(maxlen=max(4, round(MEMORY_MS / self._tick_ms)))
        self._offset = 0

    @property
    def due_ms(self) -> float:
        return self._origin_ms + (self.seq + 1) * self._tick_ms

    def take(self, now_ms: float) -> int | None:
        """The number of the next input, if it is due."""
        late_ms = now_ms - self.due_ms
        if late_ms < 0:
            return None
        self.seq += 1 + (int(late_ms / self._tick_ms) if late_ms > CATCH_UP_MS else 0)
        self._sent.append((self.seq, self._origin_ms))
        self._steer()
        return self.seq

    def observe(self, tick: int, slot: int, ack: int, slack_ms: int) -> None:
        if tick - slot != self._offset:  # the room has placed its slots afresh
            self._offset = tick - slot
            self._deadlines.clear()
        while self._sent and self._sent[0][0] <= ack:
            seq, origin_ms = self._sent.popleft()
            if seq == ack:
                self._deadlines.append(origin_ms + slack_ms)

    def _steer(self) -> None:
        if self._deadlines:
            target_ms = max(min(self._deadlines), median(self._deadlines) - MAX_JITTER_MS) - MARGIN_MS
            error_ms = target_ms - self._origin_ms
            most_ms = self._tick_ms * (STEER if abs(error_ms) < 2 * MAX_JITTER_MS else 0.5)
            self._origin_ms += min(max(error_ms, -most_ms), most_ms)
