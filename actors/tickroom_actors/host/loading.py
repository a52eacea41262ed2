"""From a save and a journal to the room as it was. All of this blocks, so it runs off the loop."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from typing import NamedTuple

from tickroom.bundle.game import Game, fields_fingerprint
from tickroom.errors import TickroomError
from tickroom.replays.parts import HASH_BYTES, fingerprint
from tickroom.sim.journal import Entry, RoomSpec
from tickroom.sim.save import read_save
from tickroom.sim.simulation import Simulation
from tickroom_actors.base.errors import BadSave, MigrationRefused, with_type
from tickroom_actors.base.memory import release_freed_memory
from tickroom_actors.store.records import RoomRecord
from tickroom_actors.store.writer import Stored


class Diverged(BadSave):
    def __init__(self, sim: Simulation, cause: str, verified_seq: int) -> None:
        where = f"room {sim.spec.id} at tick {sim.tick}, on build {sim.build.id}"
        super().__init__(f"Replay diverged in {where}: {cause}.")
        self.code, self.verified_seq = "replay_diverged", verified_seq


class Rollback(NamedTuple):
    withdrawn: Game  # the build that wrote a save
    to: Game


def recover(game: Game, room: RoomRecord, stored: Stored, now_ms: int, rollback: Rollback | None = None) -> Simulation:
    """A room that has ever been committed is restored or refused: it never starts blank."""
    if stored.save is None:
        if stored.seq or stored.journal or stored.save_build:
            raise TickroomError("save_unreadable", "The room has run before, but its save is missing from Redis.")
        return Simulation.create(game, room.spec, now_ms)
    if stored.save_build == game.build.id:
        sim = Simulation.restore(game, stored.save)
    else:
        sim = move(game, stored.save, rollback)
    try:
        if (sim.spec.id, sim.seq) != (room.id, stored.save_seq):
            raise TickroomError("save_mismatch", "The save is not the one that the room's record names.")
        replay(sim, stored.journal, stored.seq, stored.fingerprint)
    except BaseException:
        sim.close()
        raise
    return sim


def move(game: Game, save: bytes, rollback: Rollback | None) -> Simulation:
    """Takes in another build's save. Only the way to the build that a rollback chose may leave anything out."""
    if rollback and rollback.to.build.id == game.build.id:
        return Simulation.restore(game, save, moved=True, newer=rollback.withdrawn)
    try:
        return Simulation.restore(game, save, moved=True)
    except TickroomError as error:
        if rollback is None or not isinstance(with_type(error), MigrationRefused):
            raise
    # The room slept through the rollback, so it now takes both of the steps that those awake took.
    with contextlib.closing(Simulation.restore(rollback.to, save, moved=True, newer=rollback.withdrawn)) as between:
        return Simulation.restore(game, between.save(), moved=True)


def is_migration(game: Game, kind: str, save: bytes) -> bool:
    """Whether another build's save is rewritten for this one, and not just read."""
    saved = read_save(save)
    return (saved["version"], saved["fields"]) != (game.kind(kind).version, fields_fingerprint(game.kind(kind).config))


def replay(sim: Simulation, journal: Sequence[bytes], last_seq: int, written_on: str) -> None:
    runtime = "" if written_on == fingerprint() else f" (written on {written_on}, not {fingerprint()})"
    for line in journal:
        verified_seq = sim.seq
        try:
            entry = Entry.from_bytes(line[HASH_BYTES:])
        except TickroomError as error:
            raise Diverged(sim, "the next journal entry cannot be read", verified_seq) from error
        if sim.step(entry).hash != line[:HASH_BYTES]:
            raise Diverged(sim, f"the state's hash is not the journal's{runtime}", verified_seq)
    if sim.seq != last_seq:
        raise Diverged(sim, f"the journal ends at entry {sim.seq}, and not at {last_seq}", sim.seq)
    sim.world.standing.list_again()


def warm(game: Game) -> None:
    """Runs a throwaway room of each kind, so that a real one finds its engine imported and compiled."""
    fingerprint()
    for kind in game.build.manifest["kinds"]:
        with contextlib.suppress(TickroomError):  # a real room will report it
            sim = Simulation.create(game, RoomSpec("warm", kind, bytes(16)), 0)
            sim.step(Entry(0, checkpoint=True))
            sim.close()
    release_freed_memory()
