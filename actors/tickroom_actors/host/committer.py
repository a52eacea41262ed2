"""An owner's writes: one in flight, and repeated byte for byte until Redis answers.

Nothing of a step may be shown until Redis holds it. A commit appends the step's entry and hash to the journal, and its
effects to the outbox, in one script. The script checks the fence, and that the step follows the journal's head: a
fence alone would accept a hole. A checkpoint is a commit that stores the whole state, and empties the journal.

A timeout means that the write may have landed, so the same bytes are sent again, and Redis answers as it did first. The
step is never computed twice. There are three answers. OK lets the frames leave. FENCED means that another activation
has the room, and this one stops. BEHIND means that Redis has lost writes, and the next write is a full checkpoint.
"""

from __future__ import annotations

import asyncio
import contextlib
from collections import deque
from collections.abc import Awaitable, Callable
from itertools import islice
from typing import Literal, TypeVar

from tickroom.errors import TickroomError
from tickroom.replays.parts import fingerprint
from tickroom.sim.journal import Entry
from tickroom.sim.outcome import Fault, Outcome, Summary
from tickroom.sim.simulation import Simulation
from tickroom.slices import Sliced
from tickroom.wire.views import snapshot_in_slices
from tickroom_actors.base.environment import Environment
from tickroom_actors.base.errors import StoreFull, StoreUnavailable
from tickroom_actors.base.retry import WRITE, retry
from tickroom_actors.base.tasks import Tasks, clock, log
from tickroom_actors.host.spare_time import in_slices
from tickroom_actors.store import Store
from tickroom_actors.store.lifecycle import RoomState
from tickroom_actors.store.outbox import BATCH, pack_effects
from tickroom_actors.store.records import RoomRecord, pack
from tickroom_actors.store.writer import Checkpoint, Step, Stored, Verdict, Writer, pack_view

T = TypeVar("T")

RENEW_S = 1.0
NOTICE_S = 0.5  # players are told of a pause once a write has taken this long
MAX_TAIL_ENTRIES = 256
MAX_TAIL_BYTES = 256 * 1024
MAX_REPLAY_S = 0.06  # CPU time of the steps since a checkpoint, which a takeover spends again
STEPS_PER_SAVE = 4  # but steps get this many times the CPU time of checkpoints, or a large room would do little else
LIVE_VIEW_S = 0.002  # a public view that takes longer to make is stored only when the room comes to rest
LIVE_VIEW_ENTITIES = 250  # and so is one of more entities, without trying
MAX_OUTBOX = 1024  # past it the room waits for delivery


class Fenced(Exception):  # noqa: N818 - reads as what happened
    """Another activation has the room, so this one may write and show nothing more."""


def persist(env: Environment, attempt: Callable[[], Awaitable[T]]) -> Awaitable[T]:
    """Repeats a call, which must be safe to repeat, until Redis answers it."""
    return retry(env, attempt, WRITE)


def _packed_view(sim: Simulation, generation: int) -> Sliced[bytes]:
    return (yield from pack_view((yield from snapshot_in_slices(sim, generation, None))))


class Committer:
    def __init__(
        self,
        store: Store,
        env: Environment,
        room: RoomRecord,
        writer: Writer,
        stored: Stored,
        announce: Callable[[str | None], None],
    ) -> None:
        self.renewed_at = self.saved_at = clock()
        self.behind = False  # Redis has lost writes, so the next one must be a full checkpoint
        self.outbox = deque(stored.outbox)
        self.tasks = Tasks()
        self.last_fault: Fault | None = None  # by which a canary is judged
        self._store, self._env, self._room, self._writer, self._announce = store, env, room, writer, announce
        self._seq, self._hash = stored.seq, stored.hash
        self._summary = b""
        self._seating: tuple[int, bool, int] | None = None
        self._unwritten: list[bytes] = []  # effects of a step that Redis refused
        self._tail_entries, self._tail_bytes = len(stored.journal), sum(map(len, stored.journal))
        self._tail_s = self._save_s = self._view_s = 0.0  # CPU times
        self._paused = self._index_stale = False

    @property
    def outbox_empty(self) -> bool:
        return not (self.outbox or self._unwritten)

    def checkpoint_due(self, every_s: float) -> bool:
        long = self._tail_entries >= MAX_TAIL_ENTRIES or self._tail_bytes >= MAX_TAIL_BYTES
        costly = self._tail_s >= max(MAX_REPLAY_S, STEPS_PER_SAVE * self._save_s)
        return self.behind or long or costly or clock() - self.saved_at >= every_s

    def stepped(self, entry: Entry, cpu_s: float) -> None:
        if entry.checkpoint:
            usual_s = self._tail_s / max(1, self._tail_entries)
            self._tail_s, self._save_s = 0.0, cpu_s - usual_s
        else:
            self._tail_s += cpu_s

    async def renew(self, state: RoomState) -> None:
        verdict = await self._write(lambda: self._writer.renew(state, self._seq))
        self.behind = self.behind or verdict is Verdict.BEHIND

    async def try_renewing(self) -> bool:
        """Once, for a room whose loop is waiting. If this fails, that loop must renew, and so find out why."""
        with contextlib.suppress(StoreUnavailable):
            if await self._writer.renew(RoomState.LIVE, self._seq) is Verdict.OK:
                self.renewed_at = clock()
                return True
        return False

    async def end_later(self, seconds: float) -> None:
        await persist(self._env, lambda: self._writer.end_later(seconds))

    async def give_up(
        self,
        outcome: Literal["return", "retry", "aside", "ended", "stay"],
        error: TickroomError | None = None,
        verified_seq: int | None = None,
    ) -> None:
        jitter = self._env.jitter(1)
        await persist(self._env, lambda: self._writer.give_up(outcome, error, verified_seq, jitter))

    async def commit(
        self, sim: Simulation, entry: Entry, outcome: Outcome, summary: Summary, state: RoomState, build: str | None
    ) -> bool:
        """False if Redis is behind or full. The step then stays uncommitted until a full checkpoint follows it."""
        self._unwritten += pack_effects(outcome.effects)
        if outcome.faults:
            self.last_fault = outcome.faults[-1]
        packed = pack(summary._replace(due_ms=None))
        step = Step(sim.seq, self._hash, outcome.hash, sim.tick, packed, self._unwritten)
        if outcome.save is None:
            verdict = await self._append(step._replace(summary=b"" if packed == self._summary else packed), entry)
        else:
            view = await self._view(sim, state)
            saved = Checkpoint(outcome.save, sim.build.id, fingerprint(), view, state, build)
            verdict = await self._save(step, saved._replace(entry=entry, replay_days=sim.config["replay_days"]))
        self.behind = verdict is not Verdict.OK
        if not self.behind:
            self._seq, self._hash, self._summary = sim.seq, outcome.hash, packed
            self.outbox += self._unwritten
            self._unwritten = []
            self._publish(summary)
        return not self.behind

    async def _view(self, sim: Simulation, state: RoomState) -> bytes:
        """Empty keeps the one that is stored. A live room answers for itself, and needs one only if it is set aside."""
        is_dear = self._view_s > LIVE_VIEW_S or len(sim.world.state.entities) > LIVE_VIEW_ENTITIES
        if is_dear and state is RoomState.LIVE and sim.seq > 1:
            return b""
        began_s = self._env.cpu_s()
        view = await in_slices(_packed_view(sim, self._writer.generation), self._env.cpu_s)
        self._view_s = self._env.cpu_s() - began_s
        return view

    async def _append(self, step: Step, entry: Entry) -> Verdict:
        line = entry.to_bytes()

        async def attempt() -> Verdict:
            try:
                return await self._writer.commit(step, line)
            except StoreFull:
                if not self._tail_entries:
                    await self._hold_lease()
                    raise
                return Verdict.BEHIND  # a checkpoint is let through, and frees the journal's memory

        verdict = await self._write(attempt)
        self._tail_entries += 1
        self._tail_bytes += len(line)
        return verdict

    async def _hold_lease(self) -> None:
        if await self._writer.renew(RoomState.LIVE) is Verdict.FENCED:
            raise Fenced

    async def _save(self, step: Step, checkpoint: Checkpoint) -> Verdict:
        if self.behind:
            log.warning("room %s: Redis lacks some of its entries, so it writes a full checkpoint", self._room.id)
            step = step._replace(before=b"", effects=[*self.outbox, *step.effects])
            self._seating = None
        verdict = await self._write(lambda: self._writer.checkpoint(step, checkpoint))
        self.saved_at, self._tail_entries, self._tail_bytes = clock(), 0, 0
        return verdict

    async def _write(self, attempt: Callable[[], Awaitable[Verdict]]) -> Verdict:
        notice = asyncio.get_running_loop().call_later(NOTICE_S, self._pause)
        try:
            verdict = await persist(self._env, attempt)
        finally:
            notice.cancel()
        if verdict in (Verdict.FENCED, Verdict.STALE):
            raise Fenced
        self.renewed_at = clock()
        if self._paused:
            self._paused = False
            self._announce(None)
        return verdict

    def _pause(self) -> None:
        self._paused = True
        self._announce("store_unavailable")

    def _publish(self, summary: Summary) -> None:
        if self.outbox:
            self.start_delivery()
        if (seating := (summary.free, summary.locked, summary.agents_wanted)) != self._seating:
            self._seating, self._index_stale = seating, True
            self.tasks.once("index", self._refresh_index)

    def start_delivery(self) -> asyncio.Task[None]:
        return self.tasks.once("outbox", self._deliver)

    async def _deliver(self) -> None:
        while self.outbox:
            batch = list(islice(self.outbox, BATCH))
            await persist(self._env, lambda: self._store.outbox.deliver(self._room, batch))  # noqa: B023
            for _ in batch:
                self.outbox.popleft()

    async def _refresh_index(self) -> None:
        while self._index_stale:
            self._index_stale = False
            await persist(self._env, lambda: self._store.index.refresh(self._room.id))
