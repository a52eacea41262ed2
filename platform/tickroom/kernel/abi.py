"""What a compiled module and its host agree on.

A module exports `memory` and one function for each entry point, which takes and returns nothing: its arguments lie
at `ARGUMENTS_AT`, and its result replaces them. A fault writes its site's number at `FAULT_AT`, then traps.
"""

from collections.abc import Sequence
from typing import NamedTuple

from tickroom.errors import TickroomError
from tickroom.kernel.types import RESERVED, Fault, Struct

METER_AT = 8
FAULT_AT = 16
CALLER_AT = 24  # the site from which game code last called a function of ours that was not inlined
ARGUMENTS_AT = 32
ARGUMENTS_SIZE = RESERVED - ARGUMENTS_AT
PAGE = 1 << 16

MESSAGES = {
    "assertion_failed": "An assertion failed.",
    "over_budget": "The budget is spent.",
    "division_by_zero": "Division by zero.",
    "invalid_value": "A value is outside the range that this operation is defined for.",
    "index_out_of_range": "An index is out of range.",
    "none_value": "A value is None where one is needed.",
    "overflow": "An integer is too large.",
}
CODES = {
    AssertionError: "assertion_failed",
    IndexError: "index_out_of_range",
    OverflowError: "overflow",
    ValueError: "invalid_value",
    ZeroDivisionError: "division_by_zero",
}


class Meter(Struct):
    """The budget, at `METER_AT`. Compiled game code takes a unit from it for each call and each turn of a loop."""

    units_left: int

    def charge(self, units: int) -> None:
        self.units_left -= units
        if self.units_left < 0:
            raise Fault("over_budget", "The budget is spent.")


class Site(NamedTuple):
    """A place where compiled code can stop. Sites are numbered from 1."""

    code: str
    message: str
    file: str
    line: int
    in_game: bool


def fault_at(sites: Sequence[Site], number: int, caller: int) -> Fault:
    """The fault at a site. One inside Tickroom's own code is blamed on the game's line that led there, if any."""
    site = sites[number - 1]
    place = sites[caller - 1] if caller and not site.in_game else site
    fault = Fault(site.code, site.message)
    fault.file, fault.line = place.file, place.line
    return fault


def fault_from(error: Exception) -> Fault:
    """The fault that compiled code gives where CPython raises `error`."""
    if isinstance(error, TickroomError):
        return Fault(error.code, error.message)
    if isinstance(error, AttributeError | TypeError) and "NoneType" in str(error):
        return Fault("none_value", MESSAGES["none_value"])
    return Fault(CODES.get(type(error), "raised"), f"{type(error).__name__}: {error}")
