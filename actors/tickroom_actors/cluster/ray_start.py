"""Starts Ray's own processes for `ray_node.py`, and then gives up the memory that importing Ray took.

They end when their parent does, so this process has to last. It turns into a shell that waits for its input to close.
"""

from __future__ import annotations

import os
import shutil
import sys
from pathlib import Path
from typing import Any, NoReturn

from tickroom_actors.base.parent import meet_parent
from tickroom_actors.cluster import ray_agent, ray_launcher
from tickroom_actors.cluster.ray_node import NodeSettings
from tickroom_actors.cluster.ray_settings import FORKS_LABEL, NODE_LABEL, ROOM_RESOURCE, import_ray

_OBJECT_STORE_BYTES = 80 * 2**20  # just over Ray's minimum: rooms put nothing in it
_NO_PORT = -1
_HEAD_WATCH = str(Path(__file__).with_name("ray_head_watch.py"))


def _main() -> None:
    (plain, sockets), send = meet_parent()
    settings = NodeSettings(**plain)
    ray = import_ray(Path(settings.folder) / "home", settings.secret)
    node = _start(ray, settings, Path(sockets))
    processes = {kind: only.process for kind, (only,) in node.all_processes.items()}
    for process in processes.values():
        if process.stdin:  # off Linux, Ray has a reaper, which ends the others when this pipe closes
            os.set_inheritable(process.stdin.fileno(), True)
    pids = {kind: process.pid for kind, process in processes.items()}
    send({"address": node.gcs_address, "logs": node.get_logs_dir_path(), "pids": pids})
    _stay(node)


def _start(ray: Any, settings: NodeSettings, sockets: Path) -> Any:
    folder = Path(settings.folder)
    for old in sorted(folder.glob("session_2*"))[:-1]:  # the last one's logs may explain why it ended
        shutil.rmtree(old, ignore_errors=True)

    class QuietNode(ray._private.node.Node):  # type: ignore[misc]
        def start_api_server(self, **_: object) -> None:
            """Ray starts this process even without a dashboard. It costs seconds, and rooms need none of it."""

        def start_raylet(self, *arguments: object, **options: object) -> None:
            _lighten_agents(ray, self, settings.forks)
            super().start_raylet(*arguments, **options)

    head = settings.join is None
    parameters = ray._private.parameter.RayParams(
        node_ip_address=settings.host,
        gcs_address=settings.join,
        gcs_server_port=settings.port if head else None,
        resources={ROOM_RESOURCE: settings.rooms},
        labels={NODE_LABEL: settings.name, FORKS_LABEL: str(settings.forks)},
        num_gpus=0,
        object_store_memory=_OBJECT_STORE_BYTES,
        temp_dir=str(folder),
        raylet_socket_name=str(sockets / "raylet"),
        plasma_store_socket_name=str(sockets / "plasma"),
        node_manager_port=0,
        min_worker_port=0,
        max_worker_port=0,
        include_dashboard=False,
        include_log_monitor=False,
        no_monitor=True,
        setup_worker_path=ray_launcher.__file__,
    )
    return QuietNode(parameters, head=head, shutdown_at_exit=False, spawn_reaper=True)


def _lighten_agents(ray: Any, node: Any, forks: bool) -> None:
    """A raylet insists on two agents, each a Python with all of Ray imported. Both end when their input closes.

    One prepares runtime environments, which a node that forks seldom needs. The other serves only the dashboard and
    Ray's metrics, so a shell takes its place unless the operator has turned those on.
    """
    os.environ["RAY_enable_pipe_based_agent_to_parent_health_check"] = "1"  # noqa: SIM112
    names, raylet = ray._private.ray_constants, ray._raylet
    on_demand = [ray_launcher.__file__, ray_agent.__file__] if forks else []
    programs = {
        names.PROCESS_TYPE_RUNTIME_ENV_AGENT: [sys.executable, *on_demand],
        names.PROCESS_TYPE_DASHBOARD_AGENT: [sys.executable],
    }
    if os.environ["RAY_enable_metrics_collection"] == "0":  # noqa: SIM112
        programs[names.PROCESS_TYPE_DASHBOARD_AGENT] = ray_launcher.WAIT_FOR_INPUT
        ports = raylet.METRICS_AGENT_PORT_NAME, raylet.METRICS_EXPORT_PORT_NAME, raylet.DASHBOARD_AGENT_LISTEN_PORT_NAME
        for port in ports:
            raylet.persist_port(node.get_session_dir_path(), node.node_id, port, _NO_PORT)  # the raylet waits for these
    ray._private.services._build_python_executable_command_memory_profileable = lambda agent, _: programs[agent]


def _stay(node: Any) -> NoReturn:
    if node.head:
        command = ray_launcher.WAIT_FOR_INPUT
    else:  # the launcher is such a shell for as long as the watch lasts
        command = [sys.executable, ray_launcher.__file__, _HEAD_WATCH, node.gcs_address, node.cluster_id.hex()]
    os.execv(command[0], command)


if __name__ == "__main__":
    _main()
