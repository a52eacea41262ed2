"""Declared fields: how a class's annotations become its only state."""

from __future__ import annotations

import copy
import inspect
import sys
import typing
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeVar, dataclass_transform

from tickroom.errors import BuildError
from tickroom.rules.hints import near_name
from tickroom.rules.types import InvalidValue, Type

T = TypeVar("T")
Visibility = Literal["all", "owner", "team", "server"]
REQUIRED: Any = object()
RESERVED_PREFIX = "tickroom"  # of every name that a later release adds to a class that games derive from


@dataclass(frozen=True)
class Declaration:
    default: Any = REQUIRED
    character: bool = False
    visible: Visibility = "all"


def field(default: T, *, character: bool = False, visible: Visibility = "all") -> T:
    """Declares a field's default, who may see it, and whether it follows the account from room to room."""
    if visible not in typing.get_args(Visibility):
        raise ValueError(f"visible={visible!r} must be one of {', '.join(typing.get_args(Visibility))}")
    return typing.cast(T, Declaration(default, character, visible))


class Field(property):
    """One field of one class. Being a property, it is read with no Python code but its getter's one line."""

    type: Type

    def __init__(self, name: str, index: int, declared: Declaration, declared_in: DeclaredMeta) -> None:
        self.name = name
        self.index = index
        self.declared = declared
        self.declared_in = declared_in
        self.is_ref = False
        self.is_direct = False  # whether a write only sets the value and marks it dirty, and so may be made in bulk
        self.use(self.read, self.write)

    def use(self, read: Callable[[Any], Any], write: Callable[[Any, Any], None]) -> None:
        """The general `read` and `write` suit any field, in kernel memory too. `accessors` has quicker ones."""
        property.__init__(self, read, write)

    def read(self, instance: Declared) -> Any:
        body = instance._body
        if body is not None and self.name in body.fields:
            return body.engine.get(body.slot, self.name)
        value = instance._values[self.index]
        return None if self.is_ref and value is not None and value._gone else value

    def write(self, instance: Declared, value: Any) -> None:
        value = self.checked(instance, value)
        if self.type.is_grid:
            self.read(instance)._become(value)
            return
        instance._touch(self.index)
        instance._store(self, value)

    def checked(self, instance: Declared, value: Any) -> Any:
        try:
            return self.type.check(value)
        except InvalidValue as error:
            raise error.within(f"{type(instance).__name__}.{self.name}") from None

    def fresh(self) -> Any:
        default = self.declared.default
        return copy.deepcopy(default) if self.type.mutable else default


class Body(typing.NamedTuple):
    """An entity's row in kernel memory."""

    engine: Any
    slot: int
    fields: frozenset[str]


@dataclass_transform(kw_only_default=True, eq_default=False)
class DeclaredMeta(type):
    """Gives each class its own fields, and no room for any other attribute."""

    _fields: dict[str, Field]
    _source: tuple[str, int]
    _resolved: bool
    _written: list[str]  # the fields that its own body declares, or gives a default

    def __new__(mcs, name: str, bases: tuple[type, ...], namespace: dict[str, Any], **kwargs: Any) -> DeclaredMeta:
        namespace.setdefault("__slots__", ())
        cls: Any = super().__new__(mcs, name, bases, namespace, **kwargs)
        caller = sys._getframe(1)
        cls._source = (caller.f_code.co_filename, caller.f_lineno)
        _refuse_reserved_names(cls, namespace)
        cls._resolved = False
        cls._fields = {}
        for index, (key, (declared, declared_in)) in enumerate(_declarations(cls, namespace).items()):
            cls._fields[key] = Field(key, index, declared, declared_in)
            setattr(cls, key, cls._fields[key])
        cls._written = [key for key in cls._fields if key in namespace or key in inspect.get_annotations(cls)]
        if cls.__dictoffset__:  # a plain mixin brought room for any attribute
            cls.__setattr__ = _set_declared
        return typing.cast(DeclaredMeta, cls)


def _refuse_reserved_names(cls: Any, namespace: dict[str, Any]) -> None:
    """A game's own name must never stand in for one of Tickroom's, in this release or a later one."""
    ours = [base for base in cls.__mro__ if base.__module__.startswith("tickroom.")]
    private = {name for base in ours for name in vars(base) if name.startswith("_") and not name.endswith("__")}
    mixins = [base for base in cls.__mro__ if not isinstance(base, DeclaredMeta) and base is not typing.Generic]
    for base in (each for each in (cls, *mixins) if each not in ours):
        for name in (*(namespace if base is cls else vars(base)), *inspect.get_annotations(base)):
            if name in private or name.lstrip("_").startswith(RESERVED_PREFIX):
                raise BuildError(f"{base.__name__}.{name} needs another name: that one is Tickroom's.", *cls._source)


def _set_declared(instance: object, name: str, value: Any) -> None:
    if not hasattr(getattr(type(instance), name, None), "__set__"):
        raise AttributeError(f"{type(instance).__name__!r} object has no attribute {name!r}")
    object.__setattr__(instance, name, value)


def _annotated(cls: type) -> list[str]:
    return [name for name, annotation in inspect.get_annotations(cls).items() if "ClassVar" not in str(annotation)]


def _inherited(cls: Any) -> dict[str, tuple[Declaration, Any]]:
    """Where two bases share a field, it is as the first class in Python's own order wrote it."""
    fields: dict[str, Field] = {}
    for base in reversed(cls.__bases__):
        fields |= getattr(base, "_fields", {})
    for base in reversed(cls.__mro__[1:]):
        if isinstance(base, DeclaredMeta):
            fields |= {name: base._fields[name] for name in base._written}
            continue
        for name in _annotated(base):
            if name in vars(base):  # with no value, it only tells a type checker what the mixin expects
                advice = f"Derive {base.__name__} from Entity, Room or Record, or mark a constant as a ClassVar."
                raise BuildError(f"{base.__name__}.{name} would not be saved. {advice}", *cls._source)
    return {name: (each.declared, each.declared_in) for name, each in fields.items()}


def _declarations(cls: Any, namespace: dict[str, Any]) -> dict[str, tuple[Declaration, Any]]:
    """A field that is written again stays as hidden, and as much part of a character, unless `field` says otherwise."""
    found = _inherited(cls)
    for name in _annotated(cls):
        if name not in found and (name.startswith("_") or any(hasattr(base, name) for base in cls.__bases__)):
            raise BuildError(f"{cls.__name__}.{name} cannot be a field: the name is taken or private.", *cls._source)
        found[name] = (replace(found[name][0], default=REQUIRED) if name in found else Declaration(), cls)
    for name, given in namespace.items():
        if isinstance(given, Declaration) and name not in found:
            raise BuildError(f"{cls.__name__}.{name} needs a type: `{name}: TYPE = field(...)`.", *cls._source)
    for name, (inherited, declared_in) in found.items():
        if name in namespace:
            given = namespace[name]
            plain = Declaration(given, inherited.character, inherited.visible)
            found[name] = (given if isinstance(given, Declaration) else plain, declared_in)
    return found


class Declared(metaclass=DeclaredMeta):
    """The base of rooms, entities and records."""

    if not typing.TYPE_CHECKING:  # which would take fields for attributes that have no slot
        __slots__ = ("_values",)
    _body = typing.cast("Body | None", None)  # an annotation here would declare a field

    def __init__(self, **given: Any) -> None:
        cls = type(self)
        if not cls._resolved:
            from tickroom.rules.annotations import resolve  # which imports the classes that derive from this one

            resolve(cls)
        for name in given.keys() - cls._fields.keys():
            raise TypeError(f"{cls.__name__} has no field {name!r}.{near_name(name, cls._fields)}")
        self._values: list[Any] = []
        for name, each in cls._fields.items():
            if name not in given and each.declared.default is REQUIRED:
                raise TypeError(f"{cls.__name__} needs a value for {name!r}, which has no default.")
            self._values.append(each.checked(self, given[name] if name in given else each.fresh()))

    def __repr__(self) -> str:
        shown = ", ".join(f"{name}={getattr(self, name)!r}" for name in type(self)._fields)
        return f"{type(self).__name__}({shown})"

    def _touch(self, index: int) -> None:
        """Called before a field, or anything inside it, changes."""

    def _store(self, field: Field, value: Any) -> None:
        self._values[field.index] = value
