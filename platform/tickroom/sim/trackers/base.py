"""What every tracker does, whatever its container."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from tickroom.rules.types import InvalidValue, Type
from tickroom.sim.edits import Path
from tickroom.sim.packing import NIL

if TYPE_CHECKING:
    from tickroom.sim.staging import Root, Staging


class Tracker:
    __slots__ = ("_packed", "inner", "kept", "parent", "root", "slot", "type", "value")

    def __init__(self, of: Any, root: Root, value: Any, kept: Any) -> None:
        self.type = of
        self.root = root
        self.value = value
        self.kept = kept  # the committed items, which are the live objects themselves
        self.parent: Tracker | None = None
        self.slot: Any = None  # its key or field number in its parent; in a list, the index that it last had
        self.inner: list[Tracker] | None = None  # while it is open, the children that are open too
        self._packed: bytes | None = None
        value._home = self

    @classmethod
    def adopt(cls, of: Any, given: Any, staging: Staging) -> Tracker:
        """A checked copy of `given`, which shares nothing mutable with it."""
        raise NotImplementedError

    def twin(self, given: Any) -> Tracker:
        """A new value with the items of `given`, as if it had come from editing this one."""
        raise NotImplementedError

    def stage(self, path: Path, staging: Staging) -> int:
        """Checks what changed, and plans its commit. Returns the length that it will have."""
        raise NotImplementedError

    def undo(self) -> None:
        raise NotImplementedError

    def mark_gone(self) -> None:
        """Counts each item that refers to a despawned entity as changed."""
        raise NotImplementedError

    def items(self) -> Iterable[tuple[Type, Any]]:
        """What is committed, as far as it may be mutable or refer to entities."""
        raise NotImplementedError

    def _pack(self) -> bytes:
        raise NotImplementedError

    def packed(self) -> bytes:
        """What is committed. Only the trackers on the way to a change pack again."""
        if self._packed is None:
            self._packed = self._pack()
        return self._packed

    def _touch(self) -> None:
        self.root.holder._touch(self.root.index)
        if self.inner is None:
            self._open()

    def _open(self) -> None:
        self.inner = []
        self.root.opened.append(self)
        if self.parent is not None:
            if self.parent.inner is None:
                self.parent._open()
            self.parent.inner.append(self)  # type: ignore[union-attr]

    def close(self) -> None:
        self.inner = None

    def _take(self, child: Any, slot: Any) -> None:
        if child is not None:
            child._home.parent, child._home.slot = self, slot

    def count_references(self, step: int, count: Callable[[Type, Any, Any, int], None]) -> None:
        if self.type.has_refs:
            for of, item in self.items():
                if not of.mutable:
                    count(of, item, self, step)

    def release(self) -> None:
        """It has left the state. So have its children, but for those that a twin took."""
        if self.value is None:
            return
        self.count_references(-1, count_references)
        for of, item in self.items():
            if of.mutable and item is not None and item._home is not None and item._home.parent is self:
                item._home.release()
        self.value._home = self.value = self.parent = None


def count_references(of: Type, value: Any, holder: Any, step: int) -> None:
    """Lets a despawn find exactly the places that refer to an entity."""
    for entity in of.refs(value):
        count = entity._referrers[holder] = entity._referrers.get(holder, 0) + step
        if not count:
            del entity._referrers[holder]


def refers_to_gone(of: Type, item: Any) -> bool:
    """The item may be unchecked, in which case it counts as changed already."""
    with suppress(InvalidValue):
        return any(entity._gone for entity in of.refs(item))
    return False


def packed_of(of: Type, value: Any, pack: Callable[[Any], bytes]) -> bytes:
    """Of a committed or adopted value."""
    if value is None:
        return NIL
    if of.mutable:
        packed: bytes = value._home.packed()
        return packed
    return pack(value if of.own_plain else of.encode(value))
