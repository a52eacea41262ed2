"""Operators on values of any type: special methods of records, equality, identity and truth."""

from __future__ import annotations

from functools import reduce
from types import FunctionType

from tickroom.kernel import arithmetic
from tickroom.kernel.convert import choose, unwrap
from tickroom.kernel.frame import Frame
from tickroom.kernel.values import (
    BOOL,
    FLOAT,
    NONE,
    NUMBERS,
    EnumType,
    OptionalType,
    RecordType,
    RefType,
    SubsetError,
    Value,
    number,
    scalar,
)


def special_method(value: Value, name: str) -> FunctionType | None:
    method = getattr(getattr(value.type, "cls", None), f"__{name}__", None)
    return method if isinstance(method, FunctionType) and not isinstance(value.type, EnumType) else None


def binary(frame: Frame, name: str, left: Value, right: Value) -> Value:
    left, right = unwrap(frame, left), unwrap(frame, right)
    if method := special_method(left, name):
        return frame.call(method, left, right)
    if method := special_method(right, "r" + name):
        return frame.call(method, right, left)
    if left.type in NUMBERS and right.type in NUMBERS:
        return arithmetic.binary(frame, name, left, right)
    raise SubsetError(f"This operator does not apply to {left.type} and {right.type}: work on their numbers instead.")


def unary(frame: Frame, name: str, value: Value) -> Value:
    value = unwrap(frame, value)
    method = special_method(value, name)
    return frame.call(method, value) if method else arithmetic.unary(frame, name, value)


def negate(test: Value) -> Value:
    return number(not test.known) if test.known is not None else scalar(BOOL, f"(i32.eqz {test.code})")


def truth(frame: Frame, value: Value) -> Value:
    kind = value.type
    if kind is BOOL:
        return value
    if kind in NUMBERS:
        return arithmetic.compare(frame, "ne", value, number(0))
    if kind is NONE:
        return number(False)
    if isinstance(kind, OptionalType):
        inner = Value(kind.inner, value.parts[1:])
        return choose(frame, scalar(BOOL, value.parts[0]), lambda: truth(frame, inner), lambda: number(False))
    if method := special_method(value, "bool") or special_method(value, "len"):
        return truth(frame, frame.call(method, value))
    if isinstance(kind, RecordType):
        return number(bool(kind.items))
    raise SubsetError(f"A {kind} is not a condition: compare it with something.")


def compare(frame: Frame, name: str, left: Value, right: Value) -> Value:
    """`name` is eq, ne, lt, le, gt, ge, is, is_not, in or not_in."""
    if name in ("is_not", "not_in"):
        return negate(compare(frame, name.replace("not", "").strip("_"), left, right))
    if name == "is":
        return _identical(left, right)
    if name == "in":
        left = frame.out.share(left)
        return _combine("or", [_equal(frame, left, item) for item in right.items()])
    if method := special_method(left, name):
        return truth(frame, frame.call(method, left, right))
    if name in ("eq", "ne") and not (left.type in NUMBERS and right.type in NUMBERS):
        equal = _equal(frame, left, right)
        return equal if name == "eq" else negate(equal)
    return arithmetic.compare(frame, name, left, right)


def _combine(instruction: str, tests: list[Value]) -> Value:
    start = number(instruction == "and")
    return reduce(lambda a, b: scalar(BOOL, f"(i32.{instruction} {a.code} {b.code})"), tests, start)


def _identical(left: Value, right: Value) -> Value:
    if left.type is NONE:
        left, right = right, left
    if right.type is NONE:
        optional = isinstance(left.type, OptionalType)
        return negate(scalar(BOOL, left.parts[0])) if optional else number(left.type is NONE)
    if left.type is right.type and (left.type is BOOL or isinstance(left.type, EnumType | RefType)):
        return scalar(BOOL, f"({left.type.lanes[0]}.eq {left.code} {right.code})")
    raise SubsetError(f"`is` cannot compare {left.type} with {right.type}: use ==.")


def _equal(frame: Frame, left: Value, right: Value) -> Value:
    """Equality as tuples apply it to their items."""
    a, b = left.type, right.type
    if a in NUMBERS and b in NUMBERS:
        left, right = frame.out.share(left), frame.out.share(right)
        if a is FLOAT and b is FLOAT:  # Python's answer would depend on whether they are one object
            both_nan = f"(i32.and (f64.ne {left.code} {left.code}) (f64.ne {right.code} {right.code}))"
            frame.fault_if(both_nan, "invalid_value", "NaN is compared with NaN inside a tuple.")
        return arithmetic.compare(frame, "eq", left, right)
    if NONE in (a, b) or (a is b and isinstance(a, EnumType)):
        return _identical(left, right)
    if isinstance(a, RecordType) and isinstance(b, RecordType) and len(a.items) == len(b.items):
        if special_method(left, "eq") or special_method(right, "eq"):
            raise SubsetError(f"This would call the __eq__ of {a} or {b} indirectly: call it yourself.")
        return _combine("and", [_equal(frame, *pair) for pair in zip(left.items(), right.items(), strict=True)])
    advice = "test `is None` first, and compare fields" if OptionalType in (type(a), type(b)) else "use one type"
    raise SubsetError(f"Kernels cannot compare {a} with {b}: {advice}.")
