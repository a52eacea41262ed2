"""A user's wait for a match, by the routes that `tickroom.client` uses.

The wait for other players is a figure of its own. From the request that accepts a match onwards, a player waits only
for the stack to start a room and seat it. That is timed as its join, as it is in quick play.
"""

from __future__ import annotations

import contextlib
import secrets
from typing import NamedTuple

import gevent

from tickroom.errors import TickroomError
from tickroom.wire.paths import api_path
from tickroom_cli.loadtesting.api import REQUEST_S, Api, RetryableError
from tickroom_cli.loadtesting.measures import Measure
from tickroom_cli.loadtesting.plan import Plan
from tickroom_cli.loadtesting.recorder import Recorder, now_ms
from tickroom_cli.loadtesting.stopwatch import OVERDUE_MS

CANCEL_S = 2


class Match(NamedTuple):
    room: str
    accepted_ms: float


def wait_for_match(api: Api, plan: Plan, token: str, recorder: Recorder, joining: Measure) -> Match:
    """However it is cut short, it leaves the queue: a ticket left behind would hold up the next match."""
    path = api_path("games", plan.game, "tickets", secrets.token_hex(12))
    asked_ms = accepted_ms = now_ms()
    has_match = False
    try:
        ticket = api.request("PUT", path, {"queue": plan.queue, **plan.join_body()}, token)
        while not ticket["room"]:
            has_match = ticket["state"] in ("found", "accepted")
            if ticket["state"] != "accepted":
                accepted_ms = now_ms()
            elif now_ms() - accepted_ms > REQUEST_S * 1000:  # a queue never says that the cluster is full
                raise RetryableError("join_timeout", f"A match had no room after {REQUEST_S} s. Is the cluster full?")
            ticket = api.request("POST", f"{path}/wait", None, token)
    except BaseException as error:
        if has_match:
            recorder.time(Measure.queue, accepted_ms - asked_ms)
        doing, since_ms = (joining, accepted_ms) if has_match else (Measure.queue, asked_ms)
        if isinstance(error, gevent.GreenletExit) and now_ms() - since_ms > OVERDUE_MS:
            recorder.time(doing, now_ms() - since_ms)  # or a wait that never ends would look perfect
        with contextlib.suppress(TickroomError), gevent.Timeout(CANCEL_S, False):
            api.request("DELETE", path, None, token)
        raise
    recorder.time(Measure.queue, accepted_ms - asked_ms)
    return Match(ticket["room"], accepted_ms)
