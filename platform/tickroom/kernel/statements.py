"""Compiles statements, and tracks which variables surely have a value.

A `for` over items of different types, such as `for rule in (gravity, drag)`, is compiled once for each item. Its
variable needs a name that is not in use, and ends with the loop.
"""

from __future__ import annotations

import ast
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import reduce

from tickroom.kernel import access, arithmetic, assignments, flags, operators
from tickroom.kernel.abi import fault_from
from tickroom.kernel.classes import SubsetError
from tickroom.kernel.convert import as_int, coerce, common_type, unwrap
from tickroom.kernel.expressions import condition, evaluate, prepare_call, refusal
from tickroom.kernel.frame import Frame, Loop, merge
from tickroom.kernel.values import (
    INT,
    NONE,
    ArrayType,
    OptionalType,
    RecordType,
    Static,
    Value,
    number,
    scalar,
)


def run_function(frame: Frame) -> None:
    with frame.charged():
        run(frame, frame.source.tree.body)
        if frame.assigned is not None:
            if frame.result is not NONE and not isinstance(frame.result, OptionalType):
                raise SubsetError(f"{frame.source.name} can end without returning a {frame.result}: add a return.")
            _return(frame, Value(NONE))


def run(frame: Frame, body: list[ast.stmt]) -> None:
    for node in body:
        if frame.assigned is not None:
            frame.line = node.lineno
            _statement(frame, node)


def _statement(frame: Frame, node: ast.stmt) -> None:
    match node:
        case ast.Pass() | ast.Expr(value=ast.Constant()):
            pass
        case ast.Expr(value=ast.Yield(value=value)) if frame.on_yield:
            frame.on_yield(evaluate(frame, value) if value else Value(NONE))
        case ast.Expr():
            evaluate(frame, node.value)
        case ast.Assign():
            assignments.assign_all(frame, node.targets, evaluate(frame, node.value))
        case ast.AnnAssign():
            assignments.declare(frame, node)
        case ast.AugAssign():
            assignments.update(frame, node)
        case ast.If():
            _if(frame, node)
        case ast.While(orelse=[_, *_]) | ast.For(orelse=[_, *_]):
            raise SubsetError("Kernels have no `else` on a loop: set a flag before `break`, and test it.")
        case ast.While():
            _while(frame, node)
        case ast.For():
            _for(frame, node)
        case ast.Break() | ast.Continue():
            _jump(frame, isinstance(node, ast.Break))
        case ast.Return():
            _return(frame, evaluate(frame, node.value) if node.value else Value(NONE))
        case ast.Assert():
            _assert(frame, node)
        case ast.Raise():
            _raise(frame, node)
        case _:
            raise refusal(node)


def _if(frame: Frame, node: ast.If) -> None:
    test = condition(frame, node.test)
    if test.known is not None and not frame.source.in_game:  # in a game, both sides are always checked
        run(frame, node.body if test.known else node.orelse)
        return
    before = frame.assigned
    frame.out.emit(f"{test.code} if")
    with frame.out.either() as otherwise:
        run(frame, node.body)
        after_body, frame.assigned = frame.assigned, before
        otherwise()
        run(frame, node.orelse)
    frame.assigned = merge(after_body, frame.assigned)


@contextmanager
def _loop(frame: Frame) -> Iterator[Loop]:
    loop, start = frame.new_loop(), frame.out.label()
    frame.out.emit(f"block {loop.exit} loop {start}")
    yield loop
    frame.out.emit(f"br {start} end end")
    frame.assigned = merge(*loop.at_breaks)


def _leave_unless(frame: Frame, loop: Loop, test: Value) -> None:
    if not test.known:
        frame.out.emit(f"(br_if {loop.exit} (i32.eqz {test.code}))")
        loop.at_breaks.append(frame.assigned)


def _turn(frame: Frame, loop: Loop, node: ast.For | ast.While, item: Value | None, since: int) -> None:
    """`since` is the emitter's work where the turn began, so that a turn pays for the loop's test too."""
    with frame.charged(since):
        if isinstance(node, ast.For) and item:
            assignments.assign(frame, node.target, item)
        frame.out.emit(f"block {loop.next}")
        frame.loops.append(loop)
        run(frame, node.body)
        frame.loops.pop()
        frame.out.emit("end")
    frame.line = node.lineno


def _jump(frame: Frame, is_break: bool) -> None:
    loop = frame.loops[-1]
    if is_break:
        loop.at_breaks.append(frame.assigned)
    frame.out.emit(f"br {loop.exit if is_break else loop.next}")
    frame.assigned = None


def _while(frame: Frame, node: ast.While) -> None:
    with _loop(frame) as loop:
        since = frame.out.work
        _leave_unless(frame, loop, condition(frame, node.test))
        _turn(frame, loop, node, None, since)


def _for(frame: Frame, node: ast.For) -> None:
    if isinstance(node.iter, ast.Call):
        call = prepare_call(frame, node.iter)
        if call.function is range and not call.keywords:
            return _for_range(frame, node, call.arguments, lambda index: index)
        if inspect.isgeneratorfunction(call.function):
            loop, before = frame.new_loop(), frame.assigned
            frame.out.emit(f"block {loop.exit}")
            frame.compiler.iterate(frame, call, lambda item: _turn(frame, loop, node, item, frame.out.work))
            frame.out.emit("end")
            frame.assigned = before
            return None
        items = frame.compiler.call(frame, *call)
    else:
        items = evaluate(frame, node.iter)
    items = frame.out.copy(unwrap(frame, items))
    if not isinstance(items.type, RecordType | ArrayType):
        raise SubsetError(f"A kernel cannot loop over a {items.type}: use range(), ctx.substeps() or a tuple.")
    if isinstance(items.type, RecordType) and not _share_a_type(items.type):
        return _for_each_in_turn(frame, node, items.items())
    count = operators.item_count(items)
    return _for_range(frame, node, [count], lambda index: access.fetch(frame, access.item(frame, items, index)))


def _share_a_type(kind: RecordType) -> bool:
    try:
        return bool(kind.items and reduce(common_type, kind.items))
    except SubsetError:
        return False


def _for_each_in_turn(frame: Frame, node: ast.For, items: list[Value]) -> None:
    """Compiles the body once for each item. The loop's own new variables take that item's type, and end with it."""
    loop, before = frame.new_loop(), frame.assigned
    fresh = {each.id for each in ast.walk(node.target) if isinstance(each, ast.Name)} - frame.variables.keys()
    frame.out.emit(f"block {loop.exit}")
    for item in items:
        _turn(frame, loop, node, item, frame.out.work)
        frame.assigned = before
        for name in fresh:
            frame.variables.pop(name, None)
    frame.out.emit("end")


def _for_range(frame: Frame, node: ast.For, bounds: list[Value], item_at: Callable[[Value], Value]) -> None:
    if not 1 <= len(bounds) <= 3:
        raise SubsetError("range() takes one, two or three arguments.")
    out = frame.out
    bounds = [out.copy(as_int(frame, bound, "A bound of range()")) for bound in bounds]
    start, stop, step = [number(0), *bounds, number(1)] if len(bounds) == 1 else [*bounds, number(1)][:3]
    if not step.known:
        frame.fault_if(f"(i64.eqz {step.code})", "invalid_value", "The step of range() is zero.")
    index = out.variable(INT)
    out.assign(index, start.code)
    rising = arithmetic.compare(frame, "gt", step, number(0))

    def before(a: Value, b: Value) -> Value:
        up, down = arithmetic.compare(frame, "lt", a, b), arithmetic.compare(frame, "gt", a, b)
        either = scalar(up.type, f"(select {up.code} {down.code} {rising.code})")
        return either if rising.known is None else up if rising.known else down

    with _loop(frame) as loop:
        since = out.work
        _leave_unless(frame, loop, before(index, stop))
        _turn(frame, loop, node, item_at(index), since)
        following = out.share(scalar(INT, f"(i64.add {index.code} {step.code})"))
        if step.known not in (1, -1):  # a longer step can wrap round, past the end
            out.emit(f"(br_if {loop.exit} {before(following, index).code})")
        out.assign(index, following.code)


def _return(frame: Frame, value: Value) -> None:
    flags.note(frame, flags.RESULT, value)
    frame.on_return(coerce(frame, value, frame.result, f"The result of {frame.source.name}"))
    frame.assigned = None


def _assert(frame: Frame, node: ast.Assert) -> None:
    failed = operators.negate(condition(frame, node.test))
    message = _text(frame, node.msg) if node.msg else None
    if isinstance(node.test, ast.Constant) and failed.known:
        frame.fault("assertion_failed", message)
        frame.assigned = None
    else:
        frame.fault_if(failed.code, "assertion_failed", message)


def _text(frame: Frame, node: ast.expr) -> str:
    kind = evaluate(frame, node).type
    if not isinstance(kind, Static) or not isinstance(kind.target, str):
        raise SubsetError("The message of an error in a kernel must be a constant string.")
    return kind.target


def _raise(frame: Frame, node: ast.Raise) -> None:
    call = node.exc if isinstance(node.exc, ast.Call) else ast.Call(node.exc or ast.Constant(None), [], [])
    kind = evaluate(frame, call.func).type if node.exc else None
    if not isinstance(kind, Static) or not isinstance(kind.target, type) or not issubclass(kind.target, Exception):
        raise SubsetError('Write `raise ValueError("what went wrong")`, with a constant message.')
    texts = [_text(frame, argument) for argument in call.args]
    keywords = {str(keyword.arg): _text(frame, keyword.value) for keyword in call.keywords}
    try:
        fault = fault_from(kind.target(*texts, **keywords))
    except Exception as error:  # its constructor may be the game's
        raise SubsetError(f"This error cannot be made: {error}.") from None
    frame.fault(fault.code, fault.message)
    frame.assigned = None
