"""Lets the processes of one machine share wasmtime's work. Compiling a game's engine is half of an actor's start."""

from __future__ import annotations

import json
import os
from pathlib import Path

CACHE_VARIABLE = "TICKROOM_KERNEL_CACHE"  # names wasmtime's own settings file

_SETTINGS = """\
[cache]
directory = {directory}
files-total-size-soft-limit = "64Mi"
baseline-compression-level = 3
optimized-compression-level = 3  # or a room's process would compress a much-used entry again, slowly
"""


def cache_native_code(folder: Path) -> None:
    """For this process and its children. They will run what is in the folder, so only its owner may enter it."""
    folder.mkdir(parents=True, exist_ok=True)
    folder.chmod(0o700)
    settings = folder.absolute() / "cache.toml"
    directory = json.dumps(str(settings.with_name("code")), ensure_ascii=False)
    settings.write_text(_SETTINGS.format(directory=directory), "utf-8", "replace")
    os.environ[CACHE_VARIABLE] = str(settings)
