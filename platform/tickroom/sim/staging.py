"""The first half of a commit: checks a handler's changes, and plans them, while changing nothing that is committed."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from tickroom.rules.budget import charge
from tickroom.rules.types import Decoding, NumberType, Type
from tickroom.sim import prices
from tickroom.sim.edits import Edit, Path, Replace
from tickroom.sim.packing import unpack
from tickroom.sim.trackers import tracker_for
from tickroom.sim.trackers.base import Tracker, count_references, packed_of

if TYPE_CHECKING:
    from tickroom.rules.fields import Field
    from tickroom.rules.stateful import Stateful
    from tickroom.sim.state import State

_LEAST_LOG_BYTES = 4096
_LOG_BYTES_PER_EDIT = 8


def _free(units: int) -> None:
    """An edition that prices whole objects charges nothing here."""


class Root:
    """A mutable field of the room or of an entity. It stands in the row, where any other field has its plain value."""

    __slots__ = (
        "_log_bytes",
        "bytes",
        "deflated",
        "holder",
        "index",
        "log",
        "opened",
        "pack",
        "spend",
        "type",
        "value",
    )

    def __init__(self, state: State, holder: Stateful, field: Field) -> None:
        self.holder = holder
        self.index = field.index
        self.type = field.type
        self.opened = state.opened
        self.pack = state.pack
        self.spend: Callable[[int], object] = charge if state.kind.edition.by_element else _free
        self.value: Any = None  # as committed
        self.bytes = 0  # of its packed form
        self.deflated: bytes | None = None  # for the next save, until it changes
        self.log: list[Edit] | None = []  # the edits that clients have yet to hear of, or None for too many
        self._log_bytes = 0

    def packed(self) -> bytes:
        return packed_of(self.type, self.value, self.pack)

    def plain(self) -> Any:
        return unpack(self.packed())

    def keep_edits(self, edits: list[Edit], size: int) -> None:
        self._log_bytes += size + _LOG_BYTES_PER_EDIT * len(edits)
        if self._log_bytes > _LEAST_LOG_BYTES + 4 * self.bytes:
            self.log = None
        elif self.log is not None:
            self.log += edits

    def take_edits(self) -> list[Edit] | None:
        edits, self.log, self._log_bytes = self.log, [], 0
        return edits


class Staging:
    """Of one commit. `root`, `edits` and `growth` are those of the field that is being staged."""

    root: Root

    def __init__(self, into: Decoding, pack: Callable[[Any], bytes], priced: bool) -> None:
        self.spend: Callable[[int], object] = charge if priced else _free
        self.edits: list[Edit] = []
        self.growth = 0
        self._into = into
        self._pack = pack
        self._steps: list[Callable[[], None]] = []
        self._leaving: list[Tracker] = []
        self.then = self._steps.append

    def begin(self, root: Root) -> None:
        self.root, self.edits, self.growth = root, [], 0

    def apply(self) -> None:
        """The second half, which cannot fail."""
        for step in self._steps:
            step()
        for tracker in self._leaving:
            tracker.release()

    def add(self, edit: Edit, growth: int) -> None:
        self.spend(prices.EDIT)
        self.edits.append(edit)
        self.growth += growth

    def stage(self, of: Type, old: Any, given: Any, path: Path, holder: Any) -> Any:
        """The value to commit in a place that had `old`, and in which the handler left `given`."""
        if of.mutable and old is not None and given is not None:
            tracker = old._home
            if given is not old:
                self._leaving.append(tracker)
                tracker = tracker.twin(of.bare.check(given))
                tracker.count_references(1, self.count_references)
            if tracker.inner is not None:
                self.spend(prices.OPENED)
                of.check_length(tracker.stage(path, self))
            return tracker.value
        if given is old and not of.has_refs:
            return old
        new = self.adopt(of, given) if of.mutable else self.settled(of, given)
        before, after = packed_of(of, old, self._pack), packed_of(of, new, self._pack)
        if before == after:
            return old
        self.spend(len(after) // prices.BYTES_PER_UNIT)
        self.add(Replace(path, after), len(after) - len(before))
        self.discard(of, old, holder)
        if of.has_refs and not of.mutable:
            self.count_references(of, new, holder, 1)
        return new

    def settled(self, of: Type, given: Any) -> Any:
        """An immutable value, checked, and without the entities that are gone."""
        if of.has_refs:
            return of.decode(of.encode(of.pruned(given)), self._into)
        return of.check(given)

    def adopt(self, of: Type, given: Any) -> Any:
        """What enters the state is copied, so that no two places share a value, just as after a restore."""
        if not of.mutable:
            return self.adopt_all(of, [given])[0]
        if given is None:
            return of.check(given)
        kind = of.bare
        self.spend(prices.COPY)
        tracker = tracker_for(kind).adopt(kind, kind.check(given), self)
        of.check_length(len(tracker.kept))
        tracker.count_references(1, self.count_references)
        return tracker.value

    def adopt_all(self, of: Type, given: list[Any]) -> list[Any]:
        if of.mutable:
            return [self.adopt(of, item) for item in given]
        if isinstance(of.bare, NumberType):
            self.spend(len(given) // prices.NUMBERS_PER_UNIT)
            return of.check_all(given)
        self.spend((prices.VALUE + prices.COMPOUND * of.bare.compound) * len(given))
        items = [self.settled(of, item) for item in given] if of.has_refs else of.check_all(given)
        if of.own_plain and of.bare.name in ("str", "bytes"):
            self.spend(sum(map(len, filter(None, items))) // prices.BYTES_PER_UNIT)
        return items

    def adopt_among(self, of: Type, given: list[Any], old: list[Any]) -> list[Any]:
        """Mutable items that replace `old`. Those of `old` that are among them, unchanged, need no copy."""
        self.spend(prices.KEPT * len(old))
        unchanged = {id(item) for item in old if item is not None and item._home.inner is None}
        reused, items = set(), []
        for item in given:
            if id(item) in unchanged and id(item) not in reused:
                reused.add(id(item))
                items.append(item)
            else:
                items.append(self.adopt(of, item))
        self._leaving += [item._home for item in old if item is not None and id(item) not in reused]
        return items

    def discard(self, of: Type, old: Any, holder: Any) -> None:
        if of.mutable and old is not None:
            self._leaving.append(old._home)
        elif of.has_refs and not of.mutable:
            self.count_references(of, old, holder, -1)

    def count_references(self, of: Type, value: Any, holder: Any, step: int) -> None:
        if value is not None:
            self.then(partial(count_references, of, value, holder, step))
