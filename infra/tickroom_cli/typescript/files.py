"""Files of types on disk. Each names its game in its first line, and no other file is ever written over."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path

from tickroom.bundle.text import decode_text
from tickroom.errors import BuildError, TickroomError
from tickroom_cli.files import writing

_FIRST_LINE = re.compile(r'// The types of the game "([\w-]+)", written by `tickroom types`\.')


def heading(game: str) -> str:
    return f'// The types of the game "{game}", written by `tickroom types`. Edit the rules, not this file.\n\n'


def game_of(file: Path) -> str | None:
    """The game whose types a file holds, if Tickroom wrote it."""
    found = _FIRST_LINE.match(_read(file))
    return found[1] if found else None


def is_fresh(file: Path, text: str) -> bool:
    """Git and editors may have changed its line ends and encoding."""
    return _read(file) == text


def write_types(file: Path, text: str) -> bool:
    """Returns whether the file changed."""
    if is_fresh(file, text):
        return False
    with writing(file):
        if file.is_file() and file.stat().st_size and not game_of(file):
            raise TickroomError("file_exists", f"{file} was not written by `tickroom types`. Name another file.")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text.encode())
    return True


def types_within(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".") and name != "node_modules"]
        files = (Path(parent, name) for name in names if name.endswith(".ts"))
        yield from filter(game_of, files)


def _read(file: Path) -> str:
    """Empty for what is missing, or is not text."""
    try:
        return decode_text(file.read_bytes(), str(file))
    except (OSError, BuildError):
        return ""
