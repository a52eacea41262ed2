"""Checks the [controls] of game.toml, which bind the default viewer's keys and sticks to a game's inputs."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from tickroom.bundle.toml_table import Table

_SOURCES = {
    "axis": ("move.x", "move.y", "stick.x", "stick.y"),
    "angle": ("camera.yaw", "camera.pitch", "aim.pitch"),
    "point": ("aim",),
    "int": ("digits",),
}
_BUTTON = re.compile(r"[A-Z][A-Za-z0-9]+")  # the form of a KeyboardEvent.code, and of MouseLeft and PadA
_VIEWERS_BUTTON = re.compile(  # as in platform/web/src/viewer/bindings.ts
    r"Key[A-Z]|Digit\d|F\d\d?|Numpad\w+|Arrow(Up|Down|Left|Right)|(Shift|Control|Alt|Bracket)(Left|Right)|"
    r"Space|Enter|Tab|Backspace|Backquote|Backslash|Comma|Period|Slash|Semicolon|Quote|Minus|Equal|"
    r"Home|End|PageUp|PageDown|Insert|Delete|"
    r"Mouse(Left|Middle|Right)|Pad(A|B|X|Y|LB|RB|LT|RT|Back|Start|LS|RS|Up|Down|Left|Right)"
)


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


def refused_by_viewer(controls: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Each input of a built game that the default viewer will not bind, and why. Such a game must still build."""
    for name, binding in controls.items():
        parts = [binding]
        if isinstance(binding, dict):
            parts = list(binding.values())
            yield from ((name, f'has no "{end}"') for end in ("minus", "plus") if end not in binding)
        for part in parts:
            for word in part if isinstance(part, list) else [part]:
                if _BUTTON.fullmatch(word) and not _VIEWERS_BUTTON.fullmatch(word):  # a source has no button's form
                    yield name, f'names "{word}", which is not a button that can be bound'
