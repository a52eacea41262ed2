"""One agent in one live seat. Whatever its policy does, the socket is served, and the next turn comes."""

from __future__ import annotations

import asyncio
import contextlib
import inspect
import logging
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from typing import Any

from tickroom.agents.actions import Deed
from tickroom.agents.interface import TURN_MS, Interface, Policy
from tickroom.client import Seat, Snapshot
from tickroom.errors import TickroomError

MAX_STUCK = 8  # calls of one seat that have not returned; a thread cannot be ended, so more must wait for those
ALONE_S = 300  # a turn-based room may keep a person's seat for days, and an agent would keep it awake

_log = logging.getLogger("tickroom.agents")


class Playing:
    def __init__(self, seat: Seat, defined: Mapping[str, Any], policy: Policy, patience_s: float) -> None:
        self._seat, self._defined, self._policy, self._patience_s = seat, defined, policy, patience_s
        self._calls: list[Future[Any]] = []
        self._told: set[str] = set()

    async def run(self) -> None:
        """Raises the reason for which the seat closed, or returns if it was left alone."""
        seat, clock = self._seat, asyncio.get_running_loop().time
        build, accompanied_at = None, clock()
        while clock() - accompanied_at < ALONE_S:
            game, view = seat.game, seat.latest
            if game["build"] != build:
                build, interface = game["build"], Interface(self._defined, game["schema"], game["tick_hz"])
            await self._act(interface, await self._decide(interface, view))
            if game["tick_hz"]:
                while view.tick <= seat.latest.tick < view.tick + interface.frame_skip:
                    await seat.snapshot()
            else:
                await asyncio.sleep(TURN_MS / 1000)
            if game["tick_hz"] or _has_company(view, game["schema"]):
                accompanied_at = clock()

    async def _decide(self, interface: Interface, view: Snapshot) -> Deed:
        def ask() -> Any:
            observation = interface.observe([view])[0]
            return self._policy(observation) if interface.has_move(observation) else None

        try:
            async with asyncio.timeout(self._patience_s) as limit:
                action = await self._in_thread(ask)
                return interface.actions.read(await action if inspect.isawaitable(action) else action)
        except Exception as error:
            if limit.expired():
                self._tell(f"The policy took over {self._patience_s:g} s, and lost its turn.")
            elif isinstance(error, TickroomError) and error.code in ("invalid_action", "invalid_agent"):
                self._tell(f"The policy lost its turn. {error}", about=error.code)
            else:
                self._tell(f"The policy raised {type(error).__name__}, and lost its turn.", error)
            return interface.actions.read(None)

    async def _in_thread(self, work: Callable[[], Any]) -> Any:
        """Not in a pool, whose threads a few hung calls would use up, and which Python waits for at its exit."""
        self._calls = [each for each in self._calls if not each.done()]
        if len(self._calls) >= MAX_STUCK:
            self._tell(f"The policy has {MAX_STUCK} calls that hang, and is not asked again until one returns.")
            await asyncio.Future()  # until the turn's time is up
        call: Future[Any] = Future()
        call.set_running_or_notify_cancel()  # so that it is done only when its thread is
        self._calls.append(call)

        def run() -> None:
            try:
                call.set_result(work())
            except (StopIteration, SystemExit) as error:  # asyncio cannot pass these on
                call.set_exception(RuntimeError(repr(error)))
            except Exception as error:
                call.set_exception(error)

        threading.Thread(target=run, daemon=True).start()
        return await asyncio.wrap_future(call)

    async def _act(self, interface: Interface, deed: Deed) -> None:
        seat, (controls, command) = self._seat, deed
        if seat.status == "closed" and seat.reason:
            raise seat.reason
        try:
            if controls:
                seat.send(**interface.actions.by_name(controls))
            if command is not None:
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(self._patience_s):
                        await seat.command(command.name, **command.arguments)
        except (TickroomError, TypeError, ValueError) as error:
            self._tell(f"Its action was refused: {getattr(error, 'code', type(error).__name__)}.")

    def _tell(self, message: str, error: Exception | None = None, about: str | None = None) -> None:
        """Each once, as it may happen on every tick. `about` stands for messages whose words vary."""
        if (about := about or message) not in self._told:
            self._told.add(about)
            _log.warning("Room %s, seat %s: %s", self._seat.room, self._seat.id, message, exc_info=error)


def _has_company(view: Snapshot, schema: Mapping[str, Any]) -> bool:
    players = {each["name"] for each in schema["entities"] if each["player"]}
    return any(each.kind in players and each.connected and not each.bot for each in view.entities)
