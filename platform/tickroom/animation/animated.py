"""The base class of entities that have an `animator`."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar, cast

from tickroom.animation.declarations import SYSTEM, Animator
from tickroom.animation.kernels.rig import Bone
from tickroom.rules.entity import Entity
from tickroom.rules.fields import field

if TYPE_CHECKING:
    from tickroom.animation.system import AnimationSystem


class Animated(Entity):
    """For a player, write `class Runner(Player["Game", Controls], Animated)`."""

    _system: ClassVar[str] = SYSTEM
    animator: ClassVar[Animator]

    animation: bytes = b""
    """The machine's state. Writing b"" starts it afresh."""
    animation_past: bytes = field(b"", visible="server")

    def trigger(self, name: str) -> bool:
        """Takes, in each region, the first transition `on` this name that applies. Returns whether any did."""
        return self._animations.trigger(self, name)

    def playing(self, region: str) -> str:
        """The name of a region's active state."""
        return self._animations.playing(self, region)

    def bone(self, name: str) -> Bone:
        """Where a bone is in the world. Inside `room.as_seen_by`, it is where that player saw it."""
        return self._animations.bone(self, name)

    @property
    def _animations(self) -> AnimationSystem:
        return cast("AnimationSystem", self._in_world.systems["animation"])
