"""The set that a field holds. It iterates in sorted order, which is the same after any history and in any process.

It is no subclass of `set`, since `set(it)` would then copy a hash table whose order depends on what was once in it.

Entities sort by id, and `None` comes first. An enum's members keep the order of their declaration, unless they are
numbers or text themselves.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable, Iterator, MutableSet
from collections.abc import Set as AbstractSet
from typing import TYPE_CHECKING, Any, Self

from tickroom.rules.types import InvalidValue, Type

if TYPE_CHECKING:
    from tickroom.sim.trackers.lists import ListTracker


class SortedSet(MutableSet[Any]):
    __slots__ = ("_home", "_members", "_of", "_order")

    def __init__(self, of: Type, members: Iterable[Any]) -> None:
        self._of = of
        self._members = {self._checked(each) for each in members}
        self._order = sorted(self._members, key=of.sort_key)
        self._home: ListTracker | None = None

    def _checked(self, member: Any) -> Any:
        member = self._of.check(member)
        if self._of.has_refs:
            self._of.encode(member)  # an entity has no place in the order until it is spawned
        return member

    def __contains__(self, member: object) -> bool:
        return member in self._members

    def __len__(self) -> int:
        return len(self._order)

    def __iter__(self) -> Iterator[Any]:
        length = len(self._order)
        for member in self._order:
            yield member
            if len(self._order) != length:
                raise RuntimeError("Set changed size during iteration")

    def __repr__(self) -> str:
        return f"{{{repr(self._order)[1:-1]}}}" if self._order else "set()"

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return set, (list(self._order),)

    def add(self, value: Any) -> None:
        if value not in self._members:
            member = self._checked(value)
            at = self._place_of(member)
            if self._home is not None:
                self._home.will_splice(at, at, 1)
            self._order.insert(at, member)
            self._members.add(member)

    def discard(self, value: Any) -> None:
        if value in self._members:
            try:
                at = self._place_of(value)
            except TypeError:  # it equals a member, but is of another type
                at = self._order.index(value)
            if self._home is not None:
                self._home.will_splice(at, at + 1, 0)
            self._members.remove(self._order.pop(at))

    def _place_of(self, member: Any) -> int:
        return bisect_left(self._order, self._of.sort_key(member), key=self._of.sort_key)

    def clear(self) -> None:
        if self._home is not None:
            self._home.will_splice(0, len(self._order), 0)
        self._order.clear()
        self._members.clear()

    def _from_iterable(self, members: Iterable[Any]) -> Any:  # type: ignore[override]
        """The results of operators are sorted too, unless they hold values of another type."""
        members = list(members)
        try:
            return SortedSet(self._of, members)
        except InvalidValue:
            return set(members)

    def copy(self) -> Any:
        return self._from_iterable(self._order)

    __copy__ = copy

    def union(self, *others: Iterable[Any]) -> Any:
        return self._from_iterable(self._members.union(*others))

    def intersection(self, *others: Iterable[Any]) -> Any:
        return self._from_iterable(self._members.intersection(*others))

    def difference(self, *others: Iterable[Any]) -> Any:
        return self._from_iterable(self._members.difference(*others))

    def symmetric_difference(self, other: Iterable[Any]) -> Any:
        return self._from_iterable(self._members.symmetric_difference(other))

    def issubset(self, other: Iterable[Any]) -> bool:
        return self._members.issubset(other)

    def issuperset(self, other: Iterable[Any]) -> bool:
        return self._members.issuperset(other)

    def update(self, *others: Iterable[Any]) -> None:
        # In order, since `others` may be ordinary sets, and what an edit costs depends on those before it.
        for member in SortedSet(self._of, (member for other in others for member in other)):
            self.add(member)

    def difference_update(self, *others: Iterable[Any]) -> None:
        for member in self.intersection(set().union(*others)):
            self.discard(member)

    def intersection_update(self, *others: Iterable[Any]) -> None:
        self.difference_update(self._members - self._members.intersection(*others))

    def symmetric_difference_update(self, other: Iterable[Any]) -> None:
        other = set(other)
        added = other - self._members
        self.difference_update(other)
        self.update(added)

    def __ior__(self, other: AbstractSet[Any]) -> Self:  # type: ignore[misc]
        self.update(other)
        return self

    def __isub__(self, other: AbstractSet[Any]) -> Self:
        self.difference_update(other)
        return self

    def __iand__(self, other: AbstractSet[Any]) -> Self:
        self.intersection_update(other)
        return self

    def __ixor__(self, other: AbstractSet[Any]) -> Self:  # type: ignore[misc]
        self.symmetric_difference_update(other)
        return self
