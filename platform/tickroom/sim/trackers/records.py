"""Tracks a record, by a copy of its values."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

from tickroom.rules.record import Record, RecordType
from tickroom.rules.types import InvalidValue, Type
from tickroom.sim import prices
from tickroom.sim.edits import Path
from tickroom.sim.packing import map_header
from tickroom.sim.trackers.base import Tracker, packed_of

if TYPE_CHECKING:
    from tickroom.sim.staging import Root, Staging


class RecordTracker(Tracker):
    """While it is closed, `kept` is the record's own list of values."""

    __slots__ = ()
    type: RecordType

    def __init__(self, of: RecordType, root: Root, values: list[Any], kept: list[Any]) -> None:
        record: Any = Record.__new__(of.cls)
        record._values = values
        super().__init__(of, root, record, kept)

    @classmethod
    def adopt(cls, of: RecordType, given: Any, staging: Staging) -> Tracker:
        values = list(given._values)  # those that are not deep were checked when they were set
        tracker = cls(of, staging.root, values, values)
        for each in of.deep:
            try:
                values[each.index] = staging.adopt(each.type, values[each.index])
            except InvalidValue as error:
                raise error.within(each.name) from None
            if each.type.mutable:
                tracker._take(values[each.index], each.index)
        return tracker

    def twin(self, given: Any) -> Tracker:
        twin = RecordTracker(self.type, self.root, list(given._values), list(self.kept))
        twin.inner = []
        return twin

    def will_change(self) -> None:
        self._touch()
        self.root.spend(prices.CHANGE)

    mark_gone = will_change

    def _open(self) -> None:
        self.kept = list(self.kept)
        super()._open()

    def items(self) -> Iterable[tuple[Type, Any]]:
        return [(each.type, self.kept[each.index]) for each in self.type.deep]

    def _pack(self) -> bytes:
        pack, names = self.root.pack, self.type.fields
        if self.type.is_flat:
            return pack(dict(zip(names, self.kept)))  # noqa: B905 - slower
        fields = zip(names, self.type.types, self.kept, strict=True)
        return map_header(len(names)) + b"".join([pack(name) + packed_of(of, item, pack) for name, of, item in fields])

    def stage(self, path: Path, staging: Staging) -> int:
        values = list(self.value._values)
        for index, (name, each) in enumerate(self.type.fields.items()):
            of, old = each.type, self.kept[index]
            if values[index] is not old or of.mutable or of.has_refs:
                try:
                    values[index] = staging.stage(of, old, values[index], (*path, index), self)
                except InvalidValue as error:
                    raise error.within(name) from None
        staging.then(partial(self._commit, values))
        return 0

    def _commit(self, values: list[Any]) -> None:
        self.value._values = self.kept = values
        for each in self.type.deep:
            if each.type.mutable:
                self._take(values[each.index], each.index)
        self._packed = None
        self.close()

    def undo(self) -> None:
        self.value._values = self.kept
