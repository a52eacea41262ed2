"""Finds whether a constant of a subclass of `int` or `float` computes as the plain number does.

Many such classes override every operator only to keep their type, as `numpy.float64` does. Reading their methods could
not show that, so each is tried.

One that passes is read as the plain number. So its comparisons give a `bool`, and its division by zero is a fault.
"""

from __future__ import annotations

import math
import operator
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

from tickroom.kernel.classes import NUMBER_METHODS, OPERATORS, definer, is_built_in, require_built_in

CONVERSIONS: dict[str, Callable[[Any], Any]] = {
    "int": int,
    "float": float,
    "index": operator.index,
    "round": round,
    "trunc": math.trunc,
    "floor": math.floor,
    "ceil": math.ceil,
}
UNARY: dict[str, Callable[[Any], Any]] = {
    **CONVERSIONS,
    "neg": operator.neg,
    "pos": operator.pos,
    "invert": operator.invert,
    "abs": abs,
    "bool": bool,
}
OPERANDS = (0, 1, -1, 3, 7, -40, 1000, 2**40 + 1, -(2**40), 0.1, -2.75, 1e-9, 1e12)
SMALL_OPERANDS = (0, 1, 2)  # for a power or a shift, which a large one would never finish


def own_arithmetic(number: Any, plain: float) -> str | None:
    """The name of a method in which the two differ, if there is one."""
    cls = type(number)
    overridden = [name for name in NUMBER_METHODS if not is_built_in(definer(cls, f"__{name}__"))]
    differing = [name for name in overridden if not all(_agree(use, number, plain) for use in _uses(name, plain))]
    require_built_in(cls, [name for name in differing if name in CONVERSIONS], "give it a plain number instead")
    return differing[0] if differing else None


def _uses(name: str, plain: float) -> list[Callable[[Any], Any]]:
    if name in UNARY:
        return [UNARY[name]]
    grows = name.endswith(("pow", "lshift"))
    operands = SMALL_OPERANDS if grows else OPERANDS
    if name.startswith("r") and name[1:] in OPERATORS:
        reflected = getattr(operator, f"__{name[1:]}__")
        return [] if grows and abs(plain) > 64 else [partial(reflected, other) for other in operands]
    return [partial(_with_operand, getattr(operator, f"__{name}__"), other) for other in operands]


def _with_operand(apply: Callable[[Any, Any], Any], other: float, number: Any) -> Any:
    return apply(number, other)


def _agree(use: Callable[[Any], Any], number: Any, plain: float) -> bool:
    try:
        expected = use(plain)
    except (ArithmeticError, TypeError, ValueError):
        return True  # there a kernel faults, or is refused
    try:
        with warnings.catch_warnings(action="ignore"):
            result = use(number)
        return bool(result == expected or (math.isnan(result) and math.isnan(expected)))
    except Exception:  # the method is the game's
        return False
