"""Collision queries for handlers. They run the very kernels that a `move` calls."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from tickroom.errors import TickroomError
from tickroom.rules.entity import Player
from tickroom.rules.stateful import Stateful

if TYPE_CHECKING:
    from tickroom.engine.engine import Engine


class Queries(Stateful):
    @property
    def _engine(self) -> Engine:
        engine = self._in_world.engine
        if engine is None:
            raise TickroomError("no_physics", "This room has no level, shapes or colliders, so nothing can be hit.")
        return engine

    @contextmanager
    def as_seen_by(self, player: Player[Any, Any]) -> Iterator[None]:
        """Inside it, queries meet the others where this player's screen had them, up to `rewind_ms` ago."""
        with self._engine.posed(self._in_world.poses_seen_by(player)):
            yield
