"""A real browser aims at the bones that it draws, and the server judges its shots."""

import pytest

from support.animation import CHARACTER
from support.games import make_build
from support.gateways import OPERATOR, open_front
from support.hosts import LocalHosts
from support.pages import play

RULES = """
from character import Character

class Controls(Input):
    fire: Press
    target: Point

class Dancer(Character):
    collider = Collider(Capsule(0.35, 1.35))

    def tick(self, room: "Hall") -> None:
        self.vel = Vec3(room.ticks % 50 / 10, 2.0, 0.0)
        self.heading += 0.02
        self.grounded = room.ticks % 30 > 8
        if room.ticks % 45 == 0:
            self.trigger("wave")

class Judged(Record):
    miss_then: float
    miss_now: float
    part: str

class Shooter(Player["Hall", Controls]):
    shots: list[Judged] = field([])

    def tick(self, room: "Hall") -> None:
        if self.input.fire:
            dancer, target = room.all(Dancer)[0], self.input.target
            with room.as_seen_by(self):
                then = dancer.bone("hand.R").pos.distance(target)
                part = room.overlap(Sphere(0.001), target, layers=HITBOX).hitbox
            self.shots.append(Judged(miss_then=then, miss_now=dancer.bone("hand.R").pos.distance(target), part=part))

class Hall(Room):
    def on_create(self) -> None:
        self.spawn(Dancer(pos=Vec3(3.0, 1.0, 0.0)))

    def on_join(self, seat: Seat) -> Shooter:
        return Shooter()
"""
TOML = """
id = "hall"
rewind_ms = 1000
[controls]
fire = "none"
target = "none"
"""
SHOOT = """viewer.onFrame(() => {
    const hand = viewer.bone(1, "hand.R");
    if (!hand || performance.now() < (window.loadedAt ?? 0)) return;
    window.loadedAt = performance.now() + 150;
    const { x, y, z } = hand.getWorldPosition(new viewer.three.Vector3());
    room.send({ fire: true, target: { x, y, z } });
}) && null"""


@pytest.fixture
async def front(redis_url):
    async with LocalHosts(redis_url), open_front(redis_url) as started:
        yield started


async def test_the_server_finds_a_bone_where_the_browser_drew_it(chromium, front):
    files = {"assets/character.glb": CHARACTER.read_bytes()}
    build = make_build(RULES, TOML, files | {"character.py": (CHARACTER.parents[1] / "character.py").read_text()})
    assert (await front.post("/v1/builds", OPERATOR, data=build.to_bytes())).ok
    tab = await play(chromium, front.url, "hall")
    await tab.until("viewer")
    await tab.read(SHOOT)
    await tab.until("me.shots.length >= 12")
    shots = await tab.read("me.shots")
    exact = [each for each in shots if each["miss_then"] < 0.001]  # a stalled machine may outlast the rewind
    assert len(exact) >= 8 and all(each["part"] for each in exact)
    assert max(each["miss_now"] for each in exact) > 0.05 and not tab.errors
