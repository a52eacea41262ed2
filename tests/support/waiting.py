"""Tests wait on a condition, and never sleep."""

import asyncio
import inspect


async def until(condition, what, timeout=60):
    """Polls until `condition()`, which may be a coroutine, is true, and returns what it gave."""
    clock = asyncio.get_running_loop().time
    deadline = clock() + timeout
    while True:
        value = condition()
        if inspect.isawaitable(value):
            value = await value
        if value:
            return value
        assert clock() < deadline, f"Waited {timeout} s for {what}."
        await asyncio.sleep(0.02)
