"""Conversions between types: the implicit ones, and the choice between two values."""

from __future__ import annotations

from collections.abc import Callable

from tickroom.kernel.frame import Frame
from tickroom.kernel.values import (
    BOOL,
    FLOAT,
    INT,
    NONE,
    NUMBERS,
    OptionalType,
    RecordType,
    RefType,
    SubsetError,
    Type,
    Value,
    number,
    optional_type,
    record_type,
    scalar,
    tuple_of,
    zero,
)

EXACT_INT = 1 << 53  # a float holds every integer up to this


def unwrap(frame: Frame, value: Value) -> Value:
    """An optional's value, faulting on None as Python would raise."""
    if not isinstance(value.type, OptionalType):
        return value
    frame.fault_if(f"(i32.eqz {value.parts[0]})", "none_value")
    return Value(value.type.inner, value.parts[1:])


def as_number(frame: Frame, value: Value) -> Value:
    """A float or an int. A bool counts as 0 or 1."""
    value = unwrap(frame, value)
    if value.type not in NUMBERS:
        raise SubsetError(f"This needs a number, not a {value.type}.")
    if value.type is not BOOL:
        return value
    return number(int(value.known)) if value.known is not None else scalar(INT, f"(i64.extend_i32_u {value.code})")


def rounded_to_float(value: Value) -> Value:
    """What `float(value)` gives for a float or an int."""
    if value.known is not None:
        return number(float(value.known))
    return value if value.type is FLOAT else scalar(FLOAT, f"(f64.convert_i64_s {value.code})")


def exactly_float(frame: Frame, value: Value) -> Value:
    """For where Python would go on with the exact integer: one that a float cannot hold is a fault."""
    if value.type is INT and (value.known is None or float(value.known) != value.known):
        value = frame.out.share(value)
        outside = f"(i64.gt_u (i64.add {value.code} (i64.const {EXACT_INT})) (i64.const {2 * EXACT_INT}))"
        frame.fault_if(outside, "overflow", "An integer beyond 2**53 is used as a float.")
    return rounded_to_float(value)


def coerce(frame: Frame, value: Value, wanted: Type, what: str) -> Value:
    have = value.type
    if have == wanted:
        return value
    if isinstance(wanted, OptionalType):
        return _to_optional(frame, value, wanted, what)
    if isinstance(have, OptionalType):
        return coerce(frame, unwrap(frame, value), wanted, what)
    if wanted is FLOAT and have in NUMBERS:
        return exactly_float(frame, as_number(frame, value))
    if wanted is INT and have is BOOL:
        return as_number(frame, value)
    if isinstance(have, RecordType) and isinstance(wanted, RecordType) and _same_shape(have, wanted):
        pairs = zip(value.items(), wanted.items, strict=True)
        return tuple_of([coerce(frame, item, kind, what) for item, kind in pairs], wanted.cls)
    if isinstance(have, RefType) and isinstance(wanted, RefType) and wanted.cls in have.cls.__mro__[1:]:
        return Value(wanted, value.parts)
    advice = ": convert it with int() or round(), or declare a float (0.0, not 0)" * (have is FLOAT and wanted is INT)
    raise SubsetError(f"{what} must be {wanted}, not {have}{advice}.")


def _same_shape(a: RecordType, b: RecordType) -> bool:
    return a.cls is b.cls and len(a.items) == len(b.items)


def _to_optional(frame: Frame, value: Value, wanted: OptionalType, what: str) -> Value:
    if value.type is NONE:
        return zero(wanted)
    flag = "(i32.const 1)"
    if isinstance(value.type, OptionalType):
        flag, value = value.parts[0], Value(value.type.inner, value.parts[1:])
    return Value(wanted, (flag, *coerce(frame, value, wanted.inner, what).parts))


def common_type(a: Type, b: Type) -> Type:
    if a == b:
        return a
    if a in NUMBERS and b in NUMBERS:
        return FLOAT if FLOAT in (a, b) else INT
    if any(kind is NONE or isinstance(kind, OptionalType) for kind in (a, b)):
        inner = [kind.inner if isinstance(kind, OptionalType) else kind for kind in (a, b) if kind is not NONE]
        return optional_type(common_type(inner[0], inner[-1]))
    if isinstance(a, RecordType) and isinstance(b, RecordType) and _same_shape(a, b):
        return record_type(a.cls, tuple(map(common_type, a.items, b.items)))
    raise SubsetError(f"This may be a {a} or a {b}: give both sides one type.")


def choose(frame: Frame, test: Value, if_true: Callable[[], Value], if_false: Callable[[], Value]) -> Value:
    """`if_true() if test else if_false()`, where only the chosen side runs."""
    if test.known is not None:
        return if_true() if test.known else if_false()
    out = frame.out
    sides: tuple[list[str], list[str]] = ([], [])
    values = []
    for lines, make in zip(sides, (if_true, if_false), strict=True):
        with out.into(lines):
            values.append(make())
    kind = common_type(values[0].type, values[1].type)
    for index, lines in enumerate(sides):
        with out.into(lines):
            values[index] = coerce(frame, values[index], kind, "This")
    if not any(sides) and len(kind.lanes) == 1:
        return scalar(kind, f"(select {values[0].code} {values[1].code} {test.code})")
    result = out.variable(kind)
    for opening, lines, value in zip((f"{test.code} if", "else"), sides, values, strict=True):
        out.emit(opening, *lines)
        out.assign(result, value.code)
    out.emit("end")
    return result
