"""The embedded Redis: a real server that is private, append-only and kept under the data folder."""

from __future__ import annotations

import asyncio
import contextlib
import itertools
import secrets
import socket
from pathlib import Path

import psutil
import redis.asyncio

from tickroom.errors import TickroomError
from tickroom_actors.base.child import Child
from tickroom_cli import conda
from tickroom_cli.stack.data_folder import write_private
from tickroom_cli.stack.supervised import Supervised

_STOP_LIMIT_S = 30
_QUIET_PORTS = range(20_000, 32_000)  # above those of Ray's workers
_turns = itertools.count(secrets.randbelow(len(_QUIET_PORTS)), 101)  # far apart, since gateways take a run of ports

_CONFIGURATION = """\
bind 127.0.0.1
port {port}
requirepass {password}
appendonly yes
appendfsync {fsync}
save ""
maxmemory-policy noeviction
pidfile redis.pid
set-proc-title no
"""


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


class EmbeddedRedis(Supervised):
    title = "Redis"
    failure_code = "redis_failed"
    grace_s = _STOP_LIMIT_S

    def __init__(self, program: Path, folder: Path, password: str, fsync: str = "everysec") -> None:
        super().__init__()
        self._program = program
        self._folder = folder
        port = free_port()
        self.url = f"redis://:{password}@127.0.0.1:{port}/0"
        folder.mkdir(exist_ok=True)
        write_private(folder / "redis.conf", _CONFIGURATION.format(port=port, password=password, fsync=fsync))

    async def launch(self) -> Child:
        await self._end_predecessor()
        command = [str(self._program), str(self._folder / "redis.conf"), "--dir", str(self._folder)]
        return await Child.program(command, self._folder / "redis.log")

    async def until_ready(self, child: Child) -> None:
        async with redis.asyncio.Redis.from_url(self.url, socket_timeout=1) as client:
            while child.process.returncode is None:
                with contextlib.suppress(redis.ConnectionError, redis.TimeoutError):  # raised while it loads, too
                    await client.ping()
                    return
                await asyncio.sleep(0.02)
        raise EOFError(child.last_words())

    async def _end_predecessor(self) -> None:
        """The server of a stack that was killed may still be closing, and two must never share one file."""
        with contextlib.suppress(FileNotFoundError, ValueError, psutil.Error):
            old = psutil.Process(int((self._folder / "redis.pid").read_text()))
            if old.name() not in ("redis-server", "valkey-server") or not self._folder.samefile(old.cwd()):
                return  # the number has passed to another process
            old.terminate()
            async with asyncio.timeout(_STOP_LIMIT_S):
                while old.is_running() and old.status() != psutil.STATUS_ZOMBIE:
                    await asyncio.sleep(0.02)


def free_port() -> int:
    """Never one that was just handed out, or that an outgoing connection could take before it is used."""
    for port in (_QUIET_PORTS[turn % len(_QUIET_PORTS)] for turn in itertools.islice(_turns, 100)):
        with contextlib.suppress(OSError), socket.socket() as probe:
            probe.bind(("127.0.0.1", port))
            return port
    raise TickroomError("port_unavailable", "No port on 127.0.0.1 can be had.")
