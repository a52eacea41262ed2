"""Steps a room's ropes and cloth, after its rigid bodies. It keeps no state: everything is in their fields.

Every job of a tick runs before any result is kept, so one that fails leaves all ropes, cloth and bodies as they were.

Ropes and cloth step in order of id. Those that share a body take their substeps together, at the highest `substeps` and
`iterations` among them. At most one link of a rope tears in a step. A failed step drops the pending forces. A save
whose bindings do not fit the restored room is refused with `save_mismatch`.
"""

from __future__ import annotations

import json
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from tickroom.errors import TickroomError
from tickroom.physics.soft import carriers
from tickroom.physics.soft.cloth import Cloth
from tickroom.physics.soft.jobs import Job, Reaction, Stepped
from tickroom.physics.soft.limits import MAX_BINDINGS, MAX_CLOTHS, MAX_POINTS, MAX_ROPES
from tickroom.physics.soft.machine import Machine
from tickroom.physics.soft.materials import invalid
from tickroom.physics.soft.prices import drawing_price, step_price
from tickroom.physics.soft.rope import Rope, not_laid
from tickroom.physics.soft.soft_body import FORCE, PARTICLE, Grip, SoftBody
from tickroom.rules.budget import charge
from tickroom.rules.entity import Entity
from tickroom.sim.outcome import Fault
from tickroom.sim.systems import Building, System

if TYPE_CHECKING:
    from tickroom.sim.world import World

_RESIZING = frozenset(("soft_lengths",))
_SHAPING = _RESIZING | {"soft_particles"}
_CHECKED = _SHAPING | {"soft_bindings", "soft_forces", "soft_holds"}


class SoftSystem(System):
    name = "soft"
    order = 30

    @classmethod
    def build(cls, building: Building) -> dict[str, Any]:
        from tickroom.physics.soft.building import build  # rooms never compile

        return build(building)

    def __init__(self, world: World, built: Mapping[str, Any]) -> None:
        super().__init__(world, built)
        kind = world.kind
        classes = [cls for cls in kind.declared.entities.values() if issubclass(cls, SoftBody)]
        materials = [cls.fabric if issubclass(cls, Cloth) else cls.cord for cls in classes]  # type: ignore[attr-defined]
        image = kind.config["levels"][world.level.name]["image"]
        self._hits_level = image is not None and any(each.hits_level for each in materials)
        if classes:  # cosmetic cloth alone costs a room nothing
            self._new_machine = partial(Machine, kind.files[built["wasm"]], json.loads(kind.files[built["layout"]]))
            self._machine = self._next_machine = self._new_machine(kind.files[image] if self._hits_level else None)

    def load_level(self, name: str, slice_bytes: int) -> Iterator[None]:
        if self._hits_level:
            kind = self.world.kind
            self._next_machine = self._new_machine(None)
            yield from self._next_machine.load(kind.files[kind.config["levels"][name]["image"]], slice_bytes)

    def enter_level(self) -> None:
        if self._hits_level:
            self._machine = self._next_machine

    def close(self) -> None:
        vars(self).pop("_machine", None)
        vars(self).pop("_next_machine", None)

    def validate(self, spawned: list[Entity], changed: Mapping[Entity, Collection[str]]) -> None:
        for thing in _touched(spawned, changed, _CHECKED):
            _check(thing)
        for thing in _touched(spawned, changed, _SHAPING):
            charge(drawing_price(thing))
        if _touched(spawned, changed, _RESIZING):
            self._check_counts()

    def committed(self, spawned: list[Entity], gone: list[Entity], changed: Mapping[Entity, Collection[str]]) -> None:
        """Draws what has been laid out or cut, so that clients see it even if it is not stepped."""
        for thing in _touched(spawned, changed, _SHAPING):
            try:
                (drawn,), _ = self._job([thing], 0.0).run(self._machine)
            except TickroomError:
                continue  # its next step fails in the same way, and reports it
            self.world.state.write(thing, drawn.fields)

    def restored(self, plain: Any) -> None:
        try:
            self._check_counts()
            for thing in self.world.state.all(SoftBody):
                _check(thing)
        except TickroomError as error:
            raise TickroomError("save_mismatch", f"The save's ropes and cloth do not fit: {error.message}") from None

    def after_moves(self) -> None:
        world = self.world
        things = [each for each in world.state.all(SoftBody) if each.automatic] if world.kind.tick_hz else []
        if not things:
            return
        results, unspent = [], world.meter.left
        for group in self._affordable(_groups(things)):
            try:
                results.append(self._job(group, 1 / world.kind.tick_hz).run(self._machine))
            except TickroomError as error:
                self._fail(things, group[0], error)
                return
        world.moved_units += unspent - world.meter.left  # bones charge for themselves
        for stepped, reactions in results:
            self._keep(stepped, reactions, in_handler=False)
        for thing, _, torn in [each for stepped, _ in results for each in stepped]:
            if torn is not None and isinstance(thing, Rope) and thing.alive:
                world.run(thing.on_tear, world.room, torn)

    def step_now(self, thing: SoftBody, seconds: float) -> None:
        """From a handler, with which it is kept or undone."""
        charge(step_price([thing]))
        _check(thing)
        (stepped,), reactions = self._job([thing], seconds).run(self._machine)
        self._keep([stepped], reactions, in_handler=True)
        if stepped.torn is not None and isinstance(thing, Rope):
            thing.on_tear(self.world.room, stepped.torn)

    def _job(self, things: Sequence[SoftBody], seconds: float) -> Job:
        world = self.world
        return Job(things, seconds, carriers.gravity(world), world.tick / (world.kind.tick_hz or 1))

    def _keep(self, stepped: Iterable[Stepped], reactions: Iterable[Reaction], in_handler: bool) -> None:
        for thing, fields, _ in stepped:
            if in_handler:
                for name, value in fields.items():
                    setattr(thing, name, value)
            else:
                self.world.state.write(thing, fields)
        for reaction in reactions:
            carriers.react(*reaction, in_handler=in_handler)

    def _affordable(self, groups: list[list[SoftBody]]) -> list[list[SoftBody]]:
        """Like moves, they have a tick's budget of their own."""
        left, kept, skipped = self.world.kind.tick_units, [], []
        for group in groups:
            price = step_price(group)
            if price <= left:
                left -= price
                kept.append(group)
            else:
                skipped += group
        self.world.moved_units += self.world.kind.tick_units - left
        if skipped:
            message = f"The tick's budget for ropes and cloth is spent, so {len(skipped)} of them stood still."
            self._report(skipped[0], "tick_over_budget", message)
        return kept

    def _fail(self, things: Iterable[SoftBody], culprit: SoftBody, error: TickroomError) -> None:
        self._report(culprit, error.code, f"{error.message} No rope or cloth moved in this tick.")
        for thing in things:
            if thing.soft_forces:  # they were for this step, and might fail every later one
                self.world.state.write(thing, {"soft_forces": b""})

    def _report(self, thing: SoftBody, code: str, message: str) -> None:
        file, line = type(thing)._source
        place = (self.world.kind.modules.shown(file), line)
        self.world.outcome.faults.append(Fault(code, message, f"{type(thing).__name__}.step", *place))

    def _check_counts(self) -> None:
        for cls, most, name in ((Rope, MAX_ROPES, "ropes"), (Cloth, MAX_CLOTHS, "cloths")):
            if len(self.world.state.all(cls)) > most:
                raise TickroomError(f"too_many_{name}", f"A room holds at most {most} {name}.")
        if sum(each._point_count for each in self.world.state.all(SoftBody)) > MAX_POINTS:
            raise TickroomError(
                "too_many_points", f"A room's ropes and cloth have at most {MAX_POINTS:,} points in all."
            )


def _touched(
    spawned: list[Entity], changed: Mapping[Entity, Collection[str]], fields: frozenset[str]
) -> list[SoftBody]:
    edited = [each for each, names in changed.items() if isinstance(each, SoftBody) and not fields.isdisjoint(names)]
    return [each for each in spawned if isinstance(each, SoftBody)] + edited


def _check(thing: SoftBody) -> None:
    if isinstance(thing, Rope) and not thing.soft_particles:
        raise not_laid(thing)
    points, odd = divmod(len(thing.soft_particles), PARTICLE.size)
    misfit = isinstance(thing, Rope) and len(thing.soft_lengths) != 8 * (points - 1)
    if odd or misfit or len(thing.soft_forces) % FORCE.size or min(thing.soft_holds, default=0) < 0:
        raise invalid(f"The fields of {thing!r} that begin with soft_ were changed, and no longer fit each other.")
    bound = [each for each in thing.soft_bindings if not each._gone]
    if len(set(bound)) != len(bound):
        raise TickroomError("already_bound", f"{thing!r} is bound to one body twice.")
    if len(bound) > MAX_BINDINGS:
        raise TickroomError("too_many_bindings", f"A rope or cloth is bound to at most {MAX_BINDINGS} bodies.")
    for body in bound:
        carriers.check_bindable(body)
    for body in _tied(thing):
        carriers.check_tieable(body)


def _tied(thing: SoftBody) -> list[Entity]:
    return [each.on for each in thing.soft_holds.values() if each.grip is Grip.TIED and each.on is not None]


def _groups(things: list[SoftBody]) -> list[list[SoftBody]]:
    """Things that share a dynamic body, however indirectly. Both the groups and their members are in id order."""
    leaders: dict[Entity, Entity] = {}

    def leader(entity: Entity) -> Entity:
        while (above := leaders.get(entity, entity)) is not entity:
            leaders[entity] = entity = leaders.get(above, above)
        return entity

    for thing in things:
        for body in (*thing.soft_bindings, *_tied(thing)):
            if carriers.is_dynamic(body):
                leaders[leader(body)] = leader(thing)
    groups: dict[Entity, list[SoftBody]] = {}
    for thing in things:
        groups.setdefault(leader(thing), []).append(thing)
    return list(groups.values())
