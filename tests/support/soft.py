"""A room whose ropes, cloth and bodies each test declares for itself."""

from functools import cache
from textwrap import dedent

from support.games import make_build
from tickroom.starters import starter_folder
from tickroom.testing import LocalRoom

PLAYGROUND = starter_folder("arena").with_name("playground")
RULES = """
from tickroom.physics.soft import *

class Visitor(Player): ...

class Yard(Room):
    def on_join(self, seat: Seat) -> Visitor:
        return Visitor()
"""


@cache
def _build(rules, toml, files):
    return make_build(rules, toml, dict(files))


def soft_room(declarations, toml="", files=None, hz=30, **options):
    """Returns the room and its rules."""
    build = _build(RULES + dedent(declarations), f"tick_hz = {hz}\n{dedent(toml)}", tuple((files or {}).items()))
    room = LocalRoom(build, **options)
    return room, room.rules


def spawn(room, entity, *changes):
    """Spawns it, then calls each change with it, all in one handler."""

    def handler(yard):
        yard.spawn(entity)
        for change in changes:
            change(entity)

    room.edit(handler)
    return entity


def anchored(*points):
    return lambda rope: [rope.anchor(point) for point in points]


def fault_codes(room, change):
    """The codes of the faults that a handler leaves, in a room that is not strict."""
    before = len(room.faults)
    room.edit(change)
    return [fault.code for fault in room.faults[before:]]
