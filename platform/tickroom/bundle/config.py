"""game.toml: its keys, their defaults and their limits."""

from __future__ import annotations

from dataclasses import dataclass, replace
from math import inf, radians, tau
from typing import Any

from tickroom.bundle.ranking import RANKING_KEYS, read_ranking
from tickroom.bundle.toml_table import NEEDED, Table
from tickroom.rules.limits import COLOR_PATTERN

ONLY_NAME = "main"  # of the room kind, or the level, of a game that has just one
MAX_SEATS = 1024
MAX_ROOMS_PER_ACTOR = 1000
MAX_SHAPES = 1024
_LAYER_KEYS = ("solid_layers", "one_way_layers")
_DAY_S = 86_400

_LEVEL_KEYS = ("shapes", "spots", "rest_pose", "preload", *_LAYER_KEYS)
_KIND_KEYS = (
    *("class", "seats", "spectators", "bots", "tick_hz", "persistent", "grace_s", "empty_s", "reserve_s"),
    *("rewind_ms", "replay_days", "interest_m", "match_by", "budget", "controls", "level", "levels", *_LEVEL_KEYS),
    *("rooms_per_actor", "agents"),
)
_GAME_KEYS = ("id", "title", "description", "guests", "named_rooms", "version", "requirements", "tunables", "kinds")
_SHAPE_SIZES = {"box": ("size",), "sphere": ("radius",), "capsule": ("radius", "height")}


@dataclass(frozen=True)
class LevelConfig:
    model: str | None
    shapes: list[dict[str, Any]]
    spots: dict[str, list[float]]
    rest_pose: bool
    preload: bool
    table: Table
    model_key: str

    @property
    def layers(self) -> tuple[tuple[str, ...], ...]:
        """Of a Tiled map: those that are solid, and those that are one-way."""
        return tuple(tuple(self.table.texts(key)) for key in _LAYER_KEYS)


@dataclass(frozen=True)
class KindConfig:
    settings: dict[str, Any]  # as the manifest has them
    levels: dict[str, LevelConfig]
    table: Table


@dataclass(frozen=True)
class GameConfig:
    settings: dict[str, Any]
    kinds: dict[str, KindConfig]
    tunables: Table


def read_config(text: str) -> GameConfig:
    top = Table.parse(text, (*_GAME_KEYS, *RANKING_KEYS, *_KIND_KEYS))
    top.only(top.top_keys)
    game = top.check_name("id", top.get("id", str))
    kinds = _kinds(top)
    settings = {
        "game": game,
        "title": top.get("title", str, game),
        "description": top.get("description", str, ""),
        "guests": top.get("guests", bool, True),
        "named_rooms": top.choice("named_rooms", ("backend", "anyone"), "backend"),
        "version": top.number("version", 1, 2**31, 1, whole=True),
        "requirements": top.texts("requirements"),
        "default_kind": next(iter(kinds)),
    }
    settings |= read_ranking(top, {name: kind.settings for name, kind in kinds.items()})
    return GameConfig(settings, kinds, top.table("tunables"))


def _kinds(top: Table) -> dict[str, KindConfig]:
    """Top-level keys are the one kind's, or else the defaults of each."""
    listed = top.table("kinds")
    if not listed.values:
        return {ONLY_NAME: _kind(top)}
    shared = {key: value for key, value in top.values.items() if key in _KIND_KEYS}
    kinds = {}
    for name in listed.values:
        own = listed.table(listed.check_name(name, name))
        own.only(_KIND_KEYS)
        own.get("class", str)
        replaced = ("level", "levels") if own.values.keys() & {"level", "levels"} else ()
        inherited = {key: value for key, value in shared.items() if key not in replaced}
        kinds[name] = _kind(replace(own, values=inherited | own.values))
    return kinds


def _kind(table: Table) -> KindConfig:
    seats = table.number("seats", 1, MAX_SEATS, whole=True)
    grace_s = table.number("grace_s", 0, inf, 30.0)
    budget = table.table("budget")
    budget.only(("handler", "tick"))
    settings = {
        "class": table.get("class", str, None),
        "seats": seats,
        "spectators": table.number("spectators", 0, MAX_SEATS, 16, whole=True),
        "bots": table.number("bots", 0, seats, 0, whole=True),
        "tick_hz": table.number("tick_hz", 0, 120, whole=True),
        "persistent": table.get("persistent", bool, False),
        "grace_s": None if grace_s > 3650 * _DAY_S else grace_s,
        "empty_s": table.number("empty_s", 0, _DAY_S, 10.0),
        "reserve_s": table.number("reserve_s", 1, _DAY_S, 30.0),
        "rewind_ms": table.number("rewind_ms", 0, 2000, 600, whole=True),
        "interest_m": table.number("interest_m", 0.1, 1e6, None),
        "match_by": table.texts("match_by"),
        "replay_days": table.number("replay_days", 0, 365, 0.0),
        "rooms_per_actor": table.number("rooms_per_actor", 1, MAX_ROOMS_PER_ACTOR, 1, whole=True),
        "controls": table.table("controls").values,
        "budget": {
            "handler": budget.number("handler", 100, 10**7, 100_000, whole=True),
            "tick": budget.number("tick", 100, 10**7, 400_000, whole=True),
        },
    }
    if agents := table.number("agents", 0, seats, 0, whole=True):  # a new key would change every build's id
        settings["agents"] = agents
    return KindConfig(settings, _levels(table), table)


def _levels(kind: Table) -> dict[str, LevelConfig]:
    listed = kind.table("levels")
    if not listed.values:
        return {ONLY_NAME: _level(kind, "level")}
    for key in kind.values.keys() & {"level", "shapes", "spots", *_LAYER_KEYS}:
        raise kind.error(key, "cannot stand beside `levels`. Move it under one of them.")
    shared = {key: kind.get(key, bool, False) for key in ("rest_pose", "preload")}
    levels = {}
    for name, value in listed.values.items():
        listed.check_name(name, name)
        if isinstance(value, str):
            levels[name] = _level(Table({name: value} | shared, listed.text, listed.path), name)
        else:
            own = listed.table(name)
            own.only(("model", *_LEVEL_KEYS))
            levels[name] = _level(Table(shared | own.values, own.text, own.path), "model")
    return levels


def _level(table: Table, model_key: str) -> LevelConfig:
    shapes = [_shape(each) for each in table.tables("shapes")]
    if len(shapes) > MAX_SHAPES:
        raise table.error("shapes", f"has {len(shapes)} shapes, and the limit is {MAX_SHAPES}. Use a glTF level.")
    model = table.get(model_key, str, None)
    return LevelConfig(
        model and model.replace("\\", "/"),
        shapes,
        dict(_spots(table.table("spots"))),
        table.get("rest_pose", bool, False),
        table.get("preload", bool, False),
        table,
        model_key,
    )


def _spots(table: Table) -> list[tuple[str, list[float]]]:
    """TOML reads `spawn.1` as a table, so the name is joined up again."""
    spots = []
    for name, value in table.values.items():
        if isinstance(value, dict):
            spots += [(f"{name}.{inner}", pose) for inner, pose in _spots(table.table(name))]
        else:
            spots.append((name, [*table.vector(name), 0.0]))
    return spots


def _angle(table: Table, key: str) -> float:
    angle: float = table.number(key, -inf, inf, 0.0)
    if abs(angle) > tau:
        raise table.error(key, f"is in radians, up to one turn either way. For {angle:g}°, write {radians(angle):.4f}.")
    return angle


def _shape(table: Table) -> dict[str, Any]:
    shape = table.choice("shape", _SHAPE_SIZES)
    table.only(("shape", "at", "heading", "pitch", "roll", "layer", "color", *_SHAPE_SIZES[shape]))
    found: dict[str, Any] = {"shape": shape, "at": table.vector("at", [0, 0, 0])}
    found["heading"] = _angle(table, "heading")
    found |= {key: _angle(table, key) for key in ("pitch", "roll") if key in table.values}
    for key in _SHAPE_SIZES[shape]:
        found[key] = table.vector(key) if key == "size" else table.number(key, 0.001, 1e5, NEEDED)
    if min(found.get("size", [1])) <= 0:
        raise table.error("size", "must be above 0 on each side.")
    if found.get("height", inf) < 2 * found.get("radius", 0):
        raise table.error("height", "includes both caps, so it must be at least twice the radius.")
    if "layer" in table.values:
        found["layer"] = table.number("layer", 1, 2**31 - 1, whole=True)
    if "color" in table.values:
        found["color"] = table.get("color", str)
        if not COLOR_PATTERN.fullmatch(found["color"]):
            raise table.error("color", f'is written like "#ffcc00", not {found["color"]!r}.')
    return found
