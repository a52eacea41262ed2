"""Agents in live rooms, through a real gateway, Redis and hosts."""

import asyncio
import contextlib
import shutil
import sys
import threading

import numpy as np
import pytest

from support.games import write_game
from support.gateways import OPERATOR, eventually, open_front
from support.hosts import LocalHosts
from support.stacks import tickroom
from tickroom import TickroomError
from tickroom.agents import playing, run_agents, running
from tickroom.bundle.builder import build_game
from tickroom.client import join
from tickroom.replays.recording import Recording, _read_parts
from tickroom.starters import starter_folder
from tickroom.training import trajectories

RULES = """
class Keys(Input):
    tap: Press

class Tapper(Player["Hall", Keys]):
    score: int = 0
    purse: int = field(0, character=True)
    side: int = -1

    def tick(self, room):
        self.score += self.input.tap

class Hall(Room):
    left: list[str] = field([])

    def on_join(self, seat):
        return Tapper(side=seat.match.team if seat.match else -1)

    def on_leave(self, player):
        self.left.append(f"{player.name}: {player.seat.leaving}")
"""
TOML = 'named_rooms = "anyone"\nreplay_days = 1\n'
AGENT = "ACTIONS = [None, {'tap': True}]\ndef observe(view):\n    return [view.tick, view.me.score, view.me.id]\n"


@pytest.fixture
async def hosts(redis_url):
    async with LocalHosts(redis_url, spares=2) as running:
        yield running


@pytest.fixture
async def front(redis_url, hosts):
    async with open_front(redis_url) as front:
        yield front


@pytest.fixture
def deploy(hosts, tmp_path):
    async def deploy(toml):
        folder = write_game(tmp_path / "game", RULES, TOML + toml, {"agent.py": AGENT})
        await hosts.store.builds.publish(build_game(folder))
        return folder

    return deploy


@pytest.fixture(autouse=True)
def _look_often(monkeypatch):
    monkeypatch.setattr(running, "LOOK_S", 0.1)


@contextlib.asynccontextmanager
async def agents(front, folder, policy=lambda _: 1, **settings):
    task = asyncio.create_task(run_agents(front.url, folder, policy, token=OPERATOR, **settings))
    try:
        yield
    finally:
        task.cancel()
        with contextlib.suppress(asyncio.CancelledError):
            await task


def bots(seat):
    return [each for each in seat.latest.entities if each.bot]


async def until(seat, condition):
    async with asyncio.timeout(60):
        while not condition():
            await seat.snapshot()


async def test_agents_fill_the_offered_seats_give_way_and_leave_an_empty_room(front, deploy):
    folder = await deploy("seats = 3\nagents = 3")
    async with agents(front, folder, name="Ada"), agents(front, folder, name="Ada"):
        async with join(front.url, "test") as ann:
            await until(ann, lambda: [each.score > 2 for each in bots(ann)] == [True, True])
            elder = bots(ann)[0].id
            async with join(front.url, "test", options={"name": "Bob"}) as bob:
                assert bob.room == ann.room
                assert ([each.id for each in bots(bob)], bob.latest.room.left) == ([elder], ["Ada: replaced"])
                refused = await front.post(f"/v1/rooms/{ann.room}/agents", OPERATOR, json={"number": 1})
                assert refused.error == (409, "no_agent_wanted")
            await until(ann, lambda: len(bots(ann)) == 2)
            assert (await front.rooms())[0]["players"] == 1
        assert (await front.get(f"/v1/rooms/{ann.room}", OPERATOR)).ok["contents"]["seats"] == []


async def test_only_an_operator_seats_an_agent_and_only_where_the_game_offers(front, deploy):
    folder = await deploy("")
    async with join(front.url, "test") as ann:
        path = f"/v1/rooms/{ann.room}/agents"
        assert (await front.post(path, ann.token, json={"number": 1})).status == 401
        assert (await front.post(path, OPERATOR, json={"number": 1})).error == (409, "no_agent_wanted")
        with pytest.raises(TickroomError, match="operator's token"):
            await run_agents(front.url, folder, print, token=ann.token)


async def test_a_queue_asks_for_agents_to_make_up_its_teams(front, deploy):
    folder = await deploy("[queues.pairs]\nteams = 2\nteam_size = 2\nagents_after_s = 0")
    async with agents(front, folder), join(front.url, "test", queue="pairs") as ann:
        await until(ann, lambda: len(bots(ann)) == 3)
        assert sorted(each.side for each in ann.latest.entities) == [0, 0, 1, 1]


@pytest.mark.parametrize("fault", ["raises", "exits", "hangs", "hangs async", "gives nonsense"])
async def test_a_policy_that_fails_loses_only_that_turn(front, deploy, fault, caplog):
    folder, release, failed = await deploy("agents = 2"), threading.Event(), []

    def policy(observation):
        if observation[1] != 1 or failed:
            return 1
        failed.append(observation)
        faults = {"raises": lambda: 1 / 0, "exits": sys.exit, "hangs": release.wait, "gives nonsense": lambda: "left"}
        return faults.get(fault, lambda: asyncio.sleep(3600))()

    async with agents(front, folder, policy, patience_s=0.5), join(front.url, "test") as ann:
        await until(ann, lambda: failed and "lost its turn" in caplog.text)
        score = bots(ann)[0].score
        await until(ann, lambda: bots(ann)[0].score > score + 3)
        assert ann.latest.room.left == []
    release.set()


async def test_actions_that_the_game_lacks_are_named_once(front, deploy, caplog):
    folder, wrong = await deploy("agents = 2"), iter([7, 8, 9])
    async with agents(front, folder, lambda _: next(wrong, 1)), join(front.url, "test") as ann:
        await until(ann, lambda: bots(ann) and bots(ann)[0].score)
    (told,) = [each for each in caplog.records if "lost its turn" in each.message]
    assert told.message.endswith("An action is a whole number from 0 to 1, not 7.")


async def test_a_seat_with_too_many_hung_calls_waits_for_one_to_return(front, deploy, caplog):
    folder, gate, calls = await deploy("agents = 2"), threading.Semaphore(0), []

    def policy(observation):
        calls.append(observation)
        if len(calls) <= playing.MAX_STUCK:
            gate.acquire()
        return 1

    try:
        async with agents(front, folder, policy, patience_s=0.05), join(front.url, "test") as ann:
            await until(ann, lambda: len(calls) >= playing.MAX_STUCK and "calls that hang" in caplog.text)
            several_turns_on = ann.latest.tick + 10
            await until(ann, lambda: ann.latest.tick > several_turns_on)
            assert (len(calls), bots(ann)[0].score) == (playing.MAX_STUCK, 0)
            gate.release()
            await until(ann, lambda: bots(ann)[0].score)
    finally:
        gate.release(playing.MAX_STUCK)


async def test_an_agent_leaves_a_turn_based_room_once_alone_and_returns_with_the_person(
    front, hosts, tmp_path, monkeypatch
):
    monkeypatch.setattr(playing, "ALONE_S", 0.3)
    monkeypatch.setattr(playing, "TURN_MS", 20)
    rules = (
        "\nclass Sitter(Player):\n    pass\nclass Hall(Room):\n    def on_join(self, seat):\n        return Sitter()\n"
    )
    folder = write_game(tmp_path, rules, "tick_hz = 0\nagents = 2\ngrace_s = inf", {"agent.py": "ACTIONS = [{}]"})
    await hosts.store.builds.publish(build_game(folder))
    turns = []

    async def has_outstayed_the_limit():
        return len(turns) > 30

    async def only_the_person_is_seated():
        return len((await front.get(f"/v1/rooms/{ann.room}", OPERATOR)).ok["contents"]["seats"]) == 1

    async with agents(front, folder, turns.append), join(front.url, "test") as ann:
        await eventually(has_outstayed_the_limit, "the agent's turns")
        (first,) = bots(ann)
        assert first.id == ann.latest.me.id + 1
        await ann.disconnect()
        await eventually(only_the_person_is_seated, "the agent's leaving")
        assert (await front.get("/v1/games/test/agent-seats", OPERATOR)).ok["rooms"] == []
        async with join(front.url, "test", resume=ann.resume_token) as back:
            await until(back, lambda: bots(back))
            assert bots(back)[0].id != first.id


async def test_an_agent_plays_through_a_kill_and_the_replay_has_what_it_observed(front, hosts, deploy, tmp_path):
    folder, observed = await deploy("agents = 2"), []

    async def policy(observation):
        observed.append(tuple(observation))
        return 1

    async with agents(front, folder, policy), join(front.url, "test") as ann:
        await until(ann, lambda: bots(ann) and bots(ann)[0].score > 3)
        before = bots(ann)[0]
        await hosts.kill(ann.room)
        await until(ann, lambda: ann.latest.generation > 1)
        score = bots(ann)[0].score
        await until(ann, lambda: bots(ann)[0].score > score + 3)
        assert (bots(ann)[0].id, ann.latest.room.left) == (before.id, [])
        so_far, build = set(observed), build_game(folder)
        await ann.snapshot()
    parts = _read_parts((await front.get(f"/v1/rooms/{ann.room}/replay", OPERATOR)).ok)
    Recording(parts, {build.id: build}).write(tmp_path / "live.zip")
    (played,) = [each for each in trajectories(tmp_path / "live.zip") if each.bot]
    assert so_far <= {tuple(step.observation) for step in played.steps} | {tuple(played.last_observation)}
    assert sum(step.action for step in played.steps) == sum(step.reward for step in played.steps) > 7


@pytest.mark.long
async def test_an_agent_plays_a_ranked_game_of_cards_and_gains_no_rating(front, hosts, tmp_path):
    folder = shutil.copytree(starter_folder("cards"), tmp_path / "cards")
    with (folder / "game.toml").open("a") as settings:
        settings.write("agents_after_s = 0\n")
    await hosts.store.builds.publish(build_game(folder))

    async def rated():
        return (await front.get("/v1/games/cards/results", OPERATOR)).ok["results"]

    async with (
        agents(front, folder, lambda seen: np.flatnonzero(seen["action_mask"])[0]),
        join(front.url, "cards", queue="ranked") as ann,
    ):
        for _ in range(7):
            await until(ann, lambda: ann.latest.room.turn == ann.latest.me.id)
            hand, led = ann.latest.me.hand, ann.latest.room.led
            await ann.command("play", card=next((each for each in hand if led and each.suit == led.suit), hand[0]))
        await until(ann, lambda: ann.latest.room.outcome)
        assert ann.latest.room.outcome.how == "tricks"
        (result,) = await eventually(rated, "the result")
    assert ann.account in str(result)
    assert "bot-" not in str(result)


@pytest.mark.parametrize(("name", "said"), [("empty.py", "defines no function 'policy'"), ("x.npz", "Network.save")])
def test_the_command_names_a_bad_policy(tmp_path, name, said):
    (tmp_path / name).write_text("pass\n")
    done = tickroom("agents", starter_folder("arena"), "--policy", tmp_path / name)
    assert (done.returncode, said in done.stderr) == (1, True), done.stderr
