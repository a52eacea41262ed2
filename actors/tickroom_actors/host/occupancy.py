"""Whether anybody needs a room to stay awake, and what becomes of it when nobody does."""

from __future__ import annotations

from tickroom.sim.outcome import Outcome
from tickroom.sim.simulation import Simulation
from tickroom_actors.base.tasks import clock
from tickroom_actors.store.lifecycle import RoomState
from tickroom_actors.store.records import RoomRecord

BRIEF_S = 1.0  # for a room that was woken by a recall or an alarm. One with a shorter `empty_s` waits as long
UNCLAIMED_S = 5.0  # at most, for a room that was asked for, and that nobody has connected to
KEEP_CODE_S = 3600


class Occupancy:
    def __init__(self, sim: Simulation, room: RoomRecord) -> None:
        self.summary = sim.summary()
        self._sim, self._room = sim, room
        self._occupied_at, self._wait_s = clock(), BRIEF_S
        self._was_wanted = room.state is not RoomState.ASLEEP
        self._may_come_back = room.generation > 0  # an earlier owner may have seen somebody drop
        # A join may be on its way from a busy gateway, and a room that has ended cannot be woken for it.
        self._ends_after = clock() + UNCLAIMED_S if self._was_wanted and not room.sleeps else 0.0
        if room.state is RoomState.NEW:
            self._hold(min(sim.config["empty_s"], UNCLAIMED_S))
        elif self._was_wanted and not room.sleeps:
            self.stay()

    def stepped(self, outcome: Outcome) -> None:
        self.summary = self._sim.summary()
        if any(closed.code == "seat_expired" for closed in outcome.closed):
            self._may_come_back = True

    def stay(self) -> None:
        """Keeps the room awake for its `empty_s`, as if a player had just left."""
        self._hold(self._sim.config["empty_s"])

    def _hold(self, seconds: float) -> None:
        self._occupied_at, self._wait_s, self._was_wanted = clock(), max(self._wait_s, seconds), True

    @property
    def is_occupied(self) -> bool:
        in_grace = self._sim.seats and self._sim.config["grace_s"] is not None
        return bool(self.summary.connected or self.summary.expected or in_grace)

    def has_been_empty(self) -> bool:
        """Whether it has been empty for long enough to rest. Call it on every turn."""
        if self.is_occupied:
            self._ends_after = 0.0
            if any(seat.epoch for seat in self._sim.seats.values()):
                self.stay()
            else:
                self._hold(min(self._sim.config["empty_s"], UNCLAIMED_S))
            return False
        return clock() - self._occupied_at >= self._wait_s and clock() >= self._ends_after

    @property
    def sleeps(self) -> bool:
        """Otherwise it ends when it is empty. A seat with endless grace is a promise, and so is a private code."""
        return self._room.sleeps or bool(self._sim.seats) or (self._room.is_private and self._may_come_back)

    @property
    def keep_code_s(self) -> int | None:
        """For a private room that is about to sleep: when it should end. An alarm's wake does not put that off."""
        if self._room.is_private and not self._room.sleeps and (self._was_wanted or not self._room.ends_ms):
            return KEEP_CODE_S
        return None
