"""Finds keys: in the environment, then in ~/.tickroom/keys/NAME, then in the workspace's .tickroom-keys/NAME.

Lookup only reads. No message and no repr in this module holds a key's value.
"""

from __future__ import annotations

import contextlib
import os
import re
import stat
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from tickroom.errors import TickroomError

__all__ = ["Key", "find_key", "require_key"]

OWN_KEYS = (
    "TICKROOM_SECRET",
    "TICKROOM_OPERATOR_TOKEN",
    "TICKROOM_TOKENS",
    "TICKROOM_JWT_SECRET",
    "TICKROOM_REDIS_URL",
)
PROVIDER_KEYS = {"FAL_KEY": "fal", "ELEVENLABS_API_KEY": "ElevenLabs"}  # by the names that their own libraries read

WORKSPACE_VARIABLE = "TICKROOM_WORKSPACE"
WORKSPACE_FOLDER = ".tickroom-keys"  # not inside .tickroom, which people delete to start afresh
MAX_KEY_BYTES = 16 * 2**10

_NAME = re.compile(r"[A-Z][A-Z0-9_]{0,63}")


@dataclass(frozen=True)
class Key:
    name: str
    value: str = field(repr=False)
    file: Path | None = None

    @property
    def source(self) -> str:
        return str(self.file) if self.file else "the environment"


def find_key(name: str) -> Key | None:
    """The first that is not blank. A file that cannot be read is an error, so that another key never stands in."""
    if not _NAME.fullmatch(name):  # not quoted: it may be a value, passed by mistake
        raise TickroomError("invalid_key_name", "A key's name is up to 64 capitals, digits and underscores.")
    return next(filter(None, (_read(name, place) for place in _places())), None)


def require_key(name: str) -> Key:
    if key := find_key(name):
        return key
    home, workspace = (folder / name for folder in key_folders())
    raise TickroomError("key_missing", f"{name} is not in the environment, nor in {home}, nor in {workspace}.")


def key_folders() -> tuple[Path, Path]:
    return home_folder() / ".tickroom" / "keys", _workspace() / WORKSPACE_FOLDER


def key_names() -> list[str]:
    """Ours, the named providers', and whatever else the two folders hold."""
    filed: list[str] = []
    for folder in key_folders():
        with contextlib.suppress(OSError):
            filed += filter(_NAME.fullmatch, os.listdir(folder))
    return list(dict.fromkeys([*OWN_KEYS, *PROVIDER_KEYS, *sorted(filed)]))


def copies_of(name: str) -> Iterator[Key]:
    """Every readable key of this name, those that an earlier one hides included."""
    for place in _places():
        with contextlib.suppress(TickroomError):
            if key := _read(name, place):
                yield key


def forget_keys() -> None:
    """Takes the keys out of this process's environment, so that what it starts inherits none."""
    for name in key_names():
        os.environ.pop(name, None)


def _places() -> Iterator[Path | None]:
    yield None
    yield from key_folders()


def home_folder() -> Path:
    return Path(os.path.expanduser("~"))


def _workspace() -> Path:
    """The nearest folder, from this one up, that has a key folder or is a repository's root."""
    if chosen := os.environ.get(WORKSPACE_VARIABLE):
        return Path(chosen).absolute()
    try:
        here = Path.cwd()
    except OSError:  # it has been deleted
        return home_folder()
    for folder in (here, *here.parents):
        if _is_ours(folder / WORKSPACE_FOLDER) or os.path.exists(folder / ".git"):
            return folder
    return here


def _is_ours(path: Path) -> bool:
    try:
        return path.stat().st_uid in (os.getuid(), 0)
    except OSError:
        return False


def _read(name: str, folder: Path | None) -> Key | None:
    if folder is None:
        value = os.environ.get(name, "").strip()
    else:
        value = _read_file(folder / name) if _is_ours(folder) else ""  # anyone can make a folder in /tmp
    return Key(name, value, folder and folder / name) if value else None


def _read_file(file: Path) -> str:
    try:
        if not stat.S_ISREG(file.stat().st_mode):  # opening a pipe would wait for ever
            raise _unreadable(file, "it is not a regular file")
        with file.open("rb") as opened:
            data = opened.read(MAX_KEY_BYTES + 1)
        if len(data) > MAX_KEY_BYTES:
            raise _unreadable(file, f"it has over {MAX_KEY_BYTES} bytes")
        return data.decode("utf-8-sig").strip()
    except (FileNotFoundError, NotADirectoryError):
        return ""
    except OSError as error:
        raise _unreadable(file, str(error.strerror)) from None
    except UnicodeDecodeError:
        raise _unreadable(file, "it is not UTF-8") from None


def _unreadable(file: Path, cause: str) -> TickroomError:
    return TickroomError("key_unreadable", f"{file} cannot be read as a key: {cause}.")
