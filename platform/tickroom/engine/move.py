"""What a `@predicted` move is given. These methods are kernels themselves, compiled along with the game's code."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

from tickroom.engine.body import Body, Pose
from tickroom.kernel.abi import Meter
from tickroom.kernel.types import Fault, Struct, StructArray

MAX_SUBSTEPS = 1024

F = TypeVar("F", bound=Callable[..., Any])


def predicted(move: F) -> F:
    """Marks `move` as a kernel: the server runs it every tick, and its owner's browser runs the same code ahead."""
    vars(move)["_predicted"] = True
    return move


def is_predicted(function: object) -> bool:
    return getattr(function, "_predicted", False) is True


class Step(NamedTuple):
    """One of a tick's equal substeps."""

    dt: float
    index: int  # type: ignore[assignment]
    count: int  # type: ignore[assignment]
    first: bool
    fraction: float  # of the tick that has passed when this step ends


class Move(Struct):
    dt: float  # the length of a tick, in seconds
    tick: int

    _tick_hz: int
    _meter: Meter
    _body: Body
    _poses: StructArray[Pose]
    _pose_count: int
    _divided: bool

    def substeps(self, hz: int) -> Iterator[Step]:
        """Divides the tick, once per move. `hz` is a whole multiple of the tick rate."""
        if self._divided:
            raise Fault("invalid_substeps", "A move can use ctx.substeps() only once.")
        count = substep_count(hz, self._tick_hz)
        self._divided = True
        dt = 1.0 / float(hz)
        for index in range(count):
            yield Step(dt, index, count, index == 0, (index + 1) / count)
            pose = self._poses[index]
            pose.pos, pose.heading = self._body.pos, self._body.heading
            self._pose_count = index + 1


def substep_count(hz: int, tick_hz: int) -> int:
    if hz < tick_hz or hz % tick_hz or hz // tick_hz > MAX_SUBSTEPS:
        raise Fault("invalid_substeps", "The rate of substeps must be the tick rate times a whole number up to 1,024.")
    return hz // tick_hz
