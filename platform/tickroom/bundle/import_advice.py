"""Help for rules that import one of Tickroom's names from the wrong module, or misspell it."""

import re
from importlib import import_module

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
    homes = {each: module for module in reversed(_MODULES_FOR_RULES) for each in import_module(module).__all__}
    if name in homes:
        return f"{error.name} has no {name!r}. Write `from {homes[name]} import {name}`."
    return f"{error.name} has no {name!r}.{near_name(name, import_module(error.name).__all__)}"
