"""Blocking requests to a gateway, which gevent makes concurrent.

Each has a connection of its own. A user then holds one at a time, and so meets the gateway's limit on sockets, which
is refused in words, before its limit on connections, which is not.
"""

from __future__ import annotations

import contextlib
import errno
import http.client
import json
import socket
import ssl
from collections.abc import Mapping
from functools import cache
from typing import Any
from urllib.parse import SplitResult, urlsplit

from tickroom.errors import TickroomError

REQUEST_S = 20  # longer than a gateway's own deadline for a join
_MAX_ANSWER_BYTES = 8 * 2**20
_OUT_OF_SOCKETS = (errno.EMFILE, errno.ENFILE, errno.EADDRNOTAVAIL)


class RetryableError(TickroomError):
    """The same request may work after `wait_s`."""

    def __init__(self, code: str, message: str, wait_s: float = 1) -> None:
        super().__init__(code, message)
        self.wait_s = wait_s


class Api:
    def __init__(self, url: str) -> None:
        self.url = url.rstrip("/")
        try:
            self._parts = urlsplit(self.url)
            is_valid = self._parts.scheme in ("http", "https") and self._parts.hostname and self._parts.port != 0
        except ValueError:
            is_valid = False
        if not is_valid:
            raise TickroomError("invalid_url", f"{url!r} is not an http:// or https:// URL.")

    def request(self, method: str, path: str, body: Mapping[str, Any] | None = None, token: str | None = None) -> Any:
        headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {token}"} if token else {})
        data = None if body is None else json.dumps(body).encode()
        try:
            with contextlib.closing(http.client.HTTPConnection(self._parts.netloc)) as connection:
                connection.sock = connect(self._parts)
                connection.request(method, self._parts.path + path, data, headers)
                response = connection.getresponse()
                answer = response.read(_MAX_ANSWER_BYTES)
        except (OSError, http.client.HTTPException) as error:
            raise unanswered(error) from error
        if response.status == 200:
            with contextlib.suppress(ValueError):
                return json.loads(answer)
        raise refusal(response.status, response.headers.get("Retry-After"), answer)


def connect(parts: SplitResult) -> socket.socket:
    """Directly: a proxy named in the environment would become part of what is measured."""
    secure = parts.scheme in ("https", "wss")
    line = socket.create_connection((parts.hostname, parts.port or (443 if secure else 80)), REQUEST_S)
    line.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return _tls().wrap_socket(line, server_hostname=parts.hostname) if secure else line


@cache
def _tls() -> ssl.SSLContext:
    return ssl.create_default_context()


def refusal(status: int, retry_after: str | None, body: bytes | None) -> TickroomError:
    try:
        error = json.loads(body or b"")["error"]
        code, message = str(error["code"]), str(error["message"])
    except (ValueError, LookupError, TypeError):
        code, message = "bad_answer", f"The answer had status {status}, and was not a gateway's."
    if status == 429 or status >= 500:
        return RetryableError(code, message, int(retry_after) if retry_after and retry_after.isdecimal() else 1)
    return TickroomError(code, message)


def unanswered(error: Exception) -> RetryableError:
    if isinstance(error, ConnectionResetError | BrokenPipeError):
        return RetryableError("connection_closed", "The connection was closed before any answer.")
    if isinstance(error, OSError) and error.errno in _OUT_OF_SOCKETS:
        return RetryableError("generator_sockets", f"The generator cannot open a socket: {error.strerror}.")
    return RetryableError("gateway_unreachable", f"The gateway did not answer: {str(error) or type(error).__name__}.")
