"""Tickroom's own keys, as the commands that run a deployment need them."""

from __future__ import annotations

import logging
import os

from tickroom.errors import TickroomError
from tickroom.keys import OWN_KEYS, find_key, key_folders

LEAST_SECRET_LENGTH = 32

_log = logging.getLogger(__name__)


def required_secret(name: str) -> str:
    key = find_key(name)
    if key is None:
        home, workspace = key_folders()
        fault = f"is not in the environment, nor in {home}, nor in {workspace}"
    elif len(key.value) < LEAST_SECRET_LENGTH:
        fault = f"in {key.source} has fewer than {LEAST_SECRET_LENGTH} characters"
    else:
        return key.value
    raise TickroomError("secret_missing", f"{name} {fault}. Make one with `openssl rand -hex 32`.")


def environment_with_keys() -> dict[str, str]:
    """A copy: a key from a file never enters the real environment, where child processes would inherit it."""
    return {**os.environ, **{key.name: key.value for key in map(find_key, OWN_KEYS) if key}}


def log_sources(*names: str) -> None:
    for key in filter(None, map(find_key, names)):
        _log.info("%s comes from %s.", key.name, key.source)
