"""Walks a capsule through a mesh, and checks every substep against brute-force geometry."""

import math

import numpy as np

from support.scenes import TICK_S, Scene, on_grid, standing
from tickroom.physics.walker import Gait
from tickroom.vec import Vec3

GAIT = Gait(0.35, 1.35)
STANDING_Z = GAIT.height / 2
MAX_PENETRATION_M = 0.0035


def distances(points, triangles):
    """From each point to the nearest triangle."""
    offsets = points[:, None, None] - triangles  # point, triangle, corner, axis
    edges = np.roll(triangles, -1, axis=1) - triangles
    along = ((offsets * edges).sum(-1) / (edges * edges).sum(-1).clip(1e-300)).clip(0, 1)
    to_edges = np.linalg.norm(offsets - along[..., None] * edges, axis=-1).min(-1)
    normals = np.cross(edges[:, 0], edges[:, 1])
    over = ((offsets * np.cross(normals[:, None], edges)).sum(-1) > 0).all(-1)
    to_planes = np.abs((offsets[:, :, 0] * normals).sum(-1)) / np.linalg.norm(normals, axis=-1).clip(1e-300)
    return np.where(over, to_planes, to_edges).min(-1, initial=np.inf)


def near(triangles, points, reach):
    low, high = points.min(0) - reach, points.max(0) + reach
    return triangles[((triangles.max(1) >= low) & (triangles.min(1) <= high)).all(-1)]


def crosses(path, triangles):
    """Whether a polyline passes through any triangle."""
    corners = triangles - path[:-1, None, None]
    steps = np.diff(path, axis=0)[:, None]
    sides = (np.cross(corners, np.roll(corners, -1, axis=2)) * steps[:, :, None]).sum(-1)
    normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    before, after = (corners[:, :, 0] * normals).sum(-1), ((corners[:, :, 0] - steps) * normals).sum(-1)
    return bool((((sides >= 0).all(-1) | (sides <= 0).all(-1)) & (before * after < 0)).any())


class Course:
    """Tests speak in the mesh's own frame; the scene is that frame turned by `heading` and moved to `origin`."""

    def __init__(self, triangles, start, gait=GAIT, *, origin=(0, 0, 0), heading=0.0, substeps=15, wasm=True):
        self.triangles = np.asarray(triangles, float)
        self.origin, self.gait, self.substeps = np.array(origin, float), gait, substeps
        cos, sin = math.cos(heading), math.sin(heading)
        self.turn = np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])
        self.scene = Scene(self.triangles @ self.turn + self.origin, wasm=wasm)
        self.put(start)

    def put(self, pos):
        self.body = standing(on_grid(Vec3(*(np.array(pos) @ self.turn + self.origin)), 4096.0))

    @property
    def pos(self):
        return Vec3(*self._local(self.body.pos))

    def _local(self, points):
        return (np.asarray(points) - self.origin) @ self.turn.T

    def tick(self, run):
        """Each substep's position, speed gained, length asked for, grounded and vertical speed."""
        run = Vec3(*map(float, np.array(run) @ self.turn))
        self.body = self.scene.run_tick(self.body, run, self.gait, self.substeps, self.scene.trail)
        trail = np.array(self.scene.trail).reshape(-1, 7)[: self.substeps]
        trail[:, :3] = self._local(trail[:, :3])
        return trail

    def walk(self, x, y, seconds, jump=0.0):
        """Asserts no crossing, bounded penetration and no speed gain, and returns the substeps."""
        trails = []
        for _ in range(round(seconds / TICK_S)):
            before = self.pos
            trail = self.tick((x, y, jump))
            moves = np.diff(np.vstack([before, trail[:, :3]]), axis=0)
            assert (trail[:, 3] <= 1e-9).all(), "the velocity grew"
            assert (np.hypot(moves[:, 0], moves[:, 1]) <= trail[:, 4] + 1e-9).all(), f"it outran its motion at {before}"
            assert (np.linalg.norm(moves, axis=1) <= trail[:, 4] + 1e-9)[trail[:, 5] == 0].all()
            trails.append(trail)
        trail = np.vstack(trails)
        self._check_clear(trail[:, :3])
        return trail

    def _check_clear(self, path):
        for start in range(0, len(path), 30):
            part = path[start : start + 31]
            triangles = near(self.triangles, part, self.gait.height)
            assert not crosses(part, triangles), f"it crossed a surface near {part[0]}"
            assert self.penetration(part[:: min(6, self.substeps)]) <= MAX_PENETRATION_M, f"it sank in near {part[0]}"

    def penetration(self, centres):
        half = self.gait.height / 2 - self.gait.radius
        axis = np.linspace((0, 0, -half), (0, 0, half), 11)
        points = (np.unique(np.reshape(centres, (-1, 3)), axis=0)[:, None] + axis).reshape(-1, 3)
        return self.gait.radius - distances(points, near(self.triangles, points, self.gait.radius)).min()

    def assert_still(self, x=0, y=0, settle=1.0):
        """Once settled, not one bit of its state changes, whether it idles or pushes."""
        self.walk(x, y, settle)
        rest = self.body[:3]
        assert self.body.grounded
        assert self.body.vel.z == 0
        for _ in range(10):
            assert self.tick((x, y, 0))[:, 5].all()
            assert self.body[:3] == rest
