"""A glTF file's JSON, read without trusting it.

This uses `json` rather than pygltflib, whose parser is a hundred times slower and fails on valid files.
"""

from __future__ import annotations

import json
import struct
import sys
from collections.abc import Sequence
from typing import Any

from tickroom.errors import BuildError
from tickroom.level.limits import MAX_JSON_BYTES, too_large

Json = dict[str, Any]

DRACO = "KHR_draco_mesh_compression"
MESHOPT = ("EXT_meshopt_compression", "KHR_meshopt_compression")
INSTANCING = "EXT_mesh_gpu_instancing"
_UNDERSTOOD = {DRACO, *MESHOPT, INSTANCING, "KHR_mesh_quantization", "KHR_animation_pointer"}
_LOOKS_ONLY = ("texture", "material", "light", "technique")  # in an extension's name
_GLB_HEADER = struct.Struct("<4sII")
_CHUNK_HEADER = struct.Struct("<I4s")


def invalid(message: str) -> BuildError:
    return BuildError(message, code="invalid_level")


def shown(text: str) -> str:
    """The file's own text, fit for a one-line message."""
    return repr(text if len(text) <= 80 else text[:77] + "...")


class Part:
    """One JSON object, with a label such as "node 'Door'" for messages about it."""

    def __init__(self, values: object, label: str) -> None:
        if not isinstance(values, dict):
            raise invalid(f"Its {label} is not a JSON object.")
        self.values: Json = values
        self.label = label

    def __contains__(self, key: str) -> bool:
        return key in self.values

    def bad(self, key: str, expected: str) -> BuildError:
        return invalid(f"In its {self.label}, `{key}` must be {expected}.")

    def whole(self, key: str, default: int | None = None) -> int:
        value = self.values.get(key, default)
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        if type(value) is not int or not 0 <= value < 2**53:
            raise self.bad(key, "a whole number, 0 or more")
        return value

    def text(self, key: str, default: str | None = None) -> str:
        value = self.values.get(key, default)
        if not isinstance(value, str):
            raise self.bad(key, "text")
        return value

    def array(self, key: str) -> list[Any]:
        value = self.values.get(key, [])
        if not isinstance(value, list):
            raise self.bad(key, "a list")
        return value

    def indices(self, key: str) -> list[int]:
        return [Part({key: each}, self.label).whole(key) for each in self.array(key)]

    def numbers(self, key: str, default: Sequence[float]) -> Sequence[float]:
        if key not in self:
            return default
        found = self.array(key)
        if len(found) != len(default) or not all(_is_finite(each) for each in found):
            raise self.bad(key, f"{len(default)} finite numbers")
        return [float(each) for each in found]

    def part(self, key: str) -> Part:
        """An absent object reads as an empty one."""
        return Part(self.values.get(key, {}), f"{self.label}'s {key}")

    def parts(self, key: str) -> list[Part]:
        return [Part(each, f"{self.label}'s {key}[{index}]") for index, each in enumerate(self.array(key))]

    def extension(self, *names: str) -> Part | None:
        if "extensions" not in self:
            return None
        extensions = self.part("extensions")
        found = next((name for name in names if name in extensions), None)
        return Part(extensions.values[found], f"{self.label}'s {found}") if found else None


class Document(Part):
    """The top-level object, and a GLB's binary chunk."""

    def __init__(self, data: bytes) -> None:
        text, self.binary = _split_glb(memoryview(data)) if data[:4] == b"glTF" else (memoryview(data), None)
        super().__init__(_parse(text), "top level")
        version = self.part("asset").values.get("version")
        if not isinstance(version, str) or not version.startswith("2."):
            raise invalid("It is not glTF 2.0: `asset.version` is missing or is another version.")
        for name in map(str, self.array("extensionsRequired")):
            if name not in _UNDERSTOOD and not any(word in name for word in _LOOKS_ONLY):
                raise invalid(f"It requires the extension {shown(name)}, which Tickroom cannot read.")

    def item(self, plural: str, index: int) -> Part:
        items = self.array(plural)
        singular = "mesh" if plural == "meshes" else plural[:-1]
        if index >= len(items):
            raise invalid(f"It refers to {singular} {index}, but has only {len(items)} of them.")
        name = items[index].get("name") if isinstance(items[index], dict) else None
        return Part(items[index], f"{singular} {shown(name) if name and isinstance(name, str) else index}")

    def items(self, plural: str) -> list[Part]:
        return [self.item(plural, index) for index in range(len(self.array(plural)))]


def _is_finite(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) <= sys.float_info.max


def _split_glb(data: memoryview) -> tuple[memoryview, memoryview | None]:
    if len(data) < _GLB_HEADER.size:
        raise invalid("It is truncated: the GLB header is incomplete.")
    _, version, length = _GLB_HEADER.unpack_from(data)
    if version != 2:
        raise invalid(f"It is a GLB of version {version}, and only version 2 can be read.")
    if length > len(data):
        raise invalid(f"It is truncated: it has {len(data):,} of its {length:,} bytes.")
    kind, text, rest = _take_chunk(data[_GLB_HEADER.size : length])
    if kind != b"JSON":
        raise invalid("It is a GLB that does not start with its JSON chunk.")
    if not rest:
        return text, None
    kind, binary, _ = _take_chunk(rest)
    return text, binary if kind == b"BIN\0" else None


def _take_chunk(data: memoryview) -> tuple[bytes, memoryview, memoryview]:
    start = _CHUNK_HEADER.size
    size, kind = _CHUNK_HEADER.unpack_from(data) if len(data) >= start else (0, b"")
    if start + size > len(data):
        raise invalid("It is truncated: a chunk runs past the end of the file.")
    return kind, data[start : start + size], data[start + size :]


def _parse(text: memoryview) -> object:
    if len(text) > MAX_JSON_BYTES:
        raise too_large(f"{len(text) >> 20} MiB of JSON", f"{MAX_JSON_BYTES >> 20} MiB", "export it as .glb")
    source = bytes(text).decode("utf-8-sig", errors="replace").strip(" \0\t\r\n")
    if not source.startswith("{"):
        raise invalid("It is neither a .glb nor a .gltf file." if source else "It is an empty file.")
    try:
        return json.loads(source)
    except json.JSONDecodeError as error:
        raise invalid(f"It is truncated or damaged: its JSON breaks off at line {error.lineno}.") from None
    except (RecursionError, ValueError):
        raise invalid("Its JSON is nested too deeply or holds an absurd number.") from None
