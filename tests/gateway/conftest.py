import contextlib
import logging

import pytest

from support.gateways import open_front
from support.hosts import LocalHosts


@pytest.fixture
async def hosts(redis_url):
    async with LocalHosts(redis_url, spares=3) as running:
        yield running


@pytest.fixture
async def start(redis_url, hosts):
    """Starts a gateway with the given settings."""
    async with contextlib.AsyncExitStack() as stack:
        yield lambda **settings: stack.enter_async_context(open_front(redis_url, **settings))


@pytest.fixture
async def front(start):
    """A gateway with the default settings, and the game `table` deployed."""
    started = await start()
    await started.deploy()
    return started


@pytest.fixture(autouse=True)
def no_logged_failure(caplog):
    """Whatever a client does, the gateway must not meet an exception that it did not expect."""
    yield
    records = caplog.get_records("call")
    assert not [each.getMessage() for each in records if each.levelno >= logging.ERROR and each.name != "tickroom.room"]
