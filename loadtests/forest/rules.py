"""A large forest has as many entities as a room may, and none of them moves."""

from tickroom import Entity, Player, Room, Seat, Vec3

TREES = 19_990


class Tree(Entity):
    age: int = 0


class Ranger(Player["Forest"]):
    pass


class Forest(Room):
    is_large: bool = False

    def on_create(self) -> None:
        for number in range(TREES if self.is_large else 0):
            self.spawn(Tree(pos=Vec3(number % 150, number // 150, 0), age=number))

    def on_join(self, seat: Seat) -> Ranger:
        return Ranger()
