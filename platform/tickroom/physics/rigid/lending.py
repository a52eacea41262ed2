"""pybullet leaks each list that it reads a mesh from, and the list of each vertex. So the same lists are reused."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator, Sequence

_lock = threading.Lock()  # rooms are loaded and rehearsed off the loop
_spare: list[list[float]] = []  # as many as the largest mesh so far had vertices
_vertices: list[list[float]] = []
_indices: list[int] = []


@contextlib.contextmanager
def lent(points: Sequence[Sequence[float]], indices: Sequence[int] = ()) -> Iterator[dict[str, object]]:
    """The mesh as arguments of `createCollisionShape`, good until the block ends."""
    with _lock:
        _spare.extend([] for _ in range(len(points) - len(_spare)))
        _vertices[:], _indices[:] = _spare[: len(points)], indices
        for vertex, point in zip(_vertices, points, strict=True):
            vertex[:] = point
        yield {"vertices": _vertices, "indices": _indices} if indices else {"vertices": _vertices}
