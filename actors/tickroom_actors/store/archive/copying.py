"""Copies one shard's keys for an export, and copies them again when they change.

A leaderboard or a results stream may be far too large to read while writes are paused, and changes with every match. So
each is read whole only once, and after that only what changed in it is added:

- A script that changes an account's place on a board also writes that account's list of entries, and Redis reports
  both keys in one message. So the lists that changed name the members to read again.
- Results are only appended, and dropped from the old end. One that is dropped during the export stays in the file.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import AsyncIterator, Sequence

from tickroom_actors.base.batches import batched
from tickroom_actors.store import keys, standings
from tickroom_actors.store.archive import values
from tickroom_actors.store.archive.format import Record
from tickroom_actors.store.archive.shard import Shard

Records = AsyncIterator[list[Record]]


class Copier:
    def __init__(self, shard: Shard) -> None:
        self.shard = shard
        self._boards: dict[bytes, str] = {}  # those that the file has, each with its game
        self._last_results: dict[bytes, bytes] = {}  # by stream, the newest id that the file has

    async def copy(self, wanted: Sequence[bytes], batch: int) -> Records:
        for some in batched(wanted, batch):
            async for records in self.shard.read(some):
                yield self._noted(records)

    async def copy_again(self, changed: Sequence[bytes], batch: int) -> Records:
        """`changed` must be all that the shard reported at one time."""
        accounts, whole = defaultdict(list), []
        for game, account in filter(None, map(standings.owner_of_entries, changed)):
            accounts[game].append(account)
        for key in changed:
            if key in self._boards and (members := accounts[self._boards[key]]):
                async for record in self._scores(key, members):
                    yield [record]
            elif key in self._last_results:
                async for record in self.shard.read_on(key, b"stream", 0, self._last_results[key]):
                    yield self._noted([record])
            else:
                whole.append(key)
        async for records in self.copy(whole, batch):
            yield records

    async def _scores(self, board: bytes, accounts: Sequence[bytes]) -> AsyncIterator[Record]:
        for some in batched(accounts, values.ITEMS_AT_ONCE):
            scores = [score or values.NO_SCORE for score in await self.shard.call("ZMSCORE", board, *some)]
            yield Record(board, 0, [b"zset", [word for pair in zip(some, scores, strict=True) for word in pair]], True)

    def _noted(self, records: list[Record]) -> list[Record]:
        for key, _, value, _ in records:
            if game := standings.game_of_board(key):
                self._boards[key] = game
            elif isinstance(value, list) and value[0] == b"stream" and keys.is_results(key):
                self._last_results[key] = value[1][-1][0]
        return records
