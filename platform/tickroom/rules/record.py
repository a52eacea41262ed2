"""Records: groups of fields that live inside other state, or travel as events, options and replies."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Self

from tickroom.rules.fields import REQUIRED, Declared
from tickroom.rules.hints import near_name
from tickroom.rules.types import Decoding, InvalidValue, Type, mismatch

if TYPE_CHECKING:
    from tickroom.rules.entity import Entity


class Record(Declared):
    """Named, typed fields with no identity. One that is put in two places is two records after its handler ends."""

    __slots__ = ("_home",)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self._values == other._values

    __hash__ = None  # type: ignore[assignment]

    def __copy__(self) -> Self:
        return copy.deepcopy(self)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        memo.update((id(each), each) for each in RecordType(type(self)).refs(self))  # a copy refers to the same ones
        twin = object.__new__(type(self))
        twin._values = copy.deepcopy(self._values, memo)
        return twin

    def _touch(self, index: int) -> None:
        home = getattr(self, "_home", None)
        if home is not None:
            home[0]._touch(home[1])


class Event(Record):
    """Something that happened, for `room.emit`. Clients know it by its class name."""


class Notice(Event):
    """A message from an operator."""

    text: str


class RecordType(Type):
    name = "record"
    mutable = True

    def __init__(self, cls: type[Record]) -> None:
        self.cls = cls
        self.fields = cls._fields
        self.has_refs = any(each.type.has_refs for each in self.fields.values())

    def check(self, value: Any) -> Any:
        if type(value) is not self.cls:
            raise mismatch(f"a {self.cls.__name__}", value)
        return value

    def encode(self, value: Any) -> dict[str, Any]:
        plain = {}
        for each, item in zip(self.fields.values(), self.check(value)._values, strict=True):
            try:
                plain[each.name] = each.type.encode(item)
            except InvalidValue as error:
                raise error.within(each.name) from None
        return plain

    def decode(self, plain: Any, into: Decoding) -> Any:
        if not isinstance(plain, dict):
            raise mismatch(f"the fields of {self.cls.__name__}", plain)
        for name in () if into.lenient else plain:
            if name not in self.fields:
                raise InvalidValue(f"{str(name)[:40]!r} is unknown.{near_name(name, self.fields)}")
        record: Any = object.__new__(self.cls)
        record._home = into.home
        record._values = []
        for name, each in self.fields.items():
            if name not in plain and each.declared.default is REQUIRED:
                raise InvalidValue(f"{name!r} is missing")
            try:
                item = plain[name] if name in plain else each.type.encode(each.declared.default)
                record._values.append(each.type.decode(item, into))
            except InvalidValue as error:
                raise error.within(name) from None
        return record

    def describe(self) -> dict[str, Any]:
        fields = [{"name": name, "type": each.type.describe()} for name, each in self.fields.items()]
        return {"t": "record", "name": self.cls.__name__, "fields": fields}

    def refs(self, value: Any) -> Iterator[Entity]:
        for each, item in zip(self.fields.values(), self.check(value)._values, strict=True):
            yield from each.type.refs(item)

    def pruned(self, value: Any) -> Any:
        twin = object.__new__(self.cls)
        twin._values = [each.type.pruned(item) for each, item in zip(self.fields.values(), value._values, strict=True)]
        return twin
