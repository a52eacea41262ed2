"""The things in a room, and the players among them."""

from __future__ import annotations

from collections.abc import Mapping
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, ClassVar, Generic, cast

from typing_extensions import TypeVar

from tickroom.errors import Refuse
from tickroom.rules.budget import charge
from tickroom.rules.inputs import Input
from tickroom.rules.look import Look
from tickroom.rules.seat import Seat
from tickroom.rules.stateful import Stateful
from tickroom.rules.types import NO_ENTITIES, InvalidValue
from tickroom.vec import Vec3

if TYPE_CHECKING:
    from tickroom.physics.shapes import Collider

RoomT = TypeVar("RoomT", default=Any)
InputT = TypeVar("InputT", bound=Input, default=Input)

arriving: ContextVar[Seat[Any] | None] = ContextVar("arriving", default=None)
"""The seat whose `on_join` is running."""


class Entity(Stateful):
    """Subclass it and annotate its fields. It may have a `tick`, and a `@predicted` `move`."""

    __slots__ = ("_referrers",)

    pos: Vec3 = Vec3()
    vel: Vec3 = Vec3()
    heading: float = 0.0
    grounded: bool = False
    team: str = ""
    owner: Player[Any, Any] | None = None

    look: ClassVar[Look | None] = None
    collider: ClassVar[Collider | None] = None
    everywhere: ClassVar[bool] = False
    """Sent to every client, however far away it is."""

    def _blank(self) -> None:
        super()._blank()
        self._referrers: dict[Any, int] = {}  # how many committed references each field or tracker has to it

    @property
    def id(self) -> int:
        """0 until it is spawned. No id is used twice in a room."""
        return self._id

    @property
    def alive(self) -> bool:
        return self._world is not None and not self._gone

    @property
    def room(self) -> Any:
        return self._in_world.room

    def __hash__(self) -> int:
        return self._id  # the default is an address, which would order a set differently in each process

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self._id}>"

    def tick(self, room: Any) -> None:
        """Runs every tick, after all bodies have moved."""


class Player(Entity, Generic[RoomT, InputT]):
    """A seat's body: `class Runner(Player["Arena", Controls])`."""

    __slots__ = ("_input",)

    name: str = ""
    connected: bool = False
    bot: bool = False

    if not TYPE_CHECKING:  # type checkers derive each subclass's arguments from its fields

        def __init__(self, **given):
            super().__init__(**given)
            seat = arriving.get()
            if seat is not None:
                self.name = given.get("name", seat.name)
                for name, value in self._read_character(seat.character).items():
                    self._values[type(self)._fields[name].index] = value

    def _blank(self) -> None:
        super()._blank()
        self._input: Input | None = None

    def _read_character(self, saved: Mapping[str, Any]) -> dict[str, Any]:
        values = {}
        for name, each in type(self)._fields.items():
            if each.declared.character and name in saved:
                try:
                    values[name] = each.type.decode(saved[name], NO_ENTITIES._replace(lenient=True))
                except InvalidValue as error:
                    raise Refuse("character_unreadable", f"The saved character's {name}: {error}.") from None
        return values

    @property
    def room(self) -> RoomT:
        return cast(RoomT, self._in_world.room)

    @property
    def input(self) -> InputT:
        """This tick's controls. They are at rest in commands and hooks, which run between ticks."""
        controls: Any = self._input or self._in_world.kind.resting_input  # `cast` would be one more call
        return controls  # type: ignore[no-any-return]

    @property
    def seat(self) -> Seat[Any]:
        charge(300)
        return self._in_world.seating.seat_of(self)

    def tick(self, room: RoomT) -> None:
        """Runs every tick, after all bodies have moved."""

    def think(self, room: RoomT) -> InputT | None:
        """A bot's controls for this tick."""
        return None
