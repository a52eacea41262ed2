"""A drill from a game's folder to its report. However it ends, it leaves no process and no file of its stack."""

from __future__ import annotations

import shutil
import signal
import tempfile
from pathlib import Path
from typing import Any

from tickroom.errors import TickroomError
from tickroom.replays.recording import Recording
from tickroom_actors.cluster.ray_settings import ACTOR_ENVIRONMENT
from tickroom_cli.checking.runner import DEADLINE_S, apart
from tickroom_cli.drilling.audit import audit
from tickroom_cli.drilling.evidence import Evidence
from tickroom_cli.drilling.plan import Plan, fit_for_drills, venues_of
from tickroom_cli.drilling.report import summarise
from tickroom_cli.drilling.run import Drill
from tickroom_cli.drilling.stack import Stack
from tickroom_cli.output import progress
from tickroom_cli.service import run_service, stoppable
from tickroom_cli.stack.builder import build_apart
from tickroom_cli.stack.games import check_runnable
from tickroom_cli.stack.redis_server import find_redis_server

_AUDIT_S_PER_ENTRY = 0.1


def drill_game(game: Path, plan: Plan, keep: Path | None) -> dict[str, Any]:
    """`keep` is a folder for the stack's logs and the rooms' replays."""
    try:
        with tempfile.TemporaryDirectory(prefix="tickroom-drill-") as scratch:
            try:
                built, drill, evidence = _strike(game, plan, Path(scratch))
            finally:
                _interrupt_on_signals()
                for log in [*Path(scratch).glob("*.log"), *Path(scratch).glob("redis/*.log")] if keep else ():
                    shutil.copy(log, keep or "")
        return {"game": evidence.build.game, "build": built, "seed": plan.seed} | _judge(drill, evidence, plan, keep)
    except KeyboardInterrupt:
        raise TickroomError("interrupted", "The drill was stopped before its end.") from None


def _strike(game: Path, plan: Plan, scratch: Path) -> tuple[str, Drill, Evidence]:
    redis, finished = find_redis_server(), list[tuple[str, Drill, Evidence]]()

    async def run() -> None:
        (built,) = await build_apart([game], scratch / "build.log")
        check_runnable(built)  # before a stack is started for it
        build = fit_for_drills(built)
        venues = venues_of(build, plan.queues)
        progress(f"Starting a stack for {build.game} in {scratch}...")
        stack = Stack(scratch, redis, spares=len(venues) + 1)
        async with stack.running():
            drill = Drill(stack, build, plan)
            finished.append((built.id, drill, await drill.run()))

    run_service(lambda: stoppable(run()), terse=True)
    if not finished:
        raise KeyboardInterrupt
    return finished[0]


def _judge(drill: Drill, evidence: Evidence, plan: Plan, keep: Path | None) -> dict[str, Any]:
    progress("Replaying the journals...")
    for room, parts in evidence.journals.items():
        if keep and parts:
            Recording(parts, {evidence.build.id: evidence.build}).write(keep / f"{room}.replay")
    entries = sum(len(part.journal) for parts in evidence.journals.values() for part in parts)
    hash_seed = int(ACTOR_ENVIRONMENT["PYTHONHASHSEED"])
    verdict = apart(hash_seed, DEADLINE_S + _AUDIT_S_PER_ENTRY * entries, audit, evidence)
    verdict.broken += drill.broken
    verdict.notes += drill.notes
    return summarise(drill.strikes, verdict) | {"skipped": plan.order()[len(drill.strikes) :]}


def _interrupt_on_signals() -> None:
    """Once the event loop has gone, its handlers have too."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
