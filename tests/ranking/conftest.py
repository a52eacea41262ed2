import logging

import pytest

from support.ranked import JWT_SETTINGS, ranked_build


@pytest.fixture
def gateway_settings():
    return JWT_SETTINGS


@pytest.fixture
async def front(start, hosts):
    await hosts.store.builds.publish(ranked_build(grace_s="inf", empty_s=0))
    return await start()


@pytest.fixture(autouse=True)
def no_logged_failure(caplog):
    yield
    assert not [each.getMessage() for each in caplog.get_records("call") if each.levelno >= logging.ERROR]
