"""Where each key comes from, and whether it is kept safely. No provider is asked whether a key is good."""

from __future__ import annotations

import contextlib
import os
import shlex
import subprocess
from collections.abc import Iterator
from pathlib import Path

from tickroom.errors import TickroomError
from tickroom.keys import PROVIDER_KEYS, WORKSPACE_FOLDER, Key, copies_of, find_key, key_folders, key_names
from tickroom_cli.doctor.checks import Check, needed
from tickroom_cli.own_keys import LEAST_SECRET_LENGTH

_FOR_SERVE = ("TICKROOM_SECRET", "TICKROOM_OPERATOR_TOKEN")
_SECRETS = (*_FOR_SERVE, "TICKROOM_JWT_SECRET")
_GIT_LIMIT_S = 10


def check_keys(production: bool) -> Iterator[Check]:
    for name in key_names():
        try:
            key = find_key(name)
        except TickroomError as error:
            yield Check(name, "todo", str(error), _store(name))
            continue
        if key:
            yield _check_found(key)
        elif name in _FOR_SERVE:
            yield Check(name, needed(production), "not found; `serve` needs it, and `dev` makes its own", _store(name))
        elif name in PROVIDER_KEYS:
            yield Check(name, "optional", f"not found; for asset scripts that use {PROVIDER_KEYS[name]}", _store(name))
    yield from _check_folders()


def _check_found(key: Key) -> Check:
    copies = list(copies_of(key.name))
    detail = f"from {key.source}"
    if hidden := [each.source for each in copies if each.value != key.value]:
        detail += f", which hides another in {' and '.join(hidden)}"
    if key.name in _SECRETS and len(key.value) < LEAST_SECRET_LENGTH:
        command = _store(key.name, key.file) if key.file else f"export {key.name}=$(openssl rand -hex 32)"
        return Check(key.name, "todo", f"{detail}; it has fewer than {LEAST_SECRET_LENGTH} characters", command)
    if exposed := [str(each.file) for each in copies if each.file and each.file.stat().st_mode & 0o006]:
        return Check(
            key.name, "todo", f"{detail}; its file is open to everyone", shlex.join(["chmod", "600", *exposed])
        )
    return Check(key.name, "ok", detail)


def _check_folders() -> Iterator[Check]:
    home, workspace = key_folders()
    for folder in filter(os.path.isdir, (home, workspace)):
        if folder.stat().st_uid not in (os.getuid(), 0):
            command = f'sudo chown -R "$USER" {shlex.quote(str(folder))}'
            yield Check("key folder", "todo", f"{folder} is another user's, so it is not read", command)
    if _git_sees(workspace):
        ignore = shlex.quote(str(workspace.parent / ".gitignore"))
        detail = f"git has, or would add, files in {workspace}; replace any key that was committed"
        yield Check("key folder", "todo", detail, f"echo {WORKSPACE_FOLDER}/ >> {ignore}")


def _git_sees(folder: Path) -> bool:
    command = ["git", "-c", "core.fsmonitor=false", "ls-files", "--cached", "--others", "--exclude-standard"]
    with contextlib.suppress(OSError, subprocess.TimeoutExpired):  # no such folder, or no git
        return bool(subprocess.run(command, cwd=folder, capture_output=True, timeout=_GIT_LIMIT_S, check=False).stdout)
    return False


def _store(name: str, file: Path | None = None) -> str:
    """Nothing secret is typed on the command line, where the shell's history would keep it."""
    writer = "openssl rand -hex 32" if name in _SECRETS else "head -n 1"
    if file:
        return f"{writer} > {shlex.quote(str(file))}"
    return f"(umask 077; mkdir -p ~/.tickroom/keys; {writer} > ~/.tickroom/keys/{name})"
