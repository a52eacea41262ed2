"""Every request to a room starts here. Each ends within the deadline, with an answer or a named error."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Collection
from dataclasses import replace
from typing import Any, TypeVar

from tickroom.errors import TickroomError
from tickroom.sim.journal import Arrival, Attach, Enquiry, Join, Peek, Recall, arrival_to_plain
from tickroom.sim.outcome import HandBack
from tickroom_actors.base.environment import Environment
from tickroom_actors.base.errors import Moved, StaleJoin, StoreUnavailable, Unavailable
from tickroom_actors.base.retry import retry
from tickroom_actors.client.channel import Channel, Listener
from tickroom_actors.client.waker import Waker
from tickroom_actors.link.caller import LinkLost
from tickroom_actors.link.requests import Request, Submit, TakeSnapshot
from tickroom_actors.store import Store
from tickroom_actors.store.hosts import Purpose
from tickroom_actors.store.lifecycle import RoomState
from tickroom_actors.store.records import NewRoom, RoomRecord, alias_of

T = TypeVar("T")

MAX_SENDS = 3  # a request that has been in the room at this many crashes may be their cause
_ACCOUNT_TABLES = {"ladders", "leaderboards", "profile"}


class Rooms:
    def __init__(self, store: Store, *, deadline_s: float = 15.0, env: Environment | None = None) -> None:
        self.env = env or Environment()
        self.waker = Waker(store, self.env)
        self._store, self._deadline_s = store, deadline_s
        self.get = store.rooms.require

    async def close(self) -> None:
        await self.waker.tasks.close()

    async def find(self, game: str, *, name: str | None = None, code: str | None = None) -> RoomRecord | None:
        alias = alias_of(game, name, code)
        room = await self._store.rooms.named(alias) if alias else None
        record = await self._store.rooms.get(room) if room else None
        return None if record is None or record.state is RoomState.ENDED else record

    async def create(self, new: NewRoom) -> RoomRecord:
        """Creates the room without waking it, or finds the one that has its name or code."""
        room = new.new_id(self.env.random)

        async def attempt() -> RoomRecord:
            nonlocal room
            record = await self.find(new.game, name=new.name, code=new.code) or await self._create(room, new)
            if record is None:
                room = new.new_id(self.env.random)
                raise Moved()
            return record

        return await self.insist(attempt)

    async def _create(self, room: str, new: NewRoom) -> RoomRecord | None:
        seats = await self._capacity(new)
        await self._store.index.hint(room, 1)
        holder = await self._store.rooms.create(room, new, seats)
        if holder != room:
            await self._store.index.remove(room, 1)
        record = await self._store.rooms.get(holder)
        if record is None or record.state is RoomState.ENDED:
            return None
        await self._store.index.settle(record)
        return record

    async def _capacity(self, new: NewRoom) -> int:
        kind = (await self._store.builds.manifest(new.build))["kinds"].get(new.kind)
        if kind is None:
            raise TickroomError("kind_not_found", f"The game has no room kind {new.kind[:64]!r}.")
        return int(kind["seats"])

    async def match(self, new: NewRoom, *, seats: int = 1, avoid: Collection[str] = ()) -> RoomRecord:
        """The fullest room of `new`'s pool with `seats` free, or else a new one, which all gateways agree on."""
        pool, tried, index = new.pool_key, set(avoid), self._store.index
        if pool is None or new.alias:
            return await self.create(new)

        async def attempt() -> RoomRecord:
            if record := await index.fullest(pool, seats, tried):
                return record
            room = await index.opening(pool, new.new_id(self.env.random), seats, await self._capacity(new), tried)
            record = await self._create(room, new)
            if record is None or record.free < min(seats, record.seats):
                tried.add(room)
                raise Moved()
            return record

        return await self.insist(attempt)

    async def join(self, room: str, join: Join, channel: Channel | None = None, seen: RoomRecord | None = None) -> int:
        """Wakes the room, has it agree, recalls the character, leases it to the room, and answers with the seat.

        A new `channel` is put in the seat by the same commit. `seen` is the room's record, if it has just been read.
        """
        send = self._sender(room, Purpose.PLAY, channel)

        async def attempt() -> int:
            nonlocal seen
            # Waking comes first, so that a room which cannot run takes nobody out of one that can.
            link = await self.waker.reach(room, Purpose.PLAY)
            record, seen = seen, None  # a later attempt reads it afresh
            if record is None or record.activation != link.activation:
                record = await self.get(room)
            try:
                return int(await send(await self._with_character(record, await self._with_standing(record, join))))
            except StaleJoin as error:
                await self._store.outbox.flush(record)
                raise Moved("The character's last hand-back was still on its way.") from error

        return await self.insist(attempt, room)

    async def standing(self, room: RoomRecord, account: str, *, follow: bool = True) -> dict[str, Any] | None:
        """The ratings and profile that an account brings to a room. A game that declares none asks Redis nothing."""
        if _ACCOUNT_TABLES.isdisjoint(await self._store.builds.manifest(room.build)):
            return None
        return await self._store.standings.of(room.game, account, follow=follow)

    async def _with_standing(self, room: RoomRecord, join: Join) -> Join:
        if join.spectator:
            return join
        return replace(join, standing=await self.standing(room, join.account, follow=join.expected))

    async def _with_character(self, room: RoomRecord, join: Join) -> Join:
        join = replace(join, since=room.seq)
        if join.spectator or not (await self._store.builds.manifest(room.build))["characters"]:
            return join
        while (home := await self._store.homes.acquire(room.game, join.account, room.id)).room != room.id:
            holder = home.room or ""
            if await self._is_still_held(room.game, join.account, holder, home.lease):
                # A room that refuses must do so while the player is still in its match.
                character = await self._ask_holder(holder, Peek(join.account)) or home.character
                await self._sender(room.id, Purpose.PLAY)(replace(Enquiry(**vars(join)), character=character))
                await self._call_home(join.account, holder, home.lease)
        return replace(join, character=home.character, lease=home.lease)

    async def recall(self, game: str, account: str) -> str | None:
        """Brings a character home. Answers with the room that held it, if any did."""
        held = await self.insist(lambda: self._store.homes.get(game, account))

        async def attempt() -> None:
            if held.room and await self._is_still_held(game, account, held.room, held.lease):
                await self._call_home(account, held.room, held.lease)

        await self.insist(attempt, held.room or "")
        return held.room

    async def _is_still_held(self, game: str, account: str, holder: str, lease: int) -> bool:
        """Frees a lease that its room has given up, or can no longer use."""
        record = await self._store.rooms.get(holder)
        if record and record.outbox:
            await self._store.outbox.flush(record)
            if (await self._store.homes.get(game, account))[:2] != (holder, lease):
                return False
        if record is None or record.state is RoomState.ENDED:
            # An ended room has handed back all that it held, so this lease never reached it, and now never can.
            await self._store.homes.hand_back(game, holder, HandBack(account, lease, None))
            return False
        return True

    async def _call_home(self, account: str, holder: str, lease: int) -> None:
        await self._ask_holder(holder, Recall(account, lease))
        await self._store.outbox.flush(await self.get(holder))

    async def _ask_holder(self, holder: str, arrival: Peek | Recall) -> Any:
        try:
            return await self._sender(holder, Purpose.RECALL)(arrival)
        except Unavailable:
            raise
        except TickroomError as error:
            raise Moved(error.message) from error  # it has ended meanwhile

    async def submit(self, room: str, arrival: Arrival) -> Any:
        """Applies an arrival at least once, waking the room if it must. Raises the room's refusal."""
        send = self._sender(room, Purpose.PLAY)
        return await self.insist(lambda: send(arrival), room)

    def _sender(
        self, room: str, purpose: Purpose, channel: Channel | None = None
    ) -> Callable[[Arrival], Awaitable[Any]]:
        sends = 0

        async def send(arrival: Arrival) -> Any:
            nonlocal sends
            link = await self.waker.reach(room, purpose)
            try:
                if channel and isinstance(arrival, Join):
                    return await channel.join(link, arrival)
                return await link.request(Submit(arrival_to_plain(arrival)))
            except LinkLost as error:
                sends += 1
                if sends < MAX_SENDS:
                    raise
                raise Unavailable("room_unavailable", f"The room's host was lost {sends} times over.") from error

        return send

    def new_channel(self, protocol: int) -> Channel:
        return Channel(self.waker, self.env, protocol)

    async def connect(self, room: str, seat: int, account: str, listener: Listener, protocol: int = 1) -> Channel:
        """Puts a socket in a seat. Frames may reach the listener before this returns."""
        channel = self.new_channel(protocol)
        channel.aim(room, Attach(seat, account))
        channel.listen(listener)
        try:
            await self.insist(channel.attach, room)
        except BaseException:
            channel.close()
            raise
        return channel

    async def snapshot(self, room: str, account: str | None = None) -> bytes:
        """As JSON: the room as the account may see it, or the public view of one at rest. It wakes nothing."""
        return await self.insist(lambda: self._shared_snapshot(room, account), room)

    async def _shared_snapshot(self, room: str, account: str | None) -> bytes:
        """All who ask while one is being taken share the next, so none gets a state from before it asked."""
        key, tasks = ("snapshot", room, account), self.waker.tasks
        await tasks.finished(key)
        return await tasks.share(key, lambda: self._take_snapshot(room, account))

    async def _take_snapshot(self, room: str, account: str | None) -> bytes:
        link = self.waker.linked(room)
        if link is None and (view := await self._stored_view(await self.get(room))):
            return view
        link = link or await self.waker.reach(room, None)
        return await link.request(TakeSnapshot(account)) or await self._shared_snapshot(room, None)

    async def _stored_view(self, room: RoomRecord) -> bytes | None:
        """None if the room has a later state than its checkpoint's, and an owner now or soon."""
        at_rest = room.owner is None and room.state is not RoomState.WAITING
        if not (at_rest or (room.state is not RoomState.LIVE and room.seq == room.save_seq)):
            return None
        view, is_old = await self._store.rooms.view(room.id)
        if is_old and not at_rest:
            return None
        if view is None:
            raise TickroomError("room_not_started", "The room has never run, so it has no state to show.")
        return view

    async def ask(self, room: str, request: Request[T], *, wake: bool) -> T | None:
        """Unless it may `wake` the room, None if that is at rest."""

        async def attempt() -> T | None:
            if not (wake or (await self.get(room)).was_running):
                return None
            return await (await self.waker.reach(room, Purpose.PLAY)).request(request)

        return await self.insist(attempt, room)

    async def insist(self, attempt: Callable[[], Awaitable[T]], room: str = "") -> T:
        return await retry(self.env, attempt, within_s=self._deadline_s, diagnose=lambda: self._diagnose(room))

    def _diagnose(self, room: str) -> Unavailable | None:
        link = self.waker.linked(room)
        if link and link.paused in StoreUnavailable.codes:
            return StoreUnavailable("The room is paused, since it cannot reach Redis.")
        if self.waker.is_loading(room):
            return Unavailable("load_timeout", f"The room was still loading after {self._deadline_s:g} s.", 5)
        return None
