"""A room in a plain test: no Ray, no Redis, no sockets, and a clock that moves only when it is told to."""

from tickroom.testing.room import LocalRoom, RulesFault
from tickroom.testing.seat import LocalSeat, Received

__all__ = ["LocalRoom", "LocalSeat", "Received", "RulesFault"]
