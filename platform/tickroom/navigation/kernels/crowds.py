"""Steers a crowd down a flow field, and keeps its members apart.

Each member tries a step along the flow, and moves that step aside until it is clear of its neighbours. It takes the
step if that gets it on. One that is crushed steps out of the way instead. Otherwise it stands, so a crowd that has
arrived comes to rest and costs no bytes. Forces would be simpler, but under them a packed crowd never stops shivering.

Only those *ahead* of a member can make it wait. That is a total order, by how far each has to go, so two never wait for
each other in a doorway. Every member sees the others where they stood before the call.
"""

from __future__ import annotations

from math import inf

from tickroom.kernel.types import F64Array, I32Array, Struct, StructArray
from tickroom.math import ceil, cos, floor, sin
from tickroom.navigation.kernels.flows import Field, level_line, nearest_goal, point_at, steps_from, way_from
from tickroom.navigation.kernels.surface import (
    NOWHERE,
    Surface,
    beside,
    centre_of,
    column_of,
    confined,
    in_sight,
    nearest_node,
)
from tickroom.vec import Vec3

BUCKETS = 4096
MOST_MET = 32  # others that one member looks at, so that a heap costs no more than a crowd
SIGHT = 24  # in steps; further out, a member does not look for its goal
ROUNDS = 3  # of moving a step aside; fewer leave it wedged between two neighbours
SQUEEZE = 0.1  # of the spacing, which a member puts up with; less keeps a crowd shuffling
PROGRESS = 0.25  # of a step, below which it is not worth taking; more stops members from going round each other
ROUNDING = 0.05  # the least gain of a sidestep, in steps squared over the spacing; more leaves a crowd in a line
STRIDE = 0.45  # of a cell: a longer stride could pass over a node
MOST_STRIDES = 64
ROUND_M = 2.0**-12  # as a body's position is rounded; such numbers take half the bytes on the wire
GOLDEN_ANGLE = 2.399963229728653


class Member(Struct):
    pos: Vec3
    node: int
    way: Vec3
    sees_goal: bool
    is_on_its_way: bool  # and not in the cell of its goal
    to_go: float  # in steps
    next: int  # in the same bucket, counted from 1


class Crowd(Struct):
    count: int
    spacing: float
    rounds: bool  # whether the results will be positions
    positions: F64Array  # three numbers a member
    results: F64Array
    members: StructArray[Member]
    buckets: I32Array  # the first member in each, counted from 1; all 0 between calls
    near: I32Array  # the neighbours of the member being steered
    near_count: int


def steer(surface: Surface, field: Field, crowd: Crowd, step: float, spacing: float, reach: float) -> None:
    """Writes where each member is after a step of at most that length."""
    crowd.spacing, size = spacing, max(spacing + step, 0.001)
    for index in range(crowd.count):
        member, pos = crowd.members[index], point_at(crowd.positions, index)
        member.pos, member.node = pos, nearest_node(surface, pos, reach, 0)
        if member.node != NOWHERE:
            _aim(surface, field, member, reach)
        else:
            member.to_go = inf
    for index in range(crowd.count - 1, -1, -1):
        bucket = _bucket_of(crowd.members[index].pos, size)
        crowd.members[index].next, crowd.buckets[bucket] = crowd.buckets[bucket], index + 1
    for index in range(crowd.count):
        end = crowd.members[index].pos
        if crowd.members[index].node != NOWHERE:
            _find_near(surface, crowd, index, size)
            end = _stepped(surface, crowd, index, step)
        if crowd.rounds and end != crowd.members[index].pos:
            centre = centre_of(surface, nearest_node(surface, end, reach, 0), end.z)
            end = Vec3(_rounded(end.x, centre.x), _rounded(end.y, centre.y), end.z)
        crowd.results[3 * index], crowd.results[3 * index + 1], crowd.results[3 * index + 2] = end
    for index in range(crowd.count):
        crowd.buckets[_bucket_of(crowd.members[index].pos, size)] = 0


def _aim(surface: Surface, field: Field, member: Member, reach: float) -> None:
    """Close to a goal it heads straight there, so that a crowd gathers round it and not in lines."""
    steps, member.sees_goal = steps_from(field, member.node), False
    member.is_on_its_way = steps > 0
    if steps <= SIGHT:
        goal = nearest_goal(surface, field, member.pos)
        node = nearest_node(surface, goal, reach, 0)
        (x, y), (goal_x, goal_y) = column_of(surface, member.node), column_of(surface, node)
        if node != NOWHERE and abs(goal_x - x) + abs(goal_y - y) == steps and in_sight(surface, member.node, node):
            member.way, member.sees_goal = level_line(member.pos, goal), True
            member.to_go = member.way.length() / surface.cell
            return
    member.way = way_from(surface, field, member.node, member.pos)
    member.to_go = steps + 1.0 + min(0.4 * member.way.length() / surface.cell, 0.9)


def _bucket_of(pos: Vec3, size: float) -> int:
    return _bucket_at(floor(pos.x / size), floor(pos.y / size))


def _bucket_at(column: int, row: int) -> int:
    """Buckets are squares, on a plane that wraps round every 64."""
    return (column & 63) * 64 + (row & 63)


def _find_near(surface: Surface, crowd: Crowd, index: int, size: float) -> None:
    pos, met = crowd.members[index].pos, 0
    column, row, crowd.near_count = floor(pos.x / size), floor(pos.y / size), 0
    for dx in (0, -1, 1):
        for dy in (0, -1, 1):
            other = crowd.buckets[_bucket_at(column + dx, row + dy)] - 1
            while other >= 0 and met < MOST_MET:
                line = pos - crowd.members[other].pos
                is_level = surface.is_grid or abs(line.z) < 2.0 * size
                if other != index and is_level and line.x * line.x + line.y * line.y < size * size:
                    crowd.near[crowd.near_count] = other
                    crowd.near_count += 1
                other, met = crowd.members[other].next - 1, met + 1
    surface.work += met + 2 * ROUNDS * crowd.near_count


def _stepped(surface: Surface, crowd: Crowd, index: int, step: float) -> Vec3:
    """It tries to pass everyone, then only those ahead, which leaves the rest to make way, and then to either side."""
    member = crowd.members[index]
    start, way = confined(surface, member.node, member.pos, 0.5 * surface.cell), member.way
    alone = _slid(surface, member.node, start, way.limited(step))
    if member.is_on_its_way and _gain(start, way, alone) < 2.0 * PROGRESS * min(step, way.length()):
        way = level_line(
            start, centre_of(surface, member.node, 0.0)
        )  # from the middle of a cell, no corner is in the way
        alone = _slid(surface, member.node, start, way.limited(step))
    if crowd.near_count == 0 or crowd.spacing == 0.0:
        return alone
    wish = way.limited(step)
    bearable = SQUEEZE * crowd.spacing
    crush = _crush(crowd, index, start, False)
    if crush > bearable:
        end = _slid(surface, member.node, start, (_aside(crowd, index, start, False) - start).limited(step))
        return end if _crush(crowd, index, end, False) < crush - PROGRESS * min(step, bearable) else start
    across = Vec3(-wish.y, wish.x, 0.0) * (1.0 if index & 1 else -1.0)
    for attempt in range(4 if member.sees_goal else 2):
        everyone, tried = attempt == 0, wish if attempt < 2 else wish * 0.5 + across * (1.0 if attempt == 2 else -1.0)
        end = _slid(surface, member.node, start, (_aside(crowd, index, start + tried, everyone) - start).limited(step))
        least = (PROGRESS if attempt < 2 else ROUNDING * step / crowd.spacing) * wish.length()
        if _gain(start, way, end) > least and _crush(crowd, index, end, everyone) <= bearable:
            return end
    return start


def _gain(start: Vec3, way: Vec3, end: Vec3) -> float:
    return way.length() - level_line(end, start + way).length()


def _aside(crowd: Crowd, index: int, pos: Vec3, everyone: bool) -> Vec3:
    for _ in range(ROUNDS):
        for place in range(crowd.near_count):
            if everyone or _is_ahead(crowd, crowd.near[place], index):
                line = level_line(crowd.members[crowd.near[place]].pos, pos)
                distance = line.length()
                if distance < crowd.spacing:
                    pos = pos + (line * (1.0 / distance) if distance > 1e-9 else _any_way(index)) * (
                        crowd.spacing - distance
                    )
    return pos


def _crush(crowd: Crowd, index: int, pos: Vec3, everyone: bool) -> float:
    """How deep in its neighbours' space a member would be there, in all."""
    depth = 0.0
    for place in range(crowd.near_count):
        if everyone or _is_ahead(crowd, crowd.near[place], index):
            depth += max(crowd.spacing - level_line(crowd.members[crowd.near[place]].pos, pos).length(), 0.0)
    return depth


def _is_ahead(crowd: Crowd, other: int, index: int) -> bool:
    theirs, own = crowd.members[other].to_go, crowd.members[index].to_go
    return theirs < own or (theirs == own and other < index)


def _any_way(member: int) -> Vec3:
    """For members on the very same spot: no two neighbours in the list get a like one."""
    return Vec3(cos(member * GOLDEN_ANGLE), sin(member * GOLDEN_ANGLE), 0.0)


def _slid(surface: Surface, node: int, pos: Vec3, motion: Vec3) -> Vec3:
    half, stride = 0.5 * surface.cell, STRIDE * surface.cell
    motion = motion.limited(MOST_STRIDES * stride)
    strides = ceil(motion.length() / stride)
    surface.work += 4 * strides
    for _ in range(strides):
        pos = confined(surface, node, pos + motion * (1.0 / strides), surface.cell)
        off = pos - centre_of(surface, node, pos.z)
        dx, dy = int(off.x > half) - int(off.x < -half), int(off.y > half) - int(off.y < -half)
        if dx != 0 or dy != 0:
            node = beside(surface, node, dx, dy)
    return pos


def _rounded(value: float, towards: float) -> float:
    """Towards the middle of its node, which is never into a wall."""
    return (floor(value / ROUND_M) if value > towards else ceil(value / ROUND_M)) * ROUND_M
