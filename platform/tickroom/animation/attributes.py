"""The fields and properties of an entity that its machine reads."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator
from typing import Any

from tickroom.animation.animated import Animated
from tickroom.animation.checks import Declaration
from tickroom.animation.declarations import Animator, BlendTree
from tickroom.rules.fields import Field
from tickroom.rules.types import FLOAT, InvalidValue


class Attributes:
    def __init__(self, cls: type[Animated]) -> None:
        """Raises BuildError if the class lacks one."""
        readable = dict(inspect.getmembers_static(cls, lambda each: isinstance(each, Field | property)))
        self._numbers: set[str] = set()
        self._names: dict[str, Any] = {}
        for declaration, name, is_number in _uses(cls.animator):
            declaration._among(f"field or property of {cls.__name__} named", name, _public(readable, name))
            member = self._names[name] = readable[name]
            if is_number and isinstance(member, Field) and member.type.name not in ("float", "int", "bool"):
                raise declaration._error(f"{cls.__name__}.{name} is not a number. Work one out in a property.")
            if is_number:
                self._numbers.add(name)
        self.getters: list[Callable[..., Any]] = [
            each.fget for each in self._names.values() if isinstance(each, property) and each.fget
        ]
        """The game's own code among them, which must run as a handler."""

    def __len__(self) -> int:
        return len(self._names)

    def read(self, entity: Animated, *_getters: object) -> dict[str, float | bool]:
        """A handler's arguments are searched for the code to blame for a fault, so it takes the getters too."""
        return {name: self.read_one(entity, name) for name in self._names}

    def read_one(self, entity: Animated, name: str) -> float | bool:
        value = getattr(entity, name)
        try:
            return FLOAT.check(value) if name in self._numbers else bool(value)
        except InvalidValue as error:
            raise error.within(f"{type(entity).__name__}.{name}") from None


def _public(names: dict[str, Any], wanted: str) -> list[str]:
    return [name for name in names if name == wanted or not name.startswith("_")]


def _uses(animator: Animator) -> Iterator[tuple[Declaration, str, bool]]:
    """Each name, with what names it and whether it must be a number."""
    for _, _, play in animator._states:
        if isinstance(play.clip, BlendTree):
            yield play.clip, play.clip.parameter, True
    for region in animator.regions.values():
        for rule in region.transitions:
            yield from ((rule, name, False) for name in (rule.when, rule.unless) if name is not None)
