"""Long work that can take turns with ticks: a generator that yields wherever it may pause, and returns its result."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from itertools import islice
from typing import Any, TypeVar

T = TypeVar("T")
Sliced = Generator[None, None, T]

ITEMS = 32  # between two pauses


def whole(work: Sliced[T]) -> T:
    while True:
        try:
            next(work)
        except StopIteration as stop:
            result: T = stop.value
            return result


class Later:
    """Hands out empty lists and dicts, and fills them afterwards. Making an item may ask it for more of them."""

    def __init__(self) -> None:
        self._unfilled: deque[tuple[Callable[[list[Any]], None], Iterator[Any]]] = deque()

    def list_of(self, items: Iterable[Any]) -> list[Any]:
        made: list[Any] = []
        self._unfilled.append((made.extend, iter(items)))
        return made

    def dict_of(self, pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
        made: dict[str, Any] = {}
        self._unfilled.append((made.update, iter(pairs)))
        return made

    def fill(self) -> Sliced[None]:
        while self._unfilled:
            add, items = self._unfilled.popleft()
            while some := list(islice(items, ITEMS)):
                add(some)
                yield
