"""wasmtime stops a faulting kernel by a signal, and a Ray worker has signal handlers of its own."""

from support.games import write_game
from tickroom.client import join

RULES = """
class Controls(Input):
    x: Axis

class Runner(Player["Yard", Controls]):
    moves: int = 0

    @predicted
    def move(self, ctx: Move) -> None:
        self.moves += 1
        self.heading = 1.0 / self.input.x

class Yard(Room):
    def on_join(self, seat: Seat) -> Runner:
        return Runner()
"""


async def test_a_fault_leaves_the_actor_running(stack, tmp_path):
    stack.deploy(write_game(tmp_path, RULES, 'id = "kernel-fault"\nnamed_rooms = "anyone"'))
    async with join(stack.url, "kernel-fault", room="dividing") as seat:
        first = snap = await seat.snapshot()
        while snap.tick < first.tick + 5:
            snap = await seat.snapshot()
        assert snap.me.moves == 0
        seat.send(x=0.5)
        while not snap.me.moves:
            snap = await seat.snapshot()
        assert (snap.me.heading, snap.generation) == (2.0, first.generation)
