"""Finds the syntax tree, the annotations and the outer names of a live function."""

from __future__ import annotations

import ast
import builtins
import inspect
import linecache
from functools import lru_cache
from types import FunctionType, SimpleNamespace
from typing import Any, get_type_hints

from tickroom.errors import BuildError
from tickroom.kernel.values import SubsetError


def is_ours(module: str) -> bool:
    """Tickroom's own kernels are trusted to bound their loops, so they are not metered."""
    return module.startswith("tickroom.") and not module.startswith("tickroom.starters")


class Source:
    def __init__(self, function: FunctionType) -> None:
        self.function = function
        self.name = function.__name__
        module = function.__globals__.get("__name__", "")
        self.in_game = not is_ours(module)
        # Where Tickroom is installed must not leak into a build, which is named by its content.
        self.file = function.__code__.co_filename if self.in_game else module.replace(".", "/") + ".py"
        self.tree = self._find_tree()
        self.signature = inspect.signature(function, follow_wrapped=False)
        nodes = [node for statement in self.tree.body for node in ast.walk(statement)]
        self.stored = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
        self.yields = sum(isinstance(node, ast.Yield) for node in nodes)
        self.ends_at_bottom = all(node is self.tree.body[-1] for node in nodes if isinstance(node, ast.Return))
        cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        self._closure = {name: cell.cell_contents for name, cell in cells}
        self._hints: dict[str, Any] = {}

    def _find_tree(self) -> ast.FunctionDef:
        code = self.function.__code__
        text = "".join(linecache.getlines(code.co_filename, self.function.__globals__))
        tree = _definitions(text).get((code.co_name, code.co_firstlineno))
        if tree is None:
            message = f"A kernel cannot call {self.name}: write it with a plain `def` in one of the game's files."
            raise BuildError(message, self.file, code.co_firstlineno)
        if tree.args.vararg or tree.args.kwarg:
            raise BuildError(f"{self.name} takes *args or **kwargs: name each parameter.", self.file, tree.lineno)
        return tree

    def outer(self, name: str) -> Any:
        for scope in (self._closure, self.function.__globals__, vars(builtins)):
            if name in scope:
                return scope[name]
        raise SubsetError(f"The name `{name}` is not defined.")

    def hint(self, name: str) -> Any:
        """The annotation of a parameter, or of "return". One that only a type checker can resolve is `Any`."""
        if name not in self._hints:
            self._hints[name] = self._annotation(name)
        return self._hints[name]

    def _annotation(self, name: str) -> Any:
        annotations = self.function.__annotations__
        if name in annotations:
            return self.evaluate(annotations[name])
        if name in ("self", "cls"):
            return Any
        example = "-> float" if name == "return" else f"{name}: float"
        raise BuildError(f"{self.name} lacks an annotation such as `{example}`.", self.file, self.tree.lineno)

    def evaluate(self, annotation: Any) -> Any:
        holder: Any = SimpleNamespace(__annotations__={"hint": annotation})
        try:
            return get_type_hints(holder, self.function.__globals__, self._closure)["hint"]
        except (NameError, AttributeError, TypeError, SyntaxError):
            return Any


@lru_cache(maxsize=64)
def _definitions(text: str) -> dict[tuple[str, int], ast.FunctionDef]:
    functions = [node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.FunctionDef)]
    return {(node.name, min([node.lineno, *(each.lineno for each in node.decorator_list)])): node for node in functions}
