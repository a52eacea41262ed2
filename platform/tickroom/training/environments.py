"""PettingZoo's two forms and Gymnasium's, each a thin cover over an `Episode`."""

from __future__ import annotations

import asyncio
import contextlib
import inspect
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import gymnasium
import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv, ParallelEnv

from tickroom.agents.interface import AGENT_FILE, Interface, Policy
from tickroom.errors import TickroomError
from tickroom.training.episode import Episode
from tickroom.training.setup import Setup
from tickroom.wire.replica import Snapshot

_LARGEST = float(np.finfo(np.float32).max)

Opponent = Policy | Literal["random"]


class _Episodes:
    """What the three forms share."""

    def __init__(self, setup: Setup) -> None:
        self.metadata = {"name": setup.game.build.manifest["game"], "render_modes": []}
        self.render_mode: str | None = None
        self._setup = setup
        self._rng = np.random.default_rng()
        self._current: Episode | None = None
        with contextlib.closing(Episode(setup, np.random.default_rng(0))) as trial:
            sample = trial.observations[setup.agents[0]]
        self._observation_spaces = {agent: _observation_space(setup.interface, sample) for agent in setup.agents}
        self._action_spaces = {agent: _action_space(setup.interface) for agent in setup.agents}

    def view(self, agent: str = "player_0") -> Snapshot:
        """What an agent's seat sees now, as a live client would."""
        if agent not in self._action_spaces:
            raise TickroomError("invalid_options", f"There is no agent {agent!r}.")
        return self._episode.views[agent]

    def save_replay(self, path: str | Path) -> None:
        """Writes the episode so far, for `tickroom replay` and `trajectories`."""
        self._episode.save_replay(path)

    def close(self) -> None:
        if self._current is not None:
            self._current.close()
            self._current = None

    @property
    def _episode(self) -> Episode:
        if self._current is None:
            raise TickroomError("no_episode", "No episode has begun. Call `reset` first.")
        return self._current

    def _begin(self, seed: int | None) -> Episode:
        self.close()
        if seed is not None:
            self._rng = np.random.default_rng(seed)
        self._current = Episode(self._setup, self._rng)
        return self._current


class _ManyAgents(_Episodes):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.possible_agents = list(setup.agents)
        self.agents: list[str] = []

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self._observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self._action_spaces[agent]


class RoomEnv(_ManyAgents, ParallelEnv):  # type: ignore[misc]
    """All agents act at once."""

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[dict[str, Any], dict[str, Any]]:
        episode = self._begin(seed)
        self.agents = list(episode.playing)
        return dict(episode.observations), {agent: {} for agent in self.agents}

    def step(self, actions: Mapping[str, Any]) -> tuple[dict[str, Any], ...]:
        episode = self._episode
        if not isinstance(actions, (dict, Mapping)):  # the first is the quick one to check
            raise TickroomError("invalid_action", f"`step` takes a dict of actions by agent, not {actions!r:.80}.")
        for agent in actions:
            if agent not in self._action_spaces:
                raise TickroomError("invalid_action", f"There is no agent {agent!r}.")
        rewards = episode.step(actions) if episode.playing else {}
        self.agents = list(episode.playing)
        if len(self.agents) == len(self.possible_agents) and not episode.refused:  # as in nearly every step
            nobody = dict.fromkeys(rewards, False)
            return episode.observations.copy(), rewards, nobody, nobody.copy(), {agent: {} for agent in rewards}
        terminated = {agent: agent in episode.terminated for agent in rewards}
        truncated = {agent: not (self.agents or ended) for agent, ended in terminated.items()}
        observations = {agent: episode.observations[agent] for agent in rewards}
        return observations, rewards, terminated, truncated, {agent: episode.info(agent) for agent in rewards}


class TurnEnv(_ManyAgents, AECEnv):  # type: ignore[misc]
    """One agent acts at a time: the next whose mask allows a move. While none does, time passes."""

    def __init__(self, setup: Setup) -> None:
        if not setup.interface.is_masked:
            message = f"Turns need a list of actions. In {AGENT_FILE}, define ACTIONS and `allowed`."
            raise TickroomError("invalid_agent", message)
        super().__init__(setup)

    def reset(self, seed: int | None = None, options: Any = None) -> None:
        self._begin(seed)
        self.agents = list(self.possible_agents)
        self.agent_selection = self.agents[-1]
        self._skip_agent_selection = None
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self._pass_turn({}, {})

    def observe(self, agent: str) -> Any:
        return self._episode.observations[agent]

    def step(self, action: Any) -> None:
        episode, agent = self._episode, self.agent_selection
        if self.terminations[agent] or self.truncations[agent]:
            self._was_dead_step(action)
            return
        rewards = episode.step({agent: action})
        self._cumulative_rewards[agent] = 0.0
        self._pass_turn(rewards, {agent: episode.info(agent)})

    def _pass_turn(self, rewards: Mapping[str, float], infos: Mapping[str, Any]) -> None:
        episode = self._episode
        meanwhile = episode.wait_for_a_move()
        self.rewards = {agent: rewards.get(agent, 0.0) + meanwhile.get(agent, 0.0) for agent in self.agents}
        self.infos = {agent: infos.get(agent, {}) for agent in self.agents}
        self.terminations: dict[str, bool] = {agent: agent in episode.terminated for agent in self.agents}
        self.truncations: dict[str, bool] = {
            agent: not (episode.playing or ended) for agent, ended in self.terminations.items()
        }
        self._accumulate_rewards()
        after = self.agents.index(self.agent_selection) + 1
        in_turn = [each for each in self.agents[after:] + self.agents[:after] if each in episode.playing]
        self.agent_selection = next(filter(episode.has_move, in_turn), self.agents[0])
        self._deads_step_first()


class SeatEnv(_Episodes, gymnasium.Env[Any, Any]):
    """One seat, against policies. With masks, a step lasts until that seat has a move again."""

    def __init__(self, setup: Setup, opponents: Sequence[Opponent]) -> None:
        for each in opponents:
            if each != "random" and not callable(each):
                raise TickroomError("invalid_options", f'An opponent is a policy or "random", not {each!r}.')
        super().__init__(setup)
        self._me, *others = setup.agents
        self._opponents = dict(zip(others, opponents, strict=True))
        self._awaiting = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        self.observation_space, self.action_space = self._observation_spaces[self._me], self._action_spaces[self._me]

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        gymnasium.Env.reset(self, seed=seed)
        self._rng = self.np_random
        episode = self._begin(None)
        self._wait_for_turn()
        return episode.observations[self._me], {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        episode, me = self._episode, self._me
        reward = self._play({me: action}) if me in episode.playing else 0.0
        info = episode.info(me)
        reward += self._wait_for_turn()
        terminated = me in episode.terminated
        return episode.observations[me], reward, terminated, not (terminated or episode.playing), info

    def _wait_for_turn(self) -> float:
        episode, reward = self._episode, 0.0
        while self._me in episode.playing and not episode.has_move(self._me):
            reward += self._play({})
        return reward

    def _play(self, actions: dict[str, Any]) -> float:
        episode = self._episode
        for agent, policy in self._opponents.items():
            if agent in episode.playing and episode.has_move(agent):
                actions[agent] = self._ask(policy, episode.observations[agent])
        return episode.step(actions)[self._me]

    def _ask(self, policy: Opponent, observation: Any) -> Any:
        if isinstance(policy, str):
            return self._setup.interface.random_action(observation, self._rng)
        action = policy(observation)
        return self._awaiting.run(action) if inspect.iscoroutine(action) else action


def _action_space(interface: Interface) -> spaces.Space[Any]:
    actions = interface.actions
    parts: list[spaces.Space[Any]] = [spaces.Box(-1.0, 1.0, (actions.width,), np.float32)] if actions.width else []
    if actions.choices:
        parts.append(spaces.Discrete(len(actions.choices)))
    return parts[0] if len(parts) == 1 else spaces.Tuple(parts)


def _observation_space(interface: Interface, sample: Any) -> spaces.Space[Any]:
    seen = sample["observation"] if interface.is_masked else sample
    space: spaces.Space[Any]
    if interface.own_space is not None:
        space = interface.own_space()
    elif isinstance(seen, np.ndarray):
        space = spaces.Box(-_LARGEST, _LARGEST, seen.shape, np.float32)
    else:
        message = f"`observe` gave a {type(seen).__name__}. Give numbers, or define `observation_space` too."
        raise TickroomError("invalid_agent", message)
    if not interface.is_masked:
        return space
    return spaces.Dict(observation=space, action_mask=spaces.Box(0, 1, sample["action_mask"].shape, np.int8))
