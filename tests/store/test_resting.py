"""An empty room sleeps or ends, by its kind alone. In virtual time."""

import itertools

import pytest

from support.bank import bank
from support.cosmos.cosmos import simulated
from support.waiting import until
from tickroom_actors.host.occupancy import Occupancy


@pytest.mark.parametrize("looks", [1, 2])
@simulated
async def test_a_room_that_sleeps_is_not_ended_when_its_wait_runs_out_between_two_looks(cosmos, monkeypatch, looks):
    room = await cosmos.room(bank(), "inn")
    await (await cosmos.enter(room, "ann")).leave()
    answers = itertools.chain([False] * looks, itertools.repeat(True))
    monkeypatch.setattr(Occupancy, "has_been_empty", lambda _: next(answers))

    async def at_rest():
        record = await cosmos.rooms.get(room)
        return record.owner is None and record.state

    assert await until(at_rest, "the room to rest") == "asleep"
