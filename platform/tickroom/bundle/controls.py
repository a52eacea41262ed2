"""Checks the [controls] of game.toml, which bind the default viewer's keys and sticks to a game's inputs."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

from tickroom.bundle.toml_table import Table

_SOURCES = {
    "axis": ("move.x", "move.y", "stick.x", "stick.y"),
    "angle": ("camera.yaw", "camera.pitch", "aim.pitch"),
    "point": ("aim",),
    "int": ("digits",),
}
_BUTTON = re.compile(r"[A-Z][A-Za-z0-9]+")  # the form of a KeyboardEvent.code, and of MouseLeft and PadA


def check_controls(table: Table, inputs: Sequence[Mapping[str, Any]]) -> None:
    types = {each["name"]: each["type"] for each in inputs}
    table.only(types)
    for name, binding in table.values.items():
        if binding == "none":
            continue
        if types[name] == "axis" and isinstance(binding, dict):
            ends = table.table(name)
            ends.only(("minus", "plus"))
            for end in ends.values:
                _check_buttons(ends, end)
        elif types[name] in _SOURCES:
            table.choice(name, (*_SOURCES[types[name]], "none"))
        else:
            _check_buttons(table, name)


def _check_buttons(table: Table, key: str) -> None:
    binding = table.values[key]
    for button in binding if isinstance(binding, list) else [binding]:
        if not isinstance(button, str) or not _BUTTON.fullmatch(button):
            raise table.error(key, f'must name buttons such as "Space", "KeyE", "MouseLeft" or "PadA", not {button!r}.')
