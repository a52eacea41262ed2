"""IntFlags, which differ from their ints in what `~`, `&`, `|` and `^` give.

Python lets a flag stand wherever an int is declared, and it stays a flag there. So a flag is held with a description of
its class, as `flag_rules.Bits`, and so is any int that shares a variable or a result with one. Other ints pay nothing.
A function is compiled again whenever one of its names turns out to hold a flag. Operators on constants are left to
Python.

A flag becomes a plain int in an entity's field. Bits that a strict flag lacks are the fault `invalid_value`. So is a
negative result for a flag that has a negative member.
"""

from __future__ import annotations

import operator
from enum import IntFlag
from typing import TYPE_CHECKING, Any

from tickroom.kernel import flag_rules
from tickroom.kernel.classes import check_number, require_built_in
from tickroom.kernel.values import (
    ANY_FLAG,
    INT,
    FlagType,
    Type,
    Value,
    flag_type,
    holds_a_flag,
    number,
    required_type,
    tuple_of,
    with_flags,
)

if TYPE_CHECKING:
    from tickroom.kernel.frame import Frame

RESULT = "return"  # stands for a function's result among the names of its variables


def constant(flag: IntFlag) -> Value:
    cls: Any = type(flag)
    check_number(cls)
    require_built_in(cls, ["getattribute"])
    singles = sum({int(member) for member in cls.__members__.values() if member > 0 and member.bit_count() == 1})
    bits = flag_rules.Bits(int(flag), cls._flag_mask_, singles, getattr(flag_rules, cls._boundary_.name))
    return Value(flag_type(cls), tuple_of([number(each) for each in bits]).parts)


def note(frame: Frame, name: str, value: Value) -> None:
    """Called with all that is given to a variable or a result."""
    if holds_a_flag(value.type):
        frame.compiler.flag_holders.add((frame.source, name))


def holder_type(frame: Frame, name: str, declared: Type) -> Type:
    return with_flags(declared) if (frame.source, name) in frame.compiler.flag_holders else declared


def fold(name: str, *operands: Value) -> Value | None:
    """Python's own result, if the operands are constants and one is a flag."""
    known = [_known(each) for each in operands]
    if any(each is None for each in known) or not any(isinstance(each, IntFlag) for each in known):
        return None
    try:
        result = getattr(operator, f"__{name}__")(*known)
    except ValueError:  # then it faults, if it is ever reached
        return None
    return constant(result) if isinstance(result, IntFlag) else number(result)


def _known(value: Value) -> Any:
    if not isinstance(value.type, FlagType):
        return value.known if value.type is INT else None
    bits = Value(INT, value.parts[:1]).known
    return None if bits is None or value.type is ANY_FLAG else value.type.cls(bits)


def invert(frame: Frame, flag: Value) -> Value:
    return fold("invert", flag) or Value(ANY_FLAG, frame.call(flag_rules.inverted, _bits(flag)).parts)


def result_of(frame: Frame, result: Value, left: Value, right: Value) -> Value:
    """What the operands' classes make of the plain result of `&`, `|` or `^`. The left has the last word."""
    if isinstance(right.type, FlagType) and (left.type is INT or isinstance(left.type, FlagType)):
        result = Value(ANY_FLAG, frame.call(flag_rules.of_class, _bits(right), result).parts)
    if not isinstance(left.type, FlagType):
        return result
    if result.type is INT:
        return Value(ANY_FLAG, frame.call(flag_rules.of_class, _bits(left), result).parts)
    return Value(ANY_FLAG, frame.call(flag_rules.of_left_class, _bits(left), _bits(result)).parts)


def _bits(flag: Value) -> Value:
    return Value(required_type(flag_rules.Bits), flag.parts)
