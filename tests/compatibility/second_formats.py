"""The part of a data set that holds what 0.1.0 could not store. `compatibility.stored` writes it with the rest."""

import asyncio
import json
import random

import numpy as np

from compatibility import first_edition, first_physics
from support.games import make_build
from support.gateways import OPERATOR, eventually
from support.meddled import meddled_build
from support.ranked import ranked_build
from support.tiled import map_files
from support.wire import Table
from tickroom.agents import Network
from tickroom.bundle.builder import build_game
from tickroom.bundle.game import load_game
from tickroom.client import join
from tickroom.sim.journal import Entry, Join, RoomSpec, SeatInput
from tickroom.sim.simulation import Simulation
from tickroom.starters import starter_folder
from tickroom.wire.messages import WELCOME

QUARRY = """
from typing import Literal
from tickroom.grid import Grid

class Gem(FrozenRecord):
    color: Literal["red", "blue"]
    carats: int

class Controls(Input):
    x: Axis

class Miner(Player["Quarry", Controls]):
    gems: set[Gem] = field(set(), character=True, visible="owner")
    last: tuple[int, int] | None = field(None, character=True)

    @predicted
    def move(self, ctx: Move) -> None:
        self.vel = Vec3(self.input.x * 4.0, self.vel.y - 30.0 * ctx.dt)
        ctx.slide(self, self.vel * ctx.dt, width=0.6, height=0.9, side_on=True)

    @command
    def dig(self, x: int, y: int) -> int:
        room, gem = self.room, Gem(color="red", carats=x)
        room.marks[x, y] = 60_000 + x
        room.finds[x, y] = gem
        room.depths[x] = -y
        room.trail += (x,)
        self.gems.add(gem)
        self.last = (x, y)
        return len(self.gems)

    @command
    def descend(self) -> None:
        self.room.level.change("deep")

class Quarry(Room):
    ground: Grid = Grid.of_layer("ground")
    marks: Grid = Grid(70, 40, origin=(100, 0), fill=7)
    finds: dict[tuple[int, int], Gem] = field({})
    depths: list[int] = field([])
    trail: tuple[int, ...] = ()

    def on_create(self) -> None:
        self.depths = [1000] * 3000  # so large that a save compresses it apart

    def on_join(self, seat: Seat) -> Miner:
        return Miner(pos=self.level.spot("spawn.2"))
"""
QUARRY_TOML = """
id = "quarry"
named_rooms = "anyone"
grace_s = inf
replay_days = 365
rooms_per_actor = 8
levels.top = "map.tmx"
levels.deep = "map.tmx"
"""


def quarry():
    return make_build(QUARRY, QUARRY_TOML, map_files())


async def write(folder, operator, hosts):
    """It needs an empty store."""
    for build in await asyncio.to_thread(lambda: (quarry(), ranked_build(grace_s="inf"))):
        await operator.store.builds.publish(build)
    facts = {"quarry": await _dig(operator, hosts), "ranked": await _compete(operator, hosts)}
    (folder / "second.tickroom").write_bytes((await operator.front.post("/v1/export", OPERATOR)).ok)
    facts["queues"] = await _queues(operator.store.redis)
    saved = await operator.run(
        "replay", facts["quarry"]["crashed"]["room"], "--save", "quarry.replay", "--json", cwd=folder
    )
    assert saved.returncode == 0, saved.stdout + saved.stderr
    facts["replay"] = json.loads(saved.stdout)
    _write_json(folder / "second.json", facts)


async def _dig(operator, hosts):
    """Each room's miner digs (3, 4), goes down a level and digs (65, 39). One leaves; the other's host is killed."""
    facts = {}
    for name in ("asleep", "crashed"):
        async with join(operator.url, "quarry", room=name) as seat:
            await seat.command("dig", x=3, y=4)
            await seat.command("descend")
            await eventually(lambda seat=seat: seat.game["level"]["name"] == "deep", "the next level")
            await seat.command("dig", x=65, y=39)
            facts[name] = {"room": seat.room, "token": seat.token}
            await (seat.leave() if name == "asleep" else seat.disconnect())
        await (operator.post(f"rooms/{seat.room}/sleep") if name == "asleep" else hosts.kill(seat.room))
    return facts


async def _compete(operator, hosts):
    """Ann beats Bob in a room that a queue made, whose host is then killed. Cy still waits."""
    front, guests = operator.front, {name: await operator.front.guest() for name in ("ann", "bob", "cy")}

    async def play(name):
        async with join(operator.url, "ranked", queue="duel", token=guests[name]["token"]) as seat:
            await eventually(lambda: len(seat.latest.entities) == 2, "a rival")
            if name == "ann":
                await seat.command("win")
                await seat.command("earn", name="<Änn>")
                await seat.command("say", status="Your turn")
                for board, value in (("lap", 61.25), ("last", 3.0), ("high", 9.0)):
                    await seat.command("score", board=board, value=value)
            await seat.disconnect()
        return seat.room, seat.latest.me.side

    async def is_all_delivered():
        return (await operator.get("games/ranked/leaderboards/high"))["entries"] and (
            await front.get("/v1/account/rooms", guests["ann"]["token"])
        ).ok["rooms"][0]["status"]

    (room, side), _ = await asyncio.gather(play("ann"), play("bob"))
    await eventually(is_all_delivered, "Ann's last score and her status")
    await hosts.kill(room)
    (await operator.ask("PUT", "games/ranked/tickets/kept", guests["cy"]["token"], queue="duel")).ok  # noqa: B018
    season = (await operator.get("games/ranked/leaderboards/high"))["season"]
    (estimate_s,) = [
        q["estimate_s"] for q in (await operator.get("games/ranked/queues"))["queues"] if q["name"] == "duel"
    ]
    return {"room": room, "side": side, "season": season, "estimate_s": estimate_s, **guests}


async def _queues(redis):
    """An export leaves these keys out, but an upgrade in place finds them."""
    found = {"hashes": {}, "sorted_sets": {}}
    for key in await redis.call("KEYS", "tr:queues:*"):
        if await redis.call("TYPE", key) == b"hash":
            fields = await redis.call("HGETALL", key)
            found["hashes"][key.decode()] = {name.decode(): value.decode() for name, value in fields.items()}
        else:
            found["sorted_sets"][key.decode()] = [each.decode() for each in await redis.call("ZRANGE", key, 0, -1)]
    return found


def steer(build):
    """Two players push their sticks about. Yields each step's hash, units and faults."""
    rng, game = random.Random(build.game), load_game(build)
    sim = Simulation.create(game, RoomSpec("room", build.manifest["default_kind"], b"seed"), 0)
    sim.step(Entry(0, False, [Join("ann"), Join("bob")]))
    axes = [each["name"] for each in sim.config["schema"]["input"] if each["type"] == "axis"]
    for seq in range(1, 121):
        pushes = {seat: {axis: 1.5 * rng.random() - 0.5 for axis in axes} for seat in (1, 2)}
        inputs = [SeatInput(seat, seq, sim.world.kind.codec.pack(push), 0) for seat, push in pushes.items()]
        outcome = sim.step(Entry(50 * seq, True, [], inputs, checkpoint=seq % 50 == 0))
        yield " ".join([outcome.hash.hex(), str(outcome.units), *(fault.code for fault in outcome.faults)])
        if outcome.save:
            sim = Simulation.restore(game, outcome.save)


def talk(build):
    """The bytes of a match in protocol 2, with grids, and edits of collections. A welcome may gain keys."""
    table = Table(build)
    ann = table.join("ann", version=2)
    sent, put = [], ann.up.put
    ann.up.put = lambda payload, now_ms: (sent.append(payload), put(payload, now_ms))
    ann.session.send({"x": 0.5})
    for x, y in ((3, 4), (65, 39)):
        ann.session.command("dig", {"x": x, "y": y})
        table.run(150)
    yield from (f"client {payload.hex()}" for payload in sent)
    yield from (f"{'welcome' if payload[0] == WELCOME else 'room'} {payload.hex()}" for payload in ann.received)


MATCHES = {
    "meddled": lambda build: first_edition.play("meddled", build),
    "yard": first_physics.play,
    "dig": steer,
    "kart": steer,
    "wire_2": talk,
}


def write_files(release):
    """Those that need no store."""
    layers = [(np.eye(2), np.zeros(2)), (np.array([[2.0, -1.0]]), np.array([0.5]))]
    Network(layers).save(release / "policy.npz")
    folder = release / "matches"
    builds = {
        "meddled": meddled_build("FIELDS", "budget.handler = 6000"),
        "yard": first_physics.yard(),
        "dig": build_game(starter_folder("dig")),
        "kart": build_game(starter_folder("kart")),
        "wire_2": quarry(),
    }
    folder.mkdir()
    for name, build in builds.items():
        (folder / f"{name}.build").write_bytes(build.to_bytes())
        _write_json(folder / f"{name}.json", list(MATCHES[name](build)))


def _write_json(path, value):
    path.write_text(json.dumps(value, indent=1) + "\n")
