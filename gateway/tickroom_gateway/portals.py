"""Both halves of a transfer: asking the other room, which any gateway may do, and taking the socket there.

Between the two the character is at home, so a gateway that dies loses nothing: the client resumes, and is followed.
"""

from __future__ import annotations

import asyncio
import contextlib
from typing import Any

from tickroom.errors import TickroomError
from tickroom.sim.journal import Join, Offer, Transferred
from tickroom.sim.outcome import Transfer
from tickroom.sim.portals import FORWARD_MS, RETURN_MS
from tickroom_actors.access import RoomRecord, Rooms
from tickroom_actors.errors import StoreUnavailable, Unavailable
from tickroom_actors.store import Store
from tickroom_actors.store.errands import Errand
from tickroom_gateway.calls import Later, conclude
from tickroom_gateway.matchmaker import Matchmaker
from tickroom_gateway.tickets import Place

ENTER_S = RETURN_MS / 1000 - 1.5  # leaves time to go back while the seat is still held


class Portals:
    def __init__(self, store: Store, rooms: Rooms, matchmaker: Matchmaker) -> None:
        self._store, self._rooms, self._matchmaker = store, rooms, matchmaker

    async def offer(self, errand: Errand, task: dict[str, Any]) -> Later | None:
        number, kind, name, room, offer = task["effect"]
        transfer = Transfer(number, kind, name, room, Offer(*offer))
        try:
            chosen = await self._matchmaker.offer(task["game"], task["room"], transfer)
        except StoreUnavailable:
            raise
        except TickroomError as error:
            return await conclude(self._rooms, task, Transferred(number, None, error.code))
        if chosen != task["room"]:
            await self._store.redis.call("SET", _key(task["room"], transfer.offer.account), chosen, "PX", FORWARD_MS)
        return await conclude(self._rooms, task, Transferred(number, chosen))

    async def forward(self, place: Place) -> str | None:
        """Where a room that has since ended last sent this account. It is a hint: that room decides."""
        room = await self._store.redis.call("GET", _key(place.room, place.account))
        return room.decode() if room else None

    async def follow(self, source: Place, room: str) -> Place:
        """Takes the seat that `room` is holding, or else the one that was kept behind."""
        record = await self._store.rooms.get(room) or await self._rooms.get(source.room)
        if await self._holder(record, source) not in (None, source.room, room):
            raise TickroomError("seat_gone", "The character has since gone to another room.")
        try:
            async with asyncio.timeout(ENTER_S):
                return await self._enter(room, source)
        except TimeoutError:
            failure: TickroomError = Unavailable("room_unavailable", "The room beyond the portal is slow to answer.")
        except TickroomError as error:
            failure = error
        # If the room may have seated the character, only that room can let it go.
        if not isinstance(failure, Unavailable) or await self._holder(record, source) != room:
            with contextlib.suppress(TickroomError):
                return await self._enter(source.room, source)
        raise failure

    async def _enter(self, room: str, source: Place) -> Place:
        return Place(room, await self._rooms.join(room, Join(source.account, expected=True)), source.account)

    async def _holder(self, record: RoomRecord, place: Place) -> str | None:
        return (await self._store.homes.get(record.game, place.account)).room


def _key(room: str, account: str) -> str:
    return f"tr:forward:{room}:{account}"
