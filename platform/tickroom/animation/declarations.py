"""How rules describe a character's animation. The machine owns transitions; a state says only how it plays."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import ClassVar, Literal

from tickroom.animation import limits
from tickroom.animation.checks import Declaration, Names, is_number, listed
from tickroom.animation.limits import MAX_SECONDS, MAX_SPEED, MAX_VALUE
from tickroom.physics.shapes import ALL_LAYERS, HITBOX, UPRIGHT, Quat, Shape
from tickroom.vec import Vec3

BASE = "base"
ANY = "*"
SYSTEM = "tickroom.animation.system:AnimationSystem"


@dataclass(frozen=True, eq=False)
class Mask(Declaration):
    """Subtrees of bones. The nearest named ancestor decides; with no `include`, whatever is not excluded is in."""

    _: KW_ONLY
    include: Names = ()
    exclude: Names = ()

    def __post_init__(self) -> None:
        self._names("include")
        self._names("exclude")
        include, exclude = listed(self.include), listed(self.exclude)
        if not include and not exclude:
            raise self._error("Name at least one bone, in `include` or `exclude`.")
        if both := set(include) & set(exclude):
            raise self._error(f"The bone {min(both)!r} is both included and excluded.")


@dataclass(frozen=True, eq=False)
class BlendTree(Declaration):
    """Clips at points along a field or property of the entity. The two round its value are blended, in step."""

    parameter: str
    clips: Mapping[float, str]
    _: KW_ONLY
    smoothing: float = 0.0
    """The fewest seconds in which the blend may go from the first clip to the last."""

    def __post_init__(self) -> None:
        self._instance("parameter", str, "the name of a field or property")
        holds = isinstance(self.clips, Mapping) and 2 <= len(self.clips) <= limits.MAX_TREE_CLIPS
        holds = holds and all(is_number(at, -MAX_VALUE, MAX_VALUE) for at in self.clips)
        self._need("clips", holds, f"a dict of 2 to {limits.MAX_TREE_CLIPS} numbers, each with a clip's name")
        self._number("smoothing", 0, MAX_SECONDS)


@dataclass(frozen=True, eq=False)
class Play(Declaration):
    """How a state plays. With no clip it plays nothing, and the layers below show through."""

    clip: str | BlendTree | None = None
    _: KW_ONLY
    loop: bool = True
    speed: float = 1.0
    """Below zero, it plays backwards from the end."""
    crossfade: float = 0.2
    """The seconds in which this state takes over from the one before."""
    layer: str = BASE
    weight: float = 1.0
    blend: Literal["override", "additive"] = "override"
    mask: Mask | None = None

    def __post_init__(self) -> None:
        self._instance("clip", str | BlendTree | None, "a clip's name or a BlendTree")
        self._instance("loop", bool, "True or False")
        self._number("speed", -MAX_SPEED, MAX_SPEED)
        self._number("crossfade", 0, MAX_SECONDS)
        self._number("weight", 0, 1)
        self._among("blend", self.blend, ("override", "additive"))
        self._instance("mask", Mask | None, "a Mask")
        for each in dataclasses.fields(self) if self.clip is None else ():
            if each.name != "crossfade" and getattr(self, each.name) != each.default:
                raise self._error(f"`{each.name}` does nothing without a clip.")

    @property
    def _clips(self) -> list[str]:
        if isinstance(self.clip, BlendTree):
            return [self.clip.clips[at] for at in sorted(self.clip.clips)]
        return [] if self.clip is None else [self.clip]


@dataclass(frozen=True, eq=False)
class Transition(Declaration):
    """It is taken when all of its conditions hold. The source "*" stands for every state but the target."""

    source: Names
    target: str
    _: KW_ONLY
    on: str | None = None
    """A name that the rules pass to `trigger`. A transition without one is tried on every tick."""
    when: str | None = None
    """A field or property of the entity that must be true."""
    unless: str | None = None
    after: float | None = None
    """The seconds that the source must have been active."""
    at_end: bool = False
    """The source, which does not loop, must have played to its end."""

    def __post_init__(self) -> None:
        self._names("source")
        self._need("source", bool(self.source), "at least one state")
        self._instance("on", str | None, "a trigger's name")
        self._instance("when", str | None, "the name of a field or property")
        self._instance("unless", str | None, "the name of a field or property")
        self._instance("at_end", bool, "True or False")
        if self.after is not None:
            self._number("after", 0, MAX_SECONDS)
        if (self.on, self.when, self.unless, self.after, self.at_end) == (None, None, None, None, False):
            raise self._error("Give it a condition: `on`, `when`, `unless`, `after` or `at_end`.")


@dataclass(frozen=True, eq=False)
class Region(Declaration):
    """States of which one is active, at first the first. Of the transitions that apply, the first is taken."""

    states: Mapping[str, Play]
    transitions: Sequence[Transition] = ()

    def __post_init__(self) -> None:
        self._table("states", Play, "a Play", 1, limits.MAX_STATES)
        holds = isinstance(self.transitions, list | tuple) and len(self.transitions) <= limits.MAX_TRANSITIONS
        holds = holds and all(isinstance(each, Transition) for each in self.transitions)
        self._need("transitions", holds, f"a list of at most {limits.MAX_TRANSITIONS} Transitions")
        for each in self.transitions:
            each._among("state", each.target, self.states)
            for source in self._sources(each):
                each._among("state", source, self.states)
                play = self.states[source]
                if each.at_end and (play.clip is None or play.loop or not play.speed):
                    raise each._error(f"The state {source!r} never ends. It needs a clip, a speed and `loop=False`.")

    def _sources(self, transition: Transition) -> tuple[str, ...]:
        if transition.source == ANY:
            return tuple(name for name in self.states if name != transition.target)
        return listed(transition.source)


@dataclass(frozen=True, eq=False)
class Hitbox(Declaration):
    """A shape that follows a bone. `at` is in metres, and both it and `rotation` are along the bone's own axes."""

    bone: str
    shape: Shape
    _: KW_ONLY
    at: Vec3 = Vec3()  # noqa: RUF009 - immutable
    rotation: Quat = UPRIGHT

    def __post_init__(self) -> None:
        self._instance("shape", Shape, "a Box, Sphere or Capsule")
        self._need("at", isinstance(self.at, Vec3) and _are_numbers(self.at), "a finite Vec3")
        holds = isinstance(self.rotation, Quat) and _are_numbers(self.rotation) and max(map(abs, self.rotation)) > 1e-6
        self._need("rotation", holds, "a Quat that is not zero")


@dataclass(frozen=True, eq=False)
class Limb(Declaration):
    """A hitbox that is a capsule from one bone to another."""

    bone: str
    to: str
    radius: float

    def __post_init__(self) -> None:
        self._number("radius", 0.001, 1000)


@dataclass(frozen=True, eq=False)
class Animator(Declaration):
    """A state machine whose regions run side by side. It poses the model of its class's `look`."""

    _system: ClassVar[str] = SYSTEM

    regions: Mapping[str, Region]
    _: KW_ONLY
    layers: Sequence[str] = ()
    """Those above the base layer, lowest first."""
    hitboxes: Mapping[str, Hitbox | Limb] = field(default_factory=dict)
    hitbox_layer: int = HITBOX
    scale: float = 1.0
    """Metres for each of the model's units."""

    def __post_init__(self) -> None:
        self._table("regions", Region, "a Region", 1, limits.MAX_REGIONS)
        self._table("hitboxes", Hitbox | Limb, "a Hitbox or a Limb", 0, limits.MAX_HITBOXES)
        self._names("layers")
        holds = len(set(self._layers)) == len(self._layers) <= limits.MAX_LAYERS
        self._need("layers", holds, f"at most {limits.MAX_LAYERS - 1} different names, without {BASE!r}")
        self._need("hitbox_layer", type(self.hitbox_layer) is int and 0 < self.hitbox_layer <= ALL_LAYERS, "a bit mask")
        self._number("scale", 1 / MAX_VALUE, MAX_VALUE)
        if len(list(self._states)) > limits.MAX_STATES:
            raise self._error(f"It has more than {limits.MAX_STATES} states.")
        self._check_layers()

    def _check_layers(self) -> None:
        driven_by: dict[str, str] = {}
        for region, _, play in self._states:
            play._among("layer", play.layer, self._layers)
            if play.clip is not None and driven_by.setdefault(play.layer, region) != region:
                both = f"The regions {driven_by[play.layer]!r} and {region!r} both drive the layer {play.layer!r}"
                raise play._error(f"{both}. Give one a `layer` of its own, and list it in the Animator's `layers`.")
        for layer in listed(self.layers):
            if layer not in driven_by:
                raise self._error(f"No state plays on the layer {layer!r}.")

    @property
    def _layers(self) -> tuple[str, ...]:
        return (BASE, *listed(self.layers))

    @property
    def _states(self) -> Iterator[tuple[str, str, Play]]:
        """With their regions and names, in the order that numbers them."""
        return ((key, name, play) for key, region in self.regions.items() for name, play in region.states.items())


def _are_numbers(values: Sequence[object]) -> bool:
    return all(is_number(each, -MAX_VALUE, MAX_VALUE) for each in values)
