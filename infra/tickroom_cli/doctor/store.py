"""Redis and its settings. Only reads are sent, and only to the one address, even if it is part of a Cluster."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from tickroom_cli import conda
from tickroom_cli.doctor.checks import Check, needed

_ANSWER_LIMIT_S = 3
_NEARLY_FULL = 0.9
_SET_URL = "export TICKROOM_REDIS_URL=redis://:PASSWORD@HOST:6379/0"


def check_redis(url: str | None, production: bool) -> list[Check]:
    if url is None:
        return [Check("redis", "todo", "none was given", _SET_URL) if production else _check_program()]
    timeouts = {"socket_timeout": _ANSWER_LIMIT_S, "socket_connect_timeout": _ANSWER_LIMIT_S}
    try:  # no error's text is shown: with a mistyped URL, even the host may be part of the password
        with redis.Redis.from_url(url, protocol=2, retry=Retry(NoBackoff(), 0), **timeouts) as client:
            info: Any = client.info()
            settings: Any = {}
            with contextlib.suppress(redis.ResponseError):  # managed services refuse CONFIG
                settings = client.config_get("appendfsync")
            has_password = bool(client.get_connection_kwargs().get("password"))
    except (ValueError, TypeError):
        return [Check("redis", "todo", "the URL is not redis://, rediss:// or unix:// as Redis knows them", _SET_URL)]
    except redis.AuthenticationError:
        return [Check("redis", "todo", "it refused the user name or password", _SET_URL)]
    except (redis.RedisError, OSError) as error:
        detail = f"no usable answer from the address given ({type(error).__name__}); start it, or correct the URL"
        return [Check("redis", "todo", detail, _SET_URL)]
    checks = [*_check_server(info), *_check_memory(info), _check_persistence(info, settings, production)]
    if not has_password:
        command = _setting("requirepass", '"$PASSWORD"')
        checks.append(Check("redis password", needed(production), "none: whoever reaches it owns every room", command))
    return checks


def _check_program() -> Check:
    for program in ("redis-server", "valkey-server"):
        if found := conda.on_path(program, r"v=(\d+)", (7,)):
            return Check("redis", "ok", f"none was given; `tickroom dev` starts {found}")
    if (fetched := conda.cache_folder() / "redis-server/bin/redis-server").exists():
        return Check("redis", "ok", f"none was given; `tickroom dev` starts {fetched}")
    return Check("redis", "optional", "none was given or is installed; one is fetched once by", "tickroom dev")


def _check_server(info: Mapping[str, Any]) -> Iterator[Check]:
    version = str(info.get("redis_version", "0"))
    if int(version.partition(".")[0]) < 7:
        yield Check("redis", "todo", f"{version} is too old; use 7 or later", _SET_URL)
    elif info.get("role") == "slave" and not info.get("cluster_enabled"):
        yield Check("redis", "todo", "this is a replica; use its primary", _SET_URL)
    else:
        yield Check("redis", "ok", f"{version} answers" + (", in cluster mode" if info.get("cluster_enabled") else ""))


def _check_memory(info: Mapping[str, Any]) -> Iterator[Check]:
    policy = info.get("maxmemory_policy", "noeviction")
    if policy == "noeviction":
        yield Check("redis eviction", "ok", policy)
    else:
        drops_saves = not policy.startswith("volatile")
        detail = f"{policy} can drop {'saves' if drops_saves else 'the keys that keep tickets one-use'}"
        yield Check("redis eviction", needed(drops_saves), detail, _setting("maxmemory-policy", "noeviction"))
    used, most = info.get("used_memory", 0), info.get("maxmemory", 0)
    detail = f"{used >> 20} MiB used" + (f" of {most >> 20}" if most else ", with no maxmemory")
    if most and used > _NEARLY_FULL * most:
        yield Check("redis memory", "todo", f"{detail}; rooms pause when it is full", _setting("maxmemory", 2 * used))
    else:
        yield Check("redis memory", "ok", detail)


def _check_persistence(info: Mapping[str, Any], settings: Mapping[str, str], production: bool) -> Check:
    name, sync = "redis persistence", settings.get("appendfsync")
    if not info.get("aof_enabled"):
        detail = "no append-only file: a restart loses all since the last snapshot"
        return Check(name, needed(production), detail, _setting("appendonly", "yes"))
    if info.get("aof_last_write_status", "ok") != "ok":
        return Check(name, "todo", "it cannot write its append-only file; look at its disk", "df -h")
    if sync == "no":
        detail = "appendfsync no: a power cut loses about 30 s"
        return Check(name, "optional", detail, _setting("appendfsync", "everysec"))
    return Check(name, "ok", f"append-only, appendfsync {sync or 'not disclosed'}")


def _setting(name: str, value: object) -> str:
    return f"redis-cli CONFIG SET {name} {value}  # and in redis.conf"
