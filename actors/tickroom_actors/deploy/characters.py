"""A deploy's work on the characters that are at home. The others are part of their rooms."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from tickroom_actors.base.batches import batched
from tickroom_actors.base.environment import Environment
from tickroom_actors.deploy.progress import Progress
from tickroom_actors.deploy.spares import Spares
from tickroom_actors.link.requests import MigrateCharacters
from tickroom_actors.store import Store
from tickroom_actors.store.builds import character_types

SAMPLE = 100
A_REQUEST = 100


class CharacterMigration:
    def __init__(self, store: Store, env: Environment, spares: Spares, progress: Progress) -> None:
        self._store, self._env, self._spares, self._progress = store, env, spares, progress
        self._refused: set[str] = set()

    async def rehearse(self, old: str, new: str, *, rollback: bool) -> None:
        """Needs no host unless the builds differ in what they make of a character."""
        before, after = [await self._store.builds.manifest(build) for build in (old, new)]
        if after["characters"] and _schema(before) != _schema(after):
            accounts = await self._store.copies.accounts(self._progress.game)
            sample = self._env.random.sample(accounts, min(len(accounts), SAMPLE))
            await self._migrate(sample, new, old if rollback else None, for_real=False)
            self._progress.rehearsed_characters = len(sample)

    async def migrate_back(self, withdrawn: str, build: str) -> None:
        """Going forward, a character migrates as it joins a room. Going back needs a build that rooms do not load."""
        newer, older = [await self._store.builds.manifest(each) for each in (withdrawn, build)]
        if newer["characters"] and newer["version"] > older["version"]:
            self._progress.step = "migrating characters"
            await self._migrate(await self._store.copies.accounts(self._progress.game), build, withdrawn, for_real=True)

    async def _migrate(self, accounts: list[str], build: str, withdrawn: str | None, *, for_real: bool) -> None:
        async with self._spares.wanting([build] if accounts else []):
            for some in batched(accounts, A_REQUEST):
                batch = [each for each in some if each not in self._refused]
                for account, code, message in await self._spares.run(
                    MigrateCharacters(build, batch, withdrawn, for_real)
                ):
                    self._refused.add(account)
                    self._progress.refuse(code, message, account=account)


def _schema(manifest: Mapping[str, Any]) -> tuple[int, dict[str, Any]]:
    return manifest["version"], character_types(manifest)
