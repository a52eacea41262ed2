"""Feeds a replay to a page through a hub, as if it were a spectator of a live room."""

from __future__ import annotations

import asyncio
import itertools
from typing import Any, cast

from tickroom.replays.player import Player
from tickroom.sim.interest import Interest
from tickroom.sim.seats import SeatState
from tickroom.sim.simulation import Simulation
from tickroom.wire.hub import Close, Hub, Send

SEAT = 2**31 - 1
LONGEST_PAUSE_S = 1.0  # a turn-based room may have waited for days

_EPOCH = 2  # not a seat's first, so that it is sent no events from before it came


class _Watched:
    """The room, with one more seat that sees all that is public. A real seat would change the hashes."""

    def __init__(self, sim: Simulation) -> None:
        self._sim = sim
        self.sight = Interest(sim.world, unlimited=True)
        self.seats = {SEAT: SeatState(SEAT, "replay", "", True, {}, {}, {}, 0, None, 0, None, epoch=_EPOCH)}

    def __getattr__(self, name: str) -> Any:
        return getattr(self._sim, name)


class Screening:
    """One playhead and one audience: a second page takes the place of the first."""

    def __init__(self, player: Player) -> None:
        self.player = player
        self.playing = True
        self._numbers = itertools.count(1)
        self._outlets: dict[int, asyncio.Queue[Send | Close]] = {}
        self._stirred = asyncio.Event()
        self.seek(0)

    def attach(self, outlet: asyncio.Queue[Send | Close]) -> int:
        conn = next(self._numbers)
        self._outlets[conn] = outlet
        self._hub.attach(conn, SEAT, _EPOCH)
        self._stirred.set()
        self._flush()
        return conn

    def detach(self, conn: int) -> None:
        self._outlets.pop(conn, None)
        self._hub.detach(conn)

    def receive(self, conn: int, payload: bytes) -> None:
        self._hub.receive(conn, payload, self.player.sim.now_ms)
        self._hub.take_arrivals(self.player.sim.now_ms)  # nothing that a spectator sends can change the past
        self._flush()

    def seek(self, position: int) -> None:
        self.player.seek(position)
        self._welcome_afresh()

    def play(self, playing: bool) -> None:
        if playing == self.playing:
            return
        if playing and self.player.at_end:
            self.player.seek(0)
        self.playing = playing
        self._welcome_afresh()  # a welcome starts or stops the page's clock
        self._stirred.set()

    async def run(self) -> None:
        loop = asyncio.get_running_loop()
        due = loop.time()
        while True:
            if self.player.at_end:
                self.play(False)
            if self.playing and self._outlets:
                due = max(due + self._step(), loop.time() - LONGEST_PAUSE_S)
                await asyncio.sleep(due - loop.time())
            else:
                self._stirred.clear()
                await self._stirred.wait()
                due = loop.time()

    def _step(self) -> float:
        """Returns how long to wait before the next."""
        before_ms = self.player.sim.now_ms
        entry, outcome = self.player.next_entry, self.player.advance()
        if entry is None or outcome is None:
            self._welcome_afresh()
            return 0
        self._hub.committed(entry, outcome)
        self._flush()
        if not self.player.sim.config["tick_hz"] and entry.now_ms - before_ms > LONGEST_PAUSE_S * 1000:
            self._welcome_afresh()  # the wait was cut short, so the page's clock is behind
        if tick_hz := self.player.sim.config["tick_hz"]:
            return float(entry.tick / tick_hz)
        following = None if self.player.at_end else self.player.next_entry
        return min((following.now_ms - entry.now_ms) / 1000, LONGEST_PAUSE_S) if following else 0

    def _welcome_afresh(self) -> None:
        watched = cast(Simulation, _Watched(self.player.sim))
        self._hub = Hub(watched, 1, str(next(self._numbers)), clock_runs=self.playing)
        for conn in self._outlets:
            self._hub.attach(conn, SEAT, _EPOCH)
        self._flush()

    def _flush(self) -> None:
        for output in self._hub.take_output():
            if outlet := self._outlets.get(output.conn):
                outlet.put_nowait(output)
            if isinstance(output, Close):
                self._outlets.pop(output.conn, None)
