"""The one way to import Ray. Left to its defaults, it listens on the LAN and probes cloud metadata addresses."""

from __future__ import annotations

import contextlib
import hashlib
import hmac
import importlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from tickroom.keys import forget_keys

ROOM_RESOURCE = "room"
NODE_LABEL = "tickroom/node"
FORKS_LABEL = "tickroom/forks"
NAMESPACE = "tickroom"

# How actors reach the output of a `tickroom node`.
LOG_SOCKET_VARIABLE = "TICKROOM_LOG_SOCKET"
MAX_LOG_RECORD_BYTES = 2000  # within the smallest datagram limit of any platform

# What every room's process runs under, on any Ray cluster.
ACTOR_ENVIRONMENT = {
    "PYTHONHASHSEED": "0",  # so that a replay walks a set of strings in the order that the live room did
    "OPENBLAS_NUM_THREADS": "1",
}

_PRIVACY = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on Linux too: use loopback unless an address is given
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # under `uv run`, Ray would install an environment of its own
}

# An operator's own value for any of these wins.
_TUNING = {
    "RAY_worker_niceness": "0",  # at Ray's 15, ticks wait for everything else on the machine
    "RAY_memory_monitor_refresh_ms": "0",  # it kills actors; nodes admit rooms by memory instead
    "RAY_enable_worker_prestart": "0",  # the warden keeps spares, and counts them
    "RAY_prestart_worker_first_driver": "0",
    "RAY_health_check_period_ms": "1000",  # so that spares stop being sent to a dead node in seconds
    "RAY_gcs_rpc_server_reconnect_timeout_s": "86400",  # rooms need no head, so they run on without one
    "RAY_enable_metrics_collection": "0",
    "RAY_task_events_report_interval_ms": "0",
    "RAY_event_stats": "0",
    "RAY_io_context_event_loop_lag_collection_interval_ms": "-1",
    # Rooms submit no tasks and hold no objects, so these timers would only wake an idle process.
    "RAY_report_worker_backlog_interval_ms": "60000",
    "RAY_core_worker_internal_heartbeat_ms": "10000",
    "RAY_raylet_check_gc_period_milliseconds": "10000",
    "RAY_object_manager_timer_freq_ms": "10000",
    "RAY_local_fs_monitor_interval_ms": "10000",
    "RAY_io_context_monitor_probe_interval_ms": "10000",
    "RAY_kill_idle_workers_interval_ms": "1000",
    "RAY_local_gc_interval_s": str(365 * 86400),  # a full collection, on a thread of low priority that holds the GIL
    "RAY_gcs_max_active_rpcs_per_handler": "32",  # each is made ahead, for a hundred handlers. Further calls queue
    "RAY_maximum_gcs_destroyed_actor_cached_count": "1000",
    "MALLOC_ARENA_MAX": "1",  # or each of a process's thirty threads may keep a heap of its own
    "RAY_JEMALLOC_LIB_PATH": "",  # with that, glibc's malloc keeps the head and the raylet in two thirds of the memory
    "RAY_ROTATION_MAX_BYTES": str(16 * 2**20),
    "RAY_ROTATION_BACKUP_COUNT": "1",
}


def import_ray(home: Path, secret: str) -> Any:
    """Sets up this process and its children for Ray, then imports it. It changes HOME: use a process of its own."""
    set_up_for_ray(home, secret)
    with deferring("requests"):
        import ray

    if os.environ["RAY_AUTH_MODE"].lower() == "token" and not _has_token(ray):  # Ray would abort, with a native stack
        sys.exit("RAY_AUTH_MODE is set, but Ray has no token in RAY_AUTH_TOKEN(_PATH) or ~/.ray/auth_token.")
    return ray


def set_up_for_ray(home: Path, secret: str) -> None:
    """For a process whose children import Ray."""
    if "ray" in sys.modules:
        raise RuntimeError("Ray was imported before its settings were applied.")
    forget_keys()  # rooms inherit this environment, and what rules print is logged
    home.mkdir(parents=True, exist_ok=True)
    (home / "ray_bootstrap_config.yaml").write_text("{}\n")  # the metadata probe runs only when this is missing
    os.environ.setdefault("PYTHONUSERBASE", os.path.expanduser("~/.local"))  # keeps `pip install --user` in reach
    _keep_token_file()
    os.environ.update(_PRIVACY, HOME=str(home))
    for name, value in _TUNING.items():
        os.environ.setdefault(name, value)
    if "RAY_AUTH_MODE" not in os.environ:  # whoever reaches an open Ray port can run code on the cluster
        token = hmac.new(secret.encode(), b"ray", hashlib.sha256).hexdigest()
        os.environ.update(RAY_AUTH_MODE="token", RAY_AUTH_TOKEN=token)


@contextlib.contextmanager
def deferring(name: str) -> Iterator[None]:
    """What imports the module in this block gets a stand-in, which loads it on first use.

    Ray imports `requests`, a sixth of its memory, to ask a cloud about TPUs. `importlib.util.LazyLoader` is no help:
    before Python 3.12, the `import` statement itself sets it off.
    """

    def load(attribute: str) -> Any:
        if attribute.startswith("__"):
            raise AttributeError(attribute)
        withdraw()
        return getattr(importlib.import_module(name), attribute)

    def withdraw() -> None:
        if sys.modules.get(name) is stand_in:
            del sys.modules[name]

    stand_in = ModuleType(name)
    vars(stand_in)["__getattr__"] = load
    sys.modules.setdefault(name, stand_in)
    try:
        yield
    finally:
        withdraw()


def _keep_token_file() -> None:
    """Ray looks for an operator's own token under HOME, which is about to change."""
    file = os.path.expanduser("~/.ray/auth_token")
    if "RAY_AUTH_MODE" in os.environ and "RAY_AUTH_TOKEN" not in os.environ and os.path.exists(file):
        os.environ.setdefault("RAY_AUTH_TOKEN_PATH", file)


def _has_token(ray: Any) -> bool:
    try:
        return bool(ray._raylet.AuthenticationTokenLoader.instance().has_token())
    except ray.exceptions.AuthenticationError:  # RAY_AUTH_TOKEN_PATH names no readable file
        return False
