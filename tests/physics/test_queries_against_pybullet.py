"""pybullet is the oracle. It has no shape cast, so a cast is checked by its distances along the path."""

import random

import numpy as np
import pytest

from support.scenes import EVERYTHING, Scene
from tickroom.physics.shapes import Box, Capsule, Quat, Sphere
from tickroom.vec import Vec3

pybullet = pytest.importorskip("pybullet")

KINDS = ["box", "sphere", "capsule"]
TOLERANCE_M = 5e-4  # pybullet's own solvers stop near 1e-4


class Oracle:
    def __init__(self, seed):
        self.chance = random.Random(seed)

    def point(self, reach):
        return Vec3(*(self.chance.uniform(-reach, reach) for _ in "xyz"))

    def rotation(self):
        return Quat(*(self.chance.gauss(0, 1) for _ in "xyzw")).normalized()

    def shape(self, kind):
        """Our shape, and the same as a pybullet body."""
        a, b, c = (self.chance.uniform(0.1, 0.8) for _ in "abc")
        if kind == "box":
            return Box(Vec3(a, b, c) * 2), self.body(pybullet.GEOM_BOX, halfExtents=(a, b, c))
        if kind == "sphere":
            return Sphere(a), self.body(pybullet.GEOM_SPHERE, radius=a)
        return Capsule(a, 2 * (a + b)), self.body(pybullet.GEOM_CAPSULE, radius=a, height=2 * b)

    def body(self, geometry, **sizes):
        body = pybullet.createMultiBody(0, pybullet.createCollisionShape(geometry, **sizes))
        if geometry in (pybullet.GEOM_BOX, pybullet.GEOM_MESH):
            pybullet.changeDynamics(body, -1, collisionMargin=1e-5)  # or its corners are rounded
        return body

    def scene(self, kind):
        """Our scene, and its obstacles in pybullet as (entity, body)."""
        if kind == "mesh":
            triangles = [[centre + self.point(1.5) for _ in "abc"] for centre in [self.point(2) for _ in range(14)]]
            return Scene(triangles), [(0, self.body(pybullet.GEOM_MESH, vertices=each)) for each in triangles]
        rows, bodies = [], []
        for entity in range(1, 7):
            (shape, body), pos, rotation = self.shape(kind), self.point(2), self.rotation()
            pybullet.resetBasePositionAndOrientation(body, pos, rotation)
            rows.append((entity, shape, pos, rotation))
            bodies.append((entity, body))
        scene = Scene(colliders=len(rows))
        scene.set_colliders(rows)
        return scene, bodies


def closest(body, pos, rotation, obstacles):
    """(distance, entity, normal) for each obstacle, nearest first."""
    pybullet.resetBasePositionAndOrientation(body, pos, rotation)
    points = [(entity, pybullet.getClosestPoints(body, other, 100)) for entity, other in obstacles]
    return sorted(min((point[8], entity, point[7]) for point in found) for entity, found in points)


@pytest.fixture
def oracle(request):
    pybullet.connect(pybullet.DIRECT)
    yield Oracle(request.node.name)
    pybullet.disconnect()


@pytest.mark.parametrize("obstacle", [*KINDS, "mesh"])
@pytest.mark.parametrize("kind", KINDS)
def test_casts(oracle, kind, obstacle):
    scene, obstacles = oracle.scene(obstacle)
    dot, hits = oracle.body(pybullet.GEOM_SPHERE, radius=1e-3), 0
    for _ in range(60):
        (shape, body), rotation = oracle.shape(kind), oracle.rotation()
        origin = oracle.point(1).normalized() * 8
        motion = (oracle.point(2.5) - origin) * 1.3
        hit = scene.cast(shape, origin, motion, rotation, EVERYTHING)
        travelled = 0.0
        while travelled < hit.distance - 0.01:  # no step is longer than the clearance, so none can skip an obstacle
            clearance = closest(body, origin + motion.normalized() * travelled, rotation, obstacles)[0][0]
            assert clearance > -TOLERANCE_M
            travelled += max(clearance, 0.01)
        if hit:
            hits += 1
            distance, entity, _ = closest(body, origin + motion * hit.fraction, rotation, obstacles)[0]
            assert (distance, entity) == (pytest.approx(0, abs=TOLERANCE_M), hit.entity)
            assert closest(dot, hit.point, Quat(), obstacles)[0][0] == pytest.approx(-1e-3, abs=TOLERANCE_M)
            assert closest(dot, hit.point, Quat(), [(0, body)])[0][0] == pytest.approx(-1e-3, abs=TOLERANCE_M)
            # Only along the true normal does backing off open the whole distance.
            backed = closest(body, origin + motion * hit.fraction + hit.normal * 0.004, rotation, obstacles)
            assert pytest.approx(distance + 0.004, abs=2e-4) in [each for each, *_ in backed]
            assert hit.normal.dot(motion) < 0
        pybullet.removeBody(body)
    assert 20 < hits < 60


@pytest.mark.parametrize("obstacle", [*KINDS, "mesh"])
@pytest.mark.parametrize("kind", KINDS)
def test_overlaps(oracle, kind, obstacle):
    scene, obstacles = oracle.scene(obstacle)
    hits = 0
    for _ in range(100):
        (shape, body), at, rotation = oracle.shape(kind), oracle.point(2.5), oracle.rotation()
        distances = closest(body, at, rotation, obstacles)
        if all(abs(distance) > TOLERANCE_M for distance, *_ in distances):
            found = [scene.overlap_found(i).entity for i in range(scene.overlap_all(shape, at, rotation, EVERYTHING))]
            assert found == sorted({entity for distance, entity, _ in distances if distance < 0})
        if hit := scene.overlap(shape, at, rotation, EVERYTHING):
            hits += 1
            assert hit.distance == pytest.approx(distances[0][0], rel=0.05, abs=TOLERANCE_M)
            freed = closest(body, at - hit.normal * hit.distance, rotation, obstacles)
            assert any(abs(distance) < TOLERANCE_M and entity == hit.entity for distance, entity, _ in freed)
        pybullet.removeBody(body)
    assert 10 < hits < 95


@pytest.mark.parametrize("obstacle", [*KINDS, "mesh"])
def test_rays(oracle, obstacle):
    scene, obstacles = oracle.scene(obstacle)
    if obstacle == "mesh":
        pybullet.resetSimulation()
        vertices = scene.triangles.reshape(-1, 3).tolist()
        obstacles = [(0, oracle.body(pybullet.GEOM_MESH, vertices=vertices, indices=list(range(len(vertices)))))]
    entities, hits, grazes = {body: entity for entity, body in obstacles}, 0, 0
    for _ in range(500):
        origin = oracle.point(1).normalized() * 8
        motion = (oracle.point(2) - origin) * 1.3
        hit = scene.ray(origin, motion, motion.length(), EVERYTHING)
        body, _, fraction, point, normal = pybullet.rayTest(origin, origin + motion)[0]
        if hit.hit != (body >= 0) or abs(hit.fraction - fraction) > 0.005:
            grazes += 1  # pybullet's rays see convex shapes through a margin of about a centimetre
        elif hit:
            hits += 1
            assert hit.entity == entities[body]
            assert abs((hit.point - Vec3(*point)).dot(Vec3(*normal))) < 0.011
            grazes += np.dot(hit.normal, normal) < 0.98
    assert hits > 40
    assert grazes <= 10
