"""Help for rules that misspell one of Tickroom's names or arguments, or import a name from the wrong module."""

import inspect
import re
from importlib import import_module
from operator import attrgetter

from tickroom.rules.hints import near_name

_MODULES_FOR_RULES = (
    *("tickroom", "tickroom.grid", "tickroom.math", "tickroom.navigation", "tickroom.ranking"),
    *("tickroom.animation", "tickroom.physics.rigid", "tickroom.physics.soft"),
)


def import_advice(error: ImportError) -> str | None:
    wanted = re.match(r"cannot import name '(\w+)'", str(error))
    if wanted is None or error.name not in _MODULES_FOR_RULES:
        return None
    name = wanted[1]
    if home := _homes().get(name):
        return f"{error.name} has no {name!r}. Write `from {home} import {name}`."
    return f"{error.name} has no {name!r}.{near_name(name, import_module(error.name).__all__)}"


def argument_advice(error: TypeError) -> str | None:
    call = re.match(r"([\w.]+?)(?:\.__init__|\.__new__)?\(\) got an unexpected keyword argument '(\w+)'", str(error))
    if call is None:
        return None
    called, given = call.groups()
    try:
        parameters = inspect.signature(attrgetter(called)(import_module(_homes()[called.partition(".")[0]]))).parameters
    except (KeyError, AttributeError):  # it is the game's own
        return None
    return f"{called} has no argument {given!r}.{near_name(given, [each for each in parameters if each != 'self'])}"


def _homes() -> dict[str, str]:
    """The module that each name is imported from."""
    return {each: module for module in reversed(_MODULES_FOR_RULES) for each in import_module(module).__all__}
