"""Bodies with a mass, which bump and push each other."""

import random
import re
from itertools import combinations
from pathlib import Path

import pytest
from pytest import approx

from support.bodies import hashes, spawn
from support.games import make_build
from support.pitch import TOML, pitch_build
from tickroom import BuildError, Vec3
from tickroom.testing import LocalRoom

RULES = """
class Drifter(Entity):
    target: int = 0
    impulse: Vec3 = Vec3()
    divisor: int = 1
    read: Vec3 = Vec3()

    @predicted
    def move(self, ctx: Move) -> None:
        self.pos += self.vel * ctx.dt
        other = ctx.other(self.target)
        if other:
            ctx.push(self.target, self.impulse)
            self.read = other.pos + other.vel * other.mass + other.rotation.rotate(Vec3(1.0, 0.0, 0.0))
            self.target = 0 // self.divisor

class Light(Drifter):
    collider = Collider(Sphere(0.5), mass=1.0, restitution=1.0)
class Heavy(Drifter):
    collider = Collider(Sphere(0.5), mass=3.0)
class Brick(Drifter):
    collider = Collider(Box(Vec3(1.0, 0.6, 0.8)), mass=7.0, restitution=0.5)
class Ghost(Drifter):
    collider = Collider(Sphere(0.5), 1 << 8, mass=1.0)
class Fan(Drifter):
    pass

class Puck(Entity):
    secret: int = field(7, visible="owner")
    seat: int = 7

    @predicted(shared=True)
    def move(self, ctx: Move) -> None:
        self.pos += self.vel * ctx.dt

class Nobody(Player["Space"]):
    pass
class Space(Room):
    def on_join(self, seat: Seat) -> Nobody:
        return Nobody()
"""


@pytest.fixture(scope="module")
def space():
    return make_build(RULES)


def momentum(bodies):
    return sum((each.vel * each.collider.mass for each in bodies), Vec3())


def energy(bodies):
    return sum(each.vel.dot(each.vel) * each.collider.mass for each in bodies)


@pytest.mark.parametrize(
    ("kinds", "speed", "after"),
    [
        (("Light", "Light"), 8, (0, 8)),
        (("Light", "Heavy"), 8, (-4, 4)),
        (("Heavy", "Heavy"), 8, (4, 4)),
        (("Brick", "Heavy"), 8, (4.4, 8.4)),
        (("Light", "Light"), 300, (0, 300)),
        (("Ghost", "Light"), 8, (8, 0)),
    ],
)
def test_a_head_on_bump_is_as_in_the_textbook(space, kinds, speed, after):
    room = LocalRoom(space)
    one, other = spawn(room, kinds[0], vel=Vec3(speed, 0, 0)), spawn(room, kinds[1], pos=Vec3(3.1, 0, 0))
    room.step(20)
    left_s = 1 - 2.1 / speed
    assert (one.vel.x, other.vel.x) == approx(after, abs=0.002)
    assert (one.pos.x, other.pos.x) == approx((2.1 + after[0] * left_s, 3.1 + after[1] * left_s), abs=0.005)


def crowd(room, seed, order):
    rng = random.Random(seed)
    places = [Vec3(x, y, z) * 1.7 for x in (-1, 0, 1) for y in (-1, 0, 1) for z in (-0.5, 0.5)]
    wanted = [
        (rng.choice(["Light", "Heavy", "Brick"]), pos, Vec3(*(rng.uniform(-2, 2) for _ in "xyz")) - pos * 4)
        for pos in places
    ]
    made = {pos: spawn(room, kind, pos=pos, vel=vel + Vec3(3, 0, 0), heading=vel.x) for kind, pos, vel in order(wanted)}
    return [made[pos] for pos in places]


@pytest.mark.parametrize("seed", range(6))
def test_a_pile_up_keeps_its_momentum_gains_no_energy_and_does_not_depend_on_ids(space, seed):
    rooms = LocalRoom(space), LocalRoom(space)
    bodies, twins = crowd(rooms[0], seed, list), crowd(rooms[1], seed, reversed)
    before, start = momentum(bodies), energy(bodies)
    for _ in range(20):
        most = energy(bodies)
        for room in rooms:
            room.step()
        assert energy(bodies) < most * 1.001
    assert energy(bodies) < 0.95 * start
    assert momentum(bodies).distance(before) < 0.001 * before.length()
    assert [(each.pos, each.vel) for each in bodies] == [(each.pos, each.vel) for each in twins]


def test_python_and_a_restored_room_bump_to_the_same_bits(space):
    compiled, interpreted = LocalRoom(space), LocalRoom(space, debug=True)
    for room in (compiled, interpreted):
        crowd(room, 1, list)
    assert hashes(compiled, 3) == hashes(interpreted, 3)
    saved, expected = compiled.save(), hashes(compiled, 10)
    compiled.restore(saved)
    assert hashes(compiled, 10) == expected


@pytest.mark.parametrize("debug", [False, True])
def test_a_push_is_equal_and_opposite_and_is_lost_with_a_move_that_faults(space, debug):
    room = LocalRoom(space, strict=False, debug=debug)
    target = spawn(room, "Heavy", pos=Vec3(9, 0, 0), vel=Vec3(0, 1, 0), heading=3.1416)
    pusher = spawn(room, "Light", target=target.id, impulse=Vec3(6, 0, 0))
    faulty = spawn(room, "Light", pos=Vec3(0, 5, 0), target=target.id, impulse=Vec3(0, 50, 0), divisor=0)
    fan = spawn(room, "Fan", target=target.id, impulse=Vec3(0, 0, 3))
    stray = spawn(room, "Light", pos=Vec3(0, -5, 0), target=fan.id, impulse=Vec3(1, 0, 0))
    room.step()
    assert [each.vel for each in (target, pusher, faulty, fan, stray)] == [(2, 1, 1), (-6, 0, 0), *[Vec3()] * 3]
    assert pusher.read == fan.read == approx((8, 3, 0), abs=0.001)


def test_bodies_in_one_place_part_and_wild_ones_stop_nothing(space):
    room = LocalRoom(space)
    bodies = [spawn(room, "Heavy") for _ in range(6)]
    for far, fast in ((1e9, 0), (1e9, 0), (0, 1e9), (0, 19_000), (999_999, 9000), (999_999.5, 0)):
        spawn(room, "Light", pos=Vec3(far, 50, 0), vel=Vec3(fast, 0, 0))
    room.step(20)
    assert min(a.pos.distance(b.pos) for a, b in combinations(bodies, 2)) > 0.99
    assert energy(bodies) == 0


def test_a_room_holds_only_so_many(space):
    room = LocalRoom(space)
    for start in range(0, 512, 64):
        room.edit(lambda state: [state.spawn(room.rules.Light(pos=Vec3(start + x, 0, 0))) for x in range(64)])  # noqa: B023
    with pytest.raises(Exception, match="at most 512 entities whose collider has a mass"):
        spawn(room, "Light")


def test_a_kart_drives_on_through_a_ball():
    room = LocalRoom(pitch_build())
    ann, ball = room.join("ann"), spawn(room, "Ball", pos=Vec3(8, 0, 0.501))
    ann.send(x=1)
    room.step(10)
    for _ in range(20):
        before = ann.player.pos.x
        room.step()
        assert ann.player.pos.x - before > 0.9 * 16 / 30
        assert ball.pos.x - ann.player.pos.x > 0.999
    assert ball.vel.x == approx(16 * 1.8 * 60 / 62, rel=0.01)


def test_a_ball_pinned_to_a_thin_wall_stops_the_kart():
    room = LocalRoom(pitch_build())
    ann, ball = room.join("ann"), spawn(room, "Ball", pos=Vec3(-9.499, 0, 0.501))
    ann.send(x=-1)
    reached = 0
    for _ in range(90):
        room.step()
        reached = min(reached, ann.player.pos.x)
        assert ball.pos.x > -9.501
        assert ann.player.pos.distance(ball.pos) > 0.98
    assert -8.51 < reached < -8.0


def test_a_stack_comes_to_rest():
    room = LocalRoom(pitch_build())
    balls = [spawn(room, "Ball", pos=Vec3(5, 0, 0.501 + height)) for height in range(3)]
    room.step(90)
    assert [ball.pos.z for ball in balls] == approx([0.5, 1.5, 2.5], abs=0.01)
    before = [(ball.pos, ball.vel, True) for ball in balls]
    room.step(7)
    assert [(ball.pos, ball.vel, ball.grounded) for ball in balls] == before


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("    @predicted\n", "    @predicted(shared=True, within=0)\n", "distance above 0"),
        ("mass=3.0", "mass=-1", "mass must be from"),
        ("mass=3.0", "restitution=0.5", "needs a mass too"),
        ("Heavy(Drifter)", "Heavy(Entity)", "needs a @predicted `move`"),
        ("mass=3.0", 'scale="target"', "must name a Vec3 field"),
        ("Vec3()\n\n    @predicted", 'field(Vec3(), visible="team")\n    @predicted(shared=True)', "hidden from some"),
        ('Space"]):\n    pass', 'Space"]):\n    @predicted(shared=True)\n    def move(self): pass', "cannot be shared"),
    ],
)
def test_mistakes_are_refused_by_the_build(old, new, message):
    with pytest.raises(BuildError, match=message):
        make_build(RULES.replace(old, new))


def test_the_manuals_kart_sends_its_ball_away():
    page = (Path(__file__).parents[2] / "docs/reference/shared-bodies.md").read_text("utf-8")
    room = LocalRoom(make_build("", TOML, {"rules.py": re.search(r"```python\n(.*?)```", page, re.DOTALL)[1]}))
    room.join("ann").send(x=1)
    room.step(20)
    assert room.state.all(room.rules.Ball)[0].vel.x > 10


def test_on_a_grid_a_sliding_player_knocks_a_puck_along_a_wall_and_back():
    rules = """
    from tickroom.grid import Grid

    class Puck(Entity):
        collider = Collider(Sphere(0.4), mass=1.0, restitution=1.0)

        @predicted(shared=True)
        def move(self, ctx: Move) -> None:
            ctx.bounce(self, (self.vel - Vec3(0.0, 0.5)) * ctx.dt, Sphere(0.4), restitution=1.0)

    class Skater(Player["Rink"]):
        collider = Collider(Sphere(0.4), mass=1.0)

        @predicted
        def move(self, ctx: Move) -> None:
            ctx.slide(self, self.vel * ctx.dt, width=0.8, height=0.8)

    class Rink(Room):
        tiles: Grid = Grid(16, 4, solid=[1], fill=1)

        def on_join(self, seat: Seat) -> Skater:
            self.tiles.fill(0, 1, 1, 14, 2)
            self.spawn(Puck(pos=Vec3(4.0, 1.401)))
            return Skater(pos=Vec3(2.0, 1.401), vel=Vec3(10.0))
    """
    room = LocalRoom(make_build(rules))
    skater = room.join("ann").player
    (puck,) = room.state.all(room.rules.Puck)
    room.step(30)
    assert (*skater.vel, *puck.vel, puck.pos.y) == approx((0, 0, 0, -10, 0, 0, 1.401), abs=0.01)
    assert puck.pos.x == approx(14.6 - (15 - 1.2 - 10.6), abs=0.02)


def test_a_debugger_runs_a_move_beside_fields_that_only_handlers_may_use(space):
    compiled, interpreted = LocalRoom(space), LocalRoom(space, debug=True)
    for room in (compiled, interpreted):
        spawn(room, "Puck", vel=Vec3(1, 0, 0))
    assert hashes(compiled, 3) == hashes(interpreted, 3)
