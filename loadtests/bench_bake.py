"""How long levels take to bake, and in how much memory: `python loadtests/bench_bake.py`.

Each case is the whole `tickroom bake` command in a process of its own, Python's start included.
"""

from __future__ import annotations

import json
import os
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np


def write_level(path: Path, cells: int, nodes: int, side_m: float | None = None) -> None:
    """`nodes` meshes, each a rolling terrain of 2 * cells**2 triangles, in chains of ten nodes.

    A cell is a metre wide. With `side_m`, the terrain is that wide instead, and lies just under the origin.
    """
    x, z = np.mgrid[: cells + 1, : cells + 1].reshape(2, -1)
    east, south = (x, z) if side_m is None else ((x / cells - 0.5) * side_m, (z / cells - 0.5) * side_m)
    points = np.column_stack([east, np.sin(east / 7) * np.cos(south / 5), south]).astype("<f4")
    corner = np.flatnonzero((x < cells) & (z < cells))
    indices = (corner[:, None] + [0, 1, cells + 1, 1, cells + 2, cells + 1]).astype("<u4")
    blob = points.tobytes() + indices.tobytes()
    accessors = [
        {"bufferView": 0, "componentType": 5126, "count": len(points), "type": "VEC3"},
        {"bufferView": 0, "byteOffset": points.nbytes, "componentType": 5125, "count": indices.size, "type": "SCALAR"},
    ]
    children = [[n + 1] if (n + 1) % 10 and n + 1 < nodes else [] for n in range(nodes)]
    document = {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": list(range(0, nodes, 10))}],
        "nodes": [{"mesh": n, "translation": [n, 0, 1], "children": children[n]} for n in range(nodes)],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 2 * n}, "indices": 2 * n + 1}]} for n in range(nodes)],
        "accessors": accessors * nodes,
        "bufferViews": [{"buffer": 0, "byteLength": len(blob)}],
        "buffers": [{"byteLength": len(blob)}],
    }
    text = json.dumps(document).encode()
    text += b" " * (-len(text) % 4)
    body = struct.pack("<I4s", len(text), b"JSON") + text + struct.pack("<I4s", len(blob), b"BIN") + blob
    path.write_bytes(struct.pack("<4sII", b"glTF", 2, 12 + len(body)) + body)


def measure(title: str, level: Path) -> None:
    command = [sys.executable, "-m", "tickroom_cli", "bake", str(level), "--json", "--out", f"{level}.npz"]
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        report = json.load(process.stdout)
        _, _, usage = os.wait4(process.pid, 0)
    wall_s, cpu_s = time.perf_counter() - started, usage.ru_utime + usage.ru_stime
    peak_mb = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    outcome = report["error"]["code"] if "error" in report else f"{report['triangles']:,} triangles"
    print(f"{title:<34}{wall_s:6.2f} s{cpu_s:6.2f} s CPU{peak_mb:6.0f} MB  {outcome}")


def main() -> None:
    cases = [
        ("500,000 triangles (10 s, 1 GB)", 500, 1),
        ("1,500 nodes (1 s)", 2, 1500),
        ("past the limit", 500, 100),
    ]
    with tempfile.TemporaryDirectory() as folder:
        for title, cells, nodes in cases:
            write_level(Path(folder, "level.glb"), cells, nodes)
            measure(title, Path(folder, "level.glb"))


if __name__ == "__main__":
    main()
