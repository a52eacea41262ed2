"""Runs npm in platform/web, with Node from PATH, else from conda-forge: `python infra/build_web.py run check`.

With no arguments it builds the browser client into the gateway's package.
"""

from __future__ import annotations

import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

_ROOT = Path(__file__).resolve().parents[1]
_LEAST_NODE = (20, 19)

# By path, because the package is not installed yet when its wheel is built.
_conda = runpy.run_path(str(_ROOT / "infra/tickroom_cli/conda.py"))


def has_node() -> bool:
    return bool(_conda["on_path"]("node", r"v(\d+)\.(\d+)", _LEAST_NODE) and shutil.which("npm"))


def npm(*arguments: str) -> None:
    path = os.environ.get("PATH", os.defpath)
    if not has_node():
        path = f"{_conda['fetch']('nodejs', '>=22,<25')}{os.pathsep}{path}"
    environment = {**os.environ, "PATH": path, "npm_config_update_notifier": "false"}
    subprocess.run(["npm", *arguments], cwd=_ROOT / "platform/web", env=environment, check=True)


def build() -> None:
    npm("ci", "--include=dev", "--no-audit", "--no-fund")
    npm("run", "build")


if __name__ == "__main__":
    try:
        if sys.argv[1:]:
            npm(*sys.argv[1:])
        else:
            build()
    except subprocess.CalledProcessError as error:
        sys.exit(error.returncode)
