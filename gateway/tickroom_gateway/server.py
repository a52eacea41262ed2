"""Runs a gateway on a port."""

from __future__ import annotations

import asyncio
import contextlib
import socket
from collections.abc import AsyncIterator

from aiohttp import web

from tickroom.errors import TickroomError
from tickroom_actors.access import Rooms
from tickroom_actors.store import Store
from tickroom_gateway.app import create_app
from tickroom_gateway.errors import error_response, quoted
from tickroom_gateway.gateway import Gateway
from tickroom_gateway.settings import Settings
from tickroom_gateway.signing import shared_secret

IDLE_S = 75  # for a request's headers to arrive; above the 60 s for which common proxies reuse a connection
SHUTDOWN_S = 3  # for requests in flight
_BACKLOG = 2048  # a lost gateway's clients all come at once


@contextlib.asynccontextmanager
async def serve(
    settings: Settings, host: str = "127.0.0.1", port: int = 0, sock: socket.socket | None = None
) -> AsyncIterator[Gateway]:
    """Serves while the block runs. On leaving it, clients are told to resume elsewhere."""
    async with contextlib.AsyncExitStack() as stack:
        sock = stack.enter_context(sock or _bind(host, port))
        store = await Store.open(settings.redis_url)
        stack.push_async_callback(store.close)
        rooms = Rooms(store, deadline_s=settings.limits.room_wait_s)
        stack.push_async_callback(rooms.close)
        gateway = Gateway(settings, store, rooms, settings.secret or await shared_secret(store), _url_of(sock))
        runner = web.AppRunner(create_app(gateway), shutdown_timeout=SHUTDOWN_S)
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        listener = await _listen(runner, sock, settings.limits.connections)
        stack.callback(listener.close)
        stack.push_async_callback(gateway.sockets.drain)
        yield gateway


class _Connection(web.RequestHandler):
    def handle_error(
        self, request: web.BaseRequest, status: int = 500, exc: BaseException | None = None, message: str | None = None
    ) -> web.StreamResponse:
        """Bytes that are not HTTP get a coded error too, and no traceback in the log."""
        if status != 400:
            return super().handle_error(request, status, exc, message)
        cause = quoted((message or "").partition("\n")[0])
        response = error_response(TickroomError("invalid_request", f"The request is not valid HTTP: {cause}."))
        response.force_close()
        return response


class _TurnAway(asyncio.Protocol):
    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        transport.close()


async def _listen(runner: web.AppRunner, sock: socket.socket, most: int) -> asyncio.Server:
    loop, server = asyncio.get_running_loop(), runner.server
    assert server is not None

    def accept() -> asyncio.Protocol:
        if len(server.connections) >= most:
            return _TurnAway()
        return _Connection(server, loop=loop, keepalive_timeout=IDLE_S, auto_decompress=False, access_log=None)  # type: ignore[arg-type]

    return await loop.create_server(accept, sock=sock, backlog=_BACKLOG)


def _bind(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, dualstack_ipv6=host == "::")
    except (OSError, OverflowError) as error:
        raise TickroomError("port_unavailable", f"Cannot listen on {host} port {port}: {error}.") from None


def _url_of(sock: socket.socket) -> str:
    host, port, *_ = sock.getsockname()
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
