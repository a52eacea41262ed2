"""Puts a node into service, from a child process that then ends.

A node needs Redis only as it starts and as it stops. Between the two, Redis's client would be a third of its memory.
"""

from __future__ import annotations

import asyncio
from pathlib import Path

from tickroom.errors import TickroomError
from tickroom_actors.base.child import Child
from tickroom_actors.base.parent import end_with_parent, meet_parent
from tickroom_cli.service import open_store


async def enlist(redis_url: str, node: str, log: Path) -> None:
    """Raises what opening the store raises."""
    child = await Child.module(__name__, [redis_url, node], log)
    try:
        if refusal := await child.receive():
            raise TickroomError(*refusal)
    except EOFError as error:
        raise TickroomError("ray_failed", f"The node did not start: {error}") from error
    finally:
        await child.stop(grace_s=0)


async def _end_draining(redis_url: str, node: str) -> tuple[str, str] | None:
    try:
        async with open_store(redis_url) as store:
            await store.nodes.set_draining(node, False)
    except TickroomError as error:
        return error.code, error.message
    return None


def _main() -> None:
    arguments, send = meet_parent()
    end_with_parent()
    send(asyncio.run(_end_draining(*arguments)))


if __name__ == "__main__":
    _main()
