"""Tracks a dict by the keys that changed, and keeps its order."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from itertools import islice
from operator import itemgetter
from typing import TYPE_CHECKING, Any

from tickroom.rules.collections import DictType
from tickroom.rules.tracked import TrackedDict
from tickroom.rules.types import InvalidValue, Type
from tickroom.sim import prices
from tickroom.sim.edits import AddKey, DropKey, MoveKey, Path
from tickroom.sim.packing import map_header
from tickroom.sim.trackers.base import Tracker, packed_of, refers_to_gone

if TYPE_CHECKING:
    from tickroom.sim.staging import Root, Staging


class DictTracker(Tracker):
    __slots__ = ("changed",)
    type: DictType

    def __init__(self, of: DictType, root: Root, items: Any, kept: dict[Any, Any]) -> None:
        super().__init__(of, root, TrackedDict(items), kept)
        self.changed: dict[Any, bool] = {}  # whether each key lost its place in the order

    @classmethod
    def adopt(cls, of: DictType, given: Any, staging: Staging) -> Tracker:
        keys = [key for key, item in given.items() if not of.is_gone(item)] if of.of_entities else list(given)
        values = staging.adopt_all(of.of, [given[key] for key in keys] if of.of_entities else list(given.values()))
        items = dict(zip(staging.adopt_all(of.key, keys), values, strict=True))
        tracker = cls(of, staging.root, items, items)
        for key, item in items.items() if of.of.mutable else ():
            tracker._take(item, key)
        return tracker

    def twin(self, given: Any) -> Tracker:
        twin = DictTracker(self.type, self.root, given.items(), dict(self.kept))
        twin.inner, twin.changed = [], dict.fromkeys(self.kept, True) | dict.fromkeys(given, True)
        later = iter(self.kept)
        for key in given:
            if key not in later:  # which passes over the keys before it
                break
            twin.changed[key] = False
        return twin

    def will_change(self, keys: Iterable[Any], removed: bool) -> None:
        self._touch()
        self.root.spend(prices.CHANGE)
        changed = self.changed
        for key in keys:
            changed[key] = removed or changed.get(key, False)

    def mark_gone(self) -> None:
        self.root.spend(len(self.value) * prices.SCAN)
        self.will_change([key for key, item in self.value.items() if refers_to_gone(self.type.of, item)], False)

    def items(self) -> Iterable[tuple[Type, Any]]:
        of = self.type.of
        return [(of, item) for item in self.kept.values()] if of.mutable or of.has_refs else ()

    def _pack(self) -> bytes:
        of, key_type, pack = self.type.of, self.type.key, self.root.pack
        if of.own_plain and key_type.own_plain:
            return pack(self.kept)
        parts = [packed_of(key_type, key, pack) + packed_of(of, item, pack) for key, item in self.kept.items()]
        return map_header(len(parts)) + b"".join(parts)

    def _plain_key(self, key: Any) -> Any:
        """Of a committed key, which the rules may have named by an equal value of another type, such as 1.0."""
        try:
            return self.type.key.encode(key)
        except InvalidValue:
            return self.type.key.encode(next(each for each in self.kept if each == key))

    def stage(self, path: Path, staging: Staging) -> int:
        of, live, kept = self.type.of, self.value, self.kept
        inner = [(self._plain_key(child.slot), child) for child in self.inner or () if child.slot not in self.changed]
        for plain, child in sorted(inner, key=itemgetter(0)):
            staging.stage(of, child.value, child.value, (*path, plain), self)
        staging.spend((prices.KEY + prices.COMPOUND * self.type.key.compound) * len(self.changed))
        dropped, values, at_end = [], {}, 0
        for key, moved in self.changed.items():
            at_end += key in live and (moved or key not in kept)
            if key not in live or self.type.is_gone(live[key]):
                dropped.append(key)
                if key in kept:
                    self._stage_drop(key, path, staging)
            elif key in kept:
                values[key] = staging.stage(of, kept[key], live[key], (*path, self._plain_key(key)), self)
        last = [key for key in islice(reversed(live), at_end) if not self.type.is_gone(live[key])]
        appended = [(key, *self._stage_last(key, values, path, staging)) for key in reversed(last)]
        length = len(live) - sum(key in live for key in dropped)
        if length != len(kept):
            staging.growth += len(map_header(length)) - len(map_header(len(kept)))
        staging.then(partial(self._commit, dropped, values, appended))
        return length

    def _stage_drop(self, key: Any, path: Path, staging: Staging) -> None:
        of, pack, plain = self.type.of, self.root.pack, self._plain_key(key)
        staging.add(DropKey(path, plain), -len(pack(plain)) - len(packed_of(of, self.kept[key], pack)))
        staging.discard(of, self.kept[key], self)

    def _stage_last(self, key: Any, values: dict[Any, Any], path: Path, staging: Staging) -> tuple[Any, Any]:
        of, pack = self.type.of, self.root.pack
        checked = self.type.key.check(key)
        plain = self.type.key.encode(checked)
        if key in self.kept:
            staging.add(MoveKey(path, plain), 0)
            return checked, values.pop(key)
        value = staging.adopt(of, self.value[key])
        if of.has_refs and not of.mutable:
            staging.count_references(of, value, self, 1)
        packed = packed_of(of, value, pack)
        staging.add(AddKey(path, plain, packed), len(pack(plain)) + len(packed))
        return checked, value

    def _commit(self, dropped: list[Any], values: dict[Any, Any], appended: list[tuple[Any, Any, Any]]) -> None:
        values |= {checked: value for _, checked, value in appended}
        for table in (self.value, self.kept):
            for key in (*dropped, *(key for key, _, _ in appended)):
                dict.pop(table, key, None)
            dict.update(table, values)
        for key, item in values.items() if self.type.of.mutable else ():
            self._take(item, key)
        self._packed = None
        self.close()

    def undo(self) -> None:
        live, kept = self.value, self.kept
        if any(moved and key in kept for key, moved in self.changed.items()):
            dict.clear(live)  # a dict cannot take a key back in the middle
            dict.update(live, kept)
            return
        for key in self.changed:
            if key in kept:
                dict.__setitem__(live, key, kept[key])
            else:
                dict.pop(live, key, None)

    def close(self) -> None:
        self.inner, self.changed = None, {}
