"""Players' and spectators' commands. Each is applied at most once, and answered by an event to its seat alone."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from tickroom.errors import TickroomError
from tickroom.rules import schema
from tickroom.rules.hints import near_name
from tickroom.rules.seat import Seat
from tickroom.rules.types import Decoding, InvalidValue, Type
from tickroom.sim.events import REPLY
from tickroom.sim.journal import Command
from tickroom.sim.seats import SeatState

if TYPE_CHECKING:
    from tickroom.sim.world import World


def apply_command(world: World, command: Command) -> None:
    seat = world.seating.seats.get(command.seat)
    if seat is None or command.seq <= seat.command_seq:
        return
    seat.command_seq = command.seq
    try:
        if error := _dispatch(world, seat, command):
            _refuse(world, command, error)
    except TickroomError as invalid:
        _refuse(world, command, invalid)


def _refuse(world: World, command: Command, error: TickroomError) -> None:
    refusal = {"code": str(error.code)[:64], "message": str(error.message)[:500]}
    world.outlet.send_now(REPLY, {"seq": command.seq, "error": refusal}, [command.seat])


def _dispatch(world: World, seat: SeatState, command: Command) -> TickroomError | None:
    """Returns the handler's error. Raised, it would form a cycle with this frame, and keep the whole step alive."""
    known = _commands_for(world, seat, command.name)
    if world.outcome.units >= world.kind.tick_units:
        raise TickroomError("room_busy", "The room has spent this step's budget on commands. Send it again.")
    arguments, reply = checked_command(world, known, command.name, command.arguments)
    method = getattr(world.seating.player(seat) if seat.entity else world.room, command.name)
    return world.run(_call, method, arguments, world, command, reply, asked=True).error


def _commands_for(world: World, seat: SeatState, name: str) -> Mapping[str, schema.Command]:
    if seat.entity:
        return world.kind.declared.commands[type(world.seating.player(seat))]
    known = world.kind.declared.spectator_commands
    if not known:
        raise TickroomError("spectating", "A spectator cannot send commands.")
    if name not in known:
        raise TickroomError("spectating", f"A spectator can send only {', '.join(known)}.")
    return known


def _watching(seat: SeatState) -> Seat:
    return Seat(seat.account, seat.name, None, seat.guest, claims=copy.deepcopy(seat.claims))


def checked_command(
    world: World, known: Mapping[str, schema.Command], name: str, given: Any
) -> tuple[dict[str, Any], Type | None]:
    """A command's arguments, and the type of its reply."""
    if name not in known:
        raise TickroomError("unknown_command", f"There is no command {name[:40]!r}.{near_name(name, known)}")
    signature = known[name].signature
    try:
        return signature.decode(given, Decoding(world.state.entities.get)), signature.reply
    except InvalidValue as error:
        raise TickroomError("invalid_command", f"{name}: {error}") from None


def _call(method: Callable[..., Any], arguments: Any, world: World, command: Command, reply: Type | None) -> None:
    seat = world.seating.seats[command.seat]
    value = method(**arguments) if seat.entity else method(_watching(seat), **arguments)
    world.outlet.reply({"seq": command.seq, "value": reply and reply.encode(value)}, command.seat)
