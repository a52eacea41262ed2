"""Runs the engine's kernels and the game's moves as the Python that they are, for a debugger or as an oracle.

An oracle must not take the compiler's word for what a move touches, or a write that the compiler lost would be lost
here too. So bodies lie in a table of their own, with every declared field that a move could use.
"""

from __future__ import annotations

import inspect
import traceback
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import wraps
from types import SimpleNamespace
from typing import Any, ParamSpec, TypeVar

from tickroom.engine.body import GUARDS, Body
from tickroom.engine.body_types import BodyType
from tickroom.engine.grids import grids_in
from tickroom.engine.image import copy_image, lay_out_bodies, memory_size
from tickroom.engine.kinds import BodyKind
from tickroom.engine.linker import body_layout
from tickroom.engine.move import Move
from tickroom.engine.rows import HINTS
from tickroom.engine.stage import Stage
from tickroom.kernel.abi import MESSAGES, fault_from
from tickroom.kernel.classes import SubsetError
from tickroom.kernel.source import is_games_own, is_ours
from tickroom.kernel.types import Fault, Memory, address_of, codec_of, field_property
from tickroom.rules import budget

P = ParamSpec("P")
R = TypeVar("R")

SLOWDOWN = 100  # interpreted code is charged as a handler is, so it is allowed this many times a compiled move's units


def declared_layout(compiled: Mapping[str, Any], kinds: Sequence[BodyKind]) -> dict[str, Any]:
    """`compiled` decides only which fields are rounded, since that is what the build's wire carries."""
    bodies = [BodyType(kind) for kind in kinds]
    for body in bodies:
        for name in body.kind.fields if body.kind.move else ():
            with suppress(SubsetError):  # a field that only handlers may use
                body.member(name)
        predicted = {each["name"] for each in compiled["kinds"][body.kind.name]["fields"]}
        for field in body.described:
            if field["name"] not in predicted:
                field |= {"grid": None, "exact": True}
    return {**compiled, **body_layout(bodies)}


class _View:
    """Stands in for an entity, with the fields in kernel memory. It has no room for a write to anything else."""

    __slots__ = ("_address", "_memory")

    def __init__(self, memory: Memory, address: int) -> None:
        object.__setattr__(self, "_memory", memory)
        object.__setattr__(self, "_address", address)


class Interpreter(Memory):
    """Has the `memory` and `function` of a compiled instance, and a `layout` of its own."""

    def __init__(
        self, image: bytes, kinds: Sequence[BodyKind], compiled: Mapping[str, Any], tunables: Mapping[str, Any]
    ) -> None:
        super().__init__(used=memory_size(image))
        copy_image(image, self)
        self.layout = layout = declared_layout(compiled, kinds)
        layout["at"] = {**layout["at"], "bodies": self.allocate(layout["capacity"] * layout["stride"])}
        lay_out_bodies(Stage(self, layout["at"]["stage"]), self, layout)
        self._tunables = tunables
        grids = zip(layout.get("grids", ()), grids_in(self, layout), strict=True)
        self.room = SimpleNamespace(**{name: cells for name, cells in grids if name})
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
    attributes = {name: inspect.getattr_static(kind.cls, name) for name in dir(kind.cls) if name not in kind.fields}
    namespace: dict[str, Any] = {
        name: found for name, found in attributes.items() if not name.startswith("__") or is_games_own(found)
    }
    namespace.pop("__init__", None)
    if hook := namespace.get("__getattribute__"):  # for fields alone, since its own super() reads `__class__`
        namespace["__getattribute__"] = lambda self, name: (
            hook(self, name) if name in kind.fields else object.__getattribute__(self, name)
        )
    namespace |= {each["name"]: _guarded(kind.fields[each["name"]], each["offset"]) for each in described["fields"]}
    supplied = {
        "id": property(lambda self: Body(self._memory, self._address).id),
        "room": property(lambda self: self._memory.room),
        "input": property(lambda self: _controls(kind, described, self._memory, self._address)),
    }
    namespace |= {name: each for name, each in supplied.items() if not is_games_own(attributes.get(name))}
    namespace["__class__"] = property(lambda self: kind.cls)  # which is what super() asks
    return type(kind.name, (_View,), namespace | {"__slots__": ()})


def _controls(kind: BodyKind, described: Mapping[str, Any], memory: Memory, body: int) -> object:
    controls: object = object.__new__(kind.input_class)
    start = body + described["input_offset"]
    for each in described["inputs"]:
        vars(controls)[each["name"]] = codec_of(HINTS[each["type"]]).read(memory, start + each["offset"])
    return controls


def _guarded(hint: Any, offset: int) -> property:
    plain, guard = field_property(hint, offset), GUARDS.get(hint)

    def write(self: _View, value: Any) -> None:
        if guard:
            guard(value)
        plain.__set__(self, value)

    return property(plain.fget, write)
