"""A room as a function of its journal: the same save and the same entries give the same bits."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import astuple
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from tickroom.errors import TickroomError
from tickroom.rules import budget
from tickroom.rules.entity import Player
from tickroom.rules.hints import near_name
from tickroom.rules.options import room_options
from tickroom.rules.types import NO_ENTITIES, InvalidValue
from tickroom.sim import journal
from tickroom.sim.commands import apply_command
from tickroom.sim.edits import Changes
from tickroom.sim.events import KEEP_MS, SeatEvent
from tickroom.sim.interest import Interest
from tickroom.sim.journal import Arrival, Entry, RoomSpec
from tickroom.sim.migrating import Migrator, RoomMigration
from tickroom.sim.orders import apply_order
from tickroom.sim.outcome import Answer, Outcome, Summary
from tickroom.sim.packed_rows import PackedRows
from tickroom.sim.packing import digest
from tickroom.sim.save import load_into, read_save, unreadable, write_save
from tickroom.sim.seats import SeatState
from tickroom.sim.staging import Root
from tickroom.sim.ticking import Ticker
from tickroom.sim.world import Ran, World

if TYPE_CHECKING:
    from tickroom.bundle.game import Game


class Simulation:
    """Use `create` or `restore`. Both block while they load the engine, if the room's kind has one."""

    def __init__(self, game: Game, spec: RoomSpec, level_name: str, now_ms: int) -> None:
        kind = game.kind(spec.kind)
        self.build = game.build
        self.config = kind.config
        self.schema = kind.config["schema"]
        self.spec = spec
        self.seq = 0
        self.world = World(kind, spec, level_name, kind.load_engine(level_name), now_ms)
        self.ticker = Ticker(self.world)
        self.packed_rows = PackedRows(self.world.state)
        self.sight = Interest(self.world)
        self.interest = self.sight.of

    @classmethod
    def create(cls, game: Game, spec: RoomSpec, now_ms: int) -> Simulation:
        kind = game.kind(spec.kind)
        options = {**spec.options, **room_options(kind.config, spec.options)}
        level = options.pop("level", None)
        level = spec.level or level or kind.config["default_level"]
        if level not in kind.levels:
            raise TickroomError("invalid_options", f"There is no level {level!r}.{near_name(level, kind.levels)}")
        sim = cls(game, spec, level, now_ms)
        try:
            with budget.metered(sim.world.meter):
                sim.world.load_systems()
                sim._start(options)
        except BaseException:
            sim.close()
            raise
        return sim

    def _start(self, options: Mapping[str, Any]) -> None:
        world, fields = self.world, type(self.world.room)._fields
        for name, plain in options.items():
            try:
                if name not in fields:
                    raise InvalidValue(f"the room has no such field.{near_name(name, fields)}")
                world.room._values[fields[name].index] = fields[name].type.decode(plain, NO_ENTITIES)
            except InvalidValue as error:
                raise TickroomError("invalid_options", f"The option {name!r}: {error}") from None
        world.state.adopt(world.room)
        ran = world.run(world.room.on_create, units=world.kind.create_units)
        if ran.error is not None:
            cause = "; ".join(f"{each.file}:{each.line}: {each.message}" for each in world.outcome.faults)
            raise TickroomError("create_failed", f"on_create failed: {cause or ran.error}")
        world.outcome.units = world.peak_units = 0  # or the first step would have less to spend than its replay
        world.state.books.seal()

    @classmethod
    def restore(cls, game: Game, save: bytes, *, moved: bool = False, newer: Game | None = None) -> Simulation:
        """With `moved`, the save is another build's, and is migrated; for a rollback, `newer` is that build.

        A moved room must be checkpointed before it takes a step, since no journal can repeat the move.
        """
        saved = read_save(save)
        sim = None
        try:
            spec = RoomSpec(*saved["spec"])
            _check_fit(game, spec.kind, saved, moved)
            if moved:
                saved = RoomMigration(Migrator(game, newer), game.kind(spec.kind), saved).migrated()
            sim = cls(game, spec, saved["level"], saved["now_ms"])
            sim.seq = saved["seq"]
            with budget.metered(sim.world.meter):
                sim.world.load_systems()
                load_into(sim.world, sim.ticker, saved, moved)
            if not moved and sim.hash != saved["hash"]:
                raise unreadable("its state does not match its own hash")
        except (TickroomError, LookupError, TypeError, ValueError, AttributeError) as error:
            if sim is not None:
                sim.close()
            if isinstance(error, TickroomError) and not isinstance(error, InvalidValue):
                raise
            raise unreadable(f"it is damaged ({error!r})") from error
        return sim

    def save(self) -> bytes:
        """For a room that was just created or restored. Later, ask with `Entry.checkpoint`, which a replay repeats."""
        save = self._write_save()
        with budget.metered(self.world.meter):
            for system in self.world.systems.values():
                system.checkpointed()
        return save

    def _write_save(self) -> bytes:
        header = {"spec": astuple(self.spec), "level": self.level_name, "seq": self.seq, "hash": self.hash}
        if not self.seq:  # what `on_create` sent leaves with the first step, which may come after a restore
            header["unsent"] = [(type(each).__name__, astuple(each)) for each in self.world.outcome.effects]
        header |= self.world.kind.fingerprints(self.level_name)
        return write_save(self.world, self.ticker, header, self.packed_rows.pieces())

    def close(self) -> None:
        self.world.close()

    def step(self, entry: Entry) -> Outcome:
        """Live play and replay are this one call. A fault of the rules is reported in the outcome, never raised."""
        world = self.world
        outcome = world.outcome
        self.seq += 1
        world.now_ms = max(world.now_ms, entry.now_ms)
        world.last_ended_tick = world.tick
        world.tick += entry.tick
        world.moved_units = 0
        with budget.metered(world.meter):
            world.seating.leases.age(entry, self.seq)
            outcome.answers = [self._answer(arrival) for arrival in entry.arrivals]
            self._advance(entry)
        world.standing.relist(self.seq)
        outcome.units += world.moved_units
        outcome.hash = self.hash
        outcome.save = self.save() if entry.checkpoint else None
        world.outcome = Outcome()
        return outcome

    def run(self, handler: Callable[..., Any], *args: Any) -> Ran:
        """Runs a handler that no journal knows of, so it is for tests alone."""
        self.world.last_ended_tick = self.world.tick
        with budget.metered(self.world.meter):
            ran = self.world.run(handler, *args, asked=True)
        self.world.state.books.seal()
        return ran

    def _answer(self, arrival: Arrival) -> Answer:
        try:
            return Answer(self._handlers[type(arrival)](arrival))
        except TickroomError as error:
            return Answer(error=error)
        finally:
            self.world.seating.settle()

    @cached_property
    def _handlers(self) -> dict[type, Callable[[Any], Any]]:
        world, seating = self.world, self.world.seating
        return {
            journal.Join: seating.join,
            journal.Enquiry: seating.enquire,
            journal.Lease: seating.lease,
            journal.Outage: self._make_up_for,
            journal.Reserve: seating.reserve,
            journal.Assemble: world.assembly.assemble,
            journal.SeatAgent: seating.seat_agent,
            journal.Offer: seating.offer,
            journal.Attach: seating.attach,
            journal.Drop: seating.drop,
            journal.Leave: seating.leave,
            journal.Recall: seating.recall,
            journal.Peek: seating.peek,
            journal.Command: partial(apply_command, world),
            journal.Order: partial(apply_order, world),
            journal.Called: world.calls.end,
            journal.Transferred: world.portals.end,
            journal.Announce: world.outlet.announce,
            journal.Tune: lambda tune: world.tune(tune.values),
            journal.End: lambda end: setattr(world, "ending", world.ending or end.reason),
        }

    def _make_up_for(self, outage: journal.Outage) -> None:
        self.world.seating.postpone(outage.ms)
        self.world.portals.postpone(outage.ms)

    def _advance(self, entry: Entry) -> None:
        world, seating = self.world, self.world.seating
        world.assembly.check()
        seating.expire()
        world.portals.expire()
        seating.dismiss_agents()
        if self.config["bots"]:
            seating.balance_bots()
        if world.ending is None and entry.tick:
            self.ticker.tick(entry.inputs)
        elif world.ending is None:
            self.ticker.fire_timers(ticking=False)
        seating.settle()
        if not seating.seats:
            world.state.history.clear()
        elif entry.tick:
            world.state.history.end_tick()
        awaited = any(not seat.connected for seat in seating.seats.values())
        unheard_ms = 0 if world.outcome.closed else -1  # seats that have just closed still hear this step's events
        keep_ms = budget.UNLIMITED if awaited else KEEP_MS if seating.seats else unheard_ms
        world.events.trim(world.now_ms - keep_ms, seating.seats)
        world.level_changes.load_ahead()

    @property
    def level_name(self) -> str:
        return self.world.level.name

    @property
    def hash(self) -> bytes:
        world, seating = self.world, self.world.seating
        seats = [
            (s.id, s.entity, s.epoch, s.input_seq, s.command_seq, s.lease, s.expires_ms) for s in self.seats.values()
        ]
        parts = (
            *(self.seq, world.tick, world.now_ms, world.ending, world.random.draws, world.outlet.results),
            *(world.state.books.seal(), world.state.next_id, world.schedule.timers.digest, world.events.digest),
            *(seats, list(seating.reservations), self.ticker.overspent),
            (world.calls.last, list(world.calls.waiting), world.portals.underway, world.tuned, len(world.answers)),
            [system.to_plain() for system in world.systems.values()],
            *((self.level_name, world.level_changes.count) if world.level_changes.count else ()),
        )
        pack = world.state.pack
        if world.standing.last or world.assembly.queue:  # rooms that use neither keep the hashes of 0.1.0
            return digest(pack((parts, world.standing.last, world.assembly.to_plain()))).to_bytes(8, "little")
        return digest(pack(parts)).to_bytes(8, "little")

    def summary(self) -> Summary:
        world, seating = self.world, self.world.seating
        connected = expected = 0
        for seat in seating.seats.values():
            connected += seat.connected
            expected += not seat.epoch
        timer = world.schedule.timers.first(wall=True)
        deadlines = [each for each in (timer and timer.due, seating.next_expiry_ms()) if each is not None]
        due_ms = min(deadlines) if deadlines and world.ending is None else None
        listing = world.state.plain(world.room, type(world.room)._fields["listing"].index) if world.room.listing else {}
        if world.level_changes.count and len(world.kind.levels) > 1:
            listing = {"level": world.level.name, **listing}  # its options keep the level that it was opened with
        return Summary(
            players=seating.people,
            connected=connected,
            expected=len(seating.reservations) + expected,
            spectators=len(seating.seats) - len(seating.by_entity),
            free=seating.free,
            locked=world.room.locked,
            listing=listing,
            ended=world.ending is not None,
            due_ms=due_ms,
            alarm_ms=due_ms,
            agents_wanted=seating.agents_wanted,
        )

    @property
    def tunables(self) -> Mapping[str, Any]:
        return self.world.meter.tunables

    @property
    def tick(self) -> int:
        return self.world.tick

    @property
    def now_ms(self) -> int:
        return self.world.now_ms

    @property
    def seats(self) -> Mapping[int, SeatState]:
        return self.world.seating.seats

    @property
    def unleased(self) -> list[SeatState]:
        """The players who were seated before their game had characters, and each need a `Lease`."""
        if not self.build.manifest["characters"]:
            return []
        return [seat for seat in self.seats.values() if seat.entity and not (seat.lease or seat.agent)]

    @property
    def last_event(self) -> int:
        return self.world.events.last

    def ids(self) -> Iterable[int]:
        return self.world.state.entities.keys()

    def kind_of(self, object_id: int) -> str:
        return type(self.world.state.get(object_id)).__name__

    def row(self, object_id: int) -> tuple[Any, ...]:
        """Plain values in schema order, hidden ones included. Id 0 is the room."""
        return tuple([each.plain() if type(each) is Root else each for each in self.world.state.get(object_id)._row])

    def committed_row(self, object_id: int) -> tuple[Any, ...]:
        """As `row`, at no cost, but with a `Root` in each of `mutable_columns`."""
        state = self.world.state
        return (state.entities[object_id] if object_id else state.room)._row

    def mutable_columns(self, class_name: str) -> set[int]:
        declared = self.world.kind.declared
        fields = declared.entities.get(class_name, declared.room)._fields.values()
        return {each.index for each in fields if each.type.mutable}

    def take_changes(self) -> Changes:
        """Since the last call."""
        state = self.world.state
        changes = Changes(state.changed, state.removed, state.take_edits())
        state.changed, state.removed = set(), set()
        return changes

    def owner_of(self, object_id: int) -> int:
        entity = self.world.state.entities.get(object_id)
        owner = entity if entity is None or isinstance(entity, Player) else entity.owner
        seat = None if owner is None else self.world.seating.by_entity.get(owner.id)
        return 0 if seat is None else seat.id

    def team_of(self, object_id: int) -> str:
        return self.world.state.entities[object_id].team if object_id else ""

    def events_after(self, seat: int, cursor: int) -> tuple[list[SeatEvent], bool]:
        """The seat's events past a cursor, and whether some of them are no longer kept."""
        floor = self.seats[seat].event_floor if seat in self.seats else 0
        return self.world.events.after(seat, max(cursor, floor))


def _check_fit(game: Game, kind: str, saved: Mapping[str, Any], moved: bool) -> None:
    if kind not in game.build.manifest["kinds"] or saved["level"] not in game.kind(kind).levels:
        raise TickroomError("save_mismatch", f"This build has no room kind {kind!r} with a level {saved['level']!r}.")
    for part, expected in game.kind(kind).fingerprints(saved["level"]).items():
        if saved[part] != expected and (part == "game" or not moved):
            raise TickroomError("save_mismatch", f"The save's {part} is not that of build {game.build.id}.")
