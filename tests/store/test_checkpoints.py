"""When a room saves itself, and what a checkpoint costs it. In virtual time."""

import asyncio
import json

import pytest

from support.bank import bank
from support.cosmos.cosmos import simulated
from support.waiting import until
from tickroom.sim.simulation import Simulation
from tickroom_actors.host import committer


@pytest.mark.parametrize(
    ("step_s", "save_s", "longest_tail"),
    [(0.0001, 0.001, range(55, 62)), (0.01, 0.01, range(5, 8)), (0.01, 0.05, range(19, 23))],
)
@simulated
async def test_dear_steps_bring_checkpoints_closer_unless_those_are_dear_too(
    cosmos, monkeypatch, step_s, save_s, longest_tail
):
    step, tails = Simulation.step, [0]

    def costly(sim, entry):
        cosmos.cpu_s += step_s + entry.checkpoint * save_s
        tails.append(0 if entry.checkpoint else tails[-1] + 1)
        return step(sim, entry)

    monkeypatch.setattr(Simulation, "step", costly)
    await cosmos.enter(await cosmos.room(bank(), "pile"), "ann")
    await asyncio.sleep(4)
    del tails[:-1]
    await asyncio.sleep(7)
    assert max(tails) in longest_tail


@simulated
async def test_a_dear_public_view_is_made_only_at_rest_and_no_snapshot_goes_back(cosmos, monkeypatch):
    snapshot, made = committer.snapshot_in_slices, []

    def costly(*arguments):
        cosmos.cpu_s += 0.3
        made.append(snapshot(*arguments))
        return made[-1]

    monkeypatch.setattr(committer, "snapshot_in_slices", costly)
    room = await cosmos.room(bank(0), "forest")
    ann = await cosmos.enter(room, "ann")
    await asyncio.sleep(4)
    await ann.call("earn", token="first")
    record = await cosmos.rooms.get(room)
    assert (record.save_seq, len(made)) == (record.seq, 1)

    cosmos.before_load = lambda _: asyncio.sleep(1)
    cosmos.kill(await cosmos.owner(room))

    async def is_in(state):
        return (await cosmos.rooms.get(room)).state == state

    await until(lambda: is_in("loading"), "the takeover")
    assert json.loads(await cosmos.rooms.snapshot(room))["room"]["minted"] == 1
    await ann.call("earn", token="second")
    await ann.leave()
    await until(lambda: is_in("asleep"), "the room to sleep")
    assert json.loads(await cosmos.rooms.snapshot(room))["room"]["minted"] == 2


@simulated
async def test_an_actor_reports_how_much_of_a_core_its_room_takes(cosmos, monkeypatch):
    step = Simulation.step

    def costly(sim, entry):
        cosmos.cpu_s += 0.02
        return step(sim, entry)

    monkeypatch.setattr(Simulation, "step", costly)
    await cosmos.enter(await cosmos.room(bank(), "pile"), "ann")
    await asyncio.sleep(15)
    reported = {bool(host.rooms): host.cores for host in await cosmos.store.hosts.living()}
    assert reported == {True: pytest.approx(0.4, abs=0.03), False: 0}
