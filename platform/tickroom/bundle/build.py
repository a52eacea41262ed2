"""A build: a game's files and manifest, named by their content. Nothing here runs a game's code."""

from __future__ import annotations

import hashlib
import io
import json
import zipfile
import zlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from tickroom.errors import TickroomError
from tickroom.rules.limits import NAME_PATTERN

BUILD_FORMAT = 2  # from 2 on, a manifest names its edition
MAX_BUILD_BYTES = 256 * 2**20
MAX_BUILD_FILES = 4096

DATA = "data/"
COMPILED = "compiled/"

_MANIFEST = "manifest.json"
_FILES = "files/"
_GAME_KEYS = {"title": str, "description": str, "guests": bool, "named_rooms": str, "characters": bool, "kinds": dict}
_KIND_KEYS = {"seats": int, "spectators": int, "tick_hz": int, "match_by": list, "levels": dict, "schema": dict}


@dataclass(frozen=True)
class Build:
    """Immutable: `id` is the hash of the manifest, which holds the hash of every file."""

    id: str
    manifest: Mapping[str, Any]
    files: Mapping[str, bytes]

    @property
    def game(self) -> str:
        return str(self.manifest["game"])

    @classmethod
    def create(cls, manifest: Mapping[str, Any], files: Mapping[str, bytes], public: Collection[str]) -> Build:
        """Names a new build. Browsers may fetch the `public` paths, and no others."""
        listing = {
            path: {"sha256": _sha256(data), "size": len(data), "public": path in public}
            for path, data in sorted(files.items())
        }
        return cls.assemble(json.loads(_canonical({**manifest, "format": BUILD_FORMAT, "files": listing})), files)

    @classmethod
    def assemble(cls, manifest: Mapping[str, Any], files: Mapping[str, bytes], *, whole: bool = True) -> Build:
        """Joins a stored manifest and its files, once they are seen to belong together.

        Unless it is `whole`, it holds only the `files_for_rules`: enough to run rooms, but not to serve or store.
        """
        _check_manifest(manifest)
        paths = manifest["files"] if whole else files_for_rules(manifest)
        for path in paths:
            if path not in files or _sha256(files[path]) != manifest["files"][path]["sha256"]:
                raise _invalid(f"its file {path!r} is missing or damaged")
        return cls(_sha256(_canonical(manifest))[:24], manifest, {path: files[path] for path in paths})

    def to_bytes(self) -> bytes:
        """A zip archive, the same bytes each time."""
        buffer = io.BytesIO()
        members = {_MANIFEST: _canonical(self.manifest)} | {_FILES + path: data for path, data in self.files.items()}
        with zipfile.ZipFile(buffer, "w") as archive:
            for name, data in members.items():
                archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> Build:
        try:
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                members = archive.infolist()
                if len(members) > MAX_BUILD_FILES + 1 or sum(each.file_size for each in members) > MAX_BUILD_BYTES:
                    raise _invalid(f"it holds over {MAX_BUILD_FILES} files or {MAX_BUILD_BYTES >> 20} MiB")
                manifest = json.loads(archive.read(_MANIFEST))
                files = {each.filename.removeprefix(_FILES): archive.read(each) for each in members[1:]}
        except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, EOFError, RuntimeError) as error:
            raise _invalid(f"it is not an archive that Tickroom wrote ({error})") from error
        return cls.assemble(manifest, files)


def files_for_rules(manifest: Mapping[str, Any]) -> list[str]:
    """All but what only browsers read: the view, assets, and the levels' glTF, of which rooms use the bake."""
    return [
        path
        for path, listed in manifest["files"].items()
        if not listed["public"] or path.startswith((COMPILED, DATA)) or path.endswith(".py")
    ]


def _check_manifest(manifest: Any) -> None:
    if not isinstance(manifest, Mapping) or not isinstance(manifest.get("format"), int):
        raise _invalid("its manifest names no format")
    if manifest["format"] > BUILD_FORMAT:
        raise TickroomError(
            "build_too_new", f"The build has format {manifest['format']}; this Tickroom reads up to {BUILD_FORMAT}."
        )
    _require(manifest, {**_GAME_KEYS, "game": str, "default_kind": str, "files": dict})
    for name in (manifest["game"], *manifest["kinds"]):
        if not NAME_PATTERN.fullmatch(name):
            raise _invalid(f"{name!r} cannot name a game or a room kind")
    if manifest["default_kind"] not in manifest["kinds"]:
        raise _invalid("its default room kind is not among its kinds")
    for kind in manifest["kinds"].values():
        _require(kind, _KIND_KEYS)
    for listed in manifest["files"].values():
        _require(listed, {"sha256": str, "size": int, "public": bool})


def _require(table: Any, keys: Mapping[str, type]) -> None:
    for key, expected in keys.items():
        if not isinstance(table, Mapping) or not isinstance(table.get(key), expected):
            raise _invalid(f"its manifest lacks a valid {key!r}")


def _invalid(cause: str) -> TickroomError:
    return TickroomError("invalid_build", f"The build cannot be read: {cause}.")


def _canonical(manifest: Mapping[str, Any]) -> bytes:
    return json.dumps(manifest, sort_keys=True, separators=(",", ":")).encode()


def _sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
