import ctypes
import gc
import sys

import psutil
import pytest

from support.bodies import PILE_UP, yard_build
from tickroom.bundle.game import load_game
from tickroom.sim.journal import Entry, RoomSpec
from tickroom.sim.simulation import Simulation
from tickroom.starters import starter_folder

WARM_UP = 10
MOST_GROWTH_MB = 4  # a single world that is not let go takes more
MOST_OBJECTS_A_CYCLE = 10  # the vertices of a single hull are more


def resident_mb():
    gc.collect()
    getattr(ctypes.CDLL(None), "malloc_trim", lambda _: None)(0)
    return psutil.Process().memory_info().rss / 2**20


@pytest.mark.parametrize("cycles", [25, pytest.param(200, marks=[pytest.mark.long, pytest.mark.timeout(900)])])
def test_memory_is_flat_as_rooms_come_and_go(cycles, record_property):
    level = (starter_folder("arena") / "level.glb").read_bytes()
    game = load_game(yard_build(PILE_UP, 'tick_hz = 30\nlevel = "level.glb"', level))
    spec = RoomSpec("room", game.build.manifest["default_kind"], b"seed")
    for cycle in range(WARM_UP + cycles):
        if cycle == WARM_UP:
            before, objects = resident_mb(), sys.getallocatedblocks()
        sim = Simulation.create(game, spec, 0)
        for checkpoint in (True, False):
            assert not sim.step(Entry(0, True, checkpoint=checkpoint)).faults
        sim.close()
    growth = resident_mb() - before
    record_property("growth_mb", growth)
    assert growth < MOST_GROWTH_MB
    assert sys.getallocatedblocks() - objects < MOST_OBJECTS_A_CYCLE * cycles
