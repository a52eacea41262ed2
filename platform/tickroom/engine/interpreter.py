"""Runs the engine's kernels and the game's moves as the Python that they are, for a debugger or as an oracle."""

from __future__ import annotations

import inspect
import traceback
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from tickroom.engine.body import GUARDS, Body
from tickroom.engine.kinds import BodyKind
from tickroom.engine.move import Move
from tickroom.engine.rows import HINTS
from tickroom.kernel.abi import MESSAGES, fault_from
from tickroom.kernel.source import is_ours
from tickroom.kernel.types import Fault, Memory, address_of, field_property
from tickroom.rules import budget

P = ParamSpec("P")
R = TypeVar("R")

SLOWDOWN = 100  # interpreted code is charged as a handler is, so it is allowed this many times a compiled move's units


class _View:
    """Stands in for an entity, or its input, with the fields in kernel memory."""

    def __init__(self, memory: Memory, address: int) -> None:
        self._memory = memory
        self._address = address


class Interpreter(Memory):
    """Has the `memory` and `function` of a compiled instance."""

    def __init__(
        self, size: int, kinds: Sequence[BodyKind], layout: Mapping[str, Any], tunables: Mapping[str, Any]
    ) -> None:
        super().__init__(size)
        self._tunables = tunables
        self._moves: dict[int, tuple[Any, type[_View]]] = {}
        for kind in kinds:
            described = layout["kinds"][kind.name]
            self._moves[described["number"]] = kind.move, _entity_view(kind, described)

    @property
    def memory(self) -> Memory:
        return self

    def run_move(self, body: Body, ctx: Move) -> None:
        move, view = self._moves[body.kind.number]
        with budget.metered(budget.Meter(SLOWDOWN * ctx._meter.units_left, self._tunables)):
            move(view(self, address_of(body)), ctx)

    def function(self, function: Callable[P, R]) -> Callable[P, R]:
        @wraps(function)
        def call(*arguments: P.args, **keywords: P.kwargs) -> R:
            try:
                return function(*arguments, **keywords)
            except budget.OverBudget as error:
                raise _placed(Fault("over_budget", MESSAGES["over_budget"]), error) from None
            except Exception as error:
                raise _placed(fault_from(error), error) from error

        return call


def _placed(fault: Fault, error: BaseException) -> Fault:
    """Blames the innermost line of the game's own code, or failing that of ours."""
    frames = list(traceback.walk_tb(error.__traceback__))
    in_game = [(frame, line) for frame, line in frames if not is_ours(frame.f_globals.get("__name__", ""))]
    frame, fault.line = (in_game or frames)[-1]
    fault.file = frame.f_code.co_filename
    return fault


def _entity_view(kind: BodyKind, described: Mapping[str, Any]) -> type[_View]:
    inputs = {each["name"]: field_property(HINTS[each["type"]], each["offset"]) for each in described["inputs"]}
    controls = type("Input", (_View,), inputs)
    namespace: dict[str, Any] = {
        name: inspect.getattr_static(kind.cls, name)
        for name in dir(kind.cls)
        if not name.startswith("__") and name not in kind.fields
    }
    namespace |= {each["name"]: _guarded(kind.fields[each["name"]], each["offset"]) for each in described["fields"]}
    namespace["id"] = property(lambda self: Body(self._memory, self._address).id)
    namespace["input"] = property(lambda self: controls(self._memory, self._address + described["input_offset"]))
    namespace["__class__"] = property(lambda self: kind.cls)  # which is what super() asks
    return type(kind.name, (_View,), namespace)


def _guarded(hint: Any, offset: int) -> property:
    plain, guard = field_property(hint, offset), GUARDS.get(hint)

    def write(self: _View, value: Any) -> None:
        if guard:
            guard(value)
        plain.__set__(self, value)

    return property(plain.fget, write)
