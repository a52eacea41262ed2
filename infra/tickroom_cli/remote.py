"""The operator's way to a gateway: TICKROOM_URL and TICKROOM_OPERATOR_TOKEN, or else the local dev stack."""

from __future__ import annotations

import contextlib
import http.client
import json
import os
from typing import Any
from urllib.parse import urlsplit

import click

from tickroom.errors import TickroomError
from tickroom_cli.stack.data_folder import DEFAULT_DATA, running_stack

OPERATOR_TOKEN_VARIABLE = "TICKROOM_OPERATOR_TOKEN"
DEFAULT_PORT = 8000

_ANSWER_LIMIT_S = 120
_MAX_ANSWER_BYTES = 32 * 2**20

url_option = click.option(
    "--url", envvar="TICKROOM_URL", show_envvar=True, help="A gateway. By default, the dev stack of this folder."
)


class Remote:
    def __init__(self, url: str | None) -> None:
        local = running_stack(DEFAULT_DATA)
        self.url = (url or local.get("url") or f"http://127.0.0.1:{DEFAULT_PORT}").rstrip("/")
        local_token = local["operator_token"] if local.get("url") == self.url else None  # never sent anywhere else
        self._token = os.environ.get(OPERATOR_TOKEN_VARIABLE, "").strip() or local_token
        self._parts = urlsplit(self.url)
        if self._parts.scheme not in ("http", "https") or not self._parts.hostname:
            raise click.UsageError(f"{self.url!r} is not an http:// or https:// URL.")
        if not self._token:
            raise TickroomError(
                "token_missing", f"Set {OPERATOR_TOKEN_VARIABLE}, or run this in the folder where `tickroom dev` runs."
            )

    def request(self, method: str, path: str, body: bytes | dict[str, Any] | None = None) -> Any:
        headers = {"Authorization": f"Bearer {self._token}"}
        if body is not None:
            headers["Content-Type"] = "application/zip" if isinstance(body, bytes) else "application/json"
            body = body if isinstance(body, bytes) else json.dumps(body).encode()
        kind = http.client.HTTPSConnection if self._parts.scheme == "https" else http.client.HTTPConnection
        try:
            with contextlib.closing(kind(self._parts.netloc, timeout=_ANSWER_LIMIT_S)) as connection:
                with contextlib.suppress(BrokenPipeError, ConnectionResetError):  # a refusal may cut an upload short
                    connection.request(method, self._parts.path + path, body, headers)
                response = connection.getresponse()
                return self._read(response.status, response.read(_MAX_ANSWER_BYTES))
        except (OSError, http.client.HTTPException) as error:
            raise TickroomError("unreachable", f"No gateway answers at {self.url}: {error}.") from error
        except ValueError as error:  # its text would quote the header
            raise TickroomError("token_invalid", f"{OPERATOR_TOKEN_VARIABLE} cannot be sent in a header.") from error

    def _read(self, status: int, data: bytes) -> Any:
        with contextlib.suppress(ValueError, LookupError, TypeError):
            answer = json.loads(data)
            if 200 <= status < 300:
                return answer
            raise TickroomError(str(answer["error"]["code"]), str(answer["error"]["message"]))
        raise TickroomError("bad_answer", f"{self.url} answered with status {status}, and not as a gateway would.")
