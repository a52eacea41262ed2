"""Runs locust as child processes, which cannot outlive the command."""

from __future__ import annotations

import asyncio
import contextlib
import json
import signal
import socket
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tickroom.errors import TickroomError
from tickroom_actors.base.child import Child
from tickroom_cli.loadtesting.plan import FINISH_S, LOOPBACK, MAX_TIME_S, WORKERS_WAIT_S, Plan
from tickroom_cli.loadtesting.summary import Summary
from tickroom_cli.output import progress

LOCUSTFILE = Path(__file__).with_name("locustfile.py")
PROGRESS_EVERY_S = 5
START_S = 60


@dataclass(frozen=True)
class Setup:
    """How the generator runs. `own_arguments` name the gateway and the credentials, and go to every process."""

    own_arguments: Sequence[str]
    seconds: int
    ramp_s: float
    html: Path | None
    workers: int
    remote_workers: int
    bind: str
    master_port: int
    web_port: int | None  # None: headless


async def run_test(plan: Plan, setup: Setup) -> Summary:
    with tempfile.TemporaryDirectory(prefix="tickroom-loadtest-") as name:
        folder = Path(name)
        state_file = folder / "summary.json"
        port = _free_port(setup.bind, setup.master_port if setup.remote_workers else 0)
        arguments = [*_main_arguments(plan, setup, port), f"--summary-file={state_file}"]
        joining = _worker_arguments(LOOPBACK if setup.bind == "0.0.0.0" else setup.bind, port)
        limit_s = START_S + WORKERS_WAIT_S + setup.seconds + FINISH_S if setup.web_port is None else MAX_TIME_S
        async with contextlib.AsyncExitStack() as children:
            interrupted = _on_signal()
            workers = [
                await children.enter_async_context(_locust([*setup.own_arguments, *joining], folder / f"{each}.log", 5))
                for each in range(setup.workers)
            ]
            # Entered last, so it is stopped first, while its workers can still report.
            main = await children.enter_async_context(_locust(arguments, folder / "main.log", FINISH_S))
            await _follow(main, interrupted, limit_s, state_file)
            was_cut_short = main.process.returncode is None and setup.web_port is None
        state = _read_state(state_file)
        if not state or not state["final"]:
            failed = next((each for each in workers if each.process.returncode not in (0, -signal.SIGTERM)), main)
            raise TickroomError("locust_failed", f"Locust ended without a result: {_last_words(failed)}")
        summary: Summary = state["summary"]
        if was_cut_short:
            summary["notices"].append({"code": "interrupted", "message": "The run was stopped before its time."})
        return summary


async def run_worker(own_arguments: Sequence[str], host: str, port: int) -> None:
    with tempfile.TemporaryDirectory(prefix="tickroom-loadtest-") as name:
        interrupted, log = _on_signal(), Path(name) / "worker.log"
        async with _locust([*own_arguments, *_worker_arguments(host, port)], log, FINISH_S) as worker:
            await _follow(worker, interrupted, MAX_TIME_S + WORKERS_WAIT_S + FINISH_S, None)
        if worker.process.returncode and not interrupted.is_set():
            raise TickroomError("locust_failed", f"The worker of {host}:{port} failed: {_last_words(worker)}")


def _main_arguments(plan: Plan, setup: Setup, master_port: int) -> list[str]:
    arguments = [*setup.own_arguments, *plan.as_arguments(), "--only-summary", f"--run-time={setup.seconds}"]
    arguments += [f"--users={plan.users}", f"--spawn-rate={plan.users / setup.ramp_s if setup.ramp_s else plan.users}"]
    if setup.html:
        arguments.append(f"--html={setup.html}")
    if setup.web_port is None:
        arguments.append("--headless")
    else:
        arguments += ["--autostart", f"--web-host={LOOPBACK}", f"--web-port={_free_port(LOOPBACK, setup.web_port)}"]
    if expected := setup.workers + setup.remote_workers:
        arguments += ["--master", f"--expect-workers={expected}"]
        arguments += [f"--master-bind-host={setup.bind}", f"--master-bind-port={master_port}"]
    return arguments


def _worker_arguments(host: str, port: int) -> list[str]:
    return ["--worker", f"--master-host={host}", f"--master-port={port}"]


def _free_port(address: str, port: int) -> int:
    """`port` if it can be had, or any for 0."""
    try:
        with socket.create_server((address, port)) as probe:
            return int(probe.getsockname()[1])
    except OSError as error:
        raise TickroomError("port_unavailable", f"Cannot listen on {address}:{port}: {error.strerror}.") from error


@contextlib.asynccontextmanager
async def _locust(arguments: Sequence[str], log: Path, grace_s: float) -> AsyncIterator[Child]:
    child = await Child.program([sys.executable, "-P", "-m", "locust", "-f", str(LOCUSTFILE), *arguments], log)
    try:
        yield child
    finally:
        await child.stop(grace_s)


def _on_signal() -> asyncio.Event:
    interrupted = asyncio.Event()

    def interrupt() -> None:
        if interrupted.is_set():
            raise KeyboardInterrupt
        progress("Stopping. Press Ctrl-C again to go without a result.")
        interrupted.set()

    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, interrupt)
    return interrupted


async def _follow(child: Child, interrupted: asyncio.Event, limit_s: float, state_file: Path | None) -> None:
    said, said_at, end = "", time.monotonic(), time.monotonic() + limit_s
    while child.process.returncode is None and not interrupted.is_set() and time.monotonic() < end:
        await asyncio.sleep(0.05)
        if state_file and time.monotonic() - said_at > PROGRESS_EVERY_S:
            state, said_at = _read_state(state_file), time.monotonic()
            if state and (line := _progress_line(state["users"], state["summary"])) != said:
                progress(said := line)


def _progress_line(users: int, summary: Summary) -> str:
    times = [(key, summary["measures"].get(key, {}).get("p99")) for key in ("queue", "join", "ack", "command", "gap")]
    p99 = "".join(f", {key}.p99 {value:,}" for key, value in times if value is not None)
    return f"{summary['seconds']:4.0f} s: {users:,} users, {summary['failures']:,} failures{p99}"


def _read_state(file: Path) -> Any:
    with contextlib.suppress(FileNotFoundError):
        return json.loads(file.read_text())
    return None


def _last_words(child: Child) -> str:
    return child.last_words().rpartition(" (")[0]  # less the log's path, which is about to go
