"""The room: a game's hooks, and all that rules can ask of the world."""

from __future__ import annotations

import random
from collections.abc import Callable
from typing import Annotated, Any, ParamSpec, TypeVar

from tickroom.errors import TickroomError
from tickroom.rules.backend import Destination
from tickroom.rules.budget import charge
from tickroom.rules.entity import Entity, Player
from tickroom.rules.fields import field
from tickroom.rules.hints import near_name
from tickroom.rules.level import Level
from tickroom.rules.limits import MaxLength
from tickroom.rules.queries import Queries
from tickroom.rules.record import Event, Record
from tickroom.rules.seat import Seat
from tickroom.rules.types import STR, VEC3
from tickroom.vec import Vec3

E = TypeVar("E", bound=Entity)
P = ParamSpec("P")
_Listed = Annotated[str, MaxLength(120)]


class Room(Queries):
    """Subclass it, annotate its fields, and write `on_join`. Every other hook is optional."""

    round: int = 0
    playing: bool = False
    round_ends: float | None = None
    locked: bool = False
    listing: Annotated[dict[_Listed, _Listed], MaxLength(16)] = field({}, visible="server")

    def on_create(self) -> None:
        """Runs once, before anyone joins. A room that wakes or fails over does not run it again."""

    def on_join(self, seat: Seat[Any]) -> Player[Any, Any]:
        """Returns the seat's new player, or raises `Refuse`."""
        raise NotImplementedError

    def on_drop(self, player: Any) -> None:
        """A player's connection is gone. Its seat is kept for the grace period."""

    def on_return(self, player: Any) -> None:
        """A player that dropped is connected again."""

    def on_leave(self, player: Any) -> None:
        """A player is about to be removed. Its character is saved after this."""

    def on_transfer_failed(self, player: Any, code: str) -> None:
        """The other room refused a player, or could not run. The player is still here."""

    def on_round_end(self) -> Record | None:
        """Returns the round's result, which the studio receives exactly once."""
        return None

    def tick(self) -> None:
        """Runs every tick, after every entity's `tick`."""

    def sees(self, viewer: Any, entity: Entity) -> bool:
        """Whether a player is told about an entity. `viewer` is None for spectators and the public."""
        return True

    def spectator_pos(self) -> Vec3 | None:
        """Where spectators and the public stand, in a room with `interest_m`."""
        return None

    @property
    def id(self) -> str:
        return self._in_world.spec.id

    @property
    def level(self) -> Level:
        return self._in_world.level

    @property
    def random(self) -> random.Random:
        """Seeded in secret, saved with the room, and undone with a handler."""
        return self._in_world.random

    @property
    def ticks(self) -> int:
        """The number of this tick."""
        return (self._world or self._in_world).tick

    @property
    def dt(self) -> float:
        """Seconds in a tick, or 0 in a turn-based room."""
        return (self._world or self._in_world).kind.dt

    @property
    def now(self) -> float:
        """Wall time in seconds since 1970, from the journal, so a replay reads the same."""
        return self._in_world.now_ms / 1000

    @property
    def time(self) -> float:
        """The clock of timers and rounds: seconds of play, or `now` in a turn-based room."""
        world = self._world or self._in_world
        return world.tick / world.kind.tick_hz if world.kind.tick_hz else self.now

    @property
    def units_left(self) -> int:
        """What the running handler may still spend."""
        return max(0, self._in_world.meter.left)

    @property
    def players(self) -> list[Any]:
        """Oldest first, bots and dropped players too. `room.all(Runner)` is the same, typed."""
        return self.all(Player)

    def spawn(self, entity: E) -> E:
        if isinstance(entity, Player) and not self._in_world.seating.joining:
            raise TypeError("A Player comes only from on_join. For one that the server plays, set `bots` in game.toml.")
        self._in_world.spawn(entity)
        return entity

    def despawn(self, entity: Entity) -> None:
        """References to it become None, and leave the lists and dicts that held them."""
        if isinstance(entity, Player):
            raise TypeError("A Player cannot be despawned. Use room.kick.")
        charge(50)
        if entity.alive:
            self._in_world.state.despawn(entity)

    def all(self, kind: type[E]) -> list[E]:
        """Every entity of a class, oldest first."""
        found = self._in_world.state.all(kind)
        charge(20 + len(found) // 2)
        return found

    def entity(self, entity_id: int) -> Entity | None:
        """The entity with this id, such as a hit's, if it is still here."""
        return self._in_world.state.entities.get(entity_id)

    def near(self, pos: Vec3, radius: float, kind: type[E]) -> list[E]:
        """The entities of a class whose `pos` is within a radius, nearest first."""
        return (self._world or self._in_world).space.near(pos, radius, kind)

    def within(self, low: Vec3, high: Vec3, kind: type[E]) -> list[E]:
        """The entities of a class whose `pos` is in a box, oldest first."""
        return self._in_world.space.within(VEC3.check(low), VEC3.check(high), kind)

    def after(self, seconds: float, handler: Callable[P, object], /, *args: P.args, **kwargs: P.kwargs) -> int:
        """Calls a method of the room or of an entity later. Returns the timer's id."""
        return self._in_world.schedule.after(seconds, False, handler, args, kwargs)

    def every(self, seconds: float, handler: Callable[P, object], /, *args: P.args, **kwargs: P.kwargs) -> int:
        return self._in_world.schedule.after(seconds, True, handler, args, kwargs)

    def alarm(self, when: float, handler: Callable[P, object], /, *args: P.args, **kwargs: P.kwargs) -> int:
        """Calls a method once at a wall time, as in `room.now + 3600`, and wakes the room for it."""
        return self._in_world.schedule.at(when, handler, args, kwargs)

    def cancel(self, timer: int) -> None:
        """Stops a timer or an alarm, if it still stands."""
        self._in_world.schedule.cancel(timer)

    def start_round(self, seconds: float | None = None) -> None:
        """Begins the next round, which ends by itself if it is given a length."""
        if self.playing:
            raise TickroomError("round_running", f"Round {self.round} is still running. Call finish_round first.")
        self.round += 1
        self.playing = True
        self.round_ends = None if seconds is None else self.time + seconds
        if seconds is not None:
            self.after(seconds, self._round_is_up, self.round)

    def finish_round(self) -> None:
        """Ends the round, if one is running, and calls `on_round_end`."""
        if self.playing:
            finished = self.round
            self.playing, self.round_ends = False, None
            self._in_world.schedule.cancel_method(self._round_is_up)
            result = self.on_round_end()
            if result is not None:
                self._in_world.outlet.result(finished, result)

    def _round_is_up(self, number: int) -> None:
        if number == self.round:
            self.finish_round()

    def _tickroom_change_level(self, name: str) -> None:
        self._in_world.level_changes.make(name)

    def emit(self, event: Event, to: Player[Any, Any] | str | None = None) -> None:
        """Sends an event to one player, to a team by its name, or to everyone."""
        self._in_world.outlet.emit(event, to)

    def report(self, result: Record) -> None:
        """Adds a result to the studio's stream, exactly once, without ending a round."""
        self._in_world.outlet.result(self.round, result)

    def call(
        self, service: str, request: Record, *, then: Callable[..., object] | None = None, timeout_s: float = 30.0
    ) -> None:
        """Posts a request to a service that the operator has named, once this step is committed.

        `then` is a method of the room or of an entity. It gets a `Reply`, and the request too if it takes one more.
        """
        self._in_world.calls.call(service, request, then, timeout_s)

    def transfer(self, player: Player[Any, Any], to: Destination, data: Record | None = None) -> None:
        """Moves a player and its character to another room, if that room takes it. There `data` is `seat.data`."""
        self._in_world.portals.transfer(player, to, data)

    def kick(self, player: Player[Any, Any], message: str = "You were removed from the room.") -> None:
        """Frees a player's seat, once this step's handlers have run."""
        if not isinstance(player, Player):
            raise TypeError(f"Only a Player can be kicked, not {player!r}.")
        charge(50)
        self._in_world.seating.kick(player, "kicked", STR.check(message)[:500])

    def end(self, reason: str = "the game is over") -> None:
        """Sends everyone away, with their characters, and ends the room for good."""
        self._in_world.end(STR.check(reason)[:500])

    def log(self, message: object) -> None:
        """Writes a line to the operator's log. Unlike `print`, it is not repeated by a replay."""
        self._in_world.outlet.log(message)

    def data(self, name: str) -> bytes:
        """A file under the game's `data` folder. Parse it in a `@derived` method, so that it is done once."""
        files = self._in_world.kind.data
        if name not in files:
            raise TickroomError("data_not_found", f"The game has no file data/{name}.{near_name(name, files)}")
        charge(10 + len(files[name]) // 16)
        self._in_world.last_data = name
        return files[name]
