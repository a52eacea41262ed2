"""Child processes that never outlive their parent.

A child's standard input is a pipe that only its parent holds. However the parent ends, `kill -9` included, the
pipe closes and the child stops. Secrets travel down that pipe too, never in arguments that `ps` would show.
"""

from __future__ import annotations

import asyncio
import contextlib
import json
import os
import signal
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

_MAX_LINE_BYTES = 16 * 2**20
_MAX_LOG_BYTES = 16 * 2**20

# Gives any program the same lifeline: a subshell waits on the pipe, then signals its own process group.
_WATCH_THE_PIPE = 'exec 3<&0 </dev/null; (read -r _ <&3; kill 0) >/dev/null 2>&1 & exec "$@" 3<&-'


class Child:
    """A process in a session of its own, so that Ctrl-C reaches the parent alone, which stops things in order."""

    def __init__(self, process: asyncio.subprocess.Process, log: Path) -> None:
        self.process = process
        self._log = log

    @classmethod
    async def module(cls, name: str, settings: Any, log: Path) -> Child:
        """Runs a module whose `__main__` calls `meet_parent`."""
        child = await cls._start([sys.executable, "-P", "-m", name], log, asyncio.subprocess.PIPE)
        child.send(settings)
        return child

    @classmethod
    async def program(cls, command: list[str], log: Path, environment: Mapping[str, str] | None = None) -> Child:
        return await cls._start(["/bin/sh", "-c", _WATCH_THE_PIPE, "sh", *command], log, None, environment)

    @classmethod
    async def _start(
        cls, command: list[str], log: Path, stdout: int | None, environment: Mapping[str, str] | None = None
    ) -> Child:
        log.parent.mkdir(parents=True, exist_ok=True)
        _bound(log)
        with log.open("ab") as output:
            process = await asyncio.create_subprocess_exec(
                *command,
                stdin=asyncio.subprocess.PIPE,
                stdout=stdout or output,
                stderr=output,
                env=environment,
                start_new_session=True,
                limit=_MAX_LINE_BYTES,
            )
        return cls(process, log)

    def send(self, message: Any) -> None:
        assert self.process.stdin is not None
        if not self.process.stdin.is_closing():
            self.process.stdin.write(json.dumps(message).encode() + b"\n")

    async def receive(self) -> Any:
        """The child's next message. Raises EOFError once it has ended."""
        assert self.process.stdout is not None
        _bound(self._log)
        line = await self.process.stdout.readline()
        if not line.endswith(b"\n"):
            raise EOFError(self.last_words())
        return json.loads(line)

    def last_words(self) -> str:
        with contextlib.suppress(OSError, IndexError):
            return f"{self._log.read_bytes()[-400:].decode(errors='replace').strip().splitlines()[-1]} ({self._log})"
        return f"it ended without a word ({self._log})"

    async def stop(self, grace_s: float = 10) -> None:
        """Asks the child to end, then ends whatever is left of its process group."""
        assert self.process.stdin is not None
        self.process.stdin.close()
        try:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(grace_s):
                    await self.process.wait()
        finally:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)
        await self.process.wait()


def _bound(log: Path) -> None:
    with contextlib.suppress(FileNotFoundError):
        if log.stat().st_size > _MAX_LOG_BYTES:
            os.truncate(log, 0)  # its writer appends, so it carries on from the start
