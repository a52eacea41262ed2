"""How a coded error becomes an HTTP answer."""

from __future__ import annotations

import math

from aiohttp import web

from tickroom.errors import Refuse, TickroomError
from tickroom_actors.base.errors import Known, StoreUnavailable, Unavailable

_CODES = {
    400: "invalid_request invalid_json invalid_options invalid_cursor invalid_build build_too_new unsupported_protocol",
    401: "unauthorized invalid_token token_expired invalid_ticket ticket_used invalid_resume account_linked",
    403: "forbidden guests_refused origin_refused account_banned",
    404: "not_found game_not_found room_not_found build_not_found file_not_found"
    " account_not_found service_not_found node_not_found ban_not_found seat_not_found replay_not_found"
    " leaderboard_not_found queue_not_found ticket_not_found",
    405: "method_not_allowed",
    408: "request_timeout",
    410: "room_ended",
    413: "body_too_large",
    500: "internal_error",
}
STATUSES = {code: status for status, codes in _CODES.items() for code in codes.split()}
ROOM_REFUSED = 409  # for every other code, and for whatever code a game's rules refuse with


class OverLimit(TickroomError):  # noqa: N818 - reads as a state, like Unavailable
    """The caller has used up a limit, and may try again after `retry_after_s`."""

    def __init__(self, code: str, message: str, retry_after_s: float) -> None:
        super().__init__(code, message)
        self.retry_after_s = retry_after_s


def status_of(error: TickroomError) -> int:
    if isinstance(error, Refuse):
        return ROOM_REFUSED
    if isinstance(error, Unavailable):
        return 503
    return 429 if isinstance(error, OverLimit) else STATUSES.get(error.code, ROOM_REFUSED)


def describe(error: TickroomError) -> dict[str, str]:
    if isinstance(error, StoreUnavailable):  # its own message may hold Redis's address
        return {"code": error.code, "message": "Redis is not available; the gateway's log has the cause."}
    return {"code": error.code, "message": error.message}


def retry_after_s(error: TickroomError) -> int | None:
    return max(1, math.ceil(error.retry_after_s)) if isinstance(error, Unavailable | OverLimit) else None


def error_response(error: TickroomError) -> web.Response:
    response = web.json_response({"error": describe(error)}, status=status_of(error))
    if wait_s := retry_after_s(error):
        response.headers["Retry-After"] = str(wait_s)
    if response.status == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    return response


class InternalError(Known):
    codes, message = ("internal_error",), "The gateway failed; its log has the cause."


def shutting_down() -> Unavailable:
    return Unavailable("shutting_down", "This gateway is shutting down. Try again, on any gateway.")


def quoted(text: str) -> str:
    """A caller's text, made short and harmless for a message or a log line."""
    return repr(text if len(text) <= 64 else text[:64] + "…")
