"""Processes share native code through a folder, and run the same whatever has happened to it."""

import os
import subprocess
import sys

from tickroom.kernel.code_cache import CACHE_VARIABLE, cache_native_code

ANSWER = """
import wasmtime
from tickroom.kernel import runtime
module = runtime._native_module(bytes(wasmtime.wat2wasm('(module (func (export "f") (result i32) i32.const 42))')))
store = wasmtime.Store(runtime._engine())
print(wasmtime.Instance(store, module, []).exports(store)["f"](store))
"""


def answer():
    return int(subprocess.run([sys.executable, "-c", ANSWER], capture_output=True, check=True, timeout=60).stdout)


def test_code_is_compiled_once_and_again_if_the_cache_is_damaged(tmp_path, monkeypatch):
    monkeypatch.setenv(CACHE_VARIABLE, "")
    cache_native_code(folder := tmp_path / 'a "folder" \\ é')
    assert folder.stat().st_mode & 0o777 == 0o700
    assert answer() == 42
    (entry,) = [each for each in folder.glob("code/modules/*/*") if not each.suffix]
    written = entry.stat().st_ino
    assert (answer(), entry.stat().st_ino) == (42, written)  # a new entry would have been moved into its place

    entry.write_bytes(entry.read_bytes()[:100])
    assert answer() == 42 and entry.stat().st_size > 100
    os.remove(os.environ[CACHE_VARIABLE])
    assert answer() == 42
