"""People who play 0.1.0's starters through 0.1.0's Python client. `first_release.FirstPlayers` runs this.

Ann runs in the arena, and Bob has left another. Cy and Dee are in a quiz. Eve is in town, and Fay has gone on to a
dungeon. Gus pushes crates in the playground.
"""

import asyncio
import json
import os
import sys
import traceback
from contextlib import AsyncExitStack
from pathlib import Path

import tickroom
from tickroom.backend import Backend
from tickroom.client import Reset, join

PATIENCE_S = 120
QUESTIONS = Path(tickroom.__file__).with_name("starters") / "quiz/data/questions.json"
SWORD = {"id": "sword-1", "name": "<épée>"}


async def until(condition):
    while not condition():
        await asyncio.sleep(0.02)


async def walk(seat, to, arrived):
    """Towards `to()`, jumping when something is in the way."""
    can_jump = seat.game["id"] != "town"
    while not arrived():
        me = seat.latest.me
        way = (to() - me.pos).normalized()
        seat.send(x=way.x, y=way.y, **({"jump": me.vel.length() < 2} if can_jump else {}))
        await seat.snapshot()
    seat.send(x=0.0, y=0.0)
    while seat.latest.me.vel.length() > 0.01 or not seat.latest.me.grounded:
        await seat.snapshot()


def nearest(seat, kind):
    places = [each.pos for each in seat.latest.entities if each.kind == kind]
    return min(places, key=lambda pos: (pos - seat.latest.me.pos).length())


async def collect_a_coin(seat):
    await walk(seat, lambda: nearest(seat, "Coin"), lambda: seat.latest.me.purse)


async def take_a_step(seat):
    start = seat.latest.me.pos
    for x, y in ((-1.0, 0.0), (0.0, 1.0), (1.0, 0.0), (0.0, -1.0)) * 10:  # a wall may be in the way
        seat.send(x=x, y=y)
        for _ in range(20):
            if ((await seat.snapshot()).me.pos - start).length() > 0.5:
                return seat.send(x=0.0, y=0.0)
    raise AssertionError(f"Nothing moves in {seat.game['id']}.")


async def answer(seat, rightly):
    await until(lambda: seat.latest.room.phase == "asking")
    room = seat.latest.room
    right = next(each["right"] for each in json.loads(QUESTIONS.read_bytes()) if each["text"] == room.question)
    await seat.command("answer", choice=(room.choices.index(right) + (not rightly)) % 4)


async def travel(seat, kind):
    await seat.command("travel")
    await until(lambda: seat.game["kind"] == kind and seat.status == "live" and seat.latest.me)


def plain(value):
    return value.hex() if isinstance(value, bytes) else vars(value)


class Players:
    def __init__(self, url):
        self._url, self._seats, self._held, self._resets = url, {}, AsyncExitStack(), []

    async def source(self):
        return tickroom.__file__

    async def begin(self, operator_token):
        """Returns what Bob last saw."""
        ann, bob = await self._join("ann", "arena", room="kept"), await self._join("bob", "arena", room="left")
        await asyncio.gather(collect_a_coin(ann), collect_a_coin(bob))
        left = (await self.look())["bob"]
        await self._seats.pop("bob").leave()

        cy, dee = [await self._join(name, "quiz", room="kept") for name in ("cy", "dee")]
        await cy.command("start")
        await asyncio.gather(answer(cy, True), answer(dee, False))
        await until(lambda: cy.latest.me.wins)

        await self._join("eve", "town")
        fay = await self._join("fay", "town")
        async with Backend(self._url, "town", operator_token) as backend:
            await backend.command_character(fay.account, "receive", {"item": SWORD}, id="bought")
        await travel(fay, "dungeon")
        await walk(fay, lambda: nearest(fay, "Loot"), lambda: len(fay.latest.me.bag) == 2)

        gus = await self._join("gus", "playground", room="kept")
        crate = nearest(gus, "Crate")
        await walk(gus, lambda: crate, lambda: (nearest(gus, "Crate") - crate).length() > 0.3)
        return left

    async def stir(self):
        """Gives the quiz, which does not tick, a step to journal: its second round starts, or that is refused.

        Nobody answers yet, since the rules would reveal an answer as soon as the other player's socket dropped.
        """
        try:
            await self._seats["cy"].command("start")
        except tickroom.TickroomError as refusal:
            assert refusal.code == "already_started"
        await until(lambda: all(self._seats[name].latest.room.phase == "asking" for name in ("cy", "dee")))

    async def look(self):
        return {
            name: {
                "game": seat.game["id"],
                "build": seat.game["build"],
                "room": seat.room,
                "account": seat.account,
                "token": seat.token,
                "tick": seat.latest.tick,
                "generation": seat.latest.generation,
                "me": seat.latest.me,
                "state": seat.latest.room,
                "entities": seat.latest.entities,
            }
            for name, seat in self._seats.items()
        }

    async def wait_for_new_owners(self, seen):
        """Every seat resumes by itself, and none is told that its room went back in time."""
        for name, seat in self._seats.items():
            while not (seat.status == "live" and seat.latest.generation > seen[name]["generation"]):
                assert seat.status != "closed", f"{name}: {seat.reason!r}"
                await asyncio.sleep(0.02)
        assert self._resets == []

    async def come_back(self, seen):
        joins = [self._join(name, was["game"], id=was["room"], token=was["token"]) for name, was in seen.items()]
        await asyncio.gather(*joins)

    async def move(self):
        await asyncio.gather(*(take_a_step(self._seats[name]) for name in ("ann", "eve", "fay", "gus")))

    async def finish(self):
        """The open question is closed, and Fay goes home through the portal."""
        cy, fay = self._seats["cy"], self._seats["fay"]
        wins = cy.latest.me.wins
        await asyncio.gather(answer(cy, True), answer(self._seats["dee"], False))
        await until(lambda: cy.latest.me.wins > wins)
        await travel(fay, "town")

    async def _join(self, name, game, **wish):
        joining = join(self._url, game, options={"name": name}, timeout_s=PATIENCE_S, resume_s=3600, **wish)
        seat = self._seats[name] = await self._held.enter_async_context(joining)
        seat.listen(lambda happening: isinstance(happening, Reset) and self._resets.append(name))
        return seat


async def serve(players):
    while line := await asyncio.to_thread(sys.stdin.readline):
        method, *arguments = json.loads(line)
        try:
            async with asyncio.timeout(2 * PATIENCE_S):
                print(json.dumps(await getattr(players, method)(*arguments), default=plain), flush=True)
        except Exception:
            traceback.print_exc()
            os._exit(1)  # seats would hold up an orderly end


if __name__ == "__main__":
    asyncio.run(serve(Players(sys.argv[1])))
