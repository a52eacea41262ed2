"""Players earn coins in several rooms while things go wrong. Afterwards every coin must be there, once."""

import asyncio
import contextlib
import itertools
from collections import Counter

from support.bank import Client, bank, new_room
from support.cosmos.processes import outside
from tickroom.errors import TickroomError
from tickroom.sim.seats import read_character
from tickroom_actors.access import State
from tickroom_actors.errors import Unavailable
from tickroom_actors.store import keys

ACCOUNTS = ["ann", "bob", "cyd", "dee"]
FAIR_ENDINGS = {"left", "recalled", "superseded", "seat_gone", "seat_expired", "room_ended"}


class Chaos:
    def __init__(self, cosmos, faults):
        self.cosmos, self.random, self.faults = cosmos, cosmos.random, faults
        self.build = bank(tick_hz=self.random.choice([0, 5, 5]), grace_s=3, seats=len(ACCOUNTS))
        self.tokens = (f"coin {number}" for number in itertools.count())
        self.asked, self.confirmed, self.purses = set(), set(), {account: [] for account in ACCOUNTS}
        self.alarms = Counter()
        self.playing = True

    async def run(self):
        cosmos = self.cosmos
        await cosmos.store.builds.publish(self.build)
        self.gateways = [cosmos.gateway(), cosmos.gateway()]
        cosmos.slow, cosmos.storage.loss = 0.02, 0.02
        players = [asyncio.create_task(self._play(account)) for account in [*ACCOUNTS, ACCOUNTS[0]]]
        for _ in range(self.faults):
            await asyncio.sleep(self.random.uniform(0, 2))
            with contextlib.suppress(Unavailable):
                await self._fault()
        self.playing, cosmos.slow, cosmos.storage.loss = False, 0, 0
        await asyncio.gather(*players)
        await asyncio.sleep(30)
        await self._audit()
        return len(self.confirmed)

    async def _play(self, account):
        while self.playing:
            gateway = self.random.choice(self.gateways)
            visit = gateway.start(self._visit(gateway.rooms, account))
            while not (visit.done() or gateway.dead):
                await asyncio.wait([visit], timeout=1)
            if visit.done():
                visit.result()
            await asyncio.sleep(self.random.choice([0, 0.1, 0.5, 3]))

    async def _visit(self, rooms, account):
        client = Client(account)
        try:
            if self.random.random() < 0.1:
                return await rooms.recall("bank", account)
            name = self.random.choice(["north", "south", None])
            await client.enter(rooms, (await rooms.create(new_room(self.build, name, seed=bytes(16)))).id)
        except TickroomError as error:
            fair = isinstance(error, Unavailable) or error.code in FAIR_ENDINGS
            return self.cosmos.require(fair, f"{account} was refused with {error!r}")
        await client.wait(lambda: bool(client.snapshots))
        for _ in range(self.random.randrange(1, 12)):
            if not client.error:
                await (self._wind(client) if name and self.random.random() < 0.1 else self._earn(client))
        await client.leave() if self.random.random() < 0.5 and not client.error else client.channel.close()
        self._check(client)

    async def _earn(self, client):
        self.asked.add(token := next(self.tokens))
        seq = client.ask("earn", token=token)
        if await client.wait(lambda: seq in client.replies) and not client.replies[seq].error:
            self.confirmed.add(token)
            self.purses[client.account].append(client.replies[seq].value)
        await asyncio.sleep(self.random.uniform(0, 0.3))

    async def _wind(self, client):
        self.alarms["asked"] += 1
        seq = client.ask("wind", seconds=self.random.uniform(0, 15))
        if await client.wait(lambda: seq in client.replies) and not client.replies[seq].error:
            self.alarms["confirmed"] += 1

    def _check(self, client):
        ticks = [each.tick for each in client.snapshots]
        self.cosmos.require(ticks == sorted(ticks) and not client.resets, f"{client.account} saw a tick go back")
        self.cosmos.require(not client.error or client.error.code in FAIR_ENDINGS, f"a socket closed: {client.error!r}")

    async def _fault(self):
        cosmos = self.cosmos
        busy = [process for process, host in cosmos.hosts.items() if host.room]
        victim = self.random.choice(busy if busy and self.random.random() < 0.85 else list(cosmos.hosts))
        seconds = self.random.choice([0.3, 2, 7, 9, 12])
        match self.random.choice(["kill", "kill", "machine", "freeze", "freeze", "cut off", "drain", "link", "other"]):
            case "kill":
                cosmos.kill(victim)
            case "machine":
                cosmos.kill(victim, silently=True)
            case "freeze":
                victim.frozen = True
                outside(seconds, victim.thaw)
                if victim.host.room and self.random.random() < 0.5:  # the moment when only the fence holds
                    cosmos.storage.on_takeover[keys.room(victim.host.room)[0]] = victim.thaw
            case "cut off":
                victim.cut_off = True
                outside(seconds, setattr, victim, "cut_off", False)
            case "drain":
                cosmos.loop.call_soon(victim.host.stop, context=victim.context.copy())
            case "link" if ends := [end for end in cosmos.network.ends if not end.closed]:
                cosmos.network.cut(self.random.choice(ends))
            case _:
                await self.random.choice([self._lose_gateway, self._lose_redis, self._lose_writes])(seconds)

    async def _lose_gateway(self, _):
        self.cosmos.kill(self.gateways.pop(0))
        self.gateways.append(self.cosmos.gateway())

    async def _lose_redis(self, seconds):
        self.cosmos.storage.down = True
        await asyncio.sleep(seconds)
        self.cosmos.storage.down = False

    async def _lose_writes(self, _):
        """Redis forgets a room's last writes. Nothing need be lost, so long as the owner lives to repair it."""
        cosmos, storage = self.cosmos, self.cosmos.storage
        storage.loss = 0
        await asyncio.sleep(13)  # earlier faults run out
        for room in [host.room for host in cosmos.hosts.values() if host.room]:
            before = storage.client.hmget(keys.room(room)[0], "state", "activation", "save_seq")
            forget = storage.remember(room)
            await asyncio.sleep(0.4)
            if before[0] == b"live" and before == storage.client.hmget(
                keys.room(room)[0], "state", "activation", "save_seq"
            ):
                forget()
        await asyncio.sleep(3)
        storage.loss = 0.02

    async def _audit(self):
        cosmos, store, require = self.cosmos, self.cosmos.store, self.cosmos.require
        for key in await store.redis.scan(keys.ROOM_PATTERN):
            if room := await store.rooms.get(keys.room_of(key)):
                require(room.state in (State.ASLEEP, State.ENDED, State.NEW), f"a room was left {room.state}")
                require(not room.outbox and not room.players, f"room {room.id} kept an outbox or a seat")
        results, cursor = [], None
        while (page := await store.results.read("bank", cursor, 1000))[0]:
            results, cursor = results + page[0], page[1]
        tokens = Counter(each["data"]["token"] for each in results)
        coins = {token for token in tokens if token.startswith("coin")}
        require(max(tokens.values(), default=1) == 1, f"a result was delivered twice: {tokens.most_common(1)}")
        require(self.confirmed <= coins <= self.asked, f"results were lost: {self.confirmed - coins}")
        require(self.alarms["confirmed"] <= len(tokens) - len(coins) <= self.alarms["asked"], "an alarm misfired")
        total = 0
        for account, seen in self.purses.items():
            await cosmos.rooms.recall("bank", account)
            home = await store.homes.get("bank", account)
            require(home.room is None, f"{account} could not be recalled")
            require(len(seen) == len(set(seen)), f"{account} was in two places, and saw the purses {seen}")
            total += read_character(home.character)["fields"].get("purse", 0)
        require(total == len(coins), f"{len(coins)} coins were earned, and the purses hold {total}")
        await asyncio.sleep(65)
        require(not await store.redis.call("ZCARD", keys.INDEX[2]), "a ghost stayed due")
        require(all(room.state is State.ASLEEP for room in (await cosmos.rooms.directory()).rooms), "a ghost is listed")
