import logging

import pytest

from support.gateways import OPERATOR
from support.studio import SECRET, SIGN_IN, deploy_realm, open_service
from tickroom.backend import Backend


@pytest.fixture
def gateway_settings():
    return SIGN_IN


@pytest.fixture
async def front(start):
    started = await start()
    await deploy_realm(started)
    return started


@pytest.fixture
async def backend(front):
    async with Backend(front.url, "realm", OPERATOR) as client:
        yield client


@pytest.fixture
async def shop(backend):
    async with open_service() as service:
        await backend.set_service("shop", service.url, SECRET)
        yield service


@pytest.fixture(autouse=True)
def no_logged_failure(caplog):
    yield
    failures = [each.getMessage() for each in caplog.get_records("call") if each.levelno >= logging.ERROR]
    assert not [each for each in failures if "could not be loaded: The option" not in each]
