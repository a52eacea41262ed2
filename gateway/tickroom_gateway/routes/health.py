"""For load balancers and Prometheus."""

from __future__ import annotations

import asyncio
from typing import Any

from aiohttp import web
from prometheus_client import generate_latest

from tickroom_actors.errors import Unavailable
from tickroom_gateway import schemas
from tickroom_gateway.api import Call, Routes

READY_S = 2.0

routes = Routes()


@routes.add("GET", "/healthz", reply=schemas.STATUS)
async def get_health(call: Call) -> dict[str, Any]:
    """The process is alive. A restart would cure nothing else, so nothing else is checked."""
    return {"status": "ok"}


@routes.add("GET", "/readyz", reply=schemas.STATUS)
async def get_readiness(call: Call) -> dict[str, Any]:
    """Redis takes writes, and the gateway is not shutting down."""
    try:
        async with asyncio.timeout(READY_S):
            # A replica, or a Redis that is full, would answer a ping.
            await call.gateway.store.redis.call("SET", "tr:gateway:ready", 1, "EX", 60)
    except TimeoutError:
        raise Unavailable("store_unavailable", f"Redis did not answer within {READY_S:g} s.") from None
    return {"status": "ready"}


@routes.add("GET", "/metrics", reply="text/plain")
async def get_metrics(call: Call) -> web.Response:
    """This gateway's metrics, for Prometheus."""
    body = generate_latest(call.gateway.metrics.registry)
    return web.Response(body=body, headers={"Content-Type": "text/plain; version=0.0.4; charset=utf-8"})
