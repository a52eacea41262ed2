"""Ropes and cloth: a ball that drops into a net, a crate on a rope, a banner to walk through, and a cape."""

from tickroom import Box, Capsule, Look, Room, Sphere, Vec3, turn
from tickroom.math import pi, sin
from tickroom.physics.rigid import Rigid, RigidBody
from tickroom.physics.soft import Cloth, ClothCollider, Cord, CosmeticCloth, Fabric, Rope

WOOD = "#7a5638"
POST_M = 3.6
NET_AT = Vec3(5.0, 9.0, 2.6)
NET_M = 3.0
CRATE_GATE_AT = Vec3(9.0, 9.0, 0.0)
BANNER_GATE_AT = Vec3(12.0, 6.0, 0.0)

# Each browser runs the capes, so they cost the server and the wire nothing.
CAPE = CosmeticCloth(
    Fabric(cols=7, rows=9, width=0.42, height=0.7, radius=0.025, drag=0.5, flutter=0.7, damping=1.5, color="#d23c3c"),
    bone="chest",
    at=Vec3(-0.135, 0.0, 0.16),
    colliders=[
        ClothCollider(Capsule(0.12, 0.75), Vec3(0.0, 0.07, -0.05), bone="spine"),
        ClothCollider(Capsule(0.12, 0.75), Vec3(0.0, -0.07, -0.05), bone="spine"),
        ClothCollider(Capsule(0.09, 0.4), Vec3(0.0, 0.0, -0.12), bone="thigh.L"),
        ClothCollider(Capsule(0.09, 0.4), Vec3(0.0, 0.0, -0.12), bone="thigh.R"),
    ],
    wind=Vec3(0.6, 0.4, 0.0),
)


class Post(RigidBody):
    rigid = Rigid(Box(Vec3(0.16, 0.16, POST_M)), motion="static")
    look = Look("box", WOOD, Vec3(0.16, 0.16, POST_M))


class Beam(RigidBody):
    rigid = Rigid(Box(Vec3(0.12, NET_M, 0.12)), motion="static")
    look = Look("box", WOOD, Vec3(0.12, NET_M, 0.12))


class Line(Rope):
    cord = Cord(radius=0.025, particle_mass=0.1, damping=1.0, substeps=16, hits_level=False, color="#e8d5a8")


class NetBall(RigidBody):
    rigid = Rigid(Sphere(0.55), mass=3.0, spin_damping=0.5)
    look = Look("sphere", "#f2a03d", Vec3(1.1, 1.1, 1.1))

    def drop(self) -> None:
        aside = Vec3(self.room.random.uniform(-0.2, 0.2), self.room.random.uniform(-0.2, 0.2), 0.0)
        self.pos, self.vel, self.spin = NET_AT + aside + Vec3(0.0, 0.0, 3.0), Vec3(), Vec3()


class HangingCrate(RigidBody):
    rigid = Rigid(Box(Vec3(0.8, 0.8, 0.8)), mass=15.0, damping=0.05, spin_damping=0.3)
    look = Look("box", "#4f9d8b", Vec3(0.8, 0.8, 0.8))


class Banner(Cloth):
    fabric = Fabric(cols=9, rows=10, width=2.0, height=2.8, radius=0.08, vertex_mass=0.02, flutter=1.0, color="#3f6fd1")

    def tick(self, room: Room) -> None:
        self.wind = Vec3(-0.8 - 0.6 * sin(0.9 * room.time), 2.0 + sin(0.4 * room.time), 0.0)
        bound = self.bindings
        for player in room.players:
            if player not in bound:
                self.bind(player)


def add_soft_things(room: Room) -> None:
    add_net(room)
    add_hanging_crate(room, add_gate(room, CRATE_GATE_AT))
    room.spawn(Banner(pos=add_gate(room, BANNER_GATE_AT)))


def add_gate(room: Room, at: Vec3) -> Vec3:
    """Two posts and a beam. Returns the middle of the beam."""
    for side in (-0.5, 0.5):
        room.spawn(Post(pos=at + Vec3(0.0, side * NET_M, POST_M / 2)))
    return room.spawn(Beam(pos=at + Vec3(0.0, 0.0, POST_M - 0.1))).pos


def add_hanging_crate(room: Room, hook: Vec3) -> None:
    crate = room.spawn(HangingCrate(pos=hook + Vec3(1.0, 0.0, -2.4)))
    lid = Vec3(0.0, 0.0, 0.4)
    line = room.spawn(Line().between(hook, crate.pos + lid, points=12))
    line.anchor(0)
    line.tie(-1, crate, lid)


def add_net(room: Room) -> None:
    ball = room.spawn(NetBall())
    ball.drop()
    room.every(7.0, ball.drop)
    half = NET_M / 2
    for quarter in range(4):
        side = turn(quarter * pi / 2)
        room.spawn(Post(pos=(NET_AT + side.rotate(Vec3(half, half, 0.0)))._replace(z=POST_M / 2)))
        room.spawn(Beam(pos=NET_AT + side.rotate(Vec3(half, 0.0, 0.0)), rotation=side))
        for aside in (0.25, 0.75):
            start, end = (NET_AT + side.rotate(Vec3(along, aside, 0.0)) for along in (-half, half))
            line = room.spawn(Line().between(start, end, points=13, slack=1.03))
            line.anchor(0)
            line.anchor(-1)
            line.bind(ball)
