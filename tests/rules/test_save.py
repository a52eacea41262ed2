import random
import zlib

import pytest

from support.games import make_build
from tickroom import TickroomError
from tickroom.bundle.game import load_game
from tickroom.sim.journal import Entry, Join, RoomSpec
from tickroom.sim.packing import pack, unpack
from tickroom.sim.simulation import Simulation

RULES = """
class Person(Player["Hall"]):
    score: int = 3

class Hall(Room):
    def on_join(self, seat: Seat) -> Person:
        return Person()
"""
FLOOR = 'shapes = [{shape = "box", size = [9, 9, %d]}]'


def saved(toml=""):
    game = load_game(make_build(RULES, toml))
    sim = Simulation.create(game, RoomSpec("r", "main", b"seed"), 0)
    return game, sim.step(Entry(50, arrivals=[Join("ann")], checkpoint=True)).save


def code_of(game, save):
    with pytest.raises(TickroomError) as caught:
        Simulation.restore(game, save)
    return caught.value.code


def test_a_damaged_save_is_refused():
    game, save = saved()
    rng = random.Random(0)
    for length in range(len(save)):
        assert code_of(game, save[:length]) == "save_unreadable"
    for _ in range(100):
        at = rng.randrange(8, len(save) - 5)
        assert code_of(game, save[:at] + bytes([save[at] ^ 0x55]) + save[at + 1 :]) == "save_unreadable"


@pytest.mark.parametrize("change", [{"tick": 7}, {"rows": b""}, {"seats": []}, {"timers": [1]}, {"next": None}])
def test_a_well_packed_save_with_wrong_contents_is_refused(change):
    game, save = saved()
    assert (
        code_of(game, save[:6] + zlib.compress(pack(unpack(zlib.decompress(save[6:])) | change))) == "save_unreadable"
    )


def test_a_newer_format_is_refused():
    game, save = saved()
    assert code_of(game, save[:4] + b"\0\2" + save[6:]) == "save_too_new"


def test_other_fields_are_refused_and_other_code_is_not():
    _, save = saved()
    retyped, reworded = make_build(RULES.replace("score: int", "score: float")), make_build(RULES.replace("= 3", "= 4"))
    assert code_of(load_game(retyped), save) == "save_mismatch"
    assert Simulation.restore(load_game(reworded), save).world.room.players[0].score == 3


def test_another_level_is_refused_unless_the_room_is_moved_there():
    _, save = saved(FLOOR % 1)
    other = load_game(make_build(RULES, FLOOR % 2))
    assert code_of(other, save) == "save_mismatch"
    assert Simulation.restore(other, save, moved=True).tick == 1
