"""What goes into a room's step. An entry is all that a step knows of the outside."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple, get_args

import msgpack

from tickroom.errors import TickroomError


@dataclass(frozen=True)
class RoomSpec:
    """What a room is created from."""

    id: str
    kind: str
    seed: bytes  # secret: it decides `room.random`
    name: str | None = None
    level: str | None = None  # None takes the kind's first
    options: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Join:
    """Seats an account, or finds the seat that it has. Answers with the seat's id.

    A refused join hands its lease straight back.
    """

    account: str
    claims: Mapping[str, Any] = field(default_factory=dict)
    options: Mapping[str, Any] = field(default_factory=dict)
    guest: bool = True
    spectator: bool = False
    party: Sequence[str] = ()  # other accounts to hold seats for: all of them fit, or the join is refused
    character: bytes | None = None
    lease: int = 0  # 0 for spectators and for games without characters
    since: int = 0  # the room's head sequence, read before the lease was: see sim/leases.py
    expected: bool = False  # refuses, with `seat_gone`, an account that has neither a seat nor a reservation
    attach: bool = False  # a new socket takes the seat at once, and the answer is the seat's id and that socket's epoch
    standing: Mapping[str, Any] | None = None  # its ratings and profile, in a game that has any


@dataclass(frozen=True)
class Reserve:
    """Holds a seat for each account, with data that the rules can trust."""

    accounts: Mapping[str, Mapping[str, Any]]
    seconds: float | None = None  # None takes the kind's `reserve_s`


@dataclass(frozen=True)
class Attach:
    """A socket takes a seat. Answers with the socket's epoch.

    A new socket passes epoch 0 and supersedes any other; one that outlived a failover passes its own.
    """

    seat: int
    account: str
    epoch: int = 0


@dataclass(frozen=True)
class Drop:
    """A socket is gone. The seat is kept for the grace period. Ignored under an old epoch."""

    seat: int
    epoch: int


@dataclass(frozen=True)
class Leave:
    """Frees a seat for good. `code` and `message` say why, to its client."""

    seat: int
    code: str = "left"
    message: str = "You left the room."


@dataclass(frozen=True)
class Command:
    """A player's command. One whose `seq` is not above the seat's last is ignored."""

    seat: int
    seq: int
    name: str
    arguments: Any


@dataclass(frozen=True)
class Recall:
    """Unseats the holder of a lease and hands it back. A lease not yet seen is barred."""

    account: str
    lease: int


@dataclass(frozen=True)
class End:
    """Ends the room, which first releases every character."""

    reason: str = "ended"


REBUILT = End("its game was rebuilt with other fields")  # by `tickroom dev`; its seats close with `game_rebuilt`


@dataclass(frozen=True)
class Order:
    """A backend's command, to the room or to a character that it holds. Answers with the reply, as JSON.

    An `id` that was seen before gets its first answer again. A refusal by the rules is a `Refuse`.
    """

    id: str
    name: str
    arguments: Any
    account: str | None = None
    lease: int = 0  # if it is not the seat's, the error is `not_here`


@dataclass(frozen=True)
class Called:
    """The end of a `Call`: the service's JSON, or an error's code. A repeat is ignored."""

    number: int
    body: Any = None
    error: str | None = None
    message: str = ""


@dataclass(frozen=True)
class Offer:
    """Asks whether `on_join` would take a player from another room, and if so holds a seat.

    The `Join` that follows needs only its account and lease: claims, options and data are taken from here.
    """

    account: str
    claims: Mapping[str, Any]
    options: Mapping[str, Any]
    guest: bool
    data: Mapping[str, Any]
    character: bytes | None
    standing: Mapping[str, Any] | None = None


@dataclass(frozen=True)
class Transferred:
    """The end of a `Transfer`: the id of the room that accepted its offer, or an error's code. A repeat is ignored.

    The seat then closes with the code `transferred` and that id as its message, and so does a later `Attach` to it.
    """

    number: int
    room: str | None
    error: str | None = None


@dataclass(frozen=True)
class Tune:
    """Sets tunables in this room. None gives one its build's value again. Answers with them all."""

    values: Mapping[str, Any]


@dataclass(frozen=True)
class Announce:
    """An operator's message, sent as the event `Notice` to one seat or to all."""

    text: str
    seat: int | None = None


@dataclass(frozen=True)
class Peek:
    """Answers with a seated character as it would be handed back now, or with None if the room does not hold it."""

    account: str


@dataclass(frozen=True)
class Enquiry(Join):
    """Refuses as this join would, and otherwise holds its seats. It comes before the character leaves another room."""


@dataclass(frozen=True)
class Outage:
    """Nobody could reach the room for so long, and so every seat and reservation is held for that much longer."""

    ms: int


@dataclass(frozen=True)
class Lease:
    """Gives a seat its character, if it was taken on a build that had none. Saved fields replace the player's own."""

    seat: int
    lease: int
    character: bytes | None


@dataclass(frozen=True)
class Assemble:
    """Holds the seats of a match that a queue made. A repeat is ignored."""

    queue: str
    teams: Sequence[Sequence[str]]  # of accounts; bots fill a team that is short
    agents: int = 0  # if it is not 0, agents make the players up to so many

    @classmethod
    def by_queue(cls, name: str, queue: Mapping[str, Any], teams: Sequence[Sequence[str]]) -> Assemble:
        """`queue` is as the manifest has it."""
        players = queue["teams"] * queue["team_size"]
        return cls(name, teams, players if "agents_after_s" in queue and sum(map(len, teams)) < players else 0)


@dataclass(frozen=True)
class SeatAgent:
    """Seats a bot that plays through a socket, if the room wants one. Answers with the seat's id, to a repeat too."""

    account: str
    name: str


Arrival = (
    Join
    | Reserve
    | Attach
    | Drop
    | Leave
    | Command
    | Recall
    | End
    | Order
    | Called
    | Offer
    | Transferred
    | Tune
    | Announce
    | Peek
    | Enquiry
    | Outage
    | Lease
    | Assemble
    | SeatAgent
)

# A class's place here is its tag in journals, so add only at the end. A class too gains fields only at its end.
_TAGS: dict[type, int] = {cls: tag for tag, cls in enumerate(get_args(Arrival), 1)}
_CLASSES = {tag: cls for cls, tag in _TAGS.items()}


def arrival_to_plain(arrival: Arrival) -> list[Any]:
    return [_TAGS[type(arrival)], *(getattr(arrival, each.name) for each in fields(arrival))]


def arrival_from_plain(plain: Sequence[Any]) -> Arrival:
    arrival: Arrival = _CLASSES[plain[0]](*plain[1:])
    return arrival


class SeatInput(NamedTuple):
    """What one seat's controls say for one tick."""

    seat: int
    seq: int  # the seat's last sequence again, when the input is a stand-in for a late one
    packed: Sequence[int]
    seen: int = 0  # the moment that the client was drawing, in 1/256 ticks; 0 if unknown


@dataclass(frozen=True)
class Entry:
    """One step of a room. With `tick` false it applies arrivals between two ticks, so a join need not wait."""

    now_ms: int
    tick: bool = True
    arrivals: Sequence[Arrival] = ()
    inputs: Sequence[SeatInput] = ()  # a seat that is left out has its controls at rest
    checkpoint: bool = False
    outbox_empty: bool = False  # every effect of earlier entries has been delivered

    def to_bytes(self) -> bytes:
        arrivals = [arrival_to_plain(each) for each in self.arrivals]
        plain = [self.now_ms, self.tick, arrivals, self.inputs, self.checkpoint, self.outbox_empty]
        packed: bytes = msgpack.packb(plain)
        return packed

    @classmethod
    def from_bytes(cls, data: bytes) -> Entry:
        try:
            now_ms, tick, arrivals, inputs, *rest = msgpack.unpackb(data, strict_map_key=False)
            arrivals = [arrival_from_plain(each) for each in arrivals]
            return cls(now_ms, tick, arrivals, [SeatInput(*each) for each in inputs], *rest)
        except (ValueError, TypeError, LookupError) as error:
            raise TickroomError("journal_unreadable", f"A journal entry cannot be read: {error!r}.") from error
