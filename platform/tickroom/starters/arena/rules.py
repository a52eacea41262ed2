"""Arena: collect the most coins before the round ends. Your purse follows you from room to room."""

from typing import Annotated

from tickroom import (
    HITBOX,
    LEVEL,
    Angle,
    Axis,
    Capsule,
    Collider,
    Entity,
    Event,
    Input,
    Look,
    MaxLength,
    Move,
    Player,
    Press,
    Record,
    Refuse,
    Room,
    Saved,
    Seat,
    Tunables,
    Vec3,
    command,
    field,
    predicted,
    spectator_command,
)
from tickroom.math import atan2, cos, sin
from tickroom.navigation import LevelNavigation

RADIUS = 0.35
HEIGHT = 1.35
EYE = Vec3(0.0, 0.0, 0.4)
CHAT_GAP_S = 0.5
TRY_S = 12.0  # how long a bot tries for a coin that needs a jump


class Tuning(Tunables):
    speed: float = 5.0
    jump: float = 10.0
    gravity: float = 30.0
    shot_range: float = 60.0
    reload_s: float = 0.4
    knockback: float = 8.0
    round_s: float = 300.0
    break_s: float = 5.0


class Controls(Input):
    x: Axis
    y: Axis
    jump: Press
    yaw: Angle
    pitch: Angle
    fire: Press


class Shot(Event):
    shooter: int
    start: Vec3
    end: Vec3
    victim: int | None


class Collected(Event):
    runner: int
    coin: int
    at: Vec3


class Said(Event):
    name: str
    text: str
    watching: bool


class Standing(Record):
    account: str
    name: str
    score: int


class Standings(Record):
    players: list[Standing]


class Coin(Entity):
    worth: int = 1

    look = Look("coin", "#ffc933", Vec3(0.6, 0.6, 0.6))


class Runner(Player["Arena", Controls]):
    score: int = 0
    hits: int = 0
    purse: int = field(0, character=True, visible="owner")
    shove: Vec3 = field(Vec3(), visible="owner")
    loaded_at: float = field(0.0, visible="owner")

    look = Look("capsule", size=Vec3(2 * RADIUS, 2 * RADIUS, HEIGHT))
    collider = Collider(Capsule(RADIUS, HEIGHT), layer=HITBOX)

    @predicted
    def move(self, ctx: Move) -> None:
        if self.input.yaw != 0.0:  # it rests at 0 until the page has loaded, and the spawn has a heading of its own
            self.heading = self.input.yaw
        run = Vec3(self.input.x, self.input.y, 0.0).limited(1.0) * Tuning.speed + self.shove
        self.shove = self.shove * 0.8 if self.shove.length() > 0.1 else Vec3(0.0, 0.0, 0.0)
        for step in ctx.substeps(300):
            up = self.vel.z - Tuning.gravity * step.dt
            if step.first and self.input.jump and self.grounded:
                up = Tuning.jump
            self.vel = Vec3(run.x, run.y, up)
            ctx.sweep(self, self.vel * step.dt, radius=RADIUS, height=HEIGHT)

    def tick(self, room: "Arena") -> None:
        for coin in room.near(self.pos, 1.0, Coin):
            self.score += coin.worth
            self.purse += coin.worth
            room.emit(Collected(runner=self.id, coin=coin.id, at=coin.pos))
            room.despawn(coin)
            if not room.all(Coin):
                room.finish_round()
        if self.input.fire and room.time >= self.loaded_at:
            self.shoot(room)
        if self.pos.z < -25.0:
            self.pos, self.vel = room.level.spot("spawn"), Vec3()

    def shoot(self, room: "Arena") -> None:
        self.loaded_at = room.time + Tuning.reload_s
        yaw, pitch = self.input.yaw, self.input.pitch
        start, aim = self.pos + EYE, Vec3(cos(yaw) * cos(pitch), sin(yaw) * cos(pitch), sin(pitch))
        with room.as_seen_by(self):
            hit = room.ray(start, aim, Tuning.shot_range, layers=LEVEL | HITBOX, exclude=self)
        victim = room.entity(hit.entity)
        if isinstance(victim, Runner):
            self.hits += 1
            victim.shove = Vec3(aim.x, aim.y, 0.0) * Tuning.knockback
        end = hit.point if hit else start + aim * Tuning.shot_range
        room.emit(Shot(shooter=self.id, start=start, end=end, victim=victim.id if victim else None))

    @command
    def say(self, text: Annotated[str, MaxLength(200)]) -> None:
        self.room.chat(self.seat, text, watching=False)

    def think(self, room: "Arena") -> Controls:
        """Walks to the nearest coin that needs no jump. With none left, it tries each of the others for a while."""
        coins = [coin.pos for coin in room.all(Coin)]
        way, jump = room.nav.flow(coins, reach=0.5).direction(self.pos), False
        if coins and way == Vec3():
            coin = coins[int(room.time / TRY_S + self.id) % len(coins)]
            route = room.nav.path(self.pos, coin, reach=4.0)
            jump = not route or self.pos.distance(route[-1]) < 2.0
            way = (coin - self.pos).normalized() if jump else room.nav.follow(self.pos, route)
        return Controls(x=way.x, y=way.y, yaw=atan2(way.y, way.x), jump=jump)


class Arena(Room):
    minted: int = 0
    winners: list[str] = field([])
    quiet_until: dict[str, float] = field({}, visible="server")  # by account
    left_with: dict[str, int] = field({}, visible="server")  # by account: a score waits for its runner all round

    nav = LevelNavigation(radius=RADIUS, height=HEIGHT)

    def on_create(self) -> None:
        self.next_round()

    def on_join(self, seat: Seat) -> Runner:
        spawns = self.level.names("spawn")
        spawn = min(spawns, key=lambda name: len(self.near(self.level.spot(name), 2.0, Runner)))
        score = self.left_with.pop(seat.account, 0)
        return Runner(pos=self.level.spot(spawn), heading=self.level.heading(spawn), score=score)

    def on_leave(self, player: Runner) -> None:
        if player.score and not player.bot:
            self.left_with[player.seat.account] = player.score

    @spectator_command
    def say(self, seat: Seat, text: Annotated[str, MaxLength(200)]) -> None:
        self.chat(seat, text, watching=True)

    def chat(self, seat: Seat, text: str, watching: bool) -> None:
        quiet = {each: until for each, until in self.quiet_until.items() if until > self.time}
        if seat.account in quiet:
            raise Refuse("too_fast", "Wait a moment between messages.")
        self.quiet_until = quiet | {seat.account: self.time + CHAT_GAP_S}
        self.emit(Said(name=seat.name, text=text, watching=watching))

    def next_round(self) -> None:
        self.left_with.clear()
        self.winners = []
        for runner in self.all(Runner):
            runner.score = 0
        for spot in self.level.spots("coin"):
            if not self.near(spot, 0.1, Coin):
                self.minted += self.spawn(Coin(pos=spot)).worth
        self.start_round(Tuning.round_s)

    def on_round_end(self) -> Standings:
        ranked = sorted(self.all(Runner), key=lambda runner: -runner.score)
        self.winners = [runner.name for runner in ranked if 0 < runner.score == ranked[0].score]
        self.after(Tuning.break_s, self.next_round)
        return Standings(players=[Standing(account=r.seat.account, name=r.name, score=r.score) for r in ranked])


def migrate(saved: Saved) -> None:
    """Opens the rooms of version 1, which came with Tickroom 0.1.0."""
    if saved.version < 2 and saved.kind == "Arena":
        winner = saved.fields.pop("winner")
        saved.fields["winners"] = [winner] if winner else []
    if saved.version < 2 and saved.kind == "Runner":
        del saved.fields["quiet_until"]
