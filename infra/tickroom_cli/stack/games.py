"""The games that a dev stack serves, rebuilt whenever their files are saved."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

import watchfiles

from tickroom.bundle.build import Build
from tickroom.bundle.builder import same_schema
from tickroom.errors import TickroomError
from tickroom_actors.access import Rooms
from tickroom_actors.store import Store
from tickroom_cli.output import progress
from tickroom_cli.stack.builder import build_apart

Report = Callable[[str, str | None], None]  # tells a game's pages of a build error, or that it is mended

_NOT_SOURCE = ("__pycache__", "node_modules")


async def install(store: Store, build: Build) -> bool:
    """Makes a build current and moves its game's rooms to it. Returns whether it replaced another."""
    previous = (await store.builds.games()).get(build.game)
    if previous == build.id:
        return False
    await store.builds.publish(build)
    if previous is None:
        return False
    rooms = Rooms(store)
    try:
        await rooms.move_game(build.game, build.id, afresh=True)
    finally:
        await rooms.close()
    if same_schema(await store.builds.load(previous), build):
        progress(f"Rebuilt {build.game}. Its rooms carry on with the new rules.")
    else:
        progress(f"Rebuilt {build.game}. Its fields have changed, so its rooms start afresh.")
    return True


class Games:
    def __init__(self, folders: list[Path], data: Path) -> None:
        self._folders = folders
        self._data = data
        self._log = data / "build.log"
        self.builds: dict[Path, Build] = {}

    async def build(self) -> None:
        for folder, build in zip(self._folders, await build_apart(self._folders, self._log), strict=True):
            self._accept(folder, build)

    async def watch(self, store: Store, report: Report) -> None:
        """Runs until it is cancelled."""
        async for changes in watchfiles.awatch(*self._folders, watch_filter=self._is_source, debounce=1000, step=100):
            for folder in self._folders:
                if any(Path(path).is_relative_to(folder) for _, path in changes):
                    game = self.builds[folder].game
                    try:
                        await self._rebuild(folder, store)
                    except TickroomError as error:
                        progress(f"{game} did not build, so its rooms stay as they were.\n  {error}")
                        report(game, str(error))
                    else:
                        report(game, None)

    async def _rebuild(self, folder: Path, store: Store) -> None:
        (build,) = await build_apart([folder], self._log)
        self._accept(folder, build)
        if not await install(store, build):
            progress(f"Rebuilt {build.game}.")

    def _accept(self, folder: Path, build: Build) -> None:
        for other, its in self.builds.items():
            if other != folder and its.game == build.game:
                raise TickroomError("duplicate_game", f"{other} and {folder} both have the id {build.game!r}.")
        self.builds[folder] = build

    def _is_source(self, change: watchfiles.Change, changed: str) -> bool:
        path = Path(changed)
        if path.is_relative_to(self._data) or path.name.endswith("~"):
            return False
        inside = (path.relative_to(folder).parts for folder in self._folders if path.is_relative_to(folder))
        return any(not any(part.startswith(".") or part in _NOT_SOURCE for part in parts) for parts in inside)
