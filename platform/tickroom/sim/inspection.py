"""All of a room's state as JSON, hidden fields included, for operators alone. Reading it runs no rules."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from tickroom.rules.json_form import to_json
from tickroom.sim.packed_rows import Row
from tickroom.sim.packing import unpack_each
from tickroom.sim.seats import SeatState
from tickroom.slices import Later, Sliced, whole

if TYPE_CHECKING:
    from tickroom.sim.simulation import Simulation


def of_simulation(sim: Simulation) -> Sliced[dict[str, Any]]:
    """Run each slice only while every step is committed."""
    yield from sim.packed_rows.pack_ahead()
    when = {"source": "live", "tick": sim.tick, "at_ms": sim.now_ms, "tunables": dict(sim.tunables)}
    when["level"] = sim.level_name
    return when | (yield from _describe(sim.schema, sim.packed_rows.frozen(), sim.seats.values()))


def of_save(saved: Mapping[str, Any], manifest: Mapping[str, Any], kind: str) -> dict[str, Any]:
    """`manifest` is that of the build which wrote the save."""
    tunables = {**manifest["tunables"], **saved["tuned"]}
    when = {"source": "save", "tick": saved["tick"], "at_ms": saved["now_ms"], "tunables": tunables}
    when["level"] = saved["level"]
    seats = [SeatState(*plain) for plain in saved["seats"]]
    return when | whole(_describe(manifest["kinds"][kind]["schema"], unpack_each(saved["rows"]), seats))


def _describe(schema: Mapping[str, Any], rows: Iterator[Row], seats: Iterable[SeatState]) -> Sliced[dict[str, Any]]:
    classes, later = {each["name"]: each["fields"] for each in schema["entities"]}, Later()

    def values(fields: Sequence[Mapping[str, Any]], row: Sequence[Any]) -> dict[str, Any]:
        return {field["name"]: to_json(field["type"], value, later) for field, value in zip(fields, row, strict=True)}

    described = {
        "seats": [
            {"seat": seat.id, "account": seat.account, "name": seat.name, "guest": seat.guest}
            | {"connected": seat.connected, "entity": seat.entity or None}
            for seat in seats
        ],
        "room": values(schema["room"]["fields"], next(rows)[2]),
        "entities": later.list_of({"id": each, "kind": kind, **values(classes[kind], row)} for each, kind, row in rows),
    }
    yield from later.fill()
    return described
