"""Playground: crates to push, a ferry to ride and a seesaw. The ropes and cloth are in soft_things.py."""

from character import Character
from soft_things import CAPE, add_soft_things

from tickroom import (
    Axis,
    Box,
    Capsule,
    Collider,
    Entity,
    Input,
    Look,
    Move,
    Player,
    Press,
    Room,
    Seat,
    Tunables,
    Vec3,
    predicted,
)
from tickroom.math import atan2, clamp, cos, pi, tau
from tickroom.physics.rigid import Contact, Hull, Rigid, RigidBody

RADIUS = 0.35
HEIGHT = 1.35
FALLEN_Z = -20.0


class Tuning(Tunables):
    speed: float = 5.0
    jump: float = 9.0
    gravity: float = 28.0
    turning: float = 8.0
    ferry_s: float = 12.0


class Controls(Input):
    x: Axis
    y: Axis
    jump: Press
    wave: Press


class Crate(RigidBody):
    rigid = Rigid(Box(Vec3(1.0, 1.0, 1.0)), mass=25.0)
    look = Look("box", "#c99a5b")

    home: Vec3 = Vec3()
    last_touched: Player | None = None

    def on_touch(self, contact: Contact) -> None:
        if isinstance(contact.other, Player):
            self.last_touched = contact.other

    def go_home(self) -> None:
        self.pos, self.vel, self.last_touched = self.home + Vec3(0.0, 0.0, 4.0), Vec3(), None


class Rock(RigidBody):
    rigid = Rigid(
        Hull(
            [
                *(Vec3(0.6, 0.1, -0.3), Vec3(0.1, 0.6, -0.35), Vec3(-0.55, 0.3, -0.3), Vec3(-0.4, -0.5, -0.35)),
                *(Vec3(0.3, -0.55, -0.3), Vec3(0.35, 0.2, 0.4), Vec3(-0.3, 0.1, 0.5), Vec3(0.0, -0.35, 0.3)),
            ]
        ),
        mass=40.0,
    )
    look = Look("box", "#8b94a3")


class Bay(RigidBody):
    """A crate that comes into it scores for whoever last touched the crate."""

    rigid = Rigid(Box(Vec3(2.0, 2.0, 0.06)), trigger=True)
    look = Look("box", "#5fbf77", Vec3(3.0, 3.0, 0.06))

    def on_touch(self, contact: Contact) -> None:
        crate = contact.other
        if isinstance(crate, Crate):
            if isinstance(crate.last_touched, Runner):
                crate.last_touched.score += 1
            crate.last_touched = None
            self.room.after(1.0, crate.go_home)


class Ferry(RigidBody):
    rigid = Rigid(Box(Vec3(3.0, 3.0, 0.2)), motion="kinematic")
    look = Look("box", "#3fa7a0", Vec3(3.0, 3.0, 0.2))

    def tick(self, room: Room) -> None:
        dock, landing = room.level.spot("dock"), room.level.spot("landing")
        share = clamp(0.5 - 0.6 * cos(tau * room.time / Tuning.ferry_s), 0.0, 1.0)  # so it waits at each end
        self.glide_to(dock + (landing - dock) * share)


class Seesaw(RigidBody):
    rigid = Rigid(Box(Vec3(1.2, 6.0, 0.15)), mass=40.0, spin_damping=0.5, lock_spin="yz")
    look = Look("box", "#8d7cc7", Vec3(1.2, 6.0, 0.15))


class Runner(Player["Playground", Controls], Character):
    score: int = 0

    collider = Collider(Capsule(RADIUS, HEIGHT))
    cape = CAPE

    @predicted
    def move(self, ctx: Move) -> None:
        run = Vec3(self.input.x, self.input.y, 0.0).limited(1.0) * Tuning.speed
        if run.length() > 0.1:
            most = Tuning.turning * ctx.dt
            self.heading += clamp((atan2(run.y, run.x) - self.heading + pi) % tau - pi, -most, most)
        for step in ctx.substeps(120):
            up = self.vel.z - Tuning.gravity * step.dt
            if step.first and self.input.jump and self.grounded:
                up = Tuning.jump
            self.vel = Vec3(run.x, run.y, up)
            ctx.sweep(self, self.vel * step.dt, radius=RADIUS, height=HEIGHT)

    def tick(self, room: "Playground") -> None:
        if self.input.wave:
            self.trigger("wave")


class Playground(Room):
    def on_create(self) -> None:
        for spot in self.level.spots("crate"):
            self.spawn(Crate(pos=spot, home=spot))
        for spot in self.level.spots("rock"):
            self.spawn(Rock(pos=spot))
        self.spawn(Bay(pos=self.level.spot("bay")))
        self.spawn(Ferry(pos=self.level.spot("dock")))
        self.spawn(Seesaw(pos=self.level.spot("seesaw"), spin=Vec3(0.5, 0.0, 0.0))).join(None)
        add_soft_things(self)
        self.every(1.0, self.fetch_the_fallen)

    def on_join(self, seat: Seat) -> Runner:
        return Runner(pos=min(self.level.spots("spawn"), key=lambda spot: len(self.near(spot, 1.0, Runner))))

    def fetch_the_fallen(self) -> None:
        for thing in self.all(Entity):
            if thing.pos.z < FALLEN_Z:
                thing.pos, thing.vel = self.level.spot("spawn") + Vec3(0.0, 0.0, 4.0), Vec3()
