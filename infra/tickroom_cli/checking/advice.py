"""What is allowed, and seldom what its author meant. A warning does not fail a check."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass

from tickroom.bundle.build import Build
from tickroom.bundle.controls import refused_by_viewer
from tickroom.bundle.game import load_game
from tickroom.rules.hints import near_name


@dataclass(frozen=True)
class Advice:
    code: str
    message: str
    file: str = "game.toml"
    line: int | None = None

    def __str__(self) -> str:
        return f"{self.file}{f':{self.line}' if self.line else ''}: warning: {self.message} [{self.code}]"


def warnings_for(build: Build) -> list[Advice]:
    return [*_characters_with_endless_grace(build), *_unbound_controls(build), *_groups_in_no_level(build)]


def _characters_with_endless_grace(build: Build) -> Iterator[Advice]:
    """Characters are leased in every kind of a game that has any, whichever kind declares them."""
    kinds = build.manifest["kinds"]
    classes = [each for kind in kinds.values() for each in kind["schema"]["entities"]]
    fields = {f"{each['name']}.{field['name']}" for each in classes for field in each["fields"] if field["character"]}
    advice = (
        f"keeps seats for ever, and the game has character fields ({', '.join(sorted(fields))}). A character is in "
        "one room, so a player who opens a second is removed from the first. For a rating, a count or an unlock, "
        "declare a ladder or a profile in game.toml instead."
    )
    for name, kind in kinds.items():
        if fields and kind["grace_s"] is None:
            yield Advice("character_with_endless_grace", f"The kind {name} {advice}")


def _unbound_controls(build: Build) -> Iterator[Advice]:
    """Kinds often share their controls, and each mistake is told once."""
    kinds = build.manifest["kinds"].values()
    for name, why in dict.fromkeys(each for kind in kinds for each in refused_by_viewer(kind["controls"])):
        yield Advice("unbound_control", f"controls.{name} {why}. The default viewer leaves this input unbound.")


def _groups_in_no_level(build: Build) -> Iterator[Advice]:
    """One level may well lack a group, so asking for it is no error. A group that every level lacks is misspelt."""
    game = load_game(build)
    levels = [level for kind in build.manifest["kinds"] for level in game.kind(kind).levels.values()]
    spots = {group for level in levels for group in level._groups}
    objects = {group for level in levels if level._tiles for group in level._tiles.groups if group}
    for file in game.modules.imported_files:
        for method, group, line in _asked_of_the_level(game.modules.sources[file]):
            known = {"objects": objects, "spots": spots, "names": spots}.get(method)
            if known is not None and group not in known:
                message = f"No level has the group {group!r}, so `{method}` gives an empty list."
                yield Advice("group_in_no_level", message + near_name(group, sorted(known)), file, line)


def _asked_of_the_level(source: str) -> Iterator[tuple[str, str, int]]:
    """The method, the text and the line of each call such as `room.level.spots("coin")`."""
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Call(
                func=ast.Attribute(value=ast.Attribute(attr="level") | ast.Name(id="level"), attr=method),
                args=[ast.Constant(value=str(text))],
            ):
                yield method, text, node.lineno
