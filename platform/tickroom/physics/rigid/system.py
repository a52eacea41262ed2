"""Runs a room's rigid bodies. The solver hears of a handler's changes only once they are committed.

If a handler that has called `physics.step` fails, the fields go back and the solver is made anew from them, as it is at
a checkpoint and at a change of level.
"""

from __future__ import annotations

import hashlib
from collections.abc import Collection, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from tickroom.errors import TickroomError
from tickroom.physics.rigid import limits, terrain
from tickroom.physics.rigid.body import Contact, RigidBody
from tickroom.physics.rigid.checks import check_body
from tickroom.physics.rigid.crossings import Trail
from tickroom.physics.rigid.jointed import mount_of
from tickroom.physics.rigid.mirror import Mirror
from tickroom.physics.rigid.motion import rounded, tamed
from tickroom.physics.rigid.physics import Physics
from tickroom.physics.rigid.profiles import masks_of, traits_of, watches
from tickroom.physics.rigid.solver import Solver
from tickroom.physics.rigid.stepper import Kept, Stepper
from tickroom.physics.rigid.touches import Change
from tickroom.physics.rigid.traits import check_vector, invalid, scaled
from tickroom.physics.rigid.walkers import Push, Ride, pusher_of
from tickroom.physics.shapes import Quat
from tickroom.rules import budget
from tickroom.rules.entity import Entity
from tickroom.rules.membership import predicted_move
from tickroom.sim.outcome import Fault
from tickroom.sim.rewind import is_teleport
from tickroom.sim.systems import Building, System
from tickroom.vec import Vec3

if TYPE_CHECKING:
    from tickroom.sim.world import World

ROUNDING = 1e-9  # of a step: thirty thirtieths of a second must hold as many steps as one second does
_FIRST_RIDE = Ride._fields.index("layers")  # edition 1 hashed only the parts before it
_POS, _VEL = Entity._fields["pos"].index, Entity._fields["vel"].index


class RigidSystem(System):
    name = "rigid"
    order = 10

    @classmethod
    def build(cls, building: Building) -> dict[str, Any]:
        traits, tiles = traits_of(building.declared.entities.values()), {}
        for name, level in building.config.levels.items():
            masks_of(traits.values(), terrain.layers_of(level.shapes))
            if (mesh := building.meshes[name]) is not None:
                tiles[name] = f"{building.prefix}{hashlib.sha256(name.encode()).hexdigest()[:8]}.tiles"
                building.folder.add(tiles[name], terrain.cut(mesh), public=False)
        settings = _settings_of(building.declared.room)
        forces = {name: pusher_of(cls).force for name, cls in building.declared.entities.items() if predicted_move(cls)}
        pushing = {"forces": forces, "gravity": abs(settings.gravity.z)}  # for clients' guesses
        return {"hz": settings._rate(building.config.settings["tick_hz"]), "tiles": tiles, "pushing": pushing}

    def __init__(self, world: World, built: Mapping[str, Any]) -> None:
        super().__init__(world, built)
        self._tile_files: Mapping[str, str] = built["tiles"]
        self.hz: int = built["hz"]
        self._settings = _settings_of(world.kind.declared.room)
        self._traits = traits_of(world.kind.declared.entities.values())
        self._entities: dict[int, Any] = world.state.entities
        self._kept = self._committed = Kept(None, 0.0, {}, {}, {}, {})
        self._step_prices: dict[int, int] = {}  # by rigid body
        self._stepped_by_hand = False
        self._next_tiles: list[terrain.Tile] = []
        solver = Solver(self.hz, self._settings.iterations, {})
        ground = self._terrain(solver, list(self._tiles_of(world.level.name)))
        self._stepper = Stepper(world, Mirror(solver, ground, self._traits))

    def _tiles_of(self, level: str) -> Iterator[terrain.Tile]:
        if level in self._tile_files:
            yield from terrain.tiles_in(self.world.kind.files[self._tile_files[level]])

    def _terrain(self, solver: Solver, tiles: list[terrain.Tile]) -> terrain.Terrain:
        """Of the room's level, whose layers the solver is told of too."""
        shapes = self.world.kind.config["levels"][self.world.level.name]["shapes"]
        solver.masks = masks_of(self._traits.values(), terrain.layers_of(shapes))
        return terrain.Terrain(solver, tiles, shapes)

    def load_level(self, name: str, slice_bytes: int) -> Iterator[None]:
        self._next_tiles, read = [], 0
        for tile in self._tiles_of(name):
            self._next_tiles.append(tile)
            read += len(tile.vertices) + len(tile.indices)
            if read >= slice_bytes:
                read = 0
                yield

    def enter_level(self) -> None:
        mirror = self._stepper.mirror
        mirror.terrain, self._next_tiles = self._terrain(mirror.solver, self._next_tiles), []
        self._stepper.stale = True

    def close(self) -> None:
        self._stepper.mirror.solver.close()

    @property
    def gravity(self) -> Vec3:
        return self._kept.gravity or self._settings.gravity

    def set_gravity(self, gravity: Vec3) -> None:
        self._kept = self._kept._replace(gravity=Vec3(*map(float, gravity)))

    def touching(self, body: RigidBody) -> list[Entity]:
        if not watches(type(body)):
            raise invalid(f"Contacts are kept only for triggers and classes with an on_touch, not for {body!r}.")
        ids = self._kept.touched.get(body.id, ())
        budget.charge(20 + len(ids))
        return [self._entities[key] for key in ids if key in self._entities]

    def shove(
        self,
        body: RigidBody,
        impulse: Vec3,
        torque_impulse: Vec3,
        pos: Vec3 | None = None,
        rotation: Quat | None = None,
        *,
        in_handler: bool,
    ) -> None:
        """Another system's push on a dynamic body, with the pose that it corrected it to."""
        rigid = body.rigid
        pos = body.pos if pos is None else body.pos + scaled(pos - body.pos, rigid._free)
        vel, spin = body.vel + scaled(impulse, rigid._inverse_mass), body.spin + body._spin_from(torque_impulse)
        motion = tamed(rounded(pos, body.rotation if rotation is None else rotation.normalized(), vel, spin))
        self._stepper.write(body, motion._asdict(), in_handler)
        if not in_handler:
            self._stepper.dirty.add(body.id)

    def validate(self, spawned: list[Entity], changed: Mapping[Entity, Collection[str]]) -> None:
        for body in (*spawned, *changed):
            if isinstance(body, RigidBody):
                check_body(body, self._entities)
        if any(isinstance(each, RigidBody) for each in spawned):
            self._check_count()
        if not self._stepped_by_hand:  # that has followed them already
            self._note_trails(changed)

    def _note_trails(self, changed: Mapping[Entity, Collection[str]]) -> None:
        if self._stepper.sweeps:
            moved = [each for each, names in changed.items() if "pos" in names and type(each) in self._traits]
            trails = {each.id: self._trail_of(each) for each in moved if not isinstance(each, RigidBody)}
            self._kept = self._stepper.with_trails(self._kept, trails)

    def _trail_of(self, entity: Entity) -> Trail | None:
        """Of an entity that the running handler has moved."""
        pos, speed = Vec3(*entity._row[_POS]), max(Vec3(*entity._row[_VEL]).length(), entity.vel.length())
        return None if is_teleport(entity.pos - pos, speed, self.world.kind.dt) else Trail(pos, speed)

    def committed(self, spawned: list[Entity], gone: list[Entity], changed: Mapping[Entity, Collection[str]]) -> None:
        self._committed, self._stepped_by_hand = self._kept, False
        for entity in (*spawned, *gone, *changed):
            if type(entity) in self._traits:
                self._note(entity)

    def undone(self) -> None:
        self._kept = self._committed
        if self._stepped_by_hand:  # the solver cannot go back, but it can start again from the fields
            self._stepper.stale, self._stepped_by_hand = True, False

    def checkpointed(self) -> None:
        self._stepper.stale = True  # it is rebuilt for its next step, so that this tick's frame need not wait

    def to_plain(self) -> Any:
        if self.world.kind.edition.firm_bodies:
            return self._kept
        gravity, remainder, touched, rides, pushes, _ = self._kept
        return gravity, remainder, touched, {key: ride[:_FIRST_RIDE] for key, ride in rides.items()}, pushes

    def restored(self, plain: Any) -> None:
        self._check_count()
        for entity in self._entities.values():
            if isinstance(entity, RigidBody):
                check_body(entity, self._entities)
                self._note(entity)
        if plain is not None:  # a build that had no bodies saved none
            gravity, remainder, touched, rides, pushes, *later = plain
            firm = self.world.kind.edition.firm_bodies
            trails = later[0] if later and self._stepper.sweeps else {}
            self._kept = self._committed = Kept(
                gravity and check_vector("gravity", Vec3(*gravity), limits.MAX_GRAVITY),
                float(remainder),
                {key: tuple(others) for key, others in touched.items()},
                {key: Ride(*(ride if firm else ride[:_FIRST_RIDE])) for key, ride in rides.items()},
                {key: Push(body, Vec3(*point), Vec3(*vel)) for key, (body, point, vel) in pushes.items()},
                {key: Trail(Vec3(*pos), speed) for key, (pos, speed) in trails.items()},
            )

    def before_moves(self) -> None:
        self._kept = self._committed = self._stepper.before_moves(self._kept)

    def after_moves(self) -> None:
        self._kept = self._stepper.with_walkers(self._kept)
        changes = self._step_tick() if self._settings.automatic and self.world.kind.tick_hz else []
        self._committed = self._kept
        self._tell_in_turn(changes)

    def step_by_hand(self, seconds: float) -> int:
        state = self.world.state
        if self.world.looking:
            raise TickroomError("cannot_step", "This hook may only look at the room, so it cannot step its physics.")
        touched: list[Any] = [*state.spawned, *state.touched, *state.despawned]
        touched = [each for each in touched if type(each) in self._traits]
        self.validate([each for each in touched if each.alive], {})
        steps = self._take_steps(seconds)
        prices = [_price(each) for each in state.all(RigidBody)]
        budget.charge(limits.CALL_UNITS + _run_price(steps, prices) + limits.BY_HAND_UNITS * len(prices))
        if steps:
            if not self._stepped_by_hand:
                self._note_trails(state.changed_fields())
            self._stepped_by_hand = True
            self._stepper.dirty.update(each.id for each in touched)
            self._kept, changes = self._stepper.run(steps, self._kept, self.gravity, in_handler=True)
            for change in changes:
                if call := self._hook(change):
                    call[0](call[1])
        return steps

    def _step_tick(self) -> list[Change]:
        """Takes as many of the tick's steps as its budget pays for, and at least one."""
        world, prices = self.world, self._step_prices.values()
        due = self._take_steps(1.0 / world.kind.tick_hz)
        steps = min(due, max(world.kind.tick_units // (limits.STEP_UNITS + sum(prices)), 1))
        if steps < due:
            self._report(f"The tick's budget pays for {steps} of the solver's {due} steps, so bodies slowed down.")
        if not steps:
            return []
        meter = budget.Meter(budget.UNLIMITED, world.meter.tunables)  # for what riders and pushers add
        with budget.metered(meter):
            self._kept, changes = self._stepper.run(steps, self._kept, self.gravity, in_handler=False)
        world.moved_units += _run_price(steps, prices) + budget.UNLIMITED - meter.left
        return changes

    def _note(self, entity: Entity) -> None:
        self._stepper.dirty.add(entity.id)
        if isinstance(entity, RigidBody) and entity.alive:
            self._step_prices[entity.id] = _price(entity)
        else:
            self._step_prices.pop(entity.id, None)

    def _check_count(self) -> None:
        if len(self._entities) > limits.MAX_BODIES and len(self.world.state.all(RigidBody)) > limits.MAX_BODIES:
            raise TickroomError("too_many_bodies", f"A room holds at most {limits.MAX_BODIES:,} rigid bodies.")

    def _take_steps(self, seconds: float) -> int:
        due = self._kept.remainder + seconds * self.hz
        steps = int(due + ROUNDING)
        self._kept = self._kept._replace(remainder=due - steps if due - steps > ROUNDING else 0.0)
        return steps

    def _hook(self, change: Change) -> tuple[Any, Any] | None:
        """The method to call and its argument, unless a body has gone or does not listen."""
        body, other = self._entities.get(change.body), self._entities.get(change.other)
        name = "on_part" if change.meeting is None else "on_touch"
        if body is None or (change.other and other is None) or getattr(type(body), name) is getattr(RigidBody, name):
            return None
        return getattr(body, name), other if change.meeting is None else Contact(other, *change.meeting)

    def _tell_in_turn(self, changes: list[Change]) -> None:
        """Hooks have up to half of the tick's budget, as timers do."""
        world = self.world
        until = world.outcome.units + world.kind.tick_units // 2
        for told, change in enumerate(changes):
            if world.outcome.units >= until:
                return self._report(f"Contacts spent half of the tick's budget, so {len(changes) - told} were dropped.")
            if call := self._hook(change):
                world.run(*call)

    def _report(self, message: str) -> None:
        self.world.outcome.faults.append(Fault("tick_over_budget", message, "physics", "game.toml", 0))


def _settings_of(room: type) -> Physics:
    declared = getattr(room, "physics", None)
    return declared if isinstance(declared, Physics) else Physics()


def _price(body: RigidBody) -> int:
    """Its share of one step."""
    parts = (body.rigid.motion != "static") + body.rigid._locked + sum(3 if each.fixed else 1 for each in body.joints)
    price = limits.MOVING_UNITS * parts + limits.WATCH_UNITS * watches(type(body))
    if (mount := mount_of(body)) is not None:
        price += limits.MOUNT_UNITS if mount.slides or mount.limits or mount.force else 2 * limits.MOVING_UNITS
    return price


def _run_price(steps: int, prices: Collection[int]) -> int:
    return steps * (limits.STEP_UNITS + sum(prices)) + limits.EXCHANGE_UNITS * len(prices)
