"""From a join request to a seat. The store makes finding and creating atomic, and only a room gives out its seats."""

from __future__ import annotations

import contextlib
import hashlib
import json
import math
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

from tickroom.errors import TickroomError
from tickroom.rules.options import room_options
from tickroom.sim.journal import Join, Reserve
from tickroom.sim.outcome import Transfer
from tickroom_actors.base import errors
from tickroom_actors.base.retry import time_limit
from tickroom_actors.base.tasks import together
from tickroom_actors.client.channel import Channel
from tickroom_actors.client.rooms import Rooms
from tickroom_actors.store import Store
from tickroom_actors.store.lifecycle import RoomState
from tickroom_actors.store.records import MATCH_CODE, NewRoom, RoomRecord
from tickroom_gateway.auth.identity import Identity
from tickroom_gateway.auth.tickets import Place
from tickroom_gateway.http.errors import quoted
from tickroom_gateway.http.rates import SharedRate
from tickroom_gateway.joining import codes
from tickroom_gateway.joining.bans import admit
from tickroom_gateway.joining.unclaimed import Unclaimed
from tickroom_gateway.settings import Limits

_MATCHING_S = 3  # what a join may take beyond one wait for a room, however many it tries
_TRY_ANOTHER = (errors.RoomGone, errors.RoomFull, errors.RoomLocked, errors.SetAside, errors.BackingOff)
_ENDLESS_GRACE_S = 30 * 86_400
_MAX_OFFERS = 32  # rooms that one transfer asks: a crowd fills several while it does


@dataclass(frozen=True)
class Wish:
    """A join request: the fields after `channel` are its body's."""

    game: str
    player: Identity
    address: str
    channel: Channel | None = None  # of the socket on which it came, if it did
    room: str | None = None
    id: str | None = None
    code: str | None = None
    private: bool = False
    kind: str | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    spectate: bool = False
    party: Sequence[str] = ()

    def __post_init__(self) -> None:
        ways = [name for name in ("room", "id", "code", "private") if getattr(self, name)]
        if len(ways) > 1:
            raise TickroomError("invalid_request", f"Give only one of {' and '.join(ways)}.")
        if self.spectate and (self.private or self.party or not ways):
            raise TickroomError("invalid_request", "A spectator names a room by room, id or code, and has no party.")

    @property
    def companions(self) -> list[str]:
        return sorted(set(self.party) - {self.player.account})

    def arrival(self, *, expected: bool) -> Join:
        player, party = self.player, self.companions
        return Join(player.account, player.claims, self.options, player.guest, self.spectate, party, expected=expected)


class Release(NamedTuple):
    """A game's newest build, from which all new rooms are made."""

    build: str
    manifest: Mapping[str, Any]

    def new_room(self, kind: str | None, options: Mapping[str, Any], **details: Any) -> NewRoom:
        kind, kinds = kind or self.manifest["default_kind"], self.manifest["kinds"]
        if kind not in kinds:
            raise TickroomError("invalid_request", f"There is no room kind {quoted(kind)}, only {', '.join(kinds)}.")
        chosen = room_options(kinds[kind], options)
        if details.pop("pooled", False):
            details["pool"] = json.dumps(chosen, sort_keys=True)
        sleeps = "name" in details or bool(kinds[kind]["persistent"])
        return NewRoom(self.manifest["game"], self.build, kind, options=chosen, sleeps=sleeps, **details)

    def backend_room(self, kind: str | None, options: Mapping[str, Any], **details: Any) -> NewRoom:
        """A backend may set any field of the Room, and not only its filters. The room checks them as it starts."""
        new = self.new_room(kind, options, **details)
        return replace(new, options={**options, **new.options})


class Seated(NamedTuple):
    place: Place
    code: str | None = None


class Matchmaker:
    def __init__(self, store: Store, rooms: Rooms, unclaimed: Unclaimed, limits: Limits) -> None:
        self._store, self._rooms, self._bookmarks, self._limits = store, rooms, store.bookmarks, limits
        self._unclaimed = unclaimed
        self._join_s = limits.room_wait_s + _MATCHING_S
        self._address_joins = SharedRate(store, "joins", "address", limits.joins_per_address)
        self._account_joins = SharedRate(store, "joins", "account", limits.joins_per_account)
        self._address_rooms = SharedRate(store, "rooms", "address", limits.rooms_per_address)
        self._account_rooms = SharedRate(store, "rooms", "account", limits.rooms_per_account)
        self._wrong_codes = SharedRate(store, "wrong_codes", "address", limits.wrong_codes_per_address)

    async def release(self, game: str) -> Release:
        build = await self._store.builds.current(game)
        return Release(build, await self._store.builds.manifest(build))

    async def count_join(self, account: str, address: str) -> None:
        """Resumes and recalls count too, since each can wake a room."""
        await together(self._account_joins.spend(account), self._address_joins.spend(address))

    async def join(self, wish: Wish) -> Seated:
        if len(wish.companions) >= self._limits.party:
            raise TickroomError("invalid_request", f"A party has at most {self._limits.party} players.")
        async with time_limit(
            self._join_s, errors.Unavailable("join_timeout", f"No room gave a seat within {self._join_s} s.")
        ):
            game, account = wish.game, wish.player.account
            admitted = admit(self._store, game, account)
            _, release, _ = await together(admitted, self.release(game), self.count_join(account, wish.address))
            return await self._join(wish, release)

    async def create_named(self, game: str, name: str, kind: str | None, options: Mapping[str, Any]) -> RoomRecord:
        release = await self.release(game)
        record = await self._rooms.create(release.backend_room(kind, options, name=_normal(name), listed=True))
        if _of_kind(record, kind).seq == 0:  # starting it checks the options, and a room that never ran is not kept
            await self._rooms.submit(record.id, Reserve({}))
        return await self._rooms.get(record.id)

    async def create_match(
        self, game: str, key: str, kind: str | None, options: Mapping[str, Any], seats: Reserve
    ) -> RoomRecord:
        code = MATCH_CODE + hashlib.sha256(key.encode()).hexdigest()
        record = await self._rooms.create((await self.release(game)).backend_room(kind, options, code=code))
        await self._rooms.submit(_of_kind(record, kind).id, seats)
        return record

    async def offer(self, game: str, source: str, transfer: Transfer) -> str:
        """The id of a room that now holds a seat for a player of `source`."""
        refused = {source}
        while True:
            record = _of_kind(await self._destination(game, transfer, refused), transfer.kind)
            standing = await self._rooms.standing(record, transfer.offer.account)
            try:
                await self._rooms.submit(record.id, replace(transfer.offer, standing=standing))
            except _TRY_ANOTHER as error:
                has_choice = not transfer.room and (not transfer.name or isinstance(error, errors.RoomEnded))
                # The next new room would say the same.
                hopeless = record.seq == 0 and not isinstance(error, errors.RoomFull)
                if not has_choice or hopeless or record.id in refused or len(refused) >= _MAX_OFFERS:
                    raise
                refused.add(record.id)
            else:
                return record.id

    async def _destination(self, game: str, transfer: Transfer, refused: set[str]) -> RoomRecord:
        if transfer.room is not None:
            record = await self._rooms.get(transfer.room)
            if record.game != game:
                raise errors.RoomNotFound(f"The game has no room {quoted(transfer.room)}.")
            return record
        new_room = partial((await self.release(game)).new_room, transfer.kind, transfer.offer.options, listed=True)
        if transfer.name is not None:
            return await self._rooms.create(new_room(name=_normal(transfer.name)))
        return await self._rooms.match(new_room(pooled=True), avoid=refused)

    async def _join(self, wish: Wish, release: Release) -> Seated:
        if wish.player.guest and not release.manifest["guests"]:
            raise TickroomError("guests_refused", "This game takes signed-in players only.")
        if wish.room is not None:
            return await self._join_named(wish, _normal(wish.room), release)
        if wish.code is not None:
            return await self._enter(wish, await self._find_code(wish, codes.as_typed(wish.code)))
        if wish.id is not None:
            return await self._join_by_id(wish, await self._rooms.get(wish.id))
        return await self._join_any(wish, release)

    async def _enter(self, wish: Wish, record: RoomRecord) -> Seated:
        seat = await self._take_seat(wish, _of_kind(record, wish.kind))
        return Seated(Place(record.id, seat, wish.player.account), record.code)

    async def _take_seat(self, wish: Wish, record: RoomRecord, *, expected: bool = False) -> int:
        join = wish.arrival(expected=expected)
        if wish.channel or (record.summary and record.summary.connected and not join.party):
            return await self._rooms.join(record.id, join, wish.channel, seen=record)
        kind = (await self._store.builds.manifest(record.build))["kinds"][record.kind]
        seconds = kind["reserve_s"] + self._join_s
        async with self._unclaimed.holding(join.account, wish.address, record.id, seconds, bool(join.party)):
            return await self._rooms.join(record.id, join)

    async def _join_named(self, wish: Wish, name: str, release: Release) -> Seated:
        with contextlib.suppress(errors.RoomEnded):
            return await self._enter(wish, await self._find_named(wish, name, release))
        return await self._enter(wish, await self._find_named(wish, name, release))  # ending freed the name

    async def _find_named(self, wish: Wish, name: str, release: Release) -> RoomRecord:
        if record := await self._rooms.find(wish.game, name=name):
            return record
        if wish.spectate or release.manifest["named_rooms"] != "anyone":
            why = "" if wish.spectate else ", and only this game's backend may create one"
            raise errors.RoomNotFound(f"There is no room named {quoted(name)}{why}.")
        return await self._create(wish, release.new_room(wish.kind, wish.options, name=name, listed=True))

    async def _find_code(self, wish: Wish, code: str) -> RoomRecord:
        # A right guess must be refused too once the limit is reached, or guessing could go on.
        _, record = await together(self._wrong_codes.check(wish.address), self._rooms.find(wish.game, code=code or "-"))
        if record is None:
            await self._wrong_codes.spend(wish.address)
            raise errors.RoomNotFound(f"No room has the code {quoted(code)}.")
        found: RoomRecord = record
        return found

    async def _return_to(self, wish: Wish, record: RoomRecord) -> Seated | None:
        """A seat of "my games", in a room of any sort. It may be that of a guest who has since been linked."""
        if record.game != wish.game or wish.spectate or wish.party:
            return None
        if record.listed and wish.player.guest:  # an ordinary join finds its seat, and no guest is linked to it
            return None
        if holder := await self._store.seat_lists.holder(wish.player.account, record):
            theirs = replace(wish, player=replace(wish.player, account=holder))
            with contextlib.suppress(errors.SeatGone):
                seat = await self._take_seat(theirs, _of_kind(record, wish.kind), expected=True)
                return Seated(Place(record.id, seat, holder), record.code if record.is_private else None)
        return None

    async def _join_by_id(self, wish: Wish, record: RoomRecord) -> Seated:
        if seated := await self._return_to(wish, record):
            return seated
        if record.game == wish.game and record.listed:
            return await self._enter(wish, record)
        if record.game != wish.game or not (record.code or "").startswith(MATCH_CODE) or wish.spectate or wish.party:
            raise errors.RoomNotFound(f"The game lists no room {quoted(record.id)}.")
        try:
            seat = await self._take_seat(wish, _of_kind(record, wish.kind), expected=True)
        except errors.SeatGone:
            raise TickroomError("not_reserved", "This match holds no seat for this account.") from None
        return Seated(Place(record.id, seat, wish.player.account))

    async def _join_any(self, wish: Wish, release: Release) -> Seated:
        """Quick play, or a new private room. The bookmark makes either safe to ask for twice."""
        new = release.new_room(wish.kind, wish.options, pooled=not wish.private, listed=not wish.private)
        kind, account = release.manifest["kinds"][new.kind], wish.player.account
        if len(wish.companions) >= kind["seats"]:
            raise errors.RoomFull(f"A room has {kind['seats']} seats, too few for this party.")
        asked = json.dumps([wish.game, new.kind, new.options, wish.private], sort_keys=True)
        mark = hashlib.sha256(asked.encode()).hexdigest()[:16]
        hold_s = math.ceil(kind["reserve_s"] + self._join_s)
        room, seat = await self._try_rooms(wish, release, mark, hold_s)
        if wish.private:
            return Seated(Place(room, seat, account, mark), (await self._rooms.get(room)).code)
        await together(*(self._bookmarks.place(each, mark, room, hold_s) for each in wish.companions))
        grace_s = _ENDLESS_GRACE_S if kind["grace_s"] is None else math.ceil(kind["grace_s"])
        return Seated(Place(room, seat, account, mark, grace_s))

    async def _try_rooms(self, wish: Wish, release: Release, mark: str, hold_s: int) -> tuple[str, int]:
        account, refused = wish.player.account, set[str]()
        joining, seated = await self._bookmarks.get(account, mark)
        if room := joining or seated:
            outcome = await self._try_room(wish, mark, room, expected=not joining)
            if isinstance(outcome, int):
                return room, outcome
        while True:
            record, made = await self._pick(wish, release, refused)
            room = await self._bookmarks.place(account, mark, record.id, hold_s)
            outcome = await self._try_room(wish, mark, room, record if record.id == room else None)
            if isinstance(outcome, int):
                return room, outcome
            # Strangers may fill a room that we made. Any other refusal, the next new room would repeat.
            if not isinstance(outcome, _TRY_ANOTHER) or (
                made and room == record.id and not isinstance(outcome, errors.RoomFull)
            ):
                raise outcome
            refused.add(room)

    async def _try_room(
        self, wish: Wish, mark: str, room: str, record: RoomRecord | None = None, *, expected: bool = False
    ) -> int | TickroomError:
        """The seat, or the room's refusal. If it is unknown whether a seat was given, the bookmark stays."""
        try:
            record = record or await self._rooms.get(room)
            if expected and not record.players:  # not worth waking it to hear
                raise errors.SeatGone()
            return await self._take_seat(wish, record, expected=expected)
        except TickroomError as error:
            if isinstance(error, errors.Unavailable) and not isinstance(error, _TRY_ANOTHER):
                raise
            await self._bookmarks.keep(wish.player.account, mark, room, 0)
            return error

    async def _pick(self, wish: Wish, release: Release, refused: set[str]) -> tuple[RoomRecord, bool]:
        """A room to try, and whether this request made it."""
        while wish.private:
            new = release.new_room(wish.kind, wish.options, code=codes.new_code())
            if (record := await self._create(wish, new)).seed == new.seed:
                return record, True
        new = release.new_room(wish.kind, wish.options, pooled=True, listed=True)
        record = await self._rooms.match(new, seats=1 + len(wish.companions), avoid=refused)
        if record.state is RoomState.NEW:  # it costs a process only once it is joined
            await self._may_open_room(wish)
        if record.seed != new.seed:
            return record, False
        await self._charge_room(wish)
        return record, True

    async def _create(self, wish: Wish, new: NewRoom) -> RoomRecord:
        await self._may_open_room(wish)
        record = await self._rooms.create(new)
        if record.seed == new.seed:
            await self._charge_room(wish)
        return record

    async def _may_open_room(self, wish: Wish) -> None:
        await together(self._account_rooms.check(wish.player.account), self._address_rooms.check(wish.address))

    async def _charge_room(self, wish: Wish) -> None:
        await together(self._account_rooms.charge(wish.player.account), self._address_rooms.charge(wish.address))


def _normal(name: str) -> str:
    return unicodedata.normalize("NFC", name)


def _of_kind(record: RoomRecord, kind: str | None) -> RoomRecord:
    if kind not in (None, record.kind):
        raise TickroomError("kind_mismatch", f"That room is of the kind {record.kind!r}, not {kind!r}.")
    return record
