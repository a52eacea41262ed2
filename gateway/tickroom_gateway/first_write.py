"""Settles a race between gateways: the first value written stands."""

from __future__ import annotations

from tickroom_actors.store import Store
from tickroom_actors.store.backend import Script

_FIRST_WRITE = Script("""
if redis.call('SET', KEYS[1], ARGV[1], 'NX') and ARGV[2] ~= '' then redis.call('EXPIRE', KEYS[1], ARGV[2]) end
return redis.call('GET', KEYS[1])
""")


async def first_write(store: Store, key: str, value: str, seconds: int | None = None) -> str:
    """Writes `value` unless the key has one, and returns what it has now."""
    standing: bytes = await store.redis.run(_FIRST_WRITE, [key], [value, seconds or ""])
    return standing.decode()
