"""Lists and dicts that tell their field before they change, so that reading state costs nothing extra."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Protocol


class Holder(Protocol):
    def _touch(self, index: int) -> None: ...


Home = tuple[Holder, int]  # the room or entity whose field a value is part of, and that field's index


class TrackedList(list[Any]):
    __slots__ = ("home",)
    home: Home

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return list, (list(self),)  # a copy belongs to no field


class TrackedDict(dict[Any, Any]):
    __slots__ = ("home",)
    home: Home

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return dict, (dict(self),)


def touching(change: Callable[..., Any]) -> Callable[..., Any]:
    """Wraps a function that changes its first argument."""

    def touch_then_change(container: Any, /, *args: Any, **kwargs: Any) -> Any:
        if isinstance(container, TrackedList | TrackedDict):
            holder, index = container.home
            holder._touch(index)
        return change(container, *args, **kwargs)

    return touch_then_change


_BOTH = ("__setitem__", "__delitem__", "pop", "clear")
for _name in (*_BOTH, "__iadd__", "__imul__", "append", "extend", "insert", "remove", "reverse", "sort"):
    setattr(TrackedList, _name, touching(getattr(list, _name)))
for _name in (*_BOTH, "__ior__", "popitem", "setdefault", "update"):
    setattr(TrackedDict, _name, touching(getattr(dict, _name)))
