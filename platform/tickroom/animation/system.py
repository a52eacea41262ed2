"""Runs a room's machines, and poses its characters when something asks. All state is in the entities' fields."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

from tickroom.animation.animated import Animated
from tickroom.animation.attributes import Attributes
from tickroom.animation.checks import unknown
from tickroom.animation.kernels.rig import Bone
from tickroom.animation.limits import MAX_TAPE_BYTES
from tickroom.animation.machine import Machine
from tickroom.animation.poser import Moment, PosedRig, Poser
from tickroom.animation.tape import read_past, write_past
from tickroom.engine.body import Posed
from tickroom.errors import TickroomError
from tickroom.physics.shapes import Hit, Quat, turn
from tickroom.rules.budget import charge
from tickroom.rules.entity import Entity
from tickroom.rules.queries import Probe
from tickroom.rules.types import InvalidValue
from tickroom.sim.packing import pack, unpack
from tickroom.sim.systems import Building, System
from tickroom.vec import Vec3

if TYPE_CHECKING:
    from tickroom.sim.world import World

MACHINE_UNITS = 200  # to step one, beside a unit for each of its transitions
CHANGE_UNITS = 300  # to keep its new state
ASK_UNITS = 30  # to name a state, or to rule a character out of a query
_FIELDS = frozenset(("animation", "animation_past"))


class HitboxHit(Hit):
    _hitbox = ""

    @property
    def hitbox(self) -> str:
        return self._hitbox


class Kind:
    """One animated class."""

    def __init__(self, cls: type[Animated], poser: Poser, tick_hz: int) -> None:
        described = poser.layout["rigs"][cls.__name__]
        self.machine = Machine(cls.animator, described["durations"], tick_hz)
        self.attributes = Attributes(cls)
        self.rig = PosedRig(poser, described)
        self.hitboxes = list(cls.animator.hitboxes)
        self.units = MACHINE_UNITS + self.machine.most_exits
        self.tumbles = "rotation" in cls._fields and cls._fields["rotation"].type.name == "quat"


class AnimationSystem(System):
    name = "animation"
    order = 20

    @classmethod
    def build(cls, building: Building) -> dict[str, Any]:
        from tickroom.animation.building import build_animation  # rooms never parse glTF

        return build_animation(building)

    def __init__(self, world: World, built: Mapping[str, Any]) -> None:
        super().__init__(world, built)
        poser, classes = Poser(world.kind.files, built), world.kind.declared.entities
        fit: list[Any] = [classes[name] for name in poser.layout["rigs"]]
        self._kinds: dict[type[Entity], Kind] = {cls: Kind(cls, poser, world.kind.tick_hz) for cls in fit}
        self._unfit: dict[str, str] = poser.layout["unfit"]
        self._with_hitboxes: list[type[Animated]] = [cls for cls in fit if cls.animator.hitboxes]
        self._names = pack({cls.__name__: kind.machine.names for cls, kind in self._kinds.items()})

    def close(self) -> None:
        self._kinds.clear()

    def trigger(self, entity: Animated, name: str) -> bool:
        kind, begun = self._kind(entity), self.world.last_ended_tick
        if name not in kind.machine.triggers:
            raise TickroomError("unknown_trigger", unknown("trigger", name, kind.machine.triggers))
        charge(kind.units)
        values = partial(kind.attributes.read_one, entity)
        tape = kind.machine.trigger(entity.animation or kind.machine.start(values, begun), name, values, begun)
        if tape is not None:
            charge(CHANGE_UNITS)
            entity.animation_past, entity.animation = self._remembered(entity), tape
        return tape is not None

    def playing(self, entity: Animated, region: str) -> str:
        machine = self._kind(entity).machine
        if region not in machine.regions:
            raise TickroomError("unknown_region", unknown("region", region, machine.regions))
        charge(ASK_UNITS)
        return machine.active(entity.animation, machine.regions.index(region))

    def bone(self, entity: Animated, name: str) -> Bone:
        rig, moment = self._kind(entity).rig, self._moment(entity)
        if name not in rig.bones:
            raise TickroomError("unknown_bone", unknown("bone", name, rig.bones))
        bone = rig.bones[name]
        charge(rig.bone_price(moment.tape, bone))
        return rig.bone(moment, bone)

    def hits(self, probe: Probe) -> list[Hit]:
        classes = [cls for cls in self._with_hitboxes if cls.animator.hitbox_layer & probe.layers]
        entities = [each for each in self.world.state.all(*classes) if type(each) in classes] if classes else []
        charge(ASK_UNITS * len(entities))
        found = (self._hit(each, probe) for each in entities if each.id not in probe.exclude)
        return [hit for hit in found if hit]

    def after_moves(self) -> None:
        world = self.world
        until = world.outcome.units + world.kind.tick_units  # for the game's properties, which may never end
        for entity in world.state.all(Animated):
            kind = self._kinds[type(entity)]
            if not kind.attributes.getters:
                self._step(entity, kind, kind.attributes.read(entity))
            elif entity.alive and world.outcome.units < until:
                ran = world.run(kind.attributes.read, entity, *kind.attributes.getters)
                if ran.error is None and entity.alive:
                    self._step(entity, kind, ran.value)

    def validate(self, spawned: list[Entity], changed: Mapping[Entity, Collection[str]]) -> None:
        for entity in spawned:
            if type(entity).__name__ in self._unfit or isinstance(entity, Animated):
                self._check(entity)
        for entity, names in changed.items():
            if isinstance(entity, Animated) and not _FIELDS.isdisjoint(names):
                self._check(entity)

    def to_plain(self) -> bytes:
        """Tapes number their states. This names them, for a build that numbers them otherwise."""
        return self._names

    def restored(self, plain: Any) -> None:
        before, now = unpack(plain) if plain else {}, unpack(self._names)
        for entity in self.world.state.all(Animated):
            machine, name = self._kind(entity).machine, type(entity).__name__
            if before.get(name) != now[name] or not self._is_sound(entity):
                names = [(region, state) for region, state in before.get(name, ())]
                tape = machine.adopt(entity.animation, names, self.world.tick) if names else b""
                self.world.state.write(entity, {"animation": tape, "animation_past": b""})

    def _kind(self, entity: Entity) -> Kind:
        if type(entity) not in self._kinds:
            name = type(entity).__name__
            raise TickroomError("invalid_animation", f"{name} can only be a base class. {self._unfit[name]}")
        return self._kinds[type(entity)]

    def _check(self, entity: Entity) -> None:
        self._kind(entity)
        if isinstance(entity, Animated) and not self._is_sound(entity):
            raise InvalidValue(f"{type(entity).__name__}.animation is the machine's own. Use `trigger`.")

    def _is_sound(self, entity: Animated) -> bool:
        try:
            for tape in (entity.animation, *(each for _, each in read_past(entity.animation_past))):
                if len(tape) > MAX_TAPE_BYTES:
                    return False
                self._kinds[type(entity)].machine.check(tape)
        except ValueError:
            return False
        return True

    def _step(self, entity: Animated, kind: Kind, values: Mapping[str, Any]) -> None:
        machine, begun = kind.machine, self.world.last_ended_tick
        self.world.moved_units += kind.units
        tape = machine.tick(entity.animation or machine.start(values.__getitem__, begun), values.__getitem__, begun)
        if tape != entity.animation:
            self.world.moved_units += CHANGE_UNITS
            self.world.state.write(entity, {"animation": tape, "animation_past": self._remembered(entity)})

    def _remembered(self, entity: Animated) -> bytes:
        """Its past, as far back as a shot is rewound, once its tape is replaced."""
        begun, ticks = self.world.last_ended_tick, self.world.kind.rewind_ticks
        if entity.collider is None or not ticks:
            return b""
        past = [each for each in read_past(entity.animation_past) if each[0] >= begun - ticks]
        return write_past(past if past and past[-1][0] >= begun else [*past, (begun, entity.animation)])

    def _moment(self, entity: Animated) -> Moment:
        tape, tick, seen = entity.animation, float(self.world.tick), self.world.seen
        pose = Posed(entity.pos, entity.heading)
        if seen is not None and seen.player != entity.id and entity.collider is not None:
            tape = next((each for until, each in read_past(entity.animation_past) if until >= seen.tick), tape)
            tick, pose = seen.tick, seen.poses.get(entity.id) or pose
        if len(tape) > MAX_TAPE_BYTES:  # the running handler wrote it, and will be refused
            self._check(entity)
        if self._kinds[type(entity)].tumbles:
            rotation: Quat = pose.rotation or getattr(entity, "rotation")  # noqa: B009 - only some classes have it
            return Moment(tape, tick, Bone(pose.pos, rotation.normalized()))
        return Moment(tape, tick, Bone(pose.pos, turn(pose.heading)))

    def _hit(self, entity: Animated, probe: Probe) -> Hit | None:
        kind, seen = self._kinds[type(entity)], self.world.seen
        pose = seen.poses[entity.id] if seen is not None and entity.id in seen.poses else entity
        if pose is None or _distance(probe, pose.pos) > kind.rig.reach:
            return None
        moment = self._moment(entity)
        charge(kind.rig.hit_price(moment.tape, probe))
        hit = kind.rig.hit(moment, probe)
        if not hit:
            return None
        named = HitboxHit(*hit._replace(entity=entity.id))
        named._hitbox = kind.hitboxes[hit.entity - 1]
        return named


def _distance(probe: Probe, point: Vec3) -> float:
    """At most how near the probe comes to a point."""
    apart, motion = point - probe.origin, probe.motion
    if motion is not None and (squared := motion.dot(motion)) > 0.0:
        apart -= motion * min(max(apart.dot(motion) / squared, 0.0), 1.0)
    return apart.length() - (probe.shape.half.length() + probe.shape.radius if probe.shape else 0.0)
