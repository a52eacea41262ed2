"""A crowd on a square. With 300 players on 140 m, each sees about 18 others."""

from tickroom import Axis, Entity, Input, Move, Player, Press, Room, Seat, Tunables, Vec3, predicted


class Tuning(Tunables):
    side_m: float = 140.0
    drifters: int = 0


class Controls(Input):
    x: Axis
    y: Axis
    jump: Press


class Runner(Player["Square", Controls]):
    @predicted
    def move(self, ctx: Move) -> None:
        for step in ctx.substeps(60):
            up = 10.0 if self.input.jump and self.grounded else self.vel.z - 30.0 * step.dt
            self.vel = Vec3(self.input.x * 5.0, self.input.y * 5.0, up)
            ctx.sweep(self, self.vel * step.dt, radius=0.35, height=1.35)


class Drifter(Entity):
    """Moved by a handler every tick, as a game's own entities are."""

    def tick(self, room: "Square") -> None:
        self.pos += Vec3(0.1 if room.ticks % 40 < 20 else -0.1, 0.0, 0.0)


class Square(Room):
    def on_create(self) -> None:
        for _ in range(Tuning.drifters):
            self.spawn(Drifter(pos=self.anywhere()))

    def on_join(self, seat: Seat) -> Runner:
        return Runner(pos=self.anywhere())

    def anywhere(self) -> Vec3:
        return Vec3(self.random.uniform(-0.5, 0.5) * Tuning.side_m, self.random.uniform(-0.5, 0.5) * Tuning.side_m, 1.0)
