"""Runs compiled modules in wasmtime."""

from __future__ import annotations

import contextlib
import ctypes
import os
import threading
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import Any, ParamSpec, TypeVar, cast, get_type_hints

import wasmtime
from wasmtime import _ffi

from tickroom.kernel.abi import ARGUMENTS_AT, CALLER_AT, FAULT_AT, METER_AT, PAGE, Meter, Site, fault_at
from tickroom.kernel.code_cache import CACHE_VARIABLE
from tickroom.kernel.types import RESERVED, Codec, Fault, Memory, codec_of

P = ParamSpec("P")
R = TypeVar("R")

# wasmtime-py's own wrapper looks up the function's type on every call, which costs more than most kernels do.
_call_unchecked = ctypes.CFUNCTYPE(
    ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_void_p
)(("wasmtime_func_call_unchecked", _ffi.dll))

_making_engine = threading.Lock()  # two threads that each made one could not share a module


def _engine() -> wasmtime.Engine:
    """Made on first use, and never at import. It installs the signal handlers by which a kernel's fault is caught, and
    an actor that is forked after that would have Ray's in their place."""
    with _making_engine:
        return _only_engine()


@cache
def _only_engine() -> wasmtime.Engine:
    config = wasmtime.Config()
    config.parallel_compilation = False  # a pool of threads in every room's process costs more than it saves
    if settings := os.environ.get(CACHE_VARIABLE):
        with contextlib.suppress(wasmtime.WasmtimeError, UnicodeError):  # without its cache, a room only starts later
            config.cache = settings
    return wasmtime.Engine(config)


@lru_cache(maxsize=8)
def _native_module(wasm: bytes) -> wasmtime.Module:
    return wasmtime.Module(_engine(), wasm)


@cache
def _codecs(function: Callable[..., Any]) -> tuple[Codec, Codec]:
    hints = get_type_hints(function)
    result = hints.pop("return")
    return codec_of(tuple[*hints.values()]), codec_of(result)  # type: ignore[misc]


class Instance:
    """A module with `size` bytes of memory of its own. Use it from one thread at a time."""

    def __init__(self, wasm: bytes, sites: Sequence[Site], size: int = PAGE) -> None:
        self._sites = sites
        self._store = wasmtime.Store(_engine())
        self._exports = wasmtime.Instance(self._store, _native_module(wasm), []).exports(self._store)
        memory = cast(wasmtime.Memory, self._exports["memory"])
        memory.grow(self._store, -(-size // PAGE) - 1)
        buffer: Any = memory.get_buffer_ptr(self._store)
        buffer.owner = self._store  # so that no view of the memory can outlive it
        self.memory = Memory(buffer, RESERVED)
        self.meter = Meter(self.memory, METER_AT)

    def function(self, function: Callable[P, R]) -> Callable[P, R]:
        """The compiled form of an entry point. It takes every argument, by position, and raises `Fault`."""
        run, memory = self._export(function.__name__), self.memory
        arguments, result = _codecs(function)

        def call(*values: Any) -> Any:
            arguments.write(memory, ARGUMENTS_AT, values)
            run()
            return result.read(memory, ARGUMENTS_AT)

        return cast(Callable[P, R], call)

    def _export(self, name: str) -> Callable[[], None]:
        handle = cast(wasmtime.Func, self._exports[name])._func
        context = ctypes.cast(self._store._context(), ctypes.c_void_p)
        trap = ctypes.POINTER(_ffi.wasm_trap_t)()
        handle_at, trap_at = ctypes.pointer(handle), ctypes.pointer(trap)
        unused = (_ffi.wasmtime_val_raw_t * 1)()
        memory, sites = self.memory, self._sites  # not `self`: a cycle would delay freeing the memory

        def run() -> None:
            if error := _call_unchecked(context, handle_at, unused, 0, trap_at):
                raise wasmtime.WasmtimeError._from_ptr(ctypes.cast(error, ctypes.POINTER(_ffi.wasmtime_error_t)))
            if trap:
                _ffi.wasm_trap_delete(trap)
                ctypes.memset(trap_at, 0, ctypes.sizeof(trap))
                raise _take_fault(memory, sites)

        return run


def _take_fault(memory: Memory, sites: Sequence[Site]) -> Fault:
    word = codec_of(int)
    number, caller = word.read(memory, FAULT_AT), word.read(memory, CALLER_AT)
    word.write(memory, FAULT_AT, 0)
    if not number:
        return Fault("kernel_crashed", "The kernel stopped without a reason, which is a bug in Tickroom.")
    return fault_at(sites, number, caller)
