"""What the benchmarks that run in one process share: a game from text, and a clock."""

import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path

from tickroom.bundle.build import Build
from tickroom.bundle.builder import build_game


def build_of(rules: str, settings: str, files: Mapping[str, bytes] = {}) -> Build:
    with tempfile.TemporaryDirectory() as folder:
        for name, data in {"rules.py": rules.encode(), "game.toml": settings.encode(), **files}.items():
            Path(folder, name).write_bytes(data)
        return build_game(Path(folder))


def cpu_s(work: Callable[[], object], times: int = 1) -> float:
    """The mean CPU time of a call."""
    began = time.process_time()
    for _ in range(times):
        work()
    return (time.process_time() - began) / times
