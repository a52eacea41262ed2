"""Advice for the errors in which Python's own words do not say what the rules should write instead."""

from __future__ import annotations

import re
from collections.abc import Iterable

from tickroom.rules.fields import Declared
from tickroom.rules.hints import near_name

_UNDECLARED = re.compile(r"'(\w+)' object (?:has no attribute '(\w+)'|attribute '(\w+)' is read-only)")
_PART_OF_A_VECTOR = re.compile(r"can't set attribute|'(Vec3|Quat|tuple)' object does not support item assignment")
_BY_POSITION = re.compile(r"(Declared|Stateful|Player|Input)\.__init__\(\) takes 1 positional")
_OF_JOINTED_BODIES = ("hinge", "slider", "drive", "travel", "mount")


def advice_for(message: str, classes: Iterable[type[Declared]]) -> str:
    """A sentence with a full stop before it, or nothing."""
    if _BY_POSITION.match(message):
        return ". Give fields by name, as in Coin(worth=5). A FrozenRecord takes them by position too."
    if message == "'SortedSet' object is not subscriptable":
        return ". A set has no indexes, so make a list of it first: `room.random.choice(list(self.hand))`."
    if _PART_OF_A_VECTOR.match(message):
        return ". A Vec3 or a tuple never changes, so set a whole new one: `self.pos += Vec3(1, 0, 0)`."
    found = _UNDECLARED.match(message)  # Python 3.13 says more after it
    cls = found and next((each for each in classes if each.__name__ == found[1]), None)
    if not found or not cls:
        return ""
    if found[3]:
        return f". To make it a field, annotate it in the class: `{found[3]}: TYPE = ...`."
    if found[2] in ("_world", "_values"):
        return f". {cls.__name__}.__init__ must call super().__init__ first."
    if found[2] in _OF_JOINTED_BODIES and hasattr(cls, "joints"):
        return f". For hinges and sliders, derive {cls.__name__} from JointedBody."
    if found[2] == "physics" and hasattr(cls, "on_join"):
        return f". To reach the solver of rigid bodies, declare it in {cls.__name__}: `physics = Physics()`."
    return f". To keep a value, annotate it in the class as a field.{near_name(found[2], cls._fields)}"
