"""The reference workload: the same movement as the peer's `movement.mjs`, and nothing else."""

from tickroom import Axis, Input, Move, Player, Press, Room, Seat, Vec3, predicted

SPAWN = Vec3(0.0, 0.0, 1.0)
SPEED = 5.0
GRAVITY = 30.0
JUMP = 10.0
FALLEN_Z = -25.0


class Controls(Input):
    x: Axis
    y: Axis
    jump: Press


class Runner(Player["Reference", Controls]):
    respawns: int = 0

    @predicted
    def move(self, ctx: Move) -> None:
        for step in ctx.substeps(300):
            up = JUMP if self.input.jump and self.grounded else self.vel.z - GRAVITY * step.dt
            self.vel = Vec3(self.input.x * SPEED, self.input.y * SPEED, up)
            ctx.sweep(self, self.vel * step.dt, radius=0.35, height=1.35)
            if self.pos.z < FALLEN_Z:
                self.pos, self.vel, self.grounded = SPAWN, Vec3(), False
                self.respawns += 1


class Reference(Room):
    def on_join(self, seat: Seat) -> Runner:
        return Runner(pos=SPAWN)
