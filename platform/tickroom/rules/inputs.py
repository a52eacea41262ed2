"""A player's controls, sampled once a tick."""

from __future__ import annotations

import inspect
import sys
import typing
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

from tickroom.errors import BuildError
from tickroom.rules.hints import near_name
from tickroom.rules.limits import Range
from tickroom.vec import Vec3

MAX_INPUTS = 32
SMALL_INT_LIMIT = 2**15


@dataclass(frozen=True)
class _Control:
    type: str


Axis = Annotated[float, _Control("axis")]
"""From -1 to 1."""
Angle = Annotated[float, _Control("angle")]
"""In radians."""
Point = Annotated[Vec3, _Control("point")]
"""A place in the world."""
Held = Annotated[bool, _Control("held")]
"""True for as long as a button is down."""
Press = Annotated[bool, _Control("press")]
"""True for one tick after a button goes down."""


class Input:
    """Subclass it, and annotate each control. A small int is `Annotated[int, Range(0, 3)]`."""

    _source: ClassVar[tuple[str, int]] = ("", 0)

    def __init_subclass__(cls) -> None:
        caller = sys._getframe(1)
        cls._source = (caller.f_code.co_filename, caller.f_lineno)

    def __init__(self, **controls: float | bool | Vec3) -> None:
        """For a bot's `think`. A control that is left out is at rest."""
        known = [name for base in type(self).__mro__[:-2] for name in inspect.get_annotations(base)]
        for name in controls.keys() - set(known):
            raise TypeError(f"{type(self).__name__} has no control {name!r}.{near_name(name, known)}")
        vars(self).update(controls)

    if not typing.TYPE_CHECKING:  # or type checkers would accept any attribute

        def __setattr__(self, name, value):
            raise AttributeError(f"Input is read-only. To remember {name!r}, declare a field on the player.")

        def __getattr__(self, name):
            controls = controls_of(type(self))
            if name not in controls:
                raise AttributeError(f"{type(self).__name__} has no control {name!r}.{near_name(name, controls)}")
            of, described = controls[name]
            return min(max(0, described["min"]), described["max"]) if of is int else of()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in vars(self).items())})"


def controls_of(cls: type[Input]) -> dict[str, tuple[type, dict[str, Any]]]:
    """Each control's Python type, and its description for the wire."""
    try:
        hints = typing.get_type_hints(cls, include_extras=True)
    except (NameError, TypeError, SyntaxError) as error:
        raise BuildError(f"{cls.__name__}: {error}", *cls._source) from None
    found = {name: _control(cls, name, hint) for name, hint in hints.items() if name != "_source"}
    if len(found) > MAX_INPUTS:
        raise BuildError(f"{cls.__name__} has {len(found)} controls, and the limit is {MAX_INPUTS}.", *cls._source)
    return found


def _control(cls: type[Input], name: str, hint: Any) -> tuple[type, dict[str, Any]]:
    base, marker = typing.get_args(hint)[:2] if typing.get_origin(hint) is Annotated else (hint, None)
    if isinstance(marker, _Control):
        return base, {"name": name, "type": marker.type}
    if base is int and isinstance(marker, Range) and -SMALL_INT_LIMIT <= marker.min <= marker.max < SMALL_INT_LIMIT:
        return int, {"name": name, "type": "int", "min": int(marker.min), "max": int(marker.max)}
    raise BuildError(
        f"{cls.__name__}.{name} must be an Axis, Angle, Point, Held, Press or Annotated[int, Range(min, max)] "
        f"within ±{SMALL_INT_LIMIT - 1}.",
        *cls._source,
    )
