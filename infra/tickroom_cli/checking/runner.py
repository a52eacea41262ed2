"""Runs each part of a check in a process of its own, with a known hash seed and a deadline."""

from __future__ import annotations

import hashlib
import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from tickroom.bundle.build import Build
from tickroom.bundle.game import load_game
from tickroom.errors import TickroomError
from tickroom.sim.journal import RoomSpec
from tickroom_cli.checking.findings import Findings, Problem
from tickroom_cli.checking.follow import follow
from tickroom_cli.checking.play import Script, Table

T = TypeVar("T")
HASH_SEEDS = (1, 2, 3)  # a set of two keeps its order under half of all seeds
DEADLINE_S = 120
DEADLINE_S_PER_TICK = 0.5


class Plan(NamedTuple):
    players: int = 8
    ticks: int = 400
    seed: int = 0


def check_build(build: Build, plan: Plan) -> list[Findings]:
    kinds = build.manifest["kinds"]
    return [_check(build, kind, level, plan) for kind in kinds for level in kinds[kind]["levels"]]


def _check(build: Build, kind: str, level: str, plan: Plan) -> Findings:
    deadline_s = DEADLINE_S + DEADLINE_S_PER_TICK * plan.ticks
    findings, script = apart(0, deadline_s, _play, build, kind, level, plan)
    if any(problem.code == "nondeterminism" for problem in findings.problems):
        return findings
    for seed in HASH_SEEDS:
        restoring = seed == HASH_SEEDS[-1]
        problem = apart(seed, deadline_s, _follow, build, script, restoring)
        if problem is not None and restoring:  # the seed may be to blame, and not the restores
            problem = apart(seed, deadline_s, _follow, build, script, False) or problem
        if problem is not None:
            findings.add(problem)
            break
    return findings


def _play(build: Build, kind: str, level: str, plan: Plan) -> tuple[Findings, Script]:
    findings = Findings(kind, level)
    spec = RoomSpec("check", kind, hashlib.sha256(str(plan.seed).encode()).digest(), level=level)
    table = Table(load_game(build), spec, findings, plan.seed)
    table.play(plan.players, plan.ticks)
    return findings, table.script


def _follow(build: Build, script: Script, restoring: bool) -> Problem | None:
    return follow(build, script, restoring=restoring)


def apart(hash_seed: int, deadline_s: float, work: Callable[..., T], *args: Any) -> T:
    """Through a file, since rules may print."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "work")
        file.write_bytes(pickle.dumps((work, args)))
        program = [sys.executable, "-P", "-c", f"from {__name__} import _serve; _serve()", str(file)]
        environment = os.environ | {"PYTHONHASHSEED": str(hash_seed)}
        try:
            done = subprocess.run(program, env=environment, timeout=deadline_s, capture_output=True, check=False)
        except subprocess.TimeoutExpired:
            message = f"The game did not finish in {deadline_s:.0f} s. Is a handler stuck in one long built-in call?"
            raise TickroomError("check_stuck", message) from None
        if done.returncode:
            last_words = done.stderr.decode(errors="replace")[-2000:]
            raise TickroomError("check_crashed", f"The game's process died ({done.returncode}). {last_words}")
        result: T | TickroomError = pickle.loads(file.read_bytes())
    if isinstance(result, TickroomError):
        raise result
    return result


def _serve() -> None:
    file = Path(sys.argv[1])
    work, args = pickle.loads(file.read_bytes())
    try:
        result = work(*args)
    except TickroomError as error:
        result = TickroomError(error.code, str(error))
    file.write_bytes(pickle.dumps(result))
