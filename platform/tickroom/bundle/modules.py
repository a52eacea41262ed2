"""Runs a game's Python from its build, in a namespace of its own: many games and builds share one process."""

from __future__ import annotations

import ast
import builtins
import hashlib
import itertools
import linecache
import sys
import weakref
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from tickroom.bundle.build import DATA
from tickroom.bundle.charging import CHARGING, with_charges
from tickroom.bundle.folder import ASSETS
from tickroom.bundle.slips import argument_advice, import_advice
from tickroom.errors import BuildError, TickroomError
from tickroom.rules import budget, nesting
from tickroom.rules.annotations import source_of
from tickroom.rules.edition import CURRENT, Edition
from tickroom.rules.tracked import HEAPQ

RULES = "rules"
IMPORT_UNITS = 100_000_000
_serials = itertools.count(1)


class GameModules:
    """A game's modules import each other by plain name or relatively. With `folder`, debuggers find their files."""

    def __init__(self, files: Mapping[str, bytes], folder: Path | None = None, edition: Edition = CURRENT) -> None:
        self._edition = edition
        self.sources = {path: data.decode() for path, data in sorted(files.items()) if _is_module(path)}
        digest = hashlib.sha256(repr(self.sources).encode()).hexdigest()[:8]
        self.prefix = f"{folder.resolve()}/" if folder else f"game-{digest}/"
        self.loaded: dict[str, ModuleType] = {}
        self._package = f"tickroom_game_{next(_serials)}"
        weakref.finalize(self, _forget, self._package)
        importer = weakref.WeakMethod(self._import)  # sys.modules holds the modules, which must not hold their owner
        self._builtins = {**vars(builtins), "__import__": lambda *a, **k: (importer() or builtins.__import__)(*a, **k)}
        sets_own_limit = any("setrecursionlimit" in source for source in self.sources.values())
        self._charges = {**CHARGING, nesting.ENTER: budget.charge if sets_own_limit else nesting.enter}
        nesting.make_room_on_the_stack()
        try:
            with budget.metered(budget.Meter(IMPORT_UNITS, edition=edition)):
                self.rules = self._load(RULES)
        except (Exception, SystemExit, budget.OverBudget) as error:
            raise self.build_error(error) from error

    @property
    def imported_files(self) -> list[str]:
        """The sources that the rules have imported. The others, such as tests, need not even be valid Python."""
        files = (self.shown(module.__file__ or "") for module in self.loaded.values())
        return [file for file in files if file in self.sources]

    def shown(self, filename: str) -> str:
        """A file's name within the game."""
        return filename.removeprefix(self.prefix)

    def defines(self, function: object) -> bool:
        code = getattr(function, "__code__", None)
        return code is not None and code.co_filename.startswith(self.prefix)

    def start_of(self, function: Any) -> tuple[str, int]:
        return self.place_in_game(source_of(function) if self.defines(function) else None) or (f"{RULES}.py", 0)

    def place_in_game(self, place: tuple[str, int] | None) -> tuple[str, int] | None:
        return (self.shown(place[0]), place[1]) if place and place[0].startswith(self.prefix) else None

    def place_of_kernel(self, file: str, line: int) -> tuple[str, int] | None:
        """A compiled kernel names files as its build did, whatever folder they are read from now."""
        name = self.shown(file) if file.startswith(self.prefix) else file.partition("/")[2]
        return next(((each, line) for each in (name, file) if each in self.sources), None)

    def place_of(self, error: BaseException) -> tuple[str, int] | None:
        """The innermost line of the game's own code that an error passed through."""
        place, trace = None, error.__traceback__
        while trace is not None:
            place = self.place_in_game((trace.tb_frame.f_code.co_filename, trace.tb_lineno)) or place
            trace = trace.tb_next
        return place

    def build_error(self, error: BaseException) -> BuildError:
        if isinstance(error, BuildError) and error.file:
            return BuildError(error.message, self.shown(error.file), error.line, code=error.code)
        if isinstance(error, SyntaxError) and error.filename:
            return BuildError(f"SyntaxError: {error.msg}", self.shown(error.filename), error.lineno)
        message = error.message if isinstance(error, TickroomError) else f"{type(error).__name__}: {error}"
        if isinstance(error, ImportError):
            message = import_advice(error) or message
        if isinstance(error, TypeError):
            message = argument_advice(error) or message
        if isinstance(error, budget.OverBudget):
            message = f"Importing the rules took over {IMPORT_UNITS:,} units. Is there an endless loop?"
        return BuildError(message, *(self.place_of(error) or (f"{RULES}.py", None)))

    def _path_of(self, name: str) -> str | None:
        stem = name.replace(".", "/")
        if f"{stem}.py" in self.sources:
            return f"{stem}.py"
        return f"{stem}/__init__.py" if any(path.startswith(f"{stem}/") for path in self.sources) else None

    def _load(self, name: str) -> ModuleType:
        parent, _, child = name.rpartition(".")
        holder = self._load(parent) if parent else None
        if name in self.loaded:
            return self.loaded[name]
        path = self._path_of(name)
        if path is None:
            raise ModuleNotFoundError(f"The game has no module {name!r}")
        module = self.loaded[name] = ModuleType(f"{self._package}.{name}")
        sys.modules[module.__name__] = module
        filename, source = self.prefix + path, self.sources.get(path, "")
        linecache.cache[filename] = (len(source), None, [f"{line}\n" for line in source.split("\n")], filename)
        vars(module).update({"__file__": filename, "__builtins__": self._builtins, **self._charges})
        module.__package__ = name if path.endswith("__init__.py") else parent
        exec(_compiled(source, filename, self._edition), vars(module))
        if holder is not None:
            setattr(holder, child, module)
        return module

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Sequence[str] | None = (), level: int = 0
    ) -> Any:
        if level:
            package = globals["__package__"].split(".")
            name = ".".join(filter(None, [*package[: len(package) - level + 1], name]))
        elif self._path_of(name.partition(".")[0]) is None:
            return HEAPQ if name == "heapq" else builtins.__import__(name, globals, locals, fromlist, 0)
        module = self._load(name) if name else ModuleType(self._package)
        for child in fromlist or ():
            inner = f"{name}.{child}".lstrip(".")
            if not hasattr(module, child) and self._path_of(inner):
                setattr(module, child, self._load(inner))
        return module if fromlist else self._load(name.partition(".")[0])


def _is_module(path: str) -> bool:
    return path.endswith(".py") and not path.startswith((DATA, ASSETS))


@lru_cache(maxsize=256)
def _compiled(source: str, filename: str, edition: Edition) -> CodeType:
    return compile(with_charges(ast.parse(source, filename), edition), filename, "exec", dont_inherit=True)


def _forget(package: str) -> None:
    for name in [name for name in list(sys.modules) if name.startswith(f"{package}.")]:
        del sys.modules[name]
