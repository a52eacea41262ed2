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
from tickroom_actors.archive.exporting import export
from tickroom_actors.archive.importing import restore
from tickroom_actors.draining import check_node, rooms_on, set_draining
from tickroom_actors.store.watch import Watch
from tickroom_gateway import audit, cluster, schemas
from tickroom_gateway.api import Call, Routes
from tickroom_gateway.operators import Scope
from tickroom_gateway.schemas import BOOLEAN, ID, INTEGER, NAME, OBJECT, TEXT, about, array, or_null, record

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
async def get_cluster(call: Call) -> dict[str, Any]:
    """Nodes, games and builds, with their rooms and players."""
    return await cluster.survey(call.gateway.store)


@routes.add("GET", "/v1/cluster/samples", scope=Scope.READ, query=_AFTER, reply=record({"items": array(OBJECT)}))
async def read_cluster_samples(call: Call) -> dict[str, Any]:
    """Tick time, budget, players and traffic over all rooms, for the last five minutes."""
    return {
        "items": await Watch(call.gateway.store.redis).samples(time.time_ns() // 10**6, call.parameters["after_ms"])
    }


@routes.add("GET", "/v1/metrics", scope=Scope.READ, reply="text/plain")
async def get_cluster_metrics(call: Call) -> web.Response:
    """The metrics of all rooms and nodes, for Prometheus. Every gateway gives the same, so scrape one."""
    return web.Response(body=await cluster.metrics(call.gateway.store), headers=PROMETHEUS)


@routes.add("PUT", "/v1/nodes/{node}/drain", scope=Scope.ADMIN, reply=_NODE)
async def drain_node(call: Call) -> dict[str, Any]:
    """Has the warden move every room off the node, with sockets open, and place no more there."""
    return await _set_draining(call, True)


@routes.add("DELETE", "/v1/nodes/{node}/drain", scope=Scope.ADMIN, reply=_NODE)
async def undrain_node(call: Call) -> dict[str, Any]:
    """Puts the node back in service."""
    return await _set_draining(call, False)


@routes.add("GET", "/v1/audit", scope=Scope.READ, query=_TRAIL, reply=_AUDIT)
async def read_audit(call: Call) -> dict[str, Any]:
    """Who asked for what, newest first."""
    asked = call.parameters
    entries, following = await audit.read(call.gateway.store, asked["trail"], asked["cursor"], asked["limit"])
    return {"entries": entries, "next": following}


@routes.add("POST", "/v1/export", scope=Scope.ADMIN, reply=_FILE)
async def export_data(call: Call) -> web.StreamResponse:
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
async def import_data(call: Call) -> dict[str, Any]:
    """Fills a store that has no rooms or characters from an export."""
    with tempfile.TemporaryFile() as file:
        await _receive(call.request, file)
        return await restore(call.gateway.store, file)


async def _receive(request: web.Request, file: IO[bytes]) -> None:
    try:
        while chunk := await asyncio.wait_for(request.content.readany(), STALL_S):
            if file.tell() + len(chunk) > MAX_IMPORT_BYTES:
                raise TickroomError("body_too_large", f"The export has over {MAX_IMPORT_BYTES} bytes.")
            await asyncio.to_thread(file.write, chunk)
    except TimeoutError:
        raise TickroomError("request_timeout", f"Nothing of the export arrived for {STALL_S} s.") from None
    except web.RequestPayloadError:
        raise TickroomError("invalid_request", "The body is not valid HTTP.") from None


async def _set_draining(call: Call, draining: bool) -> dict[str, Any]:
    store, node = call.gateway.store, call.parameters["node"]
    await check_node(store, node)
    await set_draining(store, node, draining)
    return {"name": node, "rooms": len(await rooms_on(store, node)), "draining": draining}
