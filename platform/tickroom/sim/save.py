"""A room as bytes: a tag, a format number, then zlib-compressed msgpack. A save is checked whole before it is used."""

from __future__ import annotations

import struct
import zlib
from dataclasses import astuple
from typing import TYPE_CHECKING, Any

from tickroom.errors import TickroomError
from tickroom.rules.entity import Player
from tickroom.rules.types import Decoding
from tickroom.sim.calls import Waiting
from tickroom.sim.editions import first_digest
from tickroom.sim.outcome import Call, ProfileChange, Rated, Result, Score
from tickroom.sim.packed_rows import PackedRows, Piece
from tickroom.sim.packing import pack, unpack, unpack_each
from tickroom.sim.portals import Forward
from tickroom.sim.seats import Reservation, SeatState
from tickroom.sim.state import State
from tickroom.sim.timers import Timer

if TYPE_CHECKING:
    from tickroom.sim.ticking import Ticker
    from tickroom.sim.world import World

SAVE_FORMAT = 1
MAX_SAVE_BYTES = 64 * 2**20  # unpacked; the room's own limits keep a real one far below
_TAG = b"TKRS"
_BIN_32 = 0xC6  # msgpack's tag for bytes
_ZLIB_HEADER, _LAST_BLOCK = b"\x78\x01", b"\x03\x00"  # RFC 1950, and an empty final block of RFC 1951


def write_save(world: World, ticker: Ticker, header: dict[str, Any], rows: list[Piece]) -> bytes:
    state, seating = world.state, world.seating
    saved = header | {
        "tick": world.tick,
        "now_ms": world.now_ms,
        "ending": world.ending,
        "draws": world.random.draws,
        "results": world.outlet.results,
        "next": {"entity": state.next_id, "timer": world.schedule.next_id, "seat": seating.next_id},
        "digest": state.books.seal(),
        "timers": sorted(world.schedule.timers.by_id.values(), key=lambda timer: timer.id),
        "seats": [astuple(seat) for seat in seating.seats.values()],
        "reservations": seating.reservations,
        "leases": seating.leases.to_plain(),
        "events": world.events.to_plain(),
        "history": state.history.to_plain(),
        "overspent": ticker.overspent,
        "version": world.kind.version,
        "schema": world.kind.saved_schema,
        "tuned": world.tuned,
        "ledger": world.answers,
        "calls": [world.calls.last, world.calls.waiting],
        "portals": [world.portals.last, world.portals.underway, world.portals.forwards],
        "standing": world.standing.to_plain(),
        "assembly": world.assembly.to_plain(),
        "systems": {name: system.to_plain() for name, system in world.systems.items()},
    }
    if world.level_changes.count:
        saved["level_changes"] = world.level_changes.count
    saved["rows_crc"] = _crc(rows)
    head = pack(saved | {"rows": b""})[: -len(pack(b""))]
    head += struct.pack(">BI", _BIN_32, sum(len(piece.data) for piece in rows))
    return _TAG + SAVE_FORMAT.to_bytes(2, "big") + _compressed(head, rows)


def _crc(pieces: list[Piece]) -> int:
    return zlib.crc32(b"".join([piece.data for piece in pieces]))


def _compressed(head: bytes, pieces: list[Piece]) -> bytes:
    """One zlib stream."""
    first, *rest = pieces
    pieces = [Piece(head), *pieces] if first.keeper else [Piece(head + first.data), *rest]
    checksum = zlib.adler32(b"".join([piece.data for piece in pieces]))
    return b"".join([_ZLIB_HEADER, *(piece.deflated() for piece in pieces), _LAST_BLOCK, checksum.to_bytes(4, "big")])


def read_save(data: bytes) -> dict[str, Any]:
    if data[:4] != _TAG or len(data) < 6:
        raise unreadable("it is not a Tickroom save")
    version = int.from_bytes(data[4:6], "big")
    if version > SAVE_FORMAT:
        raise TickroomError("save_too_new", f"The save has format {version}; this Tickroom reads up to {SAVE_FORMAT}.")
    inflater = zlib.decompressobj()
    try:
        packed = inflater.decompress(data[6:], MAX_SAVE_BYTES)
        if not inflater.eof:
            raise unreadable("it is cut short")
        return dict(unpack(packed))
    except (zlib.error, ValueError, TypeError) as error:
        raise unreadable(f"it is damaged ({error})") from None


def unreadable(cause: str) -> TickroomError:
    return TickroomError("save_unreadable", f"The save cannot be read: {cause}.")


def load_into(world: World, ticker: Ticker, saved: dict[str, Any], moved: bool) -> None:
    seating = world.seating
    world.tick, world.ending = saved["tick"], saved["ending"]
    world.last_ended_tick = world.tick
    world.random.draws, world.outlet.results = saved["draws"], saved["results"]
    world.state.next_id, world.schedule.next_id, seating.next_id = (
        saved["next"][k] for k in ("entity", "timer", "seat")
    )
    _load_rows(world, saved["rows"])
    if not moved:
        _resume_hash(world.state, saved)
    for timer in map(Timer._make, saved["timers"]):
        world.state.get(timer.owner)
        world.schedule.timers.add(timer)
    world.level_changes.restored(saved.get("level_changes", 0))
    seating.seats = {plain[0]: SeatState(*plain) for plain in saved["seats"]}
    seating.by_entity = {seat.entity: seat for seat in seating.seats.values() if seat.entity}
    if not all(isinstance(world.state.entities.get(entity_id), Player) for entity_id in seating.by_entity):
        raise unreadable("a seat has no player")
    seating.reservations = {account: Reservation(*plain) for account, plain in saved["reservations"].items()}
    seating.leases.load(saved["leases"])
    world.events.load(saved["events"])
    before, after = saved["schema"]["events"], world.kind.saved_schema["events"]
    world.events.lose({name for name in before if before[name] != after.get(name)}, seating.seats)
    _load_beyond(world, saved)
    world.state.history.load(saved["history"])
    ticker.overspent = saved["overspent"]
    for name, system in world.systems.items():
        system.restored(saved["systems"].get(name))
    world.state.books.seal()


def _resume_hash(state: State, saved: dict[str, Any]) -> None:
    """The hash of a room says what it has been through, so the rows have a checksum of their own."""
    if "digest" not in saved:
        state.books.resume(first_digest(saved["rows"]))
    elif _crc(PackedRows(state).pieces()) == saved["rows_crc"]:
        state.books.resume(saved["digest"])
    else:
        raise unreadable("its rows do not match their checksum")


def _load_beyond(world: World, saved: dict[str, Any]) -> None:
    """What ties the room to operators, backends and other rooms."""
    defaults = world.kind.tunables
    world.tune({name: value for name, value in saved["tuned"].items() if type(defaults.get(name)) is type(value)})
    world.answers = saved["ledger"]
    effects = {cls.__name__: cls for cls in (Call, Result, Rated, Score, ProfileChange)}
    world.outcome.effects = [effects[name](*each) for name, each in saved.get("unsent", ())]
    world.standing.load(saved.get("standing"))
    world.assembly.load(saved.get("assembly"))
    world.calls.last, waiting = saved["calls"]
    world.calls.waiting = {number: Waiting(*each) for number, each in waiting.items()}
    world.portals.last, world.portals.underway, forwards = saved["portals"]
    world.portals.forwards = {seat: Forward(*each) for seat, each in forwards.items()}


def _load_rows(world: World, packed: bytes) -> None:
    """Every object exists before any value is read, since values refer to each other."""
    state = world.state
    (_, _, room_row), *rows = unpack_each(packed)
    for entity_id, name, _ in rows:
        entity = state.entities[entity_id] = object.__new__(world.kind.declared.entities[name])
        entity._blank()
        entity._id, entity._world = entity_id, world
    into, targets = Decoding(state.entities.get), [world.room, *state.entities.values()]
    for target, row in zip(targets, [room_row, *(row for _, _, row in rows)], strict=True):
        fields = zip(world.kind.fields[type(target)], row, strict=True)
        target._values = [each.type.decode(plain, into) for each, plain in fields]
    for entity in list(state.entities.values()):
        state.enter(entity)
    state.adopt(*targets)
