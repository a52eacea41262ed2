"""Dig and survive: a top-down game on a grid that its players change."""

from tickroom import (
    Angle,
    Axis,
    Entity,
    Held,
    Input,
    Look,
    Move,
    Player,
    Refuse,
    Room,
    Seat,
    Tunables,
    Vec3,
    command,
    field,
    predicted,
)
from tickroom.grid import Grid
from tickroom.math import cos, sin
from tickroom.navigation import GridNavigation

SIZE = 128
FLOOR, ROCK, BEDROCK = 0, 1, 2
PELLETS, MONSTERS = 500, 200
BODY_M = 0.7  # under a cell's side, so that a digger fits its own tunnels
SHELTER_S = 3.0
BITE_TICKS = RELOAD_TICKS = 5


class Tuning(Tunables):
    speed: float = 6.0
    monster_speed: float = 3.0
    reach: float = 3.0
    """How far away a cell can be dug or built."""


class Controls(Input):
    x: Axis
    y: Axis
    aim: Angle
    fire: Held


class Pellet(Entity):
    look = Look("sphere", color="#f2c14e", size=Vec3(0.3, 0.3, 0.3))


class Monster(Entity):
    look = Look("sphere", color="#d9534f", size=Vec3(0.8, 0.8, 0.8))
    hp: int = 3


class Shot(Entity):
    look = Look("sphere", color="#ffffff", size=Vec3(0.2, 0.2, 0.2))
    ends: float = field(0.0, visible="server")

    def tick(self, room: "World") -> None:
        pos = self.pos = self.pos + self.vel * room.dt
        if room.time >= self.ends or room.tiles.is_solid(*room.tiles.cell_at(pos)):
            room.despawn(self)
        elif struck := room.near(pos, 0.7, Monster):
            room.despawn(self)
            struck[0].hp -= 1
            if struck[0].hp <= 0:
                struck[0].hp, struck[0].pos = 3, room.free_spot()


class Digger(Player["World", Controls]):
    hp: int = 100
    loaded_at: int = field(0, visible="server")
    sheltered_until: float = 0.0
    """Monsters do not bite a digger that has only just arrived."""
    bag: dict[str, int] = field({}, character=True, visible="owner")

    @predicted
    def move(self, ctx: Move) -> None:
        wish = Vec3(self.input.x, self.input.y).limited(1.0) * Tuning.speed
        self.vel, self.heading = wish, self.input.aim
        ctx.slide(self, wish * ctx.dt, width=BODY_M, height=BODY_M)

    def tick(self, room: "World") -> None:
        pos = self.pos
        for pellet in room.near(pos, 1.0, Pellet):
            self.bag["food"] = self.bag.get("food", 0) + 1
            pellet.pos = room.free_spot()
        if self.input.fire and room.ticks >= self.loaded_at:
            self.loaded_at = room.ticks + RELOAD_TICKS
            ahead = Vec3(cos(self.input.aim), sin(self.input.aim))
            room.spawn(Shot(pos=pos, vel=ahead * 15.0, ends=room.time + 1.0))
        if (room.ticks + self.id) % BITE_TICKS == 0 and room.time >= self.sheltered_until:
            self.hp -= 2 * len(room.near(pos, 0.8, Monster))
            if self.hp <= 0:
                self.hp, self.pos, self.sheltered_until = 100, room.free_spot(), room.time + SHELTER_S

    @command
    def dig(self, x: int, y: int) -> None:
        """Turns a cell of rock into a stone in your bag."""
        if self.reach_for(x, y) != ROCK:
            raise Refuse("nothing", "There is nothing to dig there.")
        self.room.tiles[x, y] = FLOOR
        self.bag["stone"] = self.bag.get("stone", 0) + 1

    @command
    def build(self, x: int, y: int) -> None:
        """Puts a stone from your bag on an empty cell."""
        room = self.room
        if self.reach_for(x, y) != FLOOR:
            raise Refuse("cannot", "You cannot build there.")
        if not self.bag.get("stone"):
            raise Refuse("no_stone", "Dig some rock first.")
        centre, half = room.tiles.centre(x, y), Vec3(0.8, 0.8, 1.0)
        low, high = centre - half, centre + half
        if any([room.within(low, high, Digger), room.within(low, high, Monster)]):
            raise Refuse("in_the_way", "Somebody is in the way.")
        room.tiles[x, y] = ROCK
        self.bag["stone"] -= 1

    def reach_for(self, x: int, y: int) -> int:
        tiles = self.room.tiles
        if not tiles.inside(x, y) or tiles.centre(x, y).distance(self.pos) > Tuning.reach:
            raise Refuse("too_far", "That is out of reach.")
        return tiles[x, y]


class World(Room):
    tiles: Grid = Grid(SIZE, SIZE, solid=(ROCK, BEDROCK), fill=BEDROCK)
    nav = GridNavigation("tiles", radius=0.4)

    def on_create(self) -> None:
        inside = range(SIZE - 2)
        self.tiles.paste([[ROCK if self.random.random() < 0.25 else FLOOR for _ in inside] for _ in inside], 1, 1)
        for _ in range(PELLETS):
            self.spawn(Pellet(pos=self.free_spot()))
        for _ in range(MONSTERS):
            self.spawn(Monster(pos=self.free_spot()))

    def on_join(self, seat: Seat) -> Digger:
        return Digger(pos=self.free_spot(), sheltered_until=self.time + SHELTER_S)

    def tick(self) -> None:
        if goals := [each.pos for each in self.all(Digger) if each.connected]:
            self.nav.flow(goals).move(self.all(Monster), speed=Tuning.monster_speed)

    def free_spot(self) -> Vec3:
        while True:
            x, y = self.random.randrange(SIZE), self.random.randrange(SIZE)
            if not self.tiles.is_solid(x, y):
                return self.tiles.centre(x, y)
