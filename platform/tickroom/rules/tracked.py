"""Lists and dicts that tell their tracker before they change, so that reading state costs nothing extra.

One that has left the room's state has no tracker, and is an ordinary container again.
"""

from __future__ import annotations

import heapq
import operator
from collections.abc import Iterable
from types import ModuleType
from typing import TYPE_CHECKING, Any, Self, SupportsIndex

if TYPE_CHECKING:
    from tickroom.sim.trackers.dicts import DictTracker
    from tickroom.sim.trackers.lists import ListTracker


class TrackedList(list[Any]):
    __slots__ = ("_home",)
    _home: ListTracker | None

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return list, (list(self),)  # a copy belongs to no field

    def _will_splice(self, start: int, stop: int, count: int) -> None:
        """Says that `count` items are about to take the place of `self[start:stop]`."""
        if self._home is not None:
            self._home.will_splice(start, stop, count)

    def _will_change_item(self, index: Any, count: int) -> None:
        """An index that is out of range changes nothing, and is left to the list to refuse."""
        length = len(self)
        if hasattr(index, "__index__") and -length <= (index := operator.index(index)) < length:
            self._will_splice(index % length, index % length + 1, count)
        else:
            self._will_splice(0, 0, 0)

    def __setitem__(self, index: Any, value: Any) -> None:
        if type(index) is int and 0 <= index < len(self) and self._home is not None:
            self._home.will_splice(index, index + 1, 1)
        elif isinstance(index, slice):
            value = list(value)
            start, stop, step = index.indices(len(self))
            if step == 1:
                self._will_splice(start, max(start, stop), len(value))
            else:
                self._will_splice(0, len(self), len(self))
        else:
            self._will_change_item(index, 1)
        list.__setitem__(self, index, value)

    def __delitem__(self, index: Any) -> None:
        if isinstance(index, slice):
            start, stop, step = index.indices(len(self))
            if step == 1:
                self._will_splice(start, max(start, stop), 0)
            else:
                self._will_splice(0, len(self), len(self) - len(range(start, stop, step)))
        else:
            self._will_change_item(index, 0)
        list.__delitem__(self, index)

    def append(self, item: Any, /) -> None:
        self._will_splice(len(self), len(self), 1)
        list.append(self, item)

    def extend(self, items: Iterable[Any], /) -> None:
        if isinstance(items, list | tuple):
            self[len(self) :] = items
            return
        self._will_splice(0, 0, 0)
        for item in items:  # a generator may read the list as it grows
            self.append(item)

    def __iadd__(self, items: Iterable[Any], /) -> Self:  # type: ignore[misc]
        self.extend(items)
        return self

    def __imul__(self, times: SupportsIndex, /) -> Self:
        self[:] = self * times
        return self

    def insert(self, index: SupportsIndex, item: Any, /) -> None:
        index = operator.index(index)
        self[index:index] = (item,)

    def pop(self, index: SupportsIndex = -1, /) -> Any:
        self._will_change_item(index, 0)
        return list.pop(self, index)

    def remove(self, item: Any, /) -> None:
        self._will_splice(0, 0, 0)
        del self[self.index(item)]

    def clear(self) -> None:
        del self[:]

    def reverse(self) -> None:
        self[:] = self[::-1]

    def sort(self, *, key: Any = None, reverse: bool = False) -> None:
        self._will_splice(0, 0, 0)
        self[:] = sorted(self, key=key, reverse=reverse)


class TrackedDict(dict[Any, Any]):
    __slots__ = ("_home",)
    _home: DictTracker | None

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return dict, (dict(self),)

    @classmethod
    def fromkeys(cls, keys: Iterable[Any], value: Any = None, /) -> Any:
        return dict.fromkeys(keys, value)

    def _will_change(self, keys: Iterable[Any], removed: bool) -> None:
        if self._home is not None:
            self._home.will_change(keys, removed)

    def __setitem__(self, key: Any, value: Any) -> None:
        self._will_change((key,), False)
        dict.__setitem__(self, key, value)

    def __delitem__(self, key: Any) -> None:
        self._will_change((key,), True)
        dict.__delitem__(self, key)

    def pop(self, key: Any, /, *default: Any) -> Any:
        self._will_change((key,), True)
        return dict.pop(self, key, *default)

    def popitem(self) -> tuple[Any, Any]:
        self._will_change([next(reversed(self))] if self else [], True)
        return dict.popitem(self)

    def clear(self) -> None:
        self._will_change(self, True)
        dict.clear(self)

    def setdefault(self, key: Any, default: Any = None, /) -> Any:
        self._will_change(() if key in self else (key,), False)
        return dict.setdefault(self, key, default)

    def update(self, /, *others: Any, **named: Any) -> None:
        given = dict(*others, **named)
        self._will_change(given, False)
        dict.update(self, given)

    def __ior__(self, other: Any, /) -> Self:  # type: ignore[misc]
        self.update(other)
        return self


# heapq's C functions change a list without calling its methods. Its own Python versions of them do call them.
_sift_down, _sift_up = vars(heapq)["_siftdown"], vars(heapq)["_siftup"]


def heappush(heap: list[Any], item: Any, /) -> None:
    if not isinstance(heap, TrackedList):
        return heapq.heappush(heap, item)
    heap.append(item)
    _sift_down(heap, 0, len(heap) - 1)


def heappop(heap: list[Any], /) -> Any:
    if not isinstance(heap, TrackedList):
        return heapq.heappop(heap)
    last = heap.pop()
    return heapreplace(heap, last) if heap else last


def heapreplace(heap: list[Any], item: Any, /) -> Any:
    if not isinstance(heap, TrackedList):
        return heapq.heapreplace(heap, item)
    least, heap[0] = heap[0], item
    _sift_up(heap, 0)
    return least


def heappushpop(heap: list[Any], item: Any, /) -> Any:
    if not isinstance(heap, TrackedList):
        return heapq.heappushpop(heap, item)
    heap._will_splice(0, 0, 0)
    return heapreplace(heap, item) if heap and heap[0] < item else item


def heapify(heap: list[Any], /) -> None:
    if isinstance(heap, TrackedList):
        heap._will_splice(0, len(heap), len(heap))
    heapq.heapify(heap)


HEAPQ = ModuleType("heapq")
"""What rules get when they import heapq."""
vars(HEAPQ).update(vars(heapq))
vars(HEAPQ).update({each.__name__: each for each in (heappush, heappop, heapreplace, heappushpop, heapify)})
