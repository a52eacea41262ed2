"""The room's entities, as the solver has them.

Between checkpoints the solver holds more than the fields do: finer numbers, and what it knows of contacts. `rebuild`
makes it from the fields alone, which a live room and a restored one both do, and so they go on the same.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from math import hypot
from typing import Any

from tickroom.physics.rigid import locks
from tickroom.physics.rigid.body import AXES, Joint, RigidBody
from tickroom.physics.rigid.jointed import mount_of
from tickroom.physics.rigid.limits import MAX_COORDINATE_M, MAX_SPEED
from tickroom.physics.rigid.motion import Motion, rounded, tamed
from tickroom.physics.rigid.mounts import End, Holding, key_of, pins_of
from tickroom.physics.rigid.profiles import traits_now, watches
from tickroom.physics.rigid.solver import DRIVEN_KG, Solver
from tickroom.physics.rigid.terrain import Terrain
from tickroom.physics.rigid.traits import Rigid, scaled
from tickroom.physics.shapes import Quat
from tickroom.physics.world import ZERO
from tickroom.rules.colliders import rotation_of
from tickroom.rules.entity import Entity
from tickroom.vec import Vec3

Load = tuple[Vec3, Vec3]  # a force through the centre of mass, and a torque
Applied = tuple[int, Rigid, Vec3, Vec3]
KNOCK_SPEED = 50.0  # in m/s: tiles are loaded for a body as if something might hit it this hard


@dataclass(slots=True, eq=False)
class Twin:
    entity: Any
    rigid: Rigid
    handle: int
    motion: Motion  # the fields, when they and the solver last agreed
    reach: float
    joints: dict[tuple[Any, ...], list[int]] = field(default_factory=dict)  # the solver's pins, by each joint's values
    holding: Holding | None = None


class Mirror:
    def __init__(self, solver: Solver, terrain: Terrain, traits: Mapping[type[Entity], Rigid]) -> None:
        self.solver = solver
        self.terrain = terrain
        self.twins: dict[int, Twin] = {}  # by entity id; the rigid bodies in these are in order of it
        self.moving: dict[int, Twin] = {}  # dynamic and kinematic rigid bodies
        self.watching: dict[int, Twin] = {}
        self.by_handle: dict[int, Twin] = {}
        self.has_triggers = any(rigid.trigger for rigid in traits.values())
        self._held: dict[int, Twin] = {}  # kinematic, or with locked axes
        self._jointed: dict[int, Twin] = {}
        self._mounted: list[Holding] = []  # in order of id
        self._traits = traits
        self._anchor: int | None = None
        self._gravity = ZERO

    def rebuild(self, entities: Mapping[int, Entity]) -> None:
        self.solver.reset()
        self.terrain.reset()
        for table in (*self._tables(), self.by_handle):
            table.clear()
        self._anchor, self._gravity = None, ZERO
        self.solver.set_gravity(ZERO)
        self.update([key for key, each in entities.items() if type(each) in self._traits], entities)

    def update(self, ids: Iterable[int], entities: Mapping[int, Entity]) -> None:
        """Takes up what has become of these entities. What the rules left as it was keeps its finer numbers."""
        ids = sorted(ids)
        for key in ids:
            entity, twin = entities.get(key), self.twins.get(key)
            if entity is None and twin is not None:
                self._remove(twin)
            elif entity is not None and (fitted := self.fit(entity)) is not None:
                self.put(fitted, _motion_of(entity))
        for key in ids:
            if isinstance(entities.get(key), RigidBody):
                self._update_joints(self.twins[key])
        self._mounted = [twin.holding for _, twin in sorted(self._jointed.items()) if twin.holding]

    def fit(self, entity: Entity) -> Twin | None:
        """Its twin, which is made anew if its collider has changed."""
        declared, twin = self._traits.get(type(entity)), self.twins.get(entity.id)
        rigid = declared and traits_now(entity, declared)
        if twin is not None and rigid is not None and twin.rigid.shape == rigid.shape:
            return twin
        if twin is not None:
            self._remove(twin)
        return None if rigid is None else self._add(entity, rigid)

    def put(self, twin: Twin, motion: Motion, *, anew: bool = False) -> None:
        rigid, solver = twin.rigid, self.solver
        moved = anew or motion[:2] != twin.motion[:2]
        if moved:
            centre, rotation = _centred(rigid, motion)
            solver.place(twin.handle, centre, rotation)
            if rigid._free_spin != locks.ALL_FREE:
                solver.set_inertia(twin.handle, rigid.mass, locks.locked_inertia(rigid, rotation))
        if (moved or motion != twin.motion) and rigid.motion != "static":
            solver.launch(twin.handle, scaled(motion.vel, rigid._free), scaled(motion.spin, rigid._free_spin))
        twin.motion = motion

    def prepare(self, gravity: Vec3, seconds: float, loads: Mapping[int, Load]) -> list[Applied]:
        """Readies the solver to run for so long. Returns the loads to apply in each step."""
        if gravity != self._gravity:
            self._gravity = gravity
            self.solver.set_gravity(gravity)
        self._load_terrain(seconds)
        applied = [(self.twins[key].handle, self.twins[key].rigid, *load) for key, load in sorted(loads.items())]
        for twin in self._held.values():
            rigid = twin.rigid
            weight = (gravity - scaled(gravity, rigid._free)) * rigid.mass if rigid._dynamic else gravity * DRIVEN_KG
            applied.append((twin.handle, rigid, -weight, ZERO))
        return applied

    def step(self, applied: Iterable[Applied]) -> None:
        solver = self.solver
        for each in applied:
            solver.load(*each)
        locked = [(twin, solver.read(twin.handle)) for twin in self._held.values() if twin.rigid._locked]
        for holding in self._mounted:
            holding.before_step()
        solver.step()
        for holding in self._mounted:
            holding.after_step()
        for twin, before in locked:
            locks.hold(solver, twin.handle, twin.rigid, before)

    def moved(self) -> list[Twin]:
        """Reads the solver. Returns the bodies whose `motion` has changed, for their fields to be written."""
        twins, changed = self.moving.values(), []
        readings = self.solver.read_all([twin.handle for twin in twins])
        for twin, (pos, rotation, vel, spin) in zip(twins, readings, strict=True):
            if twin.rigid._off_centre:
                pos = Vec3(*pos) - Quat(*rotation).rotate(twin.rigid._centre)
            motion = rounded(pos, rotation, vel, spin)
            if motion != twin.motion:
                changed.append(twin)
                if hypot(*pos) < MAX_COORDINATE_M and hypot(*vel, *spin, *rotation) < MAX_SPEED:  # a NaN fails too
                    twin.motion = motion
                else:
                    self.put(twin, tamed(motion), anew=True)
        return changed

    def _load_terrain(self, seconds: float) -> None:
        terrain, spare = self.terrain, KNOCK_SPEED + self._gravity.length() * seconds
        for key, twin in self.moving.items() if terrain.unloaded else ():
            if twin.rigid._dynamic:
                terrain.cover(key, twin.motion.pos, twin.reach + (twin.motion.vel.length() + spare) * seconds)

    def _tables(self) -> tuple[dict[int, Twin], ...]:
        return self.twins, self.moving, self.watching, self._held, self._jointed

    def _add(self, entity: Entity, rigid: Rigid) -> Twin:
        motion = _motion_of(entity)
        handle = self.solver.add(rigid, *_centred(rigid, motion))
        twin = Twin(entity, rigid, handle, motion, 0.5 * rigid.shape.size().length())
        self.twins[entity.id] = self.by_handle[handle] = twin
        self.put(twin, motion, anew=True)
        if rigid.motion != "static" and isinstance(entity, RigidBody):
            self.moving[entity.id] = twin
        if rigid.motion == "kinematic" or rigid._locked:
            self._held[entity.id] = twin
        if watches(type(entity)):
            self.watching[entity.id] = twin
        return twin

    def _remove(self, twin: Twin) -> None:
        key = twin.entity.id
        for holder in self._jointed.values():
            for values in [values for values in holder.joints if holder is twin or values[0] == key]:
                self.solver.unpin(holder.joints.pop(values))
            if holder.holding and holder.holding.key[0] == key:
                holder.holding = None
        self.solver.remove(twin.handle)
        self.terrain.forget(key)
        del self.by_handle[twin.handle]
        for table in self._tables():
            table.pop(key, None)

    def _update_joints(self, twin: Twin) -> None:
        wanted = {tuple(each._values): each for each in twin.entity.joints if not each.to or each.to in self.twins}
        mount = mount_of(twin.entity)
        if mount is not None and mount.joint.to and mount.joint.to not in self.twins:
            mount = None
        mount_key = mount and key_of(mount)
        for values in [values for values in twin.joints if values not in wanted and values != mount_key]:
            self.solver.unpin(twin.joints.pop(values))
        for values, joint in wanted.items():
            if values not in twin.joints:
                twin.joints[values] = self._join(twin, joint)
        if mount is None:
            twin.holding = None
        elif twin.holding and twin.holding.key == mount_key:
            twin.holding.tune(mount)
        else:
            base = self.twins.get(mount.joint.to)
            twin.holding = Holding(
                self.solver, mount, End(twin.handle, twin.rigid), End(base.handle, base.rigid) if base else None
            )
            pins = [(here - twin.rigid._centre, there) for here, there in pins_of(mount, twin.reach)]
            other, centre = self._other_end(mount.joint)
            twin.joints[key_of(mount)] = [self.solver.pin(twin.handle, other, a, b - centre) for a, b in pins]
        if twin.joints:
            self._jointed[twin.entity.id] = twin

    def _other_end(self, joint: Joint) -> tuple[int, Vec3]:
        """Its handle and its centre of mass."""
        if joint.to:
            return self.twins[joint.to].handle, self.twins[joint.to].rigid._centre
        self._anchor = self.solver.add_anchor() if self._anchor is None else self._anchor
        return self._anchor, ZERO

    def _join(self, twin: Twin, joint: Joint) -> list[int]:
        """pybullet's own fixed joint turns both bodies the same way, so ours is three pins round the point."""
        other, centre = self._other_end(joint)
        here, there, turned = joint.here - twin.rigid._centre, joint.there - centre, joint.turned.normalized()
        offsets = [axis * (twin.reach + here.length()) for axis in AXES] if joint.fixed else [ZERO]
        return [self.solver.pin(twin.handle, other, here + each, there + turned.rotate(each)) for each in offsets]


def _motion_of(entity: Entity) -> Motion:
    if isinstance(entity, RigidBody):
        return Motion(entity.pos, entity.rotation, entity.vel, entity.spin)
    return tamed(Motion(entity.pos, rotation_of(entity), ZERO, ZERO))


def _centred(rigid: Rigid, motion: Motion) -> tuple[Vec3, Quat]:
    rotation = motion.rotation.normalized()
    return motion.pos + rotation.rotate(rigid._centre), rotation
