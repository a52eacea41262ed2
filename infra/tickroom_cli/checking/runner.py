"""Runs each part of a check in a process of its own, with a known hash seed and a deadline."""

from __future__ import annotations

import gc
import hashlib
import os
import pickle
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from tickroom.bundle.build import Build
from tickroom.bundle.game import load_game
from tickroom.errors import TickroomError
from tickroom.sim.journal import RoomSpec
from tickroom_cli.checking.findings import Findings, Problem, room_label
from tickroom_cli.checking.follow import Way, follow
from tickroom_cli.checking.play import Table, queues_of
from tickroom_cli.checking.script import Script
from tickroom_cli.output import progress

T = TypeVar("T")
HASH_SEEDS = (1, 2, 3)  # a set of two keeps its order under half of all seeds
DEADLINE_S = 120
DEADLINE_S_PER_TICK = 0.5
PROGRESS_EVERY_S = 2


class Plan(NamedTuple):
    players: int = 8
    ticks: int = 400
    seed: int = 0
    every_step: bool = False  # whether it saves and restores after each step, or only after some
    queue: str | None = None  # the bots come as a match of this queue


Report = Callable[[str], None]


def check_build(build: Build, plan: Plan, report: Report = progress) -> list[Findings]:
    rooms = []
    for kind, settings in build.manifest["kinds"].items():
        for level in settings["levels"]:
            for queue in (None, *queues_of(build, kind)):
                rooms.append(_check(build, kind, level, plan._replace(queue=queue), report))
    return rooms


def _check(build: Build, kind: str, level: str, plan: Plan, report: Report) -> Findings:
    report(f"Checking {build.game}, {room_label(kind, level, plan.queue)}...")
    spec = RoomSpec("check", kind, hashlib.sha256(str(plan.seed).encode()).digest(), level=level)
    with tempfile.TemporaryDirectory() as folder:
        return _play_and_follow(build, Script(spec, Path(folder)), plan, report)


def _play_and_follow(build: Build, script: Script, plan: Plan, report: Report) -> Findings:
    deadline_s = DEADLINE_S + DEADLINE_S_PER_TICK * plan.ticks

    def follow_with(seed: int, way: Way = Way.PLAIN) -> Problem | None:
        label = f"{way.value} under hash seed {seed}" if way is Way.PLAIN else way.value
        return apart(
            seed, 2 * deadline_s, _follow, build, script, way, report=lambda done: report(f"  {label}: {done}")
        )

    *plain_seeds, last_seed = HASH_SEEDS
    with ThreadPoolExecutor(len(HASH_SEEDS)) as pool:
        restored = pool.submit(follow_with, last_seed, Way.RESTORING)
        plain = pool.map(follow_with, plain_seeds)
        try:
            findings = apart(
                0, deadline_s, _play, build, script, plan, report=lambda done: report(f"  playing: {done}")
            )
        finally:
            script.end()
    if any(problem.code == "nondeterminism" for problem in findings.problems):
        return findings
    problem = next(filter(None, plain), None)
    if problem is None and restored.result() is not None:  # the seed may be to blame, and not the restores
        problem = follow_with(last_seed) or restored.result()
    if problem is None and build.manifest["kinds"][script.spec.kind].get("rooms_per_actor", 1) > 1:
        problem = follow_with(plain_seeds[0], Way.SHARING)
    if problem is not None:
        findings.add(problem)
    return findings


def _play(tell: Report, build: Build, script: Script, plan: Plan) -> Findings:
    assert script.spec.level is not None
    findings = Findings(script.spec.kind, script.spec.level, plan.queue)
    table = Table(load_game(build), script, findings, plan.seed, plan.every_step)
    table.play(plan.players, plan.queue, plan.ticks, tell)
    return findings


def _follow(tell: Report, build: Build, script: Script, way: Way) -> Problem | None:
    return follow(build, script, tell, way)


def apart(hash_seed: int, deadline_s: float, work: Callable[..., T], *args: Any, report: Report | None = None) -> T:
    """Through files, since rules may print. With `report`, `work` first takes a function to say how far it is."""
    with tempfile.TemporaryDirectory() as folder:
        file, how_far, output = Path(folder, "work"), Path(folder, "progress"), Path(folder, "output")
        file.write_bytes(pickle.dumps((work, args, report is not None)))
        how_far.touch()
        program = [sys.executable, "-P", "-c", f"from {__name__} import _serve; _serve()", str(file), str(how_far)]
        environment = os.environ | {"PYTHONHASHSEED": str(hash_seed)}
        with output.open("wb") as errors:
            child = subprocess.Popen(program, env=environment, stdout=subprocess.DEVNULL, stderr=errors)
        shown = ""

        def show_progress() -> None:
            nonlocal shown
            if report and (stage := how_far.read_text().strip() or "starting") != shown:
                report(shown := stage)

        try:
            status = _wait(child, deadline_s, show_progress)
        finally:
            child.kill()
            child.wait()
        if status:
            last_words = output.read_text(errors="replace")[-2000:]
            raise TickroomError("check_crashed", f"The game's process died ({status}). {last_words}")
        result: T | TickroomError = pickle.loads(file.read_bytes())
    if isinstance(result, TickroomError):
        raise result
    return result


def _wait(child: subprocess.Popen[bytes], deadline_s: float, show_progress: Callable[[], object]) -> int:
    until = time.monotonic() + deadline_s
    while time.monotonic() < until:
        try:
            return child.wait(min(PROGRESS_EVERY_S, deadline_s))
        except subprocess.TimeoutExpired:
            show_progress()
    message = f"The game did not finish in {deadline_s:.0f} s. Is a handler stuck in one long built-in call?"
    raise TickroomError("check_stuck", message)


def _serve() -> None:
    file = Path(sys.argv[1])
    work, args, tells = pickle.loads(file.read_bytes())
    gc.freeze()
    gc.set_threshold(20_000)
    with open(sys.argv[2], "r+b", buffering=0) as how_far:

        def tell(text: str) -> None:
            os.pwrite(how_far.fileno(), text.ljust(40).encode(), 0)

        try:
            result = work(tell, *args) if tells else work(*args)
        except TickroomError as error:
            result = TickroomError(error.code, str(error))
    file.write_bytes(pickle.dumps(result))
