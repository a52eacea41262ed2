"""Notices rules that ask the machine for the time, for chance or for a file, even if the answer goes unused today."""

from __future__ import annotations

import ast
import datetime
import os
import random
import secrets
import sys
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

from tickroom.bundle.modules import GameModules
from tickroom_cli.checking.findings import Findings, Problem

_CLOCK = "Use room.now or room.time."
_CHANCE = "Use room.random."
_SHARED_RANDOM = random.random.__self__  # type: ignore[attr-defined]
_CLOCKS = ("time", "monotonic", "perf_counter", "process_time")
_ADVICE: dict[Any, str] = {
    **{getattr(time, name + suffix): _CLOCK for name in _CLOCKS for suffix in ("", "_ns")},
    **dict.fromkeys((datetime.datetime.now, datetime.datetime.today, datetime.date.today), _CLOCK),
    **dict.fromkeys((vars(datetime.datetime)["utcnow"].__get__(None, datetime.datetime),), _CLOCK),
    **dict.fromkeys((os.urandom, random.random, random.getrandbits), _CHANCE),
    time.sleep: "Use room.after.",
    open: "Put the file in the game's data folder, and use room.data.",
}
_CHANCE_FILES = {secrets.__file__, uuid.__file__}
_INWARD_MODULES = {
    *("__future__", "abc", "bisect", "collections", "copy", "csv", "dataclasses", "enum", "functools", "heapq"),
    *("itertools", "json", "math", "operator", "re", "string", "struct", "tickroom", "typing", "typing_extensions"),
}
_OUTWARD_NAMES = {"open", "__import__", "__builtins__", "eval", "exec", "globals"}


def reaches_outside(modules: GameModules) -> bool:
    """Whether the rules could name any of those functions. If not, they need no watching, which is slow."""
    own = {name.partition(".")[0] for name in modules.loaded}  # one that is imported later counts as foreign
    for file in modules.imported_files:
        nodes = list(ast.walk(ast.parse(modules.sources[file])))
        imported = [each.name for node in nodes if isinstance(node, ast.Import) for each in node.names]
        imported += [node.module or "." for node in nodes if isinstance(node, ast.ImportFrom)]
        if {name.partition(".")[0] for name in imported} - own - _INWARD_MODULES:
            return True
        if any(isinstance(node, ast.Name) and node.id in _OUTWARD_NAMES for node in nodes):
            return True
    return False


@contextmanager
def watching(modules: GameModules, findings: Findings) -> Iterator[None]:
    def note(caller: FrameType | None, name: str, advice: str) -> None:
        place = caller and modules.place_in_game((caller.f_code.co_filename, caller.f_lineno))
        if place:
            message = f"{name}() answers differently when the room is replayed. {advice}"
            findings.add(Problem("nondeterminism", message, *place))

    def profile(frame: FrameType, event: str, called: Any) -> None:
        if event == "c_call" and frame.f_code.co_filename.startswith(modules.prefix) and called in _ADVICE:
            note(frame, called.__name__, _ADVICE[called])
        elif event == "call" and _draws_from_the_machine(frame):
            note(frame.f_back, frame.f_code.co_name, _CHANCE)

    sys.setprofile(profile)
    try:
        yield
    finally:
        sys.setprofile(None)


def _draws_from_the_machine(frame: FrameType) -> bool:
    if frame.f_code.co_filename == random.__file__:
        source = frame.f_locals.get("self")
        return source is _SHARED_RANDOM or isinstance(source, random.SystemRandom)
    return frame.f_code.co_filename in _CHANCE_FILES and frame.f_code.co_name not in ("__init__", "__str__", "uuid5")
