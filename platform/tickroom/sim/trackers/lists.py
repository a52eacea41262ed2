"""Tracks a list by the spans that changed, and a set as the sorted list inside it."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

from tickroom.rules.collections import Collection
from tickroom.rules.sorted_set import SortedSet
from tickroom.rules.tracked import TrackedList
from tickroom.rules.types import Type
from tickroom.sim import prices
from tickroom.sim.edits import Path, Splice
from tickroom.sim.packing import NIL, array_header
from tickroom.sim.spans import Span, covers, note_splice
from tickroom.sim.trackers.base import Tracker, packed_of, refers_to_gone

if TYPE_CHECKING:
    from tickroom.sim.staging import Root, Staging

LONG_SPAN = 16
NEARBY = 128  # how far from its last known index an item is looked for, before all are numbered afresh


class ListTracker(Tracker):
    __slots__ = ("live", "spans")
    type: Collection

    def __init__(self, of: Collection, root: Root, items: list[Any], kept: list[Any]) -> None:
        self.live: list[Any] = TrackedList(items)
        self.spans: list[Span] = []
        super().__init__(of, root, self.live, kept)

    @classmethod
    def adopt(cls, of: Collection, given: Any, staging: Staging) -> Tracker:
        items = staging.adopt_all(of.of, of.staying(given))
        tracker = cls(of, staging.root, items, items)
        for index, item in enumerate(items) if of.of.mutable else ():
            tracker._take(item, index)
        return tracker

    def twin(self, given: Any) -> Tracker:
        twin = type(self)(self.type, self.root, given, list(self.kept))
        twin.inner, twin.spans = [], [Span(0, len(twin.live), 0, len(self.kept))]
        return twin

    def will_splice(self, start: int, stop: int, count: int) -> None:
        if self.spans and stop - start <= count == 1 and self._goes_on(self.spans[-1], start, stop):
            return
        self._touch()
        self.root.spend(prices.CHANGE + (count + stop - start + len(self.live) * (count != stop - start) // 32) // 16)
        if count or start < stop:
            spans = self.spans
            if len(spans) > 8 + len(self.live) // (16 if self.type.of.mutable else 64):
                spans[:] = [Span(0, len(self.live), 0, len(self.kept))]  # going through it all is now quicker
            note_splice(spans, start, stop, count)

    def _goes_on(self, last: Span, start: int, stop: int) -> bool:
        """The quick way for a loop that sets or appends item after item. A fault is blamed on its first turns."""
        if last.stop - last.start < LONG_SPAN or not last.start <= start <= last.stop or self.root.holder._derived:
            return False
        if start == stop < len(self.live):
            return False
        self.root.spend(prices.NEXT_CHANGE)
        if start == last.stop:
            last.stop += 1
            last.kept_stop += stop - start
        return True

    def mark_gone(self) -> None:
        self._touch()
        of = self.type.of
        self.root.spend(len(self.live) * prices.SCAN)
        for index in [index for index, item in enumerate(self.live) if refers_to_gone(of, item)]:
            self.will_splice(index, index + 1, 1)

    def items(self) -> Iterable[tuple[Type, Any]]:
        of = self.type.of
        return [(of, item) for item in self.kept] if of.mutable or of.has_refs else ()

    def _pack(self) -> bytes:
        of, pack = self.type.of, self.root.pack
        if of.mutable:
            parts = [NIL if item is None else item._home._packed or item._home.packed() for item in self.kept]
            return array_header(len(parts)) + b"".join(parts)
        return pack(self.kept if of.own_plain else list(map(of.encode, self.kept)))

    def _index_of(self, child: Tracker) -> int:
        kept, guess = self.kept, child.slot
        if guess < len(kept) and kept[guess] is child.value:
            return int(guess)
        low = max(0, guess - NEARBY)
        try:
            child.slot = low + list(map(id, kept[low : guess + NEARBY])).index(id(child.value))
        except ValueError:
            for index, item in enumerate(kept):
                self._take(item, index)
        return int(child.slot)

    def stage(self, path: Path, staging: Staging) -> int:
        of, length = self.type.of, len(self.kept)
        for index in sorted(map(self._index_of, self.inner or ())):
            if not covers(self.spans, index):
                staging.stage(of, self.kept[index], self.kept[index], (*path, index), self)
        changes = []
        for span in reversed(self.spans):  # so that each edit's indexes are still the committed ones
            items = self._stage_span(span, path, staging)
            length += len(items) - (span.kept_stop - span.kept_start)
            changes.append((span, items))
        if length != len(self.kept):
            staging.growth += len(array_header(length)) - len(array_header(len(self.kept)))
        staging.then(partial(self._commit, changes))
        return length

    def _stage_span(self, span: Span, path: Path, staging: Staging) -> list[Any]:
        of, pack = self.type.of, self.root.pack
        old, given = self.kept[span.kept_start : span.kept_stop], self.type.staying(self.live[span.start : span.stop])
        if of.mutable and len(old) == len(given) == 1:
            return [staging.stage(of, old[0], given[0], (*path, span.kept_start), self)]
        new = staging.adopt_among(of, given, old) if of.mutable else staging.adopt_all(of, given)
        if of.has_refs and not of.mutable:
            for step, items in ((-1, old), (1, new)):
                for item in items:
                    staging.count_references(of, item, self, step)
        if of.own_plain:
            before, after = old, new
            growth = len(pack(new)) - len(array_header(len(new))) - len(pack(old)) + len(array_header(len(old)))
        else:
            before, after = ([packed_of(of, item, pack) for item in items] for items in (old, new))
            growth = sum(map(len, after)) - sum(map(len, before))
        staging.spend(prices.SPAN + len(old) // prices.REMOVED_PER_UNIT)
        if before != after:
            staging.add(Splice(path, span.kept_start, before, after, not of.own_plain), growth)
        return new

    def _commit(self, changes: list[tuple[Span, list[Any]]]) -> None:
        for span, items in changes:
            self._put(span, items)
            self.kept[span.kept_start : span.kept_stop] = items
            for index, item in enumerate(items, span.kept_start) if self.type.of.mutable else ():
                self._take(item, index)
        self._packed = None
        self.close()

    def undo(self) -> None:
        for span in reversed(self.spans):
            self._put(span, self.kept[span.kept_start : span.kept_stop])

    def _put(self, span: Span, items: list[Any]) -> None:
        list.__setitem__(self.live, slice(span.start, span.stop), items)

    def close(self) -> None:
        self.inner, self.spans = None, []


class SetTracker(ListTracker):
    """Tracks the sorted list inside a set."""

    __slots__ = ()

    def __init__(self, of: Collection, root: Root, items: Iterable[Any], kept: list[Any]) -> None:
        members = SortedSet(of.of, items)
        self.live, self.spans = members._order, []
        Tracker.__init__(self, of, root, members, kept)

    @classmethod
    def adopt(cls, of: Collection, given: Any, staging: Staging) -> Tracker:
        staging.spend(prices.MEMBER * len(given))
        tracker = cls(of, staging.root, staging.adopt_all(of.of, of.staying(given)), [])
        tracker.kept = list(tracker.live)
        return tracker

    def will_splice(self, start: int, stop: int, count: int) -> None:
        self.root.spend(prices.MEMBER_CHANGE + 2 * prices.COMPOUND * self.type.of.bare.compound)
        super().will_splice(start, stop, count)

    def twin(self, given: Any) -> Tracker:
        self.root.spend(prices.MEMBER * len(given))
        return super().twin(given)

    def _put(self, span: Span, items: list[Any]) -> None:
        self.value._members.difference_update(self.live[span.start : span.stop])
        self.value._members.update(items)
        super()._put(span, items)
