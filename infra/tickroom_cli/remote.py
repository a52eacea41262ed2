"""The operator's way to a gateway: TICKROOM_URL and TICKROOM_OPERATOR_TOKEN, or else this folder's stack."""

from __future__ import annotations

import contextlib
import http.client
import io
import json
import ssl
from collections.abc import Iterator, Mapping
from typing import IO, Any
from urllib.parse import urlencode, urlsplit

import click

from tickroom.errors import TickroomError
from tickroom.keys import find_key
from tickroom_cli.output import progress
from tickroom_cli.stack.data_folder import DEFAULT_DATA, LIVE_DATA, running_stack

OPERATOR_TOKEN_VARIABLE = "TICKROOM_OPERATOR_TOKEN"
DEFAULT_PORT = 8000

_ANSWER_LIMIT_S = 120
_MAX_ANSWER_BYTES = 32 * 2**20
_CHUNK_BYTES = 2**18

Body = bytes | IO[bytes] | dict[str, Any] | None

url_option = click.option(
    "--url", envvar="TICKROOM_URL", show_envvar=True, help="A gateway. By default, this folder's stack."
)


def gateway_url(given: str | None) -> str:
    return (given or _local_stack().get("url") or f"http://127.0.0.1:{DEFAULT_PORT}").rstrip("/")


def _local_stack() -> Mapping[str, str]:
    return running_stack(DEFAULT_DATA) or running_stack(LIVE_DATA)


class Remote:
    def __init__(self, url: str | None, token: str | None = None) -> None:
        self.url, local = gateway_url(url), _local_stack()
        local_token = local["operator_token"] if local.get("url") == self.url else None  # never sent anywhere else
        key = find_key(OPERATOR_TOKEN_VARIABLE)  # a dev stack takes its token from the environment, never from a file
        self.token = token or (key.value if key and not (key.file and local_token) else local_token)
        self._parts = urlsplit(self.url)
        if self._parts.scheme not in ("http", "https") or not self._parts.hostname:
            raise click.UsageError(f"{self.url!r} is not an http:// or https:// URL.")
        if not self.token:
            nearby = "run this in the folder where `tickroom dev` or `tickroom up` runs with its default --data"
            raise TickroomError("token_missing", f"Set {OPERATOR_TOKEN_VARIABLE}, or {nearby}.")

    def console_address(self) -> str:
        """The token is in the fragment, which no server sees."""
        return f"{self.url}/console#{urlencode({'token': self.token})}"

    def request(self, method: str, path: str, body: Body = None, *, patience_s: float = _ANSWER_LIMIT_S) -> Any:
        with self._send(method, path, body, patience_s) as response:
            return self._read(response.status, response.read(_MAX_ANSWER_BYTES))

    def upload(self, path: str, data: bytes, label: str) -> Any:
        from rich.console import Console
        from rich.progress import wrap_file

        terminal = Console(stderr=True)
        progress(label)
        hidden = not terminal.is_terminal
        with wrap_file(
            io.BytesIO(data), len(data), description="", console=terminal, transient=True, disable=hidden
        ) as body:
            return self.request("POST", path, body)

    def fetch(self, path: str) -> bytes:
        return b"".join(self._chunks("GET", path))

    def download(self, method: str, path: str, file: IO[bytes]) -> None:
        for chunk in self._chunks(method, path):  # apart, so that a full disk is not blamed on the gateway
            file.write(chunk)

    def _chunks(self, method: str, path: str) -> Iterator[bytes]:
        with self._send(method, path, None, _ANSWER_LIMIT_S) as response:
            if response.status != 200:
                self._read(response.status, response.read(_MAX_ANSWER_BYTES))
            try:
                yield from iter(lambda: response.read(_CHUNK_BYTES), b"")
            except (ConnectionError, http.client.IncompleteRead) as error:
                raise TickroomError("cut_short", "The gateway's answer broke off; its log has the cause.") from error

    @contextlib.contextmanager
    def _send(self, method: str, path: str, body: Body, patience_s: float) -> Iterator[http.client.HTTPResponse]:
        headers = {"Authorization": f"Bearer {self.token}"}
        if body is not None:
            headers["Content-Type"] = "application/json" if isinstance(body, dict) else "application/octet-stream"
        data = json.dumps(body).encode() if isinstance(body, dict) else body
        kind = http.client.HTTPSConnection if self._parts.scheme == "https" else http.client.HTTPConnection
        try:
            with contextlib.closing(kind(self._parts.netloc, timeout=patience_s, blocksize=_CHUNK_BYTES)) as connection:
                with contextlib.suppress(BrokenPipeError, ConnectionResetError):  # a refusal may cut an upload short
                    connection.request(method, self._parts.path + path, data, headers)
                yield connection.getresponse()
        except ssl.SSLCertVerificationError as error:
            cause = f"The certificate of {self.url} is not trusted: {error.verify_message.rstrip('.')}."
            cure = "If it is from a private authority, set SSL_CERT_FILE to that authority's root.crt."
            raise TickroomError("gateway_unreachable", f"{cause} {cure}") from error
        except (OSError, http.client.HTTPException) as error:
            raise TickroomError("gateway_unreachable", f"No gateway answers at {self.url}: {error}.") from error
        except ValueError as error:  # its text would quote the header
            raise TickroomError("invalid_token", f"{OPERATOR_TOKEN_VARIABLE} cannot be sent in a header.") from error

    def _read(self, status: int, data: bytes) -> Any:
        with contextlib.suppress(ValueError, LookupError, TypeError):
            answer = json.loads(data)
            if 200 <= status < 300:
                return answer
            raise TickroomError(str(answer["error"]["code"]), str(answer["error"]["message"]))
        raise TickroomError("bad_answer", f"{self.url} answered with status {status}, and not as a gateway would.")
