"""Which entities a viewer is told about. If the rule fails, the viewer sees only what is its own."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from tickroom.rules.entity import Entity
from tickroom.rules.room import Room

if TYPE_CHECKING:
    from tickroom.sim.world import World


def interest(world: World, seat_id: int | None) -> set[int] | None:
    """None stands for all."""
    by_rule = type(world.room).sees is not Room.sees
    if world.kind.config["interest_m"] is None and not by_rule:
        return None
    seat = world.seating.seats.get(seat_id or 0)
    viewer = world.seating.player(seat) if seat is not None and seat.entity else None
    ran = world.run(
        _visible, world, world.room.sees if by_rule else None, viewer, units=world.kind.tick_units, keep=False
    )
    return (ran.value or set()) | ({viewer.id} if viewer is not None else set())


def _visible(world: World, sees: Callable[[Any, Entity], bool] | None, viewer: Any) -> set[int]:
    entities, radius = world.state.entities, world.kind.config["interest_m"]
    if radius is None:
        ids = set(entities)
    else:
        centre = world.room.spectator_pos() if viewer is None else viewer.pos
        ids = {each.id for each in world.state.all(*world.kind.seen_everywhere)}
        ids.update(() if centre is None else world.space.near(centre, radius))
    return ids if sees is None else {each for each in ids if sees(viewer, entities[each])}
