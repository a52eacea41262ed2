"""Builds games in a child process: a build runs the rules' module code, which may hang, exit or keep state."""

from __future__ import annotations

import asyncio
import base64
import io
import json
import sys
from pathlib import Path
from typing import Self

import click

from tickroom.bundle.build import Build
from tickroom.errors import TickroomError
from tickroom.starters import STARTERS, starter_folder
from tickroom_actors.base.child import Child
from tickroom_actors.base.parent import end_with_parent, meet_parent

BUILD_LIMIT_S = 120


def find_game(game: str) -> Path:
    """A folder, or the name of a starter."""
    if game in STARTERS and not Path(game, "game.toml").exists():
        return starter_folder(game).resolve()
    if Path(game).is_dir():
        return Path(game).resolve()
    raise click.UsageError(f"{game!r} is neither a folder nor a starter ({', '.join(STARTERS)}).")


async def build_apart(folders: list[Path], log: Path) -> list[Build]:
    return await _build_in(await _start(log), folders)


class ReadyBuilder:
    """Keeps the next child started, since importing Tickroom takes it longer than building a small game does."""

    def __init__(self, log: Path) -> None:
        self._log = log

    async def __aenter__(self) -> Self:
        self._child = await _start(self._log)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._child.stop(grace_s=0)

    async def build(self, folder: Path) -> Build:
        await self.get_ready()
        (build,) = await _build_in(self._child, [folder])
        return build

    async def get_ready(self) -> None:
        """Each child builds once. Call it when nobody is waiting."""
        if self._child.process.returncode is not None:
            self._child = await _start(self._log)


async def _start(log: Path) -> Child:
    return await Child.module(__name__, None, log)


async def _build_in(child: Child, folders: list[Path]) -> list[Build]:
    try:
        child.send([str(folder) for folder in folders])
        return [await _receive_build(child, folder) for folder in folders]
    finally:
        await child.stop(grace_s=0)


async def _receive_build(child: Child, folder: Path) -> Build:
    archive = bytearray()
    try:
        async with asyncio.timeout(BUILD_LIMIT_S):
            while part := await child.receive():
                if "error" in part:
                    raise TickroomError(*part["error"])
                archive += base64.b64decode(part["data"])
    except TimeoutError:
        raise TickroomError("build_failed", f"{folder} was not built after {BUILD_LIMIT_S} s.") from None
    except EOFError as error:
        raise TickroomError("build_failed", f"Building {folder} ended its process: {error}") from None
    return await asyncio.to_thread(Build.from_bytes, bytes(archive))


def _main() -> None:
    _, send = meet_parent()
    from tickroom.bundle.builder import build_game

    folders = json.loads(sys.stdin.buffer.readline() or "[]")
    end_with_parent()
    for folder in folders:
        try:
            archive = io.BytesIO(build_game(Path(folder)).to_bytes())
        except TickroomError as error:
            send({"error": [error.code, str(error)]})
            return
        while part := archive.read(2**20):
            send({"data": base64.b64encode(part).decode()})
        send(None)


if __name__ == "__main__":
    _main()
