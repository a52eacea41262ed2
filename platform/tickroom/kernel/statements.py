"""Compiles statements, and tracks which variables surely have a value."""

from __future__ import annotations

import ast
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tickroom.kernel import access, operators
from tickroom.kernel.abi import fault_from
from tickroom.kernel.convert import coerce, unwrap
from tickroom.kernel.expressions import OPERATORS, condition, evaluate, locate, prepare_call, refusal
from tickroom.kernel.frame import Frame, Loop, merge
from tickroom.kernel.values import (
    INT,
    NONE,
    ArrayType,
    OptionalType,
    RecordType,
    Static,
    SubsetError,
    Value,
    number,
    required_type,
    scalar,
)


def run_function(frame: Frame) -> None:
    frame.charge()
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
        case ast.Expr(value=ast.Yield(value=ast.expr() as value)) if frame.on_yield:
            frame.on_yield(evaluate(frame, value))
        case ast.Expr():
            evaluate(frame, node.value)
        case ast.Assign():
            _assign_all(frame, node.targets, evaluate(frame, node.value))
        case ast.AnnAssign():
            _declare(frame, node)
        case ast.AugAssign():
            _update(frame, node)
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
            failed = operators.negate(condition(frame, node.test))
            frame.fault_if(failed.code, "assertion_failed", _text(frame, node.msg) if node.msg else None)
        case ast.Raise():
            _raise(frame, node)
        case _:
            raise refusal(node)


def _assign_all(frame: Frame, targets: list[ast.expr], value: Value) -> None:
    if len(targets) > 1:
        value = frame.out.copy(value)
    for target in targets:
        _assign(frame, target, value)


def _assign(frame: Frame, target: ast.expr, value: Value) -> None:
    if isinstance(target, ast.Name):
        set_variable(frame, target.id, value)
    elif isinstance(target, ast.Tuple | ast.List):
        items = frame.out.copy(unwrap(frame, value)).items()
        if len(items) != len(target.elts):
            raise SubsetError(f"This unpacks {len(items)} values into {len(target.elts)} names.")
        for element, item in zip(target.elts, items, strict=True):
            _assign(frame, element, item)
    else:
        access.store(frame, locate(frame, target), value, ast.unparse(target))


def set_variable(frame: Frame, name: str, value: Value) -> None:
    if name != "_":  # which may take values of any type, since nothing reads it
        if name not in frame.variables:
            frame.variables[name] = frame.out.variable(value.type)
        variable = frame.variables[name]
        if variable.type is NONE and value.type is not NONE:
            raise SubsetError(f"Declare `{name}` where it is first set: `{name}: {value.type} | None = None`.")
        frame.out.assign(variable, coerce(frame, value, variable.type, f"`{name}` keeps one type, so this").code)
        frame.assigned = (frame.assigned or frozenset()) | {name}


def _declare(frame: Frame, node: ast.AnnAssign) -> None:
    if isinstance(node.target, ast.Name) and node.target.id not in frame.variables:
        kind = required_type(frame.source.evaluate(ast.unparse(node.annotation)))
        frame.variables[node.target.id] = frame.out.variable(kind)
    if node.value:
        _assign(frame, node.target, evaluate(frame, node.value))


def _update(frame: Frame, node: ast.AugAssign) -> None:
    place = locate(frame, node.target)
    before, name = access.fetch(frame, place), OPERATORS[type(node.op)]
    if operators.special_method(before, "i" + name):
        name = "i" + name
    after = operators.binary(frame, name, before, evaluate(frame, node.value))
    if isinstance(node.target, ast.Name):
        set_variable(frame, node.target.id, after)
    else:
        access.store(frame, place, after, ast.unparse(node.target))


def _if(frame: Frame, node: ast.If) -> None:
    test = condition(frame, node.test)
    if test.known is not None and not frame.source.in_game:  # in a game, both sides are always checked
        run(frame, node.body if test.known else node.orelse)
        return
    before = frame.assigned
    frame.out.emit(f"{test.code} if")
    run(frame, node.body)
    after_body, frame.assigned = frame.assigned, before
    frame.out.emit("else")
    run(frame, node.orelse)
    frame.out.emit("end")
    frame.assigned = merge(after_body, frame.assigned)


@contextmanager
def _loop(frame: Frame) -> Iterator[Loop]:
    loop, start = Loop(frame.out.label(), frame.out.label()), frame.out.label()
    frame.out.emit(f"block {loop.exit} loop {start}")
    yield loop
    frame.out.emit(f"br {start} end end")
    frame.assigned = merge(*loop.at_breaks)


def _leave_unless(frame: Frame, loop: Loop, test: Value) -> None:
    if not test.known:
        frame.out.emit(f"(br_if {loop.exit} (i32.eqz {test.code}))")
        loop.at_breaks.append(frame.assigned)


def _turn(frame: Frame, loop: Loop, node: ast.For | ast.While, item: Value | None = None) -> None:
    frame.charge()
    if isinstance(node, ast.For) and item:
        _assign(frame, node.target, item)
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
        _leave_unless(frame, loop, condition(frame, node.test))
        _turn(frame, loop, node)


def _for(frame: Frame, node: ast.For) -> None:
    if isinstance(node.iter, ast.Call):
        call = prepare_call(frame, node.iter)
        if call.function is range and not call.keywords:
            return _for_range(frame, node, call.arguments, lambda index: index)
        if inspect.isgeneratorfunction(call.function):
            loop, before = Loop(frame.out.label(), frame.out.label()), frame.assigned
            frame.out.emit(f"block {loop.exit}")
            frame.compiler.iterate(frame, call, lambda item: _turn(frame, loop, node, item))
            frame.out.emit("end")
            frame.assigned = before
            return None
        items = frame.compiler.call(frame, *call)
    else:
        items = evaluate(frame, node.iter)
    items = frame.out.copy(unwrap(frame, items))
    if not isinstance(items.type, RecordType | ArrayType):
        raise SubsetError(f"A kernel cannot loop over a {items.type}: use range(), ctx.substeps() or a tuple.")
    if items.parts:
        count = frame.call(len, items)
        _for_range(frame, node, [count], lambda index: access.fetch(frame, access.item(frame, items, index)))
    return None


def _for_range(frame: Frame, node: ast.For, bounds: list[Value], item_at: Callable[[Value], Value]) -> None:
    if not 1 <= len(bounds) <= 3:
        raise SubsetError("range() takes one, two or three arguments.")
    out = frame.out
    bounds = [out.copy(coerce(frame, bound, INT, "A bound of range()")) for bound in bounds]
    start, stop, step = [number(0), *bounds, number(1)] if len(bounds) == 1 else [*bounds, number(1)][:3]
    if not step.known:
        frame.fault_if(f"(i64.eqz {step.code})", "invalid_value", "The step of range() is zero.")
    index = out.variable(INT)
    out.assign(index, start.code)
    rising = operators.compare(frame, "gt", step, number(0))

    def before(a: Value, b: Value) -> Value:
        up, down = operators.compare(frame, "lt", a, b), operators.compare(frame, "gt", a, b)
        either = scalar(up.type, f"(select {up.code} {down.code} {rising.code})")
        return either if rising.known is None else up if rising.known else down

    with _loop(frame) as loop:
        _leave_unless(frame, loop, before(index, stop))
        _turn(frame, loop, node, item_at(index))
        following = out.share(scalar(INT, f"(i64.add {index.code} {step.code})"))
        if step.known not in (1, -1):  # a longer step can wrap round, past the end
            out.emit(f"(br_if {loop.exit} {before(following, index).code})")
        out.assign(index, following.code)


def _return(frame: Frame, value: Value) -> None:
    frame.on_return(coerce(frame, value, frame.result, f"The result of {frame.source.name}"))
    frame.assigned = None


def _text(frame: Frame, node: ast.expr) -> str:
    kind = evaluate(frame, node).type
    if not isinstance(kind, Static) or not isinstance(kind.target, str):
        raise SubsetError("The message of an error in a kernel must be a constant string.")
    return kind.target


def _raise(frame: Frame, node: ast.Raise) -> None:
    name, arguments = (node.exc.func, node.exc.args) if isinstance(node.exc, ast.Call) else (node.exc, [])
    kind = evaluate(frame, name).type if name else None
    if not isinstance(kind, Static) or not isinstance(kind.target, type) or not issubclass(kind.target, Exception):
        raise SubsetError('Write `raise ValueError("what went wrong")`, with a constant message.')
    texts = [_text(frame, argument) for argument in arguments]
    try:
        fault = fault_from(kind.target(*texts))
    except TypeError as error:
        raise SubsetError(f"This error cannot be made: {error}.") from None
    frame.fault(fault.code, fault.message)
    frame.assigned = None
