"""Ends when a node's head has been restarted. A raylet cannot join the new head, and would go on trying.

The launcher runs this with Ray's settings in its environment. Its arguments are the head's address and cluster id.
"""

from __future__ import annotations

import contextlib
import os
import socket
import sys
import time

from ray._raylet import GcsClient  # type: ignore[attr-defined]  # Ray's stubs lack it

from tickroom_actors.base.parent import end_with_parent

_CHECK_EVERY_S = 2


def _is_replaced(address: str, cluster_id: str) -> bool:
    with contextlib.suppress(Exception):  # Ray raises several kinds while there is no head
        host, _, port = address.rpartition(":")
        socket.create_connection((host.strip("[]"), int(port)), _CHECK_EVERY_S).close()  # fails sooner than Ray
        return bool(GcsClient(address=address).cluster_id.hex() != cluster_id)
    return False


def _main() -> None:
    end_with_parent()
    while not _is_replaced(*sys.argv[1:]):
        time.sleep(_CHECK_EVERY_S)
    print("Ray has a new head.", file=sys.stderr, flush=True)
    os._exit(1)


if __name__ == "__main__":
    _main()
