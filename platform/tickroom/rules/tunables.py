"""Numbers that designers change in game.toml, without touching the rules."""

from __future__ import annotations

import sys
import typing
from typing import Any

from tickroom.errors import BuildError
from tickroom.rules import budget
from tickroom.rules.types import BOOL, FLOAT, INT, STR, InvalidValue, Type

_TYPES: dict[Any, Type] = {float: FLOAT, int: INT, bool: BOOL, str: STR}


class _TunablesMeta(type):
    def __getattribute__(cls, name: str) -> Any:
        tuned = budget.active.get().tunables
        return tuned[name] if name in tuned else super().__getattribute__(name)

    def __setattr__(cls, name: str, value: Any) -> None:
        if not name.startswith("_"):
            raise AttributeError(f"{cls.__name__}.{name} is read-only. Declare a field for what rules change.")
        super().__setattr__(name, value)


class Tunables(metaclass=_TunablesMeta):
    """Subclass it once, with a default for each. Handlers and kernels read them off the class: `Tuning.speed`."""

    _source: typing.ClassVar[tuple[str, int]] = ("", 0)

    def __init_subclass__(cls) -> None:
        caller = sys._getframe(1)
        cls._source = (caller.f_code.co_filename, caller.f_lineno)


def declared_tunables(cls: type[Tunables]) -> dict[str, tuple[Type, Any]]:
    """Each tunable's type and default."""
    try:
        hints = typing.get_type_hints(cls)
    except (NameError, TypeError, SyntaxError) as error:
        raise BuildError(f"{cls.__name__}: {error}", *cls._source) from None
    for name, value in vars(cls).items():
        if name not in hints and type(value) in _TYPES and not name.startswith("_"):
            raise BuildError(f"{cls.__name__}.{name} needs a type: `{name}: {type(value).__name__}`.", *cls._source)
    found = {}
    for name, hint in hints.items():
        if name == "_source":
            continue
        try:
            if hint not in _TYPES or name not in vars(cls):
                raise InvalidValue("a tunable is a float, int, bool or str, with a default")
            found[name] = (_TYPES[hint], _TYPES[hint].check(vars(cls)[name]))
        except InvalidValue as error:
            raise BuildError(f"{cls.__name__}.{name}: {error}.", *cls._source) from None
    return found
