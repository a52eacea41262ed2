import logging

import pytest

from support.gateways import eventually, open_front
from support.hosts import LocalHosts
from support.operating import TOKENS, Operator


@pytest.fixture
async def hosts(redis_url):
    async with LocalHosts(redis_url, spares=3, checkpoint_s=600) as running:
        await eventually(running.store.hosts.list, "a host")
        yield running


@pytest.fixture
async def operator(redis_url, hosts, caplog):
    """A gateway with the game `mine`. It must meet no exception that it did not expect."""
    async with open_front(redis_url, tokens=TOKENS) as front:
        running = Operator(front)
        await running.deploy()
        yield running
    failures = [each for each in caplog.get_records("call") if each.levelno >= logging.ERROR and each.exc_info]
    assert not failures, caplog.text
