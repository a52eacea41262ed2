"""A flow field: for each node, how many steps east, north, west or south it is from the nearest goal."""

from __future__ import annotations

from math import inf

from tickroom.kernel.types import F64Array, I32Array, Struct
from tickroom.navigation.kernels.spreading import plus, reach_node, spread
from tickroom.navigation.kernels.surface import (
    DIRECTIONS,
    NOWHERE,
    UNREACHED,
    WALL,
    Surface,
    beside,
    centre_of,
    nearest_node,
)
from tickroom.vec import Vec3


class Field(Struct):
    steps: I32Array  # by node; the host starts it as a copy of `Surface.blank`
    queue: I32Array
    goal_count: int
    goals: F64Array  # three numbers each


def flood(surface: Surface, field: Field, goal_count: int, reach: float, most_steps: int, most_nodes: int) -> int:
    """Returns how many nodes it has reached, and gives up once that passes `most_nodes`."""
    field.goal_count, count = goal_count, 0
    for goal in range(goal_count):
        node = nearest_node(surface, point_at(field.goals, goal), reach, 0)
        count = reach_node(field.steps, field.queue, count, node, 0)
    return spread(surface, field.steps, field.queue, count, most_steps, most_nodes, NOWHERE)


def point_at(numbers: F64Array, index: int) -> Vec3:
    return Vec3(numbers[3 * index], numbers[3 * index + 1], numbers[3 * index + 2])


def steps_from(field: Field, node: int) -> int:
    """A node may have been opened since the field was made."""
    steps = field.steps[node]
    return UNREACHED if steps == WALL else steps


def way_from(surface: Surface, field: Field, node: int, pos: Vec3) -> Vec3:
    """The level line from `pos` to where it should go next: a neighbour that is nearer, or the goal itself."""
    best, least = NOWHERE, steps_from(field, node)
    if least == 0:
        return level_line(pos, nearest_goal(surface, field, pos))
    for direction in range(8):
        dx, dy = DIRECTIONS[direction]
        other = beside(surface, node, dx, dy)
        if steps_from(field, other) < least:
            best, least = other, steps_from(field, other)
    return level_line(pos, pos if best == NOWHERE else centre_of(surface, best, pos.z))


def nearest_goal(surface: Surface, field: Field, pos: Vec3) -> Vec3:
    """As the crow flies."""
    surface.work += field.goal_count >> 2
    goals, is_grid, best, least = field.goals, surface.is_grid, -1, inf
    for at in range(0, 3 * field.goal_count, 3):
        x, y = goals[at] - pos.x, goals[plus(at, 1)] - pos.y
        z = 0.0 if is_grid else goals[plus(at, 2)] - pos.z
        if x * x + y * y + z * z < least:
            best, least = at, x * x + y * y + z * z
    return pos if best < 0 else Vec3(goals[best], goals[best + 1], goals[best + 2])


def level_line(start: Vec3, end: Vec3) -> Vec3:
    return Vec3(end.x - start.x, end.y - start.y, 0.0)


def read_field(surface: Surface, field: Field, pos: Vec3, reach: float) -> tuple[float, Vec3]:
    """The distance to go, and the direction."""
    node = nearest_node(surface, pos, reach, 0)
    if node == NOWHERE:
        return inf, Vec3(0.0, 0.0, 0.0)
    steps = steps_from(field, node)
    return inf if steps == UNREACHED else steps * surface.cell, way_from(surface, field, node, pos).normalized()
