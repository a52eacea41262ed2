"""The whole path in real time: real links, threads and Redis client. The finer cases run in virtual time."""

from support.bank import Client, bank, new_room, until
from tickroom_actors.access import State


async def test_a_room_is_played_killed_drained_put_to_sleep_and_woken(store, rooms, hosts):
    room = (await rooms.create(new_room(bank(), "lobby"))).id
    ann = await Client("ann").enter(rooms, room)
    assert await ann.call("earn", token="a") == 1

    await hosts.kill(room)
    assert await ann.call("earn", token="b") == 2
    await hosts.drain(room)
    assert await ann.call("earn", token="c") == 3

    ticks = [each.tick for each in ann.snapshots]
    assert ticks == sorted(ticks)
    assert (ann.last.generation, ann.error, ann.resets) == (3, None, [])
    assert (await rooms.snapshot(room))["room"]["minted"] == 3

    await ann.leave()

    async def asleep():
        return (await rooms.get(room)).state is State.ASLEEP

    await until(asleep, "the room to sleep")
    assert (await rooms.snapshot(room))["room"]["minted"] == 3
    assert await asleep()
    assert await (await Client("ann").enter(rooms, room)).call("earn", token="d") == 4
    assert await rooms.recall("bank", "ann") == room
    results, _ = await store.results.read("bank")
    assert [each["data"]["token"] for each in results] == ["a", "b", "c", "d"]
