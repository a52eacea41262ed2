"""The warden's hands on Ray, as a child process: a driver cannot outlive its head, and the warden must."""

from __future__ import annotations

import json
import os
import sys
from pathlib import Path
from typing import Any

from tickroom_actors.base.memory import release_freed_memory
from tickroom_actors.base.parent import meet_parent
from tickroom_actors.cluster.actor import RoomActor
from tickroom_actors.cluster.ray_settings import (
    ACTOR_ENVIRONMENT,
    FORKS_LABEL,
    NAMESPACE,
    NODE_LABEL,
    ROOM_RESOURCE,
    deferring,
    import_ray,
)

_NODE_ID_LABEL = "ray.io/node-id"


class _Driver:
    def __init__(self, ray: Any) -> None:
        self._ray = ray
        self._actor_class = ray.remote(
            num_cpus=0,
            resources={ROOM_RESOURCE: 1},
            max_restarts=0,  # there is one way to recover: a spare takes the room from Redis
        )(RoomActor)
        self._forking: set[str] = set()  # ids of the nodes that set ACTOR_ENVIRONMENT themselves

    def survey(self) -> dict[str, Any]:
        nodes = [
            {
                "id": node["NodeID"],
                "name": node["Labels"].get(NODE_LABEL, node["NodeManagerHostname"]),
                "rooms": int(node["Resources"].get(ROOM_RESOURCE, 0)),
                "cpus": int(node["Resources"].get("CPU", 1)),
                "forks": node["Labels"].get(FORKS_LABEL) == str(True),
            }
            for node in self._ray.nodes()
            if node["Alive"]
        ]
        self._forking = {node["id"] for node in nodes if node["forks"]}
        return {"nodes": nodes, "actors": self._ray.util.list_named_actors()}

    def start(self, name: str, node: str | None, avoid: list[str], settings: dict[str, Any]) -> None:
        where = node or (f"!in({','.join(avoid)})" if avoid else None)
        selector = {_NODE_ID_LABEL: where} if where else None
        # A runtime environment would start the node's agent, which takes as much memory as a room.
        environment = None if node in self._forking else {"env_vars": ACTOR_ENVIRONMENT}
        placed = self._actor_class.options(
            name=name, lifetime="detached", label_selector=selector, runtime_env=environment
        )
        placed.remote(name, settings)

    def kill(self, name: str) -> None:
        try:
            actor = self._ray.get_actor(name)
        except ValueError:  # it is gone already
            return
        self._ray.kill(actor)


def _main() -> None:
    settings, send = meet_parent()
    ray = import_ray(Path(settings["home"]), settings["secret"])
    address = json.loads(sys.stdin.buffer.readline())  # it comes second, so that the import overlaps the head's start
    with deferring("requests"):
        ray.init(address, namespace=NAMESPACE, log_to_driver=False, logging_level="error")
    driver = _Driver(ray)
    release_freed_memory()
    send(None)
    for line in sys.stdin.buffer:
        method, arguments = json.loads(line)
        send(getattr(driver, method)(**arguments))
    os._exit(0)  # Ray's own exit waits a minute for a head that may be gone


if __name__ == "__main__":
    _main()
