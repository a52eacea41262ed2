"""A game's real room as an environment to train in, and its replays as data. It needs the extra `training`."""

from __future__ import annotations

from collections.abc import Sequence, Sized
from pathlib import Path
from typing import Unpack

from tickroom.errors import TickroomError

try:
    from tickroom.training.environments import Opponent, RoomEnv, SeatEnv, TurnEnv
except ModuleNotFoundError as error:
    error.add_note('Training needs PettingZoo and Gymnasium. In Tickroom\'s folder, run: pip install ".[training]"')
    raise
from tickroom.training.replayed import Step, Trajectory, trajectories
from tickroom.training.setup import Settings, Setup

__all__ = ["Step", "Trajectory", "gym_env", "parallel_env", "trajectories", "turn_env"]


def parallel_env(folder: str | Path, players: int | None = None, **settings: Unpack[Settings]) -> RoomEnv:
    """A PettingZoo `ParallelEnv`. Without `players`, agents take every place that `bots` leaves."""
    return RoomEnv(Setup(folder, players, settings))


def turn_env(folder: str | Path, players: int | None = None, **settings: Unpack[Settings]) -> TurnEnv:
    """A PettingZoo `AECEnv`, whose observations carry action masks."""
    return TurnEnv(Setup(folder, players, settings))


def gym_env(folder: str | Path, opponents: Sequence[Opponent] = (), **settings: Unpack[Settings]) -> SeatEnv:
    """A Gymnasium `Env` of one seat. Each opponent is a policy, or "random"."""
    if isinstance(opponents, str) or not isinstance(opponents, Sized):
        raise TickroomError("invalid_options", f'`opponents` is a list, such as ["random"], not {opponents!r:.80}.')
    return SeatEnv(Setup(folder, 1 + len(opponents), settings), opponents)
