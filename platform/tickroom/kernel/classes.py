"""What the compiler may assume of a Python class.

The compiler does the work of `tuple`, `int`, `float` and `Enum` itself. That is right only where the class at hand has
left the method to its built-in base, so every use asks here first. What is neither built in nor a plain function is
refused.

The special methods of operators and comparisons are called where Python calls them. So are `__abs__`, `__bool__` and
`__len__`. These are refused:

- in any subclass of `tuple`: its own `__getitem__`, `__iter__` or `__contains__`, and its own `__eq__` when it is
  inside a tuple that is compared;
- in a NamedTuple or its subclass, also: its own `__new__`, `__init__` or `__getattribute__`, a property over a field,
  and `_replace` if it has its own `_make`;
- in a subclass of `int` or `float` that computes differently: a conversion of its own, such as `__float__`, and sharing
  a variable, a result or a record's field with plain numbers;
- in an `IntFlag`: operators of its own, and `in`.
"""

from __future__ import annotations

from collections.abc import Iterable
from enum import Enum, Flag, IntFlag
from functools import cache
from types import FunctionType
from typing import Any

MISSING: Any = object()
OPERATORS = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul", "lshift", "rshift", "and", "or", "xor")
NUMBER_METHODS = (
    *(prefix + name for name in OPERATORS for prefix in ("", "r", "i")),
    *("neg", "pos", "invert", "abs", "eq", "ne", "lt", "le", "gt", "ge", "bool"),
    *("int", "float", "index", "round", "trunc", "floor", "ceil"),
)


class SubsetError(Exception):
    """Code that is outside the subset. The frame that was being compiled adds the file and line."""


def definer(cls: type, name: str, after: type | None = None) -> type | None:
    """The class in which instances find `name`. With `after`, the search starts past it, as `super()` does."""
    bases = cls.__mro__[cls.__mro__.index(after) + 1 :] if after else cls.__mro__
    found = next((base for base in bases if name in vars(base)), None)
    if found and vars(found)[name] is vars(Flag).get(name, MISSING) and name.strip("_") in NUMBER_METHODS:
        return Flag  # which copies its operators into each subclass
    return found


def lookup(cls: type, name: str, after: type | None = None) -> Any:
    base = definer(cls, name, after)
    return vars(base)[name] if base else MISSING


def is_built_in(cls: type | None) -> bool:
    return cls in (None, object, type, tuple, int, float, str, bytes, Enum, Flag, IntFlag)


def special_method(cls: type | None, name: str) -> FunctionType | None:
    """`name` is "add" for `__add__`. None if the class leaves it to a built-in base, or has none."""
    base = cls and definer(cls, f"__{name}__")
    if is_built_in(base):
        return None
    method = vars(base)[f"__{name}__"]
    if not isinstance(method, FunctionType):
        raise SubsetError(f"A kernel cannot use {_named(base, name)}: write it with `def`.")
    return method


def _named(base: Any, name: str) -> str:
    return f"{base.__name__}.__{name}__"


def require_built_in(cls: type, names: Iterable[str], advice: str = "write a named method instead") -> None:
    for name in names:
        if not is_built_in(base := definer(cls, f"__{name}__")):
            raise SubsetError(f"A kernel cannot use {_named(base, name)}: {advice}.")


def check_number(cls: type) -> None:
    """A subclass of `int` or `float` counts as one if it computes as one."""
    base = "int" if issubclass(cls, int) else "float"
    require_built_in(cls, NUMBER_METHODS, f"give it a plain number, made with {base}(...) outside the kernel")


@cache
def members_differ(cls: Any) -> bool:
    """Whether an enum's built-in `==` is `is`. A `__new__` of its own can make members of equal numbers or strings."""
    equal = cls._member_type_.__eq__
    return cls._member_type_ is object or all((equal(a, b) is True) == (a is b) for a in cls for b in cls)


def check_tuple(cls: type) -> None:
    """The compiler takes tuples apart itself."""
    require_built_in(cls, ("getitem", "iter", "contains"))


def has_operators(cls: type) -> bool:
    return any(not is_built_in(definer(cls, f"__{name}__")) for name in (*NUMBER_METHODS, "len"))


@cache
def check_record(record: Any) -> None:
    """The compiler builds NamedTuples and reads their fields itself."""
    check_tuple(record)
    require_built_in(record, ("getattribute", "init"))
    made = definer(record, "_fields")
    for name in ("__new__", *record._fields):
        base: Any = definer(record, name)
        if base is not made or (name == "__new__" and record.__new__.__code__.co_filename != "<string>"):
            raise SubsetError(f"A kernel cannot use {base.__name__}.{name}: write a named method instead.")
