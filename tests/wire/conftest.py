import pytest

from support.games import make_build
from support.node_client import Node

WALKERS = """
class Controls(Input):
    x: Axis
    aim: Angle
    run: Held
    fire: Press

class Fired(Event):
    aim: float

class Note(Event):
    number: int

class Walker(Player["Field", Controls]):
    walked: float = 0.0
    shots: int = 0
    total: int = 0

    def tick(self, room: "Field") -> None:
        self.walked += self.input.x
        if self.input.fire:
            self.shots += 1
            room.emit(Fired(aim=self.input.aim))

    @command
    def add(self, amount: int) -> int:
        if amount < 0:
            raise Refuse("negative", "Only add.")
        self.total += amount
        return self.total

    @command
    def mirror(self, points: dict[int, Vec3]) -> dict[int, Vec3]:
        return {key: -point for key, point in points.items()}

    @command
    def note(self, number: int, times: int = 1, aside: bool = False) -> None:
        for each in range(number, number + times):
            self.room.emit(Note(number=each), to=self if aside else None)

    @command
    def win(self) -> None:
        self.room.text = self.name
        self.room.emit(Note(number=-1))
        self.room.end()

class Field(Room):
    text: str = ""

    def on_join(self, seat: Seat) -> Walker:
        return Walker()
"""


@pytest.fixture(scope="session")
def walkers():
    return make_build(WALKERS, "grace_s = 3600")


@pytest.fixture(scope="session")
def turns():
    return make_build(WALKERS, "tick_hz = 0\ngrace_s = 3600")


@pytest.fixture(scope="session")
def node(tmp_path_factory):
    node = Node(tmp_path_factory.mktemp("node"))
    yield node
    node.close()
