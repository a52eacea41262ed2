"""What all episodes of an environment share. The game is built once, so a reset only creates a room."""

from __future__ import annotations

import copy
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypedDict

from tickroom.agents.interface import AGENT_FILE, Interface, read_agent_file
from tickroom.bundle.build import Build
from tickroom.bundle.builder import build_game
from tickroom.bundle.game import load_game
from tickroom.errors import TickroomError
from tickroom.rules.annotations import type_of
from tickroom.rules.hints import near_name
from tickroom.rules.types import InvalidValue

MAX_STEPS = 10_000

# Every name in agent.py is optional, so after one of these a run would train on the default, and say nothing.
_SLIPS = {"observation": "observe", "rewards": "reward", "actions": "ACTIONS", "frame_skip": "FRAME_SKIP"}


class Settings(TypedDict, total=False):
    """What every form of environment takes."""

    kind: str
    queue: str
    bots: int
    frame_skip: int
    delay_ms: float | tuple[float, float]
    max_steps: int
    options: Mapping[str, Any]
    join_options: Mapping[str, Any]
    tunables: Mapping[str, Any]


class Setup:
    def __init__(self, folder: str | Path, players: int | None, settings: Settings) -> None:
        _check_names("setting", settings, Settings.__annotations__)
        build = build_game(Path(folder))
        self.queues: Mapping[str, Any] = build.manifest.get("queues", {})
        self.queue = settings.get("queue")
        _check_names("queue", [] if self.queue is None else [self.queue], self.queues)
        queue = None if self.queue is None else self.queues[self.queue]
        self.kind: str = settings.get("kind", queue["kind"] if queue else build.manifest["default_kind"])
        _check_names("room kind", [self.kind], build.manifest["kinds"])
        if queue and queue["kind"] != self.kind:
            raise _invalid(f"The queue {self.queue!r} makes rooms of the kind {queue['kind']!r}, not {self.kind!r}.")
        config, bots = build.manifest["kinds"][self.kind], settings.get("bots", 0)
        players = _count_agents(config["seats"], queue, players, bots)
        self.agents = [f"player_{number}" for number in range(players)]
        self.tick_hz: int = config["tick_hz"]
        self.options, self.join_options = settings.get("options", {}), settings.get("join_options", {})
        self.max_steps = settings.get("max_steps", MAX_STEPS)
        delay = settings.get("delay_ms", 0)
        self.delay_ms = (delay, delay) if isinstance(delay, int | float) else delay
        if not 0 <= self.delay_ms[0] <= self.delay_ms[1] or self.max_steps < 1:
            raise _invalid("`max_steps` is at least 1, and `delay_ms` is at least 0, or a rising pair of such numbers.")
        self.game = load_game(self._varied(build, bots and players + bots, settings.get("tunables", {})))
        defined = read_agent_file(Path(folder))
        self.interface = Interface(defined, config["schema"], self.tick_hz, settings.get("frame_skip"))
        if "reward" not in defined and not _shows_score(config["schema"]):
            message = f"The game's players have no `score`, so every reward is 0. Define `reward` in {AGENT_FILE}."
            warnings.warn(message, stacklevel=4)
        if self.interface.actions.choices == [None]:
            message = f"The game has no control, and no command with few enough values. List ACTIONS in {AGENT_FILE}."
            warnings.warn(f"The only action is to do nothing. {message}", stacklevel=4)
        for slip, meant in _SLIPS.items():
            if slip in defined and meant not in defined:
                warnings.warn(
                    f"{AGENT_FILE} defines `{slip}`, which is not used. Did you mean `{meant}`?", stacklevel=4
                )
        self._makes_box = "observe" in defined and "observation_space" not in defined
        self._shape: tuple[int, ...] | None = None

    def check_shapes(self, observations: Sequence[Any]) -> None:
        """The first that `observe` gives decides the `Box`, and a trainer fails obscurely on any other."""
        for each in observations if self._makes_box else ():
            shape = getattr(each["observation"] if self.interface.is_masked else each, "shape", ())
            if self._shape not in (None, shape):
                message = f"`observe` gave the shape {self._shape}, and then {shape}. Pad it to one size."
                raise TickroomError("invalid_agent", message)
            self._shape = shape

    def _varied(self, build: Build, bots: int, tunables: Mapping[str, Any]) -> Build:
        """As if game.toml had said so. A saved episode holds this build, and so replays exactly."""
        manifest = copy.deepcopy(dict(build.manifest))
        manifest["kinds"][self.kind]["bots"] = bots
        _check_names("tunable", tunables, manifest["tunables"])
        for name, value in tunables.items():
            try:
                manifest["tunables"][name] = type_of(type(manifest["tunables"][name])).check(value)
            except InvalidValue as error:
                raise _invalid(f"The tunable {name!r} is wrong: {error}.") from None
        public = {path for path, file in manifest["files"].items() if file["public"]}
        return Build.create(manifest, build.files, public)


def _count_agents(seats: int, queue: Mapping[str, Any] | None, asked: int | None, bots: int) -> int:
    """A room may have seats to spare, but a queue's match is always full."""
    places = queue["teams"] * queue["team_size"] if queue else seats
    agents = places - bots if asked is None else asked
    if queue and (agents + bots != places or agents < 1):
        asking = f"This asks for {agents} as agents and {bots} as bots."
        raise _invalid(f"The queue's match has {places} players, of whom at least one is an agent. {asking}")
    if not (agents >= 1 and 0 <= bots <= places - agents):
        raise _invalid(f"The room has {places} seats, which cannot take {agents} agents and {bots} bots.")
    return agents


def _shows_score(schema: Mapping[str, Any]) -> bool:
    fields = [field for each in schema["entities"] if each["player"] for field in each["fields"]]
    return any(field["name"] == "score" and field["visible"] != "server" for field in fields)


def _check_names(what: str, given: Any, known: Any) -> None:
    for name in given:
        if name not in known:
            raise _invalid(f"There is no {what} {name!r}.{near_name(name, known)}")


def _invalid(message: str) -> TickroomError:
    return TickroomError("invalid_options", message)
