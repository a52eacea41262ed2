"""Programs from conda-forge, fetched once into the user's cache, with no root and no conda.

The wheel's build hook and the Makefile load this file by its path, so it imports nothing of Tickroom's.
"""

from __future__ import annotations

import asyncio
import fcntl
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

_FETCH_TIMEOUT_S = 600
_FETCHED = ".fetched"


def cache_folder() -> Path:
    if chosen := os.environ.get("TICKROOM_CACHE"):
        return Path(chosen).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tickroom"


def on_path(program: str, version_pattern: str, least: tuple[int, ...]) -> Path | None:
    """The program from PATH, if the numbers that the pattern finds in its `--version` are at least `least`."""
    found = shutil.which(program)
    if found is None:
        return None
    try:
        said = subprocess.run([found, "--version"], capture_output=True, text=True, timeout=30, check=False).stdout
    except (OSError, subprocess.TimeoutExpired):
        return None
    version = re.search(version_pattern, said)
    return Path(found) if version and tuple(map(int, version.groups())) >= least else None


def fetch(package: str, versions: str) -> Path:
    """The folder of a package's programs. Call it outside an event loop."""
    prefix = cache_folder() / package
    if not (prefix / _FETCHED).exists():
        prefix.parent.mkdir(parents=True, exist_ok=True)
        with open(prefix.with_suffix(".lock"), "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (prefix / _FETCHED).exists():
                print(f"Fetching {package} from conda-forge into {prefix} (once)...", file=sys.stderr, flush=True)
                shutil.rmtree(prefix, ignore_errors=True)
                asyncio.run(asyncio.wait_for(_install(f"{package} {versions}", prefix), _FETCH_TIMEOUT_S))
                (prefix / _FETCHED).touch()
    return prefix / "bin"


async def _install(spec: str, prefix: Path) -> None:
    import rattler

    gateway = rattler.Gateway(cache_dir=cache_folder() / "repodata")
    machine = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], [spec], gateway=gateway, virtual_packages=machine)
    await rattler.install(records, prefix, cache_dir=cache_folder() / "packages", show_progress=sys.stderr.isatty())
