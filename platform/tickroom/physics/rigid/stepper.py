"""One run of the solver: fields go in, it steps, and fields come out."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from tickroom.physics.rigid import walkers
from tickroom.physics.rigid.body import RigidBody
from tickroom.physics.rigid.carrying import Carriage
from tickroom.physics.rigid.crossings import Crossed, Crossings, Trail
from tickroom.physics.rigid.mirror import Applied, Load, Mirror, Twin
from tickroom.physics.rigid.motion import Motion
from tickroom.physics.rigid.pressing import Pressed
from tickroom.physics.rigid.touches import Change, Touched, watch
from tickroom.physics.rigid.walkers import Push, Ride
from tickroom.physics.shapes import LEVEL
from tickroom.physics.world import ZERO
from tickroom.rules.entity import Entity
from tickroom.rules.membership import predicted_move
from tickroom.vec import Vec3

if TYPE_CHECKING:
    from tickroom.sim.world import World

NO_LOAD = (ZERO, ZERO)
_POS, _ROTATION, _VEL, _SPIN = (RigidBody._fields[name].index for name in Motion._fields)


class Kept(NamedTuple):
    """The state that is in no field. It is replaced and never changed, so that going back to it undoes a handler."""

    gravity: Vec3 | None  # None until the rules set it
    remainder: float  # of a step
    touched: Touched
    rides: Mapping[int, Ride]  # by walker
    pushes: Mapping[int, Push]
    trails: Mapping[int, Trail]  # by entity that has moved since the solver last ran, in a room with triggers


class Stepper:
    def __init__(self, world: World, mirror: Mirror) -> None:
        self.mirror = mirror
        self.dirty: set[int] = set()  # entities that the solver may not have up to date
        self.stale = True  # whether the solver must be rebuilt before it is used
        self._world = world
        self._entities: dict[int, Any] = world.state.entities
        self._walking = [cls for cls in world.kind.declared.entities.values() if predicted_move(cls)]
        self._firm = world.kind.edition.firm_bodies
        self.sweeps = self._firm and mirror.has_triggers

    def with_trails(self, kept: Kept, moves: Mapping[int, Trail | None]) -> Kept:
        """Notes where entities set out from, unless that is known already. None is for a teleport."""
        if not (self.sweeps and moves):
            return kept
        trails = {key: trail and kept.trails.get(key, trail) for key, trail in moves.items()}
        merged = sorted({**kept.trails, **trails}.items())
        return kept._replace(trails={key: trail for key, trail in merged if trail and key in self._entities})

    def before_moves(self, kept: Kept) -> Kept:
        setting_out = self._world.state.all(*self._walking) if self.sweeps else []
        return self.with_trails(kept, {each.id: Trail(each.pos, each.vel.length()) for each in setting_out})

    def with_walkers(self, kept: Kept) -> Kept:
        """Takes up what this tick's moves stood on and walked into."""
        rides, pushes, before = {}, {}, self._still_here(kept.rides)
        for walker in self._world.state.all(*self._walking):
            assert walker._body is not None
            touching = walker._body.engine.touching(walker._body.slot)
            if ride := walkers.ride_of(walker, touching, before.get(walker.id), self._entities):
                rides[walker.id] = ride if self._firm else ride._replace(layers=LEVEL, exclude=0)
            if touching is not None and touching.pushed:
                pushes[walker.id] = Push(touching.pushed, touching.point, touching.push)
        return kept._replace(rides=rides, pushes=pushes)

    def run(self, steps: int, kept: Kept, gravity: Vec3, in_handler: bool) -> tuple[Kept, list[Change]]:
        mirror, seconds = self.mirror, steps * self.mirror.solver.dt
        rides, pushes = self._still_here(kept.rides), self._still_here(kept.pushes)
        loads = self._take_pending(self._catch_up(), in_handler)
        self._place_walkers(rides)
        for key, (force, torque) in walkers.loads(rides, pushes, self._entities, gravity, seconds):
            before = loads.get(key, NO_LOAD)
            loads[key] = (before[0] + force, before[1] + torque)
        applied = mirror.prepare(gravity, seconds, loads)
        walked = walkers.meetings(rides, pushes, self._entities)
        touched, changes = kept.touched if mirror.watching else {}, []
        pressed = Pressed(mirror, walked if self._firm else ())
        crossings = Crossings(mirror, kept.trails, self._world.kind.dt or seconds) if self.sweeps else None
        for _ in range(steps):
            crossed = self._step(applied, pressed, crossings, touched)
            if mirror.watching:
                touched, found = watch(mirror, touched, walked | crossed)
                changes += found
        return self._write_back(kept._replace(touched=touched, trails={}), rides, in_handler), changes

    def _step(self, applied: list[Applied], pressed: Pressed, crossings: Crossings | None, touched: Touched) -> Crossed:
        if crossings is not None:
            crossings.before_step(touched)
        self.mirror.step(applied)
        pressed.lift_out()
        return {} if crossings is None else crossings.after_step()

    def write(self, entity: Entity, values: Mapping[str, Any], in_handler: bool) -> None:
        if in_handler:
            for name, value in values.items():
                setattr(entity, name, value)
        else:
            self._world.state.write(entity, values)

    def _still_here(self, by_walker: Mapping[int, Any]) -> dict[int, Any]:
        entities = self._entities
        return {
            k: each for k, each in by_walker.items() if k in entities and isinstance(entities.get(each.body), RigidBody)
        }

    def _catch_up(self) -> list[int]:
        """Returns the ids of the entities that were brought up to date."""
        dirty, self.dirty = sorted(self.dirty), set()
        if self.stale:
            self.mirror.rebuild(self._entities)
            self.stale = False
            return list(self.mirror.twins)
        self.mirror.update(dirty, self._entities)
        return dirty

    def _take_pending(self, ids: list[int], in_handler: bool) -> dict[int, Load]:
        loads = {}
        for key in ids:
            body = self._entities.get(key)
            if isinstance(body, RigidBody) and (load := (body.pending_force, body.pending_torque)) != NO_LOAD:
                self.write(body, {"pending_force": ZERO, "pending_torque": ZERO}, in_handler)
                loads[key] = load if body.rigid._dynamic else NO_LOAD
        return loads

    def _place_walkers(self, rides: Mapping[int, Ride]) -> None:
        for walker in self._world.state.all(*self._walking):
            ride, twin = rides.get(walker.id), self.mirror.fit(walker)
            if twin is not None:
                motion = walkers.stand_in(walker, self._entities[ride.body] if ride else None)
                self.mirror.put(twin, motion, anew=twin.motion.vel != ZERO)

    def _write_back(self, kept: Kept, rides: Mapping[int, Ride], in_handler: bool) -> Kept:
        engine = self._world.engine
        assert engine is not None
        carriage = Carriage(self.mirror.moving, rides, self._entities)
        if in_handler:
            for twin in self.mirror.moved():
                self.write(twin.entity, twin.motion._asdict(), in_handler)
        else:
            self._write_motions(self.mirror.moved())
        trails = {}
        for rider, pos in carriage.carried(engine):
            body = self._entities[rides[rider.id].body]
            if body.rigid._dynamic:  # on any other, its stand-in has gone along
                trails[rider.id] = Trail(rider.pos, body.vel.length() + rider.vel.length())
            self.write(rider, {"pos": pos}, in_handler)
        return self.with_trails(kept, trails)

    def _write_motions(self, twins: list[Twin]) -> None:
        """A quicker `State.write`, since this is most of what a body costs beside the solver."""
        state, placed = self._world.state, []
        for twin in twins:
            body = twin.entity
            row = list(body._row)
            row[_POS], row[_ROTATION], row[_VEL], row[_SPIN] = pos, rotation, vel, body._values[_SPIN] = twin.motion
            placed.append((body._body.slot, pos, vel, rotation))
            state.write_row(body, tuple(row))
        state.space.moved.update(self.mirror.moving)
        assert state.engine is not None
        state.engine.place_rigid(placed)
