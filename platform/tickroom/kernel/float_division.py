"""Python's `//` and `%` on floats, as kernels: WebAssembly has no remainder for floats."""

from math import copysign, floor, isfinite, nan

WHOLE_FROM = 2.0**52  # every float this large is a whole number


def remainder(dividend: float, divisor: float) -> float:
    """C's `fmod` by long division. Each subtraction is exact, and each loop ends within 2,100 turns."""
    rest, unit = abs(dividend), abs(divisor)
    if not isfinite(rest) or unit != unit:
        return nan
    step = unit
    while step * 2.0 <= rest:
        step *= 2.0
    while rest >= unit:
        if rest >= step:
            rest -= step
        step *= 0.5
    return copysign(rest, dividend)


def divide(dividend: float, divisor: float) -> tuple[float, float]:
    """`divmod`, for a divisor that is not zero."""
    rest = remainder(dividend, divisor)
    quotient = (dividend - rest) / divisor
    if rest == 0.0:
        rest = copysign(0.0, divisor)
    elif (divisor < 0.0) != (rest < 0.0):
        rest += divisor
        quotient -= 1.0
    if quotient == 0.0:
        return copysign(0.0, dividend / divisor), rest
    whole = float(floor(quotient)) if abs(quotient) < WHOLE_FROM else quotient
    return whole + 1.0 if quotient - whole > 0.5 else whole, rest
