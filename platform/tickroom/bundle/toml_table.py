"""Reads one table of game.toml, and says where and why when a key is wrong."""

from __future__ import annotations

import re
import sys
import tomllib
import unicodedata
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import Any

from tickroom.errors import BuildError
from tickroom.rules.hints import near_name
from tickroom.rules.limits import NAME_PATTERN

FILE = "game.toml"
NEEDED: Any = object()
_CALLED = {str: "text in quotes", bool: "true or false", list: "a list", dict: "a table"}


@dataclass(frozen=True)
class Table:
    values: dict[str, Any]
    text: str
    path: tuple[str, ...] = ()
    top_keys: Collection[str] = ()  # a line added at the end of the file falls into its last table

    @classmethod
    def parse(cls, text: str, top_keys: Collection[str] = ()) -> Table:
        try:
            return cls(tomllib.loads(text), text, top_keys=top_keys)
        except tomllib.TOMLDecodeError as error:
            raise _syntax_error(text, str(error)) from None

    def error(self, key: str, message: str) -> BuildError:
        return BuildError(f"{'.'.join((*self.path, key))} {message}", FILE, self._line(key))

    def only(self, known: Collection[str]) -> None:
        for key in self.values:
            if key not in known:
                advice = near_name(key, known)
                if key in self.top_keys:
                    advice += f" To set the game's own `{key}`, move the line above the file's first [table]."
                raise self.error(key, f"is not a known key.{advice}")

    def get(self, key: str, kind: type, default: Any = NEEDED) -> Any:
        value = self._value(key, default)
        if key in self.values and not isinstance(value, kind):
            raise self.error(key, f"must be {_CALLED[kind]}, not {value!r}.")
        return value

    def number(self, key: str, low: float, high: float, default: Any = NEEDED, *, whole: bool = False) -> Any:
        value = self._value(key, default)
        if key not in self.values:
            return value
        if not _is_number(value) or not low <= value <= high or (whole and value != int(value)):
            raise self.error(key, f"must be a {'whole ' * whole}number from {low} to {high}, not {value!r}.")
        return int(value) if whole else float(value)

    def vector(self, key: str, default: Any = NEEDED) -> list[float]:
        value = self.get(key, list, default)
        if len(value) != 3 or not all(_is_number(each) and abs(each) <= sys.float_info.max for each in value):
            raise self.error(key, f"must be three numbers, not {value!r}.")
        return [float(each) for each in value]

    def texts(self, key: str) -> list[str]:
        value: list[str] = self.get(key, list, [])
        if not all(isinstance(each, str) for each in value):
            raise self.error(key, f"must be a list of texts in quotes, not {value!r}.")
        return value

    def choice(self, key: str, choices: Collection[str], default: Any = NEEDED) -> str:
        value: str = self.get(key, str, default)
        if value not in choices:
            raise self.error(key, f"cannot be {value!r}.{near_name(value, choices)}")
        return value

    def check_name(self, key: str, name: str) -> str:
        if not NAME_PATTERN.fullmatch(name):
            raise self.error(
                key, f"needs a name of up to 40 of a-z, 0-9, - and _, starting with a letter, not {name!r}."
            )
        return name

    def table(self, key: str) -> Table:
        return replace(self, values=self.get(key, dict, {}), path=(*self.path, key))

    def tables(self, key: str) -> Iterator[Table]:
        for item in self.get(key, list, []):
            if not isinstance(item, dict):
                raise self.error(key, f"must be a list of tables, each under [[{key}]].")
            yield replace(self, values=item, path=(*self.path, key))

    def _value(self, key: str, default: Any) -> Any:
        if key not in self.values and default is NEEDED:
            raise self.error(key, "is missing.")
        return self.values.get(key, default)

    def _line(self, key: str) -> int | None:
        """The key's line: the first that names it, from its table's heading on. A missing key gets the heading's."""
        found, lines = None, self.text.split("\n")
        for name in (*self.path, key):
            naming = re.compile(rf"""^[^#]*?(?<![\w-])["']?{re.escape(name)}["']?\s*[=.\]]""")
            numbers = range((found or 1) - 1, len(lines))
            found = next((number + 1 for number in numbers if naming.match(lines[number])), found)
        return found


def _syntax_error(text: str, cause: str) -> BuildError:
    """A pasted no-break space or curly quote looks right, so it is named."""
    place = re.search(r"at line (\d+), column (\d+)", cause)
    line = int(place[1]) if place else None
    found = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1] if place else ""
    odd = "" if found.isascii() else f" There is a {unicodedata.name(found, 'stray character').lower()} there."
    return BuildError(f"This is not valid TOML: {cause}.{odd}", FILE, line)


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)
