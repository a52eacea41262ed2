"""The breadth-first search under flows and long paths. It is the hottest loop here."""

from __future__ import annotations

from tickroom.kernel.types import I32Array
from tickroom.navigation.kernels.surface import UNREACHED, Surface


def plus(first: int, second: int) -> int:
    """For indexes, which cannot overflow. The build compiles it without that check."""
    return first + second


def put(numbers: I32Array, index: int, value: int) -> None:
    """For an index that is known to be inside, and a value that is known to fit. The build leaves out both checks."""
    numbers[index] = value


def spread(
    surface: Surface, steps: I32Array, queue: I32Array, tail: int, most_steps: int, most_nodes: int, until: int
) -> int:
    """Counts steps outwards from the first `tail` nodes of the queue. Returns how many nodes it has reached.

    It stops at either limit, or once it has reached the node `until`.
    """
    head, links, up, down = 0, surface.links, surface.width, -surface.width
    for count in range(1, most_steps + 1):
        if head == tail or tail > most_nodes or 0 <= steps[until] < UNREACHED:
            break
        start, head = head, tail
        if surface.is_grid:
            for place in range(start, head):
                node = queue[place]
                tail = reach_node(steps, queue, tail, plus(node, 1), count)
                tail = reach_node(steps, queue, tail, plus(node, up), count)
                tail = reach_node(steps, queue, tail, plus(node, -1), count)
                tail = reach_node(steps, queue, tail, plus(node, down), count)
        else:
            for place in range(start, head):
                first = 4 * queue[place]
                for side in range(4):
                    tail = reach_node(steps, queue, tail, links[plus(first, side)], count)
    return tail


def reach_node(steps: I32Array, queue: I32Array, tail: int, node: int, count: int) -> int:
    """It has no branch, since a processor cannot guess where a map's walls are. A wall is less than any count."""
    before = steps[node]
    put(steps, node, min(before, count))
    put(queue, tail, node)  # it has room for every node and one more, and no node is kept in it twice
    return plus(tail, int(before == UNREACHED))
