import logging

import pytest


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
