"""Paths, flows and crowds on grids, against searches written here."""

import heapq
import itertools
import random
from functools import cache
from math import hypot, inf

import numpy as np
import pytest

from support.games import make_build
from support.tiled import map_files
from tickroom import Vec3
from tickroom.errors import BuildError
from tickroom.testing import LocalRoom

SIDE, ROCK, WATER, RADIUS = 40, 1, 2, 0.4
RULES = f"""
from tickroom.grid import Grid
from tickroom.navigation import Flow, GridNavigation

class Monster(Entity):
    pass

class Pawn(Player["Cave"]):
    pass

class Cave(Room):
    tiles: Grid = Grid({SIDE}, {SIDE}, solid=({ROCK},))
    small: Grid = Grid(8, 4, cell=0.5, origin=(-10.0, 20.0), solid=({ROCK},))
    lures: list[Vec3] = field([])

    nav = GridNavigation("tiles", radius={RADIUS})
    dry = GridNavigation("tiles", avoid=({WATER},))
    wide = GridNavigation("tiles", radius=1.2)
    fine = GridNavigation("small", radius=0.1)

    def on_join(self, seat: Seat) -> Pawn:
        return Pawn()

    @derived("tiles", "lures")
    def scent(self) -> Flow:
        return self.nav.flow(self.lures)

    def tick(self) -> None:
        if self.lures:
            self.scent.move(self.all(Monster), speed=3.0)
"""


@cache
def build():
    return make_build(RULES)


def cave(seed=None, rock=0.3, **options):
    room, solid = LocalRoom(build(), **options), np.zeros((SIDE, SIDE), bool)
    if seed is not None:
        solid = np.random.default_rng(seed).random((SIDE, SIDE)) < rock
        room.edit(lambda state: state.tiles.paste(solid * ROCK))
    return room, solid


def ask(room, question):
    return room._sim.run(question, room.state).value


def middle(x, y):
    return Vec3(x + 0.5, y + 0.5, 0.0)


def free_cells(solid):
    return [(int(x), int(y)) for y, x in np.argwhere(~solid)]


def dijkstra(solid, sources, diagonal):
    def is_free(x, y):
        return 0 <= x < SIDE and 0 <= y < SIDE and not solid[y, x]

    costs, waiting = {}, [(0.0, each) for each in sorted(sources)]
    while waiting:
        cost, (x, y) = heapq.heappop(waiting)
        if (x, y) not in costs:
            costs[x, y] = cost
            for dx, dy in itertools.product((-1, 0, 1), repeat=2):
                if (
                    (diagonal or not (dx and dy))
                    and is_free(x + dx, y + dy)
                    and is_free(x + dx, y)
                    and is_free(x, y + dy)
                ):
                    heapq.heappush(waiting, (cost + hypot(dx, dy), (x + dx, y + dy)))
    return costs


def length(path):
    return sum(a.distance(b) for a, b in itertools.pairwise(path))


def fits(solid, pos, radius=RADIUS):
    low_x, low_y, high_x, high_y = (int(each + side * (radius - 1e-9) + 1) - 1 for side in (-1, 1) for each in pos[:2])
    inside = min(low_x, low_y) >= 0 and max(high_x, high_y) < SIDE
    return inside and not solid[low_y : high_y + 1, low_x : high_x + 1].any()


@pytest.mark.parametrize("diagonal", [True, False])
@pytest.mark.parametrize(("seed", "rock"), [(1, 0.05), (2, 0.2), (3, 0.3), (4, 0.4)])
def test_paths_are_as_short_as_dijkstras(seed, rock, diagonal):
    (room, solid), chance, found = cave(seed, rock), random.Random(seed), 0
    for start in chance.sample(free_cells(solid), 4):
        costs = dijkstra(solid, [start], diagonal)
        for goal in chance.sample(free_cells(solid), 25):
            path = ask(room, lambda s: s.nav.path(middle(*start), middle(*goal), diagonal=diagonal, smooth=False))  # noqa: B023
            assert (length(path) if path else inf) == pytest.approx(costs.get(goal, inf), abs=1e-9)
            assert all(fits(solid, (a + b) / 2) for a, b in itertools.pairwise(path))
            assert not path or (path[0], path[-1]) == (middle(*start), middle(*goal))
            found += bool(path)
    assert found > 5


@pytest.mark.parametrize(("name", "radius", "rock"), [("nav", RADIUS, 0.15), ("wide", 1.2, 0.02)])
def test_smooth_paths_are_shorter_and_touch_no_wall(name, radius, rock):
    (room, solid), chance, saved = cave(5, rock), random.Random(5), 0.0
    nav = getattr(room.state, name)
    for _ in range(30):
        start, goal = (middle(*each) for each in chance.sample(free_cells(solid), 2))
        path, stepped = nav.path(start, goal), nav.path(start, goal, smooth=False)
        assert length(path[: len(path) - (path[-1:] != stepped[-1:])]) <= length(stepped) + 1e-9
        saved += length(stepped) - length(path)
        for a, b in itertools.pairwise(path):
            assert all(fits(solid, a + (b - a) * (share / 50), radius) for share in range(51))
    assert saved > 3


def test_a_flow_counts_the_steps_to_the_nearest_goal_and_leads_there():
    room, solid = cave(6)
    goals = random.Random(6).sample(free_cells(solid), 5)
    costs = dijkstra(solid, goals, diagonal=False)
    flow, short = (room.state.nav.flow([middle(*each) for each in goals], limit=limit) for limit in (inf, 6))
    for cell in free_cells(solid):
        cost, way = costs.get(cell, inf), flow.direction(middle(*cell))
        assert flow.distance(middle(*cell)) == cost
        assert short.distance(middle(*cell)) == (cost if cost <= 6 else inf)
        if 0 < cost < inf:
            assert costs[cell[0] + round(way.x), cell[1] + round(way.y)] < cost
        else:
            assert way == Vec3()


def test_the_nearest_point_is_the_nearest_where_the_body_fits():
    (room, solid), chance = cave(7, 0.6), random.Random(7)
    centres = np.array([middle(*each)[:2] for each in free_cells(solid)])
    for _ in range(200):
        pos = Vec3(chance.uniform(-5, SIDE + 5), chance.uniform(-5, SIDE + 5), 3.0)
        found = room.state.nav.nearest(pos, reach=inf)
        assert fits(solid, found)
        assert found.z == 3.0
        assert (found == pos) == fits(solid, pos)
        assert found.distance(pos) <= np.hypot(*(np.abs(centres - pos[:2]) - 0.1).clip(0).T).min() + 1e-9
    assert room.state.nav.nearest(Vec3(-9, 0, 0)) is None


def test_cells_may_have_any_size_and_place():
    room, _ = cave()
    room.edit(lambda state: state.small.fill(ROCK, 3, 0, 1, 3))
    path = room.state.fine.path(Vec3(-9.9, 20.1, 0), Vec3(-6.2, 20.3, 0))
    assert (path[0], path[-1]) == (Vec3(-9.75, 20.25, 0), Vec3(-6.2, 20.3, 0))
    assert max(each.y for each in path) == 21.75


def test_it_follows_edits_and_their_undoing():
    room, _ = cave(strict=False)
    ends = middle(0, 0), middle(SIDE - 1, 0)

    def walled(state):
        state.tiles.fill(ROCK, 20, 0, 1, SIDE)
        assert not state.nav.path(*ends)
        raise ValueError("undo it")

    assert room.state.nav.path(*ends) == list(ends)
    room.edit(walled)
    assert [fault.message for fault in room.faults] == ["ValueError: undo it"]
    assert room.state.nav.path(*ends) == list(ends)
    room.edit(lambda state: state.tiles.fill(WATER, 20, 0, 1, 30))
    assert room.state.nav.path(*ends) == list(ends)
    assert max(each.y for each in room.state.dry.path(*ends)) == 30.5


def spawn(room, places):
    return room.edit(lambda state: [state.spawn(room.rules.Monster(pos=each)) for each in places])


def gaps(crowd):
    points = np.array([each.pos[:2] for each in crowd])
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    return np.sort(distances, axis=1)[:, 1]


@pytest.mark.parametrize("goal", [pytest.param(middle(28, 20), marks=pytest.mark.long), Vec3(27.2, 11.9, 0)])
def test_a_crowd_gets_through_a_door_keeps_apart_and_comes_to_rest(goal):
    room, solid = cave()
    solid[:, 20], solid[20, 20] = True, False
    room.edit(lambda state: state.tiles.paste(solid * ROCK))
    crowd = spawn(room, [middle(15, 20)] * 10 + [middle(10 + n % 6, 10 + n // 6) for n in range(30)])
    flow, before, ticks = room.state.nav.flow([goal]), [], 0
    while before != (before := [each.pos for each in crowd]):
        ticks += 1
        assert ticks < 900
        ask(room, lambda _: flow.move(crowd, speed=3.0))
        assert all(fits(solid, each.pos) for each in crowd)
        assert (
            max(each.pos.distance(pos) for each, pos in zip(crowd, before, strict=True)) < 0.25
        )  # or 0.15, but for corners
        assert ticks < 60 or ticks % 10 or np.median(gaps(crowd)) > 0.7
    assert all(each.pos.x > 21 and each.pos.distance(goal) < 8 for each in crowd)
    assert min(each.pos.distance(goal) for each in crowd) < 0.05
    assert gaps(crowd).min() > 0.7


@pytest.mark.parametrize("seed", [10, *(pytest.param(each, marks=pytest.mark.long) for each in range(11, 40))])
def test_a_crowd_never_jams_in_a_maze(seed):
    """Whoever reaches the goal is taken away, so everyone must get there in turn."""
    (room, solid), chance = cave(seed, 0.25), random.Random(seed)
    goal = max(chance.sample(free_cells(solid), 3), key=lambda each: len(dijkstra(solid, [each], False)))
    flow, speed = room.state.nav.flow([middle(*goal)]), chance.uniform(2, 8)
    crowd = spawn(room, [middle(*each) for each in chance.choices(list(dijkstra(solid, [goal], False)), k=60)])
    for _ in range(round(5000 / speed)):
        ask(room, lambda _: flow.move(crowd, speed=speed))
        if not (crowd := [each for each in crowd if each.pos.distance(middle(*goal)) > 0.5]):
            break
    assert not crowd


def test_a_tiled_maps_tiles_are_walls_whether_or_not_a_field_holds_them():
    files = map_files("map.tmj")
    for declared in ("", 'own: Grid = Grid.of_layer("ground")'):
        rules = RULES.partition("    tiles:")[0] + f"    {declared}\n    nav = GridNavigation()\n"
        rules += "    def on_join(self, seat: Seat) -> Pawn:\n        return Pawn()\n"
        state = LocalRoom(make_build(rules, 'level = "map.tmj"', files)).state
        centre = state.level.solids.centre
        assert state.nav.nearest(centre(2, 0), reach=0) is None
        assert state.nav.nearest(centre(6, 0), reach=0) == centre(6, 0)
        assert state.nav.path(centre(0, 2), centre(9, 2)) == [centre(0, 2), centre(9, 2)]


def test_each_who_has_a_way_arrives_through_a_maze():
    room, solid = cave(8)
    goal = max(free_cells(solid)[::97], key=lambda each: len(dijkstra(solid, [each], False)))
    flow = room.state.nav.flow([middle(*goal)])
    crowd = spawn(room, [middle(*each) for each in list(dijkstra(solid, [goal], False))[::20]])
    for _ in range(300):
        ask(room, lambda _: flow.move(crowd, speed=9.0, spacing=0.0))
        assert all(fits(solid, each.pos) for each in crowd)
    assert max(each.pos.distance(middle(*goal)) for each in crowd) < 0.05


def test_steering_moves_nobody_and_a_buried_member_is_put_out():
    room, solid = cave()
    one, other = spawn(room, [middle(5, 5), middle(9, 5)])
    flow = room.state.nav.flow([middle(7, 5)])
    assert flow.steer([one, other], speed=2.0) == [pytest.approx((2, 0, 0)), pytest.approx((-2, 0, 0))]
    assert one.pos == middle(5, 5)
    solid[5, 5] = True
    room.edit(lambda state: state.tiles.paste(solid * ROCK))
    room.edit(lambda _: flow.move([one], speed=2.0))
    assert fits(solid, one.pos)


def test_a_restored_chase_has_the_same_hashes_and_the_same_price():
    room, solid = cave(9, 0.2)
    spawn(room, [middle(*each) for each in free_cells(solid)[::30]])
    room.edit(lambda state: state.lures.extend([middle(3, 3), middle(30, 30)]))
    room.step(10)
    twin = LocalRoom(build())
    twin.restore(room.save())
    for tick in range(20):
        for each in (room, twin) if tick == 5 else ():
            each.edit(lambda state: state.tiles.fill(0, 10, 10, 9, 9))
        assert room._step(True, []).units == twin._step(True, []).units
        assert room.hash == twin.hash


def test_a_search_stops_when_the_budget_is_spent():
    room = LocalRoom(make_build(RULES.replace(f"{SIDE}, {SIDE}", "1024, 1024")), strict=False)
    room.edit(lambda state: state.tiles.fill(ROCK, 1000, 0, 1, 1024))
    assert len(room.edit(lambda state: state.nav.path(middle(0, 0), middle(990, 700)))) == 2
    assert room.edit(lambda state: state.nav.flow([middle(9, 9)], limit=50).distance(middle(30, 30))) == 42
    assert not room.faults
    room.edit(lambda state: state.nav.path(middle(0, 0), middle(1020, 0)))
    room.edit(lambda state: state.nav.flow([middle(0, 0)]))
    assert [fault.code for fault in room.faults] == ["over_budget"] * 2


@pytest.mark.parametrize(
    ("question", "said"),
    [
        (lambda nav: nav.nearest(Vec3(1e30, 0, 0)), "A position must be finite"),
        (lambda nav: nav.flow([Vec3(float("nan"), 0, 0)]), "A position must be finite"),
        (lambda nav: nav.flow([(1, 2)]), "The goals must be positions"),
        (lambda nav: nav.flow([Vec3()] * 5000), "at most 4,096 goals"),
        (lambda nav: nav.flow([], limit=-1), "`limit` is a number from 0 or more"),
        (lambda nav: nav.flow([]).move([], speed=float("nan")), "`speed` is a number from 0 to"),
    ],
)
def test_bad_arguments_are_named(question, said):
    room, _ = cave(strict=False)
    room.edit(lambda state: question(state.nav))
    assert said in room.faults[0].message
    assert room.state.nav.path(middle(0, 0), middle(3, 0)) == [middle(0, 0), middle(3, 0)]


@pytest.mark.parametrize(
    ("declared", "said"),
    [
        ('"smal"', "names 'smal', which is not a Grid field of the room. Did you mean"),
        ('"small", radius=-1', r"rules.py:\d+: A body's radius"),
        ('"small", avoid=3', "`avoid` is a list"),
    ],
)
def test_a_bad_declaration_fails_the_build(declared, said):
    with pytest.raises(BuildError, match=said):
        make_build(RULES.replace('"small", radius=0.1', declared))


def test_a_crowd_in_a_turn_based_room_moves_for_the_seconds_that_it_is_given():
    room = LocalRoom(make_build(RULES.partition("    def tick")[0], "tick_hz = 0"), strict=False)

    def walk(cave, **how_long):
        monster = cave.spawn(room.rules.Monster(pos=middle(0, 0)))
        cave.nav.flow([middle(9, 0)]).move([monster], speed=1.0, **how_long)

    room.edit(walk)
    assert "give `move` its `seconds`" in room.faults[0].message
    room.edit(lambda cave: walk(cave, seconds=0.5))
    assert [each.pos.x for each in room.state.all(room.rules.Monster)] == [pytest.approx(1.0, abs=0.01)]


def test_an_annotated_declaration_is_told_to_drop_its_annotation():
    with pytest.raises(BuildError, match="declare it with no annotation"):
        make_build(RULES.replace(" = GridNavigation(", ": GridNavigation = GridNavigation(", 1))


@pytest.mark.parametrize("name", ["nav", "wide"])
def test_edits_on_either_side_of_a_chunks_edge_give_the_flow_of_a_fresh_room(name):
    room, _ = cave()

    def steps(state):
        return getattr(state, name).flow([middle(20, 20)])._machine.steps.tobytes()

    for x, y in [*zip(range(2, SIDE, 5), (0, 29, 30, 31, 32, 33, 34, 39), strict=True), (17, 31), (22, 32)]:
        before = ask(room, steps)
        room.edit(lambda state, x=x, y=y: state.tiles.fill(ROCK - state.tiles[x, y], x, y, 1, 1))
        fresh = LocalRoom(build())
        fresh.restore(room.save())
        assert before != ask(room, steps) == ask(fresh, steps), y


def test_moving_a_crowd_is_like_setting_each_position():
    (room, _), (twin, _) = cave(strict=False), cave()
    places, goal = [middle(x, 5) for x in range(0, 30, 3)], middle(3, 5)
    crowd, twins = spawn(room, places), spawn(twin, places)
    loose = room.rules.Monster(pos=middle(9, 9))

    def move(state):
        state.nav.flow([goal]).move([*crowd, loose], speed=20.0)
        assert state.near(crowd[-1].pos, 0.01, room.rules.Monster) == [crowd[-1]]

    room.edit(lambda state: (move(state), 1 / 0))
    assert [each.code for each in room.faults] == ["rules_error"] and "ZeroDivision" in room.faults[0].message
    assert [each.pos for each in crowd] == places and loose.pos != middle(9, 9)
    assert room.state.near(places[-1], 0.01, room.rules.Monster) == [crowd[-1]]
    twin.edit(lambda _: None)
    room.edit(move)
    twin.edit(lambda _: [setattr(each, "pos", other.pos) for each, other in zip(twins, crowd, strict=True)])
    assert [each.pos == place for each, place in zip(crowd, places, strict=True)] == [each == goal for each in places]
    assert room._sim.world.state.books.digest == twin._sim.world.state.books.digest


def test_flows_that_are_kept_take_turns_with_those_that_are_not():
    nav = cave()[0].state.nav
    kept = [nav.flow([middle(x, 0)]) for x in (1, 2, 3)]
    for _ in range(2):
        for steps, flow in enumerate(kept, 1):
            assert flow.distance(middle(0, 0)) == steps
        assert nav.flow([middle(9, 0)]).distance(middle(0, 0)) == 9
