"""What the declarations share: they know their line, and refuse what nothing would read."""

from __future__ import annotations

import dataclasses
import sys
from collections.abc import Collection, Iterable, Mapping, Sequence
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any

from tickroom.errors import BuildError
from tickroom.rules.hints import near_name

Names = str | Sequence[str]


def unknown(what: str, name: object, known: Iterable[str]) -> str:
    """Bones come in families, such as `arm.L` and `arm.R`, so it offers several."""
    by_lower = {each.lower(): each for each in known}
    near = [repr(by_lower[each]) for each in get_close_matches(str(name)[:80].lower(), by_lower, n=4, cutoff=0.55)]
    hint = f" Did you mean {' or '.join(near)}?" if near else near_name(name, by_lower.values())
    return f"There is no {what} {str(name)[:80]!r}.{hint}"


def listed(names: Names) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


class Declaration:
    _source: tuple[str, int]

    if not TYPE_CHECKING:  # type checkers would take it to accept any key

        def __new__(cls, *_, **given):
            made, caller = super().__new__(cls), sys._getframe(1)
            object.__setattr__(made, "_source", (caller.f_code.co_filename, caller.f_lineno))
            for key in given:
                made._among("key", key, [each.name for each in dataclasses.fields(cls)])
            return made

    def _error(self, message: str) -> BuildError:
        return BuildError(f"{type(self).__name__}: {message}", *self._source, code="invalid_animation")

    def _need(self, key: str, holds: bool, expected: str) -> None:
        if not holds:
            raise self._error(f"`{key}` must be {expected}, not {getattr(self, key)!r:.80}.")

    def _among(self, what: str, name: object, known: Collection[str]) -> None:
        if not isinstance(name, str) or name not in known:
            raise self._error(unknown(what, name, known))

    def _number(self, key: str, low: float, high: float) -> None:
        self._need(key, is_number(getattr(self, key), low, high), f"a number from {low:g} to {high:g}")

    def _instance(self, key: str, of: Any, expected: str) -> None:
        self._need(key, isinstance(getattr(self, key), of), expected)

    def _names(self, key: str) -> None:
        names = getattr(self, key)
        holds = isinstance(names, str | list | tuple) and all(isinstance(each, str) for each in names)
        self._need(key, holds, "a name or a list of names")

    def _table(self, key: str, of: Any, what: str, least: int, most: int) -> None:
        table = getattr(self, key)
        holds = isinstance(table, Mapping) and least <= len(table) <= most
        holds = holds and all(name and isinstance(name, str) and isinstance(each, of) for name, each in table.items())
        self._need(key, holds, f"a dict of {least} to {most} names, each with {what}")


def is_number(value: object, low: float, high: float) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and low <= value <= high
