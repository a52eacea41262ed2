"""The navigation kernels, loaded with one surface and the memory that they work in."""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

from tickroom.errors import TickroomError
from tickroom.kernel.abi import Site
from tickroom.kernel.runtime import Instance
from tickroom.kernel.types import MAX_MEMORY, F64Array
from tickroom.navigation.baked import Header, read_surface
from tickroom.navigation.kernels.crowds import BUCKETS, MOST_MET, Crowd, Member, steer
from tickroom.navigation.kernels.flows import Field, flood, read_field
from tickroom.navigation.kernels.paths import Search, find_path
from tickroom.navigation.kernels.surface import Surface, nearest_point
from tickroom.vec import Vec3

ENTRY_POINTS = (nearest_point, find_path, flood, read_field, steer)
MAX_POINTS = 65_536  # of a path
MAX_MEMBERS = 4096  # of a crowd, and goals of a flow
MAX_WAITING = 2**21  # nodes in a search's heap

_new_tuple = tuple.__new__  # Vec3's own constructor is a Python function, and twice as slow


class Program(NamedTuple):
    wasm: bytes
    sites: Sequence[Site]


class Machine:
    """Pages that no search reaches cost nothing, so there is room for the worst."""

    def __init__(self, program: Program, nodes: int, **lattice: Any) -> None:
        instance = Instance(program.wasm, program.sites, MAX_MEMORY)
        self.memory = memory = instance.memory
        self.nearest_point, self.find_path = instance.function(nearest_point), instance.function(find_path)
        self.flood, self.read_field = instance.function(flood), instance.function(read_field)
        self.steer = instance.function(steer)
        self.blank, self.steps = memory.i32(nodes), memory.i32(nodes)
        self.goals, self.positions, self.results = (memory.f64(3 * MAX_MEMBERS) for _ in range(3))
        self.points, trail, waiting = memory.f64(3 * MAX_POINTS), memory.i32(nodes + 1), min(8 * nodes, MAX_WAITING)
        self.surface = memory.new(Surface, blank=self.blank, **lattice)
        self.field = memory.new(Field, steps=self.steps, queue=trail, goals=self.goals)
        self.search = memory.new(Search, trail=trail, points=self.points, costs=memory.f64(nodes))
        self.search.marks, self.search.parents = memory.i32(nodes), memory.i32(nodes)
        self.search.guide = memory.i32(nodes)
        self.search.priorities, self.search.nodes = memory.f64(waiting), memory.i32(waiting)
        self.crowd = memory.new(Crowd, positions=self.positions, results=self.results, buckets=memory.i32(BUCKETS))
        self.crowd.members, self.crowd.near = memory.structs(Member, MAX_MEMBERS), memory.i32(MOST_MET)
        self.cell: float = lattice["cell"]
        self.shown: Callable[[], Any] | None = None  # a weak reference to the flow that `field` holds

    @classmethod
    def for_baked(cls, program: Program, header: Header) -> Machine:
        lattice = {"width": header.width, "height": header.height, "cell": header.cell}
        return cls(program, header.nodes, origin=Vec3(header.x, header.y, 0.0), **lattice)

    def load(self, file: bytes, slice_bytes: int) -> Iterator[None]:
        """Copies a baked surface in, pausing after each slice."""
        copied = 0
        for name, stored in read_surface(file)[1].items():
            if name != "blank":
                setattr(
                    self.surface, name, (self.memory.f32 if name == "heights" else self.memory.i32)(len(stored) // 4)
                )
            target = getattr(self.surface, name).cast("B")
            while stored:
                part = min(len(stored), slice_bytes - copied % slice_bytes)
                target[:part] = stored[:part]
                target, stored, copied = target[part:], stored[part:], copied + part
                if copied % slice_bytes == 0:
                    yield

    def take_work(self) -> int:
        work, self.surface.work = self.surface.work, 0
        return work


def write_points(numbers: F64Array, points: Sequence[Vec3], what: str) -> None:
    if len(points) > MAX_MEMBERS:
        raise TickroomError("invalid_query", f"There can be at most {MAX_MEMBERS:,} {what}, not {len(points):,}.")
    try:
        struct.pack_into(f"<{3 * len(points)}d", numbers, 0, *chain.from_iterable(points))
    except (struct.error, TypeError):
        raise TickroomError("invalid_query", f"The {what} must be positions, each a Vec3.") from None


def read_points(numbers: F64Array, count: int) -> list[Vec3]:
    return [_new_tuple(Vec3, each) for each in struct.iter_unpack("<3d", numbers[: 3 * count])]
