"""Only a room's current activation may write it. Each write here may be repeated, with the same bytes, at any time."""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Literal, NamedTuple

from tickroom.errors import TickroomError
from tickroom.sim.journal import Entry
from tickroom.slices import Sliced
from tickroom_actors.store.backend import SCRIPTS, Argument, Backend, Script
from tickroom_actors.store.lifecycle import RoomState
from tickroom_actors.store.records import Endpoint, RoomRecord
from tickroom_actors.store.replays import DAY_MS, MAX_ROOM_BYTES, replay_keys

LEASE_S = 5.0  # shorter evicts healthy rooms under load; longer leaves players waiting on a frozen one
MAX_KEPT_SAVES = 3
_SLICE_BYTES = 2**16


class Verdict(StrEnum):
    OK = "ok"
    FENCED = "fenced"  # the room has another owner, or none
    BEHIND = "behind"  # the head is not the predecessor: Redis has lost writes
    STALE = "stale"  # a checkpoint that would move the room back


class Step(NamedTuple):
    """What every write says of the state that it commits."""

    seq: int
    before: bytes  # the predecessor's hash
    hash: bytes
    tick: int
    summary: bytes  # a commit leaves it empty when it has not changed
    effects: Sequence[bytes]


class Checkpoint(NamedTuple):
    save: bytes
    build: str
    fingerprint: str
    view: bytes  # from `pack_view`, or empty to keep an older one
    state: RoomState = RoomState.LIVE  # any other lets go of the room
    next_build: str | None = None
    entry: Entry | None = None  # the step that made the save
    replay_days: float = 0


@dataclass(frozen=True)
class Stored:
    """All that a new owner starts from, read in the script that made it the owner."""

    seq: int
    hash: bytes
    save: bytes | None
    save_seq: int
    save_build: str
    fingerprint: str
    suspect: bool  # it has been crashing, perhaps on something that a client sends
    rewound: bool  # an operator has cut its journal
    journal: list[bytes]  # each a hash, then an entry
    outbox: list[bytes]


def pack_view(text: bytes) -> Sliced[bytes]:
    deflater, packed = zlib.compressobj(1), []
    for start in range(0, len(text), _SLICE_BYTES):
        yield
        packed.append(deflater.compress(text[start : start + _SLICE_BYTES]))
    return b"".join([*packed, deflater.flush()])


class Writer:
    def __init__(self, redis: Backend, room: str, activation: str, lease_s: float = LEASE_S) -> None:
        self.activation = activation
        self.generation = 0
        self._redis = redis
        self._keys = replay_keys(room)
        self._lease_ms = round(lease_s * 1000)

    async def activate(
        self, seen: RoomRecord, owner: Endpoint, *, dead: bool, jitter: float = 1, shared: bool = False
    ) -> Stored | None:
        """Takes the room if it is still as `seen`. An owner is displaced only if `dead`, or if its lease is over."""
        arguments = (self.activation, owner.to_bytes(), seen.version, seen.activation, int(dead), self._lease_ms)
        verdict, *fields = await self._redis.run(
            SCRIPTS["activate"], self._keys, [*arguments, round(jitter * 100), int(shared)]
        )
        if verdict != b"ok":
            return None
        generation, seq, head, save, save_seq, build, fingerprint, suspect, rewound, journal, outbox = fields
        self.generation = int(generation)
        return Stored(
            seq=int(seq),
            hash=head,
            save=save,
            save_seq=int(save_seq or 0),
            save_build=(build or b"").decode(),
            fingerprint=(fingerprint or b"").decode(),
            suspect=bool(suspect),
            rewound=bool(rewound),
            journal=journal,
            outbox=outbox,
        )

    async def renew(self, state: RoomState, seq: int = 0) -> Verdict:
        return await self._write(SCRIPTS["renew"], self._lease_ms, state.value, seq)

    async def commit(self, step: Step, entry: bytes) -> Verdict:
        return await self._write(SCRIPTS["commit"], self._lease_ms, *step[:-1], entry, *step.effects)

    async def checkpoint(self, step: Step, checkpoint: Checkpoint) -> Verdict:
        """Commits a step as a save. With no `step.before` it repairs a store that is behind, outbox included."""
        save, build, fingerprint, view, state, next_build, entry, replay_days = checkpoint
        saved = (save, build, fingerprint, view, state.value, next_build or build)
        keep_ms = round(replay_days * DAY_MS) if entry else 0
        kept = (entry.to_bytes() if entry and keep_ms else b"", keep_ms, MAX_ROOM_BYTES)
        return await self._write(SCRIPTS["checkpoint"], self._lease_ms, *step[:-1], *saved, *kept, *step.effects)

    async def suspect(self, least: int) -> Verdict:
        return await self._write(SCRIPTS["suspect"], least)

    async def end_later(self, seconds: float) -> Verdict:
        return await self._write(SCRIPTS["end_later"], round(seconds * 1000))

    async def keep_save(self, seq: int) -> Verdict:
        """Sets the stored save aside, before a migrated one takes its place."""
        return await self._write(SCRIPTS["keep_save"], seq, MAX_KEPT_SAVES)

    async def give_up(
        self,
        outcome: Literal["return", "retry", "aside", "ended", "stay"],
        error: TickroomError | None = None,
        verified_seq: int | None = None,
        jitter: float = 1,
    ) -> Verdict:
        """Lets go of a room that this owner never stepped. With "retry", the next wake has to wait a little.

        With "stay", it goes back to the build that wrote its save.
        """
        code, reason = (error.code, error.message[:2000]) if error else ("", "")
        verified = "" if verified_seq is None else verified_seq
        return await self._write(SCRIPTS["give_up"], outcome, code, reason, verified, round(jitter * 100))

    async def _write(self, script: Script, *arguments: Argument) -> Verdict:
        verdict = await self._redis.run(script, self._keys, [self.generation, self.activation, *arguments])
        return Verdict(verdict.decode())
