"""What an operator sees of the whole cluster, and does to its nodes and its data."""

from __future__ import annotations

import asyncio
import contextlib
import logging
import tempfile
import time
from typing import IO, Any

from aiohttp import web

from tickroom.errors import TickroomError
from tickroom_actors.base.retry import time_limit
from tickroom_actors.store.archive.exporting import export
from tickroom_actors.store.archive.importing import restore
from tickroom_gateway.api import audit, overview, schemas
from tickroom_gateway.api.route import ApiCall, Routes
from tickroom_gateway.api.schemas import BOOLEAN, ID, INTEGER, NAME, OBJECT, TEXT, about, array, or_null, record
from tickroom_gateway.auth.operators import Scope

routes = Routes()

MAX_IMPORT_BYTES = 64 * 2**30
STALL_S = 60  # for a client to send or take the next piece of an export
PROMETHEUS = {"Content-Type": "text/plain; version=0.0.4; charset=utf-8"}

_FILE = "application/octet-stream"
_NODE = record({"name": TEXT, "rooms": INTEGER, "draining": BOOLEAN}, {"players": INTEGER, "spares": INTEGER})
_GAME = record(
    {"id": NAME, "build": ID, "awake": INTEGER, "resting": INTEGER, "players": INTEGER, "closed": or_null(TEXT)}
    | {"builds": about(array(record({"id": ID, "rooms": INTEGER})), "The current one, and those that rooms run.")}
)
_CLUSTER = record(
    {"warden": BOOLEAN, "capacity": TEXT, "waiting": INTEGER, "aside": INTEGER}
    | {"nodes": array(_NODE), "games": array(_GAME)}
)
_AFTER = {"after_ms": {"type": "integer", "minimum": 0, "default": 0}}
_TRAIL = schemas.PAGING | {"trail": {"type": "string", "enum": list(audit.TRAILS), "default": audit.TRAILS[0]}}
_AUDIT = record({"entries": array(OBJECT), "next": or_null(TEXT)})
_IMPORTED = record({"keys": INTEGER, "rooms": INTEGER, "characters": INTEGER})

_log = logging.getLogger("tickroom.gateway")


@routes.add("GET", "/v1/cluster", scope=Scope.READ, reply=_CLUSTER)
async def get_cluster(call: ApiCall) -> dict[str, Any]:
    """Nodes, games and builds, with their rooms and players."""
    return await overview.survey(call.gateway.store)


@routes.add("GET", "/v1/cluster/samples", scope=Scope.READ, query=_AFTER, reply=record({"items": array(OBJECT)}))
async def read_cluster_samples(call: ApiCall) -> dict[str, Any]:
    """Tick time, budget, players and traffic over all rooms, for the last five minutes."""
    return {"items": await call.gateway.store.telemetry.samples(time.time_ns() // 10**6, call.parameters["after_ms"])}


@routes.add("GET", "/v1/metrics", scope=Scope.READ, reply="text/plain")
async def get_cluster_metrics(call: ApiCall) -> web.Response:
    """The metrics of all rooms and nodes, for Prometheus. Every gateway gives the same, so scrape one."""
    return web.Response(body=await overview.metrics(call.gateway.store), headers=PROMETHEUS)


@routes.add("PUT", "/v1/nodes/{node}/drain", scope=Scope.ADMIN, reply=_NODE)
async def drain_node(call: ApiCall) -> dict[str, Any]:
    """Has the warden move every room off the node, with sockets open, and place no more there."""
    return await _set_draining(call, True)


@routes.add("DELETE", "/v1/nodes/{node}/drain", scope=Scope.ADMIN, reply=_NODE)
async def undrain_node(call: ApiCall) -> dict[str, Any]:
    """Puts the node back in service."""
    return await _set_draining(call, False)


@routes.add("GET", "/v1/audit", scope=Scope.READ, query=_TRAIL, reply=_AUDIT)
async def read_audit(call: ApiCall) -> dict[str, Any]:
    """Who asked for what, newest first."""
    asked = call.parameters
    entries, following = await call.gateway.store.audit.read(asked["trail"], asked["cursor"], asked["limit"])
    return {"entries": entries, "next": following}


@routes.add("POST", "/v1/export", scope=Scope.ADMIN, reply=_FILE)
async def export_data(call: ApiCall) -> web.StreamResponse:
    """All stored data as of one instant, secrets included. Rooms pause briefly at its end."""
    response = web.StreamResponse(headers={"Content-Type": _FILE})
    async with contextlib.aclosing(export(call.gateway.settings.redis_url)) as pieces:
        header = await anext(pieces)  # until here, a failure can still be answered
        await response.prepare(call.request)
        try:
            await response.write(header)
            async for piece in pieces:
                async with asyncio.timeout(STALL_S):
                    await response.write(piece)
        except (TickroomError, TimeoutError) as error:
            _log.warning("An export failed: %s", str(error) or "its reader stalled.")
            if call.request.transport:
                call.request.transport.abort()
            raise TickroomError("export_failed", "The export was cut short.") from error
    return response


@routes.add("POST", "/v1/import", scope=Scope.ADMIN, body=_FILE, reply=_IMPORTED)
async def import_data(call: ApiCall) -> dict[str, Any]:
    """Fills a store that has no rooms, characters or ratings from an export."""
    with tempfile.TemporaryFile() as file:
        await _receive(call.request, file)
        return await restore(call.gateway.store, file)


async def _receive(request: web.Request, file: IO[bytes]) -> None:
    stalled = TickroomError("request_timeout", f"Nothing of the export arrived for {STALL_S} s.")
    try:
        while not request.content.at_eof():
            async with time_limit(STALL_S, stalled):
                chunk = await request.content.readany()
            if file.tell() + len(chunk) > MAX_IMPORT_BYTES:
                raise TickroomError("body_too_large", f"The export has over {MAX_IMPORT_BYTES} bytes.")
            await asyncio.to_thread(file.write, chunk)
    except web.RequestPayloadError:
        raise TickroomError("invalid_request", "The body is not valid HTTP.") from None


async def _set_draining(call: ApiCall, draining: bool) -> dict[str, Any]:
    store, node = call.gateway.store, call.parameters["node"]
    await store.nodes.check(node)
    await store.nodes.set_draining(node, draining)
    return {"name": node, "rooms": len(await store.nodes.rooms_on(node)), "draining": draining}
