"""Finds a real Redis server to embed."""

from __future__ import annotations

from pathlib import Path

from tickroom.errors import TickroomError
from tickroom_cli import conda


def find_redis_server() -> Path:
    """Redis or Valkey 7 or later from PATH, else conda-forge's Redis. Call it outside an event loop."""
    for program in ("redis-server", "valkey-server"):
        if found := conda.on_path(program, r"v=(\d+)", (7,)):
            return found
    try:
        return conda.fetch("redis-server", ">=7") / "redis-server"
    except Exception as error:  # rattler's errors share no base class
        raise TickroomError(
            "redis_not_found",
            f"No redis-server or valkey-server (7 or later) is on PATH, and fetching one failed ({error!r}). "
            "Install one, or pass --redis URL.",
        ) from error
