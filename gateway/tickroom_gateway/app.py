"""What every request passes through: its address, its origin, its rate, and a coded answer to any failure."""

from __future__ import annotations

import logging
import re
import time
from collections.abc import Awaitable, Callable
from functools import cache
from typing import Any

from aiohttp import web

from tickroom.errors import TickroomError
from tickroom_actors.base.errors import StoreUnavailable
from tickroom_gateway.api import schemas
from tickroom_gateway.api.audit import audited
from tickroom_gateway.api.openapi import describe_api
from tickroom_gateway.api.route import ApiCall, Route
from tickroom_gateway.gateway import Gateway
from tickroom_gateway.http.callers import Callers
from tickroom_gateway.http.errors import InternalError, error_response, quoted, shutting_down
from tickroom_gateway.http.origins import PREFLIGHT_HEADERS
from tickroom_gateway.http.rates import Bucket, RequestRate
from tickroom_gateway.http.replies import Replies
from tickroom_gateway.routes import ROUTES, assets

_CORS = web.RequestKey("cors", dict[str, str])
_PAGE_AND_SLASH = re.compile(r"(/console|/play/[\w-]+)/")
_WHILE_DRAINING = ("/healthz", "/metrics")
_log = logging.getLogger("tickroom.gateway")

_Serve = Callable[[ApiCall], Awaitable[web.StreamResponse]]


@ROUTES.add("GET", "/openapi.json", reply=schemas.OBJECT)
async def get_openapi(call: ApiCall) -> dict[str, Any]:
    """This description."""
    return _description()


@cache
def _description() -> dict[str, Any]:
    return describe_api(ROUTES)


def create_app(gateway: Gateway) -> web.Application:
    reception = _Reception(gateway)
    app = web.Application(middlewares=[reception.unrouted])
    for route in ROUTES:
        path = route.path.replace("{path}", "{path:.+}")
        for method in ("GET", "HEAD") if route.method == "GET" and route.reply else (route.method,):
            app.router.add_route(method, path, reception.handler(route))
    app.on_response_prepare.append(_add_headers)
    app.cleanup_ctx.append(lambda _: gateway.worker.running())
    app.cleanup_ctx.append(lambda _: gateway.queueing.running())
    return app


class _Reception:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._callers = Callers(gateway.settings)
        self._rate = RequestRate(gateway.settings.limits.requests_per_address)
        self._replies = Replies(gateway.settings.limits)
        self._outage_log = Bucket(per_second=0.1, burst_s=10)

    def handler(self, route: Route) -> Callable[[web.Request], Awaitable[web.StreamResponse]]:
        serve = audited(route)

        async def handle(request: web.Request) -> web.StreamResponse:
            return await self._answer(request, route.handler.__name__, serve)

        return handle

    @web.middleware
    async def unrouted(
        self, request: web.Request, handler: Callable[[web.Request], Awaitable[web.StreamResponse]]
    ) -> web.StreamResponse:
        if request.match_info.http_exception is None:
            return await handler(request)
        return await self._answer(request, "none", _serve_unrouted)

    async def _answer(self, request: web.Request, name: str, serve: _Serve) -> web.StreamResponse:
        started = time.perf_counter()
        try:
            call = self._admit(request)
            reply = await serve(call)
            response = await self._replies.send(request, reply, None if call.operator else call.caller.address)
        except TickroomError as error:
            if isinstance(error, StoreUnavailable) and not self._outage_log.take(time.monotonic()):
                _log.warning("%s", error)
            response = error_response(error)
        except Exception as error:
            if isinstance(error, ConnectionError) and (request.transport is None or request.transport.is_closing()):
                return web.Response(status=400)  # the client has gone, and nobody will read this
            _log.exception("%s %s failed.", request.method, quoted(request.path))
            response = error_response(InternalError())
        self._gateway.metrics.answered(name, response.status, started)
        return response

    def _admit(self, request: web.Request) -> ApiCall:
        caller = self._callers.of(request)
        if (origin := request.headers.get("Origin")) is not None and not request.path.startswith(assets.ASSETS):
            request[_CORS] = self._gateway.origins.admit(origin, caller.base_url)
        if request.path not in (*_WHILE_DRAINING, "/readyz"):
            self._rate.spend(caller.address)
        if self._gateway.sockets.draining and request.path not in _WHILE_DRAINING and not _is_preflight(request):
            raise shutting_down()
        return ApiCall(self._gateway, request, caller)


def _is_preflight(request: web.Request) -> bool:
    """A page is never shown the answer to one, so a refusal has to wait for the request that follows."""
    return request.method == "OPTIONS" and "Access-Control-Request-Method" in request.headers


async def _serve_unrouted(call: ApiCall) -> web.StreamResponse:
    request, missed = call.request, call.request.match_info.http_exception
    if page := _PAGE_AND_SLASH.fullmatch(request.rel_url.raw_path):  # people type these addresses
        return web.Response(status=308, headers={"Location": str(request.rel_url.with_path(page[1], keep_query=True))})
    if not isinstance(missed, web.HTTPMethodNotAllowed):
        raise TickroomError("not_found", f"There is no route {quoted(request.path)}. /openapi.json lists them.")
    allowed = ", ".join(sorted(missed.allowed_methods))
    if _is_preflight(request):
        return web.Response(status=204, headers=PREFLIGHT_HEADERS | {"Access-Control-Allow-Methods": allowed})
    response = error_response(TickroomError("method_not_allowed", f"This route takes {allowed}."))
    response.headers["Allow"] = allowed
    return response


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(request.get(_CORS, {}))
    response.headers.setdefault("Cache-Control", "no-store")
    response.headers["Vary"] = "Origin, Accept-Encoding"
    response.headers["X-Content-Type-Options"] = "nosniff"
    response.headers["Server"] = "Tickroom"
