"""Large bodies to and from a gateway, with progress."""

from __future__ import annotations

import contextlib
import http.client
import json
import sys
from collections.abc import Iterator
from typing import Any

import click

from tickroom.bundle.build import MAX_BUILD_BYTES
from tickroom.errors import TickroomError
from tickroom_cli.remote import OPERATOR_TOKEN_VARIABLE, Remote

_CHUNK_BYTES = 2**18
_SILENCE_LIMIT_S = 120


class Transfers(Remote):
    def upload(self, path: str, data: bytes, label: str) -> Any:
        headers = {"Content-Type": "application/octet-stream", "Content-Length": str(len(data))}
        return json.loads(self._exchange("POST", path, _chunks(data, label), headers))

    def download(self, path: str) -> bytes:
        return self._exchange("GET", path, None, {})

    def _exchange(self, method: str, path: str, body: Iterator[bytes] | None, headers: dict[str, str]) -> bytes:
        kind = http.client.HTTPSConnection if self._parts.scheme == "https" else http.client.HTTPConnection
        headers["Authorization"] = f"Bearer {self._token}"
        try:
            with contextlib.closing(kind(self._parts.netloc, timeout=_SILENCE_LIMIT_S)) as connection:
                with contextlib.suppress(BrokenPipeError, ConnectionResetError):  # a refusal may cut an upload short
                    connection.request(method, self._parts.path + path, body, headers)
                response = connection.getresponse()
                data = response.read(2 * MAX_BUILD_BYTES)
        except (OSError, http.client.HTTPException) as error:
            raise TickroomError("unreachable", f"No gateway answers at {self.url}: {error}.") from error
        except ValueError as error:  # its text would quote the header
            raise TickroomError("token_invalid", f"{OPERATOR_TOKEN_VARIABLE} cannot be sent in a header.") from error
        if body is not None or response.status != 200:
            self._read(response.status, data)  # raises a refusal
        return data


def _chunks(data: bytes, label: str) -> Iterator[bytes]:
    with click.progressbar(length=len(data), label=label, file=sys.stderr) as bar:
        for start in range(0, len(data), _CHUNK_BYTES):
            yield data[start : start + _CHUNK_BYTES]
            bar.update(_CHUNK_BYTES)
