"""What the raylet of a `tickroom node` runs to start a Python process, in place of Ray's setup_worker.py.

It has the node's template fork the process, or else starts it plainly. It runs for every actor, so it imports little:
`socket` and `json` would each take longer than all the rest.
"""

import _socket
import marshal
import os
import sys

TEMPLATE_VARIABLE = "TICKROOM_TEMPLATE_SOCKET"
STANDARD_STREAMS = (0, 1, 2)
WAIT_FOR_INPUT = ["/bin/sh", "-c", "read -r _"]  # lasts until its input closes, in almost no memory

_CONTEXT = "--serialized-runtime-env-context="
_LANGUAGE = "--language="
_PATIENCE_S = 25  # for a template that is still importing; the raylet gives a start 60 s


def _main() -> None:
    context = next((each.removeprefix(_CONTEXT) for each in sys.argv if each.startswith(_CONTEXT)), "")
    variables = _variables(context) if context else {}
    arguments = [each for each in sys.argv[1:] if not each.startswith((_CONTEXT, _LANGUAGE))]
    # Some variables are read as Python starts, so a process that wants others than the template's is not forked.
    if TEMPLATE_VARIABLE in os.environ and variables.items() <= os.environ.items():
        try:
            _fork_and_stand_in(arguments)
        except OSError as error:
            print(f"The template did not fork this process, so it starts plainly: {error}", file=sys.stderr)
    os.execve(sys.executable, [sys.executable, *arguments], {**os.environ, **variables})


def _variables(context: str) -> dict[str, str]:
    import json

    return dict(json.loads(context).get("env_vars", {}))


def _fork_and_stand_in(arguments: list[str]) -> None:
    child = _socket.socket(_socket.AF_UNIX)  # it closes when this process turns into another
    child.settimeout(_PATIENCE_S)
    child.connect(os.environ[TEMPLATE_VARIABLE])
    if not child.recv(1):  # the child speaks first, so one that comes too late is never told what to run
        raise ConnectionError("it has ended")
    child.settimeout(None)
    streams = b"".join(each.to_bytes(4, sys.byteorder) for each in STANDARD_STREAMS)
    child.sendmsg([b"\0"], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, streams)])
    request = {"arguments": arguments, "environment": dict(os.environ), "leads_group": os.getpgrp() == os.getpid()}
    child.sendall(marshal.dumps(request))
    # The raylet watches the process that it started. A shell lasts as long as the child, in far less memory.
    os.dup2(child.fileno(), 0)
    os.execv(WAIT_FOR_INPUT[0], WAIT_FOR_INPUT)


if __name__ == "__main__":
    _main()
