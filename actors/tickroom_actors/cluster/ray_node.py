"""One life of a Ray node, as a child process. It ends with its parent, its raylet or the head that it joined.

It never imports Ray, which would triple its memory. `ray_start.py` does, for as long as it takes to start the node.
"""

from __future__ import annotations

import contextlib
import json
import logging
import os
import re
import select
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import psutil

from tickroom.kernel.code_cache import cache_native_code
from tickroom_actors.base.logs import to_datagram
from tickroom_actors.base.parent import meet_parent
from tickroom_actors.cluster import ray_launcher
from tickroom_actors.cluster.ray_settings import (
    ACTOR_ENVIRONMENT,
    LOG_SOCKET_VARIABLE,
    MAX_LOG_RECORD_BYTES,
    set_up_for_ray,
)
from tickroom_actors.cluster.template_keeper import TemplateKeeper, adopt_orphans, bury_orphans

_CHECK_EVERY_S = 0.5
_PRUNE_EVERY_S = 60
_KEPT_LOGS = 300
_MAX_TEMP_BYTES = 75  # of the folder that holds Ray's sockets, whose paths are limited to 103 bytes on macOS
_WORKER_LOG = re.compile(r"(?:python-core-worker-.*_|worker-.*-|event_CORE_WORKER_)(\d+)\.\w+")


@dataclass(frozen=True)
class NodeSettings:
    name: str
    folder: str
    secret: str
    rooms: int
    host: str = "127.0.0.1"
    port: int = 0  # of the head that this node is
    join: str | None = None  # the address of another head
    forks: bool = False  # its actors, from a template


class _Ray:
    """Ray's own processes, started. They end when this process does, through the pipe to their starter."""

    def __init__(self, settings: Mapping[str, Any], sockets: Path) -> None:
        command = [sys.executable, "-P", "-m", "tickroom_actors.cluster.ray_start"]
        self._starter = starter = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert starter.stdin is not None and starter.stdout is not None
        starter.stdin.write(json.dumps([settings, str(sockets)]).encode() + b"\n")
        starter.stdin.flush()
        started = json.loads(starter.stdout.readline() or "null")
        if started is None:
            starter.wait()  # for it to say why
            sys.exit(1)
        self.address: str = started["address"]
        self.logs = Path(started["logs"])
        self._pids: dict[str, int] = started["pids"]

    def exit_unless_whole(self) -> None:
        ended = [kind for kind, pid in self._pids.items() if _has_ended(pid)]
        if self._starter.poll() is not None:
            sys.exit(1)  # the watch on the head has said why
        if ended:
            sys.exit(f"Ray's {' and '.join(ended)} ended.")


def _has_ended(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def _main() -> None:
    plain, send = meet_parent()
    settings = NodeSettings(**plain)
    is_short = len(os.fsencode(tempfile.gettempdir())) <= _MAX_TEMP_BYTES
    sockets = Path(tempfile.mkdtemp(prefix="tickroom-", dir=None if is_short else "/tmp"))
    try:
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as logs:
            logs.bind(str(sockets / "log"))
            os.environ[LOG_SOCKET_VARIABLE] = str(sockets / "log")
            set_up_for_ray(Path(settings.folder) / "home", settings.secret)
            cache_native_code(Path(settings.folder) / "kernels")
            template = _start_template(sockets / "template", send) if settings.forks else None
            ray = _Ray(plain, sockets)
            send({"address": ray.address})
            _watch(ray, template, logs, send)
    finally:
        _end_descendants()
        shutil.rmtree(sockets, ignore_errors=True)


def _start_template(path: Path, send: Callable[[Any], None]) -> TemplateKeeper:
    os.environ.update({**ACTOR_ENVIRONMENT, ray_launcher.TEMPLATE_VARIABLE: str(path)})
    adopt_orphans()
    return TemplateKeeper(path, partial(_warn, send))


def _warn(send: Callable[[Any], None], text: str) -> None:
    record = logging.makeLogRecord({"name": "tickroom_actors.cluster", "levelname": "WARNING"})
    send({"log": to_datagram(record, text, MAX_LOG_RECORD_BYTES).decode()})


def _watch(ray: _Ray, template: TemplateKeeper | None, logs: socket.socket, send: Callable[[Any], None]) -> None:
    """Passes the rooms' log records to the parent, for as long as the node is whole."""
    checked = pruned = time.monotonic()
    while sys.stdin not in (readable := select.select([sys.stdin, logs], [], [], _CHECK_EVERY_S)[0]):
        if logs in readable:
            send({"log": logs.recv(MAX_LOG_RECORD_BYTES).decode(errors="replace")})
        now = time.monotonic()
        if now - checked >= _CHECK_EVERY_S:
            checked = now
            ray.exit_unless_whole()
            if template:
                template.tend(now)
                bury_orphans()
        if now - pruned > _PRUNE_EVERY_S:
            pruned = now
            prune_logs(ray.logs)


def prune_logs(folder: Path, keep: int = _KEPT_LOGS) -> None:
    """Ray leaves several files behind for every actor that has ended, for ever."""
    named = ((file, _WORKER_LOG.fullmatch(file.name)) for file in folder.rglob("*"))
    ended = [file for file, found in named if found and not psutil.pid_exists(int(found[1]))]
    for file in sorted(ended, key=lambda each: each.stat().st_mtime, reverse=True)[keep:]:
        file.unlink()


def _end_descendants() -> None:
    """Rooms are already in Redis, so nothing here needs a gentle end."""
    descendants = psutil.Process().children(recursive=True)
    for process in descendants:
        with contextlib.suppress(psutil.Error):
            process.kill()
    psutil.wait_procs(psutil.Process().children(), timeout=5)


if __name__ == "__main__":
    _main()
