"""Runs the peer in loadtests/peer: the reference workload on Colyseus and Rapier."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

PEER = Path(__file__).with_name("peer")


def run_peer(script: str, **flags: object) -> dict[str, Any]:
    """Installs its packages if need be, and returns the JSON that the script prints."""
    if not (PEER / "node_modules").is_dir():
        install = ["npm", "install", "--no-package-lock", "--no-audit", "--no-fund", "--ignore-scripts", "--silent"]
        subprocess.run(install, cwd=PEER, check=True, stdout=sys.stderr, timeout=600)
    command = ["node", script, *(part for name, value in flags.items() for part in (f"--{name}", str(value)))]
    return json.loads(subprocess.run(command, cwd=PEER, check=True, stdout=subprocess.PIPE, timeout=600).stdout)
