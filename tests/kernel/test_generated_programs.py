"""CPython is the oracle: generated programs must give its bits in wasmtime, or its fault on its line."""

import random
import traceback
from collections import Counter
from enum import Enum

import pytest

from support.kernel_programs import FLOATS, INTS, Program, random_float, random_int, with_64_bit_ints
from support.kernels import instantiate, load_source
from tickroom.kernel.abi import fault_from
from tickroom.kernel.types import Fault


def bits(value):
    if isinstance(value, tuple):
        return tuple(map(bits, value))
    if isinstance(value, float):
        return value.hex()  # which tells -0.0 from 0.0, and no NaN from another
    return value.name if isinstance(value, Enum) else (type(value).__name__, value)


def in_cpython(function, arguments):
    try:
        return "value", bits(function(*arguments))
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        line = [frame.lineno for frame in frames if frame.filename == function.__code__.co_filename][-1]
        return fault_from(error).code, line


def in_wasmtime(function, arguments):
    try:
        return "value", bits(function(*arguments))
    except Fault as fault:
        return fault.code, fault.line


def compare(text, names, cases):
    """Returns how often each outcome occurred."""
    subject, oracle = load_source(text), load_source(text, with_64_bit_ints)
    instance = instantiate(*(getattr(subject, name) for name in names))
    outcomes = Counter()
    for name in names:
        function = instance.function(getattr(subject, name))
        for arguments in cases():
            expected = in_cpython(getattr(oracle, name), arguments)
            assert in_wasmtime(function, arguments) == expected, f"{name}{arguments} in\n{text}"
            outcomes[expected[0]] += 1
    return outcomes


def check_seed(seed):
    rng = random.Random(seed)
    program = Program(rng, functions=25)

    def cases():
        for _ in range(20):
            yield random_float(rng), random_float(rng), random_int(rng), random_int(rng), rng.random() < 0.7

    return compare(program.text, program.names, cases)


@pytest.mark.parametrize("seed", range(12))
def test_generated_programs_agree(seed):
    outcomes = check_seed(seed)
    assert outcomes["value"] > 150
    assert len(outcomes) >= 3, "the programs should fault in several ways too"


@pytest.mark.long
@pytest.mark.parametrize("seed", range(100, 400))
def test_many_generated_programs_agree(seed):
    assert check_seed(seed)["value"]


@pytest.mark.parametrize(
    ("kind", "values", "operators"),
    [
        ("int", INTS, ["+", "-", "*", "//", "%", "&", "|", "^", ">>"]),
        ("float", [*FLOATS, float("inf"), -float("inf"), float("nan"), 5e-324], ["+", "-", "*", "/", "//", "%"]),
    ],
)
def test_every_operator_on_every_pair_of_edge_values(kind, values, operators):
    bodies = [f"a {operator} b" for operator in operators] + ["min(a, b)", "max(a, b)", "abs(a)", "-a"]
    bodies += [f"a {operator} {value}" for operator in operators for value in (-1, 0, 3, 2**62)]
    bodies += [f"{value} {operator} b" for operator in operators for value in (-1, 3)]
    bodies += ["a << b % 70", "a << 1"] if kind == "int" else ["float(round(a))", "float(int(a))"]
    text = "".join(f"def f{n}(a: {kind}, b: {kind}) -> {kind}:\n    return {body}\n" for n, body in enumerate(bodies))
    pairs = [(a, b) for a in values for b in values]
    outcomes = compare(text, [f"f{n}" for n in range(len(bodies))], lambda: pairs)
    assert {"value", "overflow", "division_by_zero"} <= set(outcomes)
