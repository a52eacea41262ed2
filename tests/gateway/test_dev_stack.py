import asyncio
from collections import Counter

import aiohttp

from support.gateways import Front


async def test_the_default_limits_let_two_hundred_join_at_once_from_one_address(stack):
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as http:
        front = Front(stack.url, http)
        replies = await asyncio.gather(*(front.join(game="quiz", room="a crowd") for _ in range(200)))
    assert Counter(each.error for each in replies) == {(200, None): 12, (409, "room_full"): 188}
