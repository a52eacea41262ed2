"""Ray: the installed package and, when its address is given, the head. Run as a module, it asks that head."""

from __future__ import annotations

import asyncio
import contextlib
import json
import platform
import socket
import tempfile
from importlib import metadata
from pathlib import Path
from typing import Any

from tickroom.errors import TickroomError
from tickroom_actors.base.child import Child
from tickroom_actors.base.parent import end_with_parent, meet_parent
from tickroom_actors.cluster.ray_settings import ROOM_RESOURCE, import_ray
from tickroom_cli.doctor.checks import Check
from tickroom_cli.doctor.machine import PYTHON
from tickroom_cli.own_keys import required_secret

_CONNECT_LIMIT_S = 3
_ANSWER_LIMIT_S = 30


def check_ray(address: str | None) -> list[Check]:
    wanted = next((each for each in metadata.requires("tickroom") or () if each.startswith("ray")), "ray")
    try:
        version = metadata.version("ray")
    except metadata.PackageNotFoundError:
        return [Check("ray", "todo", "not installed", f"{PYTHON} -m pip install '{wanted}'")]
    installed = Check("ray", "ok", f"{version} is installed")
    return [installed, _check_head(address, version)] if address else [installed]


def _check_head(address: str, version: str) -> Check:
    host, _, port = address.rpartition(":")
    try:
        socket.create_connection((host.strip("[]"), int(port)), _CONNECT_LIMIT_S).close()  # fails sooner than Ray
    except (OSError, OverflowError, UnicodeError):
        start = f"tickroom node --head --host {host} --port {port}"
        return Check("ray head", "todo", f"nothing answers at {address}; on that machine, run", start)
    try:
        found = asyncio.run(_ask(address, required_secret("TICKROOM_SECRET")))
    except (TickroomError, EOFError, TimeoutError):
        detail = f"{address} is no head of Ray, or was started with another secret"
        return Check("ray head", "todo", detail, "export TICKROOM_SECRET=THE_CLUSTERS_SECRET")
    theirs, ours = (found["ray"], found["python"]), (version, platform.python_version())
    if theirs != ours:
        detail = "it has Ray {} on Python {}, and this machine Ray {} on Python {}".format(*theirs, *ours)
        return Check("ray head", "todo", detail, f"uv venv --python {found['python']}  # and install as on the head")
    if not any(found["places"]):
        return Check("ray head", "todo", "no node hosts rooms", f"tickroom node --ray {address} --host auto")
    return Check("ray head", "ok", f"{len(found['places'])} nodes, with places for {sum(found['places'])} actors")


async def _ask(address: str, secret: str) -> Any:
    with tempfile.TemporaryDirectory(prefix="tickroom-doctor-") as folder:
        settings = {"address": address, "secret": secret, "home": folder}
        child = await Child.module("tickroom_cli.doctor.cluster", settings, Path(folder, "log"))
        try:
            return await asyncio.wait_for(child.receive(), _ANSWER_LIMIT_S)
        finally:
            with contextlib.suppress(OSError):
                await child.stop(grace_s=0)


def _main() -> None:
    settings, send = meet_parent()
    end_with_parent()
    ray = import_ray(Path(settings["home"]), settings["secret"])
    head = ray._raylet.GcsClient(address=settings["address"])  # not a driver, which would dial other nodes
    versions = json.loads(head.internal_kv_get(b"CLUSTER_METADATA", namespace=b"cluster"))
    alive = [node for node in head.get_all_node_info().values() if node.state == node.ALIVE]
    places = [int(node.resources_total.get(ROOM_RESOURCE, 0)) for node in alive]
    send({"ray": versions["ray_version"], "python": versions["python_version"], "places": places})


if __name__ == "__main__":
    _main()
