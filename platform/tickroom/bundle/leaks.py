"""Keeps keys out of builds, which are stored for long and in part served to anyone."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote

from tickroom.errors import BuildError
from tickroom.keys import Key, copies_of, key_names

LEAST_LENGTH = 16  # a shorter value turns up in honest files by chance


def refuse_keys(manifest: Mapping[str, Any], files: Mapping[str, bytes]) -> None:
    """Finds a key that was pasted, linked or written by a script. It does not find one that was encoded."""
    keys = [key for name in key_names() for key in copies_of(name)]
    secrets = {part.encode(errors="replace"): key for key in keys for part in _parts(key) if len(part) >= LEAST_LENGTH}
    if not secrets:
        return
    settings = json.dumps(manifest, ensure_ascii=False).encode(errors="replace")
    for secret, key in secrets.items():
        advice = f"holds the key {key.name}, from {key.source}. Take it out: no key may be in a build."
        for path, data in files.items():
            if (at := data.find(secret)) >= 0:
                raise BuildError(f"This file {advice}", path, data.count(b"\n", 0, at) + 1, code="key_in_build")
        if secret in settings:
            raise BuildError(f"A setting in game.toml, or a default in the rules, {advice}", code="key_in_build")


def _parts(key: Key) -> list[str]:
    if key.name == "TICKROOM_TOKENS":
        return [token.split(":", 2)[-1] for token in key.value.replace(",", " ").split()]
    if key.name == "TICKROOM_REDIS_URL":
        password = re.search(r"://[^:/@]*:(.*)@", key.value)
        return [password[1], unquote(password[1])] if password else []
    return [key.value]
