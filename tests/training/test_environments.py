"""The three forms of environment, judged by their libraries' own tests and by the rules themselves."""

import contextlib
from functools import cache

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test, parallel_api_test, parallel_seed_test, seed_test

from support.games import write_game
from tickroom import TickroomError
from tickroom.agents import Command
from tickroom.bundle.builder import build_game
from tickroom.starters import STARTERS, starter_folder
from tickroom.training import gym_env, parallel_env, setup, trajectories, turn_env

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "error:The rules failed")

TURN_BASED = ("cards", "quiz")
EVERY_STARTER = [
    name if name in ("arena", *TURN_BASED) else pytest.param(name, marks=pytest.mark.long) for name in STARTERS
]

COUNTING = """
class Keys(Input):
    push: Axis
    tap: Press

class Counter(Player["Hall", Keys]):
    score: int = 0
    pushed: float = 0.0

    def tick(self, room):
        self.score += self.input.tap
        self.pushed += self.input.push

    @command
    def quit(self, really: bool) -> None:
        if not really:
            raise Refuse("unsure")
        self.room.kick(self)

class Tuning(Tunables):
    round_s: float = 100.0

class Hall(Room):
    def on_create(self):
        self.start_round(Tuning.round_s)

    def on_join(self, seat):
        return Counter()
"""

MATCHES_ONLY = """
class Keys(Input):
    push: Axis

class Rival(Player["Hall", Keys]):
    score: int = 0
    side: int = 0

class Hall(Room):
    def on_join(self, seat):
        if seat.match is None:
            raise Refuse("ranked_only")
        return Rival(side=seat.match.team)
"""

SECRETS = """
class Tuning(Tunables):
    server: int = 0
    owner: int = 0
    team: int = 0
    unseen: int = 0

class Keys(Input):
    wave: Press

class Ghost(Entity):
    worth: int = 0

class Spy(Player["Hall", Keys]):
    score: int = 0
    kept: int = field(0, visible="server")
    mine: int = field(0, visible="owner")
    ours: int = field(0, visible="team")

class Hall(Room):
    answer: int = field(0, visible="server")

    def on_create(self):
        self.answer = Tuning.server
        self.spawn(Ghost(worth=Tuning.unseen))

    def on_join(self, seat):
        spy = Spy(team="blue" if seat.name == "player_2" else "red", kept=Tuning.server)
        if seat.name == "player_0":
            spy.mine, spy.ours = Tuning.owner, Tuning.team
        return spy

    def sees(self, viewer, entity):
        return not isinstance(entity, Ghost) or viewer.name == "player_2"
"""


@pytest.fixture(autouse=True)
def _build_each_game_once(monkeypatch, built=cache(build_game)):  # noqa: B008
    monkeypatch.setattr(setup, "build_game", built)


@pytest.fixture(scope="module")
def counting(tmp_path_factory):
    return write_game(tmp_path_factory.mktemp("counting"), COUNTING)


@pytest.fixture(scope="module")
def ranked(tmp_path_factory):
    return write_game(tmp_path_factory.mktemp("ranked"), MATCHES_ONLY, "seats = 6\n[queues.pairs]\nteam_size = 2")


@pytest.fixture(scope="module")
def with_agent(tmp_path_factory):
    """One folder, so that the game is built once."""
    folder = write_game(tmp_path_factory.mktemp("with_agent"), COUNTING)

    def write(source):
        (folder / "agent.py").write_text(source)
        return folder

    return write


@pytest.mark.parametrize("starter", EVERY_STARTER)
def test_the_libraries_accept_a_starter(starter):
    folder = starter_folder(starter)
    parallel_api_test(parallel_env(folder, 2, max_steps=20), num_cycles=30)
    parallel_seed_test(lambda: parallel_env(folder, 2, max_steps=20), num_cycles=30)
    check_env(gym_env(folder, ["random"], max_steps=20))
    if starter in TURN_BASED:
        api_test(turn_env(folder, 2), num_cycles=100)
        seed_test(lambda: turn_env(folder, 2), num_cycles=50)


@pytest.mark.parametrize(
    ("secret", "who_knows"), [("server", []), ("owner", [0]), ("team", [0, 1]), ("unseen", [2])], ids=str
)
def test_a_secret_changes_nothing_for_those_who_may_not_see_it(tmp_path, secret, who_knows):
    folder = write_game(tmp_path, SECRETS)
    worlds = [parallel_env(folder, 3, tunables={secret: value}) for value in (1, 2)]
    for env in worlds:
        env.reset(seed=0)
    one, other = (env.step({})[0] for env in worlds)
    agents = worlds[0].agents
    assert [
        at for at, each in enumerate(agents) if repr(worlds[0].view(each)) != repr(worlds[1].view(each))
    ] == who_knows
    differing = [at for at, each in enumerate(agents) if not np.array_equal(one[each], other[each])]
    assert differing == who_knows[:1]  # the default observation has only the public fields of others


def test_the_default_observation_lists_the_nearest_first(tmp_path):
    rules = """
class Keys(Input):
    dig: Press

class Gem(Entity):
    worth: int = 0

class Miner(Player["Mine", Keys]):
    score: int = 7

class Mine(Room):
    depth: int = 9

    def on_join(self, seat):
        for x in (30, 12, 7, 50, 21):
            self.spawn(Gem(pos=Vec3(x, 0, 0), worth=x))
        return Miner(pos=Vec3(10, 0, 0))
"""
    seen = parallel_env(write_game(tmp_path, rules), 1).reset()[0]["player_0"].tolist()
    assert seen[:12] == [0, 0, 9, 10, 0, 0, 0, 0, 0, 0, 0, 7]
    gems = [[1, 0, x - 10, 0, 0, 0, 0, 0, 0, 0, x] for x in (12, 7, 21, 30)]
    assert seen[12:] == [number for gem in gems for number in gem] + [0] * 44


def test_a_skipped_frame_holds_an_axis_and_not_a_press(counting):
    env = parallel_env(counting, 1, frame_skip=4)
    env.reset()
    assert env.step({"player_0": ([0.5, 1.0], 0)})[1] == {"player_0": 1.0}
    assert (env.view().tick, env.view().me.pushed) == (4, 2.0)


def test_a_delayed_input_arrives_late_and_once(counting):
    env = gym_env(counting, delay_ms=150)
    env.reset()
    assert [env.step(action)[1] for action in ({"tap": True}, None, None, None, None)] == [0, 0, 0, 1, 0]


def test_an_episode_ends_with_the_round_the_seat_or_the_limit(counting):
    env = parallel_env(counting, 2, tunables={"round_s": 0.5}, frame_skip=3)
    env.reset()
    *_, infos = env.step({"player_0": Command("quit", really=False)})
    assert infos == {"player_0": {"refused": "unsure"}, "player_1": {}}
    _, _, terminated, truncated, _ = env.step({"player_0": Command("quit", really=True)})
    assert (terminated, any(truncated.values())) == ({"player_0": True, "player_1": False}, False)
    while env.agents:
        _, _, terminated, truncated, _ = env.step({})
    assert (terminated, truncated, env.view("player_1").tick) == ({"player_1": True}, {"player_1": False}, 10)

    short = gym_env(counting, max_steps=2)
    short.reset()
    assert [short.step(None)[2:4] for _ in range(2)] == [(False, False), (False, True)]


def test_a_trajectory_ends_with_the_command_that_lost_the_seat_and_has_no_refused_one(counting, tmp_path):
    env = gym_env(counting)
    env.reset()
    for action in ({"tap": True}, Command("quit", really=False), Command("quit", really=True)):
        env.step(action)
    env.save_replay(tmp_path / "episode.zip")
    (played,) = trajectories(tmp_path / "episode.zip")
    assert [(step.reward, step.action[1]) for step in played.steps] == [(1, 0), (0, 0), (0, 2)]
    assert played.terminated


def test_the_masks_of_cards_are_its_rules():
    env, rng, hands = turn_env(starter_folder("cards")), np.random.default_rng(0), set()
    for seed in range(3):
        env.reset(seed=seed)
        hands.add(repr(env.view().me.hand))
        tricks = 0.0
        for agent in env.agent_iter():
            observation, reward, terminated, truncated, _ = env.last()
            tricks += reward
            assert not truncated
            if terminated:
                env.step(None)
                continue
            mask = observation["action_mask"]
            in_hand = [at for at, each in enumerate(env._setup.interface.actions.choices) if is_held(env, agent, each)]
            for forbidden in (each for each in in_hand if not mask[each]):
                env.step(forbidden)
                assert (env.infos[agent], env.agent_selection) == ({"refused": "follow_suit"}, agent)
            env.step(rng.choice(np.flatnonzero(mask)))
            assert env.infos[agent] == {}
        assert env.view().room.outcome.how == "tricks"
        assert tricks == 7
    assert len(hands) == 3


def is_held(env, agent, choice):
    return choice is not None and choice.arguments["card"] in env.view(agent).me.hand


def test_one_seat_plays_cards_against_an_async_policy():
    async def lowest(observation):
        return np.flatnonzero(observation["action_mask"])[0]

    env = gym_env(starter_folder("cards"), [lowest])
    observation, ends = env.reset(seed=1)[0], []
    for _ in range(7):
        observation, _, terminated, _, info = env.step(np.flatnonzero(observation["action_mask"])[-1])
        ends.append((terminated, info))
    assert ends == [(False, {})] * 6 + [(True, {})]


def test_scripted_bots_can_be_the_opponents():
    with contextlib.closing(gym_env(starter_folder("arena"), bots=2)) as env:
        env.reset(seed=0)
        for _ in range(5):
            env.step(None)
        assert [each.score > 0 for each in env.view().entities if each.kind == "Runner" and each.bot] == [True, True]


def sides(env):
    return {each.name: each.side for each in env.view().entities}


def test_an_episode_can_be_a_queues_match(ranked, tmp_path):
    env, drawn = parallel_env(ranked, queue="pairs"), set()
    for seed in range(8):
        env.reset(seed=seed)
        drawn.add(tuple(sides(env)[agent] for agent in env.agents))
    assert drawn == {(0, 0, 1, 1), (1, 1, 0, 0)}
    for _ in range(3):
        env.step({})
    env.save_replay(tmp_path / "match.zip")
    assert [len(each.steps) for each in trajectories(tmp_path / "match.zip")] == [3] * 4


def test_scripted_bots_fill_the_rest_of_a_queues_match(ranked):
    env = gym_env(ranked, ["random"], queue="pairs", bots=2)
    env.reset(seed=0)
    ours = sides(env)["player_0"]
    assert (
        sorted((each.bot, each.side == ours) for each in env.view().entities)
        == [(False, True)] * 2 + [(True, False)] * 2
    )


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({}, "give `queue`: pairs"),
        ({"queue": "pair"}, "Did you mean 'pairs'"),
        ({"queue": "pairs", "players": 3}, "has 4 players, .* asks for 3 as agents and 0 as bots"),
        ({"queue": "pairs", "bots": 4}, "at least one is an agent"),
    ],
)
def test_a_match_that_cannot_be_made_is_named(ranked, settings, said):
    with pytest.raises(TickroomError, match=said):
        parallel_env(ranked, **settings)


@pytest.mark.parametrize("action", [3, ([0.0], 0), ([0.0, 0.0], 9), ([0.0, 0.0], -1), ([np.nan, 0.0], 0), "left"])
def test_a_bad_action_is_named_and_changes_nothing(counting, action):
    env = parallel_env(counting, 2)
    env.reset()
    with pytest.raises(TickroomError, match="2 numbers from -1 to 1 paired with a whole number from 0 to 2"):
        env.step({"player_0": {"tap": True}, "player_1": action})
    assert env.step({})[1] == {"player_0": 0, "player_1": 0}


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"frameskip": 2}, "frame_skip"),
        ({"frame_skip": 0}, "whole number from 1"),
        ({"players": 5}, "has 4 seats"),
        ({"tunables": {"round": 1}}, "round_s"),
        ({"tunables": {"round_s": "long"}}, "'round_s' is wrong"),
        ({"delay_ms": (9, 1)}, "delay_ms"),
        ({"queue": "ranked"}, "no queue 'ranked'. There are none"),
    ],
)
def test_a_bad_setting_is_named(counting, settings, said):
    with pytest.raises(TickroomError, match=said):
        parallel_env(counting, **settings)


def test_agent_py_is_read_as_editors_save_it_and_its_mistakes_have_a_line(tmp_path):
    source = "ACTIONS = [None, {'tap': True}]\r\ndef observe(view):\r\n    return [view.me.score]  # é\r\n"
    env = gym_env(write_game(tmp_path / "good", COUNTING, files={"agent.py": source.encode("utf-8-sig")}))
    env.reset()
    assert env.step(1)[0].tolist() == [1]
    with pytest.raises(TickroomError, match=r"agent\.py:2: NameError"):
        gym_env(write_game(tmp_path / "bad", COUNTING, files={"agent.py": "\nACTIONS = nothing\n"}))


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ("ACTIONS = []", "at least one action"),
        ("ACTIONS = {'tap': True}", "ACTIONS is a list"),
        ("ACTIONS = [None, 'tap']", r"ACTIONS\[1\] must be a dict"),
        ("ACTIONS = [{'jump': True}]", r"ACTIONS\[0\] does not suit this game. There is no control named 'jump'"),
        ("ACTIONS = [Command('quit', realy=True)]", "no argument 'realy'. Did you mean 'really'"),
        ("ACTIONS = [Command('quit')]", "needs 'really'"),
        ("def observe(view): return [1, view.me.owner]", r"None, NaN or an infinity at \[1\]"),
        ("def observe(view): return [1, view.me.pos]", "no array of numbers"),
        ("def observe(view): return [0] * (1 + view.tick)", r"the shape \(1,\), and then \(2,\)"),
        ("def reward(before, after): pass", "finite number, not None"),
        ("def reward(before, after): return float('nan')", "finite number, not nan"),
    ],
)
def test_a_mistake_in_agent_py_stops_the_run_and_is_named(with_agent, source, said):
    with pytest.raises(TickroomError, match=said):
        env = gym_env(with_agent(f"from tickroom.agents import Command\n{source}\n"))
        env.reset()
        env.step(None)


def test_a_name_that_agent_py_nearly_has_is_pointed_out(with_agent):
    with pytest.warns(UserWarning, match="Did you mean `observe`"):
        gym_env(with_agent("def observation(view): return [1]"))


def test_what_is_not_wrapped_in_a_list_or_a_dict_is_named(counting):
    for opponents in ("random", print):
        with pytest.raises(TickroomError, match="`opponents` is a list"):
            gym_env(counting, opponents)
    env = parallel_env(counting, 2)
    env.reset()
    with pytest.raises(TickroomError, match="dict of actions by agent"):
        env.step([None, None])
    for ask in (lambda: env.step({"player_2": None}), lambda: env.view("player_2")):
        with pytest.raises(TickroomError, match="no agent 'player_2'"):
            ask()


def test_a_policy_is_asked_though_no_command_can_be_listed(tmp_path):
    rules = """
class Bidder(Player):
    score: int = 0

    @command
    def bid(self, amount: int) -> None:
        self.score += amount

class Hall(Room):
    def on_join(self, seat):
        return Bidder()
"""
    with pytest.warns(UserWarning, match="only action is to do nothing"):
        env = gym_env(write_game(tmp_path, rules, "tick_hz = 0"), [lambda _: Command("bid", amount=5)], max_steps=3)
    env.reset()
    assert env.step(Command("bid", amount=7))[1] == 7
    assert env.view("player_1").me.score == 5
