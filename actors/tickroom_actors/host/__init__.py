"""A host: one process that runs one room at a time. It is plain asyncio; Ray only starts and stops it."""

from tickroom_actors.host.host import Host
from tickroom_actors.host.settings import HostSettings

__all__ = ["Host", "HostSettings"]
