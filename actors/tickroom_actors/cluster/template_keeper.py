"""Keeps a node's template running, and falls back on plain starts if it will not stay so."""

from __future__ import annotations

import contextlib
import ctypes
import os
import socket
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

MOST_DEATHS = 3
DEATHS_WITHIN_S = 60

_PR_SET_CHILD_SUBREAPER = 36


class TemplateKeeper:
    """It owns the socket, so launchers queue there while a template starts. Set up for Ray first. Linux only."""

    def __init__(self, path: Path, warn: Callable[[str], None]) -> None:
        self._warn = warn
        self._deaths: list[float] = []
        self._listener = socket.socket(socket.AF_UNIX)
        self._listener.bind(str(path))
        self._listener.listen(socket.SOMAXCONN)
        self._template: subprocess.Popen[bytes] | None = self._start()

    def tend(self, now: float) -> None:
        if self._template is None or self._template.poll() is None:
            return
        self._template.communicate()  # closes its pipe
        self._deaths = [*(each for each in self._deaths if now - each < DEATHS_WITHIN_S), now]
        if len(self._deaths) < MOST_DEATHS:
            self._warn("The template of this node's actors ended, and is being replaced.")
            self._template = self._start()
        else:
            self._warn("The template of this node's actors keeps ending, so they now start plainly. See node.log.")
            self._template = None
            self._listener.close()

    def _start(self) -> subprocess.Popen[bytes]:
        listener = self._listener.fileno()
        command = [sys.executable, "-P", "-m", "tickroom_actors.cluster.template", str(listener)]
        return subprocess.Popen(command, stdin=subprocess.PIPE, pass_fds=[listener])


def adopt_orphans() -> None:
    """The actors of a dead template become this process's children, so that they still end with the node."""
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def bury_orphans() -> None:
    with contextlib.suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
