"""A large room's snapshots and checkpoints take turns with ticks. Work is counted in rows, and not timed."""

import asyncio
import json
import random

import pytest

from support.cosmos.cosmos import simulated
from support.games import make_build
from tickroom.bundle.game import load_game
from tickroom.sim.journal import Entry, Join, RoomSpec
from tickroom.sim.packed_rows import BLOCK_ROWS
from tickroom.sim.simulation import Simulation
from tickroom.sim.state import State
from tickroom.slices import whole
from tickroom.wire import views
from tickroom_actors.host.committer import Committer
from tickroom_actors.host.spare_time import SLICE_S
from tickroom_actors.link.requests import StayAwake

TREES = 3000
RULES = f"""
class Tree(Entity):
    age: int = 0
    rings: list[int] = []


class Ranger(Player):
    pass


class Forest(Room):
    days: int = 0
    planted: dict[int, list[int]] = {{}}

    def on_join(self, seat: Seat) -> Ranger:
        return Ranger()

    def tick(self) -> None:
        self.days += 1
        trees = self.all(Tree) if self.days % 5 == 0 or self.days < 12 else []
        for _ in range(min(300, {TREES} - len(trees)) if self.days < 12 or trees else 0):
            self.planted[self.spawn(Tree()).id % 1500] = [self.days] * 3
        for tree in self.random.sample(trees, 40) if trees else ():
            tree.age += 1
            tree.rings.append(self.days)
            if tree.age > 1:
                self.despawn(tree)
"""
CLEARING = """
class Ranger(Player):
    pass


class Clearing(Room):
    def on_join(self, seat: Seat) -> Ranger:
        return Ranger()
"""


def forest():
    return make_build(RULES, "tick_hz = 20\nrooms_per_actor = 2\nempty_s = 1\n")


def step(sim, **more):
    outcome = sim.step(Entry(sim.now_ms + 50, True, **more))
    assert not outcome.faults
    return outcome


def as_rows_say(sim):
    """The public view, straight from the committed rows."""
    names = [field["name"] for field in sim.schema["room"]["fields"]]
    room = dict(zip(names, sim.row(0), strict=True))
    trees = {each: sim.row(each)[-2:] for each in sim.ids() if sim.kind_of(each) == "Tree"}
    return room["days"], {str(key): days for key, days in room["planted"].items()}, trees


@pytest.mark.parametrize("seed", [0, *(pytest.param(each, marks=pytest.mark.long) for each in range(1, 5))])
def test_a_snapshot_is_of_one_tick_and_a_save_is_whole_however_steps_fall_between_slices(seed):
    game, chance = load_game(forest()), random.Random(seed)
    sim = Simulation.create(game, RoomSpec("room", game.build.manifest["default_kind"], bytes([seed]) * 16), 0)
    step(sim, arrivals=[Join("ann")])
    for _ in range(14):
        step(sim)
    truths = {sim.tick: as_rows_say(sim)}

    def among_steps(work, share):
        while True:
            try:
                next(work)
            except StopIteration as stop:
                return stop.value
            if chance.random() < share:
                step(sim)
                truths[sim.tick] = as_rows_say(sim)
            yield

    view = json.loads(whole(among_steps(views.snapshot_in_slices(sim, 1, "ann"), 0.003)))
    trees = {each["id"]: (each["age"], each["rings"]) for each in view["entities"] if each["kind"] == "Tree"}
    assert view["tick"] < sim.tick - 5 and len(trees) > TREES * 0.9
    assert (view["room"]["days"], view["room"]["planted"], trees) == truths[view["tick"]]

    for _ in range(2):
        whole(among_steps(sim.packed_rows.deflate_ahead(), 0.5))
        restored = Simulation.restore(game, step(sim, checkpoint=True).save)
        assert (restored.hash, as_rows_say(restored)) == (sim.hash, as_rows_say(sim))


@simulated
async def test_no_turn_of_the_loop_packs_or_shows_more_than_a_slice_of_a_large_room(cosmos, monkeypatch):
    """Each row that is packed or shown costs a fiftieth of a slice."""
    rows = [0]  # in each turn of the loop
    loop = asyncio.get_running_loop()

    def counted(work):
        def costly(*arguments):
            if not rows[-1]:
                loop.call_soon(rows.append, 0)
            rows[-1] += 1
            cosmos.cpu_s += SLICE_S / 50
            return work(*arguments)

        return costly

    room = await cosmos.room(forest(), "forest")
    ann = await cosmos.enter(room, "ann")
    await asyncio.sleep(1)
    monkeypatch.setattr(views, "_visible_json", counted(views._visible_json))
    monkeypatch.setattr(State, "pack_row", counted(State.pack_row))
    first_save = (await cosmos.rooms.get(room)).save_seq
    assert len(json.loads(await cosmos.rooms.snapshot(room))["entities"]) > TREES * 0.9
    await asyncio.sleep(4)
    assert (await cosmos.rooms.get(room)).save_seq > first_save
    await ann.leave()
    while (await cosmos.rooms.get(room)).state != "asleep":
        await asyncio.sleep(0.5)
    assert len(json.loads(await cosmos.rooms.snapshot(room))["entities"]) > TREES * 0.9
    assert sum(rows) > 3 * TREES
    assert max(rows) <= BLOCK_ROWS + 50


@simulated
async def test_a_wake_that_comes_while_the_room_is_saving_to_sleep_wakes_it_again(cosmos, monkeypatch):
    room = await cosmos.room(make_build(CLEARING, "tick_hz = 0\nempty_s = 1\n"), "clearing")
    ann = await cosmos.enter(room, "ann")
    saving, commit = asyncio.Event(), Committer.commit

    async def slow_to_sleep(self, sim, entry, outcome, summary, state, build):
        if state == "asleep":
            saving.set()
            await asyncio.sleep(0.2)
        return await commit(self, sim, entry, outcome, summary, state, build)

    monkeypatch.setattr(Committer, "commit", slow_to_sleep)
    await cosmos.rooms.ask(room, StayAwake(), wake=True)  # which leaves a link open
    await ann.leave()
    await saving.wait()
    await cosmos.rooms.ask(room, StayAwake(), wake=True)
    woken = await cosmos.rooms.get(room)
    assert woken.was_running and woken.generation == 2
