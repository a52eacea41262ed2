"""An episode's journal, played again: to real clients through the wire, and into trajectories."""

import contextlib

import numpy as np
import pytest

from support.stacks import tickroom
from tickroom import TickroomError
from tickroom.agents.interface import Interface, read_agent_file
from tickroom.client import Session
from tickroom.replays.player import Player
from tickroom.replays.recording import Recording
from tickroom.starters import STARTERS, starter_folder
from tickroom.training import parallel_env, trajectories
from tickroom.wire.hub import Hub

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

LONG = pytest.mark.long
QUICK = ("arena", "cards")
GAMES = [pytest.param(starter_folder(name), id=name, marks=() if name in QUICK else LONG) for name in STARTERS]


def play(env, seed=0):
    """By agent, each step's view, observation, action and reward."""
    rng, (observations, _) = np.random.default_rng(seed), env.reset(seed=seed)
    played = {agent: [] for agent in env.agents}
    while env.agents:
        views = {agent: env.view(agent) for agent in env.agents}
        actions = {agent: env._setup.interface.random_action(observations[agent], rng) for agent in env.agents}
        following, rewards, *_ = env.step(actions)
        for agent, view in views.items():
            played[agent].append((view, observations[agent], actions[agent], rewards[agent]))
        observations = following
    return played


def clients_of(replay):
    """Yields, after each entry, the protocol's own client for each seat, fed by the hub that a live room has."""
    with contextlib.closing(Player(Recording.read(replay))) as player:
        player.advance()
        hub, sessions = Hub(player.sim, 1, "test"), {}
        while not player.at_end:
            entry = player.next_entry
            hub.committed(entry, player.advance())
            for seat in player.sim.seats.values():
                if seat.id not in sessions:
                    sessions[seat.id] = Session()
                    hub.attach(seat.id, seat.id, seat.epoch)
            while output := hub.take_output():
                for conn, payload in output:
                    sessions[conn].receive(payload, entry.now_ms)
                for conn, session in sessions.items():
                    for payload in session.take_output(entry.now_ms):
                        hub.receive(conn, payload, entry.now_ms)
            yield from (each for each in sessions.values() if each.snapshot)


@pytest.mark.parametrize("folder", GAMES)
def test_a_client_sees_and_observes_what_the_environment_did(folder, tmp_path):
    env = parallel_env(folder, 2, max_steps=40, delay_ms=(0, 120))
    played = play(env)
    env.save_replay(tmp_path / "episode.zip")
    expected = {(view.me.id, view.seq): (view, seen) for steps in played.values() for view, seen, *_ in steps[1:]}
    assert len(expected) > 20
    interface = None
    for client in clients_of(tmp_path / "episode.zip"):
        live, game = client.snapshot, client.game
        interface = interface or Interface(read_agent_file(folder), game["schema"], game["tick_hz"])
        if found := expected.pop((live.me.id, live.seq), None):
            view, seen = found
            assert (live.tick, live.room, live.entities) == (view.tick, view.room, view.entities)
            np.testing.assert_equal(interface.observe([live])[0], seen)
            default = Interface({}, game["schema"], game["tick_hz"])
            np.testing.assert_equal(default.observe([live]), default.observe([view]))
    assert not expected


@pytest.mark.parametrize("starter", ["arena", "cards", pytest.param("kart", marks=LONG)])
def test_a_replay_gives_back_what_was_played(starter, tmp_path):
    env = parallel_env(starter_folder(starter), 2, max_steps=40)
    played = play(env, seed=3)
    env.save_replay(tmp_path / "episode.zip")
    found = {each.account: each for each in trajectories(tmp_path / "episode.zip")}
    assert found.keys() == played.keys()
    for agent, trajectory in found.items():
        moves = [step for step in played[agent] if starter != "cards" or step[2]]
        assert (len(trajectory.steps), trajectory.terminated) == ((7, True) if starter == "cards" else (40, False))
        for step, (_, observation, action, _) in zip(trajectory.steps, moves, strict=True):
            np.testing.assert_equal(step.observation, observation)
            if starter == "kart":  # two axes, and two buttons
                np.testing.assert_allclose(step.action, [*action[:2], *np.sign(action[2:])], atol=1e-3)
            else:
                assert step.action == action
        assert sum(step.reward for step in trajectory.steps) == pytest.approx(sum(step[3] for step in played[agent]))


def test_the_replay_command_verifies_an_episode_with_bots(tmp_path):
    env = parallel_env(starter_folder("arena"), 1, bots=1, tunables={"round_s": 1.0})
    play(env)
    env.save_replay(tmp_path / "episode.zip")
    done = tickroom("replay", tmp_path / "episode.zip")
    assert "ticks 0 to 20: all 22 hashes agree" in done.stdout, done.stdout + done.stderr


def test_a_file_that_is_no_replay_is_refused(tmp_path):
    (tmp_path / "notes.txt").write_text("hello")
    with pytest.raises(TickroomError, match="cannot be read"):
        list(trajectories(tmp_path / "notes.txt"))


def test_replaying_a_games_folder_tells_how_to_find_its_rooms(tmp_path):
    done = tickroom("replay", tmp_path)
    assert "`tickroom replay --list GAME` gives the ids. [replay_not_found]" in done.stderr
