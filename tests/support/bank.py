"""A game that makes loss and duplication visible, and a client for it that needs no gateway."""

import asyncio
from functools import cache

from support.games import make_build
from tickroom.sim.journal import Join
from tickroom.wire.replica import Snapshot
from tickroom.wire.session import Reply, Reset, Session
from tickroom_actors.store.records import NewRoom

RULES = """
class Controls(Input):
    x: Axis

class Receipt(Record):
    token: str

class Saver(Player["Bank", Controls]):
    purse: int = field(0, character=True)

    @command
    def earn(self, token: str) -> int:
        self.purse += 1
        self.room.minted += 1
        self.room.report(Receipt(token=token))
        return self.purse

    @command
    def wind(self, seconds: float) -> None:
        self.room.alarm(self.room.now + seconds, self.room.ring)

    @command
    def fail(self) -> None:
        raise ValueError("a mistake in the rules")

    @command
    def say(self, text: str) -> None:
        self.room.log(text)

class Bank(Room):
    minted: int = 0
    rings: int = 0
    secret: int = field(7, visible="server")

    def on_join(self, seat: Seat) -> Saver:
        return Saver()

    def ring(self) -> None:
        self.rings += 1
        self.report(Receipt(token=f"ring {self.id} {self.rings}"))
"""


@cache
def bank(tick_hz=20, empty_s=1, grace_s=30, seats=4, extra="", rooms_per_actor=1):
    toml = f'id = "bank"\ntick_hz = {tick_hz}\nempty_s = {empty_s}\ngrace_s = {grace_s}\nseats = {seats}\n'
    toml += f"rooms_per_actor = {rooms_per_actor}\n" if rooms_per_actor > 1 else ""
    return make_build(RULES + extra, toml)


def new_room(build, name=None, **settings):
    return NewRoom(build.game, build.id, build.manifest["default_kind"], name, **{"sleeps": bool(name)} | settings)


class Client:
    """A channel's listener that speaks the real protocol, and remembers all that it was shown."""

    def __init__(self, account):
        self.account, self.session, self.channel, self.error = account, Session(), None, None
        self.snapshots, self.statuses, self.resets, self.replies, self._early = [], [], [], {}, []
        self.stirred = asyncio.Event()

    async def enter(self, rooms, room):
        self.room, self.seat = room, await rooms.join(room, Join(self.account))
        self.channel = await rooms.connect(room, self.seat, self.account, self)
        self._flush()
        return self

    @property
    def last(self):
        return self.snapshots[-1]

    def frame(self, payload):
        for happening in self.session.receive(payload, self._now_ms()):
            if isinstance(happening, Snapshot):
                self.snapshots.append(happening)
            elif isinstance(happening, Reply):
                self.replies[happening.seq] = happening
            elif isinstance(happening, Reset):
                self.resets.append(happening)
        self._flush()
        self.stirred.set()

    def status(self, state, reason):
        self.statuses.append((state, reason))

    def closed(self, error):
        self.error = error
        self.stirred.set()

    def ask(self, name, **arguments):
        seq = self.session.command(name, arguments)
        self._flush()
        return seq

    async def wait(self, condition):
        """False if the channel closed first."""
        while not condition() and not self.error:
            self.stirred.clear()
            await self.stirred.wait()
        return condition()

    async def call(self, name, **arguments):
        async with asyncio.timeout(30):
            assert await self.wait(lambda: bool(self.snapshots)), self.error
            seq = self.ask(name, **arguments)
            assert await self.wait(lambda: seq in self.replies), self.error
        return self.replies[seq].value

    async def leave(self):
        self.session.leave()
        self._flush()
        await self.wait(lambda: False)

    def _now_ms(self):
        return asyncio.get_running_loop().time() * 1000

    def _flush(self):
        if self.channel:
            for payload in self.session.take_output(self._now_ms()):
                self.channel.send(payload)
