"""Keeps files of TypeScript types in step with the games of a dev stack. Rules run in a child, as for a build."""

from __future__ import annotations

import asyncio
from collections.abc import Collection, Sequence
from pathlib import Path

from tickroom.bundle.build import Build
from tickroom.errors import TickroomError
from tickroom_actors.base.child import Child
from tickroom_actors.base.parent import end_with_parent, meet_parent
from tickroom_cli.output import progress
from tickroom_cli.stack.builder import BUILD_LIMIT_S
from tickroom_cli.typescript.files import game_of, types_within, write_types


class TypeFiles:
    """Those that were named, and those that `tickroom types` has written inside a game's folder."""

    def __init__(self, named: Sequence[Path], data: Path) -> None:
        self._named = [file.resolve() for file in named]
        self._data = data
        self._games: dict[Path, str] = {}  # of each named file
        self.kept: set[Path] = set()

    def assign(self, games: Collection[str]) -> None:
        """A named file says which game it is of. It need not exist yet if there is only one."""
        for file in self._named:
            game = game_of(file) or (next(iter(games)) if len(games) == 1 else None)
            if game is None or game not in games:
                advice = "Write it once with `tickroom types`."
                raise TickroomError("game_not_found", f"{file} holds the types of none of these games. {advice}")
            self._games[file] = game

    async def refresh(self, folder: Path, build: Build) -> None:
        """A failure is reported, and stops nothing."""
        found = await asyncio.to_thread(lambda: {file: game_of(file) for file in types_within(folder)})
        files = [file for file, game in (found | self._games).items() if game == build.game]
        if not files:
            return
        self.kept.update(files)
        try:
            text = await self._write_apart(build)
            for file in files:
                if write_types(file, text):
                    progress(f"Wrote the types of {build.game} to {file}.")
        except (TickroomError, OSError, EOFError) as error:
            progress(f"The types of {build.game} were not written: {str(error) or 'it took too long.'}")

    async def _write_apart(self, build: Build) -> str:
        archive = self._data / "types-build.zip"
        await asyncio.to_thread(lambda: archive.write_bytes(build.to_bytes()))
        child = await Child.module(__name__, str(archive), self._data / "build.log")
        try:
            return str(await asyncio.wait_for(child.receive(), BUILD_LIMIT_S))
        finally:
            await child.stop(grace_s=0)
            archive.unlink(missing_ok=True)


def _main() -> None:
    archive, send = meet_parent()
    end_with_parent()
    from tickroom_cli.typescript.game import typescript_of

    send(typescript_of(Build.from_bytes(Path(archive).read_bytes())))


if __name__ == "__main__":
    _main()
