"""The process from which a node's actors are forked. They start with its imports done, and share its memory.

A fork copies one thread and every descriptor, so the template has no other thread and no connection. It never runs a
game's code, and nothing that it has forked depends on it.
"""

from __future__ import annotations

import contextlib
import gc
import importlib
import marshal
import mmap
import os
import runpy
import select
import signal
import socket
import sys

from tickroom_actors.base.memory import fill_heap_holes
from tickroom_actors.cluster.priority import start_in_background
from tickroom_actors.cluster.ray_launcher import STANDARD_STREAMS
from tickroom_actors.cluster.ray_settings import deferring

_WORKER = "ray._private.workers.default_worker"
# What an actor would import as it starts. One that never uses the engine only shares its pages with the others.
PRELOADED = (
    _WORKER,
    "ray._private.arrow_serialization",
    "ray._common.pydantic_compat",
    "ray._common.usage.usage_lib",
    "encodings.idna",
    "pkgutil",
    "uvloop",
    "tickroom_actors.cluster.actor",
    "tickroom_actors.host",
    "tickroom.engine.engine",
    "tickroom.kernel.runtime",
)
# Preloaded once an actor has imported it: only some games do, and it would add a third to the template.
ON_DEMAND = "numpy"


class _Demand:
    """In a child, an import finder that finds nothing. It tells the template through a byte that they share."""

    def __init__(self) -> None:
        self._flag = mmap.mmap(-1, 1)

    def find_spec(self, name: str, *_: object, **__: object) -> None:
        if name == ON_DEMAND:
            self._flag[0] = True

    def is_unmet(self) -> bool:
        return bool(self._flag[0]) and ON_DEMAND not in sys.modules


def _main() -> None:
    """Ray's settings come with the environment, from a parent that has called `set_up_for_ray`."""
    gc.disable()  # a collection now would leave holes, whose filling copies a page in every child
    with deferring("requests"):
        for module in PRELOADED:
            importlib.import_module(module)
    importlib.import_module("tickroom.replays.parts").fingerprint()  # it reads every package's name, and is kept
    _prepare_to_fork()
    demand = _Demand()
    with socket.socket(fileno=int(sys.argv[1])) as listener:
        launcher = _fork_on_request(listener, demand)
    sys.meta_path.insert(0, demand)
    gc.enable()
    _become(launcher)


def _prepare_to_fork() -> None:
    if len(os.listdir("/proc/self/task")) > 1:
        sys.exit("An import has started a thread, so forking is not safe.")
    gc.freeze()
    fill_heap_holes()


def _fork_on_request(listener: socket.socket, demand: _Demand) -> socket.socket:
    """Returns only in a child, with the connection to the launcher that asked for it."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # children that end need no waiting for
    while sys.stdin not in select.select([sys.stdin, listener], [], [])[0]:
        if demand.is_unmet():
            importlib.import_module(ON_DEMAND)
            _prepare_to_fork()
        launcher, _ = listener.accept()
        with contextlib.suppress(OSError):  # out of memory or processes: the launcher tries a plain start
            if os.fork() == 0:
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                return launcher
        launcher.close()
    os._exit(0)  # the node has ended


def _become(launcher: socket.socket) -> None:
    """Runs the launcher's script, with its arguments, environment and streams."""
    try:
        launcher.sendall(b"\0")
        _, streams, _, _ = socket.recv_fds(launcher, 1, len(STANDARD_STREAMS))
        with launcher.makefile("rb") as stream:
            request = marshal.load(stream)
    except (OSError, EOFError, ValueError):  # it has given up waiting
        os._exit(1)
    launcher.detach()  # it closes when this process ends, which is how the launcher knows
    for standard, given in zip(STANDARD_STREAMS, streams, strict=True):
        os.dup2(given, standard)
        os.close(given)
    if request["leads_group"]:
        os.setpgrp()  # the raylet kills an ended worker's group, which must not be the template's
    _adopt_environment(request["environment"])
    _reseed()
    sys.argv = request["arguments"]
    worker = sys.modules[_WORKER]
    if sys.argv[0] == worker.__file__ and not any(each.startswith("--worker-type") for each in sys.argv):
        start_in_background()
        worker.initialize_default_worker()[1].main_loop()  # as the script does, without compiling it again
    else:
        runpy.run_path(sys.argv[0], run_name="__main__")


def _adopt_environment(wanted: dict[str, str]) -> None:
    """Changes only what differs: to rename a process, Ray finds its arguments from its first variable's address."""
    for name in os.environ.keys() - wanted.keys():
        del os.environ[name]
    os.environ.update(wanted.items() - os.environ.items())


def _reseed() -> None:
    """Python reseeds `random` after a fork, and `secrets` has no state. numpy would repeat itself in every child."""
    if numpy_random := sys.modules.get("numpy.random"):
        numpy_random.seed()


if __name__ == "__main__":
    _main()
