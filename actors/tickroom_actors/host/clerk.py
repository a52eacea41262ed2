"""Runs rules on a character that is at home, for a gateway, which runs none. The gateway stores what comes back."""

from __future__ import annotations

from collections.abc import Awaitable
from typing import Any

from tickroom.bundle.game import Game
from tickroom.errors import TickroomError
from tickroom.sim.characters import edit_character, order_character
from tickroom.sim.journal import Order
from tickroom_actors.errors import Unavailable
from tickroom_actors.host.peer import Request
from tickroom_actors.tasks import log
from tickroom_actors.world import World


async def serve_character(
    request: Request, loading: Awaitable[Game], world: World, stored: bytes | None, action: str, details: Any
) -> None:
    """Replies with the character to store, if any; the command's value; and a refusal's code and message, if any."""
    try:
        game = await loading
        if action == "edit":
            return request.reply([edit_character(game, stored, details), None, None])
        changed, answer = order_character(game, stored, Order(*details), world.now_ms(), world.random.randbytes(16))
        request.reply([changed, answer.value, answer.error and [answer.error.code, answer.error.message]])
    except TickroomError as error:
        request.refuse(error)
    except Exception as error:
        log.exception("A character could not be worked on.")
        request.refuse(Unavailable("load_failed", f"The game's rules could not be run: {error!r}."))
