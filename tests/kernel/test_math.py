import math
import random

import pytest

from support.kernels import compiled
from tickroom import math as ours
from tickroom.kernel.types import Fault


def angles(rng):
    return [(rng.uniform(-1, 1) * 10 ** rng.uniform(-9, 6),) for _ in range(4000)] + [
        (n * math.pi / 4,) for n in range(-200, 200)
    ]


def points(rng):
    axes = [(float(y), float(x)) for x in (-1, 0, 1, math.inf) for y in (-1, 0, 1, math.inf)]
    return axes + [tuple(rng.uniform(-1, 1) * 10 ** rng.uniform(-2, 2) for _ in "yx") for _ in range(4000)]


def powers(rng):
    edges = [(0.0,), (709.782712893384,), (-745.0,), (-800.0,), (-math.inf,)]
    return edges + [(rng.uniform(-745, 709) * rng.choice((1, 0.01)),) for _ in range(4000)]


@pytest.mark.parametrize(("name", "cases"), [("sin", angles), ("cos", angles), ("atan2", points), ("exp", powers)])
def test_within_two_ulps_of_libm_and_the_same_bits_in_wasmtime(name, cases):
    function = getattr(ours, name)
    in_wasmtime = compiled(function)
    for arguments in cases(random.Random(1)):
        expected, got = getattr(math, name)(*arguments), function(*arguments)
        assert abs(got - expected) <= 2 * math.ulp(expected), arguments
        assert in_wasmtime(*arguments).hex() == got.hex(), arguments


@pytest.mark.parametrize("angle", [1.1e6, -3e9, 1e15])
def test_a_huge_angle_is_as_precise_as_the_angle_itself(angle):
    assert abs(ours.sin(angle) - math.sin(angle)) <= math.ulp(angle)


@pytest.mark.parametrize(
    ("name", "argument", "error", "code"),
    [("sin", math.inf, ValueError, "invalid_value"), ("exp", 710.0, OverflowError, "overflow")],
)
def test_refuses_what_libm_refuses(name, argument, error, code):
    with pytest.raises(error):
        getattr(ours, name)(argument)
    with pytest.raises(Fault) as caught:
        compiled(getattr(ours, name))(argument)
    assert caught.value.code == code
