"""What a Redis URL says: redis-py's forms, a form for Sentinel, and Tickroom's own options."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

import redis
from redis.asyncio import ConnectionPool
from redis.asyncio.connection import parse_url
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.driver_info import DriverInfo

from tickroom.errors import TickroomError

Place = tuple[str, int]

_SENTINEL_PORT = 26379
_FORMS = (
    "A Redis URL looks like redis://[user:password@]host:port/0, rediss://..., unix:///path or "
    "redis+sentinel://[user:password@]host:port,host:port/NAME."
)
_ESCAPES = "A /, ? or # in a Redis password must be written as %2F, %3F or %23."


@dataclass(frozen=True)
class RedisAddress:
    options: dict[str, Any] = field(repr=False)  # for redis-py's connections
    replicas: int = 0  # that must have a write before it counts as done
    sentinels: tuple[Place, ...] = ()
    service: str = ""  # the Sentinels' name for the primary
    sentinel_login: dict[str, str | None] = field(default_factory=dict, repr=False)

    @classmethod
    def parse(cls, url: str) -> RedisAddress:
        """No error quotes the URL: when it is mistyped, any part may belong to the password."""
        try:
            parts = urlsplit(url.strip())
            # The password's own character has ended the host, and so the real host lies further on.
            if parts.scheme != "unix" and ("@" in parts.path + parts.fragment or _ends_in_query(url)):
                raise TickroomError("invalid_redis_url", _ESCAPES)
            address = cls._read(url.strip())
            address.pool(None, 1).make_connection()  # type: ignore[no-untyped-call]  # refuses an unknown option
        except (ValueError, TypeError):
            raise TickroomError("invalid_redis_url", _FORMS) from None
        return address

    @classmethod
    def _read(cls, url: str) -> RedisAddress:
        parts = urlsplit(url)
        query = dict(parse_qsl(parts.query, keep_blank_values=True))
        replicas = query.pop("wait_for_replicas", "0")
        if not replicas.isdecimal():
            raise TickroomError("invalid_redis_url", "In a Redis URL, wait_for_replicas takes a whole number.")
        if not parts.scheme.endswith("+sentinel"):
            return cls(dict(parse_url(f"{url.partition('?')[0]}?{urlencode(query)}")), int(replicas))
        login = {name: query.pop(f"sentinel_{name}", None) for name in ("username", "password")}
        credentials, at, hosts = parts.netloc.rpartition("@")
        places = [urlsplit(f"//{each}") for each in hosts.split(",")]
        service, _, database = parts.path.strip("/").partition("/")
        if not (service and all(each.hostname for each in places)):
            raise ValueError
        sentinels = tuple((str(each.hostname), each.port or _SENTINEL_PORT) for each in places)
        plain = f"{parts.scheme.removesuffix('+sentinel')}://{credentials}{at}primary/{database}?{urlencode(query)}"
        return cls(dict(parse_url(plain)), int(replicas), sentinels, unquote(service), login)

    def pool(self, place: Place | None, timeout_s: float, **instead: Any) -> ConnectionPool:
        """Makes connections to one server: with no `place`, to the URL's own."""
        ours = {
            "driver_info": DriverInfo(lib_version=redis.__version__),  # or each connection searches the packages for it
            "retry": Retry(NoBackoff(), 0),  # callers retry, because only they know what a repeat means
            "socket_timeout": None,  # see connections.py
            "socket_connect_timeout": timeout_s,
        }
        where = {"host": place[0], "port": place[1]} if place else {}
        by_tcp = {} if "path" in self.options else {"socket_keepalive": True}
        only_replies = {"protocol": 2}  # whatever the URL says: in 3, a server may speak unasked
        options: dict[str, Any] = ours | by_tcp | self.options | only_replies | where | instead
        return ConnectionPool(**options)


def _ends_in_query(url: str) -> bool:
    before, _, query = url.partition("?")
    return "@" not in before and "@" in query.partition("=")[0]
