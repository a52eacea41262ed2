"""Runs handlers. Each is all or nothing: one that raises or overspends changes nothing and emits nothing."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from tickroom.errors import Refuse, TickroomError
from tickroom.rules import budget
from tickroom.rules.entity import Entity
from tickroom.rules.hints import near_name
from tickroom.rules.membership import predicted_move
from tickroom.rules.mistakes import advice_for
from tickroom.rules.stateful import Stateful
from tickroom.rules.types import InvalidValue
from tickroom.sim.answers import Answers
from tickroom.sim.assembly import Assembly
from tickroom.sim.calls import Calls
from tickroom.sim.chance import Chance
from tickroom.sim.data_faults import unreadable_data
from tickroom.sim.events import EventLog
from tickroom.sim.journal import RoomSpec
from tickroom.sim.levels import LevelChanges
from tickroom.sim.limits import DERIVED_BUDGETS, MAX_LOG_LINES
from tickroom.sim.outcome import Fault, Outcome
from tickroom.sim.outlet import Outlet
from tickroom.sim.portals import Portals
from tickroom.sim.rewind import SEEN_STEPS, Seen
from tickroom.sim.schedule import Schedule
from tickroom.sim.seating import Seating
from tickroom.sim.standing import Standing
from tickroom.sim.state import BadWrite, State
from tickroom.sim.systems import System

if TYPE_CHECKING:
    from tickroom.bundle.game import RoomKind
    from tickroom.engine.engine import Engine

T = TypeVar("T")
_NO_CAUSE = (0, 0)


class Ran(NamedTuple):
    value: Any = None
    error: TickroomError | None = None  # fit to show to a player
    spent_all: bool = False


class World:
    """All of one room. Rules reach it through `Room`'s methods."""

    def __init__(self, kind: RoomKind, spec: RoomSpec, level: str, engine: Engine | None, now_ms: int) -> None:
        self.kind = kind
        self.spec = spec
        self.level = kind.levels[level]._of(self)
        self.level_changes = LevelChanges(self)
        self.engine = engine
        self.tick = 0
        self.last_ended_tick = 0  # behind `tick` only while a tick runs
        self.now_ms = now_ms
        self.meter = budget.Meter(tunables=kind.tunables, edition=kind.edition)
        self.tuned: dict[str, Any] = {}  # by an operator, over the build's values
        self.answers: Answers = {}
        self.random = Chance(spec.seed)
        self.room = kind.declared.room()
        self.room._world = self
        self.state = State(kind, engine, self.room)
        self.space = self.state.space
        self.touch = self.state.touched.append
        self.events = EventLog()
        self.schedule = Schedule(self)
        self.seating = Seating(self)
        self.outlet = Outlet(self)
        self.calls = Calls(self)
        self.portals = Portals(self)
        self.standing = Standing(self)
        self.assembly = Assembly(self)
        self.outcome = Outcome()
        self.ending: str | None = None  # the reason, once the rules or an operator have asked
        self.seen: Seen | None = None  # inside `as_seen_by`
        self.last_data: str | None = None  # the data file that the running handler last asked for
        self.looking = False  # while a handler runs that will be undone
        self.peak_units = 0  # of one handler
        self.moved_units = 0  # by kernels and systems, in this step
        self.on_commit: Callable[[Any], None] | None = None  # for `tickroom check`
        self.systems: dict[str, System] = {}
        self._watchers: list[System] = []
        self._deferred: list[Callable[[], None]] = []

    def load_systems(self) -> None:
        for system in self.kind.systems:
            self.systems[system.name] = system(self, self.kind.config["systems"][system.name])
        self._watchers = [each for each in self.systems.values() if each.watches_handlers]

    def close(self) -> None:
        self.level_changes.close()
        self._watchers.clear()
        while self.systems:
            self.systems.popitem()[1].close()
        if self.engine is not None:
            self.engine.close()

    def defer(self, effect: Callable[[], None]) -> None:
        """Does something that cannot fail, if the running handler is committed."""
        self._deferred.append(effect)

    def run(
        self, handler: Callable[..., Any], *args: Any, units: int | None = None, keep: bool = True, asked: bool = False
    ) -> Ran:
        """With `keep` false, the handler only looks: whatever it changes is undone.

        `asked` means that someone waits for its answer. Otherwise nobody would hear a `Refuse`, so that is a fault.
        """
        allowed = self.meter.left = self.kind.handler_units if units is None else units
        self.looking = not keep
        draws, timers = self.random.draws, self.schedule.next_id
        try:
            ran = Ran(handler(*args))
            budget.charge(0)  # an overspend that the handler caught still counts
            if keep:
                self._keep(handler, args)
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            ran = self._failed(error, handler, args, allowed, asked)
        spent = allowed - max(0, self.meter.left)
        self.meter.left = budget.UNLIMITED
        if ran.error is not None or not keep:
            self._undo(draws, timers)
        self.looking = False
        if keep:
            self.outcome.units += spent
            self.peak_units = max(self.peak_units, spent)
        return ran

    def run_ticks(self, due: Iterable[Any], causes: Mapping[int, tuple[int, int]], until: int) -> tuple[list[Any], ...]:
        """Does what `run` would for the `tick` of each, with less ado, until the step has spent `until` units.

        Returns those that were skipped, and those that overspent.
        """
        room, meter, state, outcome, outlet = self.room, self.meter, self.state, self.outcome, self.outlet
        random, schedule, allowed = self.random, self.schedule, self.kind.handler_units
        unwatched = self.on_commit is None and not self._watchers
        skipped, overspent = [], []
        for each in due:
            if each._gone:
                continue
            if outcome.units >= until:
                skipped.append(each)
                continue
            outlet.cause = causes.get(each._id, _NO_CAUSE)
            meter.left, draws, timers = allowed, random.draws, schedule.next_id
            try:
                if each is room:
                    each.tick()
                else:
                    each.tick(room)
                if meter.left < 0:
                    raise budget.OverBudget
                if not (unwatched and state.numbers_only) or self._deferred or self.last_data:
                    self._keep(each.tick, ())
                elif state.touched:
                    state.commit_numbers(meter)
                spent = allowed - meter.left
            except KeyboardInterrupt:
                raise
            except BaseException as error:
                if self._failed(error, each.tick, (), allowed, False).spent_all:
                    overspent.append(each)
                spent, meter.left = allowed - max(0, meter.left), budget.UNLIMITED
                self._undo(draws, timers)
            outcome.units += spent
            if spent > self.peak_units:
                self.peak_units = spent
        meter.left, outlet.cause = budget.UNLIMITED, _NO_CAUSE
        return skipped, overspent

    def _keep(self, handler: Any, args: tuple[Any, ...]) -> None:
        if self.on_commit is not None:
            self.on_commit(self._own(handler, args))
        self._commit()
        self._forget_handler()

    def _failed(self, error: BaseException, handler: Any, args: tuple[Any, ...], allowed: int, asked: bool) -> Ran:
        if isinstance(error, RecursionError | MemoryError):
            self.meter.left = 0  # how far it got depends on the machine
        if asked and isinstance(error, Refuse):
            shown: TickroomError = Refuse(*_code_and_message(error))
        else:
            shown = self._report(error, handler, args, allowed)
        return Ran(None, shown, self.meter.left <= 0)

    def _undo(self, draws: int, timers: int) -> None:
        self.state.undo()
        self.random.draws, self.schedule.next_id = draws, timers
        for system in self.systems.values():
            system.undone()
        self._forget_handler()

    def _forget_handler(self) -> None:
        self._deferred.clear()
        self.seen = self.last_data = self.level_changes.asked = None
        self.schedule.pending_bytes = self.calls.pending = 0

    def run_own(self, change: Callable[..., Any], *args: Any) -> None:
        """Makes a change of the sim's own, which no budget may stop."""
        change(*args)
        self._commit()

    def _commit(self) -> None:
        state = self.state
        spawned = [each for each in state.spawned if each.alive] if self._watchers else []
        gone, changed = list(state.despawned), state.changed_fields() if self._watchers else {}
        for system in self._watchers:
            system.validate(spawned, changed)
        if state.numbers_only and not self.schedule.pending_bytes:
            state.commit_numbers(self.meter)
        elif state.touched or state.opened or state.spawned or state.despawned or self.schedule.pending_bytes:
            state.commit(self.schedule.timers.bytes, self.schedule.pending_bytes)
        self.meter.left, left = budget.UNLIMITED, self.meter.left  # nothing may fail from here on
        for effect in self._deferred:
            effect()
        for entity in gone:
            self.schedule.timers.cancel_owned(entity._id)
        for system in self._watchers:
            system.committed(spawned, [each for each in gone if each._row], changed)
        self.meter.left = left

    def _report(self, error: BaseException, handler: Any, args: tuple[Any, ...], allowed: int) -> TickroomError:
        if isinstance(error, budget.OverBudget):
            setting = "budget.tick" if self.looking else "budget.handler"
            code, message = (
                "over_budget",
                f"It spent all of its {allowed:,} units. To allow more, raise {setting} in game.toml.",
            )
        elif isinstance(error, Refuse):
            code, message = "rules_error", f"Only a join or a command can be refused. Here: {_text(error)}"
        elif isinstance(error, TickroomError):
            code, message = _code_and_message(error)
        else:
            said = _text(error)
            code, message = "rules_error", f"{type(error).__name__}: {said}{advice_for(said, self.kind.fields)}"
        modules = self.kind.modules
        own = self._own(handler, args)
        place = modules.place_of(error) or modules.place_in_game(error.place if isinstance(error, BadWrite) else None)
        file, line = unreadable_data(error, self.kind.data, self.last_data) or place or modules.start_of(own)
        self.fault(Fault(code, message, getattr(own, "__qualname__", "?"), file, line))
        return TickroomError("rules_failed", "The game's rules failed. The room's log has the cause.")

    def fault(self, fault: Fault) -> None:
        if len(self.outcome.faults) < MAX_LOG_LINES:
            self.outcome.faults.append(fault)

    def _own(self, handler: Any, args: tuple[Any, ...]) -> Any:
        """The game's own method, which the sim's wrappers take as an argument."""
        if args and getattr(args[0], "__func__", None) is type(self.room)._round_is_up:
            return self.room.on_round_end
        return next((each for each in (handler, *args) if self.kind.modules.defines(each)), handler)

    def spawn(self, entity: Entity) -> None:
        budget.charge(100)
        if not isinstance(entity, Entity):
            raise TypeError(f"Only an Entity can be spawned, not {entity!r}.")
        self.state.spawn(entity)
        entity._world = self

    def seen_by(self, player: Entity) -> Seen | None:
        """The shooter's own body is predicted, and so are the shared ones near it. They stay where they are."""
        seat = self.seating.by_entity.get(player.id)
        if seat is None or not seat.seen or not self.kind.rewind_ticks:
            return None
        history, now = self.state.history, self.tick
        earliest = now - self.kind.config["rewind_ms"] * self.kind.tick_hz / 1000
        tick = min(max(seat.seen / SEEN_STEPS, earliest), self.last_ended_tick)
        poses = history.poses(self.last_ended_tick - tick, self.state.entities.get)
        budget.charge(50 + 10 * len(poses) + history.size // 4)
        poses.pop(player.id, None)
        for cls, within in self.kind.shared_within.items() if predicted_move(type(player)) else ():
            for each in self.state.all(cls):
                if type(each) is cls and each.pos.distance(player.pos) <= within:
                    poses.pop(each.id, None)
        return Seen(player.id, tick, poses)

    def tune(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """All of the values are set, or none."""
        types, tuned = self.kind.tunable_types, dict(self.tuned)
        for name, value in values.items():
            if name not in types:
                raise InvalidValue(f"There is no tunable {name!r}.{near_name(name, types)}")
            try:
                tuned[name] = None if value is None else types[name].check(value)
            except InvalidValue as error:
                raise error.within(name) from None
        tuned = {name: value for name, value in tuned.items() if value is not None}
        tunables = {**self.kind.tunables, **tuned}
        if self.engine is not None:
            try:
                self.engine.set_tunables(tunables)
            except TickroomError:
                self.engine.set_tunables(self.meter.tunables)
                raise
        self.tuned, self.meter.tunables = tuned, tunables
        return tunables

    def end(self, reason: str) -> None:
        self.defer(lambda: setattr(self, "ending", self.ending or reason))

    def derive(self, build: Callable[[Any], T], target: Stateful) -> T:
        """Off the handler's meter: a restored room builds again what a live one has kept, and must spend the same."""
        before = self._activity()
        with budget.metered(
            budget.Meter(DERIVED_BUDGETS * self.kind.handler_units, self.meter.tunables, self.kind.edition)
        ):
            value = build(target)
        if self._activity() != before:
            message = f"{build.__qualname__} is derived, so it may not change state, emit or draw random numbers."
            raise TickroomError("derived_changed_state", message)
        return value

    def _activity(self) -> tuple[int, ...]:
        state = self.state
        dirty = sum(len(each._dirty) for each in state.touched)
        return dirty, len(state.spawned), len(state.despawned), len(self._deferred), self.random.draws


def _code_and_message(error: TickroomError) -> tuple[str, str]:
    """Rules may have put anything in an error, and what leaves the room must be text."""
    return _text(getattr(error, "code", "rules_error"))[:64], _text(getattr(error, "message", ""))


def _text(value: object) -> str:
    try:
        return str(value)[:500].encode(errors="replace").decode()
    except (Exception, budget.OverBudget):
        return "(its message cannot be shown)"
