"""What may be seen of a room, and by whom. Nothing marked `visible="server"` passes this module."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec

from tickroom.rules.entity import Entity, Player
from tickroom.rules.json_form import to_json
from tickroom.slices import Later, Sliced, whole

if TYPE_CHECKING:
    from tickroom.sim.simulation import Simulation

ROOM_ID = 0
_OWNER, _TEAM = Entity._fields["owner"].index, Entity._fields["team"].index
_LEVEL_KEYS = ("model", "image", "shapes", "tiles")
PAGE_SUFFIXES = (".js", ".mjs", ".css")


class Viewer(NamedTuple):
    """Whose eyes a view is for. The default is the anonymous public."""

    seat: int | None = None
    entity: int = 0
    team: str = ""

    @classmethod
    def of(cls, sim: Simulation, seat: int | None) -> Viewer:
        entity = 0 if seat is None else sim.seats[seat].entity
        return cls(seat, entity, sim.team_of(entity) if entity else "")

    def layers(self, owner: int | None, team: str) -> tuple[str, ...]:
        """What it may see of an entity that this player owns, and that is in this team."""
        if self.entity and owner == self.entity:
            return ("all", "team", "owner")
        return ("all", "team") if self.team and team == self.team else ("all",)


def snapshot(sim: Simulation, generation: int, account: str | None) -> dict[str, Any]:
    """The room as `account` may see it, fit for JSON. Call it only while every step is committed."""
    return dict(msgspec.json.decode(whole(snapshot_in_slices(sim, generation, account))))


def snapshot_in_slices(sim: Simulation, generation: int, account: str | None) -> Sliced[bytes]:
    """As JSON. The room may step between slices, and the snapshot is still of one tick."""
    yield from sim.packed_rows.pack_ahead()
    viewer = Viewer.of(sim, next((seat.id for seat in sim.seats.values() if seat.account == account and account), None))
    in_sight, tick, rows, later = sim.interest(viewer.seat), sim.tick, sim.packed_rows.frozen(), Later()
    classes = {each["name"]: each["fields"] for each in sim.schema["entities"]}
    players = {name for name, cls in sim.world.kind.declared.entities.items() if issubclass(cls, Player)}
    room = _visible_json(sim.schema["room"]["fields"], next(rows)[2], ("all",), later)
    if sends_grids(sim.schema):
        from tickroom.wire.cells import hide_unseen  # only a game with a grid loads numpy for it

        hide_unseen(sim, viewer.seat, room)
    entities = []  # as text, since so many dicts would stall the collector
    for entity, kind, row in rows:
        if in_sight is None or entity in in_sight:
            layers = viewer.layers(entity if kind in players else row[_OWNER], row[_TEAM])
            fields = _visible_json(classes[kind], row, layers, later)
            yield from later.fill()
            entities.append(msgspec.Raw(msgspec.json.encode({"id": entity, "kind": kind, **fields})))
        yield
    yield from later.fill()
    return msgspec.json.encode({"tick": tick, "generation": generation, "room": room, "entities": entities})


def sends_grids(schema: Mapping[str, Any]) -> bool:
    return any(each["type"]["t"] == "grid" and each["visible"] == "all" for each in schema["room"]["fields"])


def _visible_json(
    fields: Sequence[Mapping[str, Any]], row: Sequence[Any], layers: Sequence[str], later: Later
) -> dict[str, Any]:
    return {
        field["name"]: to_json(field["type"], value, later)
        for field, value in zip(fields, row, strict=True)
        if field["visible"] in layers
    }


def client_schema(schema: Mapping[str, Any]) -> dict[str, Any]:
    """The schema without even the names of server-only fields."""
    return {
        "room": _without_secrets(schema["room"]),
        "entities": [_without_secrets(each) for each in schema["entities"]],
        **{part: schema[part] for part in ("input", "events", "commands")},
    }


def _without_secrets(declared: Mapping[str, Any]) -> dict[str, Any]:
    keys = ("name", "type", "visible", "predicted", "grid")
    fields = [{key: field[key] for key in keys} for field in declared["fields"] if field["visible"] != "server"]
    return {**declared, "fields": fields}


def game_info(sim: Simulation) -> dict[str, Any]:
    """All that a client needs to know of the game that a room is running."""
    manifest, config = sim.build.manifest, sim.config
    level = config["levels"].get(sim.level_name)
    others = [each for each in config["levels"].values() if each is not level]
    preload = [path for each in others for path in each.get("preload", ())]
    return {
        "id": manifest["game"],
        "title": manifest["title"],
        "build": sim.build.id,
        "kind": sim.spec.kind,
        "tick_hz": config["tick_hz"],
        "rewind_ms": config["rewind_ms"],
        "schema": client_schema(sim.schema),
        "level": level and {"name": sim.level_name, **{key: level[key] for key in _LEVEL_KEYS if key in level}},
        "kernel": config["kernel"],
        "tunables": dict(sim.tunables),
        "controls": config["controls"],
        "systems": config["systems"],
        "view": manifest["view"],
        "scripts": _scripts_digest(manifest),
        "files": [path for path, file in manifest["files"].items() if file["public"]],
        **({"preload": preload} if preload else {}),
    }


def for_version_1(game: Mapping[str, Any]) -> dict[str, Any]:
    """Its clients know no tuples. A record whose fields are named 0, 1 and so on has the same bytes."""

    def without_tuples(part: Any) -> Any:
        if isinstance(part, list):
            return [without_tuples(each) for each in part]
        if not isinstance(part, dict):
            return part
        if part.get("t") == "tuple":
            fields = [{"name": str(place), "type": without_tuples(each)} for place, each in enumerate(part["items"])]
            return {"t": "record", "name": "tuple", "fields": fields}
        return {key: without_tuples(each) for key, each in part.items()}

    return {**game, "schema": without_tuples(game["schema"])}


def _scripts_digest(manifest: Mapping[str, Any]) -> str:
    """Changes with what a page cannot unload, so that it knows when a new build needs a new page."""
    loaded = [(path, file["sha256"]) for path, file in manifest["files"].items() if path.endswith(PAGE_SUFFIXES)]
    return hashlib.sha256(repr(sorted(loaded)).encode()).hexdigest()[:16]
