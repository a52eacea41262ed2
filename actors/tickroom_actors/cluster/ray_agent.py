"""Holds the port of Ray's runtime environment agent, and turns into that agent when the raylet first calls it.

An actor that is sent to a node that forks needs no runtime environment. One that has waited in Ray's queue for a place
on any node has one, and so may other work on the cluster. The arguments are the agent's script and its own arguments.
"""

from __future__ import annotations

import runpy
import select
import socket
import sys

_PORT_FLAG = "--runtime-env-agent-port"


def _main() -> None:
    from ray._raylet import RUNTIME_ENV_AGENT_PORT_NAME, persist_port  # type: ignore[attr-defined]

    flags = dict(each.partition("=")[::2] for each in sys.argv[2:])
    host = flags["--node-ip-address"]
    # The first socket keeps the port from other programs between the second's end and the agent's own.
    with _bound(host, 0) as reservation:
        port = reservation.getsockname()[1]
        with _bound(host, port) as listener:
            listener.listen()
            persist_port(flags["--session-dir"], flags["--node-id"], RUNTIME_ENV_AGENT_PORT_NAME, port)
            if sys.stdin in select.select([sys.stdin, listener], [], [])[0]:
                return  # the raylet has ended
        # The call is cut off. A raylet tries again until its agent answers.
        sys.argv = [*sys.argv[1:], f"{_PORT_FLAG}={port}"]
        runpy.run_path(sys.argv[0], run_name="__main__")


def _bound(host: str, port: int) -> socket.socket:
    bound = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    bound.bind((host, port))
    return bound


if __name__ == "__main__":
    _main()
