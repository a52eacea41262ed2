"""What the commands that run until they are stopped have in common."""

from __future__ import annotations

import asyncio
import contextlib
import errno
import logging
import os
import re
import resource
import signal
import socket
from collections.abc import AsyncIterator, Callable, Coroutine
from typing import TYPE_CHECKING, Any

import click

from tickroom.errors import TickroomError
from tickroom.keys import find_key

if TYPE_CHECKING:
    from tickroom_actors.store import Store

SECRET_VARIABLE = "TICKROOM_SECRET"

_WANTED_OPEN_FILES = 65536
_CANCEL_AGAIN_S = 3


def _given_or_found(ctx: click.Context, parameter: click.Parameter, url: str | None) -> str:
    if url:
        return url
    if key := find_key("TICKROOM_REDIS_URL"):
        return key.value
    raise click.MissingParameter("Pass it, or store the key TICKROOM_REDIS_URL.", ctx, parameter)


redis_option = click.option(
    "--redis",
    "redis_url",
    envvar="TICKROOM_REDIS_URL",
    show_envvar=True,
    callback=_given_or_found,
    metavar="URL",
    help="redis://, rediss:// or redis+sentinel://, with a password if it has one.",
)


def ray_option(*, required: bool) -> Callable[[Callable[..., None]], Callable[..., None]]:
    def check(_: click.Context, __: click.Parameter, address: str | None) -> str | None:
        if address is not None and not re.fullmatch(r"(\[[0-9a-fA-F:]+\]|[\w.-]+):\d{1,5}", address):
            raise click.BadParameter("it takes the form HOST:PORT.")
        return address

    return click.option(
        "--ray", "ray_address", required=required, callback=check, metavar="HOST:PORT", help="The head of Ray."
    )


def listen(host: str, port: int, flag: str = "--port") -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        advice = f" Choose another with {flag}." if error.errno in (errno.EADDRINUSE, errno.EACCES) else ""
        raise TickroomError("port_unavailable", f"Cannot listen on {host}:{port}: {cause}.{advice}") from error


@contextlib.asynccontextmanager
async def open_store(redis_url: str) -> AsyncIterator[Store]:
    from tickroom_actors.store import Store

    store = await Store.open(redis_url)
    try:
        yield store
    finally:
        await store.close()


def run_service(main: Callable[[], Coroutine[Any, Any, None]], *, terse: bool = False) -> None:
    """Runs `main` until SIGINT, SIGTERM or SIGHUP cancels it, and lets it finish its cleanup.

    Later signals are ignored: `make` and terminals often send two, and a cleanup is bounded anyway.
    """
    import uvloop

    from tickroom_actors.base import logs

    if terse:
        logging.basicConfig(level=logging.WARNING, format="%(message)s")
    else:
        logs.configure()
    _raise_open_files_limit()
    uvloop.run(until_signalled(main()))


async def until_signalled(work: Coroutine[Any, Any, None]) -> None:
    """Cancels `work` at the first SIGINT, SIGTERM or SIGHUP, and waits for its cleanup."""
    task = asyncio.create_task(work)
    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as it is under nohup
        numbers.append(signal.SIGHUP)
    signalled = asyncio.Event()

    def stop() -> None:
        if not signalled.is_set():
            signalled.set()
            task.cancel()

    for number in numbers:
        asyncio.get_running_loop().add_signal_handler(number, stop)
    with contextlib.suppress(asyncio.CancelledError):
        await task


async def stoppable(work: Coroutine[Any, Any, None]) -> None:
    """In Python 3.11, `wait_for` drops a cancellation that meets its result, so one alone may not end a loop."""
    task = asyncio.create_task(work)
    try:
        await asyncio.shield(task)
    finally:
        while task.cancel():
            await asyncio.wait([task], timeout=_CANCEL_AGAIN_S)


def _raise_open_files_limit() -> None:
    """Every player is a socket, and many systems start a process with 256 or 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _WANTED_OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _WANTED_OPEN_FILES)
    if 0 <= soft < wanted:
        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
