"""Small games, written inside a test."""

import tempfile
from pathlib import Path
from textwrap import dedent

from tickroom.bundle.builder import build_game
from tickroom.testing import LocalRoom

PRELUDE = "from enum import Enum; from typing import Annotated; from tickroom import *"
DEFAULTS = {"id": '"test"', "seats": "4", "tick_hz": "20"}


def write_game(folder, rules, toml="", files=None):
    """The prelude takes the empty first line of `rules`, so line numbers count from its opening quotes."""
    folder.mkdir(parents=True, exist_ok=True)
    toml = dedent(toml)
    given = {line.partition(" =")[0] for line in toml.partition("\n[")[0].split("\n")}
    defaults = "".join(f"{key} = {value}\n" for key, value in DEFAULTS.items() if key not in given)
    for name, content in {"game.toml": defaults + toml, "rules.py": PRELUDE + dedent(rules), **(files or {})}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def make_build(rules, toml="", files=None):
    with tempfile.TemporaryDirectory() as folder:
        return build_game(write_game(Path(folder), rules, toml, files))


def make_room(rules, toml="", files=None, **options):
    return LocalRoom(make_build(rules, toml, files), **options)


def line_with(rules, text):
    (number,) = [number for number, line in enumerate(rules.split("\n"), 1) if text in line]
    return number
