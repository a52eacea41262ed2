"""Mathematics that gives the same bits on every machine, for kernels and handlers alike.

The standard library's `sin`, `cos`, `atan2` and `exp` come from the host's C library, and differ in the last bit
between a server and a browser. These use only arithmetic that IEEE 754 defines exactly.

Tests hold them within two units in the last place of the C library's, for angles up to a million radians. `atan2`
treats -0.0 as 0.0.
"""

from math import ceil, floor, inf, isfinite, pi, sqrt, tau

__all__ = ["atan2", "ceil", "clamp", "cos", "exp", "floor", "inf", "isfinite", "lerp", "pi", "sin", "sqrt", "tau"]

# Each constant is split into parts with trailing zero bits, so that whole multiples of the leading parts are exact.
_HALF_PI = (1.5707963267341256, 6.077100506303966e-11, 2.0222662487959506e-21)
_LN_2 = (0.6931471803691238, 1.9082149292705877e-10)
_REDUCIBLE = 1e6  # radians; more would use up those zero bits
_ATAN_OF_EIGHTHS = (
    0.0,
    0.12435499454676144,
    0.24497866312686414,
    0.35877067027057225,
    0.4636476090008061,
    0.5585993153435624,
    0.6435011087932844,
    0.7188299996216245,
    0.7853981633974483,
)
_EXP_OVERFLOWS = 709.782712893384
_EXP_VANISHES = -746.0


def clamp(value: float, low: float, high: float) -> float:
    """`value`, but no less than `low` and no more than `high`."""
    return float(min(max(value, low), high))


def lerp(start: float, end: float, fraction: float) -> float:
    """`start` at 0, `end` at 1, and a straight line through them."""
    return start * (1.0 - fraction) + end * float(fraction)


def sin(angle: float) -> float:
    """The sine of an angle in radians."""
    return _turned_sine(float(angle), 0)


def cos(angle: float) -> float:
    """The cosine of an angle in radians."""
    return _turned_sine(float(angle), 1)


def _turned_sine(angle: float, extra_quarters: int) -> float:
    if abs(angle) > _REDUCIBLE:
        angle %= tau
    quarters = round(angle * (2.0 / pi))
    x = angle - quarters * _HALF_PI[0] - quarters * _HALF_PI[1] - quarters * _HALF_PI[2]
    quarters += extra_quarters
    value = _cosine_series(x) if quarters & 1 else _sine_series(x)
    return -value if quarters & 2 else value


def _sine_series(x: float) -> float:
    s = x * x
    tail = 1 / 39916800 - s * (1 / 6227020800 - s * (1 / 1307674368000 - s * (1 / 355687428096000)))
    return x - x * s * (1 / 6 - s * (1 / 120 - s * (1 / 5040 - s * (1 / 362880 - s * tail))))


def _cosine_series(x: float) -> float:
    s = x * x
    tail = 1 / 3628800 - s * (1 / 479001600 - s * (1 / 87178291200 - s * (1 / 20922789888000)))
    return 1.0 - s * (1 / 2 - s * (1 / 24 - s * (1 / 720 - s * (1 / 40320 - s * tail))))


def atan2(y: float, x: float) -> float:
    """The angle from +X to the point (x, y), from -pi to pi. It is 0 at the origin, and -0.0 counts as 0.0."""
    across, up = abs(float(x)), abs(float(y))
    if up == across:
        angle = pi / 4.0 if up else 0.0
    elif up < across:
        angle = _atan_to_one(up / across)
    else:
        angle = pi / 2.0 - _atan_to_one(across / up)
    if x < 0.0:
        angle = pi - angle
    return -angle if y < 0.0 else angle


def _atan_to_one(slope: float) -> float:
    eighths = round(slope * 8.0)
    near = eighths / 8.0
    x = (slope - near) / (1.0 + slope * near)
    s = x * x
    series = x - x * s * (1 / 3 - s * (1 / 5 - s * (1 / 7 - s * (1 / 9 - s * (1 / 11 - s * (1 / 13))))))
    return _ATAN_OF_EIGHTHS[eighths] + series


def exp(power: float) -> float:
    """e raised to `power`."""
    if power > _EXP_OVERFLOWS:
        raise OverflowError("The result of exp() is too large for a float.")
    if power < _EXP_VANISHES:
        return 0.0
    doublings = round(power * 1.4426950408889634)
    x = power - doublings * _LN_2[0] - doublings * _LN_2[1]
    tail = 1 / 362880 + x * (1 / 3628800 + x * (1 / 39916800 + x * (1 / 479001600 + x * (1 / 6227020800))))
    tail = 1 / 24 + x * (1 / 120 + x * (1 / 720 + x * (1 / 5040 + x * (1 / 40320 + x * tail))))
    value = 1.0 + (x + x * x * (1 / 2 + x * (1 / 6 + x * tail)))
    half = doublings // 2  # in two steps, since 2**1024 and 2**-1075 are not floats
    return value * _power_of_two(half) * _power_of_two(doublings - half)


def _power_of_two(exponent: int) -> float:
    result, factor, bits = 1.0, 2.0 if exponent > 0 else 0.5, abs(exponent)
    while bits:
        if bits & 1:
            result *= factor
        factor *= factor
        bits >>= 1
    return result
