"""Each seat's `Snapshot`, straight from a simulation: equal to a live client's, without the frames in between.

An entity's fields are read once for all seats, and again only when it changes. Server-only fields are never
read. Anything but a plain number, text or vector passes through the wire's own codec, so it takes a client's form.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from tickroom.agents.unrolled import unrolled
from tickroom.sim.staging import Root
from tickroom.wire.binary import Reader
from tickroom.wire.cells import GridStream
from tickroom.wire.grids import grid_header, read_grid, read_patches
from tickroom.wire.replica import Snapshot
from tickroom.wire.values import Fields, encoder, read_value
from tickroom.wire.views import ROOM_ID, Viewer, client_schema, sends_grids

if TYPE_CHECKING:
    from tickroom.sim.simulation import Simulation

_AS_IT_IS = ("int", "float", "bool", "str", "vec3", "ref", "enum")


class _Class:
    """Reads a class's rows as dicts, by who may see them. A reader that would add nothing is None."""

    def __init__(self, declared: Mapping[str, Any], is_room: bool = False) -> None:
        self._declared = declared
        self._converters: dict[str, Callable[[Any], Any]] = {}
        identity = "" if is_room else f"'id': entity, 'kind': {declared['name']!r}, "
        self.public = unrolled("row, entity", "{" + identity + self._items("all") + "}", self._converters)
        self.for_team = self._adding(self._items("team"))
        self.for_owner = self._adding(self._items("team") + self._items("owner"))

    def _adding(self, items: str) -> Callable[..., Any] | None:
        return unrolled("row, public", "{**public, " + items + "}", self._converters) if items else None

    def _items(self, visible: str) -> str:
        """The source of a dict's items."""
        items = ""
        for column, each in enumerate(self._declared["fields"]):
            kind, value = each["type"], f"row[{column}]"
            if each["visible"] != visible or kind["t"] == "grid":
                continue
            if (kind["of"] if kind["t"] == "optional" else kind)["t"] not in _AS_IT_IS:
                self._converters[f"convert_{column}"] = _through_the_wire(kind)
                value = f"convert_{column}({value})"
            items += f"{each['name']!r}: {value}, "
        return items


def _through_the_wire(kind: Mapping[str, Any]) -> Callable[[Any], Any]:
    encode = encoder(kind)
    return lambda value: read_value(Reader(encode(value.plain() if type(value) is Root else value)), kind)


class _SeatView(Snapshot):
    """Seats that see the same entities share one dict of public fields. Each has its own of what it sees beyond."""

    def __init__(self, tick: int, seq: int, me: int, public: dict[int, Fields]) -> None:
        self.tick, self.seq, self.generation = tick, seq, 1
        self.room, self._me, self._by_id = public[ROOM_ID], me, public
        self._revealed: dict[int, Fields] = {}

    @cached_property
    def entities(self) -> list[Fields]:
        by_id = self._by_id | self._revealed
        return [by_id[entity] for entity in sorted(by_id) if entity != ROOM_ID]

    def entity(self, entity_id: int) -> Fields | None:
        return self._revealed.get(entity_id) or super().entity(entity_id)


class Views:
    """It takes the simulation's changes, so nothing else may."""

    def __init__(self, sim: Simulation) -> None:
        self._sim = sim
        self._classes = {each["name"]: _Class(each) for each in sim.schema["entities"]}
        self._room = _Class(sim.schema["room"], is_room=True)
        self._class_of: dict[int, _Class] = {}
        self._public: dict[int, Fields] = {}
        self._for_team: dict[int, Fields] = {}  # of the entities that show their team more, as the next is for owners
        self._for_owner: dict[int, Fields] = {}
        self._grids: dict[int, _SeenGrids] | None = {} if sends_grids(sim.schema) else None  # by seat
        sim.take_changes()
        self._read_room()
        self._read(sim.ids())

    def of(self, seats: list[int]) -> list[Snapshot]:
        """What each of these players sees now."""
        self._catch_up()
        sim, public = self._sim, self._public.copy()
        tick, seq, states = sim.tick, sim.seq, sim.seats
        views: dict[int, _SeatView] = {}  # by seat
        seat_of: dict[int, int] = {}  # by player
        for seat in seats:
            player, interest = states[seat].entity, sim.interest(seat)
            in_sight = public if interest is None else {each: public[each] for each in (ROOM_ID, *interest)}
            views[seat], seat_of[player] = _SeatView(tick, seq, player, in_sight), seat
        if self._grids is not None:
            self._show_grids(self._grids, views)
        if self._for_team:
            self._show_teams(views)
        for entity, fields in self._for_owner.items():
            view = views.get(seat_of.get(entity) or sim.owner_of(entity))
            if view is not None and entity in view._by_id:
                view._revealed[entity] = fields
        return [*views.values()]

    def _catch_up(self) -> None:
        written, removed, edits = self._sim.take_changes()
        for entity in removed:
            for known in (self._class_of, self._public, self._for_team, self._for_owner):
                known.pop(entity, None)
        changed = {*written, *edits}
        if ROOM_ID in changed or self._room_row is not self._sim.committed_row(ROOM_ID):
            self._read_room()
        self._read(changed.difference(removed, (ROOM_ID,)))

    def _read_room(self) -> None:
        self._room_row = self._sim.committed_row(ROOM_ID)
        self._public[ROOM_ID] = Fields(self._room.public(self._room_row, ROOM_ID))

    def _read(self, entities: Iterable[int]) -> None:
        sim, class_of = self._sim, self._class_of
        for entity in entities:
            if entity not in class_of:
                class_of[entity] = self._classes[sim.kind_of(entity)]
            declared, row = class_of[entity], sim.committed_row(entity)
            values = declared.public(row, entity)
            self._public[entity] = Fields(values)
            if declared.for_team is not None:
                self._for_team[entity] = Fields(declared.for_team(row, values))
            if declared.for_owner is not None:
                self._for_owner[entity] = Fields(declared.for_owner(row, values))

    def _show_teams(self, views: dict[int, _SeatView]) -> None:
        teams: dict[str, list[int]] = {}
        for entity in self._for_team:
            if team := self._sim.team_of(entity):
                teams.setdefault(team, []).append(entity)
        for seat, view in views.items():
            for entity in teams.get(Viewer.of(self._sim, seat).team, ()):
                if entity in view._by_id:
                    view._revealed[entity] = self._for_team[entity]

    def _show_grids(self, grids: dict[int, _SeenGrids], views: dict[int, _SeatView]) -> None:
        for seat, view in views.items():
            if seat not in grids or grids[seat].level != self._sim.level_name:
                grids[seat] = _SeenGrids(self._sim)
            view.room = Fields(vars(view.room) | grids[seat].catch_up(seat))


class _SeenGrids:
    """A client remembers the cells that it has been near, so each seat is sent its own stream of them."""

    def __init__(self, sim: Simulation) -> None:
        self.level = sim.level_name
        self._stream = GridStream(sim)
        self._names = [each["name"] for each in client_schema(sim.schema)["room"]["fields"]]
        self._grids = {
            each["name"]: read_grid(Reader(grid_header(root.value)))
            for each, root in zip(sim.schema["room"]["fields"], sim.committed_row(ROOM_ID), strict=True)
            if each["type"]["t"] == "grid" and each["visible"] == "all"
        }

    def catch_up(self, seat: int) -> dict[str, Any]:
        for place, patches in self._stream.patches(seat):
            name = self._names[place]
            self._grids[name] = read_patches(Reader(patches), self._grids[name])
        return self._grids
