"""Bodies on baked levels."""

import numpy as np
import pygltflib as gltf
import pytest
from pytest import approx

from support.bodies import hashes, spawn, yard_build
from tickroom import Vec3
from tickroom.physics.rigid import terrain
from tickroom.sim.packing import unpack
from tickroom.starters import starter_folder
from tickroom.testing import LocalRoom

RULES = """
class Ball(RigidBody):
    rigid = Rigid(Sphere(0.5), spin_damping=0)
class Bouncy(RigidBody):
    rigid = Rigid(Sphere(0.25), restitution=0.8)
class Crate(RigidBody):
    rigid = Rigid(Box(Vec3(1, 1, 1)), friction=0.5)
class Rock(RigidBody):
    rigid = Rigid(Hull([Vec3(x, y, z) for x, z in ((-0.5, 0), (0.5, 0), (0, 0.7)) for y in (-0.5, 0.5)]))
class Shot(RigidBody):
    rigid = Rigid(Sphere(0.1), ccd=True)
"""


def field_glb(side):
    """A flat square of `side` by `side` one-metre cells, from the origin."""
    x, y = np.mgrid[: side + 1, : side + 1].reshape(2, -1)
    points = np.stack([x, 0 * x, -y], axis=1).astype("<f4")
    first = np.flatnonzero((x < side) & (y < side))
    corners = (first[:, None] + [0, side + 1, 1, 1, side + 1, side + 2]).astype("<u4")
    model = gltf.GLTF2(
        scene=0,
        scenes=[gltf.Scene(nodes=[0])],
        nodes=[gltf.Node(mesh=0)],
        meshes=[gltf.Mesh(primitives=[gltf.Primitive(attributes=gltf.Attributes(POSITION=0), indices=1)])],
        accessors=[
            gltf.Accessor(bufferView=0, componentType=gltf.FLOAT, count=len(points), type=gltf.VEC3),
            gltf.Accessor(bufferView=1, componentType=gltf.UNSIGNED_INT, count=corners.size, type=gltf.SCALAR),
        ],
        bufferViews=[
            gltf.BufferView(buffer=0, byteLength=points.nbytes),
            gltf.BufferView(buffer=0, byteOffset=points.nbytes, byteLength=corners.nbytes),
        ],
        buffers=[gltf.Buffer(byteLength=points.nbytes + corners.nbytes)],
    )
    model.set_binary_blob(points.tobytes() + corners.tobytes())
    return b"".join(model.save_to_bytes())


def level_build(glb):
    return yard_build(RULES, 'tick_hz = 30\nlevel = "level.glb"', glb)


@pytest.fixture(scope="module")
def small():
    return level_build(field_glb(64))


def test_a_ball_rolls_over_triangles_and_tiles_without_hopping(small):
    room = LocalRoom(small)
    ball = spawn(room, "Ball", pos=Vec3(20, 22, 0.5), vel=Vec3(8, 6, 0), spin=Vec3(-12, 16, 0))
    heights = []
    for _ in range(90):
        room.step()
        heights.append(ball.pos.z)
    assert heights == approx([0.5] * 90, abs=0.02)
    assert ball.pos[:2] == approx((44, 40), abs=0.4)


def test_friction_and_bounce_on_a_mesh_are_as_on_a_shape(small):
    room = LocalRoom(small)
    crate = spawn(room, "Crate", pos=Vec3(5, 5.3, 0.5), vel=Vec3(4, 3, 0))
    ball = spawn(room, "Bouncy", pos=Vec3(20.3, 5.2, 5.25))
    room.step_until(lambda: ball.vel.z > 0)
    room.step_until(lambda: ball.vel.z < 0)
    assert ball.pos.z - 0.25 == approx(5 * 0.8**2, rel=0.05)
    assert crate.pos.distance(Vec3(5, 5.3, 0.5)) == approx(5**2 / (2 * 0.5 * 9.81), rel=0.05)


@pytest.mark.parametrize("kind", ["Crate", "Rock"])
def test_what_has_settled_on_a_mesh_stays_put_through_checkpoints(small, kind):
    room = LocalRoom(small)
    body = spawn(room, kind, pos=Vec3(5.2, 5.3, 1), heading=0.4, spin=Vec3(1, 0.5, 0))
    room.wait(3)
    settled = body.pos
    for _ in range(10):
        room.save()
        room.wait(0.5)
    assert body.pos.distance(settled) < 0.002


def test_ccd_stops_a_shot_at_a_tile_that_was_not_loaded_yet(small):
    room = LocalRoom(small)
    shot = spawn(room, "Shot", pos=Vec3(50.3, 50.2, 100), vel=Vec3(0, 0, -400))
    room.step(12)
    assert shot.pos.z > 0


def test_a_restore_goes_on_the_same_while_bodies_reach_new_tiles(small):
    room = LocalRoom(small)
    for number in range(8):
        spawn(room, "Crate", pos=Vec3(10, 10 + 1.5 * number, 1), vel=Vec3(20, 2 * number, 2), spin=Vec3(1, 2, 3))
    room.step(10)
    save, expected = room.save(), hashes(room, 50)
    room.restore(save)
    assert hashes(room, 50) == expected


def test_a_level_too_large_for_one_pybullet_shape_holds_bodies_everywhere():
    side = 365
    assert (side + 1) ** 2 > 131_072 and 6 * side**2 > 524_288
    build = level_build(field_glb(side))
    room = LocalRoom(build)
    crates = [spawn(room, "Crate", pos=Vec3(x, y, 1)) for x in (1, side / 2, side - 1) for y in (1, side - 1)]
    room.wait(1)
    assert [each.pos.z for each in crates] == approx([0.5] * 6, abs=0.01)
    (tiles,) = [unpack(data) for path, data in build.files.items() if path.endswith(".tiles")]
    assert sum(len(terrain.Tile(*each).indices) // 6 for each in tiles) == 2 * side**2


def test_bodies_rest_where_rays_find_arenas_level():
    room = LocalRoom(level_build((starter_folder("arena") / "level.glb").read_bytes()))
    crate = spawn(room, "Crate", pos=Vec3(-13, 12, 4))
    room.wait(2)
    top = room.edit(lambda state: state.ray(Vec3(-13, 12, 9), Vec3(0, 0, -1), 20, exclude=crate)).point.z
    assert top > 1
    assert crate.pos.z == approx(top + 0.5, abs=0.01)
