"""How an agent meets a game: what agent.py defines, and the defaults for the rest.

Training, replays and live seats all go through this, and it is only ever handed a client's `Snapshot`.
"""

from __future__ import annotations

import linecache
import math
import sys
import traceback
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from tickroom.agents.actions import Actions
from tickroom.agents.observing import DefaultObservation
from tickroom.bundle.text import decode_text
from tickroom.errors import TickroomError
from tickroom.wire.replica import Snapshot

AGENT_FILE = "agent.py"
TURN_MS = 1000  # between two decisions in a room that does not tick

Policy = Callable[[Any], Any]
"""From an observation to an action. It may be async."""


def run_file(data: bytes, filename: str) -> dict[str, Any]:
    """The names that a user's Python file defines."""
    source, module = decode_text(data, filename), ModuleType(f"tickroom_agent:{filename}")
    module.__file__ = filename
    sys.modules[module.__name__] = module  # dataclasses look for it there
    linecache.cache[filename] = (len(source), None, source.splitlines(keepends=True), filename)
    try:
        exec(compile(source, filename, "exec", dont_inherit=True), vars(module))
    except Exception as error:
        lines = [each.lineno for each in traceback.extract_tb(error.__traceback__) if each.filename == filename]
        place = f"{filename}:{lines[-1]}" if lines else filename
        raise TickroomError("invalid_agent", f"{place}: {type(error).__name__}: {error}") from error
    return vars(module)


def read_agent_file(folder: Path) -> dict[str, Any]:
    file = folder / AGENT_FILE
    return run_file(file.read_bytes(), str(file)) if file.is_file() else {}


class Interface:
    def __init__(
        self, defined: Mapping[str, Any], schema: Mapping[str, Any], tick_hz: int, frame_skip: int | None = None
    ) -> None:
        self.actions = Actions(schema, defined.get("ACTIONS"))
        self.frame_skip: int = defined.get("FRAME_SKIP", 1) if frame_skip is None else frame_skip
        if type(self.frame_skip) is not int or self.frame_skip < 1:
            raise TickroomError("invalid_agent", f"The frame skip is a whole number from 1, not {self.frame_skip!r}.")
        self._reward = defined.get("reward", _score_gained)
        self.own_space: Callable[[], Any] | None = defined.get("observation_space")
        self._observe = defined.get("observe")
        self._allowed = defined.get("allowed")
        self._default = DefaultObservation(schema, tick_hz)
        if self._allowed and self.actions.width:
            raise TickroomError("invalid_agent", f"{AGENT_FILE} defines `allowed`, so it must list its ACTIONS too.")
        self.is_masked = bool(self._allowed) or not (tick_hz or self.actions.width)
        self._is_move = np.array([each is not None for each in self.actions.choices], bool)

    def observe(self, views: Sequence[Snapshot]) -> list[Any]:
        """The views are of one room at one moment."""
        if not views:
            return []
        seen: list[Any] = self._default(views) if self._observe is None else list(map(self._observe_one, views))
        if not self.is_masked:
            return seen
        return [{"observation": each, "action_mask": self.mask(view)} for each, view in zip(seen, views, strict=True)]

    def reward(self, before: Snapshot, after: Snapshot) -> float:
        earned = self._reward(before, after)
        try:
            if math.isfinite(earned):
                return float(earned)
        except TypeError:
            pass
        raise TickroomError("invalid_agent", f"`reward` must give a finite number, not {earned!r:.80}.")

    def mask(self, view: Snapshot) -> Any:
        allowed = self._allowed or (lambda *_: True)
        return np.array([bool(allowed(view, each)) for each in self.actions.choices], np.int8)

    def has_move(self, observation: Any) -> bool:
        """Whether it may do anything but wait. Where no move is listed, only the policy can tell."""
        if not self.is_masked:
            return True
        moves = observation["action_mask"][self._is_move]
        return not moves.size or bool(moves.any())

    def random_action(self, observation: Any, rng: np.random.Generator) -> Any:
        return self.actions.random(rng, observation["action_mask"] if self.is_masked else None)

    def _observe_one(self, view: Snapshot) -> Any:
        assert self._observe is not None
        seen = self._observe(view)
        if self.own_space is None and isinstance(seen, list | tuple | np.ndarray):
            return _as_numbers(seen)
        return seen


def _as_numbers(seen: Any) -> Any:
    """numpy makes NaN of None, which an empty field often is, and one NaN ruins a network for good."""
    try:
        numbers = np.array(seen, np.float32)
    except (TypeError, ValueError) as error:
        message = f"`observe` gave what is no array of numbers ({error}). For other data, define `observation_space`."
        raise TickroomError("invalid_agent", message) from None
    if not (finite := np.isfinite(numbers)).all():
        place = np.argwhere(~finite)[0].tolist()
        raise TickroomError("invalid_agent", f"`observe` gave None, NaN or an infinity at {place}.")
    return numbers


def _score_gained(before: Snapshot, after: Snapshot) -> float:
    """A new round resets scores, which is nobody's loss."""
    if after.room is not before.room and after.room.round != before.room.round:
        return 0.0
    now, then = after.entity(after._me), before.entity(before._me)  # `me` is one call more
    return float(now.__dict__.get("score", 0) - then.__dict__.get("score", 0))
