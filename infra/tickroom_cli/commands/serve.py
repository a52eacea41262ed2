"""`tickroom serve`"""

from __future__ import annotations

import asyncio
import logging
import os
import socket

import click

from tickroom_cli.remote import DEFAULT_PORT, OPERATOR_TOKEN_VARIABLE
from tickroom_cli.service import SECRET_VARIABLE, listen, redis_option, required_secret, run_service

_log = logging.getLogger(__name__)


@click.command()
@redis_option
@click.option("--host", default="127.0.0.1", help="The address to listen on; 0.0.0.0 for all.")
@click.option("--port", type=click.IntRange(0, 65535), default=DEFAULT_PORT)
def command(redis_url: str, host: str, port: int) -> None:
    """Run a gateway. Any number may share one Redis.

    It needs TICKROOM_SECRET and TICKROOM_OPERATOR_TOKEN. On SIGTERM, its players resume through the others.
    """
    required_secret(SECRET_VARIABLE)
    required_secret(OPERATOR_TOKEN_VARIABLE)
    with listen(host, port) as listener:
        run_service(lambda: _run(redis_url, listener))


async def _run(redis_url: str, listener: socket.socket) -> None:
    from tickroom_gateway.server import serve
    from tickroom_gateway.settings import Settings

    async with serve(Settings.from_environment(os.environ, redis_url=redis_url), sock=listener) as gateway:
        _log.info("The gateway is running at %s", gateway.url)
        await asyncio.Future()
