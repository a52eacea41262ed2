"""When a room ticks. Each tick's time comes from the first's, so the time that handlers take causes no drift."""

MAX_CATCH_UP = 4  # ticks run back to back after a stall; more would show players a burst, so the rest are skipped


class Pace:
    def __init__(self, tick_hz: int, now: float) -> None:
        self._period = 1 / tick_hz
        self._start = now
        self._ticks = 0

    @property
    def due(self) -> float:
        return self._start + self._ticks * self._period

    def take(self, now: float) -> bool:
        """Whether a tick is due. If so, it counts as run."""
        # A loop may fire a timer up to a millisecond early.
        if now < self.due - 0.001:
            return False
        late = int((now - self.due) / self._period)
        self._ticks += 1 + max(0, late + 1 - MAX_CATCH_UP)
        return True
