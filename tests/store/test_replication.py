"""Failovers: behind a name, under Sentinel, and with every durable write waiting for a replica."""

import asyncio
import contextlib
import itertools
import random
import shutil
from urllib.parse import urlsplit

import pytest

from support.bank import Client, bank, new_room
from support.gateways import open_front
from support.hosts import LocalHosts
from support.lines import Line
from support.replicas import Replicated
from support.servers import free_port
from support.witness import LEDGER, meanwhile, until, witnesses
from tickroom.bundle.builder import build_game
from tickroom.client import join
from tickroom.errors import TickroomError
from tickroom_actors.base.errors import StoreUnavailable
from tickroom_actors.store import Store, server
from tickroom_cli.doctor.store import check_redis

WAITING = "?wait_for_replicas=1"
UNLIMITED = dict.fromkeys(["joins_per_account", "joins_per_address", "requests_per_address"], 10**6)


def doctor(url):
    return {check.name: check for check in check_redis(url, production=True)}


async def test_rooms_go_on_after_a_failover_behind_a_name_that_follows_the_primary(tmp_path):
    with Replicated(tmp_path) as redis:
        async with Line(redis.primary.url) as name, LocalHosts(name.url.replace("http", "redis")) as hosts:
            await hosts.store.builds.publish(bank())
            ann = await Client("ann").enter(hosts.rooms, (await hosts.rooms.create(new_room(bank(), "hall"))).id)
            assert await ann.call("earn", token="before") == 1

            redis.primary.client.execute_command("FAILOVER")
            await until(lambda: redis.replicas[0].client.info()["role"] == "master", "the failover")
            name._target = urlsplit(redis.replicas[0].url)  # open connections stay where they are
            assert await ann.call("earn", token="after") == 2
            assert not ann.resets


async def test_nothing_durable_is_answered_until_a_replica_has_it(tmp_path, monkeypatch):
    monkeypatch.setattr(server, "REPLICA_WAIT_MS", 100)
    with Replicated(tmp_path) as redis:
        plain, waiting = [await asyncio.to_thread(doctor, redis.primary.url + each) for each in ("", WAITING)]
        assert (plain["redis persistence"].status, plain["redis replicas"].status) == ("optional", "optional")
        assert waiting["redis replicas"].status == "ok"

        store = await Store.open(redis.primary.url + WAITING)
        redis.cut_replication()
        # The first try writes the lease. The repeat and the read write nothing, and have new connections.
        acquiring = [store.homes.acquire("bank", "ann", "hall") for _ in range(2)]
        for attempt in (*acquiring, store.homes.get("bank", "ann"), store.check_writable()):
            with pytest.raises(StoreUnavailable, match="wait_for_replicas is 1, and 0 confirmed"):
                await attempt
        await store.hosts.gateway_heartbeat()
        assert (await asyncio.to_thread(doctor, redis.primary.url + WAITING))["redis replicas"].status == "todo"

        monkeypatch.undo()
        redis.mend_replication()
        assert (await store.homes.acquire("bank", "ann", "hall")).lease == 1
        assert redis.replicas[0].client.hget("tr:home:bank:ann", "room") == b"hall"
        await store.close()


async def test_sentinels_lead_to_their_primary_and_mistakes_are_named(tmp_path):
    async def refusal(url):
        with pytest.raises(TickroomError) as raised:
            await Store.open(url)
        return raised.value.message

    with Replicated(tmp_path, sentinels=1) as redis:
        (sentinel,) = redis.sentinels
        assert "redis+sentinel://" in await refusal(sentinel.url)
        assert "nothing named 'other'" in await refusal(redis.url.replace("/game", "/other"))
        assert "no Sentinel" in await refusal(f"redis+sentinel://127.0.0.1:{redis.primary.port}/game")
        assert (await asyncio.to_thread(doctor, sentinel.url))["redis"].status == "todo"
        assert (await asyncio.to_thread(doctor, redis.url))["redis"].status == "ok"

        redis.primary.client.execute_command("ACL", "SETUSER", "game", "on", ">p/ss", "~*", "+@all")
        sentinel.client.execute_command("ACL", "SETUSER", "default", "resetpass", ">watch")
        url = redis.url.replace("//", f"//game:p%2Fss@127.0.0.1:{free_port()},") + "/3"  # the first one is down
        assert "sentinel_password" in await refusal(redis.url)
        store = await Store.open(url + "?sentinel_password=watch")
        await store.check_writable()
        assert redis.primary.client.info()["db3"]["keys"] == 1
        await store.close()


async def roam(url, paid):
    """Goes from room to room without leaving, so that each join recalls the character."""
    async with contextlib.AsyncExitStack() as seats:
        former = None
        for room in itertools.cycle(["north", "south"]):
            seat = await seats.enter_async_context(
                join(url, "ledger", room=room, token=former and former.token, timeout_s=120)
            )
            assert seat.latest.me.paid == len(paid), "The character went back, or ahead."
            if former:
                with pytest.raises(TickroomError):
                    await former.command("pay")  # it would work, if the character were seated twice
            paid.append((room, await seat.command("pay")))
            former = seat
            await asyncio.sleep(0.1)


async def play_through_kills(redis, url, build, kills):
    """Every other time, the rooms' hosts die with the primary, so that none is left to repair what was lost."""
    chance, payments, most_shared = random.Random(18), [[], [], []], 0

    async def until_all_play():
        counts = [len(each) for each in payments]
        await until(lambda: all(len(its) > had + 1 for its, had in zip(payments, counts, strict=True)), "play", 120)
        await asyncio.gather(*(each.ticks(3) for each in watchers))

    async with LocalHosts(url) as hosts, open_front(url, UNLIMITED) as front:
        await hosts.store.builds.publish(build)
        async with (
            witnesses(front.url, "ledger", ["north", "south"]) as watchers,
            meanwhile(*(roam(front.url, each) for each in payments)),
        ):
            for kill in range(kills):
                await until_all_play()
                await asyncio.to_thread(redis.until_watched)
                redis.cut_replication()
                await asyncio.sleep(chance.uniform(0.2, 0.5))
                redis.primary.kill()
                owners = {hosts.host_of(each.seat.room) for each in watchers}
                most_shared = max(most_shared, *(len(each.rooms) for each in owners))
                for owner in owners if kill % 2 == 0 else ():
                    await hosts.kill(owner.rooms[0])
                await asyncio.to_thread(redis.recover)
            await until_all_play()
    for watcher in watchers:
        watcher.assert_nothing_lost()
    for room in ("north", "south"):
        totals = [total for its in payments for where, total in its if where == room]
        assert len(set(totals)) == len(totals)
    return sum(len(each.shown) for each in watchers), sum(map(len, payments)), most_shared


@pytest.mark.timeout(1800)
@pytest.mark.parametrize(
    ("kills", "replicas", "waited_for", "sentinels", "sharing"),
    [
        pytest.param(1, 1, 1, 1, 1, id="once"),
        pytest.param(20, 2, 2, 3, 2, id="both_replicas_and_a_shared_actor", marks=pytest.mark.long),
        pytest.param(20, 2, 1, 3, 1, id="either_replica", marks=pytest.mark.long),
    ],
)
async def test_killed_primaries_lose_no_shown_tick_and_seat_no_character_twice(
    tmp_path, kills, replicas, waited_for, sentinels, sharing
):
    game = shutil.copytree(LEDGER, tmp_path / "game")
    (game / "game.toml").write_text(f"rooms_per_actor = {sharing}\n{(LEDGER / 'game.toml').read_text()}")
    with Replicated(tmp_path, replicas, sentinels) as redis:
        url = f"{redis.url}?wait_for_replicas={waited_for}"
        verdict = (await asyncio.to_thread(doctor, url))["redis replicas"].status
        assert verdict == ("ok" if waited_for == replicas else "optional")
        ticks, moves, most_shared = await play_through_kills(redis, url, build_game(game), kills)
    assert most_shared == sharing
    print(f"{kills} kills, {ticks} ticks shown, {moves} moves of a character")


@pytest.mark.long
async def test_without_the_wait_the_same_kill_rewinds_a_room(tmp_path):
    with Replicated(tmp_path, 1, 1) as redis:
        async with LocalHosts(redis.url) as hosts, open_front(redis.url) as front:
            await hosts.store.builds.publish(build_game(LEDGER))
            async with witnesses(front.url, "ledger", ["north"]) as (watcher,):
                await watcher.ticks(3)
                redis.cut_replication()
                await watcher.ticks(5)
                redis.primary.kill()
                await hosts.kill(watcher.seat.room)
                await asyncio.to_thread(redis.recover)
                await until(lambda: watcher.resets, "a reset")
