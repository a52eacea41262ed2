"""The room actor: a Ray process round one host. Nothing else calls it through Ray, and it ends when its host does."""

from __future__ import annotations

import contextlib
import io
import logging
import os
import socket
import sys
from collections.abc import Mapping
from functools import partial
from typing import Any

from tickroom_actors.base.logs import JsonFormatter, to_datagram
from tickroom_actors.base.memory import release_freed_memory
from tickroom_actors.cluster.priority import StartingGently, host_thread
from tickroom_actors.cluster.ray_settings import LOG_SOCKET_VARIABLE, MAX_LOG_RECORD_BYTES, NODE_LABEL

_log = logging.getLogger(__name__)


class RoomActor:
    def __init__(self, name: str, settings: Mapping[str, Any]) -> None:
        import ray  # a worker has it loaded already

        node = ray.get_runtime_context().get_node_labels().get(NODE_LABEL, socket.gethostname())
        placed = {"id": name, "node": node, "address": ray.util.get_node_ip_address(), **settings}
        _route_output()
        # A thread, so that the actor counts as started and needs nothing more from the warden that made it.
        host_thread().work.put(partial(_host_then_exit, placed))
        ray.get_runtime_context().current_actor.wait.remote()

    def wait(self) -> None:
        """Holds Ray's main thread. Left idle, it wakes 100 times a second to look for signals, taking the GIL."""
        release_freed_memory()
        host_thread().join()


def _host_then_exit(settings: Mapping[str, Any]) -> None:
    try:
        import uvloop

        uvloop.run(_host(settings))
    except BaseException:
        _log.exception("Actor %s failed.", settings["id"])
    finally:
        os._exit(1)


async def _host(settings: Mapping[str, Any]) -> None:
    from tickroom_actors.host import Host, HostSettings  # here, so that the driver does without it

    host: Host = Host(HostSettings(**settings), env=StartingGently(lambda: host.is_ready))
    why = await host.run()
    _log.debug("Actor %s ends: %s", settings["id"], why)
    os._exit(0)  # at once: closing the loop would wait for a load that may be hung


class _NodeLog(logging.Handler):
    """Sends records to the node's own output. One that would block is dropped: a room never waits for a terminal."""

    def __init__(self, path: str) -> None:
        super().__init__()
        self._path = path
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._socket.setblocking(False)

    def emit(self, record: logging.LogRecord) -> None:
        with contextlib.suppress(OSError):
            self._socket.sendto(to_datagram(record, self.format(record), MAX_LOG_RECORD_BYTES), self._path)


class _Printed(io.TextIOBase):
    """Turns what rules print into log records, so that their author sees it."""

    _line = ""

    def write(self, text: str) -> int:
        *lines, rest = (self._line + text).split("\n")
        self._line = rest[:MAX_LOG_RECORD_BYTES]
        if lines:
            _log.info("%s", "\n".join(lines))
        return len(text)


def _route_output() -> None:
    path = os.environ.get(LOG_SOCKET_VARIABLE)
    handler = _NodeLog(path) if path else logging.StreamHandler()  # on another's cluster, Ray keeps the output
    if not path:
        handler.setFormatter(JsonFormatter())
    logging.basicConfig(level=logging.INFO, format="%(message)s", handlers=[handler], force=True)
    sys.stdout = _Printed()
