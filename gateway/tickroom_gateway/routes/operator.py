"""What needs the operator's token. Each route names its scope."""

from __future__ import annotations

import asyncio
import logging
from typing import Any

from tickroom.bundle.build import MAX_BUILD_BYTES, Build
from tickroom_actors.store.records import RoomRecord
from tickroom_gateway import schemas
from tickroom_gateway.api import Call, Routes, read_body
from tickroom_gateway.operators import Scope

routes = Routes()
_log = logging.getLogger("tickroom.gateway")


@routes.add("GET", "/v1/rooms", scope=Scope.READ, query=schemas.PAGING, reply=schemas.ROOMS)
async def list_rooms(call: Call) -> dict[str, Any]:
    """A page of all rooms, those awake first."""
    page = await call.gateway.rooms.directory(call.parameters["cursor"] or None, call.parameters["limit"])
    return {"rooms": [_room(each) for each in page.rooms], "next": page.next}


@routes.add("POST", "/v1/games/{game}/rooms", scope=Scope.BACKEND, body=schemas.NEW_ROOM, reply=schemas.ROOM)
async def create_room(call: Call) -> dict[str, Any]:
    """Finds or creates a named room. It starts when its first player joins."""
    game, body = call.parameters["game"], call.body
    return _room(
        await call.gateway.matchmaker.create_named(game, body["room"], body.get("kind"), body.get("options", {}))
    )


@routes.add("POST", "/v1/builds", scope=Scope.DEPLOY, body="application/octet-stream", reply=schemas.DEPLOYED)
async def deploy(call: Call) -> dict[str, Any]:
    """Stores a build, and makes it the one that new rooms use."""
    async with call.gateway.uploading:  # a build is held in memory whole
        data = await read_body(call.request, MAX_BUILD_BYTES, call.gateway.settings.limits.upload_s)
        build = await asyncio.to_thread(Build.from_bytes, data)
        await call.gateway.store.builds.publish(build)
    _log.info("Build %s of %s was deployed from %s.", build.id, build.game, call.caller.address)
    return {"game": build.game, "build": build.id}


@routes.add("GET", "/v1/games/{game}/results", scope=Scope.READ, query=schemas.PAGING, reply=schemas.RESULTS)
async def list_results(call: Call) -> dict[str, Any]:
    """The results of finished rounds, oldest first, from the cursor on."""
    store, game = call.gateway.store, call.parameters["game"]
    await store.builds.current(game)  # refuses an unknown game
    results, cursor = await store.results.read(game, call.parameters["cursor"] or None, call.parameters["limit"])
    return {"results": results, "cursor": cursor}


def _room(record: RoomRecord) -> dict[str, Any]:
    told = ("id", "game", "build", "kind", "name", "state", "generation", "tick", "players")
    owner = record.owner
    return {key: getattr(record, key) for key in told} | {
        "node": owner.node if owner else None,
        "pid": owner.pid if owner else None,
        "reason": record.reason or None,
    }
