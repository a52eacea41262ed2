import asyncio
import contextlib

import pytest

from support.gateways import OPERATOR, eventually, open_front
from support.hosts import LocalHosts
from support.stacks import tickroom
from tickroom.client import join
from tickroom_actors.store import keys


class Studio:
    """An operator's view of one gateway and its hosts."""

    def __init__(self, front, hosts, seats):
        self.front, self.hosts, self.store, self._seats = front, hosts, hosts.store, seats

    async def deploy(self, build, **plan):
        assert (await self.front.post("/v1/uploads", OPERATOR, data=build.to_bytes())).ok["build"] == build.id
        return await self._finish(f"/v1/games/{build.game}/deploys", {"build": build.id, **plan})

    async def rollback(self, **plan):
        return await self._finish("/v1/games/mint/rollback", plan)

    async def _finish(self, path, body):
        game = (await self.front.post(path, OPERATOR, json=body)).ok["game"]

        async def finished():
            deploy = (await self.deploys(game))["deploy"]
            return deploy["state"] != "running" and deploy

        return await eventually(finished, "the deploy to end", 90)

    async def deploys(self, game="mint"):
        return (await self.front.get(f"/v1/games/{game}/deploys", OPERATOR)).ok

    async def play(self, room=None, earn=0, game="mint", **options):
        seat = await self._seats.enter_async_context(join(self.front.url, game, room=room, **options))
        for _ in range(earn):
            await seat.command("earn")
        return seat

    async def put_to_sleep(self, *seats):
        for seat in seats:
            await seat.leave()
        for seat in seats:
            await self.until_state(seat.room, "asleep")

    async def until_state(self, room, state):
        async def reached():
            record = await self.record(room)
            return record.state == state and not record.outbox

        await eventually(reached, f"the room to be {state}")

    async def record(self, room):
        return await self.store.rooms.get(room)

    async def stored(self, room):
        return await self.store.redis.call("HGETALL", keys.room(room)[0])

    async def run(self, *arguments, **options):
        variables = {"TICKROOM_URL": self.front.url, "TICKROOM_OPERATOR_TOKEN": OPERATOR}
        return await asyncio.to_thread(tickroom, *arguments, **variables, **options)


@pytest.fixture
async def studio(redis_url):
    async with LocalHosts(redis_url) as hosts, open_front(redis_url) as front, contextlib.AsyncExitStack() as seats:
        yield Studio(front, hosts, seats)
