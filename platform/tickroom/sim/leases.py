"""A lease that this room has given back, or refused, never seats a character here again.

Each is remembered until its hand-back has been delivered, and for a while after. Forgetting one raises `floor` to a
sequence at which the delivery was known. A join that read the room's head at or past the floor read its lease later
still, so that lease is not a forgotten one; any other join is told to start again. No clock is trusted.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from tickroom.sim.journal import Entry, Join

KEEP_MS = 20_000  # shorter makes slow joins start again; longer makes saves larger
MAX_KEPT = 256


class Settled(NamedTuple):
    lease: int
    at_ms: int
    delivered_by: int  # a sequence, or 0 while the hand-back may be in the outbox


class Leases:
    def __init__(self) -> None:
        self.floor = 0
        self._settled: dict[str, Settled] = {}  # oldest first

    def settle(self, account: str, lease: int, now_ms: int) -> None:
        before = self._settled.pop(account, None)
        self._settled[account] = Settled(max(lease, before.lease if before else 0), now_ms, 0)

    def is_stale(self, join: Join) -> bool:
        settled = self._settled.get(join.account)
        return join.since < self.floor or (settled is not None and join.lease <= settled.lease)

    def age(self, entry: Entry, seq: int) -> None:
        """Call it before the entry's arrivals, whose hand-backs `outbox_empty` does not speak for."""
        if entry.outbox_empty:
            for account, settled in reversed(self._settled.items()):
                if settled.delivered_by:
                    break
                self._settled[account] = settled._replace(delivered_by=seq)
        while self._settled:
            account, oldest = next(iter(self._settled.items()))
            recent = entry.now_ms - oldest.at_ms < KEEP_MS and len(self._settled) <= MAX_KEPT
            if recent or not 0 < oldest.delivered_by < seq:
                break
            self.floor = max(self.floor, oldest.delivered_by)
            del self._settled[account]

    def to_plain(self) -> list[Any]:
        return [self.floor, self._settled]

    def load(self, plain: Sequence[Any]) -> None:
        self.floor = plain[0]
        self._settled = {account: Settled(*each) for account, each in plain[1].items()}
