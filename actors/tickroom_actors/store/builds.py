"""Builds, by content. A file is stored once however many builds hold it, and a manifest only after all its files."""

from __future__ import annotations

import asyncio
import json
import re
from collections.abc import Mapping
from typing import Any

from tickroom.bundle.build import Build, files_for_rules
from tickroom.errors import TickroomError
from tickroom.rules.limits import NAME_PATTERN
from tickroom_actors.base.errors import GameNotFound
from tickroom_actors.store import keys
from tickroom_actors.store.backend import Backend
from tickroom_actors.store.releases import Releases

PART_BYTES = 2**20  # larger parts hold up the rooms' commits, since Redis does one thing at a time
MAX_CACHED_MANIFESTS = 64
PIN_S = 3600  # a build is not collected for so long after its upload, or the start of its deploy

PIN, ASSET, COLLECTING = "tr:pin:", "tr:asset:", "tr:collecting"
_BUILD_ID = re.compile(r"[0-9a-f]{24}")


def needs_pybullet(manifest: Mapping[str, Any]) -> bool:
    return any("rigid" in kind["systems"] for kind in manifest["kinds"].values())


def character_types(manifest: Mapping[str, Any]) -> dict[str, Any]:
    """By name, the described type of each field that travels with a character."""
    classes = [each for kind in manifest["kinds"].values() for each in kind["schema"]["entities"]]
    return {field["name"]: field["type"] for each in classes for field in each["fields"] if field["character"]}


class Builds:
    def __init__(self, redis: Backend) -> None:
        self._redis = redis
        self._manifests: dict[str, Mapping[str, Any]] = {}

    async def put(self, build: Build) -> None:
        await self._pin(build.id, build.manifest)
        for path, listed in build.manifest["files"].items():
            for part, key in enumerate(_parts(listed)):
                if not await self._redis.call("EXISTS", key):
                    await self._redis.call("SET", key, build.files[path][part * PART_BYTES : (part + 1) * PART_BYTES])
            if listed["public"]:
                await self._redis.call("SET", ASSET + listed["sha256"], listed["size"])
        await self._redis.call("SET", keys.manifest(build.id), json.dumps(build.manifest))

    async def pin(self, build: str) -> Mapping[str, Any]:
        """Keeps a stored build from being collected for a while, and answers with its manifest."""
        await self._pin(build, await self._read_manifest(build))
        return await self._read_manifest(build)  # unless a collection has just taken it

    async def _pin(self, build: str, manifest: Mapping[str, Any]) -> None:
        await self._redis.call("SET", PIN + build, json.dumps({"files": manifest["files"]}), "EX", PIN_S)
        while await self._redis.call("EXISTS", COLLECTING):
            await asyncio.sleep(0.05)

    async def publish(self, build: Build) -> None:
        """Stores the build, and makes it the one that its game's new rooms use."""
        await self.put(build)
        await Releases(self._redis).advance(build.game, build.id)

    async def current(self, game: str) -> str:
        build = await self._redis.call("HGET", keys.GAMES, game) if NAME_PATTERN.fullmatch(game) else None
        if build is None:
            raise GameNotFound(f"No game called {game[:64]!r} has been deployed.")
        return str(build.decode())

    async def games(self) -> dict[str, str]:
        """Each game's current build."""
        games = await self._redis.call("HGETALL", keys.GAMES)
        return {game.decode(): build.decode() for game, build in sorted(games.items())}

    async def manifest(self, build: str) -> Mapping[str, Any]:
        manifest = self._manifests.pop(build, None) or await self._read_manifest(build)
        self._manifests[build] = manifest
        if len(self._manifests) > MAX_CACHED_MANIFESTS:
            del self._manifests[next(iter(self._manifests))]
        return manifest

    async def file(self, build: str, path: str) -> bytes:
        """Any file of the build, whether it is public or not."""
        listed = (await self.manifest(build))["files"].get(path)
        if listed is None:
            raise TickroomError("file_not_found", f"Build {build} has no file {path[:200]!r}.")
        return await self._join(listed, f"The file {path!r} of build {build}")

    async def asset(self, sha256: str) -> bytes:
        """A file that some build makes public."""
        size = await self._redis.call("GET", ASSET + sha256)
        if size is None:
            raise TickroomError("file_not_found", "No build has a public file with that hash.")
        return await self._join({"sha256": sha256, "size": int(size)}, "The asset")

    async def _join(self, listed: Mapping[str, Any], what: str) -> bytes:
        parts = [await self._redis.call("GET", key) for key in _parts(listed)]
        if None in parts:
            raise TickroomError("invalid_build", f"{what} is missing from Redis.")
        return b"".join(parts)

    async def load(self, build: str, *, whole: bool = False) -> Build:
        """Unless it is wanted `whole`, without the files that only browsers read, which may be most of its size."""
        manifest = await self.manifest(build)
        paths = manifest["files"] if whole else files_for_rules(manifest)
        loaded = Build.assemble(manifest, {path: await self.file(build, path) for path in paths}, whole=whole)
        if loaded.id != build:
            raise TickroomError("invalid_build", f"The manifest of build {build} is damaged.")
        return loaded

    async def _read_manifest(self, build: str) -> Mapping[str, Any]:
        stored = await self._redis.call("GET", keys.manifest(build)) if _BUILD_ID.fullmatch(build) else None
        if stored is None:
            raise TickroomError("build_not_found", f"There is no build {build[:64]!r}.")
        return dict(json.loads(stored))


def _parts(listed: Mapping[str, Any]) -> list[str]:
    return [keys.file_part(listed["sha256"], part) for part in range(-(-listed["size"] // PART_BYTES))]
